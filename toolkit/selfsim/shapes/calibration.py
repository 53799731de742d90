"""What a base finds out about itself by querying some of its own shapes against the rest.

It chooses how much the margins weigh in the method "learned", and, for every method, which
distances mean a match and which mean a stranger. `docs/spec/learned.md` states both rules.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selfsim.shapes.ranking import by_blocks, nearest
from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.margins import USUAL_WEIGHT, WEIGHTS, Margins
from selfsim_spec.shapes import Description, ShapeParameters, ShapeTwin

VOTERS = 16
"""The number of nearest shapes that a confidence is made from."""

_FOLDS, _PROBES, _PAIRS = 5, 1000, 1 << 23
_SHARPNESSES = 2 ** np.arange(1, 7.1, 0.25)
_LEAST = 1e-12


class Calibration(NamedTuple):
    weight: float
    """The weight of the margins, which only "learned" has."""
    sharpness: float
    """A shape at the distance d has d^−sharpness votes."""
    stranger: float
    """The distance at which one shape has as many votes as "none of these". NaN if unknown."""

    def confidences(self, distances: Floats, classes: Ints, asked: Ints) -> Floats:
        """For each query, the share of its nearest shapes' votes that go to each class asked."""
        votes, none = _votes(distances, self.sharpness, self.stranger)
        won = np.einsum("qv,qav->qa", votes, asked[:, :, None] == classes[:, None, :])
        return np.asarray(won / (votes.sum(axis=1, keepdims=True) + none))


def class_numbers(labels: Iterable[object]) -> Ints:
    """Classes are numbered as they first appear, so how they are spelled changes nothing."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def sample_size(count: int) -> int:
    """How many of a base's first shapes it is calibrated on: all but at most a sixteenth.

    The size grows in steps, so that adding a few shapes seldom repeats the work.
    """
    step = 1 if count < 256 else 2 ** (count.bit_length() - 5)
    return count // step * step


def unlearned(parameters: ShapeParameters) -> ShapeParameters:
    """The method whose distances, which depend on two shapes alone, this one starts from."""
    return replace(parameters, method="combined") if parameters.learns else parameters


def blended(plain: Floats, by_margins: Floats, weight: float) -> Floats:
    return np.asarray((plain * by_margins ** (weight / (1 - weight))) ** (1 - weight))


def plain_rows(
    twin: ShapeTwin, base: Sequence[Description], parameters: ShapeParameters, n_jobs: int | None
) -> Callable[[Ints], Floats]:
    """Gives the unlearned distances from some shapes of a base to all of it."""
    matcher = twin.matcher(base, unlearned(parameters), n_jobs)

    def rows(some: Ints) -> Floats:
        queries = [base[position] for position in some]
        return np.concatenate([*by_blocks(matcher, len(base), queries, lambda d, _: d, n_jobs)])

    return rows


class _Trial(NamedTuple):
    """Some shapes of a base, queried against the other folds."""

    plain: Floats
    by_margins: Floats | None
    is_own: Bools


def trials(
    twin: ShapeTwin,
    plain: Callable[[Ints], Floats],
    margins: Margins | None,
    classes: Ints,
    n_jobs: int | None,
) -> list[_Trial]:
    """`margins` is None for a method that does not learn."""
    order = np.argsort(classes, kind="stable")

    def trial(fold: int) -> _Trial:
        held_out = order[fold::_FOLDS]
        count = min(len(held_out), max(100, min(_PROBES, _PAIRS // len(order))) // _FOLDS)
        probes = held_out[np.arange(count) * len(held_out) // count]
        rest = np.setdiff1d(order, held_out)
        distances = plain(probes)[:, rest]
        by_margins = None
        if margins is not None:
            metric = twin.margin_metric(margins[rest], class_numbers(classes[rest].tolist()))
            by_margins = metric(margins[probes, 0])
        return _Trial(distances, by_margins, classes[probes, None] == classes[rest])

    folds = range(min(_FOLDS, len(order)) if len(order) > 1 else 0)
    return list(track(stream_threads(trial, folds, n_jobs), "Calibrating", len(folds)))


def chosen_weight(found: list[_Trial]) -> float:
    """The weight of least logistic loss on how far each probe's own class leads the others."""
    leads = np.hstack([np.empty((len(WEIGHTS), 0)), *map(_leads, found)])
    if not leads.size:
        return USUAL_WEIGHT
    widths = np.median(abs(leads), axis=1, keepdims=True) / 5 + _LEAST
    losses = np.logaddexp(0, -leads / widths).sum(axis=1)
    return WEIGHTS[np.argmin(losses + abs(np.subtract(WEIGHTS, USUAL_WEIGHT)))]


def _leads(trial: _Trial) -> Floats:
    """For each weight and probe, the logarithm of the nearest rival's distance over its own."""
    usable = trial.is_own.any(axis=1) & ~trial.is_own.all(axis=1)
    if trial.by_margins is None or not usable.any():
        return np.empty((len(WEIGHTS), 0))
    own = trial.is_own[usable]
    plain = np.log(trial.plain[usable] + _LEAST).astype(np.float32)
    slope = np.log(trial.by_margins[usable]).astype(np.float32) - plain
    rivals, starts = np.where(own, np.inf, plain), np.cumsum(own.sum(axis=1)) - own.sum(axis=1)
    own_plain, own_slope = plain[own], slope[own]
    return np.array(
        [
            (rivals + w * slope).min(axis=1)
            - np.minimum.reduceat(own_plain + w * own_slope, starts)
            for w in WEIGHTS
        ],
        np.float64,
    )


def calibrated(found: list[_Trial]) -> Calibration:
    """The votes that best predict each probe's class, and "none" once its class is taken out."""
    weight = chosen_weight(found)
    known, is_own, unknown = [], [], []
    for trial in found:
        plain, by_margins, _ = trial
        distances = plain if by_margins is None else blended(plain, by_margins, weight)
        padding = (0, 0), (0, VOTERS)
        distances, own = (
            np.pad(distances, padding, constant_values=np.inf),
            np.pad(trial.is_own, padding),
        )
        has_own = own.any(axis=1)
        near, positions = nearest(distances, VOTERS)
        known += [*near[has_own]]
        is_own += [*np.take_along_axis(own, positions, axis=1)[has_own]]
        others = nearest(np.where(own, np.inf, distances), VOTERS)[0]
        unknown += [*others[np.isfinite(others[:, 0])]]
    if not known and not unknown:
        return Calibration(weight, 8.0, np.nan)
    if not known or not unknown:  # one shape a class, or one class: only one side can be seen
        typical = np.median(np.array(known or unknown)[:, 0])
        return Calibration(weight, 8.0, float(typical) * (1.5 if known else 0.85) + _LEAST)
    return Calibration(weight, *_likeliest(np.array(known), np.array(is_own), np.array(unknown)))


def _likeliest(known: Floats, is_own: Floats, unknown: Floats) -> tuple[float, float]:
    low, high = (np.median(some[:, 0]) + _LEAST for some in (known, unknown))
    strangers = np.geomspace(max(min(low, high), high / 4) / 1.25, max(low, high) * 1.25, 40)

    def loss(sharpness: float) -> Floats:
        votes, none = _votes(known, sharpness, strangers)
        right = (votes * is_own).sum(axis=1, keepdims=True) / (votes.sum(1, keepdims=True) + none)
        votes, none = _votes(unknown, sharpness, strangers)
        refused = none / (votes.sum(axis=1, keepdims=True) + none)
        surprise = -np.log(np.vstack([right, refused]) + 0.001).sum(axis=0)
        return np.asarray(surprise + np.log2(sharpness / 8) ** 2)

    losses = np.array([loss(sharpness) for sharpness in _SHARPNESSES])
    best = np.unravel_index(losses.argmin(), losses.shape)
    return float(_SHARPNESSES[best[0]]), float(strangers[best[1]])


def _votes(distances: Floats, sharpness: float, stranger: float | Floats) -> tuple[Floats, Floats]:
    """The votes of each row's shapes and of "none", where the nearest, which is first, has one."""
    least = distances[:, :1] + _LEAST
    odds = np.exp(np.minimum(sharpness * np.log(least / stranger), 500))
    return (least / (distances + _LEAST)) ** sharpness, odds
