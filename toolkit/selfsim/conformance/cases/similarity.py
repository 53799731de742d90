"""Inputs for the similarity features."""

from typing import Any

from numpy.typing import NDArray

from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.cases.patterns import grey_step
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import NO_BOUND, Array, Image
from selfsim_spec.similarity import CLASSIFYING, ERROR_MEASURES, SHIFTING, STRIDES, VARIANTS


def block(choose: Chooser) -> requests.Block:
    side = choose.pick([2, 4, 8])
    return requests.Block(block=Array.of(choose.generator().integers(-99, 99, (side, side)) / 4))


def pair(choose: Chooser) -> requests.Pair:
    side, factor = choose.pick([(2, 1), (2, 2), (4, 1), (4, 2), (2, 4), (8, 1)])
    pixel_type = choose.pixel_type()
    both = choose.image((side * factor, side * factor + side), pixel_type)
    return requests.Pair(range=Image.of(both[:side, :side]), domain=Image.of(both[:, side:]))


def measured_pair(choose: Chooser) -> requests.MeasuredPair:
    options = choose.options(requests.MeasuredPair, error=ERROR_MEASURES[1:])
    return requests.MeasuredPair(**vars(pair(choose)), **options)


def _square(choose: Chooser, sides: tuple[int, ...] = (4, 8, 8, 8, 16, 16)) -> NDArray[Any]:
    pixel_type = choose.pixel_type()
    side = choose.pick(sides if pixel_type == "uint8" else (4, 8))
    return choose.image((side, side), pixel_type)


def blocks(choose: Chooser) -> requests.Blocks:
    image = _square(choose, (4, 8))
    return requests.Blocks(image=Image.of(image), side=choose.pick([2, 4]))


def _level(choose: Chooser, image: NDArray[Any]) -> dict[str, Any]:
    i = 1 + choose.below(len(image).bit_length() - 2)
    return {"image": Image.of(image), "i": i, "j": choose.pick([i, i - 1, *range(i, -1, -1)])}


def _bounds(choose: Chooser, step: float) -> tuple[float, float, float]:
    mean, deviation = (
        choose.pick([NO_BOUND, *(step * n for n in (40, 20, 5, 1.25))]) for _ in "md"
    )
    return mean, deviation, choose.pick([NO_BOUND, 2.0, 1.0, 0.5])


def _pooled(choose: Chooser, image: NDArray[Any]) -> dict[str, Any]:
    options = choose.options(requests.Pooled, variant=VARIANTS[1:], invariant=[True])
    if options["variant"] in SHIFTING:
        options["stage"] = choose.pick([4, 3, *STRIDES])
    if options["variant"] in CLASSIFYING:
        options["bounds"] = _bounds(choose, grey_step(image, options["invariant"]))
    return options


def _measured(choose: Chooser, image: NDArray[Any], options: dict[str, Any]) -> dict[str, Any]:
    errors = [grey_step(image, options["invariant"]) * n for n in (20, 1.25, 5, 45)]
    more = choose.options(requests.Measured, acceptable_error=errors, error=ERROR_MEASURES[1:])
    return options | more


def one_range(choose: Chooser) -> requests.OneRange:
    image = _square(choose)
    level = _level(choose, image)
    return requests.OneRange(**level, k=choose.below(4 ** level["i"]), **_pooled(choose, image))


def search(choose: Chooser) -> requests.Search:
    image = _square(choose)
    options = _measured(choose, image, _pooled(choose, image))
    return requests.Search(**_level(choose, image), **options)


def levels(choose: Chooser) -> requests.Levels:
    image = _square(choose, (4, 8, 8))
    deepest = len(image).bit_length() - 2
    first = choose.pick(range(1, deepest + 1))
    return requests.Levels(
        image=Image.of(image),
        min_level=first,
        max_level=choose.pick(range(first, deepest + 1)),
        **_measured(choose, image, _pooled(choose, image)),
    )


def trial(choose: Chooser) -> requests.Trial:
    image = _square(choose, (4, 8, 8))
    options = _measured(choose, image, choose.options(requests.Trial, invariant=[True]))
    bounds = _bounds(choose, grey_step(image, options["invariant"]))
    return requests.Trial(**_level(choose, image), bounds=bounds, **options)
