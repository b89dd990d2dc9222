"""These rules are about which models subagents run on, and about credentials in the records."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline import secrets
from sessionkit.discipline.cures import Cure, Phrase, Shell, verbatim
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.handoffs import Contract, Handoff
from sessionkit.discipline.integrity import RESTORE
from sessionkit.discipline.ledger import HEADLESS, Line, Note, Opening, Receipt
from sessionkit.discipline.policy import Lanes, Policy
from sessionkit.discipline.rules.registry import Breach, rule
from sessionkit.discipline.stream import Header, Stream

UNLAWFUL_LANE = "unlawful-lane"
_SECRET = "secret-in-record"
Record = Header | Handoff | Contract | Line
# A message names these fields as they are typed in a draft.
_AS_TYPED = {"extra": "x-", "checks": "done_when"}
# No person writes these fields, and a digest or a signature can look like a credential.
_WRITTEN_BY_US = {
    *("sealed", "pinned", "signature", "digest", "file", "id", "at", "session"),
    *("receives", "after", "handoff", "head", "began_at", "mode"),
}


@rule(
    UNLAWFUL_LANE,
    when="A subagent names no model, or one that `lanes` does not list, or is a forbidden fork. "
    "An agent's hook refuses to start it. The gate warns of one that has already run.",
    why="A subagent that names no model runs on its parent's, at any cost. A fork is not a fresh context.",
    cure="Start it again with a model from `lanes.models`, and not as a fork. For one that has already run, "
    "log a correction that says why.",
)
def unlawful_lane(facts: Facts) -> Iterator[Breach]:
    lanes = lanes_of(facts.policy)
    if not (lanes and lanes.models and facts.purpose):
        return
    for stream in facts.active:
        for receipt in stream.lines_of(Receipt):
            if receipt.model == "unknown" or receipt.agent_type.startswith(HEADLESS):
                continue  # Nothing is known of the first, and the second is no subagent.
            if _is_listed(lanes, receipt.model) or _is_corrected(stream, receipt):
                continue
            message = f"A {receipt.agent_type} subagent ran on {receipt.model}, which `lanes` does not list."
            fix = _correcting(stream, receipt, "why it ran on that model")
            yield Breach(message, "Say why:", fix, receipt.file, stream, "warning")


@rule(
    _SECRET,
    when="A record holds what looks like a credential.",
    why="Records are written once and pushed, so whoever can read the repository can read it for ever.",
    cure="Before it is committed, write it again without the credential. Afterwards no edit takes it out "
    "of git's history: revoke it, and log a correction that says so, or that it never was one. That leaves "
    "a warning.",
)
def secret_in_record(facts: Facts) -> Iterator[Breach]:
    # No message or cure may repeat the credential.
    for stream in facts.streams:
        records: tuple[Record, ...] = (stream.header, *stream.handoffs, *stream.contracts, *stream.lines)
        for record in records:
            what = _first_secret_in(record)
            if what is None:
                continue
            if record.file:
                yield from _committed_secret(facts, stream, record, what)
            else:
                yield _uncommitted_secret(facts, stream, record, what)


def lanes_of(policy: Policy) -> Lanes | None:
    """Return the policy's lanes, or None if it has none. A model that it names for a role is listed too."""
    lanes = policy.lanes
    if lanes is None or not lanes.models:
        return lanes
    return replace(lanes, models=(*lanes.models, *dict(policy.models).values()))


def lane_objection(lanes: Lanes, model: str, *, is_fork: bool) -> str | None:
    """Return what is wrong with a subagent that is about to start and what to change, or None if it may."""
    if is_fork and lanes.forks == "forbid":
        return "The policy forbids forks. Start a new subagent, and put all that it needs in its prompt."
    # A fork need not name a model, since it has its parent's.
    is_in_a_lane = _is_listed(lanes, model) if model else is_fork
    if not lanes.models or is_in_a_lane:
        return None
    wrong = f"The policy does not list the model {model}" if model else "This subagent names no model"
    listed = ", ".join(lanes.models)
    return f"{wrong}. Set `model`, in the call or in the subagent's definition, to one of: {listed}."


def _is_listed(lanes: Lanes, model: str) -> bool:
    """Return whether the lanes list the model.

    Tools take `sonnet` and report `claude-sonnet-4-5-20250929`, so a family or an undated id fits too.
    """
    full_id = model.casefold().partition("[")[0]  # An option may follow in brackets, as in `sonnet[1m]`.
    undated_id = re.sub(r"[-@]\d{4}-?\d\d-?\d\d$", "", full_id)
    names = {full_id, undated_id, *re.findall(r"[a-z]+", full_id)}
    return any(fnmatchcase(name, listed.casefold()) for listed in lanes.models for name in names)


def _first_secret_in(record: Record) -> str | None:
    """Return a clause that says which field holds what kind of credential, or None if none does."""
    for field in _typed_fields(type(record)):
        for text in _texts_in(getattr(record, field)):
            if credentials := secrets.find(text):
                return f"`{_AS_TYPED.get(field, field)}` holds what looks like {credentials[0].kind}"
    return None


def _committed_secret(facts: Facts, stream: Stream, record: Record, what: str) -> Iterator[Breach]:
    line = _line_to_correct(stream, record)
    if line is None:
        yield Breach(f"{what}.", "Revoke it, then:", RESTORE, record.file, stream)
    elif not _is_corrected(stream, line):
        advice = "No edit takes it out of git's history. Once it is revoked, or if it is not one, say so:"
        fix = _correcting(stream, line, "how it was revoked, or why it is not a credential")
        yield Breach(f"{what}, and is committed.", advice, fix, record.file, stream)
    elif facts.policy.level_of(_SECRET) != "error":  # That would raise this to an error with no cure.
        message = f"{what}. A correction answers for it, and it is still in git's history."
        fix = Cure("sessionkit log --stream", stream.name)
        yield Breach(message, "To read that:", fix, record.file, stream, "warning")


def _uncommitted_secret(facts: Facts, stream: Stream, record: Record, what: str) -> Breach:
    command_line = str(facts.command)
    if secrets.find(command_line):
        return Breach(
            f"{what}. It was not recorded.", "Leave it out:", verbatim(secrets.redact(command_line))
        )
    if isinstance(record, Line):
        pending = Shell(
            f'"$(git rev-parse --git-common-dir)"/sessionkit/waiting/{stream.name}/*-{record.id}.json'
        )
        advice = "Edit it out of the file that holds the line, or discard the line:"
        return Breach(f"In a line that waits to be committed, {what}.", advice, Cure("rm", pending))
    advice = "Take it out of the draft, and run it again:"
    return Breach(f"{what}. It was not recorded.", advice, facts.command or Cure("sessionkit handoff"))


def _texts_in(value: object) -> Iterator[str]:
    """Yield each text that a person gave in this value, however deep it lies."""
    waiting = [value]  # The next to look at is the last.
    while waiting:
        part = waiting.pop()
        if isinstance(part, str):
            yield part
        elif isinstance(part, Struct):
            waiting += [getattr(part, field) for field in reversed(_typed_fields(type(part)))]
        elif isinstance(part, dict):
            waiting += reversed(part.items())
        elif isinstance(part, (tuple, list)):
            waiting += reversed(part)


@cache
def _typed_fields(kind: Any) -> list[str]:
    return [name for name in kind.__struct_fields__ if name not in _WRITTEN_BY_US]


def _line_to_correct(stream: Stream, record: Record) -> Line | None:
    """Return the line that a correction of this record names: itself, its seal, or the first opening."""
    if isinstance(record, Line):
        return record
    if isinstance(record, Header):
        return next((line for line in stream.lines_of(Opening) if record.digest in line.after), None)
    session = record.sealed.session if isinstance(record, Handoff) else record.session
    return next((line for line in stream.lines if line.session == session and line.event == "seal"), None)


def _is_corrected(stream: Stream, line: Line) -> bool:
    return any(note.kind == "correction" and note.corrects == line.id for note in stream.lines_of(Note))


def _correcting(stream: Stream, line: Line, prompt: str) -> Cure:
    """Return the commands that log a correction of the line, and commit it."""
    on_stream = ("--stream", stream.name)
    note = Cure("sessionkit note", Phrase(prompt), "--kind", "correction", "--corrects", line.id, *on_stream)
    return note.then(Cure("sessionkit end", *on_stream))
