"""Beginning a stream, under a name that no other session can choose."""

import re
import unicodedata

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import on_top, position
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import Ending, Opening, Seal
from sessionkit.discipline.scope import has_reached_execution
from sessionkit.discipline.stream import Header, Stream
from sessionkit.gate.updates import commit_named
from sessionkit.git.refs import former_branch_names
from sessionkit.git.remotes import merge_base
from sessionkit.git.trees import differences
from sessionkit.store.streams import record_files, stream_named
from sessionkit.work.changeset import Changeset
from sessionkit.work.new_records import random_id
from sessionkit.work.workspace import Workspace

_LONGEST_SLUG = 32


def begin(
    workspace: Workspace,
    title: str,
    *,
    request: str | None = None,
    follows: str | None = None,
    poc: bool = False,
    base: str | None = None,
) -> Changeset:
    """A stream that begins on a branch which has another is stacked on it. `base` is a branch or a commit."""
    followed = followed_stream(workspace, follows) if follows else None
    parent = _parent(workspace)
    if parent and followed and parent.name == followed.name and parent.header.poc:
        parent = None  # A promotion takes over the work of its proof of concept.
    target, began_at = workspace.target, workspace.start
    if base:
        began_at = merge_base(workspace.repo, commit_named(workspace.repo, base), workspace.head)
        target = (_branch_named(workspace, base) if _is_target(workspace, base) else None) or target
    elif parent and has_reached_execution(parent) and not position(parent).claims:
        began_at = workspace.head  # No fingerprints say where the parent's work ends.
    header = Header(
        stream=stream_name(title),
        title=title,
        request=request,
        by=workspace.actor.email,
        at=workspace.now,
        target=target,
        began_at=began_at,
        follows=followed.name if followed else None,
        stacked_on=parent.name if parent else None,
        poc=poc,
    )
    return Changeset.beginning(workspace, header)


def is_cut_from(workspace: Workspace, stream: Stream) -> bool:
    """Whether this branch adds work to a stream that was claimed on another, which is still there."""
    repo, branch = workspace.repo, workspace.branch
    homes = {line.branch for line in stream.lines if isinstance(line, Opening | Seal | Ending)}
    if not position(stream).claims or not branch or branch in homes or workspace.policy.protects(branch):
        return False
    if homes & former_branch_names(repo, branch):  # The remote may still have it under the old name.
        return False
    is_there = any(
        record_files(repo, ref.commit, [stream.folder])
        and (ref.branch in homes or repo.is_ancestor(ref.commit, workspace.head))
        for ref in workspace.branches.refs
        if ref.branch in homes or not (ref.remote or ref.is_current)
    )
    return is_there and bool(workspace.coverage_of(stream).loose)


def followed_stream(workspace: Workspace, name: str) -> Stream:
    here = next((stream for stream in workspace.streams if stream.name == name), None)
    if (
        found := here
        or stream_named(workspace.repo, workspace.base, name)
        or stream_named(workspace.repo, workspace.head, name)
    ):
        return found
    raise SessionkitError(f"There is no stream called {name} to follow. To see them:", Cure("sessionkit log"))


def stream_name(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rpartition("-")[0] or slug[:_LONGEST_SLUG]
    return f"{slug or 'work'}-{random_id()}"


def title_from(text: str) -> str:
    line = text.strip().splitlines()[0]
    return line if len(line) <= 72 else line[:69].rstrip() + "..."


def _parent(workspace: Workspace) -> Stream | None:
    tops = on_top(workspace.facts(*workspace.streams).active)
    return max(tops, key=lambda stream: stream.header.at, default=None)


def _is_target(workspace: Workspace, base: str) -> bool:
    """Whether `base` is a branch to merge into, and not a commit or a parent that is itself on its way."""
    name = _branch_named(workspace, base)
    if name is None or name == workspace.branch:
        return False
    return workspace.policy.protects(name) or not differences(
        workspace.repo, workspace.start, commit_named(workspace.repo, base), STREAMS
    )


def _branch_named(workspace: Workspace, revision: str) -> str | None:
    names = (revision, *(revision.removeprefix(f"{remote}/") for remote in workspace.branches.remotes))
    return next((name for name in names if workspace.branches.tip(name)), None)
