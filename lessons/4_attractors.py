# %% [markdown]
# # 4. A fractal is a fixed point
#
# ## The question
#
# Imagine a photocopier with three lenses. Each prints a copy at half the scale, in its own place
# on the page. We put in a picture of a horse, then copy the copy, and so on. **What is left of the
# horse in the end?**
#
# The equations of lessons 4 to 7 are numbered as in Gdawiec & Domańska (2011).

# %%
from inspect import getsource

import numpy as np
from skimage import data

from selfsim import ifs, pictures
from selfsim.course import grade
from selfsim_reference.ifs import hausdorff, hutchinson

pictures.image_strip({"The horse": data.horse()})

# %% [markdown]
# ## The equations
#
# We treat a picture as the set of its black points. The distance between two points $x$ and $y$ is
# written $\rho(x, y)$, with the Greek letter rho. Here it is the ordinary Euclidean distance.
#
# A lens is a map $w$ of the plane. It is a *contraction* if it multiplies every distance by at most
# some factor $s < 1$ (eq. 3). A few contractions together are an *iterated function system*, or
# IFS. One pass through the copier is the *Hutchinson operator* $W$, the union of the copies
# (eq. 4):
#
# $$W(A) = \bigcup_i w_i(A)$$

# %%
print(getsource(hutchinson))

# %% [markdown]
# To say that pictures draw together, we need a distance between two sets. The *Hausdorff distance*
# is the furthest that a point of either set is from the other set (eq. 2):
#
# $$h(A, B) = \max\left\{\max_{x \in A} \min_{y \in B} \rho(x, y),\;
# \max_{y \in B} \min_{x \in A} \rho(y, x)\right\}$$

# %%
print(getsource(hausdorff))

# %% [markdown]
# If each map multiplies distances between points by at most $s$, then $W$ multiplies distances
# between sets by at most $s$ too. After $k$ passes,
#
# $$h(W^k(A), W^k(B)) \le s^k \, h(A, B).$$
#
# The paper's **theorem 1** follows from this. Among the sets that are closed, bounded and not
# empty, there is exactly one that $W$ leaves unchanged, and repeating $W$ leads to it from any of
# the others. That set is the *attractor*.
#
# ## By hand
#
# The maps $x/3$ and $x/3 + 2/3$ have $s = 1/3$, and their attractor is Cantor's set. The starts
# $\{0\}$ and $\{1\}$ are 1 apart. One step makes them $\{0, 2/3\}$ and $\{1/3, 1\}$, which are
# 1/3 apart. Since $3^6 = 729$ and $3^7 = 2187$, it takes seven steps to bring them within 0.001.

# %%
third = [[1 / 3, 0], [0, 1 / 3]]
cantor = ifs.Ifs([ifs.AffineMap(third, offset=(0, 0)), ifs.AffineMap(third, offset=(2 / 3, 0))])
A, B = np.array([[0.0, 0.0]]), np.array([[1.0, 0.0]])

assert np.allclose(hutchinson(cantor, A)[:, 0], [0, 2 / 3])
assert np.isclose(hausdorff(hutchinson(cantor, A), hutchinson(cantor, B)), 1 / 3)

steps = 0
while hausdorff(A, B) >= 0.001:
    A, B, steps = hutchinson(cantor, A), hutchinson(cantor, B), steps + 1
assert steps == 7

# %% [markdown]
# ## Your turn
#
# Write the Hausdorff distance. Each set is an array with a point (x, y) in each row.


# %%
def hausdorff_distance(A, B):
    """The furthest that a point of either set is from the other set."""
    raise NotImplementedError


print(grade(hausdorff_distance))

# %% [markdown]
# ## The answer
#
# Each pass triples the number of points, so we start from every second row and column of the horse.
#
# There is a cheaper way to draw an attractor, called the *chaos game*. Take one point of it, move
# the point by a map chosen at random, and repeat. The point never leaves the attractor, and soon it
# has been close to every part of it.

# %%
copier = ifs.load("sierpinski-triangle")
rows, columns = np.nonzero(~data.horse()[::2, ::2])
copy = np.column_stack([columns, rows.max() - rows]) / 200
attractor = ifs.chaos_game(copier, 200_000)

panels, start = {}, ifs.hausdorff(copy, attractor)
for k in range(5):
    distance = ifs.hausdorff(copy, attractor)
    assert distance <= start / 2**k + 0.005  # the chaos game leaves small gaps
    if k != 3:
        panels[f"Pass {k}: h = {distance:.3f}"] = ifs.rasterise(copy, 180)
    copy = ifs.hutchinson(copier, copy)
pictures.image_strip(panels | {"The chaos game": ifs.rasterise(attractor, 180)}).save(
    "lesson-4.png"
)

# %% [markdown]
# Nothing is left of the horse. Its distance $h$ from the attractor at least halves with each pass,
# and what remains is Sierpiński's triangle. Any other start ends there too, as a square and a
# circle do below. So the three maps alone describe the whole picture, and the next lesson looks for
# maps that describe a photograph.

# %%
pictures.ifs_figure(copier).save("lesson-4-starts.png")
