"""A stream that goes on in memory, with the records that commands would have written.

Nothing in them is random, so reading a pull request twice gives the same files.
"""

from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Handoff, MoreChanges, Sealed
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import Line, Opening, Seal
from sessionkit.discipline.modes import is_before, modes_between
from sessionkit.discipline.stream import Header, Stream
from sessionkit.store import records


class Step(Struct):
    """A handoff that is still to be sealed. `key` tells it from the stream's others."""

    key: str
    draft: Handoff
    by: str
    at: str
    head: str
    lens: str | None = None
    edits: tuple[Fingerprint, ...] = ()
    authors: tuple[str, ...] = ()


class Transcript:
    """`source` is the address of the pull request."""

    def __init__(self, source: str, stream: Stream) -> None:
        self.source, self.stream, self.committed = source, stream, stream
        self.skip_reason = "It is a pull request."  # Why it has no plan, if it has none.
        self._commands: list[tuple[Stream, list[records.Encoded], list[Line]]] = []
        self._new: list[records.Encoded] = []

    @classmethod
    def beginning(cls, source: str, header: Header) -> "Transcript":
        new, folder = records.unchecked(header, "stream"), f"{STREAMS}/{header.at[:7]}/{header.stream}"
        transcript = cls(
            source, Stream(folder=folder, header=replace(new.record, file=f"{folder}/stream.yaml"))
        )
        transcript._new.append(new)
        transcript.committed = Stream(folder=folder, header=Header(stream=header.stream, title=header.title))
        return transcript

    @property
    def vouched(self) -> set[str]:
        return self.stream.digests - self.committed.digests

    def session_for(self, key: str) -> str:
        return short_id(self.source, self.stream.name, key)

    def add(self, step: Step) -> None:
        stream, at, mode, session = (
            self.stream,
            position(self.stream),
            step.draft.mode,
            self.session_for(step.key),
        )
        receives = tuple(handoff.digest for handoff in at.opens(mode))
        skips = modes_between(at.next, mode) if at.next and is_before(at.next, "execution") else ()
        shared: dict[str, Any] = {
            "session": session,
            "mode": mode,
            "by": step.by,
            "at": step.at,
            "head": step.head,
        }
        opening = Opening(
            id=f"{session}00",
            receives=receives,
            after=tuple(tip for tip in at.tips if tip not in receives),
            lens=step.lens,
            skips=skips,
            reason=self.skip_reason if skips else None,
            recorded_by=self.source,
            **shared,
        )
        opened = records.unchecked_line(stream.name, opening)
        first, *rest = records.in_files(step.edits)
        more = [records.unchecked(MoreChanges(stream=stream.name, changes=some), "changes") for some in rest]
        sealed = Sealed(
            stream=stream.name,
            session=session,
            by=step.by,
            at=step.at,
            opening=opened.digest,
            receives=receives,
            authors=step.authors,
            changes=first,
            more_changes=tuple(each.record.digest for each in more),
        )
        handoff = records.unchecked(replace(step.draft, sealed=sealed), step.draft.kind)
        seal = records.unchecked_line(
            stream.name, Seal(id=f"{session}01", handoff=handoff.record.digest, **shared)
        )
        # With a file's name, the rules take a record for one that is there, and not one being written.
        file = f"{stream.folder}/handoffs/{records.next_number(stream)}-{step.draft.kind}-{session}.yaml"
        self._commands.append((stream, [*self._new, *more, handoff], [opened, seal]))
        self._new = []
        self.stream = replace(
            stream,
            handoffs=(*stream.handoffs, replace(handoff.record, file=file)),
            more_changes=(*stream.more_changes, *(each.record for each in more)),
            lines=(*stream.lines, replace(opened, file=file), replace(seal, file=file)),
        )

    def files(self) -> dict[str, str]:
        """Those of what was added, each checked against its schema."""
        return {
            path: text
            for stream, new, lines in self._commands
            for path, text in records.new_files(
                replace(stream, lines=(*stream.lines, *lines)), new, lines
            ).items()
        }


def short_id(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]
