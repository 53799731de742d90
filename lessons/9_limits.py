# %% [markdown]
# # 9. What the methods cannot do
#
# ## The question
#
# Both methods have worked so far, on examples that we chose. Before you rely on a method, ask what
# it costs, and whether something much simpler does as well. **Could we measure a whole photograph
# in one piece? And do we need a fractal code to recognise the horse?**

# %%
from inspect import getsource

import numpy as np
from scipy.ndimage import rotate
from skimage import data

from selfsim import pictures
from selfsim.course import grade
from selfsim.experiments import standin_shapes
from selfsim.shapes import ShapeIndex, evaluate, shape_stages
from selfsim_reference.similarity.features import pseudo_fractal

horse = ~data.horse()
pictures.image_strip({"512 pixels of gravel": data.gravel(), "The horse": 255 * ~horse})

# %% [markdown]
# ## The equations
#
# Look at the loops of the first method once more.

# %%
print(getsource(pseudo_fractal))

# %% [markdown]
# Let the image have the side $n$. At any level, the ranges together hold all $n^2$ pixels, and each
# is compared with every domain. So the number of pairs of pixels that one feature compares is about
#
# $$n^2 \left(n - \frac{n}{2^j} + 1\right)^2.$$
#
# That grows with $n^4$: twice the side costs sixteen times as much, and brings more features too.
# The bounds of lesson 8 make each pair cheaper, but do not change that growth.
#
# For shapes, the simplest rival is a *thumbnail*. Put the shape in the standard pose of lesson 6,
# shrink it to 16×16 grey pixels, and take the Euclidean distance between two thumbnails. It needs
# no search, no code and no graph.
#
# ## By hand
#
# An image of side 4 has two features. $C_{10}$ compares its 16 pixels with one domain, and $C_{11}$
# with at most nine. That makes 160 pairs.


# %%
def pairs(n):
    levels = [(i, j) for i in range(1, n.bit_length() - 1) for j in range(i + 1)]
    return sum(n**2 * (n - n // 2**j + 1) ** 2 for _, j in levels)


assert pairs(4) == 160

# %% [markdown]
# ## Your turn
#
# Write the rival. Both shapes are 128×128 arrays of 0s and 1s, in their standard pose.


# %%
def thumbnail_distance(first, second):
    """The Euclidean distance between the 16×16 means of the two shapes' 8×8 blocks."""
    raise NotImplementedError


print(grade(thumbnail_distance))

# %% [markdown]
# ## The answer
#
# First the cost. We compare one large square with the same pixels cut into *tiles* of 64.

# %%
for n in 64, 128, 512, 4096:
    tiled = (n // 64) ** 2 * pairs(64)
    print(
        f"Side {n:4}: {pairs(n):.0e} pairs, or {pairs(n) / tiled:6.0f} times as many as in tiles."
    )
assert pairs(512) > 100 * 64 * pairs(64)

# %% [markdown]
# The gravel can still be measured in one piece, but it costs over a hundred times as much as its
# tiles do, and a photograph from a modern camera is out of reach. That is why selfsim covers large
# images with tiles. The price is that no range can find a domain outside its own tile.
#
# Now the rival, which selfsim calls `"silhouette"`. We generate five sets of 100 badly dented
# shapes, and give each shape the label of the nearest other one in its set.

# %%
sets = [standin_shapes("large", seed=seed) for seed in range(5)]
errors = {
    method: [evaluate(*shapes, method=method, folds=None).error for shapes in sets]
    for method in ("fdg", "silhouette")
}
for method, each in errors.items():
    print(f"{method:10} gets {np.mean(each):.1f}% wrong. By set: {np.round(each).astype(int)}")
assert abs(np.mean(errors["silhouette"]) - np.mean(errors["fdg"])) < 2

# %% [markdown]
# The thumbnail does about as well here, and a single set could have made either look the better.
# On the 1,400 MPEG-7 silhouettes, which the paper itself uses, it beats the graph clearly; the
# manual's page of results has the figures. A graph records which domain wins, and a small change
# can make a quite different domain win. A thumbnail changes only a little when the shape does.
#
# FDG and the thumbnail share a weakness: they trust the standard pose. That pose puts the heavier
# half of a shape on the left. A dent in the horse's belly makes its front the heavier half, so it
# is laid upside down, and every range lands in another place.

# %%
base = ShapeIndex("fdg").add(*standin_shapes(per_class=1)).add([horse], ["horse"])
turned = rotate(horse, 50, order=0)
rows, columns = np.indices(turned.shape)
query = turned & (np.hypot(rows - 300, columns - 200) > 25)

_, positions = base.nearest([query], 1)
print(f"FDG takes this horse for the {base.labels[positions[0, 0]]}.")
assert base.labels[positions[0, 0]] != "horse"

panels = {
    "The query": ~query,
    "Its standard pose": ~shape_stages(query).normalised,
    "The stored horse's pose": ~shape_stages(horse).normalised,
}
pictures.image_strip(panels).save("lesson-9.png")

# %% [markdown]
# So the horse needs no fractal code. The code is a fine thing to understand, but selfsim's
# default method relies mostly on the shape's outline, which can be compared without a pose.
# Whatever method you meet next, try the thumbnail beside it.
