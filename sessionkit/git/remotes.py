"""Remotes, and what a shallow, partial or single-branch clone lacks. That is fetched, or the gate stops."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.config import settings_matching
from sessionkit.git.history import commit_ids
from sessionkit.git.process import Done, ask, attempt, decode, encode, finished, run, start
from sessionkit.git.repository import Repository

_QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
_NO_SUCH_REF = 2  # The exit status of `git ls-remote --exit-code`.


class Listing(NamedTuple):
    default: str | None
    branches: list[str]


def remote_names(repo: Repository) -> list[str]:
    return decode(run(repo, "remote")).split()


def remote_urls(repo: Repository) -> dict[str, str]:
    found = settings_matching(repo, r"^remote\..*\.url$")
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, url in reversed(found)}


def refspecs_of(repo: Repository) -> dict[str, list[str]]:
    """What `git fetch` brings from each remote."""
    refspecs: dict[str, list[str]] = {}
    for key, value in settings_matching(repo, r"^remote\..*\.(url|fetch)$"):
        remote, _, field = key.removeprefix("remote.").rpartition(".")
        refspecs.setdefault(remote, []).extend([value] if field == "fetch" else [])
    return refspecs


def refs_on(repo: Repository, remote: str, *patterns: str) -> dict[str, str]:
    """Each ref's value, as the remote has it now. Raises GitError when it cannot be asked."""
    rows = (
        line.partition("\t") for line in decode(run(repo, "ls-remote", "--", remote, *patterns)).splitlines()
    )
    return {ref: value for value, _, ref in rows}


def fetch(repo: Repository, remote: str, wanted: list[str], depth: int) -> str | None:
    """Git's complaint, if it fails. `depth` is for a clone that is shallow already."""
    done = _fetched(repo, *([f"--depth={depth}"] if shallow_edge(repo) else []), "--", remote, *wanted)
    return decode(done.stderr).strip() if done.returncode else None


def merge_base(repo: Repository, base: str, head: str) -> str | None:
    """One of the merge bases. None when the two really have no history in common."""
    return next(iter(merge_bases(repo, base, head)), None)


def merge_bases(repo: Repository, base: str, head: str, *more_bases: str) -> list[str]:
    """Return the merge bases of two commits, given by their ids. Several bases count as if merged."""
    key = (base, head, *more_bases)
    found = repo.merge_bases.get(key, [])
    for edge in () if found else deepening(repo, *key):
        found = (ask(repo, "merge-base", "--all", head, base, *more_bases) or "").split()
        # A cut on either side may hide a nearer ancestor.
        if edge and found and edge.isdisjoint(commit_ids(repo, key, found)):
            break
    repo.merge_bases[key] = found
    return found


def past_blob(repo: Repository, blob: str, tip: str) -> bytes | None:
    """The content of a blob from the history of `tip`, or None where that history has none."""
    with contextlib.suppress(GitError):
        if (content := repo.content(blob)) is not None:
            return content
    for _ in deepening(repo, tip):
        found = attempt(repo, "cat-file", "blob", blob)
        if found.returncode == 0:
            return found.stdout
    return None


def deepening(repo: Repository, *commits: str) -> Iterator[set[str]]:
    """Where history is cut off, further back each time, and at last nowhere. Raises when it cannot go on."""
    for how in (*_DEEPER, None):
        edge = shallow_edge(repo)
        yield edge
        if not edge:
            return
        if how is None or not _deepen(repo, how, *commits):
            break
    raise SessionkitError(
        "This clone is shallow, and the history that the gate needs could not be fetched. "
        "In GitHub Actions, check out with `fetch-depth: 0`. Elsewhere:",
        Cure("git fetch --unshallow"),
    )


def shallow_edge(repo: Repository) -> set[str]:
    try:
        with open(os.path.join(repo.common_dir, "shallow")) as file:
            return set(file.read().split())
    except FileNotFoundError:
        return set()


def fetch_blobs(repo: Repository, old: str | None, new: str) -> None:
    """A partial clone asks its remote for one blob at a time, unless a diff needs them together."""
    packs = os.path.join(repo.common_dir, "objects", "pack")
    if old and os.path.isdir(packs) and any(name.endswith(".promisor") for name in os.listdir(packs)):
        attempt(repo, "diff-tree", "-r", "--shortstat", old, new, env=_NO_PROMPT)


def fetch_commit(repo: Repository, remote: str, commit: str) -> str | None:
    """The commit, if the remote gives it. No ref moves, so `git push --force-with-lease` stays as safe."""
    return repo.commit(commit) if _fetch(repo, "--refmap=", "--", remote, commit) else None


def fetch_branch(repo: Repository, remote: str, branch: str) -> None:
    """Does nothing where the remote has no such branch."""
    refspec = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
    is_new = shallow_edge(repo) and not repo.commit(f"refs/remotes/{remote}/{branch}")
    if _fetch(repo, *(["--depth=50"] if is_new else []), "--", remote, refspec):
        return
    asked = attempt(repo, "ls-remote", "--exit-code", "--", remote, f"refs/heads/{branch}", env=_NO_PROMPT)
    if asked.returncode != _NO_SUCH_REF:
        message = f"This clone lacks {branch}, and it could not be fetched. When {remote} can be reached:"
        raise SessionkitError(message, Cure("git fetch", remote, refspec))


def fetch_for_user(repo: Repository, remote: str, branch: str) -> str | None:
    """The branch's tip, or None where the remote has none. Git may ask for a password."""
    tracking = f"refs/remotes/{remote}/{branch}"
    repo.reader.close()
    done = attempt(repo, "fetch", *_QUIETLY, "--", remote, f"+refs/heads/{branch}:{tracking}")
    if done.returncode == 0:
        return repo.commit(tracking)
    if (
        attempt(repo, "ls-remote", "--exit-code", "--", remote, f"refs/heads/{branch}").returncode
        == _NO_SUCH_REF
    ):
        return None
    raise GitError(f"git could not fetch {branch} from {remote}. It said:\n{decode(done.stderr).strip()}")


def push(repo: Repository, remote: str, source: str, branch: str, *, with_hooks: bool = True) -> None:
    """Never by force. The user's hooks run, in their environment."""
    words = (
        "push",
        "--quiet",
        "--no-follow-tags",
        *["--no-verify"] * (not with_hooks),
        "--",
        remote,
        f"{source}:refs/heads/{branch}",
    )
    done = finished(start(repo.root, words, dict(os.environ), subprocess.STDOUT), b"")
    if done.returncode != 0:
        raise GitError(f"git could not push to {remote}. It said:\n{decode(done.stdout).strip()}")


def branches_on(repo: Repository, remote: str) -> Listing:
    asked = attempt(repo, "ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*", env=_NO_PROMPT)
    if asked.returncode != 0:
        raise SessionkitError(
            "This clone lacks the default branch, which holds the policy, and it could not be fetched. "
            f"When {remote} can be reached:",
            Cure("git fetch", remote, f"+refs/heads/*:refs/remotes/{remote}/*"),
        )
    rows = [line.split("\t") for line in decode(asked.stdout).splitlines()]
    named = [about for about, ref in rows if ref == "HEAD" and about.startswith("ref: ")]
    return Listing(
        named[0].removeprefix("ref: refs/heads/") if named else None,
        [ref.removeprefix("refs/heads/") for _, ref in rows if ref.startswith("refs/heads/")],
    )


def _deepen(repo: Repository, how: str, *commits: str) -> bool:
    remotes = remote_names(repo)
    # A server may refuse to be asked for commits by id, and a commit of ours may be news to it.
    asked = [[*commits], [commits[0]], []]
    return any(_fetch(repo, how, "--", remote, *wanted) for remote in remotes for wanted in asked)


def _fetch(repo: Repository, *args: str) -> bool:
    return _fetched(repo, *args).returncode == 0


def _fetched(repo: Repository, *args: str) -> Done:
    repo.reader.close()
    return attempt(repo, "fetch", *_QUIETLY, *args, env=_NO_PROMPT)


def upload_lfs(repo: Repository, arguments: Sequence[str], refs: str) -> int:
    """What Git LFS's own pre-push hook does. Returns its exit status."""
    git = start(repo.root, ("lfs", "pre-push", *arguments), dict(os.environ), subprocess.STDOUT)
    done = finished(git, encode(refs))
    print(decode(done.stdout), end="", file=sys.stderr)
    return done.returncode and 2
