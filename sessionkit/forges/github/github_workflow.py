"""This module holds the texts of the three workflows for GitHub, and what is left to set by hand."""

from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.policy import Policy

COMMANDS_TEXT = """\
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
WITNESS_TEXT = """\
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
JUDGE_TEXT = """\
# Sets the status `sessionkit`, and records what has been merged. It never runs a pull request's code.
name: sessionkit judge

on: # zizmor: ignore[dangerous-triggers] Only the default branch is checked out.
  workflow_run:
    workflows: [sessionkit commands, sessionkit witness]
    types: [completed]
  issue_comment:
    types: [created, edited, deleted]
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
      pull-requests: write # The reviews, and the one comment.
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
    # A comment may be the review of an override that is recorded already.
    if: >-
      github.event_name != 'workflow_run'
      && (github.event_name != 'issue_comment' || contains(github.event.comment.body, '/sessionkit reviewed'))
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


def notes_on_settings(policy: Policy) -> list[str]:
    """Return the lines that say what to set on GitHub by hand."""
    notes = [
        "",
        "In the ruleset of each protected branch on GitHub:",
        "  - Require the status `sessionkit` on the default branch, and no job of these workflows.",
    ]
    if policy.protects_several:
        notes.append("    On another, require `sessionkit into NAME`, with its name as `protect` has it.")
    return [
        *notes,
        "  - Require a pull request with one approval. Any writer or workflow can set a status.",
        '  - Turn off "Dismiss stale pull request approvals". sessionkit tells a rebase from an edit.',
        f"Let no rule cover the branch {RECORDS_BRANCH}.",
    ]
