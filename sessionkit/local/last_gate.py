"""Keeps the newest gate result in this work tree, for the brief. It is history, and never evidence."""

import contextlib
import json
from typing import Any

from sessionkit.discipline.policy import Purpose
from sessionkit.discipline.verdict import Verdict
from sessionkit.local.clock import now
from sessionkit.local.clone import Clone
from sessionkit.local.files import write_whole


def remember(clone: Clone, verdict: Verdict, purpose: Purpose, head: str) -> None:
    """Keep a summary of the verdict on the commit `head`, in place of the last, if the disk allows it."""
    refusing_rules = (problem.rule for problem in verdict.problems if problem.level == "error")
    summary = {
        "at": now(),
        "purpose": purpose,
        "target": verdict.target,
        "head": head,
        "verdict": "pass" if verdict.passes else "refuse",
        "rules": list(dict.fromkeys(refusing_rules)),
    }
    with contextlib.suppress(OSError):
        write_whole(clone.state("last-gate.json"), json.dumps(summary).encode(), is_precious=False)


def last_verdict(clone: Clone) -> dict[str, Any] | None:
    """Return the summary that `remember` last kept, or None if there is none or it cannot be read."""
    try:
        with open(clone.state("last-gate.json"), "rb") as file:
            summary = json.load(file)
    except (OSError, ValueError):
        return None
    return summary if isinstance(summary, dict) else None
