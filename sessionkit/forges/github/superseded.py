"""This module recognises the workflows that releases up to 0.2.0 wrote, which `init --github` replaces."""

import re
from hashlib import sha256
from pathlib import Path

from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.toolchains import as_steps_of_a_job, job_steps

_GATE = ".github/workflows/sessionkit.yml"
# Each digest is of the file without the parts that differed between repositories.
_DIGESTS = {
    _GATE: "06d53844adc3205f5dec4c60cbe13966",
    ".github/workflows/sessionkit-review.yml": "153d6a90cc9f9200fdfec1ea03c66554",
    ".github/workflows/sessionkit-again.yml": "72dddfe5e6f786b6d7bcdb3bcbc442b6",
    ".github/workflows/sessionkit-record.yml": "a470788d29117c63cd03c08bc2dc2205",
}
_BRANCHES_AND_PERMISSIONS = r"(?m)^  push:\n    branches: .*\n|^  (pull-requests|actions): read.*\n"
_THE_ACTION = r"(?m)^(      - uses:) (?!actions/)\S+$"


def older_workflows(root: Path) -> list[str]:
    """Return the paths of the older releases' workflows that the repository has."""
    return [path for path in _DIGESTS if (root / path).is_file()]


def is_as_written(root: Path, policy: Policy, path: str) -> bool:
    """Return whether one of the older workflows is still as `init` wrote it, with nobody's edit in it."""
    text = (root / path).read_text("utf-8-sig", "replace")
    text = re.sub(_BRANCHES_AND_PERMISSIONS, "", text)
    text = re.sub(_THE_ACTION, r"\1", text)
    if path == _GATE:  # Its steps depend on the project, and are still made in the same way.
        above_the_steps, heading, steps = text.partition("    steps:\n")
        expected_steps = as_steps_of_a_job([*job_steps(root, policy), "- uses:\n"])
        if _without_versions(steps) != _without_versions(expected_steps):
            return False
        text = above_the_steps + heading
    return sha256(text.encode()).hexdigest().startswith(_DIGESTS[path])


def _without_versions(steps: str) -> str:
    """Return the steps without the versions of GitHub's own actions, which a bot may have updated."""
    return re.sub(r"(uses: actions/[\w-]+)@.*", r"\1", steps)
