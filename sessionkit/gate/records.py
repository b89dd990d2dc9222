"""This module finds what a change does to records: the streams that it touches, and what it rewrites.

It also finds the reviews that a force push or a later commit has lost, and code hidden among records.
"""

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
from sessionkit.git.history import Commit, commit_ids
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.store.streams import read_records, read_streams, record_files, stream_named, streams_at


class Touched(NamedTuple):
    """These are the streams whose records a change adds, edits or removes."""

    streams: tuple[Stream, ...]  # Those that have not landed on the base.
    landed: tuple[Stream, ...]  # Those that have.
    rewrites: tuple[Rewrite, ...]  # The base's records that the change edits or removes.


def touched_by(repo: Repository, base: str | None, start: str | None, edits: list[Fingerprint]) -> Touched:
    """Return the streams that these edits to records touch. The edits are those since the commit `start`.

    Each stream is read as a merge would leave it, except that the base's records stay as the base has them.
    An edit to one of those is reported as a rewrite.
    """
    folders = {folder_of(edit.path) for edit in edits}
    on_base = record_files(repo, base, folders)
    at_start = on_base if start == base else record_files(repo, start, folders)
    files = at_start | on_base
    before = read_records(repo, {edit.path: files[edit.path] for edit in edits if edit.path in files})
    after = read_records(
        repo, {edit.path: edit.new for edit in edits if edit.path in before and edit.new != ABSENT}
    )

    rewrites = []
    for edit in edits:
        if edit.path not in before or before[edit.path].problems:  # What was unreadable may be repaired.
            files[edit.path] = edit.new
        elif edit.path not in after or after[edit.path].data != before[edit.path].data:
            source = base if edit.path in on_base else start
            rewrites.append(Rewrite(edit.path, edit.new == ABSENT, source or "", "the base has it"))

    streams = read_streams(repo, {path: version for path, version in files.items() if version != ABSENT})
    landed_folders = {stream.folder for stream in read_streams(repo, on_base) if is_final(stream)}
    return Touched(
        streams=tuple(stream for stream in streams if stream.folder not in landed_folders),
        landed=tuple(stream for stream in streams if stream.folder in landed_folders),
        rewrites=tuple(rewrites),
    )


def followed_by(repo: Repository, base: str | None, streams: Iterable[Stream]) -> tuple[Stream, ...]:
    """Return the streams on the base that these streams follow up."""
    if not base:
        return ()
    names = sorted({stream.header.follows for stream in streams if stream.header.follows})
    followed = (stream_named(repo, base, name) for name in names)
    return tuple(stream for stream in followed if stream)


def is_whole_and_finished(stream: Stream) -> bool:
    """Return whether a stream's records fit together, and say that its work may land."""
    return is_whole(stream) and position(stream).is_finished


def lost_findings(
    change: Change, earlier_heads: Sequence[str], touched: Touched, own_heads: Container[str] = ()
) -> list[Rewrite]:
    """Return a rewrite for each review with an open finding that the head has lost, while its work goes on.

    `earlier_heads` are where the branch has stood, oldest first. `own_heads` are those of this very pull
    request. Their findings stand, whatever has become of the work.
    """
    streams_at_head = (*touched.streams, *touched.landed)
    digests_at_head = {handoff.digest for stream in streams_at_head for handoff in stream.handoffs}
    files_at_head = {edit.path for edit in change.record_edits if edit.new != ABSENT}
    lost: dict[str, Rewrite] = {}
    for (commit, folder), who_has_it in _places_with_other_findings(change, earlier_heads).items():
        for stream in streams_at(change.repo, commit, [folder]):
            if not is_whole(stream):
                continue
            if not _work_goes_on(change, stream, touched, is_same_work=commit in own_heads):
                continue
            for finding in (*position(stream).fixes, *position(stream).pivots):
                review = finding.handoff
                if review.digest not in digests_at_head:
                    is_removed = review.file not in files_at_head
                    lost[review.file] = Rewrite(review.file, is_removed, commit, who_has_it)
    return list(lost.values())


def lost_approvals(change: Change, previous: str | None) -> tuple[tuple[Findings, str], ...]:
    """Return the acceptances that a push drops while their work goes on, each with a commit that has it.

    `previous` is where the pushed branch stood, or None if the branch is new.
    """
    if previous is None:
        return ()
    edits = differences(change.repo, previous, change.head, STREAMS)
    dropped = {edit.path for edit in edits if is_findings(edit.path) and edit.new == ABSENT}
    streams = streams_at(change.repo, previous, map(folder_of, dropped))
    on_base = record_files(change.repo, change.base, map(folder_of, dropped))
    lost = []
    for stream in streams:
        if not is_whole(stream) or change.edits.keys().isdisjoint(claimed(stream)):
            continue
        for review in position(stream).reviews:
            if review.file in dropped and review.file not in on_base and not review.has_objections:
                lost.append((review, previous))
    return tuple(lost)


def buried_edits(change: Change, policy: Policy, previous: str | None) -> tuple[tuple[str, str, bool], ...]:
    """Return the governed edits in commits whose subject says that they hold records.

    Each is given as the commit, the path, and whether that commit is the head. Commits that the pushed
    branch already had at `previous` are left out.
    """
    buried = [
        (commit.id, edit.path)
        for commit in change.commits
        if _is_a_commit_of_records(commit)
        for edit in commit.edits
        if policy.governs(edit.path)
    ]
    if buried and previous:
        new_commits = commit_ids(change.repo, [change.head], [previous])
        buried = [(commit, path) for commit, path in buried if commit in new_commits]
    return tuple((commit, path, commit == change.head) for commit, path in buried)


def _is_a_commit_of_records(commit: Commit) -> bool:
    return commit.subject.startswith(RECORD_COMMIT) and any(is_record(edit.path) for edit in commit.edits)


def _places_with_other_findings(change: Change, earlier_heads: Sequence[str]) -> dict[tuple[str, str], str]:
    """Return each commit and stream folder with findings that the head lacks, or has in another version.

    The value says, for a message, where that commit is.
    """
    version_at_head = {edit.path: edit.new for edit in change.record_edits}
    places = {}
    for commit in change.commits:
        for edit in commit.edits:
            if _adds_findings(edit) and version_at_head.get(edit.path) != edit.new:
                places[commit.id, folder_of(edit.path)] = "an earlier commit of this change has it"

    last_head_with = {}
    for head in earlier_heads:
        for edit in differences(change.repo, head, change.head, STREAMS):
            if is_findings(edit.path) and edit.old != ABSENT:
                last_head_with[edit.path] = head
    for path, head in last_head_with.items():
        places[head, folder_of(path)] = "the pushed branch has it"
    return places


def _work_goes_on(change: Change, stream: Stream, touched: Touched, *, is_same_work: bool) -> bool:
    """Return whether the change carries on with the work of an earlier copy of a stream.

    Findings may go when their work goes with them, or once their stream has been seen through.
    """
    if any(other.folder == stream.folder for other in touched.streams):
        return True
    if _has_finished_since(change, stream.folder):
        return False
    # Comparing versions too finds a claimed file that has been renamed.
    new_versions = {edit.new for edit in change.edits.values()} - {ABSENT}
    claims = claimed(stream).values()
    return is_same_work or any(claim.path in change.edits or claim.new in new_versions for claim in claims)


def _has_finished_since(change: Change, folder: str) -> bool:
    """Return whether a stream is finished on the base, or was at its last review in the change's commits."""
    last_review = None
    for commit in change.commits:
        if any(_adds_findings(edit) and folder_of(edit.path) == folder for edit in commit.edits):
            last_review = commit.id
    commits = [commit for commit in (last_review, change.base) if commit]
    copies = [stream for commit in commits for stream in streams_at(change.repo, commit, [folder])]
    return any(map(is_whole_and_finished, copies))


def _adds_findings(edit: Fingerprint) -> bool:
    return is_findings(edit.path) and edit.old == ABSENT
