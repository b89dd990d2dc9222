"""This module reads a length of time, as people type one in a flag or in the policy."""

import re

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DURATION = r"(\d{1,6}(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)?"


def seconds_in(duration: str) -> float | None:
    """Return the seconds in a time such as `90`, `45s` or `1.5 min`, or None if the text is no time."""
    parts = re.fullmatch(_DURATION, duration.strip().lower())
    return float(parts[1]) * _SECONDS_IN[(parts[2] or "s")[0]] if parts else None


def as_typed(seconds: float) -> str:
    """Return a time in the largest unit that it is a whole number of, such as `2h` or `90s`."""
    unit = next((unit for unit in "hm" if seconds % _SECONDS_IN[unit] == 0), "s")
    return f"{seconds / _SECONDS_IN[unit]:g}{unit}"
