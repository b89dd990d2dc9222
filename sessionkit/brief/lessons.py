"""What a stream has to teach later work, and the paths that it is about."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Findings, Handoff, Plan, Work
from sessionkit.discipline.ledger import Drop, Note
from sessionkit.discipline.stream import Stream
from sessionkit.output.handoff_view import with_reason

# Most telling first: what was wrong or has failed saves more time than what was chosen.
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


class Lesson(Struct, frozen=True):
    """`source` is the record that holds it. `note` is set where no handoff repeats it."""

    kind: str
    text: str
    why: str | None
    source: str
    note: Note | None = None

    @property
    def sentence(self) -> str:
        return f"{LABELS[self.kind]}: {with_reason(self.text, self.why)}"


def lessons_of(stream: Stream, beside: Iterable[Stream] = ()) -> list[Lesson]:
    """Most telling first. What a correction corrects, here or in a stream `beside` it, is left out."""
    notes = {note.id: note for note in stream.lines_of(Note)}
    corrected = {note.corrects for each in (stream, *beside) for note in each.lines_of(Note)}
    # A handoff is filled in from the notes, so it may repeat the corrected words.
    outranked = {note.text for note in notes.values() if note.id in corrected}
    found = [lesson for handoff in reversed(stream.handoffs_of(Handoff)) for lesson in _in(stream, handoff)]
    found += [
        Lesson("dropped", stream.header.title, line.reason, line.file or stream.folder)
        for line in stream.lines_of(Drop)
    ]
    for note in reversed(notes.values()):
        if note.kind in LABELS:
            lesson = Lesson(note.kind, note.text, note.why, source_of(stream, note), note)
            old = notes.get(note.corrects or "")
            found.append(replace(lesson, why=f'It replaces "{old.text}"') if old and not note.why else lesson)
    unique: dict[tuple[str, str], Lesson] = {}
    for lesson in found:
        if lesson.text not in outranked:
            unique.setdefault((lesson.kind, lesson.text), lesson)
    return sorted(unique.values(), key=lambda lesson: list(LABELS).index(lesson.kind))


def source_of(stream: Stream, note: Note) -> str:
    """The same before and after the line is committed."""
    return f"{stream.folder}/ledger#{note.id}"


def files_of(stream: Stream) -> list[str]:
    """Every path that it ever claimed, in rounds that were replaced too."""
    return sorted({change.path for work in stream.handoffs_of(Work) for change in stream.changes_of(work)})


def planned_paths(stream: Stream) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for plan in stream.handoffs_of(Plan) for path in plan.scope.paths))


def last_active(stream: Stream) -> str:
    return max((line.at for line in stream.lines), default=stream.header.at)


def last_handed_off(stream: Stream) -> str:
    return max((handoff.sealed.at for handoff in stream.handoffs), default=stream.header.at)


def origin_of(handoff: Handoff) -> str:
    sealed = handoff.sealed
    return f"The {handoff.kind} {'as merged by' if sealed.merges else 'from'} {sealed.by}"


def _in(stream: Stream, handoff: Handoff) -> Iterator[Lesson]:
    file = handoff.file
    yield from (Lesson("rejected", each.what, each.why, file) for each in handoff.rejected)
    if isinstance(handoff, Plan):
        if handoff not in position(stream).plans:
            return  # What a replaced plan decided, assumed or put off no longer holds.
        yield from (Lesson("deferred", text, None, file) for text in handoff.deferred)
        yield from (Lesson("assumption", text, None, file) for text in handoff.assumptions)
    yield from (Lesson("decision", each.what, each.why, file) for each in handoff.decided)
    for finding in handoff.findings if isinstance(handoff, Findings) else ():
        if finding.disposition != "fix":
            kind = "accepted" if finding.disposition == "accept" else "pivot"
            yield Lesson(
                kind, finding.what, finding.at if finding.evidence == AT_THAT_LINE else finding.evidence, file
            )
