"""Recognising the workflows that releases up to 0.2.0 wrote, so that `init --github` can replace them."""

import re
from hashlib import sha256
from pathlib import Path
from textwrap import indent

from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.toolchains import job_steps

_GATE = ".github/workflows/sessionkit.yml"
# Each file's digest, without what differed between repositories: see `is_as_written`.
_DIGESTS = {
    _GATE: "06d53844adc3205f5dec4c60cbe13966",
    ".github/workflows/sessionkit-review.yml": "153d6a90cc9f9200fdfec1ea03c66554",
    ".github/workflows/sessionkit-again.yml": "72dddfe5e6f786b6d7bcdb3bcbc442b6",
    ".github/workflows/sessionkit-record.yml": "a470788d29117c63cd03c08bc2dc2205",
}
_BRANCHES_AND_PERMISSIONS = r"(?m)^  push:\n    branches: .*\n|^  (pull-requests|actions): read.*\n"
_THE_ACTION = r"(?m)^(      - uses:) (?!actions/)\S+$"


def older_workflows(root: Path) -> list[str]:
    return [path for path in _DIGESTS if (root / path).is_file()]


def is_as_written(root: Path, policy: Policy, path: str) -> bool:
    """Return whether nobody has edited one of the older workflows."""
    text = (root / path).read_text("utf-8-sig", "replace")
    text = re.sub(_THE_ACTION, r"\1", re.sub(_BRANCHES_AND_PERMISSIONS, "", text))
    if path == _GATE:  # Its steps depend on the project, and are still made in the same way.
        text, heading, steps = text.partition("    steps:\n")
        written = indent("".join([*job_steps(root, policy), "- uses:\n"]), " " * 6)
        if _unpinned(steps) != _unpinned(written):
            return False
        text += heading
    return sha256(text.encode()).hexdigest().startswith(_DIGESTS[path])


def _unpinned(steps: str) -> str:
    return re.sub(r"(uses: actions/[\w-]+)@.*", r"\1", steps)
