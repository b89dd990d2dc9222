"""Tells the time and the day, and writes a time down in the one way that sessionkit uses."""

import time
from datetime import UTC, date, datetime


def now() -> str:
    """Return the present time, as `utc` writes it."""
    return utc(time.time())


def utc(seconds: float) -> str:
    """Return a time since the epoch as text, such as 2026-01-31T09:30:00Z. Such texts sort by time."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def today() -> date:
    """Return the present day in UTC."""
    return datetime.now(UTC).date()
