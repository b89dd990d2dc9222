"""This module finds the ways in which a handoff says too little for the session that has to work from it.

Each function that yields text yields the messages of the rule `thin-handoff`. `prose` judges single texts.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Check, Claims, Findings, Handoff, Plan
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.prose import (
    PLACEHOLDER_MARK,
    excerpt,
    is_placeholder,
    is_placeholder_command,
    normalized,
    reference_to_a_conversation,
    says_nothing,
    stems,
)
from sessionkit.discipline.stream import Session, Stream, cached_on_record

# The author did not write these fields, or did not write them for the reader.
_NOT_THE_AUTHORS = (
    *("sealed", "digest", "file", "extra"),
    *("id", "source", "by", "lens", "question", "finding", "quote"),
)
_NOT_PROSE = ("at", "reviewers", "withdraws", "paths", "pins", "run", "name", "confirmed", "disposition")
# In any other field one word can be the whole truth: `out: [Windows]`, `answer: No`.
_NEED_A_PHRASE = (
    "summary",
    "does",
    "findings.what",
    "findings.evidence",
    "items.changed",
    "items.not_changed",
)
_WORTH_PASSING_ON = {
    "rejected": "a rejected option",
    "question": "an open question",
    "assumption": "an assumption",
}

_LONG_FORM_TEXTS = 3  # A one-line command, such as `claim`, fills its fields with fewer distinct texts.
_MOST_EMPTY_PHRASES_SHOWN = 4
# A handoff is empty throughout if it has this many distinct empty texts, and they are this share of all.
_MANY_EMPTY_TEXTS = 3
_MOSTLY_EMPTY = 2 / 3
_SHARE_THAT_REPEATS = 3 / 4  # Of the stems of a finding, in its evidence.
_SHARE_THAT_COPIES = 4 / 5  # Of the texts of a handoff, in an earlier one.
_SHARE_THAT_MENTIONS = 2 / 5  # Of the stems of a note. It is low, since people reword what they pass on.


class Text(NamedTuple):
    """This is one text of a handoff. `field` is named as in the file: `scope.in`, `findings.evidence`."""

    field: str
    text: str

    @property
    def is_prose(self) -> bool:
        """Return whether the field holds sentences, and not a name, a path or a command."""
        return self.field.rpartition(".")[2] not in _NOT_PROSE

    @property
    def is_placeholder(self) -> bool:
        if self.field == "done_when.run":
            return is_placeholder_command(self.text)
        return is_placeholder(self.text) if self.is_prose else self.text.startswith(PLACEHOLDER_MARK)


def texts_of(handoff: Handoff, checks: tuple[Check, ...] = ()) -> list[Text]:
    """Return every text that the author wrote in the handoff, and in the checks of its contract."""
    return [*_texts_in_handoff(handoff), *_texts_in("done_when", checks)]


def first_fields(texts: list[Text]) -> list[Text]:
    """Return each distinct text once, with the first field that holds it."""
    fields = {text: field for field, text in reversed(texts)}
    return [Text(field, text) for text, field in reversed(fields.items())]


def is_worth_keeping(text: str) -> bool:
    """Return whether newer claims should repeat this text of the ones that they replace."""
    return not (is_placeholder(text) or says_nothing(text) or reference_to_a_conversation(text))


def is_long_form(handoff: Handoff) -> bool:
    """Return whether the handoff has several distinct texts, as one that was written from a template has."""
    return len(set(_prose_of(handoff))) >= _LONG_FORM_TEXTS


def empty_phrases(handoff: Handoff) -> Iterator[str]:
    """Yield one message if a field that needs a phrase says nothing, or if most of the handoff does."""
    prose = [entry for entry in texts_of(handoff) if entry.is_prose and not entry.is_placeholder]
    empty = [entry for entry in prose if says_nothing(entry.text) and not _says_there_is_none(entry)]
    has_many = len({entry.text for entry in empty}) >= _MANY_EMPTY_TEXTS
    if not (has_many and len(empty) / len(prose) >= _MOSTLY_EMPTY):
        empty = [entry for entry in empty if entry.field in _NEED_A_PHRASE]
    phrases = [f"{field} is {excerpt(text)}" for field, text in first_fields(empty)]
    if phrases:
        more = " and so on" if len(phrases) > _MOST_EMPTY_PHRASES_SHOWN else ""
        yield f"It says next to nothing: {', '.join(phrases[:_MOST_EMPTY_PHRASES_SHOWN])}{more}."


def repeated_evidence(handoff: Handoff) -> Iterator[str]:
    """Yield a message for each finding whose evidence only says the finding again."""
    if not isinstance(handoff, Findings):
        return
    for finding in handoff.findings:
        what, evidence = stems([finding.what]), stems([finding.evidence])
        if evidence and evidence <= what and len(evidence) / len(what) >= _SHARE_THAT_REPEATS:
            yield f"The evidence for {finding.id} only repeats it. Give an input, a command or a line."


def dangling_references(handoff: Handoff) -> Iterator[str]:
    """Yield a message for each distinct text that refers to a conversation which the reader was not in."""
    reported = set()
    for entry in texts_of(handoff):
        if (
            entry.is_prose
            and entry.text not in reported
            and (phrase := reference_to_a_conversation(entry.text))
        ):
            reported.add(entry.text)
            yield f'{entry.field} says "{phrase}", and the reader has only this handoff.'


def copied_plan(stream: Stream, handoff: Handoff) -> Iterator[str]:
    """Yield one message if the handoff is claims, and all that they say the change does is from a plan."""
    if isinstance(handoff, Claims):
        planned = {normalized(text) for plan in stream.handoffs_of(Plan) for text in _prose_of(plan)}
        if planned.issuperset(map(normalized, handoff.does)):
            yield "The claims only copy the plan. The validator needs to know what was built."


def copied_handoff(handoff: Handoff, others: Iterable[Stream]) -> Iterator[str]:
    """Yield one message if the handoff is mostly a copy of an earlier one in another stream."""
    if not is_long_form(handoff):
        return  # One-line forms repeat honestly, as in "Read the diff and ran the tests".
    texts = set(map(normalized, _prose_of(handoff)))
    for other in others:
        if other.header.poc or position(other).drop:
            continue  # Its work may well be going on here.
        for earlier in other.handoffs_of(type(handoff)):
            shared = texts.intersection(map(normalized, _prose_of(earlier)))
            if earlier.sealed.at <= handoff.sealed.at and len(shared) / len(texts) >= _SHARE_THAT_COPIES:
                yield f"It copies the {earlier.kind} of {other.name}."
                return


def omissions(stream: Stream, handoff: Handoff) -> Iterator[str]:
    """Yield a message for each rejected option, question or assumption that was logged and not passed on."""
    notes = _notes_behind(stream, handoff)
    worth_passing_on = [note for note in notes if note.kind in _WORTH_PASSING_ON]
    if not worth_passing_on:
        return
    so_far = [other for other in stream.handoffs if other is handoff or _precedes(stream, other, handoff)]
    passed_on = stems(entry.text for other in so_far for entry in texts_of(other))
    corrected = stream.corrected
    for note in worth_passing_on:
        if note.id not in corrected and not _mentions(passed_on, note) and not _is_settled(note, notes):
            yield f"The ledger has {_WORTH_PASSING_ON[note.kind]} that is left out: {excerpt(note.text)}"


def _prose_of(handoff: Handoff) -> list[str]:
    return [entry.text for entry in texts_of(handoff) if entry.is_prose]


@cached_on_record
def _texts_in_handoff(handoff: Handoff) -> list[Text]:
    return list(_texts_in("", handoff))


def _texts_in(field: str, value: object) -> Iterator[Text]:
    if isinstance(value, str):
        yield Text(field, value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts_in(field, item)
    elif isinstance(value, Struct):
        for key, item in zip(value.__struct_encode_fields__, astuple(value), strict=True):
            if key not in _NOT_THE_AUTHORS:
                yield from _texts_in(f"{field}.{key}" if field else key, item)


def _says_there_is_none(entry: Text) -> bool:
    """Return whether the text is "none" or "n/a", in a field where that is a proper answer."""
    return normalized(entry.text) in ("none", "n a") and entry.field not in _NEED_A_PHRASE


def _mentions(known_stems: set[str], note: Note) -> bool:
    subject = stems([note.text])
    return not subject or len(subject & known_stems) / len(subject) >= _SHARE_THAT_MENTIONS


def _is_settled(note: Note, notes: list[Note]) -> bool:
    """Return whether a later note has dealt with a question or an assumption. A rejected option stays so."""
    return note.kind != "rejected" and any(
        _mentions(stems([later.text, later.why or ""]), note)
        for later in notes
        if later.kind not in ("question", "assumption") and later.at >= note.at
    )


def _notes_behind(stream: Stream, handoff: Handoff) -> list[Note]:
    """Return the notes that the handoff should reflect.

    They are those of its session and of the sessions that it resumes, and those that its authors wrote
    outside any session since the handoff before.
    """
    session = stream.session_of(handoff)
    session_ids = {other.id for other in stream.sessions if other is session or _resumes(session, other)}
    since = max(
        (other.sealed.at for other in stream.handoffs if _precedes(stream, other, handoff)), default=""
    )
    return [
        note
        for note in stream.lines_of(Note)
        if note.session in session_ids
        or (note.mode is None and note.by in session.people and since < note.at <= handoff.sealed.at)
    ]


def _resumes(session: Session, other: Session) -> bool:
    """Return whether `session` takes up the task that its author left unfinished in `other`."""
    return (
        not other.handoff and other.opening.at <= session.opening.at and _task_of(other) == _task_of(session)
    )


def _task_of(session: Session) -> tuple[object, ...]:
    return session.mode, session.opening.lens, session.opening.receives, session.opening.by


def _precedes(stream: Stream, earlier: Handoff, later: Handoff) -> bool:
    return stream.history.follows(later.digest, earlier.digest)
