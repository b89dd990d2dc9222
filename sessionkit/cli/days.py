"""Days as people type them."""

import argparse
import re
from datetime import date, timedelta

from sessionkit.insight.resuming import today

_NAMED = {"yesterday": -1, "today": 0, "tomorrow": 1}


def day(typed: str) -> str:
    """An argparse type. The year comes first, since 01/02 is two different days."""
    word = typed.strip().lower()
    if word in _NAMED:
        return (today() + timedelta(days=_NAMED[word])).isoformat()
    found = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", word)
    if not found:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a day. Write it as {today()}, or as today")
    try:
        return date(*map(int, found.groups())).isoformat()
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{typed!r} is not a day: {error}") from error
