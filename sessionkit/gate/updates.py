"""What the gate is asked to judge: a head, and the base that it is measured from."""

import contextlib
import re
from functools import partial

from msgspec import Struct

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import is_final
from sessionkit.discipline.layout import POLICY_FILES, RECORDS_BRANCH, STREAMS, folder_of
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.discipline.policy import Policy, Purpose
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import HEADS, TAGS, full_ref, is_branch_name, unambiguous_commit
from sessionkit.git.remotes import fetch_commit, remote_names
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.store.branches import Branches
from sessionkit.store.streams import streams_at

_FOR_REVIEW = "refs/for/"  # As Gerrit and Gitea take a change.


class Update(Struct, frozen=True):
    purpose: Purpose
    head: str
    base: str | None  # The target as it was. None where there is no such branch yet.
    target: str
    is_direct: bool = False  # The change is the base against the head, not from their merge base.
    previous: str | None = None  # Where the pushed branch stood.
    deletes: bool = False
    branch: str | None = None  # The one that is pushed.
    ruled_by: str | None = None  # The commit whose policy judges it, where that is not the base.
    trial_merge: str | None = None  # The commit that commands run on, where that is not the head.

    def change(self, repo: Repository) -> Change:
        return Change(repo, self.base, self.head, is_direct=self.is_direct, ruled_by=self.ruled_by)


def for_head(repo: Repository, purpose: Purpose, base: str | None = None, head: str = "HEAD") -> Update:
    commit = commit_named(repo, head)
    if base is not None:
        return Update(
            purpose,
            commit,
            unambiguous_commit(repo, base) or _unfetched(repo, base),
            base,
            branch=_pushed(repo, purpose, head),
        )
    branches = Branches(repo)
    branches.fetch_protected()
    branches.refresh(branches.default)
    branch = branches.current if head == "HEAD" else head.removeprefix("refs/heads/")
    target, tip = base_of(branches, commit, branch, with_landed=True)
    if target != branches.default and branches.shared_tip(target):
        branches.refresh(target)
        tip = branches.shared_tip(target) or tip
    return Update(purpose, commit, tip, target, branch=branch)


def for_ref(
    repo: Repository, ref: str, old: str | None, new: str | None, destination: str | None = None
) -> Update | None:
    """The update that pushing a ref makes, or None where there is nothing to judge.

    `destination` is a remote, or an address that no remote has.
    """
    is_address = bool(destination and re.search(r"[/:.]", destination)) and destination not in remote_names(
        repo
    )
    remote, address = (None, destination) if is_address else (destination, None)
    head, is_branch = repo.commit(new) if new else None, ref.startswith("refs/heads/")
    if (
        not is_branch and not (head and ref.startswith((TAGS, _FOR_REVIEW)))
    ) or ref == HEADS + RECORDS_BRANCH:
        return None
    branches, previous = Branches(repo, remote), repo.commit(old) if old and is_branch else None
    branches.fetch_protected()
    # What this clone has made of the default branch comes last, for it may be the very change.
    found = branches.policy_in_force(branches.shared_tip(branches.default), previous, proposed=head)
    if found is None:
        return None
    policy, name = found.policy, ref.split("/", 2)[2]
    if is_branch and (policy.protects(name) or (found.problems and name == branches.default)):
        if old and previous is None:
            message = f"The push cannot be judged: the remote's {name} has commits that this clone lacks."
            raise SessionkitError(
                f"{message} Get them:", Cure("git fetch", remote or address or "origin", name)
            )
        return _onto_protected(branches, policy, name, previous, head, remote or address)
    if head is None or (not is_branch and _is_protected(branches, policy, head)):
        return None
    if is_branch and old and previous is None and remote:
        previous = fetch_commit(repo, remote, old)  # It may hold findings that this push would wipe out.
    # A topic or some options may follow the branch.
    named = [each for each in path_and_parents(name.partition("%")[0]) if each and branches.shared_tip(each)]
    is_for_review = named and ref.startswith(_FOR_REVIEW)
    target = (
        max(named, key=len)
        if is_for_review
        else branches.target_of(policy, head, name if is_branch else None)
    )
    return Update(
        "push",
        head,
        branches.fetched_tip(target),
        target,
        previous=previous,
        branch=name if is_branch else None,
    )


def base_of(branches: Branches, head: str, branch: str | None, *, with_landed: bool) -> tuple[str, str]:
    """The head's target, and the base. With no remote, `with_landed` keeps the last stream in the change."""
    with contextlib.suppress(SessionkitError):  # Work goes on offline. The gate has asked already.
        branches.fetch_protected()
    found = branches.policy_in_force(proposed=head)
    target = branches.target_of(found.policy if found else Policy(protect=(branches.default,)), head, branch)
    if target == branch and not branches.repo.is_bare and not branches.shared_tip(target):
        return target, _local_base(branches.repo, head, with_landed)
    return target, branches.fetched_tip(target) or _local_base(branches.repo, head, with_landed)


def commit_named(repo: Repository, revision: str) -> str:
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


def _unfetched(repo: Repository, base: str) -> str:
    """CI checks out one branch, so it may have the base only as `origin/main`, or not at all."""
    branches = Branches(repo)
    name = branches.branch_in(base)
    return (branches.fetched_tip(name) if is_branch_name(repo, name) else None) or commit_named(repo, base)


def _onto_protected(
    branches: Branches, policy: Policy, name: str, old: str | None, new: str | None, remote: str | None
) -> Update | None:
    if new is None:
        if old is None or _is_protected(branches, policy, old, besides=name):
            return None
        return Update("merge", old, old, name, is_direct=True, deletes=True)
    is_copy = remote is not None and branches.home_of(name) not in (None, remote)
    if is_copy and branches.repo.is_ancestor(new, branches.fetched_tip(name) or new):
        return None  # A fork or a mirror is catching up with what has already landed.
    if old:
        return Update("merge", new, old, name, is_direct=True)
    if name != branches.default:
        branches.fetched_tip(branches.default)
    others = [each for each in branches.protected(policy) if each != name]
    shared = list(filter(branches.shared_tip, [branches.default, *others]))
    return Update("merge", new, branches.shared_tip(branches.nearest(new, shared)) if shared else None, name)


def _is_protected(branches: Branches, policy: Policy, commit: str, besides: str | None = None) -> bool:
    return any(branches.repo.is_ancestor(commit, tip) for tip in branches.protected_tips(policy, besides))


def _local_base(repo: Repository, head: str, with_landed: bool) -> str:
    """With no remote nothing says what has landed, so the change starts where its stream did."""
    changing = partial(commit_ids, repo, [head], first_parents=True)
    last = next(iter(changing(under=[STREAMS], most=1)), None)
    if not last:
        return next(iter(changing(under=POLICY_FILES, most=1)), head)
    before = repo.commit(f"{last}^")
    touched = {folder_of(edit.path) for edit in differences(repo, before, last, STREAMS)}
    streams = [each for each in streams_at(repo, head, touched) if with_landed or not is_final(each)]
    if not streams:
        return before if with_landed and before else last  # Taking records out is a change too.
    first = min(streams, key=lambda stream: stream.header.at)
    began = repo.commit(first.header.began_at or "")
    if began and repo.is_ancestor(began, head):
        return began
    brought = (changing(under=[first.folder]) or [last])[-1]
    return repo.commit(f"{brought}^") or brought


def _pushed(repo: Repository, purpose: Purpose, head: str) -> str | None:
    ref = full_ref(repo, head) if purpose == "push" else ""
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None
