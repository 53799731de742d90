"""What a base finds out about itself by querying some of its own shapes against the rest.

It chooses how much the margins weigh in the method "learned", and, for every method, which
distances mean a match and which mean a stranger. `docs/spec/learned.md` states both rules.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selfsim.shapes.ranking import nearest
from selfsim_runtime.progress import track
from selfsim_runtime.threads import checkpoint, stream_threads
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.margins import USUAL_WEIGHT, WEIGHTS, Margins
from selfsim_spec.shapes import Description, Matcher, ShapeParameters, ShapeTwin

VOTERS = 16
"""The number of nearest shapes that a confidence is made from."""

_FOLDS, _PROBES, _PROBES_TO_LEARN = 5, 200, 1000
_OWN, _RIVALS = 16, 48
"""A probe is compared closely with this many shapes of its own class, and of the others."""
_SHARPNESSES = 2 ** np.arange(1, 7.1, 0.25)
_LEAST, _FAR = 1e-12, 1e12
_PAIRS_AT_A_TIME = 1 << 21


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


class Trial(NamedTuple):
    """Each probe's distances to its shortlist: its own class, then the rivals. Infinity pads."""

    plain: Floats
    by_margins: Floats | None = None


def pair_distances(
    twin: ShapeTwin, base: Sequence[Description], parameters: ShapeParameters
) -> Callable[[int, Ints], Floats]:
    """Gives the unlearned distances from one shape of a base to a few others."""
    plain = unlearned(parameters)
    return lambda one, few: twin.matcher([base[n] for n in few], plain, 1)([base[one]])[0]


def learning_trial(
    twin: ShapeTwin,
    plain: Callable[[int, Ints], Floats],
    margins: Margins,
    classes: Ints,
    n_jobs: int | None,
) -> Trial:
    """The margins, which are quick to compare, choose the shortlists."""

    def of_fold(probes: Ints, rest: Ints) -> Iterator[Floats]:
        metric = twin.margin_metric(margins[rest], class_numbers(classes[rest].tolist()))
        for some in np.array_split(probes, 1 + len(probes) * len(rest) // _PAIRS_AT_A_TIME):
            checkpoint()
            by_margins, few = _shortlists(metric(margins[some, 0]), classes[some], classes[rest])
            for probe, row, columns in zip(some, by_margins, few, strict=True):
                both, is_there = np.array([row, row]), np.isfinite(row)
                both[0, is_there] = plain(probe, rest[columns[is_there]])
                yield both

    rows = np.reshape(
        _by_folds(of_fold, classes, _PROBES_TO_LEARN, n_jobs), (-1, 2, _OWN + _RIVALS)
    )
    return Trial(rows[:, 0], rows[:, 1])


def plain_trial(
    matcher: Matcher, base: Sequence[Description], classes: Ints, n_jobs: int | None
) -> Trial:
    def of_fold(probes: Ints, rest: Ints) -> Iterator[Floats]:
        distances = matcher([base[probe] for probe in probes])[:, rest]
        yield from _shortlists(distances, classes[probes], classes[rest])[0]

    return Trial(np.reshape(_by_folds(of_fold, classes, _PROBES, n_jobs), (-1, _OWN + _RIVALS)))


def _by_folds(
    work: Callable[[Ints, Ints], Iterator[Floats]], classes: Ints, most: int, n_jobs: int | None
) -> list[Floats]:
    order = np.argsort(classes, kind="stable")

    def of_fold(fold: int) -> list[Floats]:
        held_out = order[fold::_FOLDS]
        count = min(len(held_out), most // _FOLDS)
        probes = held_out[np.arange(count) * len(held_out) // count]
        return list(work(probes, np.setdiff1d(order, held_out)))

    folds = range(min(_FOLDS, len(order)) if len(order) > 1 else 0)
    done = track(stream_threads(of_fold, folds, n_jobs), "Calibrating", len(folds))
    return [row for rows in done for row in rows]


def _shortlists(distances: Floats, own: Ints, classes: Ints) -> tuple[Floats, Ints]:
    found, is_own = [], own[:, None] == classes
    for wanted, size in (is_own, _OWN), (~is_own, _RIVALS):
        padding = np.broadcast_to(_FAR + np.arange(size), (len(own), size))
        found.append(nearest(np.hstack([np.where(wanted, distances, np.inf), padding]), size))
    near, columns = (np.hstack(pair) for pair in zip(*found, strict=True))
    return np.where(near < _FAR, near, np.inf), columns


def chosen_weight(trial: Trial) -> float:
    """The weight of least logistic loss on how far each probe's own class leads the others."""
    usable = np.isfinite(trial.plain[:, [0, _OWN]]).all(axis=1)
    if trial.by_margins is None or not usable.any():
        return USUAL_WEIGHT
    plain, by_margins = trial.plain[usable] + _LEAST, trial.by_margins[usable]
    distances = np.array([blended(plain, by_margins, weight) for weight in WEIGHTS])
    leads = np.log(distances[..., _OWN:].min(axis=2) / distances[..., :_OWN].min(axis=2))
    widths = np.median(abs(leads), axis=1, keepdims=True) / 5 + _LEAST
    losses = np.logaddexp(0, -leads / widths).sum(axis=1)
    return WEIGHTS[np.argmin(losses + abs(np.subtract(WEIGHTS, USUAL_WEIGHT)))]


def calibrated(trial: Trial) -> Calibration:
    """The votes that best predict each probe's class, and "none" once its class is taken out."""
    weight, (plain, by_margins) = chosen_weight(trial), trial
    distances = plain if by_margins is None else blended(plain, by_margins, weight)
    known, columns = nearest(distances[np.isfinite(distances[:, 0])], VOTERS)
    unknown = nearest(distances[np.isfinite(distances[:, _OWN]), _OWN:], VOTERS)[0]
    if not len(distances):
        return Calibration(weight, 8.0, np.nan)
    if (
        not known.size or not unknown.size
    ):  # one shape a class, or one class: only one side can be seen
        typical = np.median(np.vstack([known, unknown])[:, 0])
        return Calibration(weight, 8.0, float(typical) * (1.5 if known.size else 0.85) + _LEAST)
    return Calibration(weight, *_likeliest(known, columns < _OWN, unknown))


def _likeliest(known: Floats, is_own: Bools, unknown: Floats) -> tuple[float, float]:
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
