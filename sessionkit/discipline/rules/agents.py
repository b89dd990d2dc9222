"""Rules about subagents, and about credentials in the records."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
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
from sessionkit.discipline.rules.registry import Found, rule
from sessionkit.discipline.stream import Header, Stream

UNLAWFUL_LANE = "unlawful-lane"
_SECRET = "secret-in-record"
Record = Header | Handoff | Contract | Line
_AS_TYPED = {"extra": "x-", "checks": "done_when"}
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
def unlawful_lane(facts: Facts) -> Iterator[Found]:
    lanes = lanes_of(facts.policy)
    if not (lanes and lanes.models and facts.purpose):
        return
    for stream in facts.active:
        for receipt in stream.lines_of(Receipt):
            if (
                receipt.model == "unknown"
                or receipt.agent_type.startswith(HEADLESS)
                or _is_listed(lanes, receipt.model)
                or _is_corrected(stream, receipt)
            ):
                continue
            message = f"A {receipt.agent_type} subagent ran on {receipt.model}, which `lanes` does not list."
            fix = _correcting(stream, receipt, "why it ran on that model")
            yield Found(message, "Say why:", fix, receipt.file, stream, "warning")


def lanes_of(policy: Policy) -> Lanes | None:
    """A model that the policy names for a role is listed too."""
    lanes = policy.lanes
    return (
        replace(lanes, models=(*lanes.models, *dict(policy.models).values()))
        if lanes and lanes.models
        else lanes
    )


def lane_objection(lanes: Lanes, model: str, *, is_fork: bool) -> str | None:
    """What is wrong with a subagent that is about to start, and what to change. None when it may."""
    if is_fork and lanes.forks == "forbid":
        return "The policy forbids forks. Start a new subagent, and put all that it needs in its prompt."
    if not lanes.models or (_is_listed(lanes, model) if model else is_fork):  # A fork has its parent's model.
        return None
    wrong = f"The policy does not list the model {model}" if model else "This subagent names no model"
    listed = ", ".join(lanes.models)
    return f"{wrong}. Set `model`, in the call or in the subagent's definition, to one of: {listed}."


def _is_listed(lanes: Lanes, model: str) -> bool:
    """Tools take `sonnet` and report `claude-sonnet-4-5-20250929`, so a family or an undated id fits too."""
    name = model.casefold().partition("[")[0]
    names = {name, re.sub(r"[-@]\d{4}-?\d\d-?\d\d$", "", name), *re.findall(r"[a-z]+", name)}
    return any(fnmatchcase(each, listed.casefold()) for listed in lanes.models for each in names)


@rule(
    _SECRET,
    when="A record holds what looks like a credential.",
    why="Records are written once and pushed, so whoever can read the repository can read it for ever.",
    cure="Before it is committed, write it again without the credential. Afterwards no edit takes it out "
    "of git's history: revoke it, and log a correction that says so, or that it never was one. That leaves "
    "a warning.",
)
def secret_in_record(facts: Facts) -> Iterator[Found]:
    """No message or cure repeats the credential."""
    for stream in facts.streams:
        records: tuple[Record, ...] = (stream.header, *stream.handoffs, *stream.contracts, *stream.lines)
        for record in records:
            found = ((field, secret) for field, text in _texts(record) for secret in secrets.find(text))
            for field, secret in islice(found, 1):
                what = f"`{field}` holds what looks like {secret.kind}"
                if record.file:
                    yield from _committed(facts, stream, record, what)
                else:
                    yield _uncommitted(facts, stream, record, what)


def _committed(facts: Facts, stream: Stream, record: Record, what: str) -> Iterator[Found]:
    line = _line_for(stream, record)
    if line is None:
        yield Found(f"{what}.", "Revoke it, then:", RESTORE, record.file, stream)
    elif not _is_corrected(stream, line):
        advice = "No edit takes it out of git's history. Once it is revoked, or if it is not one, say so:"
        fix = _correcting(stream, line, "how it was revoked, or why it is not a credential")
        yield Found(f"{what}, and is committed.", advice, fix, record.file, stream)
    elif dict(facts.policy.rules).get(_SECRET) != "error":  # That would raise this to an error with no cure.
        message = f"{what}. A correction answers for it, and it is still in git's history."
        fix = Cure("sessionkit log --stream", stream.name)
        yield Found(message, "To read that:", fix, record.file, stream, "warning")


def _uncommitted(facts: Facts, stream: Stream, record: Record, what: str) -> Found:
    if secrets.find(str(facts.command)):
        return Found(
            f"{what}. It was not recorded.", "Leave it out:", verbatim(secrets.redact(str(facts.command)))
        )
    if isinstance(record, Line):
        pending = Shell(
            f'"$(git rev-parse --git-common-dir)"/sessionkit/waiting/{stream.name}/*-{record.id}.json'
        )
        advice = "Edit it out of the file that holds the line, or discard the line:"
        return Found(f"In a line that waits to be committed, {what}.", advice, Cure("rm", pending))
    advice = "Take it out of the draft, and run it again:"
    return Found(f"{what}. It was not recorded.", advice, facts.command or Cure("sessionkit handoff"))


def _texts(record: Record) -> Iterator[tuple[str, str]]:
    """Each text that a person gave, with the field that holds it."""
    for field in _given_in(type(record)):
        waiting = [getattr(record, field)]
        while waiting:
            if isinstance(value := waiting.pop(), str):
                yield _AS_TYPED.get(field, field), value
            elif isinstance(value, Struct):
                waiting += [getattr(value, name) for name in reversed(_given_in(type(value)))]
            elif value and isinstance(value, (tuple, list, dict)):
                waiting += reversed(value.items() if isinstance(value, dict) else value)


@cache
def _given_in(kind: Any) -> list[str]:
    return [name for name in kind.__struct_fields__ if name not in _WRITTEN_BY_US]


def _line_for(stream: Stream, record: Record) -> Line | None:
    """The ledger line that a correction of this record names: its own, its seal, or the stream's first."""
    if isinstance(record, Line):
        return record
    if isinstance(record, Header):
        return next((line for line in stream.lines_of(Opening) if record.digest in line.after), None)
    session = record.sealed.session if isinstance(record, Handoff) else record.session
    return next((line for line in stream.lines if line.session == session and line.event == "seal"), None)


def _is_corrected(stream: Stream, line: Line) -> bool:
    return any(note.kind == "correction" and note.corrects == line.id for note in stream.lines_of(Note))


def _correcting(stream: Stream, line: Line, prompt: str) -> Cure:
    on = ("--stream", stream.name)
    note = Cure("sessionkit note", Phrase(prompt), "--kind", "correction", "--corrects", line.id, *on)
    return note.then(Cure("sessionkit end", *on))
