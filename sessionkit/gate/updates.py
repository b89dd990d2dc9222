"""This module works out what the gate is asked to judge: a head, the branch it is headed for, and a base.

`for_head` answers for a command such as `gate`, and `for_ref` for one ref of a push:

    what is pushed                                  is judged
    a protected branch                              as a merge, from its old tip to its new one
    another branch, or refs/for/BRANCH              as a push, against the branch that it is headed for
    a tag of a commit on no protected branch        the same
    commits with no policy, to another repository   not at all
    any other ref, or an ordinary branch's removal  not at all
"""

import contextlib
import re

from msgspec import Struct

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import is_final
from sessionkit.discipline.layout import POLICY_FILES, RECORDS_BRANCH, STREAMS, folder_of
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.discipline.policy import Policy, Purpose
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import HEADS, TAGS, full_ref, is_branch_name, unambiguous_commit
from sessionkit.git.remotes import fetch_commit, remote_names
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.store.branches import Branches
from sessionkit.store.streams import streams_at

_FOR_REVIEW = "refs/for/"  # Gerrit and Gitea take a change that is pushed here.


class Update(Struct, frozen=True):
    """An update is one thing to judge: the commit `head`, on its way to the branch `target`."""

    purpose: Purpose
    head: str
    base: str | None  # The target's tip. It is None where there is no such branch yet.
    target: str
    is_direct: bool = False  # The change is the base against the head, and not from their merge base.
    previous: str | None = None  # Where the pushed branch stood.
    deletes: bool = False  # The push removes the target.
    branch: str | None = None  # The branch that is pushed.
    ruled_by: str | None = None  # The commit whose policy judges it, where that is not the base.
    trial_merge: str | None = None  # The commit that commands run on, where that is not the head.

    def change(self, repo: Repository) -> Change:
        return Change(repo, self.base, self.head, is_direct=self.is_direct, ruled_by=self.ruled_by)


def for_head(repo: Repository, purpose: Purpose, base: str | None = None, head: str = "HEAD") -> Update:
    """Return the update that pushes or merges the revision `head`. With no `base`, its target is worked out.

    Raises SessionkitError if either names no commit, or could mean two.
    """
    commit = commit_named(repo, head)
    if base is not None:
        base_commit = unambiguous_commit(repo, base) or _fetched_base(repo, base)
        pushed_branch = _local_branch_named(repo, head) if purpose == "push" else None
        return Update(purpose, commit, base_commit, base, branch=pushed_branch)

    branches = Branches(repo)
    branches.fetch_protected()
    branches.refresh(branches.default)
    branch = branches.current if head == "HEAD" else head.removeprefix(HEADS)
    target, base_commit = target_and_base(branches, commit, branch, keeps_last_stream=True)
    if target != branches.default and branches.shared_tip(target):
        branches.refresh(target)
        base_commit = branches.shared_tip(target) or base_commit
    return Update(purpose, commit, base_commit, target, branch=branch)


def for_ref(
    repo: Repository, ref: str, old: str | None, new: str | None, destination: str | None = None
) -> Update | None:
    """Return the update that pushing a ref makes, or None where there is nothing to judge.

    `old` and `new` are the ref's object ids before and after, or None where it does not exist. `destination`
    is a remote's name, or an address. Raises SessionkitError if the clone lacks a protected branch's `old`.
    """
    remote = None if _is_address(repo, destination) else destination
    head = repo.commit(new) if new else None
    is_branch = ref.startswith(HEADS)
    is_other_work = head is not None and ref.startswith((TAGS, _FOR_REVIEW))
    if not (is_branch or is_other_work) or ref == HEADS + RECORDS_BRANCH:
        return None

    branches = Branches(repo, remote)
    previous = repo.commit(old) if old and is_branch else None
    branches.fetch_protected()
    # What this clone has made of the default branch comes last, for it may be the very change.
    in_force = branches.policy_in_force(branches.shared_tip(branches.default), previous, proposed=head)
    if in_force is None:
        return None
    has_both_ends = head is not None and (previous is not None or not old)
    if destination and has_both_ends and _is_another_project(branches, destination, head, previous):
        return None
    policy = in_force.policy
    _refs, _kind, name = ref.split("/", 2)

    # An invalid policy cannot say what it protects, so the default branch counts as protected.
    if is_branch and (policy.protects(name) or (in_force.problems and name == branches.default)):
        if old and previous is None:
            message = f"The push cannot be judged: the remote's {name} has commits that this clone lacks."
            raise SessionkitError(f"{message} Get them:", Cure("git fetch", destination or "origin", name))
        return _update_of_protected_branch(branches, policy, name, previous, head, destination)

    if head is None or (not is_branch and _is_on_a_protected_branch(branches, policy, head)):
        return None
    if is_branch and old and previous is None and remote:
        previous = fetch_commit(repo, remote, old)  # It may hold findings that this push would wipe out.
    branch = name if is_branch else None
    target = _target_for_review(branches, ref) or branches.target_of(policy, head, branch)
    return Update("push", head, branches.fetched_tip(target), target, previous=previous, branch=branch)


def target_and_base(
    branches: Branches, head: str, branch: str | None, *, keeps_last_stream: bool
) -> tuple[str, str]:
    """Return the name of the branch that the head is headed for, and the commit to compare it with.

    Where no remote has the target, the base is where the newest stream began. If that stream is finished, it
    stays in the change only with `keeps_last_stream`.
    """
    with contextlib.suppress(SessionkitError):  # Work goes on offline. The gate has asked already.
        branches.fetch_protected()
    in_force = branches.policy_in_force(proposed=head)
    policy = in_force.policy if in_force else Policy(protect=(branches.default,))
    target = branches.target_of(policy, head, branch)
    is_on_unshared_target = target == branch and not branches.repo.is_bare and not branches.shared_tip(target)
    tip = None if is_on_unshared_target else branches.fetched_tip(target)
    return target, tip or _base_without_a_remote(branches.repo, head, keeps_last_stream)


def commit_named(repo: Repository, revision: str) -> str:
    """Return the id of a revision's commit. Raises SessionkitError if it names none, or could mean two."""
    if commit := unambiguous_commit(repo, revision):
        return commit
    if revision == "HEAD":
        raise SessionkitError(
            "This repository has no commits yet. Make the first:",
            Cure("git commit --allow-empty -m", Phrase("chore: begin")),
        )
    raise SessionkitError(
        f"{revision} is not a commit in this repository. To see the branches:", Cure("git branch --all")
    )


def _fetched_base(repo: Repository, base: str) -> str:
    """Return the commit of a base that is no local branch. CI may have it as `origin/main`, or lack it."""
    branches = Branches(repo)
    name = branches.branch_in(base)
    tip = branches.fetched_tip(name) if is_branch_name(repo, name) else None
    return tip or commit_named(repo, base)


def _local_branch_named(repo: Repository, revision: str) -> str | None:
    ref = full_ref(repo, revision)
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None


def _is_another_project(branches: Branches, destination: str, *commits: str | None) -> bool:
    """Return whether commits with no policy go to a repository that is not ours, as by `git subtree push`."""
    default = branches.default
    is_ours = branches.home_of(default) == destination and branches.policy_of(branches.shared_tip(default))
    return not is_ours and branches.policy_of(*commits) is None


def _is_address(repo: Repository, destination: str | None) -> bool:
    """Return whether a push goes to a URL or a path, and not to a remote by its name."""
    if not destination or not re.search(r"[/:.]", destination):
        return False
    return destination not in remote_names(repo)


def _target_for_review(branches: Branches, ref: str) -> str | None:
    """Return the branch that a ref such as `refs/for/main/topic%wip` names, or None for any other ref."""
    if not ref.startswith(_FOR_REVIEW):
        return None
    branch_and_topic, _, _options = ref.removeprefix(_FOR_REVIEW).partition("%")
    longest_first = path_and_parents(branch_and_topic)
    return next((name for name in longest_first if name and branches.shared_tip(name)), None)


def _update_of_protected_branch(
    branches: Branches, policy: Policy, name: str, old: str | None, new: str | None, destination: str | None
) -> Update | None:
    """Return the update that removes, moves or creates a protected branch, or None if no work is at stake."""
    if new is None:
        if old is None or _is_on_a_protected_branch(branches, policy, old, besides=name):
            return None
        return Update("merge", old, old, name, is_direct=True, deletes=True)
    goes_to_a_copy = bool(destination) and branches.home_of(name) not in (None, destination)
    if goes_to_a_copy and branches.repo.is_ancestor(new, branches.fetched_tip(name) or new):
        return None  # A fork or a mirror is catching up with what has already landed.
    if old:
        return Update("merge", new, old, name, is_direct=True)
    return Update("merge", new, _base_of_new_protected_branch(branches, policy, name, new), name)


def _base_of_new_protected_branch(branches: Branches, policy: Policy, name: str, head: str) -> str | None:
    """Return the tip of the nearest protected branch that the team has, or None if it has none yet."""
    if name != branches.default:
        branches.fetched_tip(branches.default)  # This fetches it, if the clone has left it out.
    others = [other for other in branches.protected(policy) if other != name]
    shared = [other for other in (branches.default, *others) if branches.shared_tip(other)]
    return branches.shared_tip(branches.nearest(head, shared)) if shared else None


def _is_on_a_protected_branch(
    branches: Branches, policy: Policy, commit: str, besides: str | None = None
) -> bool:
    return any(branches.repo.is_ancestor(commit, tip) for tip in branches.protected_tips(policy, besides))


def _base_without_a_remote(repo: Repository, head: str, keeps_last_stream: bool) -> str:
    """Return where the newest stream began. With no remote, nothing else says what has landed."""
    last_records = _last_commit_changing(repo, head, STREAMS)
    if last_records is None:
        return _last_commit_changing(repo, head, *POLICY_FILES) or head
    parent = repo.commit(f"{last_records}^")
    folders = {folder_of(edit.path) for edit in differences(repo, parent, last_records, STREAMS)}
    streams = streams_at(repo, head, folders)
    if not keeps_last_stream:
        streams = [stream for stream in streams if not is_final(stream)]
    if streams:
        oldest = min(streams, key=lambda stream: stream.header.at)
        return _commit_before(repo, head, oldest, last_records)
    if keeps_last_stream and parent:
        return parent  # That commit took records out, which is a change too.
    return last_records


def _commit_before(repo: Repository, head: str, stream: Stream, last_records: str) -> str:
    """Return the commit at which a stream began or, if that was rewritten, the last without its records."""
    began_at = repo.commit(stream.header.began_at or "")
    if began_at and repo.is_ancestor(began_at, head):
        return began_at
    commits = commit_ids(repo, [head], under=[stream.folder], first_parents=True)
    first_records = commits[-1] if commits else last_records
    return repo.commit(f"{first_records}^") or first_records


def _last_commit_changing(repo: Repository, head: str, *paths: str) -> str | None:
    commits = commit_ids(repo, [head], under=paths, most=1, first_parents=True)
    return commits[0] if commits else None
