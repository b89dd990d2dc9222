"""Offers a template for the description of a pull request, with a place for the plan."""

from pathlib import Path

from sessionkit.discipline.policy import Policy
from sessionkit.forges.description import is_a_template
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import present_files

_TEXT = """\
<!-- What does this change, and why? -->

## Plan

<!--
{when}
Say how it works, and why you chose that way. A few sentences or a list will do.
You may add "## Out of scope" and "## Rejected".
-->
"""


def offer_template(repo: Repository, home: str, policy: Policy) -> tuple[list[str], str]:
    """Write a template into the forge's folder, unless there is one. Return any new path, and a note."""
    if existing := next(filter(is_a_template, present_files(repo)), None):
        return [], f"Kept {existing}. If it has no `## Plan` heading, add one for large changes."
    when = "Every change needs a plan."
    if policy.small_change:
        when = f"A change of over {policy.small_change:,} lines needs a plan. A smaller one can do without."
    path = f"{home}/pull_request_template.md"
    Path(repo.root, path).write_bytes(_TEXT.format(when=when).encode())
    return [path], f"Wrote {path}, which has a place for the plan. Delete it if you do not want it."
