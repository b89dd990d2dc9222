"""Finished streams as the commands would have written them, made without running a command."""

import hashlib
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from sessionkit.discipline import handoffs, ledger
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.stream import Header
from sessionkit.store import codec
from sessionkit.store.documents import digest_of
from sessionkit.store.format_2 import Parts, line_id, packed
from sessionkit.store.hunks import digest_of as patch_digest
from sessionkit.store.hunks import hunks_of
from sessionkit.store.yaml_writer import to_yaml

BUILDER, REVIEWER = "builder@example.com", "reviewer@example.com"


class Step(NamedTuple):
    """One commit."""

    by: str
    subject: str
    files: dict[str, bytes]


class Story:
    """A planned change to some files. `sources` is the tree that it starts from, and is kept up to date."""

    def __init__(
        self, number: int, began: int, paths: list[str], sources: dict[str, bytes], format: int
    ) -> None:
        self.format = format
        self.number, self.clock, self.sources = number, began, sources
        self.before = {path: sources[path] for path in paths}
        self.name = f"tune-the-limit-of-job-{number}-{self._id('stream', 6)}"
        self.folder = f"{STREAMS}/{self._now()[:7]}/{self.name}"
        self.sessions = 0
        self.last = ""  # The digest of what the next session builds on.

    def steps(self, *, has_finding: bool) -> Iterator[Step]:
        yield self._plan()
        yield self._edit("limit")
        yield self._work(self._claims())
        if has_finding:
            finding = handoffs.Finding(
                f"Job {self.number} still waits for ever when its queue is closed.",
                "Closing the queue in the integration test leaves the worker running after 60 s.",
                "fix",
                id="F1",
            )
            yield self._findings(finding)
            answer = handoffs.Item(f"{self._session()}/F1", changed="The worker now stops on a closed queue.")
            yield self._edit("close")
            yield self._work(handoffs.Remediation(summary="A closed queue ends the wait.", items=(answer,)))
        yield self._findings()

    def skip(self, *, has_finding: bool) -> None:
        """Only its edits, which later streams start from."""
        for word in ("limit", "close")[: 1 + has_finding]:
            self._edit(word)

    def merge(self, base: str, commit: str) -> dict[str, bytes]:
        """What `record` adds on the records branch."""
        url, name = f"https://example.com/team/app/pull/{self.number + 1}", self._id("merge", 8)
        line = ledger.Merge(
            id=name, at=self._now(), by=BUILDER, session=ledger.ASIDE, url=url, commit=commit, base=base
        )
        data = packed(self.name, Parts(None, None, None, [self._batch([line])]))
        return {f"{self.folder}/ledger/{self.sessions + 1:02}-notes-{name}.yaml": to_yaml(data)}

    def _plan(self) -> Step:
        title = f"Tune the limit of job {self.number}"
        header = Header(stream=self.name, title=title, by=BUILDER, at=self._now(), target="main")
        files: dict[str, Any] = {}
        self.last = self._store(files, "stream.yaml", header)
        check = handoffs.Check("limit-is-set", f"grep -q limit_{self.number} {min(self.before)}")
        session = self._session(ahead=1)
        contract = handoffs.Contract(
            stream=self.name, session=session, checks=(check,), red_before=(check.name,)
        )
        plan = handoffs.Plan(
            summary=f"Give job {self.number} a limit of its own, so that a slow job cannot starve others.",
            assumptions=("Jobs share one pool of workers.", "No caller relies on the old default."),
            scope=handoffs.Scope(("A limit for this job",), ("Limits for other jobs",), tuple(self.before)),
            deferred=("Reading the limit from the settings file.",),
            invalid_if=("The pool is replaced by one process for each job.",),
            rejected=(handoffs.Choice("One global limit", "It would slow down the jobs that are quick."),),
            sealed=handoffs.Sealed(contract=self._store(files, f"contracts/01-{session}.yaml", contract)),
        )
        opening = ledger.Opening(after=(self.last,), skips=("exploration",), reason="The cause is known.")
        return self._sitting(BUILDER, opening, plan, files)

    def _edit(self, word: str) -> Step:
        for path in self.before:
            lines = self.sources[path].splitlines(keepends=True)
            lines[(self.number + len(word) * ord(word[0])) % len(lines)] = (
                f"{word}_{self.number} = 8\n".encode()
            )
            self.sources[path] = b"".join(lines)
        return Step(BUILDER, f"Set {word} {self.number}", {path: self.sources[path] for path in self.before})

    def _claims(self) -> handoffs.Claims:
        return handoffs.Claims(
            summary=f"Job {self.number} now takes at most eight workers.",
            does=("Caps the job at eight workers.", "Queues the rest in the order in which they came."),
            does_not=("Change the limit of any other job.",),
            scope="The job's module and its two callers.",
            decided=(handoffs.Choice("A limit of eight", "Throughput was flat above that in a load test."),),
        )

    def _work(self, work: handoffs.Work) -> Step:
        changes = tuple(
            Fingerprint(
                path,
                _version(old),
                _version(new),
                patch_digest(hunks),
                sum(len(each.removed + each.added) for each in hunks),
            )
            for path, old in self.before.items()
            for new in [self.sources[path]]
            for hunks in [hunks_of(old, new)]
        )
        sealed = handoffs.Sealed(authors=(BUILDER,), changes=changes)
        return self._sitting(BUILDER, ledger.Opening(receives=(self.last,)), replace(work, sealed=sealed), {})

    def _findings(self, *findings: handoffs.Finding) -> Step:
        handoff = handoffs.Findings(
            summary=f"Read the change to job {self.number}, and ran it under load.",
            examined=("The diff, line by line", "The job with 100 items queued"),
            findings=findings,
        )
        return self._sitting(REVIEWER, ledger.Opening(receives=(self.last,)), handoff, {})

    def _sitting(
        self, by: str, opening: ledger.Opening, handoff: handoffs.Handoff, files: dict[str, Any]
    ) -> Step:
        self.sessions += 1
        session, number = self._session(), f"{self.sessions:02}"

        def logged(line: ledger.Line) -> ledger.Line:
            self.clock += 300
            name = (self.format > 1 and line_id(session, line.event)) or self._id(f"line {self.clock}", 8)
            return replace(line, id=name, at=self._now(), by=by, session=session, mode=handoff.mode)

        lines = [logged(opening), logged(ledger.Note(text="The pool's lock is held while a job starts."))]
        sealed = replace(
            handoff.sealed,
            stream=self.name,
            session=session,
            by=by,
            at=self._now(),
            opening=codec.decode_lines(self._batch(lines[:1]), None)[0].digest,
            receives=opening.receives,
        )
        path = f"handoffs/{number}-{handoff.kind}-{session}.yaml"
        self.last = self._store(files, path, replace(handoff, sealed=sealed))
        lines.append(logged(ledger.Seal(handoff=self.last)))
        if self.format == 1:
            files[f"ledger/{number}-{handoff.mode}-{session}.yaml"] = self._batch(lines)
        else:
            parts = (files.get(each) for each in ("stream.yaml", f"contracts/01-{session}.yaml", path))
            files = {path: packed(self.name, Parts(*parts, [self._batch(lines)]))}
        written = {f"{self.folder}/{name}": to_yaml(data) for name, data in files.items()}
        return Step(by, f"chore(sessionkit): seal the {handoff.kind}", written)

    def _batch(self, lines: list[ledger.Line]) -> dict[str, Any]:
        return codec.encode_lines(self.name, lines)

    def _store(self, files: dict[str, Any], path: str, record: object) -> str:
        data = {"format": codec.FORMAT, **codec.encode(record)}
        files[path] = data
        return digest_of(data)

    def _session(self, ahead: int = 0) -> str:
        return self._id(f"session {self.sessions + ahead}", 6)

    def _id(self, purpose: str, length: int) -> str:
        return "k" + hashlib.sha1(f"{self.number} {purpose}".encode()).hexdigest()[: length - 1]

    def _now(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.clock))


def _version(content: bytes) -> str:
    return "100644 " + hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
