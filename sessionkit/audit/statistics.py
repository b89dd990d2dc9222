"""Summaries of small samples that do not say more than the sample does."""

from math import ceil, sqrt
from statistics import median
from typing import Literal

from msgspec import Struct

ENOUGH = 20  # Below this many, a share is given as a count and is compared with nothing.
_ENOUGH_FOR_A_TAIL = 10
_Z = 1.959964  # For 95%.

Difference = Literal["too-few", "unclear", "higher", "lower"]


class Spread(Struct, frozen=True):
    """Lengths of time, in seconds, shortest first."""

    seconds: tuple[float, ...]

    @property
    def count(self) -> int:
        return len(self.seconds)

    @property
    def median(self) -> float | None:
        return median(self.seconds) if self.seconds else None

    @property
    def p90(self) -> float | None:
        return self.seconds[ceil(self.count * 9 / 10) - 1] if self.count >= _ENOUGH_FOR_A_TAIL else None

    @property
    def longest(self) -> float | None:
        return self.seconds[-1] if self.seconds else None


class Share(Struct, frozen=True):
    count: int
    of: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest near none and near all."""
        if not self.of:
            return 0.0, 1.0
        middle = self.count + _Z**2 / 2
        reach = _Z * sqrt(self.count * (self.of - self.count) / self.of + _Z**2 / 4)
        low, high = ((middle + side * reach) / (self.of + _Z**2) for side in (-1, 1))
        return max(0.0, low), min(1.0, high)

    def against(self, other: "Share") -> Difference:
        """A difference is named only when the two intervals do not meet."""
        if min(self.of, other.of) < ENOUGH:
            return "too-few"
        if self.interval[0] > other.interval[1]:
            return "higher"
        return "lower" if self.interval[1] < other.interval[0] else "unclear"
