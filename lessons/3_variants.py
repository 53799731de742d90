# %% [markdown]
# # 3. Trying fewer domains
#
# ## The question
#
# In lesson 2, each of a patch's 256 ranges tried 3,249 domains. **How many of them can we skip,
# and still tell grass from gravel?**

# %%
from inspect import getsource

import numpy as np
from skimage import data

import selfsim
from selfsim import pictures
from selfsim.course import grade
from selfsim_reference.similarity.pools import initial_classification, variant_pool

grass, gravel = data.grass(), data.gravel()
pictures.image_strip({"Grass": grass[:64, :64], "Gravel": gravel[:64, :64]})

# %% [markdown]
# ## The equations
#
# The domains that a range may try are its *pool*. The paper's faster variants change the pool and
# nothing else. They are built from two steps.
#
# *Shifting* keeps every 16th, 8th, 4th, 2nd or each entry of a list of domains, at *stages* 1 to 5.
# The idea is that neighbouring domains differ little.
#
# *Classifying* keeps the domains whose grey values are distributed like the range's. It compares
# three numbers: the mean $m$, the standard deviation $d$ and the *skewness* $\gamma$. Skewness is
# the mean of $((z - m) / d)^3$ over the grey values $z$. It is positive for a dark block with a few
# bright pixels, and negative for a bright block with a few dark ones. A domain stays in the pool if
# all three differences are below their bounds (eq. 11):
#
# $$|m_R - m_D| < \mathrm{mMax} \qquad |d_R - d_D| < \mathrm{dMax} \qquad
# |\gamma_R - \gamma_D| < \mathrm{bMax}$$
#
# The paper writes $b$ for the skewness as well as for the brightness of lesson 1. That is where the
# name bMax comes from, and the code below follows the paper.

# %%
print(getsource(initial_classification))

# %% [markdown]
# The five variants are the ways to combine the two steps.
#
# | Name | Stands for | The pool |
# |---|---|---|
# | PFA | Pseudo-fractal algorithm | Every domain |
# | PFAMS | PFA with multistage shifts | Shifted |
# | PFAIC | PFA with initial classification | Classified |
# | PFAMSC | PFA with multistage shifts and classification | Shifted, and then classified |
# | PFACMS | PFA with classification and multistage shifts | Classified, and then shifted |

# %%
print(getsource(variant_pool))

# %% [markdown]
# ## By hand
#
# Suppose that there are eight domains, and that eq. 11 accepts numbers 1, 2, 3, 5 and 6. We keep
# every second entry. Shifting first leaves 0, 2, 4 and 6, of which 2 and 6 are accepted.
# Classifying first leaves five, of which every second is 1, 3 and 6. So the order matters.

# %%
accepted = np.isin(np.arange(8), [1, 2, 3, 5, 6])
assert variant_pool("pfams", 2, accepted).tolist() == [0, 2, 4, 6]
assert variant_pool("pfamsc", 2, accepted).tolist() == [2, 6]
assert variant_pool("pfacms", 2, accepted).tolist() == [1, 3, 6]

# %% [markdown]
# Can $C_{32}$ rise as PFAMS goes from stage 1 to stage 5? With AErr = 0 it cannot. Each stage's
# pool holds the one before, and the least error among more domains is never larger. With a larger
# AErr it can, because a range stops at its first acceptable domain. A larger pool may hold an
# earlier one that is acceptable, but worse.

# %%
patch = gravel[:64, :64]


def by_stage(AErr):
    stages = selfsim.similarity_stages(patch, min_level=3, max_level=3, acceptable_error=AErr)
    return np.array([features[3, 2] for features in stages.values()])


print("AErr = 0: ", by_stage(0).round(2))
print("AErr = 25:", by_stage(25).round(2))
assert np.all(np.diff(by_stage(0)) <= 0)
assert np.any(np.diff(by_stage(25)) > 0)

# %% [markdown]
# ## Your turn
#
# List the pool of PFAMS. The image has the given side, and its domains are numbered from 0, row by
# row of their top left pixels. Ranges are numbered in the same way. Remember lesson 2's rule for
# $i = j$, which applies after the shift.


# %%
def pfams_pool(side, i, j, k, stage):
    """The numbers of the domains of level j that range k of level i may try, in rising order."""
    raise NotImplementedError


print(grade(pfams_pool))

# %% [markdown]
# ## The answer
#
# These are the five pools of one range of gravel. Shifting runs along the list, and not along a
# grid. A row here has 49 positions, so every 4th entry starts one place earlier in each row, and
# the pool is striped.

# %%
pictures.texture_figure(patch, "pools", stage=3, bounds=(20, 10, 0.5)).save("lesson-3.png")

# %% [markdown]
# Now we repeat the test of lesson 2 at each stage of PFAMS.


# %%
def c_43(photograph, stage):
    patches = photograph.reshape(8, 64, 8, 64).swapaxes(1, 2).reshape(64, 64, 64)
    options = {"min_level": 4, "max_level": 4, "variant": "pfams", "stage": stage}
    return np.array([selfsim.similarity_features(each, **options)[4, 3] for each in patches])


for stage in range(1, 6):
    of_grass, of_gravel = c_43(grass, stage), c_43(gravel, stage)
    threshold = (of_grass[:32].mean() + of_gravel[:32].mean()) / 2
    right = (of_grass[32:] > threshold).sum() + (of_gravel[32:] < threshold).sum()
    print(
        f"Stage {stage}: grass has {of_grass.mean():4.1f} and gravel {of_gravel.mean():4.1f}, "
        f"and {right} of 64 patches are right."
    )
    assert right == 64

# %% [markdown]
# We can skip 15 of every 16 domains. Both features rise, because the best domain is usually among
# those skipped, but they rise together and the textures stay as easy to tell apart. The price is
# that a feature from one stage cannot be compared with a feature from another. Lesson 8 shows how
# to skip domains without changing the answer at all.
