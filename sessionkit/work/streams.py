"""Beginning a stream, under a name that no other session can choose."""

import re
import unicodedata

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import on_top, position
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.scope import has_reached_execution
from sessionkit.discipline.stream import Header, Stream
from sessionkit.gate.updates import commit_named
from sessionkit.git.trees import differences
from sessionkit.local.clock import now
from sessionkit.store.streams import stream_named
from sessionkit.work.changeset import Writing, random_id
from sessionkit.work.workspace import Desk

_LONGEST_SLUG = 32


def begin(
    desk: Desk, title: str, *, follows: str | None = None, poc: bool = False, base: str | None = None
) -> Writing:
    """A stream that begins on a branch which has another is stacked on it. `base` is a branch or a commit."""
    followed = followed_stream(desk, follows) if follows else None
    parent = _parent(desk)
    if parent and followed and parent.name == followed.name and parent.header.poc:
        parent = None  # A promotion takes over the work of its proof of concept.
    target, began_at = desk.target, desk.start
    if base:
        began_at = desk.repo.ask("merge-base", commit_named(desk.repo, base), desk.head)
        target = (_branch_named(desk, base) if _is_target(desk, base) else None) or target
    elif parent and has_reached_execution(parent) and not position(parent).claims:
        began_at = desk.head  # No fingerprints say where the parent's work ends.
    header = Header(
        stream=stream_name(title),
        title=title,
        by=desk.me,
        at=now(),
        target=target,
        began_at=began_at,
        follows=followed.name if followed else None,
        stacked_on=parent.name if parent else None,
        poc=poc,
    )
    return Writing.beginning(desk, header)


def followed_stream(desk: Desk, name: str) -> Stream:
    here = next((stream for stream in desk.streams if stream.name == name), None)
    if found := here or stream_named(desk.repo, desk.base, name) or stream_named(desk.repo, desk.head, name):
        return found
    raise SessionkitError(f"There is no stream called {name} to follow. To see them:", "sessionkit log")


def stream_name(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rpartition("-")[0] or slug[:_LONGEST_SLUG]
    return f"{slug or 'work'}-{random_id()}"


def title_from(text: str) -> str:
    line = text.strip().splitlines()[0]
    return line if len(line) <= 72 else line[:69].rstrip() + "..."


def _parent(desk: Desk) -> Stream | None:
    tops = on_top(desk.case(*desk.streams).active)
    return max(tops, key=lambda stream: stream.header.at, default=None)


def _is_target(desk: Desk, base: str) -> bool:
    """Whether `base` is a branch to merge into, and not a commit or a parent that is itself on its way."""
    name = _branch_named(desk, base)
    if name is None or name == desk.branch:
        return False
    return desk.policy.protects(name) or not differences(
        desk.repo, desk.start, commit_named(desk.repo, base), STREAMS
    )


def _branch_named(desk: Desk, revision: str) -> str | None:
    names = (revision, *(revision.removeprefix(f"{remote}/") for remote in desk.branches.remotes))
    return next((name for name in names if desk.branches.tip(name)), None)
