"""Compare the twins on many fresh cases. It is too long for the test suite.

    python -m tests.equivalence.long_run FIRST_SEED COUNT

A seed names a case, so a difference is repeated with its seed and a count of 1.
"""

import sys
from collections import Counter

import numpy as np

from selfsim.conformance.cases.patterns import PATTERNS, SCALES, grey_step, pattern, rescaled
from selfsim.similarity import grey_unit
from selfsim.testing.awkward import AWKWARD, awkward_image
from selfsim_spec.similarity import CLASSIFYING, SHIFTING, VARIANTS, SimilarityParameters
from tests.twin_checks import assert_same_code, assert_same_sample, assert_same_search

SIDES = {4: 0.34, 8: 0.54, 16: 0.08, 32: 0.018, 64: 0.02, 128: 0.002}
"""The share of similarity cases at each side."""

OTHER_TYPES = "bool", "int8", "int32", "uint64", "float16", "float32"


def draw_image(random, shape):
    seed = int(random.integers(2**31))
    if random.random() < 0.6:
        name = random.choice(AWKWARD)
        return name, awkward_image(name, shape, seed)
    name, scale = random.choice(PATTERNS), random.choice(SCALES + OTHER_TYPES)
    image = pattern(name, shape, seed)
    if scale in OTHER_TYPES:
        return name, (image > image.mean() if scale == "bool" else image.astype(scale))
    return name, rescaled(image, scale)


def draw_parameters(random, image):
    """Round thresholds, which errors tie with, at the image's own scale or at a local one."""
    variant, invariant = random.choice(VARIANTS), bool(random.random() < 0.25)
    step = grey_step(image, invariant) or 1.0
    if not invariant and random.random() < 0.5:
        step = float(np.median(np.abs(np.diff(image.astype(float))))) / 4 or step
    grey = random.choice([np.inf, 40, 10, 5, 1.25], 2) * step
    return SimilarityParameters(
        acceptable_error=random.choice([0, 0, 0, 0.25, 1.25, 5]) * step,
        variant=str(variant),
        stage=random.integers(1, 6) if variant in SHIFTING else None,
        bounds=(*grey, random.choice([np.inf, 2, 1, 0.25])) if variant in CLASSIFYING else None,
        error=str(random.choice(["mae", "rms", "lad"], p=[0.5, 0.35, 0.15])),
        invariant=invariant,
    ).in_grey_levels(grey_unit(image, invariant))


def draw_case(seed):
    """Words that describe a case, and the call that checks it."""
    random = np.random.default_rng(seed)
    if random.random() < 0.15:
        size, division = int(random.choice([2, 3, 4, 5, 8, 12])), int(random.integers(1, 3))
        name, image = draw_image(
            random, tuple(division * random.integers(2 * size, 3 * size + 4, 2))
        )
        options = {
            "range_size": size,
            "division": division,
            "domain_step": random.integers(1, 4),
            "isometries": random.choice([4, 8]),
            "max_contrast": random.choice([0.99, 0.5]),
        }
        return ("pifs", name, image.dtype.name), lambda: assert_same_code(image, **options)
    side = int(random.choice(list(SIDES), p=list(SIDES.values())))
    name, image = draw_image(random, (side, side))
    parameters = draw_parameters(random, image)
    words = f"{side} px", name, image.dtype.name, parameters.variant, parameters.error
    is_slow = parameters.error == "lad"
    if side <= (8 if is_slow else 16):
        return words, lambda: assert_same_search(image, parameters)
    levels = random.permutation(parameters.levels(side))[
        : 2 if is_slow else 20 if side < 128 else 6
    ].tolist()
    count = 1 if is_slow else 5 if side < 128 else 2
    return words, lambda: assert_same_sample(image, parameters, map(tuple, levels), count, seed)


def main(first, count):
    seen, differences = Counter(), 0
    for seed in range(first, first + count):
        words, check = draw_case(seed)
        seen.update(map(str, words))
        try:
            check()
        except AssertionError as difference:
            differences += 1
            print(seed, *words, " ".join(str(difference).split())[:300], flush=True)
        if (done := seed + 1 - first) % 500 == 0 or done == count:
            print(f"{differences} differences in {done} cases", flush=True)
    print(dict(sorted(seen.items())))
    return differences


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])) > 0)
