"""Inputs for the PIFS with division."""

from typing import Any

import numpy as np

from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.twins import partition_of
from selfsim_spec.conformance import requests
from selfsim_spec.conformance.messages import Array, Image


def _layout(choose: Chooser) -> dict[str, Any]:
    return choose.options(
        requests.Divided,
        range_size=[2, 4, 3],
        division_rows=[2],
        division_columns=[2],
        isometries=[8],
    )


def _canvas(choose: Chooser, layout: dict[str, Any]) -> tuple[int, int]:
    """Sub-images of a few ranges each way, and fewer where the image would grow large."""
    size, divisions = layout["range_size"], (layout["division_rows"], layout["division_columns"])
    most = [([2, 3, 4], [2, 3, 5]), ([2, 3], [2, 3]), ([2], [2, 3])][
        (size > 4) + (max(divisions) > 1)
    ]
    rows, columns = (
        size * division * choose.pick(counts)
        for division, counts in zip(divisions, most, strict=True)
    )
    return rows, columns


def encoding(choose: Chooser) -> requests.Encoding:
    layout = _layout(choose)
    options = choose.options(
        requests.Encoding, domain_step=[2, 3], max_contrast=[0.5, 0.9], padding=[True]
    )
    rows, columns = _canvas(choose, layout)
    if options["padding"]:
        rows -= choose.below(layout["range_size"])
        columns -= 1 + choose.below(layout["range_size"] - 1)
    image = Image.of(choose.image((rows, columns), choose.pixel_type()))
    return requests.Encoding(image=image, **layout, **options)


def random_code(choose: Chooser, canvas: tuple[int, int], layout: dict[str, Any]) -> requests.Code:
    partition, random = partition_of(canvas, **layout), choose.generator()
    sub_shape, count = np.array(partition.sub_shape), len(partition.ranges)
    inside = random.integers(0, sub_shape - 2 * layout["range_size"] + 1, (count, 2))
    rows, columns = (partition.ranges // sub_shape * sub_shape + inside).T.tolist()
    return requests.Code(
        domain_rows=rows,
        domain_columns=columns,
        mappings=random.integers(0, layout["isometries"], count).tolist(),
        contrast=(random.integers(-9, 10, count) / 10).tolist(),
        brightness=random.integers(-20, 100, count).astype(float).tolist(),
    )


def coded(choose: Chooser) -> requests.Coded:
    layout = _layout(choose)
    canvas = _canvas(choose, layout)
    return requests.Coded(canvas=canvas, code=random_code(choose, canvas, layout), **layout)


def application(choose: Chooser) -> requests.Application:
    base, options = coded(choose), choose.options(requests.Application, zoom=[2])
    pixels = choose.generator().integers(0, 10, np.multiply(base.canvas, options["zoom"]))
    return requests.Application(**vars(base), pixels=Array.of(pixels.astype(float)), **options)


def decoding(choose: Chooser) -> requests.Decoding:
    return requests.Decoding(**vars(coded(choose)), tolerance=choose.pick([0.01, 0.001]))


def scaled_code(choose: Chooser) -> requests.ScaledCode:
    low, span = choose.pick([(0.0, 1.0), (10.0, 200.0), (-40.0, 80.0), (7.0, 0.0)])
    return requests.ScaledCode(**vars(coded(choose)), low=low, span=span)


def two_codes(choose: Chooser) -> requests.TwoCodes:
    base = scaled_code(choose)
    layout = {name: getattr(base, name) for name in vars(requests.Divided())}
    return requests.TwoCodes(**vars(base), other=random_code(choose, base.canvas, layout))
