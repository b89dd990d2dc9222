"""Predicts which refs a `git push` would update, from its command line and without asking the remote."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.agents.calls import Call, options_and_operands
from sessionkit.git.config import setting
from sessionkit.git.refs import HEADS, TAGS, full_ref, push_destination, refs_under
from sessionkit.git.repository import Repository
from sessionkit.local.agents import UNKNOWN_TO_HOOK


class Push(NamedTuple):
    """One ref that a push would update."""

    remote: str | None  # None for a URL or a path.
    ref: str  # Its whole name on the remote.
    old: str | None  # The commit that this clone last saw there, if any.
    new: str


def pushes_of(repo: Repository, call: Call) -> Iterator[Push]:
    """Yield each ref that the call would move. Deletions are left out, and so are names that git lacks."""
    options, operands = options_and_operands(call)
    branch = repo.branch()
    names_a_destination = bool(operands) and UNKNOWN_TO_HOOK not in operands[0]
    destination = operands[0] if names_a_destination else _default_remote(repo, branch)
    remote = destination if setting(repo, f"remote.{destination}.url") else None

    refspecs = [word for word in operands[1:] if word != "tag"]
    if namespaces := _namespaces_sent_whole(options):
        refspecs += refs_under(repo, *namespaces)
    elif not refspecs:
        refspecs = [_default_refspec(repo, destination, branch)]
    for refspec in refspecs:
        if push := _push_of(repo, remote, refspec):
            yield push


def _namespaces_sent_whole(options: list[str]) -> list[str]:
    namespaces = []
    if {"--all", "--branches", "--mirror"}.intersection(options):
        namespaces.append(HEADS)
    if {"--tags", "--mirror"}.intersection(options):
        namespaces.append(TAGS)
    return namespaces


def _push_of(repo: Repository, remote: str | None, refspec: str) -> Push | None:
    source, _, target = refspec.lstrip("+").partition(":")
    # A name that only the shell can tell is, nearly always, the current branch's.
    source = "HEAD" if UNKNOWN_TO_HOOK in source else source
    target = "HEAD" if UNKNOWN_TO_HOOK in target else target
    new = repo.commit(source) if source else None
    if not new:
        return None
    ref = _target_ref(repo, source, target)
    if not ref:
        return None
    old = None
    if remote and ref.startswith(HEADS):
        old = repo.commit(f"refs/remotes/{remote}/{ref.removeprefix(HEADS)}")
    return None if old == new else Push(remote, ref, old, new)


def _default_remote(repo: Repository, branch: str | None) -> str:
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        if remote := setting(repo, key):
            return remote
    return "origin"


def _default_refspec(repo: Repository, remote: str, branch: str | None) -> str:
    prefix = f"refs/remotes/{remote}/"
    tracked = push_destination(repo, branch) if branch else ""
    return f"HEAD:{tracked.removeprefix(prefix)}" if tracked.startswith(prefix) else "HEAD"


def _target_ref(repo: Repository, source: str, target: str) -> str | None:
    """Return the whole name of the ref that `source:target` updates, or None if it names no ref."""
    if target.startswith("refs/"):
        return target
    source_ref = full_ref(repo, source)
    if target not in ("", "HEAD"):
        namespace = TAGS if source_ref.startswith(TAGS) else HEADS
        return namespace + target
    return source_ref if source_ref.startswith((HEADS, TAGS)) else None
