"""This module writes the three GitHub workflows of `init --github`, and says what is left to set by hand.

`COMMANDS` runs a pull request's code, with no secrets. `WITNESS` does nothing, but its run wakes the third.
`JUDGE` comes from the default branch, sets the status, and records what has been merged.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.source import VENDORED, chosen_action, vendor
from sessionkit.forges.github.superseded import is_as_written, older_workflows
from sessionkit.forges.github.toolchains import CHECKOUT, as_steps_of_a_job, job_steps
from sessionkit.git.repository import Repository

COMMANDS, WITNESS, JUDGE = WORKFLOWS = (
    ".github/workflows/sessionkit-commands.yml",
    ".github/workflows/sessionkit-witness.yml",
    ".github/workflows/sessionkit-judge.yml",
)
_COMMANDS_TEXT = """\
# Runs the checkers and the contract on the trial merge.
# It alone runs a pull request's code, so give it no secrets.
name: sessionkit commands

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read

jobs:
  commands:
    name: sessionkit commands # The judge finds the result by this name. Do not require it.
    # Of all edits, only a new target calls for another run.
    if: github.event.action != 'edited' || github.event.changes.base
    runs-on: ubuntu-latest
    steps:
{steps}"""
_WITNESS_TEXT = """\
# Does nothing. Its run wakes the judge, and shows which commit was reviewed.
name: sessionkit witness

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, closed]
  pull_request_review:
    types: [submitted, edited, dismissed]

permissions: {}

jobs:
  witness:
    name: sessionkit witness
    runs-on: ubuntu-latest
    steps:
      - run: "true"
"""
_JUDGE_TEXT = """\
# Sets the status `sessionkit`, and records what has been merged. It never runs a pull request's code.
name: sessionkit judge

on: # zizmor: ignore[dangerous-triggers] Only the default branch is checked out.
  workflow_run:
    workflows: [sessionkit commands, sessionkit witness]
    types: [completed]
  issue_comment:
    types: [created]
  schedule:
    - cron: "23 */6 * * *" # For what sends no event, such as a reviewer who loses access.
{push}  workflow_dispatch:

permissions: {{}}

jobs:
  judge:
    name: sessionkit judge
    if: >-
      github.event_name != 'push'
      && (github.event_name != 'issue_comment' || github.event.issue.pull_request)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: sessionkit-${{{{ github.event.workflow_run.head_sha || github.event.issue.number || 'all' }}}}
    permissions:
      contents: read
      statuses: write # The verdict.
      pull-requests: read # The reviews.
      actions: read # The witness's runs.
      checks: read # The commands' result.
    steps:
      - uses: {checkout}
        with:
          ref: ${{{{ github.event.repository.default_branch }}}} # Whose Action is trusted with the token.
          persist-credentials: false
      - uses: {uses}
        with:
          command: status

  record:
    name: sessionkit record
    if: github.event_name != 'workflow_run' && github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # Only to push the branch sessionkit/records.
      pull-requests: read # The reviews.
      actions: read # The witness's runs.
    steps:
      - uses: {checkout}
        with:
          ref: ${{{{ github.event.repository.default_branch }}}}
          persist-credentials: false
      - uses: {uses}
        with:
          command: record
"""


class Installed(NamedTuple):
    """What `write_workflows` did."""

    paths: list[str]  # These were written or removed, and are for the caller to stage.
    notes: list[str]  # These are lines for the user.


def write_workflows(repo: Repository, policy: Policy, action: str | None = None) -> Installed:
    """Write the workflows that are missing, and remove those of an older release that nobody has edited.

    A vendored Action is brought up to date. `action` is OWNER/REPO@REF or `vendored`. Raises SessionkitError
    when it is neither, or when a write fails.
    """
    root = Path(repo.root)
    uses = chosen_action(_action_in_use(root) if action is None else action)
    try:
        installed = _write_missing(root, policy, uses)
        _remove_older(root, policy, installed)
    except OSError as error:
        raise SessionkitError(f"Could not write {error.filename}: {error.strerror}.") from error
    if any(path in installed.paths for path in WORKFLOWS):
        installed.notes.extend(_notes_on_settings(policy))
    if not policy.forge.reviews:
        installed.notes.append("For GitHub's Approve to count, add `forge: {reviews: true}` to the policy.")
    return installed


def workflow_texts(root: Path, policy: Policy, uses: str) -> dict[str, str]:
    """Return the text of each workflow by its path. `uses` is where they get the Action."""
    steps = [*job_steps(root, policy), f"- uses: {uses}\n  with:\n    command: commands\n"]
    return {
        COMMANDS: _COMMANDS_TEXT.format(steps=as_steps_of_a_job(steps)),
        WITNESS: _WITNESS_TEXT,
        JUDGE: _JUDGE_TEXT.format(push=_push_trigger(policy), checkout=CHECKOUT, uses=uses),
    }


def missing_workflows(root: Path) -> list[str]:
    """Return the paths of those of the three workflows that the repository lacks."""
    return [path for path in WORKFLOWS if not (root / path).exists()]


def _action_in_use(root: Path) -> str | None:
    """Return the Action of the workflows that are there. A published one of an older release will not do."""
    if any(f"./{VENDORED}" in _text_or_empty(root / path) for path in (*WORKFLOWS, *older_workflows(root))):
        return "vendored"
    texts = "".join(_text_or_empty(root / path) for path in WORKFLOWS)
    step_with_a_command = re.search(r"uses: *([\w.-]+/[\w./-]+@[\w./+-]+).*\n +with:\n +command:", texts)
    return step_with_a_command[1] if step_with_a_command else None


def _write_missing(root: Path, policy: Policy, uses: str) -> Installed:
    missing = missing_workflows(root)
    texts = workflow_texts(root, policy, uses)
    copied = vendor(root) if uses.startswith("./") else []
    for path in missing:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(texts[path].encode())
    notes = [f"Wrote {path}." if path in missing else f"Kept {path} as it is." for path in WORKFLOWS]
    if copied:
        notes.append(f"Their Action is a copy of this sessionkit, in {VENDORED}.")
    for path in (COMMANDS, JUDGE):
        if uses not in _text_or_empty(root / path):
            notes.append(f"To change the Action in {path}, make it `uses: {uses}`.")
    return Installed([*missing, *copied], notes)


def _remove_older(root: Path, policy: Policy, installed: Installed) -> None:
    """Remove an older release's workflows that nobody has edited, and add to `installed` what was done."""
    older = older_workflows(root)
    for path in older:
        if is_as_written(root, policy, path):
            (root / path).unlink()
            installed.paths.append(path)
            installed.notes.append(f"Removed {path}, which these replace.")
        else:
            installed.notes.append(
                f"Kept {path}, since it was edited. These replace it: move your edits over, and delete it."
            )
    if older:
        installed.notes.append(
            "The judge runs only from the default branch, so it cannot pass the pull request that brings it. "
            "An administrator has to merge that one."
        )


def _notes_on_settings(policy: Policy) -> list[str]:
    """Return the lines that say what to set on GitHub by hand."""
    notes = [
        "",
        "In the ruleset of each protected branch on GitHub:",
        "  - Require the status `sessionkit` on the default branch, and no job of these workflows.",
    ]
    if len(policy.protect) > 1 or any("*" in pattern for pattern in policy.protect):
        notes.append("    On another, require `sessionkit into NAME`, with its name as `protect` has it.")
    notes += [
        "  - Require a pull request with one approval. Any writer or workflow can set a status.",
        '  - Turn off "Dismiss stale pull request approvals". sessionkit tells a rebase from an edit.',
        f"Let no rule cover the branch {RECORDS_BRANCH}.",
    ]
    if not policy.only_warns and not policy.forge.reviews:
        notes.append(
            "Open pull requests will turn red until each has a validated stream. "
            "To roll out without blocking anyone, put `enforce: warn` in the policy."
        )
    return notes


def _push_trigger(policy: Policy) -> str:
    """Return the YAML that starts the judge's workflow on a push to a protected branch."""
    branches = json.dumps([_branch_filter(pattern) for pattern in policy.protect], ensure_ascii=False)
    return f"  push:\n    branches: {branches}\n" if policy.protect else ""


def _branch_filter(pattern: str) -> str:
    """Return a filter for at least the pattern's branches.

    To GitHub, `*` stops at a slash, and `?`, `+` and `!` have other meanings.
    """
    return re.sub(r"(?:\[[^\]]+\]|[*?+!\[\]])+", "**", pattern)


def _text_or_empty(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
