"""What an event asks the gate to judge."""

import contextlib
from collections.abc import Iterator

from sessionkit.discipline.errors import SessionkitError
from sessionkit.gate.fetching import merge_base
from sessionkit.gate.targets import Branches
from sessionkit.gate.updates import Update, for_ref
from sessionkit.hosts.github.events import Event
from sessionkit.hosts.github.fetching import remote_of
from sessionkit.store.git import Repository


@contextlib.contextmanager
def as_before(repo: Repository, event: Event) -> Iterator[None]:
    """A workflow runs after the push. Unless the branch is put back, its new policy would judge it."""
    if event.name != "push" or event.branch is None:
        yield
        return
    ref = f"refs/remotes/{remote_of(repo)}/{event.branch}"
    now = repo.commit(ref)
    _point(repo, ref, event.old and repo.commit(event.old))
    try:
        yield
    finally:
        _point(repo, ref, now)


def update_for(repo: Repository, event: Event) -> Update | None:
    """None when there is nothing to judge. Raises SessionkitError when history is missing."""
    if event.new and repo.ask("cat-file", "-t", event.new) is None:
        raise _missing(f"the commit to judge, {event.new}")
    if event.name == "push":
        return _pushed(repo, event)
    head, target = event.new or "", event.branch or event.ref
    if event.is_pull_request and repo.commit("HEAD^2") == head:
        # GitHub's trial merge is what would land, and its first parent is the base that it was made on.
        return Update("merge", repo.commit("HEAD") or head, repo.commit("HEAD^1"), target)
    base = repo.commit(event.old) if event.old else Branches(repo).shared_tip(target)
    if base is None:
        raise _missing(f"the base, {target}")
    return Update("merge", head, base, target)


def _pushed(repo: Repository, event: Event) -> Update | None:
    branches = Branches(repo)
    default = event.default_branch or branches.default
    if event.branch == default and event.old and not repo.commit(event.old):
        raise _missing(f"{default} as it was before the push, {event.old}")
    if event.branch != default and not branches.shared_tip(default):
        raise _missing(f"the default branch, {default}")
    head, found = event.new and repo.commit(event.new), branches.policy_file
    if head and found:
        # Each call fetches down to where the two part, or raises. On a cut history, for_ref would guess.
        names = [event.branch] if event.branch and event.old else branches.protected(found.policy)
        for tip in filter(None, map(branches.shared_tip, names)):
            merge_base(repo, tip, head)
    return for_ref(repo, event.ref, event.old, event.new, remote_of(repo))


def _point(repo: Repository, ref: str, commit: str | None) -> None:
    repo.run("update-ref", *((ref, commit) if commit else ("-d", ref)))


def _missing(what: str) -> SessionkitError:
    return SessionkitError(
        f"The checkout lacks {what}, and it could not be fetched. "
        "Give the job `permissions: contents: read`, or check out with `fetch-depth: 0`."
    )
