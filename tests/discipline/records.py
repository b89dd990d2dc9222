"""Streams built in memory, as records written by hand reach the gate. Nothing here checks a law."""

import itertools
from hashlib import sha256

from msgspec.structs import replace

from sessionkit.discipline.facts import Coverage, Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import (
    Check,
    Claims,
    Contract,
    Finding,
    Findings,
    Item,
    Plan,
    Remediation,
    Scope,
    Sealed,
    Synthesis,
)
from sessionkit.discipline.ledger import Drop, Note, Opening, Override, Refusal, Reversion, Seal
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Header, Stream

NOON = "2026-01-02T12:00:00Z"
POLICY = Policy(small_change=30, operators=("operator@example.com",))
CHECK = Check("retries", run="grep -q retry src/app.py")
SMALL = {"skips": ("exploration", "planning"), "reason": "It is a small change."}


def edit(path="src/app.py", new="b", lines=2, old="a"):
    return Fingerprint(path, f"100644 {old}", f"100644 {new}", f"patch {new}", lines)


def finding(disposition="fix", id="F1", **fields):
    return Finding("The cap is ignored.", "Seven attempts with cap=3.", disposition, id, **fields)


class Records:
    """One clone's view of a stream. Each step links to all that the clone has; `fork` makes another clone."""

    def __init__(self, name="retry-k3x9", **header):
        self.name = name
        self.folder = f".sessionkit/streams/2026-01/{name}"
        self.numbers = itertools.count(1)
        self.header = Header(
            stream=name, title="Retry", at=NOON, digest=self._digest(), file=self._file("stream"), **header
        )
        self.handoffs, self.contracts, self.lines = [], [], []
        self.is_writing = False

    @property
    def stream(self):
        return Stream(
            folder=self.folder,
            header=self.header,
            handoffs=tuple(self.handoffs),
            contracts=tuple(self.contracts),
            lines=tuple(self.lines),
        )

    @property
    def at(self):
        return position(self.stream)

    def fork(self):
        other = Records(self.name)
        other.header, other.numbers = self.header, self.numbers
        return other.merge(self)

    def merge(self, *others):
        for other, name in itertools.product(others, ("handoffs", "contracts", "lines")):
            records = getattr(self, name)
            known = {record.digest for record in records}
            records += [record for record in getattr(other, name) if record.digest not in known]
        return self

    def writing(self):
        """From here on, records are those that a command is about to commit."""
        self.is_writing = True
        return self

    def log(self, line, session=None, by=None):
        line = replace(
            line,
            id=f"l{next(self.numbers):03}",
            at=line.at or NOON,
            by=f"{by}@example.com" if by else session.by,
            session=session.session if session else f"s{next(self.numbers):03}",
            mode=session.mode if session else line.mode,
            digest=self._digest(),
            file=None if self.is_writing else self._file("ledger"),
        )
        self.lines.append(line)
        return line

    def open(self, mode, by=None, **fields):
        at = self.at
        links = {"receives": tuple(handoff.digest for handoff in at.received_by(mode)), "after": at.tips}
        return self.log(Opening(mode=mode, **{**links, **fields}), by=by or MODES[mode].role)

    def seal(self, opening, draft, **sealed):
        facts = {"by": opening.by, "at": opening.at, "opening": opening.digest, "receives": opening.receives}
        handoff = replace(
            draft,
            sealed=Sealed(stream=self.name, session=opening.session, **{**facts, **sealed}),
            digest=self._digest(),
            file="" if self.is_writing else self._file("handoffs"),
        )
        self.handoffs.append(handoff)
        self.log(Seal(handoff=handoff.digest), opening)
        return handoff

    def explore(self, says=None, **opening):
        draft = Synthesis(
            summary="Uploads fail on timeouts.",
            possibilities=("Retry in the client",),
            tensions=(),
            unknowns=(),
            frames=(),
        )
        return self.seal(self.open("exploration", **opening), replace(draft, **says or {}))

    def plan(self, checks=(CHECK,), pinned=(), says=None, sealed=None, session=None, **opening):
        if self.at.next == "exploration":
            opening = {"skips": ("exploration",), "reason": "The cause is known.", **opening}
        session = session or self.open("planning", **opening)
        contract = Contract(
            stream=self.name, session=session.session, checks=checks, pinned=pinned, digest=self._digest()
        )
        self.contracts.append(contract)
        draft = Plan(
            summary="Retry failed uploads with a capped backoff.",
            assumptions=(),
            scope=Scope(("Retrying on timeouts",), (), ("src/**",)),
            deferred=(),
            invalid_if=(),
        )
        return self.seal(session, replace(draft, **says or {}), contract=contract.digest, **sealed or {})

    def claim(self, *changes, text="Uploads are tried three times.", says=None, sealed=None, **opening):
        if self.at.next == "exploration":
            opening = {**SMALL, **opening}
        draft = Claims(summary=text, does=(text,), does_not=(), scope=text)
        session = opening.get("session") or self.open("execution", **opening)
        return self.seal(session, replace(draft, **says or {}), changes=changes or (edit(),), **sealed or {})

    def validate(self, *findings, text="Read the diff", says=None, sealed=None, **opening):
        draft = Findings(summary=text, examined=(text,), findings=findings)
        session = opening.get("session") or self.open("validation", **opening)
        return self.seal(session, replace(draft, **says or {}), **sealed or {})

    def resolve(self, *changes, items=None, says=None, **opening):
        draft = Remediation(summary="The cap holds now.", items=self.answers() if items is None else items)
        session = self.open("resolution", **opening)
        return self.seal(session, replace(draft, **says or {}), changes=changes or (edit(new="c"),))

    def answers(self):
        return tuple(Item(fix.reference, changed="The loop stops at the cap.") for fix in self.at.fixes)

    def fan_in(self, *parts, findings=None):
        parts = parts or self.at.unmerged
        sealed = {"merges": tuple(part.digest for part in parts)}
        how = {"sealed": sealed, "fan_in": True, "by": "merger"}
        if isinstance(parts[0], Plan):
            return self.plan(**how)
        if isinstance(parts[0], Synthesis):
            return self.seal(self.open("exploration", "merger", fan_in=True), parts[0], **sealed)
        if not isinstance(parts[0], Findings):
            changes = {change.path: change for part in parts for change in part.sealed.changes}
            return self.claim(*changes.values(), **how)
        kept = {
            part.reference(raised): replace(
                raised, by=part.sealed.by, lens=self.stream.session_of(part).opening.lens
            )
            for part in parts
            for raised in part.findings
        }
        carried = [
            replace(raised, id=f"F{number}", source=name)
            for number, (name, raised) in enumerate(kept.items(), 1)
        ]
        return self.validate(*(findings(carried) if findings else carried), **how)

    def note(self, session, kind, text, **fields):
        return self.log(Note(kind=kind, text=text, **fields), session)

    def refuse(self, handoff, question="Which errors are retried?"):
        return self.log(
            Refusal(after=self.at.tips, handoff=handoff.digest, questions=(question,)), by="receiver"
        )

    def back(self, mode):
        return self.log(Reversion(after=self.at.tips, to=mode, reason="A PUT is billed twice."), by="builder")

    def drop(self):
        return self.log(Drop(after=self.at.tips, reason="Nobody needs it."), by="builder")

    def override(self, *collapses, by="operator", **fields):
        usual = {
            "stream": self.name,
            "reason": "Checkout fails for every card.",
            "risks": ("Nobody read it.",),
        }
        return self.log(Override(collapses=collapses, **{**usual, **fields}), by=by)

    def _digest(self):
        return sha256(f"{self.name} {next(self.numbers)}".encode()).hexdigest()

    def _file(self, folder):
        return f"{self.folder}/{folder}/{next(self.numbers)}.yaml"


def case_of(*records, purpose="merge", policy=POLICY, loose=(), left_out=(), **fields):
    """The change is what the streams claim, and `loose`. As in the gate, only finished claims cover it."""
    streams = tuple(clone.stream for clone in records)
    claims = [(stream, edit) for stream in streams for edit in claimed(stream).values()]
    unvalidated = [edit for stream, edit in claims if not position(stream).is_finished and purpose]
    covered = {edit.path for stream, edit in claims if position(stream).is_finished}
    edits = {
        edit.path: edit for edit in (*(edit for edit in unvalidated if edit.path not in covered), *loose)
    }
    defaults = {
        "changed": tuple({edit.path: None for _, edit in claims} | dict.fromkeys(edits)),
        "coverage": Coverage(loose=tuple(edits.values()), left_out=left_out),
    }
    return Facts(policy=policy, purpose=purpose, streams=streams, **{**defaults, **fields})


def problems(*records, **fields):
    return problems_in(case_of(*records, **fields))


def errors(*records, **fields):
    return {problem.rule for problem in problems(*records, **fields) if problem.level == "error"}


def warnings(*records, **fields):
    return {problem.rule for problem in problems(*records, **fields) if problem.level == "warning"}


def policy(**fields):
    return replace(POLICY, **fields)
