"""What the gate is asked to judge: a head, and the base that it is measured from."""

from dataclasses import dataclass
from shlex import quote

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import has_finished
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import POLICY_FILES, STREAMS, folder_of
from sessionkit.discipline.policy import Policy, Purpose
from sessionkit.gate.targets import Branches
from sessionkit.store.git import Repository
from sessionkit.store.streams import streams_at
from sessionkit.store.trees import differences


@dataclass(frozen=True)
class Update:
    purpose: Purpose
    head: str
    base: str | None  # The target as it was. None where there is no such branch yet.
    target: str
    is_direct: bool = False  # The change is the base against the head, not from their merge base.
    previous: str | None = None  # Where the pushed branch stood.
    deletes: bool = False


def for_head(repo: Repository, purpose: Purpose, base: str | None = None, head: str = "HEAD") -> Update:
    commit = commit_named(repo, head)
    if base is not None:
        return Update(purpose, commit, commit_named(repo, base), base)
    branches = Branches(repo)
    branch = repo.branch() if head == "HEAD" else head.removeprefix("refs/heads/")
    target, tip = base_of(branches, commit, branch, with_landed=True)
    return Update(purpose, commit, tip, target)


def for_ref(
    repo: Repository, ref: str, old: str | None, new: str | None, remote: str | None = None
) -> Update | None:
    """The update that pushing a ref makes, or None where there is nothing to judge."""
    head = repo.commit(new) if new else None
    if not ref.startswith(("refs/heads/", "refs/tags/")) or (head is None and ref.startswith("refs/tags/")):
        return None
    branches, previous = Branches(repo, remote), repo.commit(old) if old else None
    found = branches.policy_file or branches.policy_of(previous) or branches.policy_of(head)
    if found is None:
        return None
    policy, name = found.policy, ref.split("/", 2)[2]
    if ref.startswith("refs/heads/") and (
        policy.protects(name) or (found.problems and name == branches.default)
    ):
        if old and previous is None:
            message = f"{name} has commits on the remote that this clone lacks, so the push cannot be judged. Get them:"
            raise SessionkitError(message, f"git fetch {quote(remote or 'origin')}")
        return _onto_protected(branches, policy, name, previous, head, remote)
    if head is None or (ref.startswith("refs/tags/") and _is_protected(branches, policy, head)):
        return None
    target = branches.target_of(policy, head, name if ref.startswith("refs/heads/") else None)
    previous = previous if ref.startswith("refs/heads/") else None
    return Update("push", head, branches.fetched_tip(target), target, previous=previous)


def base_of(branches: Branches, head: str, branch: str | None, *, with_landed: bool) -> tuple[str, str]:
    """The head's target, and the base. With no remote, `with_landed` keeps the newest finished stream in view."""
    found = branches.policy_file or branches.policy_of(head)
    target = branches.target_of(found.policy if found else Policy(protect=(branches.default,)), head, branch)
    if target == branch and not branches.repo.is_bare and not branches.shared_tip(target):
        return target, _local_base(branches.repo, head, with_landed)
    return target, branches.fetched_tip(target) or _local_base(branches.repo, head, with_landed)


def commit_named(repo: Repository, revision: str) -> str:
    if commit := repo.commit(revision):
        return commit
    if revision == "HEAD":
        raise SessionkitError(
            "This repository has no commits yet. Make the first:", 'git commit --allow-empty -m "Begin"'
        )
    raise SessionkitError(
        f"{revision} is not a commit in this repository. To see the branches:", "git branch --all"
    )


def _onto_protected(
    branches: Branches, policy: Policy, name: str, old: str | None, new: str | None, remote: str | None
) -> Update | None:
    if new is None:
        is_kept = old is None or _is_protected(branches, policy, old, besides=name)
        return (
            None if old is None or is_kept else Update("merge", old, old, name, is_direct=True, deletes=True)
        )
    upstream = branches.tips_on_remotes(name).get("upstream") if remote != "upstream" else None
    if upstream and branches.repo.is_ancestor(new, upstream):
        return None  # A fork is catching up with what has already landed.
    if old:
        return Update("merge", new, old, name, is_direct=True)
    origin = branches.shared_tip(branches.nearest(policy, new, besides=name))
    return Update("merge", new, origin, name)


def _is_protected(branches: Branches, policy: Policy, commit: str, besides: str | None = None) -> bool:
    tips = (branches.shared_tip(name) for name in branches.protected(policy) if name != besides)
    return any(tip and branches.repo.is_ancestor(commit, tip) for tip in tips)


def _local_base(repo: Repository, head: str, with_landed: bool) -> str:
    """On a protected branch with no remote nothing says what has landed, so the change starts where its stream did."""
    last = repo.ask("rev-list", "-1", "--first-parent", head, "--", STREAMS)
    if not last:
        return repo.ask("rev-list", "-1", "--first-parent", head, "--", *POLICY_FILES) or head
    touched = {folder_of(edit.path) for edit in differences(repo, repo.commit(f"{last}^"), last, STREAMS)}
    streams = [
        each
        for each in streams_at(repo, head, touched)
        if with_landed or not (is_whole(each) and has_finished(each))
    ]
    if not streams:
        return last
    began = repo.commit(streams[0].header.began_at or "")
    if began and repo.is_ancestor(began, head):
        return began
    first, *_ = (
        repo.ask("rev-list", "--reverse", "--first-parent", head, "--", streams[0].folder) or last
    ).split()
    return repo.commit(f"{first}^") or first
