"""What an explorer, a planner or a validator may change while their session is open."""

import re

from sessionkit.discipline.modes import Mode

_LIKE_A_TEST = r"(?i)test|spec|fixture|check|\.feature$|(^|/)(t|features)/|(?<![a-z0-9])e2e"


def may_change(mode: Mode, path: str) -> bool:
    """No contract exists yet, so a planner has the benefit of the doubt. Sealing the plan checks the pins."""
    return mode == "planning" and re.search(_LIKE_A_TEST, path) is not None


def allowance(mode: Mode) -> str:
    """Follows "may change" in a sentence."""
    return "only the tests that the contract pins" if mode == "planning" else "no governed file"
