"""The newest gate result in this work tree, for the brief. It is history, and never evidence."""

import contextlib
import json
from typing import Any

from sessionkit.discipline.policy import Purpose
from sessionkit.discipline.verdict import Verdict
from sessionkit.local.clock import now
from sessionkit.local.clone import Clone
from sessionkit.local.files import write_whole


def remember(clone: Clone, verdict: Verdict, purpose: Purpose, head: str) -> None:
    result = {
        "at": now(),
        "purpose": purpose,
        "target": verdict.target,
        "head": head,
        "verdict": "pass" if verdict.passes else "refuse",
        "rules": list(dict.fromkeys(each.rule for each in verdict.problems if each.level == "error")),
    }
    with contextlib.suppress(OSError):
        write_whole(clone.state("last-gate.json"), json.dumps(result).encode(), is_precious=False)


def last_verdict(clone: Clone) -> dict[str, Any] | None:
    try:
        with open(clone.state("last-gate.json"), "rb") as file:
            result = json.load(file)
    except (OSError, ValueError):
        return None
    return result if isinstance(result, dict) else None
