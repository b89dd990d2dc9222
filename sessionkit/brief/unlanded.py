"""Finds every stream that has not landed, on any branch of this clone, and its newest records.

Several branches may hold copies of one stream. Records are only ever added, so the copy with the most files
is the newest:

    main          plan                        The plan was merged alone, so the stream is still open.
    retry         plan, claims                This is checked out.
    origin/retry  plan, claims, findings      This copy is read, and `ref` names origin/retry.

Old branches also keep streams that are over. Those are left out.
"""

from typing import NamedTuple

from msgspec import Struct

from sessionkit.brief.branch_records import Files, FilesByFolder, by_folder
from sessionkit.brief.catalogue import Catalogue, is_closed
from sessionkit.discipline.fold import position
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import name_of
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.stream import Stream
from sessionkit.gate.partial_streams import is_part_of_finished_stream
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import Ref
from sessionkit.store.streams import read_streams, record_files, streams_at
from sessionkit.work.workspace import Workspace


class Unlanded(Struct, frozen=True):
    """A stream that has not landed, and where its records are."""

    stream: Stream
    is_here: bool  # Whether what is checked out has the stream.
    ref: Ref | None = None  # The branch with its newest records. None if what is checked out has those.


class _Copy(NamedTuple):
    files: Files
    refs: list[Ref]  # The branches that have just these files. It is empty if HEAD has them.


class UnlandedSearch:
    """One search through a clone's branches.

    `catalogue` is that of the workspace's target. `added` is what `records_added` gives for the commits of
    the `refs` and for HEAD.
    """

    def __init__(
        self, workspace: Workspace, catalogue: Catalogue, refs: list[Ref], added: dict[str, FilesByFolder]
    ) -> None:
        self._workspace, self._repo = workspace, workspace.repo
        self._catalogue, self._refs, self._added = catalogue, refs, added

    def streams(self, written: Stream | None) -> dict[str, Unlanded]:
        """Return the unlanded streams by name. `written` stands in for the workspace's copy of its stream."""
        workspace = self._workspace
        here = {stream.folder: stream for stream in workspace.streams}
        if written:
            here[written.folder] = written
        unlanded = {folder: Unlanded(stream, is_here=True) for folder, stream in here.items()}

        copies = self._newest_copies()
        files = {path: version for copy in copies.values() for path, version in copy.files.items()}
        for stream in read_streams(self._repo, files):
            ref = _likeliest_branch(stream, copies[stream.folder].refs)
            if stream.folder in here:
                # `review` pushes past the checkout, so this very branch is often newer on its remote.
                is_behind = ref is not None and ref.branch == workspace.branch and not written
                newest = workspace.with_pending(stream) if is_behind else here[stream.folder]
                unlanded[stream.folder] = Unlanded(newest, is_here=True, ref=ref)
            elif stream.header.file and not self._is_over(stream, ref):
                unlanded[stream.folder] = Unlanded(workspace.with_pending(stream), ref is None, ref)
        return {name_of(folder): unlanded[folder] for folder in sorted(unlanded)}

    def _newest_copies(self) -> dict[str, _Copy]:
        """Return, by folder, the newest copy of each stream that the target lacks or has unfinished."""
        open_on_target = set(self._catalogue.folders("open"))
        on_branches = {folder for streams in self._added.values() for folder in streams}
        not_on_target = {folder for folder in on_branches - open_on_target if not self._is_on_target(folder)}
        folders = open_on_target | not_on_target
        on_target = by_folder(record_files(self._repo, self._catalogue.commit, open_on_target))
        on_head = by_folder(record_files(self._repo, self._workspace.head, folders))
        return {
            folder: self._newest_copy(folder, on_target.get(folder, {}), on_head.get(folder, {}))
            for folder in folders
        }

    def _newest_copy(self, folder: str, on_target: Files, on_head: Files) -> _Copy:
        copies: dict[Ref, Files] = {}
        for ref in self._refs:
            on_branch = self._added.get(ref.commit, {}).get(folder, {})
            if on_branch.keys() - on_target.keys():
                copies[ref] = on_branch | on_target
            elif on_target and self._is_target(ref):
                copies[ref] = on_target
        fullest = max(copies.values(), key=lambda files: (len(files), sorted(files)), default=on_target)
        if on_head and (fullest.keys() <= on_head.keys() or len(on_head) > len(fullest)):
            return _Copy(on_head, [])
        return _Copy(fullest, [ref for ref, files in copies.items() if files.keys() == fullest.keys()])

    def _is_target(self, ref: Ref) -> bool:
        return ref.branch == self._workspace.target and ref.commit == self._catalogue.commit

    def _is_on_target(self, folder: str) -> bool:
        return folder in self._catalogue.folders(f"name:{name_of(folder)}")

    def _is_over(self, stream: Stream, ref: Ref | None) -> bool:
        return (
            self._has_landed_on_another_target(stream)
            or self._was_reverted(stream, ref)
            or self._is_left_over(stream)
        )

    def _has_landed_on_another_target(self, stream: Stream) -> bool:
        workspace, target = self._workspace, stream.header.target
        if target == workspace.target or not workspace.policy.protects(target):
            return False
        tip = workspace.branches.tip(target)
        return tip is not None and any(map(is_closed, streams_at(self._repo, tip, [stream.folder])))

    def _was_reverted(self, stream: Stream, ref: Ref | None) -> bool:
        """Return whether the target once had the stream. Reverting a squash removes its records there."""
        tip = self._catalogue.commit
        if not (ref and tip and position(stream).is_finished) or self._is_on_target(stream.folder):
            return False
        return bool(commit_ids(self._repo, [tip], [ref.commit], under=[stream.folder], most=1))

    def _is_left_over(self, stream: Stream) -> bool:
        """Return whether these are a few records of a stream whose other records the target has removed."""
        workspace, tip = self._workspace, self._catalogue.commit
        if tip is None or is_whole(stream):
            return False
        return is_part_of_finished_stream(workspace.branches, workspace.policy, tip, stream)


def _likeliest_branch(stream: Stream, refs: list[Ref]) -> Ref | None:
    """Return the branch to send the reader to: one that the stream was worked on, and a local one if any.

    A branch that is stacked on the stream's own has all of its records too.
    """
    worked_on = {opening.branch for opening in stream.lines_of(Opening)}
    return min(
        refs,
        key=lambda ref: (ref.branch not in worked_on, ref.branch, ref.remote is not None, ref.name),
        default=None,
    )
