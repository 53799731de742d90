# %% [markdown]
# # 7. The collage theorem
#
# ## The question
#
# The encoder of lesson 5 fitted each range to a domain of the *original* photograph. The decoder
# never sees that photograph, and copies from its own imperfect image, over and over. **Why do the
# errors not pile up, and can we tell how good the result will be before we decode it?**

# %%
from inspect import getsource

import numpy as np
from skimage import data

import selfsim
from selfsim import pictures, pifs
from selfsim.course import grade
from selfsim_reference.pifs import decode

photograph = data.camera().reshape(128, 4, 128, 4).mean(axis=(1, 3))
pictures.image_strip({"The photograph": photograph})

# %% [markdown]
# ## The equations
#
# Call the photograph $f$. Applying $W$ to it once replaces each range by its fit. The result $W(f)$
# is the *collage*: the photograph, pasted together from pieces of itself. The encoder makes the
# collage as near to $f$ as it can. What we care about, though, is the attractor $f^*$.
#
# Let $d$ be the largest difference between two images at any pixel. We know that $W(f^*) = f^*$,
# and that $W$ multiplies $d$ by at most $s$. Going from $f$ to $f^*$ by way of the collage gives
#
# $$d(f, f^*) \le d(f, W(f)) + d(W(f), W(f^*)) \le d(f, W(f)) + s \, d(f, f^*).$$
#
# Solving for $d(f, f^*)$ gives Barnsley's *collage theorem*:
#
# $$d(f, f^*) \le \frac{d(f, W(f))}{1 - s}$$
#
# The errors do pile up, but each pass shrinks the older ones by $s$. Their sum is at most
# $1 + s + s^2 + \dots$ times the first.
#
# The theorem holds for any image in the place of $f$. So the decoder can use it too, to know from
# its last step how far it still is from the attractor.

# %%
print(getsource(decode))

# %% [markdown]
# ## By hand
#
# Take the code of lesson 5's ramp, where $s = 1/2$, and let $f$ be the ramp with 8 added to every
# pixel. $W$ halves that offset, so the collage is 4 from $f$. The theorem promises that the
# attractor is within $4 / (1 - 1/2) = 8$ of $f$. The attractor is the ramp, which is exactly 8
# away, so the bound cannot be improved in general.

# %%
ramp = np.tile([0, 2, 4, 6], (4, 1))
code = selfsim.encode(ramp, range_size=2, backend="reference")
f = ramp + 8.0

assert np.abs(f - pifs.apply(code, f, backend="reference")).max() == 4
assert np.isclose(np.abs(f - selfsim.decode(code, backend="reference")).max(), 8)

# %% [markdown]
# ## Your turn
#
# Write $W$. With your encoder of lesson 5 and a loop, you then have a whole fractal coder.
#
# Range $k$ has its top left pixel at `code.partition.ranges[k]`, and its domain at
# `code.domains[k]`. Its mapping, $a_7$ and $a_8$ are `code.mappings[k]`, `code.contrast[k]` and
# `code.brightness[k]`. The side of a range is `code.parameters.range_size`.


# %%
def collage(code, image):
    """W(image): a new image, in which each range is the shrunk, flipped and fitted domain."""
    raise NotImplementedError


print(grade(collage))

# %% [markdown]
# ## The answer
#
# We encode the photograph with three limits on $|a_7|$, and compare the promise with the result.
# The theorem is about the worst pixel. We also print the root mean square (RMS) difference, which
# is nearer to what the eye sees.

# %%
print("   s   worst pixel: collage  attractor   bound     RMS: collage  attractor")
for limit in 0.5, 0.75, 0.99:
    code = selfsim.encode(photograph, range_size=4, max_contrast=limit)
    pasted, decoded = pifs.apply(code, photograph), selfsim.decode(code)
    worst = [np.abs(image - photograph).max() for image in (pasted, decoded)]
    rms = [np.sqrt(np.mean((image - photograph) ** 2)) for image in (pasted, decoded)]
    bound = worst[0] / (1 - code.contractivity)
    print(f"{limit:4} {worst[0]:22.0f} {worst[1]:10.0f} {bound:7.0f} {rms[0]:16.1f} {rms[1]:10.1f}")
    assert worst[1] <= bound
    assert rms[0] < rms[1] < 1.25 * rms[0]

panels = {"The photograph f": photograph, "The collage W(f)": pasted, "The attractor": decoded}
pictures.image_strip(panels).save("lesson-7.png")

# %% [markdown]
# The theorem holds, and it is the reason why making a good collage is a sound way to encode. But it
# is very cautious. It assumes that every error is copied with the largest contrast and the same
# sign, whereas shrinking a domain averages most errors away. At $s = 0.99$ its bound is useless,
# and yet that code is the best of the three. In practice the collage itself is the forecast: here,
# the attractor's RMS error is less than a quarter above the collage's.
