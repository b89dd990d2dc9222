"""This module holds the texts of the three workflows for Gitea and Forgejo, and what is left to set by hand.

They have the same parts as GitHub's, and other triggers. Of those that a fork's pull request can cause, only
`workflow_run` comes from the default branch and may write, so every event reaches the judge through the
witness.
"""

from pathlib import Path

from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.policy import Policy

# The forge reads only the first of these that has a folder `workflows`. Gitea does not know the first.
HOMES = (".forgejo", ".gitea", ".github")

COMMANDS_TEXT = """\
# Runs the checkers and the contract on the trial merge.
# It alone runs a pull request's code, so give it no secrets.
name: sessionkit commands # The judge finds the result by this name, and by this file's.

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]

permissions:
  contents: read

jobs:
  commands:
    name: sessionkit commands # Do not require its status.
    # Of all edits, only a new target calls for another run.
    if: github.event.action != 'edited' || github.event.changes.ref
    runs-on: ubuntu-latest
    steps:
{steps}"""
WITNESS_TEXT = """\
# Does nothing. Its run wakes the judge.
# Never add a step here: on a review, it is the pull request's own copy of this file that runs.
name: sessionkit witness

on: # zizmor: ignore[dangerous-triggers] Nothing is checked out or run.
  pull_request_target: # Unlike pull_request, it does not wait for a newcomer's runs to be allowed.
    types: [opened, synchronize, reopened, edited, closed]
  pull_request_review:
    types: [submitted]
  issue_comment:
    types: [created, edited, deleted]

permissions: {}

jobs:
  witness:
    name: sessionkit witness
    runs-on: ubuntu-latest
    steps:
      - run: "true"
"""
JUDGE_TEXT = """\
# Sets the status `sessionkit`, and records what has been merged. It never runs a pull request's code.
name: sessionkit judge

on: # zizmor: ignore[dangerous-triggers] Only the default branch is checked out.
  workflow_run:
    workflows: [sessionkit commands, sessionkit witness]
    types: [completed]
  schedule:
    # Forgejo has no workflow_run. On Gitea this is only for what sends no event, and once an hour will do.
    - cron: "*/5 * * * *"
{push}  workflow_dispatch:

permissions: {{}}

jobs:
  judge:
    name: sessionkit judge
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # Only for the status, and to push the branch sessionkit/records.
      pull-requests: write # The reviews, and the one comment.
      issues: write # That comment too.
      actions: read # The commands' result.
    steps:
      - uses: {checkout}
        with:
          ref: ${{{{ github.event.repository.default_branch }}}} # Whose Action is trusted with the token.
          persist-credentials: false
      - if: github.event_name != 'push'
        uses: {uses}
        with:
          command: status
      # A comment may be the review of an override that is recorded already.
      - if: >-
          !cancelled() && (github.event_name != 'workflow_run'
          || github.event.workflow_run.event == 'pull_request_comment')
        uses: {uses}
        with:
          command: record
"""


def home_of_workflows(root: Path) -> str:
    """Return the folder to put `workflows` in. A new one would hide the workflows that run today."""
    return next((home for home in HOMES if (root / home / "workflows").is_dir()), ".gitea")


def notes_on_settings(policy: Policy) -> list[str]:
    """Return the lines that say what to set on the forge by hand."""
    notes = [
        "",
        "Turn on Actions for the repository. It needs a runner labelled ubuntu-latest, with Python 3.11+.",
        "In the protection of each protected branch:",
        "  - Require the status `sessionkit` on the default branch, by that exact name.",
    ]
    if policy.protects_several:
        notes.append("    On another, require `sessionkit into NAME`, with its name as `protect` has it.")
    return [
        *notes,
        "  - Require one approval. Any writer or workflow can set a status.",
        '  - Turn off "Dismiss stale approvals" and "Ignore stale approvals".',
        "    sessionkit tells a rebase from an edit.",
        f"Let no rule cover the branch {RECORDS_BRANCH}.",
        "Up to Gitea 1.27.1, reviewing a fork's pull request runs that fork's workflows with your secrets,",
        "with or without sessionkit. Keep none in a repository that strangers can fork.",
    ]
