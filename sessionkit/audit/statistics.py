"""This module sums up small samples without saying more than the sample does."""

from collections.abc import Iterable
from math import ceil, sqrt
from statistics import median
from typing import Literal

from msgspec import Struct

SMALLEST_SAMPLE = 20  # Below this many, a share is given as a count and is compared with nothing.
_SMALLEST_SAMPLE_FOR_P90 = 10
_Z_FOR_95_PERCENT = 1.959964

Difference = Literal["too-few", "unclear", "higher", "lower"]


class Spread(Struct, frozen=True):
    """Lengths of time, in seconds, shortest first. Its median and its longest are None when it is empty."""

    seconds: tuple[float, ...]

    @classmethod
    def of(cls, seconds: Iterable[float]) -> "Spread":
        """Return the spread of these lengths, which may be in any order."""
        return cls(tuple(sorted(seconds)))

    @property
    def count(self) -> int:
        return len(self.seconds)

    @property
    def median(self) -> float | None:
        return median(self.seconds) if self.seconds else None

    @property
    def p90(self) -> float | None:
        """The 90th percentile, or None if there are fewer than ten lengths."""
        if self.count < _SMALLEST_SAMPLE_FOR_P90:
            return None
        rank = ceil(self.count * 9 / 10)
        return self.seconds[rank - 1]

    @property
    def longest(self) -> float | None:
        return self.seconds[-1] if self.seconds else None


class Share(Struct, frozen=True):
    """A part of a whole, such as 3 of 40."""

    count: int
    of: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the true fraction. It stays honest near none and near all."""
        if not self.of:
            return 0.0, 1.0
        z = _Z_FOR_95_PERCENT
        centre = self.count + z**2 / 2
        margin = z * sqrt(self.count * (self.of - self.count) / self.of + z**2 / 4)
        scale = self.of + z**2
        return max(0.0, (centre - margin) / scale), min(1.0, (centre + margin) / scale)

    def compared_with(self, other: "Share") -> Difference:
        """Return whether this share is `higher` or `lower`. It is `unclear` if the two intervals meet."""
        if min(self.of, other.of) < SMALLEST_SAMPLE:
            return "too-few"
        low, high = self.interval
        other_low, other_high = other.interval
        if low > other_high:
            return "higher"
        return "lower" if high < other_low else "unclear"
