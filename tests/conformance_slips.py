"""Wrong implementations: the outsider's text with one edit each."""

from pathlib import Path
from types import ModuleType
from typing import NamedTuple

OUTSIDER = Path(__file__).with_name("conformance_outsider.py")


class Slip(NamedTuple):
    step: str
    """Where it must be caught."""
    old: str
    new: str
    misreading: str | None = None
    """Words of the diagnosis, if the slip is a known one."""


RESIDUAL = "e = r - (a[:, None] * d + b[:, None])"
MEAN_RESIDUAL = "else np.abs(e).mean(axis=1)"
APART = "(np.abs(rows - top) >= side) | (np.abs(columns - left) >= side)"
LEAST = "errors.min() + SLACK * span)[0]"
TRIED = "for r in down for c in across for m in range(isometries)"

SLIPS = {
    "norm without abs": Slip("norm", "np.abs(block.astype(F))", "block.astype(F)"),
    "absolute epsilon": Slip("fit", "np.ptp(d, axis=1) <= noise", "np.ptp(d, axis=1) <= 1e-6"),
    "flat domain has a = 1": Slip("fit", "np.where(flat, 0,", "np.where(flat, 1,"),
    "decimation": Slip("fit", ".mean(axis=(2, 4))", "[:, :, 0, :, 0]", "one pixel of each box"),
    "second division": Slip("err", MEAN_RESIDUAL, MEAN_RESIDUAL + " / r.size", "a second time"),
    "sign of b": Slip("err", RESIDUAL, "e = r - a[:, None] * d + b[:, None]", "R − a·D′ + b"),
    "rms for mae": Slip("err", 'if error == "rms"', "if error", "root mean square"),
    "sample deviation": Slip("statistics", "std(axis=1)", "std(axis=1, ddof=1)", "n − 1"),
    "grid stride": Slip(
        "pool",
        "numbers[::stride]",
        "numbers[(rows[numbers] % stride == 0) & (columns[numbers] % stride == 0)]",
        "on a grid",
    ),
    "overlap kept": Slip("pool", "(i != j)", "True", "matches itself"),
    "only itself dropped": Slip(
        "pool", APART, "(rows != top) | (columns != left)", "only the range"
    ),
    "touching domains dropped": Slip("pool", "top) >= side", "top) > side"),
    "overlap dropped first": Slip(
        "pool", "numbers[::stride]", "numbers[apart[numbers]][::stride]", "before the list"
    ),
    "swapped hybrids": Slip("pool", '== "pfacms"', '== "pfamsc"', "hybrids are swapped"),
    "bounds not strict": Slip("pool", "limits -= [", "limits += [", "equals its bound"),
    "ranges by column": Slip("pool", "top, left = k //", "left, top = k //", "column by column"),
    "last tie": Slip("winners", LEAST, LEAST.replace("[0]", "[-1]"), "tie rule"),
    "best, not first acceptable": Slip(
        "winners", "found[0] if len(found)", "found[0] if False", "AErr is ignored"
    ),
    "AErr is strict": Slip("winners", "unit + slack(", "unit - slack(", "equals AErr"),
    "flat domains skipped": Slip(
        "err", MEAN_RESIDUAL, MEAN_RESIDUAL + " + 1e30 * (np.ptp(d, axis=1) <= noise)", "never win"
    ),
    "no domain gives 0": Slip(
        "range_errors", "-1, residual_norms(", "-1, 0 * residual_norms(", "no domain"
    ),
    "invariant ignored": Slip("range_errors", "errors[best] / unit", "errors[best]"),
    "sum": Slip("feature", "np.mean(range_errors", "np.sum(range_errors", "the sum"),
    "a thousandth too much": Slip(
        "feature", "np.mean(range_errors", "1.001 * np.mean(range_errors"
    ),
    "j ascends": Slip(
        "features", "range(i, min_level - 2, -1)", "range(min_level - 1, i + 1)", "j rising"
    ),
    "one-sided": Slip("hausdorff", "gaps.min(axis=0).max()", "0", "first set only"),
    "transposed matrix": Slip("hutchinson", "reshape(2, 2).T", "reshape(2, 2)", "transposed"),
    "no clamp": Slip("encode", "-max_contrast, max_contrast", "-np.inf, np.inf", "not clamped"),
    "last candidate": Slip("encode", "tie) + tie)[0]", "tie) + tie)[-1]", "last of equal"),
    "mapping first": Slip(
        "encode", TRIED, "for m in range(isometries) for r in down for c in across", "first mapping"
    ),
    "padding with zeros": Slip("encode", '"edge"', '"constant"', "with zeros"),
    "W in place": Slip("apply", "result = source.copy()", "result = source"),
    "stops early": Slip("fixed_point", "> tolerance * (1 - s)", "> 1000 * tolerance"),
    "transposed edges": Slip("graph", "        (i, j)\n", "        (j, i)\n", "transposed"),
    "touching is overlap": Slip("graph", "row - n < y", "row - n <= y"),
    "heavy half on the right": Slip("orientations", "west, east = (", "east, west = ("),
    "no root": Slip("graph_distance", "np.sqrt(F(", "(F(", "square root"),
}


def outsider(slip=None, precision="float64", **declared):
    """A fresh copy of the module. `declared` replaces parts of its declaration."""
    text = OUTSIDER.read_text().replace('precision = "float64"', f"precision = {precision!r}")
    if slip is not None:
        assert text.count(slip.old) == 1
        text = text.replace(slip.old, slip.new)
    module = ModuleType("outsider")
    exec(compile(text, OUTSIDER, "exec"), vars(module))
    vars(module).update(declared)
    return module
