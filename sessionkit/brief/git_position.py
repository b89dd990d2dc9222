"""Says where the checkout stands in git: its branch, how far that is from others, and what is uncommitted."""

from typing import Any

from msgspec import Struct

from sessionkit.brief.overview import Overview
from sessionkit.discipline.wording import count, some_of
from sessionkit.git.history import ahead_and_behind
from sessionkit.git.work_tree import Status, status_of

SHORT_ID = 7  # How much of a commit's id a sentence shows.


class GitPosition(Struct, frozen=True):
    """Where the checkout stands. `status` has the commits ahead of and behind the upstream."""

    branch: str | None  # It is None when HEAD is detached.
    head: str
    target: str  # The protected branch that the work is meant for.
    ahead: int  # How many commits only HEAD has, against the target.
    behind: int  # How many only the target has.
    status: Status
    operation: str | None  # A merge, a rebase or the like that is half done.


def git_position(overview: Overview) -> GitPosition:
    workspace, repo, target_tip = overview.workspace, overview.repo, overview.catalogue.commit
    ahead, behind = ahead_and_behind(repo, workspace.head, target_tip) if target_tip else (0, 0)
    operation = repo.operation_in_progress()
    return GitPosition(
        workspace.branch, workspace.head, workspace.target, ahead, behind, status_of(repo), operation
    )


def git_words(git: GitPosition, most_files: int) -> str:
    """Return the position in two sentences, which name at most so many uncommitted files."""
    status = git.status
    clauses = [f"On {git.branch}" if git.branch else f"Detached at {git.head[:SHORT_ID]}"]
    if git.branch != git.target:
        clauses.append(_distance(git.ahead, git.behind, git.target))
    if status.upstream:
        clauses.append(_distance(status.ahead, status.behind, status.upstream))
    uncommitted = "Nothing uncommitted"
    if files := status.uncommitted:
        uncommitted = f"{count(len(files), 'uncommitted file')}: {some_of(files, most_files)}"
    return f"{', '.join(clauses)}. {uncommitted}."


def git_data(git: GitPosition) -> dict[str, Any]:
    """Return the position as `--format json` prints it."""
    status = git.status
    upstream = {"name": status.upstream, "ahead": status.ahead, "behind": status.behind}
    return {
        "branch": git.branch,
        "head": git.head,
        "target": {"name": git.target, "ahead": git.ahead, "behind": git.behind},
        "upstream": upstream if status.upstream else None,
        "uncommitted": status.uncommitted,
        "operation": git.operation,
    }


def _distance(ahead: int, behind: int, other: str) -> str:
    if ahead and behind:
        return f"{ahead:,} ahead of {other} and {behind:,} behind"
    if ahead:
        return f"{ahead:,} ahead of {other}"
    return f"{behind:,} behind {other}" if behind else f"level with {other}"
