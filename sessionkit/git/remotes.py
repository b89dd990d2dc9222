"""Talks to remotes, and fetches what a shallow, partial or single-branch clone lacks, or else stops the gate.

Merge bases are found here, because in a shallow clone git's answer may be missing or wrong:

    target:  A --- B --- C
    change:        B --- D --- E        and the clone, made with --depth=1, has only C and E

Git sees no common ancestor. With more history it may see one that is not the nearest, because the way to a
nearer one is still cut off. So `merge_bases` fetches 50 commits more, then 1,000, then all of them, until no
cut lies between the two commits and the ancestors that git names.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.config import settings_matching
from sessionkit.git.history import commit_ids
from sessionkit.git.process import Completed, ask, attempt, attempt_as_user, decode, encode, run
from sessionkit.git.repository import Repository

_NOTHING_ELSE = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}
_EVER_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
_NO_SUCH_REF = 2  # The exit status of `git ls-remote --exit-code`.
_COULD_NOT_RUN = 2  # sessionkit's own exit status.


class RemoteBranches(NamedTuple):
    """The names of a remote's branches. `default` is None where its HEAD names none."""

    default: str | None
    branches: list[str]


# What the clone knows about its remotes.


def remote_names(repo: Repository) -> list[str]:
    return decode(run(repo, "remote")).split()


def remote_urls(repo: Repository) -> dict[str, str]:
    """Return each remote's address by its name. Of several, that is the first, from which git fetches."""
    settings = settings_matching(repo, r"^remote\..*\.url$")
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, url in reversed(settings)}


def refspecs_of(repo: Repository) -> dict[str, list[str]]:
    """Return, for every remote, the refspecs that say what `git fetch` brings from it. It may have none."""
    refspecs: dict[str, list[str]] = {}
    for key, value in settings_matching(repo, r"^remote\..*\.(url|fetch)$"):
        remote, _, field = key.removeprefix("remote.").rpartition(".")
        refspecs.setdefault(remote, [])
        if field == "fetch":
            refspecs[remote].append(value)
    return refspecs


# Asking a remote, fetching and pushing.


def refs_on(repo: Repository, remote: str, *patterns: str) -> dict[str, str]:
    """Return the object id of each matching ref, as the remote has it now. Raises GitError if that fails."""
    lines = decode(run(repo, "ls-remote", "--", remote, *patterns)).splitlines()
    rows = (line.partition("\t") for line in lines)
    return {ref: object_id for object_id, _, ref in rows}


def branches_on(repo: Repository, remote: str) -> RemoteBranches:
    """Ask the remote for its branches. Raises SessionkitError if it cannot be reached."""
    git = attempt(repo, "ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*", env=_NO_PROMPT)
    if git.returncode != 0:
        raise SessionkitError(
            "This clone lacks the default branch, which holds the policy, and it could not be fetched. "
            f"When {remote} can be reached:",
            Cure("git fetch", remote, f"+refs/heads/*:refs/remotes/{remote}/*"),
        )
    default, branches = None, []
    for line in decode(git.stdout).splitlines():
        value, ref = line.split("\t")
        if ref == "HEAD" and value.startswith("ref: "):
            default = value.removeprefix("ref: refs/heads/")
        elif ref.startswith("refs/heads/"):
            branches.append(ref.removeprefix("refs/heads/"))
    return RemoteBranches(default, branches)


def fetch(repo: Repository, remote: str, wanted: list[str], depth: int) -> str | None:
    """Fetch the refspecs or commits. Return None on success, and otherwise git's complaint.

    `depth` applies only to a clone that is shallow already.
    """
    options = [f"--depth={depth}"] if shallow_edge(repo) else []
    git = _attempt_fetch(repo, *options, "--", remote, *wanted)
    return None if git.returncode == 0 else decode(git.stderr).strip()


def fetch_commit(repo: Repository, remote: str, commit: str) -> str | None:
    """Fetch one commit and return its id, or None if the remote does not give it.

    No ref moves, so `git push --force-with-lease` stays as safe as it was.
    """
    git = _attempt_fetch(repo, "--refmap=", "--", remote, commit)
    return repo.commit(commit) if git.returncode == 0 else None


def fetch_branch(repo: Repository, remote: str, branch: str) -> None:
    """Fetch the branch, if the remote has it. Raises SessionkitError if the remote cannot be reached."""
    tracking_ref = f"refs/remotes/{remote}/{branch}"
    refspec = f"+refs/heads/{branch}:{tracking_ref}"
    options = ["--depth=50"] if shallow_edge(repo) and not repo.commit(tracking_ref) else []
    git = _attempt_fetch(repo, *options, "--", remote, refspec)
    if git.returncode != 0 and not _surely_lacks(repo, remote, branch):
        message = f"This clone lacks {branch}, and it could not be fetched. When {remote} can be reached:"
        raise SessionkitError(message, Cure("git fetch", remote, refspec))


def fetch_for_user(repo: Repository, remote: str, branch: str) -> str | None:
    """Fetch the branch and return its tip, or None if the remote lacks it. Raises GitError if that fails.

    Unlike in the other fetches, git may ask for a password.
    """
    tracking_ref = f"refs/remotes/{remote}/{branch}"
    git = _attempt_fetch(repo, "--", remote, f"+refs/heads/{branch}:{tracking_ref}", may_prompt=True)
    if git.returncode == 0:
        return repo.commit(tracking_ref)
    if _surely_lacks(repo, remote, branch, may_prompt=True):
        return None
    raise GitError(f"git could not fetch {branch} from {remote}. It said:\n{decode(git.stderr).strip()}")


def push(repo: Repository, remote: str, source: str, branch: str, *, with_hooks: bool = True) -> None:
    """Push the commit `source` to the remote's branch, never by force. Raises GitError if that fails."""
    options = ["--quiet", "--no-follow-tags"]
    if not with_hooks:
        options.append("--no-verify")
    git = attempt_as_user(repo, "push", *options, "--", remote, f"{source}:refs/heads/{branch}")
    if git.returncode != 0:
        raise GitError(f"git could not push to {remote}. It said:\n{decode(git.stdout).strip()}")


def upload_lfs(repo: Repository, arguments: Sequence[str], refs: str) -> int:
    """Do what Git LFS's own pre-push hook does, with that hook's arguments and input. Return 0, or else 2."""
    git = attempt_as_user(repo, "lfs", "pre-push", *arguments, stdin=encode(refs))
    print(decode(git.stdout), end="", file=sys.stderr)
    return 0 if git.returncode == 0 else _COULD_NOT_RUN


# History and blobs that a shallow or partial clone may lack.


def merge_base(repo: Repository, base: str, head: str) -> str | None:
    """Return one of the `merge_bases`, or None when the two really have no history in common."""
    ancestors = merge_bases(repo, base, head)
    return ancestors[0] if ancestors else None


def merge_bases(repo: Repository, base: str, head: str, *more_bases: str) -> list[str]:
    """Return the merge bases of two commits, given by their ids. Several bases count as if merged.

    Raises SessionkitError if the clone is too shallow to tell, and more cannot be fetched.
    """
    commits = (base, head, *more_bases)
    ancestors = repo.known_merge_bases.get(commits, [])
    if ancestors:
        return ancestors
    for edge in deepening(repo, *commits):
        ancestors = (ask(repo, "merge-base", "--all", head, base, *more_bases) or "").split()
        if edge and ancestors and edge.isdisjoint(commit_ids(repo, commits, without=ancestors)):
            break  # The clone is still shallow, but only further back.
    repo.known_merge_bases[commits] = ancestors
    return ancestors


def past_blob(repo: Repository, blob: str, tip: str) -> bytes | None:
    """Return the content of a blob from the history of `tip`, or None where that history has no such blob."""
    with contextlib.suppress(GitError):
        content = repo.content(blob)
        if content is not None:
            return content
    for _ in deepening(repo, tip):
        git = attempt(repo, "cat-file", "blob", blob)
        if git.returncode == 0:
            return git.stdout
    return None


def deepening(repo: Repository, *commits: str) -> Iterator[set[str]]:
    """Yield the `shallow_edge`, and fetch more of the commits' history each time that the caller goes on.

    The last edge is empty, which in a complete clone is the only one. Raises SessionkitError if the caller
    goes on and no more can be fetched.
    """
    depths = iter(_EVER_DEEPER)
    while edge := shallow_edge(repo):
        yield edge
        depth = next(depths, None)
        if depth is None or not _deepen(repo, depth, *commits):
            raise SessionkitError(
                "This clone is shallow, and the history that the gate needs could not be fetched. "
                "In GitHub Actions, check out with `fetch-depth: 0`. Elsewhere:",
                Cure("git fetch --unshallow"),
            )
    yield set()


def shallow_edge(repo: Repository) -> set[str]:
    """Return the commits whose parents this clone lacks. There are none unless it is shallow."""
    try:
        with open(os.path.join(repo.common_dir, "shallow")) as file:
            return set(file.read().split())
    except FileNotFoundError:
        return set()


def fetch_blobs(repo: Repository, old: str | None, new: str) -> None:
    """In a partial clone, fetch at once the blobs in which two commits differ.

    Git would otherwise ask the remote for one at a time. It fetches them together when a diff needs them.
    """
    if old and _is_partial(repo):
        attempt(repo, "diff-tree", "-r", "--shortstat", old, new, env=_NO_PROMPT)


def _is_partial(repo: Repository) -> bool:
    packs = os.path.join(repo.common_dir, "objects", "pack")
    return os.path.isdir(packs) and any(name.endswith(".promisor") for name in os.listdir(packs))


def _deepen(repo: Repository, depth_option: str, *commits: str) -> bool:
    """Fetch more history from any remote that gives it, and return whether one did."""
    # A server may refuse to be asked for commits by id, and a commit of ours may be news to it.
    requests = (commits, commits[:1], ())
    for remote in remote_names(repo):
        for wanted in requests:
            if _attempt_fetch(repo, depth_option, "--", remote, *wanted).returncode == 0:
                return True
    return False


def _attempt_fetch(repo: Repository, *args: str, may_prompt: bool = False) -> Completed:
    repo.reader.close()  # The git that it keeps open would not learn of the new history.
    return attempt(repo, "fetch", *_NOTHING_ELSE, *args, env=None if may_prompt else _NO_PROMPT)


def _surely_lacks(repo: Repository, remote: str, branch: str, *, may_prompt: bool = False) -> bool:
    """Return whether the remote can be reached, and has no such branch."""
    env = None if may_prompt else _NO_PROMPT
    git = attempt(repo, "ls-remote", "--exit-code", "--", remote, f"refs/heads/{branch}", env=env)
    return git.returncode == _NO_SUCH_REF
