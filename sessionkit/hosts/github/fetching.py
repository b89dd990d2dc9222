"""Fetching what `actions/checkout` leaves out. By default it brings one commit and no branch."""

import contextlib
import os
from base64 import b64encode
from collections.abc import Iterator

from sessionkit.gate.fetching import QUIETLY, shallow_edge
from sessionkit.gate.targets import Branches
from sessionkit.hosts.github.events import Event
from sessionkit.store.git import Repository, decode

# The gate deepens further by itself when a branch left its base before that.
_DEPTH = 1000


def remote_of(repo: Repository) -> str:
    remotes = (repo.ask("remote") or "").split()
    return remotes[0] if remotes and "origin" not in remotes else "origin"


@contextlib.contextmanager
def credentials(server: str, token: str) -> Iterator[None]:
    """Git sends the token to that server alone. It is in no file and on no command line."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    header = f"AUTHORIZATION: basic {b64encode(f'x-access-token:{token}'.encode()).decode()}"
    added = {"GIT_TERMINAL_PROMPT": "0"}
    # The empty value drops a header that the checkout left behind: GitHub rejects a request with two.
    for number, value in enumerate(("", header) if token and server else (), first):
        added |= {
            f"GIT_CONFIG_KEY_{number}": f"http.{server.rstrip('/')}/.extraheader",
            f"GIT_CONFIG_VALUE_{number}": value,
            "GIT_CONFIG_COUNT": str(number + 1),
        }
    before = dict(os.environ)
    os.environ.update(added)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def fetch_for(repo: Repository, event: Event) -> list[str]:
    """Returns git's complaints. Whether what is then still missing matters is for the gate to say."""
    remote = remote_of(repo)
    listing = repo.attempt("ls-remote", "--heads", "--", remote)
    if listing.returncode != 0:
        return [decode(listing.stderr).strip()]
    existing = [line.partition("\trefs/heads/")[2] for line in decode(listing.stdout).splitlines()]
    default = event.default_branch or Branches(repo).default
    branches = [name for name in existing if name in (default, event.branch)]
    commits = [each for each in (repo.commit("HEAD"), event.new, event.old) if each]
    complaints = _fetch(repo, remote, [*_refspecs(remote, branches), *dict.fromkeys(commits)])
    if default in existing:
        repo.attempt("symbolic-ref", f"refs/remotes/{remote}/HEAD", f"refs/remotes/{remote}/{default}")
    found = Branches(repo).policy_file
    # Other protected branches tell where a new branch or tag belongs, and which routine commits landed.
    is_plain_push = bool(found and event.old and event.branch and found.policy.protects(event.branch))
    if found and (found.policy.routine if event.is_pull_request else not is_plain_push):
        others = [name for name in existing if found.policy.protects(name) and name not in branches]
        complaints += _fetch(repo, remote, _refspecs(remote, others))
    return complaints


def _refspecs(remote: str, branches: list[str]) -> list[str]:
    return [f"+refs/heads/{name}:refs/remotes/{remote}/{name}" for name in branches]


def _fetch(repo: Repository, remote: str, wanted: list[str]) -> list[str]:
    if not wanted:
        return []
    depth = [f"--depth={_DEPTH}"] if shallow_edge(repo) else []
    done = repo.attempt("fetch", *QUIETLY, *depth, "--", remote, *wanted)
    if done.returncode == 0:
        return []
    if len(wanted) == 1:
        return [decode(done.stderr).strip()]
    # One commit that the server no longer has, after a force push, fails the whole request.
    return [complaint for each in wanted for complaint in _fetch(repo, remote, [each])]
