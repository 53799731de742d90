# %% [markdown]
# # 1. When are two squares alike?
#
# ## The question
#
# A brick wall repeats itself, but no two bricks are quite the same, and they are lit differently.
# **Can one square of this photograph stand in for another, and how well?**
#
# The equations of lessons 1 to 3 are numbered as in Janaszewski & Kącki (2007). Beside each one we
# print its code from the *reference*, which is selfsim's slow and readable implementation. Where
# that code cites a *reading*, it means our numbered decision on a gap or a misprint in the paper.

# %%
from inspect import getsource

import numpy as np
from skimage import data

import selfsim
from selfsim import pictures
from selfsim.course import grade
from selfsim_reference.similarity.blocks import shrink
from selfsim_reference.similarity.fitting import err, fit, norm

wall = data.brick()[192:256, 192:256]
pictures.image_strip({"The photograph": data.brick(), "A square of 64 pixels": wall})

# %% [markdown]
# ## The equations
#
# We call two squares alike if shrinking one, and changing its contrast and brightness, nearly
# turns it into the other. The square to be matched is the *range* $R$. The square that imitates
# it is the *domain* $D$. A square's *side* is its width in pixels.
#
# First we need to say how far a block of numbers is from zero. Its *norm* is the mean of its
# absolute values (eq. 4), where $|A|$ is the number of its pixels:
#
# $$\|A\| = \frac{1}{|A|} \sum_{x,y} |A_{xy}|$$

# %%
print(getsource(norm))

# %% [markdown]
# We shrink the domain to the range's side by averaging boxes of pixels, and call the result $D'$.
# Least squares then finds the *contrast* $a$ and the *brightness* $b$ that make the sum of the
# squared differences between $aD' + b$ and $R$ least. A bar stands for the mean.
#
# $$a = \frac{\mathrm{cov}(D', R)}{\mathrm{var}(D')} \qquad b = \bar R - a \bar{D'}$$
#
# What is left over is the *residual*, and its norm is the *error* of the pair (eq. 6):
#
# $$\mathrm{Err}(R, D) = \|R - (aD' + b)\|$$
#
# So we fit by squares and measure by absolute values, as the paper's text does. Its printed eq. 6
# has the wrong sign for $b$, and divides by $|R|$ once too often (reading 1).
#
# In the code, `D` is already shrunk. It may also be a whole stack of domains: `BLOCK` names the two
# axes of one square, and `[..., None, None]` lines each $a$ and $b$ up with its own domain.
# `centred` subtracts a block's mean, and `quotient` divides but gives 0 for a divisor of 0.
# `stretched` scales a block to run from 0 to 1, which keeps rounding small and leaves Err as it is.
# `best_fit` is `fit`, unless another measure of error is asked for.

# %%
print(getsource(fit))
print(getsource(err))

# %% [markdown]
# ## By hand
#
# The domain below shrinks to a row of 0s over a row of 1s. So the best fit gives each row of the
# range its own mean, 1 and 7, which means that $b = 1$ and $a = 6$. The residual is −1, 1, −3 and
# 3, and its norm is 2.

# %%
R = np.array([[0.0, 2], [4, 10]])
D = np.array([[0.0, 0, 0, 0], [0, 0, 0, 0], [0, 2, 1, 1], [2, 0, 1, 1]])

small = shrink(D, 2)
a, b = fit(R, small)
assert small.tolist() == [[0, 0], [1, 1]]
assert (a, b) == (6, 1)
assert norm(R - (a * small + b)) == err(R, small) == 2

# %% [markdown]
# Now replace the domain by its negative, $100 - 5D$. The fit undoes the change, and Err stays 2.
# The test sees the pattern of a domain, and not its lighting.

# %%
negative = 100 - 5 * small
assert np.allclose(fit(R, negative), (-1.2, 121))
assert np.isclose(err(R, negative), 2)

# %% [markdown]
# ## Your turn
#
# Write the whole test with NumPy alone. `R` and `D` are squares whose sides are powers of two,
# and `D` is at least as large as `R`. Think about what $a$ should be if the domain is flat.
#
# `grade` compares your function with the reference, and shows the first case that it gets wrong.


# %%
def similarity_error(R, D):
    """Shrink D to the side of R, fit a and b, and return Err."""
    raise NotImplementedError


print(grade(similarity_error))

# %% [markdown]
# ## The answer
#
# The picture follows one range of 8 pixels. Of the wall's 2,401 domains of 16 pixels, it shows the
# one that fits best.

# %%
pictures.texture_figure(wall, "match", backend="reference").save("lesson-1.png")

# %% [markdown]
# Is that a good imitation? The laziest one is a flat square of the range's mean grey. We compare
# the two over all 64 ranges of the wall.

# %%
ranges = wall.reshape(8, 8, 8, 8).swapaxes(1, 2).reshape(64, 8, 8).astype(float)
flat = np.mean([norm(block - block.mean()) for block in ranges])
best = selfsim.similarity_matches(wall, 3, 3, backend="reference")[3, 2].errors.mean()

print(f"A flat square is off by {flat:.1f} grey levels, and the best domain by {best:.1f}.")
assert best < flat / 2

# %% [markdown]
# So one square can stand in for another: the best domain removes more than half of the error that a
# flat square leaves. How much it removes depends on the texture, and the next lesson uses that.
