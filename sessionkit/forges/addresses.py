"""This module tells from an address which forge and repository it names, and which git remote leads there."""

import contextlib
import os
import re
from urllib.parse import urlsplit

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.forges.gitea import Gitea
from sessionkit.forges.github_api import GitHub
from sessionkit.git.remotes import refs_on, remote_urls
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches

_SERVER_AND_NAME = r"(?P<server>https?://[^/@\s?#]+(?:/[\w.~-]+)*?)/(?P<name>[\w.-]+/[\w.-]+?)"
_PULL_REQUEST = re.compile(
    _SERVER_AND_NAME + r"/(?P<word>pulls?)/(?P<number>[1-9]\d{0,8})(?:[/?#].*)?", re.ASCII
)
_REPOSITORY = re.compile(_SERVER_AND_NAME + r"(?:\.git)?/?", re.ASCII)
_OVER_SSH = re.compile(r"(?:ssh://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+/|[:/])(?P<path>.+)", re.ASCII)
_WEB_SCHEMES = ("http://", "https://")
_GITEA_API_PATH = "/api/v1"
_GITHUB_ENTERPRISE_API_PATH = "/api/v3"


def pull_request_at(url: str) -> tuple[Forge, int]:
    """Return the repository and the number of the pull request at this address. Nothing is asked yet.

    GitHub writes `/pull/12` and Gitea `/pulls/12`. Raises SessionkitError for any other address.
    """
    parts = _PULL_REQUEST.fullmatch(url.strip())
    if not parts:
        raise SessionkitError(
            "That is not the address of a pull request. It looks like https://github.com/OWNER/REPO/pull/12, "
            "or on Gitea and Forgejo .../pulls/12, with no user name or password in it."
        )
    forge = _forge(parts["server"], parts["name"], is_gitea=parts["word"] == Gitea.pull_request_word)
    return forge, int(parts["number"])


def repository_at(url: str) -> Forge:
    """Return the repository at this web or ssh address. An unknown server is asked which forge it is.

    Raises SessionkitError if the address is not that of a repository.
    """
    parts = _REPOSITORY.fullmatch(_web_address(url.strip()))
    if not parts:
        raise SessionkitError(
            "That is not a repository on a forge. Give its address, as https://github.com/OWNER/REPO."
        )
    server, name = parts["server"], parts["name"]
    if api_url := _known_api(server):
        return _forge(server, name, is_gitea=api_url.endswith(_GITEA_API_PATH))
    gitea = _forge(server, name, is_gitea=True)
    if gitea.api.ask("/version").status == 404:
        return _forge(server, name, is_gitea=False)
    return gitea


def repository_of_clone(repo: Repository) -> Forge:
    """Return the repository that the clone's main remote leads to, as `repository_at` does."""
    remotes = Branches(repo).remotes
    return repository_at(remote_urls(repo).get(remotes[0], "") if remotes else "")


def remote_for(repo: Repository, forge: Forge, pull: PullRequest | None = None) -> str:
    """Return the name of the git remote that leads to the forge's repository, or if none does its address."""
    urls = remote_urls(repo)
    address = f"{forge.api.server}/{forge.name}"
    for name, url in urls.items():
        if _host_and_name(_web_address(url)) == _host_and_name(address):
            return name
    # A path, or a host's alias, hides where it leads. A fork would not have this very pull request.
    candidates = [name for name, url in urls.items() if not url.startswith(_WEB_SCHEMES)]
    for name in candidates:
        with contextlib.suppress(GitError):
            if pull is None or pull.head in refs_on(repo, name, forge.head_ref(pull.number)).values():
                return name
    return f"{address}.git"


def _forge(server: str, name: str, *, is_gitea: bool) -> Forge:
    if is_gitea and not _githubs_own_api(server):
        return Gitea(server, server + _GITEA_API_PATH, name)
    return GitHub(server, _known_api(server) or server + _GITHUB_ENTERPRISE_API_PATH, name)


def _known_api(server: str) -> str | None:
    """Return the API's address if this job's runner names it or GitHub runs the server, and else None."""
    runners_server = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    runners_api = os.environ.get("GITHUB_API_URL")
    if runners_api and server == runners_server:
        return runners_api.rstrip("/")
    return _githubs_own_api(server)


def _githubs_own_api(server: str) -> str | None:
    """Return the API's address for a server that GitHub runs. Those have a host of their own for it."""
    host = urlsplit(server).hostname or ""
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else None


def _web_address(url: str) -> str:
    """Return a remote's address with https in place of ssh, and without a user name or password."""
    if not url.startswith((*_WEB_SCHEMES, "file:")) and (ssh := _OVER_SSH.fullmatch(url)):
        return f"https://{ssh['host']}/{ssh['path']}"
    return re.sub(r"(?<=//)[^/]*@", "", url)


def _host_and_name(url: str) -> tuple[str | None, list[str]]:
    """Return a repository's host and OWNER/REPO, which are the same whichever port and protocol is used."""
    parts = urlsplit(url.lower())
    folders = parts.path.rstrip("/").removesuffix(".git").split("/")
    return parts.hostname, folders[-2:]
