"""Telling a forge, and a repository on it, from an address."""

import contextlib
import os
import re
from urllib.parse import urlsplit

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.forges import gitea
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.forges.github import forge as github
from sessionkit.git.remotes import refs_on, remote_urls
from sessionkit.git.repository import Repository

_NAME = r"(?P<server>https?://[^/@\s?#]+(?:/[\w.~-]+)*?)/(?P<name>[\w.-]+/[\w.-]+?)"
_PULL_REQUEST = re.compile(_NAME + r"/(?P<word>pulls?)/(?P<number>[1-9]\d{0,8})(?:[/?#].*)?", re.ASCII)
_REPOSITORY = re.compile(_NAME + r"(?:\.git)?/?", re.ASCII)
_OVER_SSH = re.compile(r"(?:ssh://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|[:/])(.+)", re.ASCII)


def pull_request_at(url: str) -> tuple[Forge, int]:
    """The forges spell it differently, so the address says which one it is."""
    found = _PULL_REQUEST.fullmatch(url.strip())
    if not found:
        raise SessionkitError(
            "That is not the address of a pull request. It looks like https://github.com/OWNER/REPO/pull/12, "
            "or on Gitea and Forgejo .../pulls/12, with no user name or password in it."
        )
    return _forge(found["server"], found["name"], is_gitea=found["word"] == "pulls"), int(found["number"])


def repository_at(url: str) -> Forge:
    found = _REPOSITORY.fullmatch(_on_the_web(url.strip()))
    if not found:
        raise SessionkitError(
            "That is not a repository on a forge. Give its address, as https://github.com/OWNER/REPO."
        )
    server, name = found["server"], found["name"]
    if known := _known_api(server):
        return _forge(server, name, is_gitea=known.endswith("/api/v1"))
    guess = _forge(server, name, is_gitea=True)
    return guess if guess.api.ask("/version").status != 404 else _forge(server, name, is_gitea=False)


def remote_for(repo: Repository, forge: Forge, pull: PullRequest | None = None) -> str:
    """The remote that leads to the repository, or else its address."""
    urls, own = remote_urls(repo), f"{forge.api.server}/{forge.name}"
    for name, url in urls.items():
        if _identity(_on_the_web(url)) == _identity(own):
            return name
    # A path, or a host's alias, hides where it leads. A fork would not have this very pull request.
    for name in (name for name, url in urls.items() if not url.startswith(("http://", "https://"))):
        with contextlib.suppress(GitError):
            if pull is None or pull.head in refs_on(repo, name, forge.head_ref(pull.number)).values():
                return name
    return f"{own}.git"


def _forge(server: str, name: str, *, is_gitea: bool) -> Forge:
    if is_gitea and not _githubs_own_api(server):
        return gitea.Gitea(server, f"{server}/api/v1", name)
    return github.GitHub(server, _known_api(server) or f"{server}/api/v3", name)


def _known_api(server: str) -> str | None:
    if server == os.environ.get("GITHUB_SERVER_URL", "").rstrip("/") and os.environ.get("GITHUB_API_URL"):
        return os.environ["GITHUB_API_URL"].rstrip("/")
    return _githubs_own_api(server)


def _githubs_own_api(server: str) -> str | None:
    """Return the API's address for a server that GitHub runs. Those have a host of their own for it."""
    host = urlsplit(server).hostname or ""
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else None


def _on_the_web(url: str) -> str:
    if over_ssh := None if url.startswith(("http://", "https://", "file:")) else _OVER_SSH.fullmatch(url):
        return f"https://{over_ssh[1]}/{over_ssh[2]}"
    return re.sub(r"(?<=//)[^/]*@", "", url)


def _identity(url: str) -> tuple[str | None, list[str]]:
    """Whichever port and protocol lead there."""
    parts = urlsplit(url.lower())
    return parts.hostname, parts.path.rstrip("/").removesuffix(".git").split("/")[-2:]
