"""Pixel sizes in millimetres, from the units and resolutions that files state."""

import math

from selfsim.files.raster import Spacing

MM_PER_INCH = 25.4

_MILLIMETRES = {
    **dict.fromkeys(["m", "meter", "metre"], 1e3),
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"], 1e-3),
    **dict.fromkeys(["inch", "in"], MM_PER_INCH),
    "cm": 10.0,
    "mm": 1.0,
    "millimeter": 1.0,
    "nm": 1e-6,
    "å": 1e-7,
    "pm": 1e-9,
}
_FINEST_PRINT = 2400  # dots an inch
_USUAL = (72, 96, 144, 150, 200, 300, 400, 600, 1200)


def millimetres(unit: str) -> float:
    """The length of a unit, or NaN if it is not a known length."""
    return _MILLIMETRES.get(unit.strip().lower(), math.nan)


def spacing_of(rows: float, columns: float) -> Spacing | None:
    """None unless both distances are positive numbers."""
    known = 0 < rows < math.inf and 0 < columns < math.inf
    return (float(rows), float(columns)) if known else None


def spacing_from_dpi(across: float, down: float) -> Spacing | None:
    """None for a screen's or a printer's resolution, which says nothing about the specimen."""
    if not (0 < across < math.inf and 0 < down < math.inf):
        return None
    whole = round(across)
    is_metric = whole % 127 == 0  # 127 dots an inch are 5 a millimetre
    for_print = abs(across - whole) < 0.03 and whole <= _FINEST_PRINT and not is_metric
    in_cm = across / 2.54  # some programs round a usual resolution to whole dots a centimetre
    is_rounded = any(abs(in_cm - round(usual / 2.54)) < 1e-3 for usual in _USUAL)
    if across == down and (for_print or is_rounded or whole in (1, 72, 96)):
        return None
    return MM_PER_INCH / float(down), MM_PER_INCH / float(across)
