"""Collects what a stream has to teach later work: its decisions, its mistakes, and what it put off."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Finding, Findings, Handoff, Plan
from sessionkit.discipline.ledger import Drop, Note
from sessionkit.discipline.stream import Stream
from sessionkit.output.handoff_view import with_reason

# Each kind of lesson, the most telling first: what was wrong or failed saves more time than what was chosen.
LABELS: dict[str, str] = {
    "correction": "Correction",
    "dropped": "Dropped",
    "rejected": "Rejected",
    "pivot": "Given up in validation",
    "decision": "Decided",
    "accepted": "Accepted finding",
    "deferred": "Deferred",
    "assumption": "Assumed",
}
RANK_OF_KIND = {kind: rank for rank, kind in enumerate(LABELS)}


class Lesson(Struct, frozen=True):
    """One thing that a stream learned or chose."""

    kind: str  # A key of `LABELS`.
    text: str
    why: str | None
    source: str  # The record that holds it.
    is_only_a_note: bool = False  # No handoff repeats it, so a validator must not see it.

    @property
    def sentence(self) -> str:
        return f"{LABELS[self.kind]}: {with_reason(self.text, self.why)}"


def lessons_of(stream: Stream, others: Iterable[Stream] = ()) -> list[Lesson]:
    """Return the stream's lessons, the most telling kind first, and the newest first within a kind.

    One that was corrected, in this stream or in one of the `others`, is left out.
    """
    corrected_ids = {note.corrects for source in (stream, *others) for note in source.lines_of(Note)}
    # A handoff is filled in from the notes, so it may repeat the corrected words.
    corrected_texts = {note.text for note in stream.lines_of(Note) if note.id in corrected_ids}
    unique: dict[tuple[str, str], Lesson] = {}
    for lesson in _all_lessons(stream):
        if lesson.text not in corrected_texts:
            unique.setdefault((lesson.kind, lesson.text), lesson)
    return sorted(unique.values(), key=lambda lesson: RANK_OF_KIND[lesson.kind])


def source_of(stream: Stream, note: Note) -> str:
    """Return a name for where the note is, which is the same before and after it is committed."""
    return f"{stream.folder}/ledger#{note.id}"


def _all_lessons(stream: Stream) -> Iterator[Lesson]:
    for handoff in reversed(stream.handoffs_of(Handoff)):
        yield from _from_handoff(stream, handoff)
    for drop in stream.lines_of(Drop):
        yield Lesson("dropped", stream.header.title, drop.reason, drop.file or stream.folder)
    yield from _from_notes(stream)


def _from_handoff(stream: Stream, handoff: Handoff) -> Iterator[Lesson]:
    file = handoff.file
    yield from (Lesson("rejected", choice.what, choice.why, file) for choice in handoff.rejected)
    if isinstance(handoff, Plan):
        if handoff not in position(stream).plans:
            return  # What a replaced plan decided, assumed or put off no longer holds.
        yield from (Lesson("deferred", text, None, file) for text in handoff.deferred)
        yield from (Lesson("assumption", text, None, file) for text in handoff.assumptions)
    yield from (Lesson("decision", choice.what, choice.why, file) for choice in handoff.decided)
    if isinstance(handoff, Findings):
        yield from (
            _from_finding(finding, file) for finding in handoff.findings if finding.disposition != "fix"
        )


def _from_finding(finding: Finding, file: str) -> Lesson:
    kind = "accepted" if finding.disposition == "accept" else "pivot"
    why = finding.at if finding.evidence == AT_THAT_LINE else finding.evidence
    return Lesson(kind, finding.what, why, file)


def _from_notes(stream: Stream) -> Iterator[Lesson]:
    notes = {note.id: note for note in stream.lines_of(Note)}
    for note in reversed(notes.values()):
        if note.kind not in LABELS:
            continue
        why = note.why
        if not why and note.corrects in notes:
            why = f'It replaces "{notes[note.corrects].text}"'
        yield Lesson(note.kind, note.text, why, source_of(stream, note), is_only_a_note=True)
