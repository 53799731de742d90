"""The source of every choice in a case: a seeded generator, or Hypothesis."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from selfsim.conformance.cases.patterns import PATTERNS, pattern, rescaled
from selfsim_spec.conformance.messages import Declaration, Message, PixelType, defaults

T = TypeVar("T")

_PATTERNS = (*PATTERNS, "noise", "noise", "ties", "smooth")
_FLOAT_SCALES = (100, 0), (100, 1000), (10**8, 0)


@dataclass
class Chooser:
    """Makes choices within what is declared. Each list of choices has the simplest first."""

    below: Callable[[int], int]
    """A whole number from 0 to below its argument."""
    declared: Declaration
    turn: int | None = None
    """If given, options that may vary skip their default and take the other values in turn."""

    @classmethod
    def seeded(cls, seed: str, declared: Declaration, **settings: Any) -> Self:
        generator = random.Random(seed)
        return cls(lambda count: int(generator.random() * count), declared, **settings)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.below(len(choices))]

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.below(2**16))

    def options(self, request: type[Message], **others: Sequence[Any]) -> dict[str, Any]:
        """A value for each option named. `others` are the ones to try besides its default."""
        chosen = {}
        for name, values in others.items():
            default = defaults(request)[name]
            allowed = self.declared.options.get(name, [default])
            if allowed == "any" and self.turn is not None:
                chosen[name] = values[self.turn % len(values)]
            else:
                choices = [default, *values] if allowed == "any" else allowed
                chosen[name] = self.pick(choices)
        return chosen

    def pixel_type(self) -> PixelType:
        return self.pick(self.declared.pixel_types)

    def image(self, shape: tuple[int, int], pixel_type: PixelType) -> NDArray[Any]:
        seed = self.below(2**16)
        return self.typed(pattern(self.pick(_PATTERNS), shape, seed), pixel_type)

    def typed(self, grey: NDArray[np.uint8], pixel_type: PixelType) -> NDArray[Any]:
        """An 8-bit image in another type. Float64 gets decimals, which are short to write."""
        if pixel_type != "float64":
            return rescaled(grey, pixel_type)
        divisor, offset = self.pick(_FLOAT_SCALES)
        return np.asarray((grey.astype(float) + offset * divisor) / divisor)
