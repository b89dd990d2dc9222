"""The workflows that `init --github` writes."""

import json
import re
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.source import VENDORED, chosen_action, vendor
from sessionkit.forges.github.toolchains import CHECKOUT, setup_steps
from sessionkit.git.repository import Repository

WORKFLOW = ".github/workflows/sessionkit.yml"
_FOR_REVIEWS = tuple(f".github/workflows/sessionkit-{name}.yml" for name in ("review", "again", "record"))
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
{reading}
jobs:
  sessionkit:
    name: sessionkit # Require this check on the protected branches.
    runs-on: ubuntu-latest
    steps:
{steps}"""

_READING = "  pull-requests: read\n  actions: read # A review's run shows which commit was approved.\n"
# A run on a review would be a check of its own, and leave the red one standing. A fork's cannot write.
_ON_REVIEW = """\
# Its run is the witness of which commit was reviewed, and starts sessionkit-again.yml.
name: sessionkit review

on:
  pull_request_review:
    types: [submitted, dismissed]

permissions: {}

jobs:
  witness:
    name: witness
    runs-on: ubuntu-latest
    steps:
      - run: "true"
"""
_AGAIN = """\
# After a review, runs the pull request's gate again. That run keeps its own token, which cannot write.
name: sessionkit again

on: # zizmor: ignore[dangerous-triggers] Nothing is checked out.
  workflow_run:
    workflows: [sessionkit review]
    types: [completed]

permissions: {}

concurrency:
  group: sessionkit-again-${{ github.event.workflow_run.head_sha }}

jobs:
  again:
    name: again
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: write # To cancel and run again.
    steps:
      - shell: bash
        env:
          TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
        run: |
          ask() {
            curl -fsS --retry 3 -X "$1" -H "Authorization: Bearer $TOKEN" \\
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/$2"
          }
          runs=$(ask GET "workflows/sessionkit.yml/runs?event=pull_request&head_sha=$COMMIT")
          run=$(jq '[.workflow_runs[].id] | max' <<<"$runs")
          [ "$run" != null ] || exit 0
          # One that is under way may have read the reviews already.
          while status=$(ask GET "runs/$run" | jq -r .status) && [ "$status" != completed ]; do
            ask POST "runs/$run/cancel" || true
            sleep 3
          done
          ask POST "runs/$run/rerun"
"""
_RECORD = """\
# Records merged pull requests on the branch sessionkit/records, with any that were missed.
name: sessionkit record

on:
{push}  workflow_dispatch:

permissions: {{}}

jobs:
  record:
    name: record
    runs-on: ubuntu-latest
    permissions:
      contents: write # Only to push that branch.
      pull-requests: read # The reviews.
      actions: read # Their runs.
    steps:
      - uses: {checkout}
        with:
          ref: ${{{{ github.event.repository.default_branch }}}} # Whose Action is trusted with the token.
          persist-credentials: false
      - uses: {uses}
        with:
          command: record
"""
_SETTINGS = (
    "In the ruleset of each protected branch, require pull requests and the check `sessionkit`, and turn off "
    f'"Dismiss stale pull request approvals". Let no rule cover the branch {RECORDS_BRANCH}.'
)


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
        _add_for_reviews(root, policy, installed)
    except OSError as error:
        raise SessionkitError(f"Could not write {error.filename}: {error.strerror}.") from error
    if not policy.only_warns and not policy.forge.reviews and WORKFLOW in installed.paths:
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
    reading = _READING if policy.forge.reviews else ""
    return _TEMPLATE.format(push=_on_push(policy), reading=reading, steps=indent("".join(steps), " " * 6))


def lacking_for_reviews(root: Path) -> list[str]:
    """The workflows that reviews need, and that are not there."""
    return [path for path in _FOR_REVIEWS if not (root / path).exists()]


def _add_for_reviews(root: Path, policy: Policy, installed: Installed) -> None:
    if not policy.forge.reviews:
        installed.notes.append(
            "For GitHub's Approve to count, add `forge: {reviews: true}` to the policy, and run this again."
        )
        return
    gate = _bytes(root / WORKFLOW).decode(errors="replace")
    used = re.findall(r"uses: *(\S+)", gate) or [f"./{VENDORED}"]
    uses = next((each for each in used if "sessionkit" in each), used[-1])  # The one that judges.
    record = _RECORD.format(push=_on_push(policy), checkout=CHECKOUT, uses=uses)
    for path in lacking_for_reviews(root):
        (root / path).write_bytes(
            dict(zip(_FOR_REVIEWS, (_ON_REVIEW, _AGAIN, record), strict=True))[path].encode()
        )
        installed.paths.append(path)
    if "pull-requests:" not in gate:
        installed.notes.append(
            f"In {WORKFLOW}, add `pull-requests: read` and `actions: read` to the permissions."
        )
    installed.notes.append(_SETTINGS)


def _on_push(policy: Policy) -> str:
    branches = json.dumps([_branch_filter(pattern) for pattern in policy.protect], ensure_ascii=False)
    return f"  push:\n    branches: {branches}\n" if policy.protect else ""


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
