"""History that a shallow or single-branch clone lacks. It is fetched, or the gate stops: it never guesses."""

import os
from shlex import quote

from sessionkit.discipline.errors import SessionkitError
from sessionkit.store.git import Repository, decode

_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
_NO_SUCH_REF = 2  # The exit status of `git ls-remote --exit-code`.


def merge_base(repo: Repository, base: str, head: str) -> str | None:
    """None when the two really have no history in common."""
    for deeper in (*_DEEPER, None):
        found = repo.ask("merge-base", base, head)
        edge = _shallow_edge(repo)
        if not edge or (found and edge.isdisjoint(decode(repo.run("rev-list", head, f"^{found}")).split())):
            return found
        if deeper is None or not _deepen(repo, deeper, base, head):
            break
    raise SessionkitError(
        "This clone is shallow, and the history between the change and its base could not be fetched. "
        "In GitHub Actions, check out with `fetch-depth: 0`. Elsewhere:",
        "git fetch --unshallow",
    )


def fetch_branch(repo: Repository, remote: str, branch: str) -> None:
    """Does nothing where the remote has no such branch."""
    refspec = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
    depth = ["--depth=50"] if _shallow_edge(repo) else []
    if _fetch(repo, *depth, "--", remote, refspec):
        return
    if (
        repo.attempt(
            "ls-remote", "--exit-code", "--", remote, f"refs/heads/{branch}", env=_NO_PROMPT
        ).returncode
        != _NO_SUCH_REF
    ):
        message = (
            f"This clone does not have {branch}, and it could not be fetched. When {remote} can be reached:"
        )
        raise SessionkitError(message, f"git fetch {quote(remote)} {quote(refspec)}")


def _deepen(repo: Repository, how: str, *commits: str) -> bool:
    remotes = (repo.ask("remote") or "").split()
    # A server may refuse to be asked for commits by id, and a commit of ours may be news to it.
    asked = [[*commits], [commits[0]], []]
    return any(_fetch(repo, how, "--", remote, *wanted) for remote in remotes for wanted in asked)


def _fetch(repo: Repository, *args: str) -> bool:
    quiet = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    return repo.attempt("fetch", *quiet, *args, env=_NO_PROMPT).returncode == 0


def _shallow_edge(repo: Repository) -> set[str]:
    try:
        with open(os.path.join(repo.common_dir, "shallow")) as file:
            return set(file.read().split())
    except FileNotFoundError:
        return set()
