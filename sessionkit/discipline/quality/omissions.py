"""What the ledger knows and the handoff leaves out."""

from collections.abc import Iterator

from sessionkit.discipline.handoffs import Handoff
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.quality.texts import excerpt, texts_of
from sessionkit.discipline.quality.words import stems
from sessionkit.discipline.stream import Session, Stream

_WORTH_PASSING_ON = {
    "rejected": "a rejected option",
    "question": "an open question",
    "assumption": "an assumption",
}


def omissions(stream: Stream, handoff: Handoff) -> Iterator[str]:
    notes = _notes_behind(stream, handoff)
    if not any(note.kind in _WORTH_PASSING_ON for note in notes):
        return
    told = [each for each in stream.handoffs if each is handoff or _precedes(stream, each, handoff)]
    said = stems(text for each in told for _, text in texts_of(each))
    corrected = {note.corrects for note in stream.lines_of(Note)}
    for note in notes:
        if note.kind not in _WORTH_PASSING_ON or note.id in corrected or _speaks_of(said, note):
            continue
        answers = [
            each for each in notes if each.kind not in ("question", "assumption") and each.at >= note.at
        ]
        if note.kind == "rejected" or not any(_speaks_of(stems([each.text]), note) for each in answers):
            yield f"The ledger has {_WORTH_PASSING_ON[note.kind]} that is left out: {excerpt(note.text)}"


def _speaks_of(said: set[str], note: Note) -> bool:
    """Generous, since people reword a note when they pass it on."""
    subject = stems([note.text])
    return 5 * len(subject & said) >= 2 * len(subject)


def _notes_behind(stream: Stream, handoff: Handoff) -> list[Note]:
    """Those of its session, of the sittings that it resumes, and of its author between the two handoffs."""
    own = stream.session_of(handoff)
    sittings = {each.id for each in stream.sessions if each is own or _resumes(own, each)}
    since = max((each.sealed.at for each in stream.handoffs if _precedes(stream, each, handoff)), default="")
    return [
        note
        for note in stream.lines_of(Note)
        if note.session in sittings
        or (note.mode is None and note.by in own.people and since < note.at <= handoff.sealed.at)
    ]


def _resumes(session: Session, other: Session) -> bool:
    def place(each: Session) -> object:
        return each.mode, each.opening.lens, each.opening.receives, each.opening.by

    return not other.handoff and other.opening.at <= session.opening.at and place(other) == place(session)


def _precedes(stream: Stream, earlier: Handoff, later: Handoff) -> bool:
    return stream.history.follows(later.digest, earlier.digest)
