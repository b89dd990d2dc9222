"""What a change does to records: the streams that it touches, and what it rewrites or loses."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from sessionkit.discipline.facts import Rewrite
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import is_final, position
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import RECORD_COMMIT, STREAMS, folder_of, is_findings, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.store.streams import read_records, read_streams, record_files, stream_named, streams_at


class Touched(NamedTuple):
    streams: tuple[Stream, ...]
    landed: tuple[Stream, ...]
    rewrites: tuple[Rewrite, ...]


def touched_by(
    repo: Repository,
    base: str | None,
    start: str | None,
    edits: list[Fingerprint],
    on_base: dict[str, str] | None = None,
) -> Touched:
    """`edits` are the changes to records since `start`. What the base has stays as the base has it."""
    folders = {folder_of(edit.path) for edit in edits}
    on_base = record_files(repo, base, folders) if on_base is None else on_base
    at_start = on_base if start == base else record_files(repo, start, folders)
    files, rewrites = at_start | on_base, []
    held = read_records(repo, {edit.path: files[edit.path] for edit in edits if edit.path in files})
    now = read_records(
        repo, {edit.path: edit.new for edit in edits if edit.path in held and edit.new != ABSENT}
    )
    for edit in edits:
        if edit.path not in held or held[edit.path].problems:  # What was unreadable may be repaired.
            files[edit.path] = edit.new
        elif edit.path not in now or now[edit.path].data != held[edit.path].data:
            source = base if edit.path in on_base else start
            rewrites.append(Rewrite(edit.path, edit.new == ABSENT, source or "", "the base has it"))
    streams = read_streams(repo, {path: version for path, version in files.items() if version != ABSENT})
    final = {each.folder for each in read_streams(repo, on_base) if is_final(each)}
    return Touched(
        tuple(stream for stream in streams if stream.folder not in final),
        tuple(stream for stream in streams if stream.folder in final),
        tuple(rewrites),
    )


def followed_by(repo: Repository, base: str | None, streams: Iterable[Stream]) -> tuple[Stream, ...]:
    """The streams on the base that these follow up."""
    names = sorted({stream.header.follows for stream in streams if stream.header.follows})
    return tuple(filter(None, (stream_named(repo, base, name) for name in names))) if base else ()


def lost_findings(
    change: Change, earlier_heads: Sequence[str], touched: Touched, own_heads: Container[str] = ()
) -> list[Rewrite]:
    """Return the open findings that the head has lost. `earlier_heads` are the branch's, oldest first.

    `own_heads` are those of this very pull request. Their findings stand, whatever has become of the work.
    """
    present = {
        handoff.digest for stream in (*touched.streams, *touched.landed) for handoff in stream.handoffs
    }
    at_head = {edit.path for edit in change.record_edits if edit.new != ABSENT}
    lost = {
        found.handoff.file: Rewrite(found.handoff.file, found.handoff.file not in at_head, source, reason)
        for (source, folder), reason in _sources(change, earlier_heads).items()
        for stream in streams_at(change.repo, source, [folder])
        if is_whole(stream) and _goes_on(change, stream, touched, is_same_work=source in own_heads)
        for found in (*position(stream).fixes, *position(stream).pivots)
        if found.handoff.digest not in present
    }
    return list(lost.values())


def lost_approvals(change: Change, previous: str | None) -> tuple[tuple[Findings, str], ...]:
    """What the pushed branch had accepted, of work that goes on without that record."""
    if previous is None:
        return ()
    edits = differences(change.repo, previous, change.head, STREAMS)
    gone = {edit.path for edit in edits if is_findings(edit.path) and edit.new == ABSENT}
    streams = streams_at(change.repo, previous, map(folder_of, gone))
    landed = record_files(change.repo, change.base, map(folder_of, gone))
    return tuple(
        (review, previous)
        for stream in streams
        if is_whole(stream) and claimed(stream).keys() & change.edits.keys()
        for review in position(stream).reviews
        if review.file in gone and review.file not in landed and not review.objects
    )


def buried_edits(change: Change, policy: Policy, previous: str | None) -> tuple[tuple[str, str, bool], ...]:
    """The governed edits in commits that say they hold records, unless those were pushed before."""
    found = [
        (commit.id, edit.path, commit.id == change.head)
        for commit in change.commits
        if commit.subject.startswith(RECORD_COMMIT) and any(is_record(edit.path) for edit in commit.edits)
        for edit in commit.edits
        if policy.governs(edit.path)
    ]
    new = commit_ids(change.repo, [change.head], [previous]) if found and previous else None
    return tuple(each for each in found if new is None or each[0] in new)


def _sources(change: Change, earlier_heads: Sequence[str]) -> dict[tuple[str, str], str]:
    """The commits, each with a stream's folder, that hold findings which the head has lost or altered."""
    now = {edit.path: edit.new for edit in change.record_edits}
    sources = {
        (commit.id, folder_of(edit.path)): "an earlier commit of this change has it"
        for commit in change.commits
        for edit in commit.edits
        if is_findings(edit.path) and edit.old == ABSENT and now.get(edit.path) != edit.new
    }
    last_held = {
        edit.path: head
        for head in earlier_heads
        for edit in differences(change.repo, head, change.head, STREAMS)
        if is_findings(edit.path) and edit.old != ABSENT
    }
    return sources | {(head, folder_of(path)): "the pushed branch has it" for path, head in last_held.items()}


def _goes_on(change: Change, stream: Stream, touched: Touched, *, is_same_work: bool) -> bool:
    """Findings may go when their work goes with them, or once their stream has been seen through."""
    if any(other.folder == stream.folder for other in touched.streams):
        return True
    reviews = [
        commit.id
        for commit in change.commits
        for edit in commit.edits
        if is_findings(edit.path) and edit.old == ABSENT and folder_of(edit.path) == stream.folder
    ]
    later = [
        each
        for place in (*reviews[-1:], change.base)
        if place
        for each in streams_at(change.repo, place, [stream.folder])
    ]
    has_ended = any(is_whole(each) and position(each).is_finished for each in later)
    versions = {edit.new for edit in change.edits.values()} - {ABSENT}  # They follow a file that was renamed.
    shares_a_file = any(
        edit.path in change.edits or edit.new in versions for edit in claimed(stream).values()
    )
    return not has_ended and (is_same_work or shares_a_file)
