"""This module tells from an agent's last words that its account has reached a usage limit, and until when.

Claude Code   You've hit your session limit · resets 3pm       (its log has the exact time)
Codex         You've hit your usage limit. ... try again at 3:45 PM.
Gemini CLI    You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.
Cursor        You've hit your usage limit                      (until the month is over)
"""

import contextlib
import math
import re
from datetime import datetime, timedelta

_SAYS_SO = (
    r"(?i)hit your [\w -]{0,30}limit|usage limit (has been )?reached|exhausted your (capacity|daily quota)"
    r"|quota exceeded|exceeded your current quota"
)
_IN_A_WHILE = r"(?i)(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?){1,4})"
_AT_A_TIME = r"(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)"
_SECONDS_IN = {"ms": 0.001, "d": 86_400, "h": 3600, "m": 60, "s": 1}


def end_of_limit(words: str, now: datetime) -> float | None:
    """Return the Unix time at which the limit ends, infinity if it is not said, or None if there is no limit.

    `now` is the local time, in which a tool gives a time of day.
    """
    if not re.search(_SAYS_SO, words):
        return None
    with contextlib.suppress(ValueError):
        if wait := re.search(_IN_A_WHILE, words):
            parts = re.findall(r"([\d.]+) ?(ms|d|h|m|s)", wait[1].lower())
            return now.timestamp() + sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
        if named := re.search(_AT_A_TIME, words):
            day = datetime.strptime(named[1] + named[2], "%b %d, %Y") if named[1] else now
            minute = datetime.combine(day, datetime.strptime(named[3], "%I:%M %p").time())
            return (minute + timedelta(minutes=1)).timestamp()  # It leaves the seconds out.
    return math.inf
