# %% [markdown]
# # 8. Fast, and still exact
#
# ## The question
#
# Lesson 3 saved time by skipping domains, and the features changed. selfsim's fast twin gives the
# very same answers as the reference. **Can we find a range's best domain in this patch of gravel
# without measuring the error of most domains, and be sure that it is the best?**

# %%
from inspect import getsource

import numpy as np
from skimage import data

import selfsim
from selfsim import pictures
from selfsim.course import grade
from selfsim_reference.similarity.blocks import prepare_domains, range_block
from selfsim_reference.similarity.fitting import err

patch = data.gravel()[200:264, 200:264].astype(float)
pictures.image_strip({"A patch of gravel": patch})

# %% [markdown]
# ## The equations
#
# Subtract each block's mean, and write what is left of the range and the shrunk domain as vectors
# $r$ and $d$ with $k$ entries. The brightness $b$ then drops out, and the residual is $e = r - ad$.
#
# The contrast $a = (r \cdot d) / (d \cdot d)$ needs only dot products. The dot products of all
# ranges with all domains are one matrix product, which is what processors do fastest. The slow part
# is Err, because the absolute value forces us to form every residual, pixel by pixel.

# %%
print(getsource(err))

# %% [markdown]
# We get round that with a *lower bound*. Take any vector $p$ whose entries lie between −1 and 1,
# and call it a *probe*. Each term $|e_x|$ is at least $p_x e_x$, and so
#
# $$\mathrm{Err} = \frac{1}{k} \sum_x |e_x| \;\ge\; \frac{p \cdot e}{k}
# = \frac{p \cdot r - a \, (p \cdot d)}{k}.$$
#
# The right side needs only dot products. It is exact if $p$ holds the signs of $e$. We do not know
# those, but a poor domain leaves most of the range in the residual. So the signs of $r$ are a good
# probe for the very domains that we want to be rid of.
#
# Now the search is simple. Measure Err for a promising domain. Any domain whose bound is above that
# error cannot win, so discard it. Measure the few that survive.
#
# ## By hand
#
# The range of lesson 1 is 0, 2, 4, 10, so $r = (-4, -2, 0, 6)$ and $p = (-1, -1, 0, 1)$. Take the
# domain $d = (-1, 1, 1, -1)$. Then $a = -4/4 = -1$, $p \cdot r = 12$ and $p \cdot d = -1$, so the
# bound is $(12 - 1) / 4 = 2.75$. Lesson 1's domain had an error of 2. So this one cannot win, and
# we need not find out that its error is 3.

# %%
r, d = np.array([-4.0, -2, 0, 6]), np.array([-1.0, 1, 1, -1])
p, a = np.sign(r), (r @ d) / (d @ d)

assert (p @ r - a * (p @ d)) / 4 == 2.75
assert np.isclose(err(r.reshape(2, 2), d.reshape(2, 2)), 3)

# %% [markdown]
# ## Your turn
#
# Write the bound for a stack of shrunk domains, without a loop. You may try a probe of your own.
# The grader accepts any bounds that never exceed Err, and that discard at least half of the
# domains.


# %%
def lower_bounds(R, domains):
    """For each of the domains, a number that is at most its Err against R."""
    raise NotImplementedError


print(grade(lower_bounds))

# %% [markdown]
# ## The answer
#
# We run that search for all 64 ranges of 8 pixels, against the 2,401 domains of 16. The first
# domain that we measure is the one with the least bound.

# %%
domains = np.asarray(prepare_domains(patch, 3, 2))
d = (domains - domains.mean(axis=(1, 2), keepdims=True)).reshape(len(domains), -1)
least, measured = [], []
for k in range(64):
    R = range_block(patch, 3, k)
    r = (R - R.mean()).ravel()
    bounds = (np.abs(r).sum() - (d @ r) / (d * d).sum(axis=1) * (d @ np.sign(r))) / r.size
    to_beat = err(R, domains[bounds.argmin()])
    survivors = domains[bounds <= to_beat + 1e-9]  # the margin allows for the bound's rounding
    least.append(err(R, survivors).min())
    measured.append(len(survivors))

print(f"A range measured {np.mean(measured):.0f} of the {len(domains)} domains, on average.")
assert np.mean(measured) < len(domains) / 10
for backend in "reference", "optimized":
    assert np.isclose(
        np.mean(least), selfsim.similarity_features(patch, 3, 3, backend=backend)[3, 2]
    )

# %% [markdown]
# The picture shows the last range. Each dot is a domain. None lies below the diagonal, since no
# error is less than its bound. So those to the right of the dotted line cannot be the lowest.

# %%
errors, kept = err(R, domains), bounds <= to_beat + 1e-9
figure = pictures.Picture(figsize=(7, 4.5), dpi=120, layout="constrained")
axes = figure.add_subplot(xlabel="The lower bound", ylabel="Err")
axes.plot(bounds[~kept], errors[~kept], ".", color="silver", label="discarded")
axes.plot(bounds[kept], errors[kept], ".", label="measured")
axes.axline((to_beat, to_beat), slope=1, color="black", linewidth=1, label="Err equals the bound")
axes.axvline(to_beat, color="black", linestyle=":", label="the error to beat")
axes.legend()
figure.save("lesson-8.png")

# %% [markdown]
# We measured under a tenth of the domains, and got the reference's feature. Nothing was guessed:
# each discarded domain came with a proof that it could not win.
#
# The fast twin works in the same way on all but the smallest images, with sharper bounds. Since a
# bound only discards, it can be computed in short, quick numbers, as long as a margin covers their
# rounding. The survivors are judged at full precision. A slip in such a proof would be easy to
# make and hard to see, which is why the tests hold the twin to the reference on random images.
