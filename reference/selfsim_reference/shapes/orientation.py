"""Step 2: the correct orientations of definition 13 (readings 16 and 42)."""

import math
from itertools import pairwise

import numpy as np

from selfsim_reference.geometry import convex_hull
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.silhouettes import CORRECT, Orientation, Ties


def correct_orientations(mask: Bools, ties: Ties = CORRECT) -> list[Orientation]:
    """Definition 13. The first is the one that a query takes."""
    hull = convex_hull(mask)
    found = []
    for box in smallest_boxes(hull, ties):  # condition 1
        dx, dy = box.dx, box.dy
        turns = [turned(hull, *way) for way in [(dx, dy), (-dy, dx), (-dx, -dy), (dy, -dx)]]
        ranked = []
        for quarter, turn in enumerate(turns):
            width, height = turn.right - turn.left, turn.bottom - turn.top
            left, right = halves(mask, turn)
            is_wide = height <= width * (1 + ties.sides)  # condition 2
            is_left_heavy = right <= left * (1 + ties.halves)  # condition 3
            if is_wide and is_left_heavy:
                ranked.append((height > width, right > left, quarter))
        found += [turns[quarter] for _, _, quarter in sorted(ranked)]
    return found[: ties.most]


def turned(hull: Ints, dx: int, dy: int) -> Orientation:
    """The bounding box once the direction (dx, dy) points right."""
    u, v = hull @ (dx, dy), hull @ (-dy, dx)
    return Orientation(dx, dy, int(u.min()), int(u.max()), int(v.min()), int(v.max()))


def box_area(box: Orientation) -> float:
    return float((box.right - box.left) * (box.bottom - box.top)) / (box.dx**2 + box.dy**2)


def smallest_boxes(hull: Ints, ties: Ties) -> list[Orientation]:
    """Condition 1. A smallest box has a side along an edge of the hull, so those are all we try."""
    boxes = []
    for (x0, y0), (x1, y1) in pairwise([*hull.tolist(), hull[0].tolist()]):
        divisor = math.gcd(x1 - x0, y1 - y0)
        dx, dy = (x1 - x0) // divisor, (y1 - y0) // divisor
        while not (dx > 0 and dy >= 0):  # a quarter turn keeps the box
            dx, dy = -dy, dx
        boxes.append(turned(hull, dx, dy))
    boxes.sort(key=lambda box: (box_area(box), box.dy / box.dx))

    kept: list[Orientation] = []
    for box in boxes:
        is_small = box_area(box) <= box_area(boxes[0]) * (1 + ties.area)
        gaps = [abs(box.angle - other.angle) for other in kept]
        if is_small and all(min(gap, 90 - gap) >= ties.degrees for gap in gaps):
            kept.append(box)
    return kept


def halves(mask: Bools, turn: Orientation) -> tuple[int, int]:
    """How many pixels have their centre left, and right, of the middle of the box."""
    y, x = np.nonzero(mask)
    twice_u = (2 * x + 1) * turn.dx + (2 * y + 1) * turn.dy
    twice_middle = turn.left + turn.right
    return int(np.sum(twice_u < twice_middle)), int(np.sum(twice_u > twice_middle))
