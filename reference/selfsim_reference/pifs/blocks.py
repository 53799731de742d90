"""T of eq. 7: cut a domain out, shrink it to a range's size, turn it and change its greys."""

import numpy as np

from selfsim_spec.arrays import Floats, Ints


def block(image: Floats, corner: Ints, side: int) -> Floats:
    """The square with this top left corner, as a view."""
    row, column = corner
    return image[row : row + side, column : column + side]


def shrink(domain: Floats) -> Floats:
    """Halve a block's side by averaging 2×2 pixels."""
    pairs = np.add(domain[..., ::2], domain[..., 1::2], dtype=float) / 2
    return np.asarray((pairs[..., ::2, :] + pairs[..., 1::2, :]) / 2)


def turn(square: Floats, mapping: int) -> Floats:
    """Apply a mapping of eqs. 8 and 9 to the last two axes. Mappings 4 to 7 transpose first."""
    if mapping >= 4:
        square = square.swapaxes(-2, -1)
    y, x = -2, -1
    identity, left_right, half_turn, upside_down = (), (x,), (x, y), (y,)
    return np.flip(square, axis=[identity, left_right, half_turn, upside_down][mapping % 4])


def T(domain: Floats, mapping: int, a7: float, a8: float) -> Floats:
    """Eq. 7, for all the pixels of a domain at once."""
    return a7 * turn(shrink(domain), mapping) + a8
