"""Fractint's .ifs files: entries `name { a b c d e f p ... }`, with comments after `;`."""

import re

from selfsim_spec.errors import ParameterError
from selfsim_spec.ifs import AffineMap, Ifs


def parse(text: str, name: str | None) -> Ifs:
    """The entry of this name, in any case. None will do if there is only one."""
    *closed, rest = "\n".join(line.partition(";")[0] for line in text.splitlines()).split("}")
    if "{" in rest or any(part.count("{") != 1 for part in closed):
        raise ParameterError("Its braces do not pair up. Each entry is: name { numbers }.")
    parts = (part.split("{") for part in closed)
    entries = [(head.strip().rpartition("\n")[2].strip(), body) for head, body in parts]
    entries = [(title, body) for title, body in entries if title.lower() != "comment"]
    if not entries:
        raise ParameterError("It holds no system. Each entry is: name { numbers }.")
    chosen = [entry for entry in entries if name is None or _key(entry[0]) == _key(name)]
    if len(chosen) != 1:
        problem = f"{len(chosen)} systems" + ("" if name is None else f" named {name!r}")
        names = ", ".join(title for title, _ in entries)
        raise ParameterError(f"It holds {problem}. Give --name, or name=, one of: {names}.")
    title, body = chosen[0]
    if "(3d)" in title.lower():
        raise ParameterError(f"{title!r} is a system in space. Only those in the plane are read.")
    rows = _rows(title, body)
    if any(any(row[6:]) for row in rows):  # Fractint never draws a map of probability 0
        return Ifs([AffineMap([r[:2], r[2:4]], r[4:6], r[6]) for r in rows if r[6]], title)
    return Ifs([AffineMap([r[:2], r[2:4]], r[4:6]) for r in rows], title)


def _key(title: str) -> str:
    return title.lower().replace("(3d)", "").strip()


def _rows(title: str, body: str) -> list[list[float]]:
    """Six or seven numbers on every line, or else seven to a map however the lines break."""
    form = "A map is a b c d e f and, for all maps or for none, a probability."
    if re.search(r"\d,\d", body) and re.search(r"\d[ \t]+[-+\d]", body):
        raise ParameterError(f"{title!r} seems to have decimal commas. Write 0.5, not 0,5.")
    try:
        lines = [[*map(float, line.replace(",", " ").split())] for line in body.splitlines()]
    except ValueError as error:
        raise ParameterError(f"In {title!r}: {error}. {form}") from None
    lengths, numbers = {len(line) for line in lines} - {0}, [x for line in lines for x in line]
    width = 6 if lengths == {6} else 7
    if not numbers or len(numbers) % width or {6, 7} <= lengths:
        raise ParameterError(f"{title!r} has lines of {sorted(lengths)} numbers. {form}")
    return [numbers[start : start + width] for start in range(0, len(numbers), width)]
