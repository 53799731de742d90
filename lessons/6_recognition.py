# %% [markdown]
# # 6. Recognising a shape by its graph
#
# ## The question
#
# We have stored the silhouettes of a horse and five other things. Then we are shown a horse that
# has been turned, and has lost a piece of its back. **Can its code tell us that it is the horse?**

# %%
from inspect import getsource

import numpy as np
from scipy.ndimage import binary_erosion, rotate
from skimage import data

from selfsim import pictures
from selfsim.backends import shape_twin
from selfsim.course import grade
from selfsim.experiments import standin_shapes
from selfsim.shapes import ShapeIndex, shape_stages
from selfsim_reference.pifs.graph import overlapped
from selfsim_reference.shapes import fdg, graph_distance
from selfsim_spec.shapes import ShapeParameters


def dented(shape, centre, radius):
    rows, columns = np.indices(shape.shape)
    return shape & (np.hypot(rows - centre[0], columns - centre[1]) > radius)


horse = ~data.horse()
query = rotate(dented(horse, (95, 190), 25), 50, order=0)
pictures.image_strip({"The stored horse": ~horse, "The query": ~query})

# %% [markdown]
# ## The equations
#
# A code says which parts of a silhouette are made from which. Like shapes have like codes, so we
# compare the codes. Each shape is first put in a *standard pose*, which the paper calls a correct
# orientation: the smallest box around it is laid flat, with the shape's heavier half on the left.
# The box is then stretched over 128×128 pixels. Ranges have a side of 8, so there are 256 of them.
#
# The code is that of lesson 5, with two changes. A silhouette has no contrast or brightness to fit,
# so $a_7$ is always 1 and $a_8$ is 0. Such a code is not a contraction, but we never decode it. And
# there is a *division*: the picture is cut into four rows and four columns of *sub-images*, and
# each range must find its domain in its own sub-image.
#
# The *fractal dependence graph* (FDG) has an edge from each range $R_i$ to every range $R_j$ that
# its domain $D_i$ overlaps (definition 12). Its matrix $G$ has a 1 for each edge (eq. 21):
#
# $$g_{ij} = 1 \iff D_i \cap R_j \ne \emptyset$$

# %%
print(getsource(overlapped))

# %% [markdown]
# The query gets the label of the stored shape whose matrix $H$ is nearest to its own (eq. 23):
#
# $$\|G - H\| = \sqrt{\sum_{i,j} |g_{ij} - h_{ij}|^2}$$
#
# This is the whole method, in the paper's seven steps.

# %%
print(getsource(fdg))

# %% [markdown]
# ## By hand
#
# A 6×6 image has nine ranges of 2×2 pixels, numbered by rows. A 4×4 domain in its top left corner
# covers ranges 0, 1, 3 and 4. One pixel to the right, it reaches 2 and 5 as well. If that is all
# that two codes differ in, their matrices differ in two entries, and are $\sqrt 2$ apart.

# %%
ranges = np.array([(row, column) for row in (0, 2, 4) for column in (0, 2, 4)])
in_corner = overlapped(np.array([0, 0]), ranges, size=2)
moved = overlapped(np.array([0, 1]), ranges, size=2)

assert np.flatnonzero(in_corner).tolist() == [0, 1, 3, 4]
assert np.flatnonzero(moved).tolist() == [0, 1, 2, 3, 4, 5]
assert graph_distance(in_corner, moved) == np.sqrt(2)

# %% [markdown]
# ## What the division does
#
# A dent changes the ranges that it touches, with or without a division. It can also change a range
# that it does not touch, by spoiling that range's domain or by offering a better one. Without a
# division, such a range may be anywhere. With one, it must be in a sub-image that the dent reaches.
#
# We dent the horse's standard pose at 24 places along its outline, and count the untouched
# ranges whose domain moves. We count those on the outline apart from those that are blank or full.
# The latter fit thousands of domains equally well and all take the first, so they move together,
# and only if the dent happens to reach that one domain.

# %%
pose = shape_stages(horse).normalised
outline = np.argwhere(pose & ~binary_erosion(pose))
dents = [dented(pose, centre, 8) for centre in outline[:: len(outline) // 24 + 1]]


def share(picture):
    """How much of each range is true."""
    return picture.reshape(16, 8, 16, 8).mean(axis=(1, 3)).ravel()


def domains(shape, division):
    return shape_twin("optimized").encode_shape(shape, ShapeParameters("fdg", division)).domains


on_outline, typical = (share(pose) > 0) & (share(pose) < 1), {}
for division in 1, 2, 4:
    before = domains(pose, division)
    changed = [(domains(d, division) != before).any(1) & (share(d != pose) == 0) for d in dents]
    edge, plain = (changed & on_outline).sum(axis=1), (changed & ~on_outline).sum(axis=1)
    typical[division] = edge.mean()
    print(
        f"{division}×{division}: {edge.mean():.1f} ranges on the outline move on average, "
        f"and {edge.max()} at most. Of the blank or full ones, {np.median(plain):.0f} move in "
        f"a typical case, and {plain.max()} at most."
    )
assert typical[4] < typical[2] < typical[1]

# %% [markdown]
# So the division does two things. It nearly halves the usual spread of a dent, which is modest to
# begin with. It also caps the rare case in which many blank or full ranges move at once.
#
# ## Your turn
#
# Write steps 4 and 5 for a square of 0s and 1s that is already in its standard pose. It is cut into
# `division` × `division` sub-images. Start from your encoder of lesson 5, with ranges of side 8 and
# no fit. Try the domains row by row, and keep the first of equal errors.


# %%
def dependence_graph(shape, division):
    """The matrix G: entry [i, j] is true if the domain of range i overlaps range j."""
    raise NotImplementedError


print(grade(dependence_graph))

# %% [markdown]
# ## The answer
#
# The stored shapes are called the *base*. The picture follows the query from its pixels to its
# nearest matches there.

# %%
base = ShapeIndex("fdg").add(*standin_shapes(per_class=1)).add([horse], ["horse"])
distances, positions = base.nearest([query], 2)
print(base.query([query], k=3))

assert base.labels[positions[0, 0]] == "horse"
assert distances[0, 0] < distances[0, 1] / 1.5
pictures.shape_figure(query, base=base).save("lesson-6.png")

# %% [markdown]
# It is the horse, by a wide margin. The standard pose undid the turn, and most sub-images have the
# very same graph. They differ at the dent, and in a few places where turning moved the outline by a
# pixel. Lesson 9 shows a dent that the method does not survive.
