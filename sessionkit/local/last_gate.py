"""The newest gate result in this work tree, for the brief. It is history, and never evidence."""

import contextlib
import json
import os
from typing import Any

from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.local.clock import now
from sessionkit.local.files import write_whole


def remember(repo: Repository, update: Update, verdict: Verdict) -> None:
    result = {
        "at": now(),
        "purpose": update.purpose,
        "target": update.target,
        "head": update.head,
        "verdict": "pass" if verdict.passes else "refuse",
        "rules": list(dict.fromkeys(each.rule for each in verdict.problems if each.level == "error")),
    }
    with contextlib.suppress(OSError):
        write_whole(_path(repo), json.dumps(result).encode(), is_precious=False)


def last_verdict(repo: Repository) -> dict[str, Any] | None:
    try:
        with open(_path(repo), "rb") as file:
            result = json.load(file)
    except (OSError, ValueError):
        return None
    return result if isinstance(result, dict) else None


def _path(repo: Repository) -> str:
    return os.path.join(repo.work_tree_state_dir, "last-gate.json")
