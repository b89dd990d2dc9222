"""The streams whose records a change touches, as they will be once it has merged."""

from collections.abc import Iterable
from typing import NamedTuple

from sessionkit.discipline.case import Rewrite
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import is_final
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.stream import Stream
from sessionkit.store.git import Repository
from sessionkit.store.streams import read_records, read_streams, record_files, stream_named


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
