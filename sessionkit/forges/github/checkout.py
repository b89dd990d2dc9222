"""This module completes a job's checkout, and finds in it the update that the event asks to have judged.

`actions/checkout` fetches a single commit by default. The gate also needs the target, the protected branches,
and the history between them.
"""

import contextlib
import os
from collections.abc import Iterator

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.forges.addresses import repository_at
from sessionkit.forges.github.events import Event
from sessionkit.forges.github.queue import QUEUE_FOLDER
from sessionkit.forges.remote import DEPTH, Remote
from sessionkit.gate.updates import Update, for_ref
from sessionkit.git.merging import trial_merge
from sessionkit.git.refs import HEADS, move_ref, set_default_branch
from sessionkit.git.remotes import fetch, merge_base, refs_on, remote_names
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches


def this_remote(repo: Repository) -> Remote:
    """Return the repository that the workflow belongs to."""
    server = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    name = os.environ.get("GITHUB_REPOSITORY", "")
    return Remote(repo, repository_at(f"{server}/{name}"), _remote_name(repo))


def fetch_for(repo: Repository, event: Event) -> list[str]:
    """Fetch what judging the event takes, and return git's complaints.

    Nothing is raised for those, since it is for the gate to say whether what is still missing matters.
    """
    remote = _remote_name(repo)
    try:
        existing = [ref.removeprefix(HEADS) for ref in refs_on(repo, remote, f"{HEADS}*")]
    except GitError as error:
        return [error.message]
    default = event.default_branch or Branches(repo).default
    branches = [name for name in existing if name == default or _is_part_of(event, name)]
    commits = [commit for commit in (repo.commit("HEAD"), event.new, event.old) if commit]
    complaints = _fetch(repo, remote, [*_refspecs(remote, branches), *dict.fromkeys(commits)])
    if default in existing:
        set_default_branch(repo, remote, default)
    policy_file = Branches(repo).policy_in_force()
    if policy_file and _needs_other_protected_branches(event, policy_file.policy):
        others = [name for name in existing if policy_file.policy.protects(name) and name not in branches]
        complaints += _fetch(repo, remote, _refspecs(remote, others))
    return complaints


@contextlib.contextmanager
def branch_put_back(repo: Repository, event: Event) -> Iterator[None]:
    """While a push is judged, move the remote-tracking branch back to where it was before that push.

    A workflow runs after the push. Unless the branch is put back, the pushed policy would judge the push.
    """
    if event.name != "push" or event.branch is None:
        yield
        return
    ref = f"refs/remotes/{_remote_name(repo)}/{event.branch}"
    present_tip = repo.commit(ref)
    move_ref(repo, ref, repo.commit(event.old) if event.old else None)
    try:
        yield
    finally:
        move_ref(repo, ref, present_tip)


def update_for(repo: Repository, event: Event) -> Update | None:
    """Return the update to judge. That is None for a push that brings nothing new, such as an old tag.

    Raises SessionkitError if history is missing.
    """
    if event.new and repo.object_id(event.new) is None:
        raise _missing(f"the commit to judge, {event.new}")
    if event.name == "push":
        return _update_for_a_push(repo, event)
    head, target = event.new or "", event.branch or event.ref
    # A merge group's own base will not do. It holds the entries ahead, whose checks a queue may not heed.
    base = Branches(repo).shared_tip(target)
    if base is None:
        raise _missing(f"the base, {target}")
    ruled_by = Branches(repo).shared_tip(event.stack_base) if event.stack_base else base
    if ruled_by is None:
        raise _missing(f"the base of the stack, {event.stack_base}")
    merge = _trial_merge(repo, base, head) if event.name == "pull_request" else None
    return Update("merge", head, base, target, ruled_by=ruled_by, trial_merge=merge)


def _remote_name(repo: Repository) -> str:
    remotes = remote_names(repo)
    return remotes[0] if remotes and "origin" not in remotes else "origin"


def _is_part_of(event: Event, branch: str) -> bool:
    """Return whether the event names the branch, or is about the merge queue that the branch belongs to."""
    if branch in (event.branch, event.stack_base):
        return True
    return event.name == "merge_group" and branch.startswith(f"{QUEUE_FOLDER}/{event.branch}/")


def _needs_other_protected_branches(event: Event, policy: Policy) -> bool:
    """Return whether to fetch them: for what has landed there, or to tell where a new ref belongs."""
    moves_a_protected_branch = event.old and event.branch and policy.protects(event.branch)
    return policy.forge.reviews or not moves_a_protected_branch


def _refspecs(remote: str, branches: list[str]) -> list[str]:
    return [f"+refs/heads/{name}:refs/remotes/{remote}/{name}" for name in branches]


def _fetch(repo: Repository, remote: str, wanted: list[str]) -> list[str]:
    """Fetch as many of these refspecs and commits as can be had, and return git's complaints."""
    complaint = fetch(repo, remote, wanted, DEPTH) if wanted else None
    if complaint is None:
        return []
    if len(wanted) == 1:
        return [complaint]
    # One commit that the server no longer has, after a force push, fails the whole request.
    return [complaint for refspec in wanted for complaint in _fetch(repo, remote, [refspec])]


def _trial_merge(repo: Repository, base: str, head: str) -> str | None:
    """Return GitHub's own trial merge, which is checked out, or else a new one. It is None for a conflict."""
    made_on = repo.commit("HEAD^1") if repo.commit("HEAD^2") == head else None
    if made_on and merge_base(repo, base, made_on) == made_on:  # Else it is left over from another target.
        return repo.commit("HEAD")
    return trial_merge(repo, base, head)


def _update_for_a_push(repo: Repository, event: Event) -> Update | None:
    branches = Branches(repo)
    default = event.default_branch or branches.default
    is_old_tip_missing = event.old is not None and not repo.commit(event.old)
    if event.is_forced and is_old_tip_missing:
        return _update_for_a_force_push(repo, event, branches, default)
    if event.branch == default and is_old_tip_missing:
        raise _missing(f"{default} as it was before the push, {event.old}")
    if event.branch != default and not branches.shared_tip(default):
        raise _missing(f"the default branch, {default}")
    _deepen_to_merge_bases(repo, event, branches)
    return for_ref(repo, event.ref, event.old, event.new, _remote_name(repo))


def _update_for_a_force_push(
    repo: Repository, event: Event, branches: Branches, default: str
) -> Update | None:
    """Return the update as for a new branch. Raises SessionkitError if the branch may be protected."""
    policy_file = branches.policy_in_force() if branches.shared_tip(default) else None
    if policy_file and not policy_file.policy.protects(event.branch or ""):
        return for_ref(repo, event.ref, None, event.new, _remote_name(repo))
    raise SessionkitError(
        f"{event.branch} was pushed by force, and its old tip is gone, so that cannot be judged. "
        "Forbid force pushes to it. To see what it holds now:",
        Cure("sessionkit audit"),
    )


def _deepen_to_merge_bases(repo: Repository, event: Event, branches: Branches) -> None:
    """Fetch down to where the pushed commit left its possible bases, or else `for_ref` would guess."""
    head = repo.commit(event.new) if event.new else None
    policy_file = branches.policy_in_force()
    if not head or not policy_file:
        return
    bases = [event.branch] if event.branch and event.old else branches.protected(policy_file.policy)
    for name in bases:
        if tip := branches.shared_tip(name):
            merge_base(repo, tip, head)  # This fetches what it needs, or raises.


def _missing(what: str) -> SessionkitError:
    return SessionkitError(
        f"The checkout lacks {what}, and it could not be fetched. "
        "Give the job `permissions: contents: read`, or check out with `fetch-depth: 0`."
    )
