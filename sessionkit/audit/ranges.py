"""This module works out which branch, and which part of it, `audit` or `report` was asked about."""

import re
from datetime import UTC, date, datetime, time

from msgspec import Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.history import Node
from sessionkit.git.refs import full_ref, unambiguous_commit
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches


class AuditedRange(Struct, frozen=True, kw_only=True):
    """The part of a protected branch that is audited. `tip`, `after` and `last` are commit ids."""

    branch: str
    other_branches: list[str]  # The other protected ones.
    tip: str  # Of the whole branch.
    after: str | None  # The FROM of FROM..TO.
    last: str
    typed: str | None  # The RANGE argument.
    since: date | None
    until: date | None

    @property
    def is_whole_branch(self) -> bool:
        """Whether the command was given neither a range nor a day."""
        return self.typed is None and self.since is None and self.until is None

    def is_recent_enough(self, commit: Node) -> bool:
        """Return whether the commit was made on or after the day `since`, in UTC. With no day, all are."""
        return self.since is None or commit.time >= datetime.combine(self.since, time.min, UTC).timestamp()

    def is_old_enough(self, commit: Node) -> bool:
        """Return whether the commit was made on or before the day `until`, in UTC. With no day, all are."""
        return self.until is None or commit.time <= datetime.combine(self.until, time.max, UTC).timestamp()


def resolve_range(
    repo: Repository, typed: str | None = None, since: date | None = None, until: date | None = None
) -> AuditedRange:
    """Return what a RANGE argument means: `REV`, `FROM..TO`, `FROM..`, or with None the default branch.

    Raises SessionkitError if it names no commit, or if the branch has none.
    """
    if since and until and until < since:
        raise SessionkitError(f"--until {until} comes before --since {since}. Swap the two days.")
    start, _, end = (typed or "").rpartition("..")
    if start.endswith("."):
        raise SessionkitError(f"{typed} has three dots. A range is REV, or FROM..TO with two.")
    branches = Branches(repo)
    in_force = branches.policy_in_force()
    protected = branches.protected(in_force.policy) if in_force else []

    if end in protected and not repo.commit(end):  # A new clone has the branch only as origin/NAME.
        branch, last = end, branches.tip(end)
    elif end:
        branch = _protected_branch_named(repo, end, protected) or _default_branch(branches, protected)
        last = _commit_named(repo, end)
    else:
        branch = _default_branch(branches, protected)
        last = branches.tip(branch)
    if last is None:
        raise SessionkitError(f"{branch} has no commits in this clone, so nothing has landed on it.")

    return AuditedRange(
        branch=branch,
        other_branches=[name for name in protected if name != branch],
        tip=branches.tip(branch) or last,
        after=_commit_named(repo, start) if start else None,
        last=last,
        typed=typed,
        since=since,
        until=until,
    )


def _default_branch(branches: Branches, protected: list[str]) -> str:
    """Return the default branch, or the first protected one if the policy protects only others."""
    if protected and branches.default not in protected:
        return protected[0]
    return branches.default


def _protected_branch_named(repo: Repository, revision: str, protected: list[str]) -> str | None:
    """Return `main` for `main` or `origin/main`, and None for a revision that is no protected branch."""
    match = re.fullmatch("refs/(?:heads|remotes/[^/]+)/(.+)", full_ref(repo, revision))
    return match[1] if match and match[1] in protected else None


def _commit_named(repo: Repository, revision: str) -> str:
    commit = unambiguous_commit(repo, revision)
    if commit is None:
        raise SessionkitError(f"{revision} names no commit in this clone. A range is REV, or FROM..TO.")
    return commit
