"""What a shallow, partial or single-branch clone lacks. It is fetched, or the gate stops."""

import os
from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository, decode

QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
_NO_SUCH_REF = 2  # The exit status of `git ls-remote --exit-code`.


class Listing(NamedTuple):
    default: str | None
    branches: list[str]


def merge_base(repo: Repository, base: str, head: str) -> str | None:
    """One of the merge bases. None when the two really have no history in common."""
    return next(iter(merge_bases(repo, base, head)), None)


def merge_bases(repo: Repository, base: str, head: str) -> list[str]:
    found: list[str] = []
    for edge in deepening(repo, base, head):
        found = (repo.ask("merge-base", "--all", base, head) or "").split()
        # A cut on either side may hide a nearer ancestor.
        if edge and found and edge.isdisjoint(_commits(repo, base, head, "--not", *found)):
            break
    return found


def past_blob(repo: Repository, blob: str, tip: str) -> bytes | None:
    """The content of a blob from the history of `tip`, or None where that history has none."""
    for _ in deepening(repo, tip):
        found = repo.attempt("cat-file", "blob", blob)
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
        "git fetch --unshallow",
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
        repo.attempt("diff-tree", "-r", "--shortstat", old, new, env=_NO_PROMPT)


def fetch_commit(repo: Repository, remote: str, commit: str) -> str | None:
    """The commit, if the remote gives it. No ref moves, so `git push --force-with-lease` stays as safe."""
    return repo.commit(commit) if _fetch(repo, "--refmap=", "--", remote, commit) else None


def fetch_branch(repo: Repository, remote: str, branch: str) -> None:
    """Does nothing where the remote has no such branch."""
    refspec = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
    is_new = shallow_edge(repo) and not repo.commit(f"refs/remotes/{remote}/{branch}")
    if _fetch(repo, *(["--depth=50"] if is_new else []), "--", remote, refspec):
        return
    asked = repo.attempt("ls-remote", "--exit-code", "--", remote, f"refs/heads/{branch}", env=_NO_PROMPT)
    if asked.returncode != _NO_SUCH_REF:
        message = f"This clone lacks {branch}, and it could not be fetched. When {remote} can be reached:"
        raise SessionkitError(message, f"git fetch {quote(remote)} {quote(refspec)}")


def branches_on(repo: Repository, remote: str) -> Listing:
    asked = repo.attempt("ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*", env=_NO_PROMPT)
    if asked.returncode != 0:
        raise SessionkitError(
            "This clone lacks the default branch, which holds the policy, and it could not be fetched. "
            f"When {remote} can be reached:",
            f"git fetch {quote(remote)} {quote(f'+refs/heads/*:refs/remotes/{remote}/*')}",
        )
    rows = [line.split("\t") for line in decode(asked.stdout).splitlines()]
    named = [about for about, ref in rows if ref == "HEAD" and about.startswith("ref: ")]
    return Listing(
        named[0].removeprefix("ref: refs/heads/") if named else None,
        [ref.removeprefix("refs/heads/") for _, ref in rows if ref.startswith("refs/heads/")],
    )


def _commits(repo: Repository, *revisions: str) -> list[str]:
    return decode(repo.run("rev-list", *revisions)).split()


def _deepen(repo: Repository, how: str, *commits: str) -> bool:
    remotes = (repo.ask("remote") or "").split()
    # A server may refuse to be asked for commits by id, and a commit of ours may be news to it.
    asked = [[*commits], [commits[0]], []]
    return any(_fetch(repo, how, "--", remote, *wanted) for remote in remotes for wanted in asked)


def _fetch(repo: Repository, *args: str) -> bool:
    return repo.attempt("fetch", *QUIETLY, *args, env=_NO_PROMPT).returncode == 0
