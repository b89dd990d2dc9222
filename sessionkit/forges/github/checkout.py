"""The job's checkout: fetching what `actions/checkout` leaves out, and finding the event's update in it."""

import contextlib
import os
from collections.abc import Iterator

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.forges.addresses import repository_at
from sessionkit.forges.github.events import Event
from sessionkit.forges.github.queue import QUEUE
from sessionkit.forges.remote import DEPTH, Remote
from sessionkit.gate.updates import Update, for_ref
from sessionkit.git.merging import trial_merge
from sessionkit.git.refs import HEADS, move_ref, set_default_branch
from sessionkit.git.remotes import fetch, merge_base, refs_on, remote_names
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches


def this_remote(repo: Repository) -> Remote:
    """Return the repository that the workflow belongs to."""
    server, name = (os.environ.get(f"GITHUB_{each}", "") for each in ("SERVER_URL", "REPOSITORY"))
    return Remote(repo, repository_at(f"{server.rstrip('/')}/{name}"), remote_of(repo))


def remote_of(repo: Repository) -> str:
    remotes = remote_names(repo)
    return remotes[0] if remotes and "origin" not in remotes else "origin"


def fetch_for(repo: Repository, event: Event) -> list[str]:
    """Returns git's complaints. Whether what is then still missing matters is for the gate to say."""
    remote = remote_of(repo)
    try:
        existing = [ref.removeprefix(HEADS) for ref in refs_on(repo, remote, f"{HEADS}*")]
    except GitError as error:
        return [error.message]
    default = event.default_branch or Branches(repo).default
    queue = f"{QUEUE}/{event.branch}/" if event.name == "merge_group" else "\0"
    named = (default, event.branch, event.stack_base)
    branches = [name for name in existing if name in named or name.startswith(queue)]
    commits = [each for each in (repo.commit("HEAD"), event.new, event.old) if each]
    complaints = _fetch(repo, remote, [*_refspecs(remote, branches), *dict.fromkeys(commits)])
    if default in existing:
        set_default_branch(repo, remote, default)
    found = Branches(repo).policy_in_force()
    # Other protected branches tell where a new branch or tag belongs, and what has landed there.
    is_plain_push = bool(found and event.old and event.branch and found.policy.protects(event.branch))
    if found and (found.policy.forge.reviews or not is_plain_push):
        others = [name for name in existing if found.policy.protects(name) and name not in branches]
        complaints += _fetch(repo, remote, _refspecs(remote, others))
    return complaints


@contextlib.contextmanager
def as_before(repo: Repository, event: Event) -> Iterator[None]:
    """A workflow runs after the push. Unless the branch is put back, its new policy would judge it."""
    if event.name != "push" or event.branch is None:
        yield
        return
    ref = f"refs/remotes/{remote_of(repo)}/{event.branch}"
    now = repo.commit(ref)
    move_ref(repo, ref, event.old and repo.commit(event.old))
    try:
        yield
    finally:
        move_ref(repo, ref, now)


def update_for(repo: Repository, event: Event) -> Update | None:
    """None when there is nothing to judge. Raises SessionkitError when history is missing."""
    if event.new and repo.object_id(event.new) is None:
        raise _missing(f"the commit to judge, {event.new}")
    if event.name == "push":
        return _pushed(repo, event)
    head, target = event.new or "", event.branch or event.ref
    # Not a merge group's own base, which holds the entries before it: a queue may heed only the last check.
    base = Branches(repo).shared_tip(target)
    if base is None:
        raise _missing(f"the base, {target}")
    ruled_by = Branches(repo).shared_tip(event.stack_base) if event.stack_base else base
    if ruled_by is None:
        raise _missing(f"the base of the stack, {event.stack_base}")
    merge = _trial_merge(repo, base, head) if event.name == "pull_request" else None
    return Update("merge", head, base, target, ruled_by=ruled_by, trial_merge=merge)


def _trial_merge(repo: Repository, base: str, head: str) -> str | None:
    """Return GitHub's own, which is checked out, unless that is left over from another target."""
    made_on = repo.commit("HEAD^1") if repo.commit("HEAD^2") == head else None
    if made_on and merge_base(repo, base, made_on) == made_on:
        return repo.commit("HEAD")
    return trial_merge(repo, base, head)


def _refspecs(remote: str, branches: list[str]) -> list[str]:
    return [f"+refs/heads/{name}:refs/remotes/{remote}/{name}" for name in branches]


def _fetch(repo: Repository, remote: str, wanted: list[str]) -> list[str]:
    complaint = fetch(repo, remote, wanted, DEPTH) if wanted else None
    if complaint is None:
        return []
    if len(wanted) == 1:
        return [complaint]
    # One commit that the server no longer has, after a force push, fails the whole request.
    return [complaint for each in wanted for complaint in _fetch(repo, remote, [each])]


def _pushed(repo: Repository, event: Event) -> Update | None:
    branches = Branches(repo)
    default = event.default_branch or branches.default
    if event.is_forced and event.old and not repo.commit(event.old) and branches.shared_tip(default):
        found = branches.policy_in_force()
        if found and not found.policy.protects(event.branch or ""):
            return for_ref(repo, event.ref, None, event.new, remote_of(repo))
    if event.is_forced and event.old and not repo.commit(event.old):
        raise SessionkitError(
            f"{event.branch} was pushed by force, and its old tip is gone, so that cannot be judged. "
            "Forbid force pushes to it. To see what it holds now:",
            Cure("sessionkit audit"),
        )
    if event.branch == default and event.old and not repo.commit(event.old):
        raise _missing(f"{default} as it was before the push, {event.old}")
    if event.branch != default and not branches.shared_tip(default):
        raise _missing(f"the default branch, {default}")
    head, found = event.new and repo.commit(event.new), branches.policy_in_force()
    if head and found:
        # Each call fetches down to where the two part, or raises. On a cut history, for_ref would guess.
        names = [event.branch] if event.branch and event.old else branches.protected(found.policy)
        for tip in filter(None, map(branches.shared_tip, names)):
            merge_base(repo, tip, head)
    return for_ref(repo, event.ref, event.old, event.new, remote_of(repo))


def _missing(what: str) -> SessionkitError:
    return SessionkitError(
        f"The checkout lacks {what}, and it could not be fetched. "
        "Give the job `permissions: contents: read`, or check out with `fetch-depth: 0`."
    )
