"""The workflow that `init --github` writes."""

import json
import re
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.source import VENDORED, chosen_action, vendor
from sessionkit.forges.github.toolchains import CHECKOUT, setup_steps
from sessionkit.git.repository import Repository

WORKFLOW = ".github/workflows/sessionkit.yml"
_TEMPLATE = """\
name: sessionkit

on:
  pull_request:
    # `edited` judges a pull request again when its base branch is changed.
    types: [opened, synchronize, reopened, edited]
  merge_group:
{push}
permissions:
  contents: read

jobs:
  sessionkit:
    name: sessionkit # Require this check on the protected branches.
    runs-on: ubuntu-latest
    steps:
{steps}"""


class Installed(NamedTuple):
    paths: list[str]  # Written or removed, and for the caller to stage.
    notes: list[str]  # Sentences for the user.


def write_workflow(repo: Repository, policy: Policy, action: str | None = None) -> Installed:
    """A workflow that is already there stays as it is, and only its vendored Action is brought up to date.

    `action` is OWNER/REPO@REF or `vendored`. Raises SessionkitError when it is neither, or a write fails.
    """
    root, uses = Path(repo.root), chosen_action(action)
    try:
        installed = (
            _update(root, uses if action else None)
            if (root / WORKFLOW).exists()
            else _write(root, policy, uses)
        )
    except OSError as error:
        raise SessionkitError(f"Could not write {error.filename}: {error.strerror}.") from error
    if not policy.only_warns and WORKFLOW in installed.paths:
        installed.notes.append(
            "Open pull requests will turn red until each has a validated stream. "
            "To roll out without blocking anyone, put `enforce: warn` in the policy."
        )
    return installed


def workflow_text(root: Path, policy: Policy, uses: str) -> str:
    checkout = ["persist-credentials: false"]
    checkout += ["submodules: recursive"] if (root / ".gitmodules").is_file() else []
    checkout += ["lfs: true"] if b"filter=lfs" in _bytes(root / ".gitattributes") else []
    steps = [
        f"- uses: {CHECKOUT}\n  with:\n" + "".join(f"    {line}\n" for line in checkout),
        *setup_steps(root, policy),
        f"- uses: {uses}\n",
    ]
    branches = json.dumps([_branch_filter(pattern) for pattern in policy.protect], ensure_ascii=False)
    push = f"  push:\n    branches: {branches}\n" if policy.protect else ""
    return _TEMPLATE.format(push=push, steps=indent("".join(steps), " " * 6))


def _write(root: Path, policy: Policy, uses: str) -> Installed:
    copied = vendor(root) if uses.startswith("./") else []
    (root / WORKFLOW).parent.mkdir(parents=True, exist_ok=True)
    (root / WORKFLOW).write_bytes(workflow_text(root, policy, uses).encode())
    source = f"a copy of this sessionkit in {VENDORED}" if copied else uses
    notes = [f"{WORKFLOW} runs {source}. On GitHub, make `sessionkit` a required check."]
    return Installed([WORKFLOW, *copied], notes)


def _update(root: Path, asked: str | None) -> Installed:
    present = _bytes(root / WORKFLOW)
    is_vendored = f"./{VENDORED}".encode() in present if asked is None else asked.startswith("./")
    notes = [f"Kept {WORKFLOW} as it is."]
    notes += [f"{VENDORED} now holds this copy of sessionkit."] if is_vendored else []
    if asked and asked.encode() not in present:
        notes.append(f"To change its Action, make its last step `uses: {asked}`.")
    return Installed(vendor(root) if is_vendored else [], notes)


def _branch_filter(pattern: str) -> str:
    """It matches at least those branches. To GitHub, `*` stops at a slash, and `?`, `+` and `!` differ."""
    return re.sub(r"(?:\[[^\]]+\]|[*?+!\[\]])+", "**", pattern)


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
