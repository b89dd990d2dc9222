"""What a `git push` would send, worked out without asking the remote."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionkit.hosts.agents.calls import Call
from sessionkit.hosts.agents.git_options import split
from sessionkit.store.contexts import UNKNOWN
from sessionkit.store.git import Repository

_HEADS, _TAGS = "refs/heads/", "refs/tags/"


class Push(NamedTuple):
    """`old` is what this clone last saw of the ref. `remote` is None for a URL or a path."""

    remote: str | None
    ref: str
    old: str | None
    new: str


def pushes_of(repo: Repository, call: Call) -> Iterator[Push]:
    options, operands = split(call)
    branch = repo.branch()
    named = operands[0] if operands and UNKNOWN not in operands[0] else _default_remote(repo, branch)
    remote = named if repo.config(f"remote.{named}.url") else None
    specs = [word for word in operands[1:] if word != "tag"]
    whole = [_HEADS] if {"--all", "--branches", "--mirror"} & set(options) else []
    whole += [_TAGS] if {"--tags", "--mirror"} & set(options) else []
    specs += (repo.ask("for-each-ref", "--format=%(refname)", *whole) or "").split() if whole else []
    for spec in specs or ([] if whole else [_default_spec(repo, named, branch)]):
        # A name that only the shell can tell is, nearly always, the current branch's.
        source, _, target = ("HEAD" if UNKNOWN in side else side for side in spec.lstrip("+").partition(":"))
        new = repo.commit(source) if source else None
        ref = _target_ref(repo, source, target) if new else None
        if new and ref:
            seen = remote and ref.startswith(_HEADS)
            old = repo.commit(f"refs/remotes/{remote}/{ref.removeprefix(_HEADS)}") if seen else None
            if old != new:
                yield Push(remote, ref, old, new)


def _default_remote(repo: Repository, branch: str | None) -> str:
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return next(filter(None, map(repo.config, keys)), "origin")


def _default_spec(repo: Repository, remote: str, branch: str | None) -> str:
    prefix = f"refs/remotes/{remote}/"
    tracked = repo.ask("for-each-ref", "--format=%(push)", f"{_HEADS}{branch}") or ""
    return f"HEAD:{tracked.removeprefix(prefix)}" if tracked.startswith(prefix) else "HEAD"


def _target_ref(repo: Repository, source: str, target: str) -> str | None:
    if target.startswith("refs/"):
        return target
    own = repo.ask("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", source) or ""
    if target not in ("", "HEAD"):
        return (_TAGS if own.startswith(_TAGS) else _HEADS) + target
    return own if own.startswith((_HEADS, _TAGS)) else None
