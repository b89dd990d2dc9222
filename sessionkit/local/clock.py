"""The time and the day, and the one way in which a time is written down."""

import time
from datetime import UTC, date, datetime


def now() -> str:
    return utc(time.time())


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def today() -> date:
    return datetime.now(UTC).date()
