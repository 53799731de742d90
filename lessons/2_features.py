# %% [markdown]
# # 2. From errors to features
#
# ## The question
#
# Here are two photographs, of grass and of gravel. They are about equally bright, and have about
# the same contrast. **Can one number tell a patch of grass from a patch of gravel?**

# %%
from inspect import getsource

import numpy as np
from skimage import data

import selfsim
from selfsim import pictures
from selfsim.course import grade
from selfsim_reference.similarity.features import C_ij, E_ijk, choose, pseudo_fractal

grass, gravel = data.grass(), data.gravel()
pictures.image_strip({"Grass": grass[:64, :64], "Gravel": gravel[:64, :64]})

# %% [markdown]
# ## The equations
#
# We let every range of one side look for its best domain of another side. The mean of their errors
# says how much the image resembles itself between those two scales. A number that describes an
# image is called a *feature*.
#
# Cut the image into four, cut each quarter into four, and so on. After $i$ cuts there are $4^i$
# ranges $R_{ik}$, numbered by $k$. We call $i$ the *level*; the paper's word for it is "hollow".
# The domains $\mathbf{D}_j$ are all the squares that are as large as a range of level $j$. They
# lie one pixel apart, so they overlap each other. If $i = j$, a domain may not overlap the range,
# which would otherwise match itself.
#
# A range stops at the first domain whose error is at most the *acceptable error* AErr (eq. 8).
# By default AErr is 0. If no domain is acceptable, the range takes the best one (eq. 9):
#
# $$E_{ijk} = \min_{D \in \mathbf{D}_j} \mathrm{Err}(R_{ik}, D)$$
#
# In the code, `errors_of` calls lesson 1's `err` for every domain. `tie` and `slack` are tiny
# allowances, so that rounding never decides between two errors that are equal on paper.

# %%
print(getsource(choose))
print(getsource(E_ijk))

# %% [markdown]
# The feature is the mean of those errors over the ranges (eq. 10):
#
# $$C_{ij} = \frac{1}{4^i} \sum_k E_{ijk}$$
#
# The paper calls this the *pseudo-fractal algorithm*. It is fractal because it borrows the search
# of fractal image coding, which lesson 5 explains. It is only pseudo-fractal because it keeps the
# errors and throws the code away. The second function below is the whole of it. `pools` lists the
# domains that each range may try, and is the subject of lesson 3.

# %%
print(getsource(C_ij))
print(getsource(pseudo_fractal))

# %% [markdown]
# ## By hand
#
# Take $i = j = 1$, so that ranges and domains are 2×2. Three quarters of this image are flat, and
# $a = 0$ fits them without error. The top left quarter has five domains that do not overlap it.
# Three of them are flat, and leave an error of 1.5. The other two are half dark and half light.
# They fit the 0, 0 exactly and miss the 0, 4 by 2 each, which is an error of 1. So
# $C_{11} = (1 + 0 + 0 + 0) / 4$.

# %%
image = np.array(
    [
        [0, 0, 1, 1],
        [0, 4, 1, 1],
        [2, 2, 3, 3],
        [2, 2, 3, 3],
    ]
)
found = selfsim.similarity_matches(image, backend="reference")[1, 1]
assert found.errors.tolist() == [[1, 0], [0, 0]]
assert found.feature == 0.25

# %% [markdown]
# Suppose that the image is taken again under a brighter lamp, so that each grey value $z$ becomes
# $3z + 50$. The brightness $b$ absorbs the 50, but the residuals are tripled with the range. So the
# features ignore brightness and follow contrast. `invariant=True` divides the contrast out.

# %%
brighter = 3 * image + 50
assert np.isclose(selfsim.similarity_features(brighter, backend="reference")[1, 1], 0.75)

before = selfsim.similarity_features(image, invariant=True, backend="reference")
after = selfsim.similarity_features(brighter, invariant=True, backend="reference")
assert np.isclose(before[1, 1], after[1, 1])

# %% [markdown]
# ## Your turn
#
# Write $C_{ij}$ for AErr = 0, with plain nested loops: two over the ranges, and two over the
# domains. Copy your `similarity_error` from lesson 1, or call
# `selfsim.similarity.similarity_test(R, D, backend="reference").error`.


# %%
def feature(image, i, j):
    """The mean, over the 4**i ranges, of each range's least Err among the domains of level j."""
    raise NotImplementedError


print(grade(feature))

# %% [markdown]
# ## The answer
#
# These are the steps on one patch of gravel, and all of its 20 features. From here on we use
# selfsim's other implementation, the *fast twin*, which gives the reference's answers much sooner.
# Its first run pauses to compile.

# %%
pictures.texture_figure(gravel[:64, :64], "division", "errors", "map", "triangle").save(
    "lesson-2.png"
)

# %% [markdown]
# Each photograph holds 64 patches. We measure $C_{43}$, which matches ranges of 4 pixels with
# domains of 8. The upper half of each photograph sets a threshold, and the lower half tests it.


# %%
def c_43(photograph):
    patches = photograph.reshape(8, 64, 8, 64).swapaxes(1, 2).reshape(64, 64, 64)
    return np.array([selfsim.similarity_features(patch, 4, 4)[4, 3] for patch in patches])


of_grass, of_gravel = c_43(grass), c_43(gravel)
threshold = (of_grass[:32].mean() + of_gravel[:32].mean()) / 2
right = (of_grass[32:] > threshold).sum() + (of_gravel[32:] < threshold).sum()
print(f"{right} of the 64 test patches are on the right side of {threshold:.1f}.")
assert right == 64

figure = pictures.Picture(figsize=(7, 3), layout="constrained")
axes = figure.add_subplot(xlabel="$C_{43}$, in grey levels", ylabel="Patches")
axes.hist([of_grass, of_gravel], 30, histtype="stepfilled", alpha=0.7, label=["grass", "gravel"])
axes.axvline(threshold, color="black", linestyle=":", label="threshold")
axes.legend()
figure.save("lesson-2-answer.png")

# %% [markdown]
# One number is nearly enough. Every test patch is right, though the picture, which has both halves,
# shows a few patches of grass that would pass for gravel. A small piece of a pebble is smooth, and
# some larger square imitates it well. Blades of grass are thin, and shrinking a domain blurs them
# away, so grass is harder to imitate and has the larger error.
