# %% [markdown]
# # 5. An image is nearly a fixed point
#
# ## The question
#
# In lesson 4, three maps described a picture with detail at every scale. **Can we describe a
# photograph by maps alone, without its pixels, and then draw it larger than it was?**

# %%
from inspect import getsource

import numpy as np
from skimage import data

import selfsim
from selfsim import pictures, pifs
from selfsim.course import grade
from selfsim_reference.pifs import apply, fit

sharp = data.camera()[64:320, 128:384]
photograph = sharp.reshape(64, 4, 64, 4).mean(axis=(1, 3))
pictures.image_strip({"The photograph, 64 pixels wide": photograph})

# %% [markdown]
# ## The equations
#
# A photograph is not made of copies of itself. But lesson 1 showed that each small range is nearly
# a copy of some larger domain. So we write down each range's best domain and fit, and forget the
# pixels. That list is a *partitioned* IFS, or PIFS. We also call it the image's *code*.
#
# Here a domain has twice the side of a range. After shrinking, it may be flipped by one of four
# *mappings*: 0 leaves it alone, 1 flips it left to right, 2 turns it half round, and 3 flips it
# upside down (eqs. 8 and 9).
#
# The fit is that of lesson 1 under the second paper's names. The shrunk and flipped domain is $g$,
# the range is $h$, and both have $k$ pixels. The contrast is $a_7$ and the brightness is $a_8$
# (eqs. 10 and 11). The best domain is the one with the least sum of squared residuals.
#
# $$a_7 = \frac{k \sum g_i h_i - \sum g_i \sum h_i}{k \sum g_i^2 - (\sum g_i)^2} \qquad
# a_8 = \frac{1}{k} \left(\sum h_i - a_7 \sum g_i\right)$$

# %%
print(getsource(fit))

# %% [markdown]
# The operator $W$ takes any image at all, and overwrites each range with $a_7 g + a_8$ (eq. 13).
#
# Let the distance between two images be their largest difference at any pixel. We keep $|a_7|$
# below 1, so $W$ is a contraction, and the largest $|a_7|$ is its factor $s$. The argument of
# lesson 4 holds for images as it does for sets, so repeating $W$ leads from any start to one image.
# That is *decoding*.

# %%
print(getsource(apply))

# %% [markdown]
# ## By hand
#
# Each row of this ramp is 0, 2, 4, 6. With 2×2 ranges the only domain is the whole image, whose
# rows shrink to 1, 5. The left ranges, 0, 2, need $a_7 = 1/2$ and $a_8 = -1/2$. The right ones,
# 4, 6, need $a_7 = 1/2$ and $a_8 = 7/2$. From black, one step leaves just the $a_8$, and the second
# step has a slope.

# %%
ramp = np.tile([0, 2, 4, 6], (4, 1))
code = selfsim.encode(ramp, range_size=2, backend="reference")
assert code.contrast.tolist() == [0.5, 0.5, 0.5, 0.5]
assert code.brightness.tolist() == [-0.5, 3.5, -0.5, 3.5]

once = apply(code, np.zeros((4, 4)))
assert once[0].tolist() == [-0.5, -0.5, 3.5, 3.5]
assert apply(code, once)[0].tolist() == [-0.75, 1.25, 3.25, 5.25]

# %% [markdown]
# An image that is 100 everywhere is at most 100 from the ramp. With $s = 1/2$, seven steps are
# sure to bring every pixel within 100/128 of it.

# %%
image = np.full((4, 4), 100.0)
for step in range(1, 8):
    image = apply(code, image)
    assert np.abs(image - ramp).max() <= 100 / 2**step

# %% [markdown]
# ## Your turn
#
# Write a small encoder for a square image. Take the ranges row by row. For each, try every domain,
# one pixel apart, under each mapping. Clip $a_7$ to ±0.99 before you compute $a_8$. A flat domain
# has $a_7 = 0$.


# %%
def encoder(image, size):
    """For each range of side `size`: the domain's top row and left column, mapping, a7 and a8."""
    raise NotImplementedError


print(grade(encoder))

# %% [markdown]
# ## The answer
#
# The ramp's fits are exact. The photograph's are not, so the attractor only comes near it.
#
# How near is usually stated as the *peak signal-to-noise ratio*, in decibels (dB). It is
# $20 \log_{10}(\text{peak} / e)$, where the peak is the range of the grey values and $e$ is the
# root mean square difference between the two images. Halving the difference adds 6 dB. At 20 dB
# the flaws are obvious, and at 40 dB they are hard to see.

# %%
code = selfsim.encode(photograph, range_size=4)
pictures.pifs_figure(code, original=photograph).save("lesson-5-decoding.png")

# %% [markdown]
# The code says that this square is a copy of that one, and never says how many pixels a square has.
# So we can run it on a canvas that is four times as wide. We made the photograph by shrinking a
# sharper one, so we can also see how right the result is.

# %%
zoomed = selfsim.decode(code, zoom=4)
blocky = np.kron(photograph, np.ones((4, 4)))
panels = {
    f"Larger pixels: {pifs.psnr(sharp, blocky):.1f} dB": blocky,
    f"Decoded larger: {pifs.psnr(sharp, zoomed):.1f} dB": zoomed.clip(0, 255),
    "The truth": sharp,
}
assert pifs.psnr(sharp, zoomed) > 18
pictures.image_strip(panels).save("lesson-5.png")

# %% [markdown]
# So we can draw it larger, and long edges stay sharp, because an edge looks the same at every
# scale. But the fine detail is invented from other parts of the picture. The decibels show that it
# brings us no nearer to the truth than larger pixels do.
