"""This module begins and names streams, and says whether an existing one can take more work."""

import re
import unicodedata

from sessionkit.discipline.advice import TITLE
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import on_top, position
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import Ending, Opening, Seal
from sessionkit.discipline.problems import Problem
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
_LONGEST_TITLE = 72
_ELLIPSIS = "..."


def begin(
    workspace: Workspace,
    title: str,
    *,
    request: str | None = None,
    follows: str | None = None,
    poc: bool = False,
    base: str | None = None,
) -> Changeset:
    """Return a changeset that begins a stream. If the branch has one under way, the new one is stacked on it.

    `base` is the branch that the work is for, or the commit where it begins.
    """
    followed = followed_stream(workspace, follows) if follows else None
    parent = _stream_to_stack_on(workspace, followed)
    target, began_at = workspace.target, workspace.start
    if base:
        began_at = merge_base(workspace.repo, commit_named(workspace.repo, base), workspace.head)
        target = _target_named_by(workspace, base) or target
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


def stream_to_continue(workspace: Workspace) -> Stream:
    """Return the current stream. Raises Refused if it has landed or was dropped, since that is final."""
    stream = workspace.stream
    if position(stream).drop:
        state = "was dropped"
    elif workspace.has_landed(stream):
        state = "has landed"
    else:
        return stream
    message = f"{stream.name} {state}, and is final."
    fix = Cure("sessionkit start --from", stream.name, *TITLE)
    raise Refused([Problem("illegal-transition", message, fix, "Begin a follow-up:", stream=stream.name)])


def is_cut_from(workspace: Workspace, stream: Stream) -> bool:
    """Return whether this branch adds work to a stream that was claimed on another, which still has it."""
    branch = workspace.branch
    home_branches = {line.branch for line in stream.lines if isinstance(line, Opening | Seal | Ending)}
    if not position(stream).claims or not branch or workspace.policy.protects(branch):
        return False
    # After a rename, the remote may still have this very branch under its old name.
    if branch in home_branches or home_branches & former_branch_names(workspace.repo, branch):
        return False
    if not _is_on_another_branch(workspace, stream, home_branches):
        return False
    return bool(workspace.coverage_of(stream).loose)


def followed_stream(workspace: Workspace, name: str) -> Stream:
    """Return the named stream, from this branch or its base. Raises SessionkitError if there is none."""
    for stream in workspace.streams:
        if stream.name == name:
            return stream
    for commit in (workspace.base, workspace.head):
        if committed := stream_named(workspace.repo, commit, name):
            return committed
    raise SessionkitError(f"There is no stream called {name} to follow. To see them:", Cure("sessionkit log"))


def stream_name(title: str) -> str:
    """Return a new name, such as retry-uploads-k3x9ab. Its random end keeps two clones from choosing one."""
    in_ascii = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", in_ascii))
    if len(slug) > _LONGEST_SLUG:
        end_of_last_whole_word = slug.rfind("-", 0, _LONGEST_SLUG + 1)
        slug = slug[:end_of_last_whole_word] if end_of_last_whole_word > 0 else slug[:_LONGEST_SLUG]
    return f"{slug or 'work'}-{random_id()}"


def title_from(text: str) -> str:
    """Return the text's first line, cut to the length of a title."""
    line = text.strip().splitlines()[0]
    if len(line) <= _LONGEST_TITLE:
        return line
    return line[: _LONGEST_TITLE - len(_ELLIPSIS)].rstrip() + _ELLIPSIS


def _stream_to_stack_on(workspace: Workspace, followed: Stream | None) -> Stream | None:
    """Return the branch's newest stream that is under way and has none on top of it, if there is one."""
    tops = on_top(workspace.facts(*workspace.streams).active)
    newest = max(tops, key=lambda stream: stream.header.at, default=None)
    if newest and followed and newest.name == followed.name and newest.header.poc:
        return None  # A promotion takes over the work of its proof of concept.
    return newest


def _is_on_another_branch(workspace: Workspace, stream: Stream, home_branches: set[str | None]) -> bool:
    """Return whether the stream is on a branch that its records name, or on a local one below HEAD."""
    repo = workspace.repo
    for ref in workspace.branches.refs:
        is_home = ref.branch in home_branches
        if not is_home and (ref.remote or ref.is_current):
            continue
        has_the_stream = bool(record_files(repo, ref.commit, [stream.folder]))
        if has_the_stream and (is_home or repo.is_ancestor(ref.commit, workspace.head)):
            return True
    return False


def _target_named_by(workspace: Workspace, base: str) -> str | None:
    """Return the branch that `base` names, if that is one to merge into.

    Return None for a commit, for this very branch, and for a branch with unlanded streams of its own.
    """
    branches = workspace.branches
    spellings = (base, *(base.removeprefix(f"{remote}/") for remote in branches.remotes))
    branch = next((name for name in spellings if branches.tip(name)), None)
    if branch is None or branch == workspace.branch:
        return None
    if workspace.policy.protects(branch):
        return branch
    its_records = differences(workspace.repo, workspace.start, commit_named(workspace.repo, base), STREAMS)
    return None if its_records else branch
