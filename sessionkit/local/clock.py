"""The one way in which a time is written down."""

import time


def now() -> str:
    return utc(time.time())


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
