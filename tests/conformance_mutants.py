"""Wrong implementations that are right on small inputs: they overflow, truncate or approximate."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from selfsim.conformance import Twin
from tests.conformance_slips import Slip, outsider


class Mutant(NamedTuple):
    vector: str
    """A large vector that catches it."""
    old: str
    new: str

    def build(self, precision="float64"):
        return outsider(Slip("", self.old, self.new), precision, pixel_types=["uint8"])


class Wrapped(NamedTuple):
    """For the steps that the outsider lacks: a function that is given the right answer's."""

    vector: str
    function: object

    def build(self, precision="float64"):
        step = self.vector.split("/")[0]
        right = getattr(Twin("reference"), step)
        wrong = {step: lambda **request: self.function(right, **request)}
        return SimpleNamespace(**wrong, options={"shape_division": [1, 2, 4]}, precision=precision)


BOXES = ".mean(axis=(2, 4))"
RANGE = "r = pixels[top : top + side, left : left + side].ravel()"
ERRORS = "errors = residual_norms(r, domains[numbers], noise, error)"
BY_RMS = "np.argsort(residual_norms(r, domains[numbers], noise, 'rms'), kind='stable')"
PLACE = "np.divmod(numbers, len(image) - (len(image) >> j) + 1)"
GAPS = "gaps = np.linalg.norm("
TRIED = "lists[origin] = tried, "


def searching(vector, numbers):
    """A search of only these domains."""
    return Mutant(vector, ERRORS, f"numbers = {numbers}; {ERRORS}")


def with_points(vector, kept):
    return Mutant(vector, GAPS, f"first, second = first[{kept}], second[{kept}]; {GAPS}")


def encoding(vector, tried):
    return Mutant(vector, TRIED, f"tried = {tried}; {TRIED}")


def refuses_large_sub_images(right, mask, shape_division):
    if shape_division < 4:
        raise MemoryError
    return right(mask, shape_division)


def areas_in_16_bits(right, mask):
    parts = ndimage.label(mask, np.ones((3, 3)))[0]
    areas = np.bincount(parts[mask]) % 2**16
    return areas[parts] > min(areas.max() // 20, 2 + areas.max() // 100)


def labels_in_8_bits(right, mask):
    parts = ndimage.label(mask, np.ones((3, 3)))[0]
    return right(mask) | (mask & (parts > 255))


def halved_if_large(right, mask, **rest):
    return right(mask[::2, ::2].repeat(2, 0).repeat(2, 1) if len(mask) > 256 else mask, **rest)


MUTANTS = {
    # Overflow
    "box sums in uint16": Mutant(
        "feature/photo-64-5-0", BOXES, ".sum(axis=(2, 4)).__mod__(2**16).__truediv__(f * f)"
    ),
    "a range's sum in uint16": Mutant(
        "feature/photo-64-1-0",
        "b = r.mean() - a * d.mean(axis=1)",
        "b = r.sum() % 2**16 / r.size - a * d.mean(axis=1)",
    ),
    "squares summed in 24 bits": Mutant(
        "feature/bright-64-1-0",
        "1, (centred**2).sum(axis=1))",
        "1, (centred**2).sum(axis=1) + (d**2).sum(axis=1) // 2**24 * 2**24)",
    ),
    "the range's number in uint8": Mutant(
        "feature/photo-64-5-0", "top, left = k //", "k %= 256; top, left = k //"
    ),
    "the winner's number in 11 bits": Mutant(
        "winners/planted-64-3-3", "yield numbers[best],", "yield numbers[best] % 2048,"
    ),
    "rows in int8": Mutant(
        "feature/bright-256-5-0", "yield top, left, ", "yield top % 128, left, "
    ),
    "domain columns in uint8": Mutant(
        "encode/wide", "code.append((*tried[best],", "code.append((*np.mod(tried[best], 256),"
    ),
    "edges in uint8": Mutant(
        "graph/561-ranges", "return sorted(edges)", "return np.mod(edges, 256)"
    ),
    "differences counted in int16": Mutant(
        "graph_distance/256-ranges", "(first != second).sum()", "(first != second).sum() % 2**15"
    ),
    "areas in uint16": Wrapped("remove_specks/full-size", areas_in_16_bits),
    "labels in uint8": Wrapped("remove_specks/full-size", labels_in_8_bits),
    "a map's number in uint8": Wrapped(
        "chaos_game/300-maps",
        lambda right, maps, **rest: right(maps[np.arange(len(maps)) % 256], **rest),
    ),
    # Truncation
    "a buffer of 1,024 domains": searching("feature/planted-64-2-2", "numbers[:1024]"),
    "a buffer of 8,192 domains": searching("feature/planted-128-4-4", "numbers[:8192]"),
    "the tail of a long list": searching(
        "feature/planted-64-2-2", "numbers[: max(1000, len(numbers) - 1)]"
    ),
    "a buffer of 256 accepted domains": searching(
        "feature/photo-64-2-1-pfaic", "numbers[:256] if pooling['bounds'] else numbers"
    ),
    "a buffer of 1,024 pixels": Mutant(
        "feature/photo-128-1-0",
        "else np.abs(e).mean(axis=1)",
        "else np.abs(e[:, :1024]).mean(axis=1)",
    ),
    "twelve points": with_points("hausdorff/far-in-the-middle", ":12"),
    "4,096 points": with_points("hausdorff/far-and-last-of-first", ":4096"),
    "1,024 points to map": Mutant(
        "hutchinson/1100-points", "points.astype(F) @", "points[:1024].astype(F) @"
    ),
    "8,192 candidates": encoding("encode/planted-64", "tried[:8192]"),
    "a bullseye of 20 at most": Wrapped(
        "scores/classes-of-20",
        lambda right, distances, classes: right(
            np.where(distances.argsort(1, kind="stable").argsort(1) < 20, distances, 1e9), classes
        ),
    ),
    # Approximation
    "the best 32 by RMS": searching(
        "feature/outliers-64-2-2", f"numbers[np.sort({BY_RMS}[:32])] if side > 4 else numbers"
    ),
    "the best 1,000 by RMS": searching(
        "feature/outliers-64-2-2", f"numbers[np.sort({BY_RMS}[:1000])]"
    ),
    "the 1,000 nearest in brightness": searching(
        "feature/outliers-64-2-2",
        "numbers[np.sort(np.argsort(abs(domains[numbers].mean(axis=1) - r.mean()))[:1000])]",
    ),
    "a window of 32 px": searching(
        "feature/planted-64-2-2", f"numbers[abs({PLACE}[0] - top) <= 32]"
    ),
    "every other pixel of a large range": Mutant(
        "feature/photo-64-1-0",
        "else np.abs(e).mean(axis=1)",
        "else np.abs(e[:, :: 1 + (r.size > 256)]).mean(axis=1)",
    ),
    "a sample of a large box": Mutant(
        "feature/photo-64-5-0", BOXES, "[:, :, :: 1 + f // 16, :, :: 1 + f // 16]" + BOXES
    ),
    "a sample of a large set": with_points(
        "hausdorff/far-and-last-of-second", ":: 1 + len(second) // 1000"
    ),
    "statistics of a sample": Mutant(
        "statistics/photo-128",
        "mean, deviation = blocks.mean",
        "blocks = blocks[:, :: 1 + side // 64]; mean, deviation = blocks.mean",
    ),
    # Thresholds of size
    "a step of 2 from 64 px": searching(
        "feature/planted-64-2-2", "numbers[:: 1 + len(image) // 64 * 6]"
    ),
    "half precision from 64 px": Mutant(
        "feature/bright-64-1-0",
        RANGE,
        RANGE + "; r = (r / 3).astype('f2').astype(F) * 3 if len(image) > 32 else r",
    ),
    "tiles from 128 px": Mutant(
        "feature/photo-128-1-0",
        "return np.mean(range_errors(**request), dtype=F)",
        "return np.mean(range_errors(**request | {'image': request['image'][:64, :64]}))",
    ),
    "a coarse grid on a large canvas": encoding(
        "encode/photo-64", "[t for t in tried if len(tried) < 5000 or t[1] % 2 == 0]"
    ),
    "no 1×1 or 2×2 division": Wrapped("encode_shape/division-2", refuses_large_sub_images),
    "a large mask is halved first": Wrapped("orientations/full-size", halved_if_large),
}
