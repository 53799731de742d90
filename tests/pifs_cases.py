"""Images, codes and systems for the IFS and PIFS tests."""

import numpy as np
from hypothesis import strategies as st

from selfsim.ifs import CLASSICS, AffineMap, Ifs
from selfsim.testing.strategies import SCALES, awkward_images, images
from selfsim_spec.pifs import Partition, Pifs, PifsParameters

seeds = st.integers(0, 2**32)


@st.composite
def partitions(draw):
    """Small ones, padded or not."""
    size = draw(st.sampled_from([2, 3, 4, 5, 8, 10]))
    division = draw(st.tuples(st.integers(1, 2), st.integers(1, 3)))
    shape = tuple(n * draw(st.integers(2 * size, 3 * size + 6)) for n in division)
    parameters = PifsParameters(
        size,
        draw(st.integers(1, 3)),
        draw(st.sampled_from([4, 8])),
        division,
        draw(st.sampled_from([0.99, 0.9, 0.3])),
    )
    return Partition(shape, parameters)


@st.composite
def encodings(draw, scales=SCALES):
    """An image and the options of `selfsim.encode` for it."""
    partition = draw(partitions())
    return draw(images(st.just(partition.shape), scales)), vars(partition.parameters)


@st.composite
def awkward_encodings(draw):
    partition = draw(partitions())
    return draw(awkward_images(st.just(partition.shape))), vars(partition.parameters)


def random_code(partition, seed):
    """A valid code that no search produced."""
    random, parameters = np.random.default_rng(seed), partition.parameters
    sub, count = np.array(partition.sub_shape), len(partition.ranges)
    step, limit = parameters.domain_step, parameters.max_contrast
    steps = random.integers(0, (sub - 2 * parameters.range_size) // step + 1, (count, 2))
    return Pifs(
        partition,
        partition.ranges // sub * sub + steps * step,
        random.integers(0, parameters.isometries, count),
        random.uniform(-limit, limit, count),
        random.uniform(-50, 200, count),
        low=10.0,
        span=200.0,
    )


codes = st.builds(random_code, partitions(), seeds)


def random_system(seed):
    """One to five maps that shear, turn and mirror, with factors from 0.1 to 0.7."""
    random = np.random.default_rng(seed)
    matrices = random.normal(size=(random.integers(1, 6), 2, 2))
    return Ifs(
        AffineMap(m / np.linalg.norm(m, 2) * random.uniform(0.1, 0.7), random.normal(size=2))
        for m in matrices
    )


systems = st.sampled_from(list(CLASSICS.values())) | seeds.map(random_system)


@st.composite
def point_sets(draw):
    """Scattered, on a lattice with repeats, on a line, on a circle, or with one far outlier."""
    random, count = np.random.default_rng(draw(seeds)), draw(st.sampled_from([1, 2, 17, 100, 300]))
    scattered = random.normal(size=(count, 2))
    return draw(
        st.sampled_from(
            [
                scattered,
                np.rint(2 * scattered),
                scattered * (1, 0),
                scattered / np.hypot(*scattered.T)[:, None],
                np.vstack([scattered, (1e9, 0)]),
            ]
        )
    )
