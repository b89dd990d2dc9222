"""This module makes up the commits of a finished stream, far more quickly than the commands would.

No command writes format 1 any more, but repositories still hold it, so this can write both formats.
"""

import hashlib
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from sessionkit.discipline import handoffs, ledger
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.stream import Header
from sessionkit.store import codec
from sessionkit.store.documents import digest_of
from sessionkit.store.format_2 import Parts, line_id, packed
from sessionkit.store.hunks import hunks_of, patch_digest
from sessionkit.store.yaml_writer import to_yaml

BUILDER, REVIEWER = "builder@example.com", "reviewer@example.com"

_SECONDS_PER_LINE = 300  # Of the ledger.
_Data = dict[str, Any]


class Commit(NamedTuple):
    by: str
    subject: str
    files: dict[str, bytes]  # The new content of each file that it changes.

    @property
    def holds_records(self) -> bool:
        return any(map(is_record, self.files))


class StreamWriter:
    """The writer of one planned change to a few files. It edits them in `sources`, the whole tree."""

    def __init__(
        self, number: int, *, began: int, paths: list[str], sources: dict[str, bytes], file_format: int
    ) -> None:
        self.number = number
        self.clock = began  # In seconds. It moves on with each line of the ledger.
        self._format = file_format
        self._sources = sources
        self._originals = {path: sources[path] for path in paths}
        self._name = f"tune-the-limit-of-job-{number}-{self._id_for('stream', 6)}"
        self._folder = f"{STREAMS}/{time.strftime('%Y-%m', time.gmtime(began))}/{self._name}"
        self._sessions = 0  # How many are sealed.
        self._last_handoff = ""  # Its digest.

    def commits(self, *, has_finding: bool) -> Iterator[Commit]:
        """Yield the plan, the work, the claims and the validation, with a round of fixes if `has_finding`."""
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
            review = self._session_id(self._sessions)
            answer = handoffs.Item(f"{review}/F1", changed="The worker now stops on a closed queue.")
            yield self._edit("close")
            yield self._work(handoffs.Remediation(summary="A closed queue ends the wait.", items=(answer,)))
        yield self._findings()

    def merge_record(self, base: str, commit: str) -> dict[str, bytes]:
        """Return the file that `record` adds on the records branch for a merge of `commit` onto `base`."""
        url, name = f"https://example.com/team/app/pull/{self.number + 1}", self._id_for("merge", 8)
        line = ledger.Merge(
            id=name, at=self._now(), by=BUILDER, session=ledger.ASIDE, url=url, commit=commit, base=base
        )
        data = packed(self._name, Parts(None, None, None, [codec.encode_lines(self._name, [line])]))
        return {f"{self._folder}/ledger/{self._sessions + 1:02}-notes-{name}.yaml": to_yaml(data)}

    def _plan(self) -> Commit:
        title = f"Tune the limit of job {self.number}"
        header = _data_of(Header(stream=self._name, title=title, by=BUILDER, at=self._now(), target="main"))
        check = handoffs.Check("limit-is-set", f"grep -q limit_{self.number} {min(self._originals)}")
        contract = _data_of(
            handoffs.Contract(
                stream=self._name, session=self._session_id(1), checks=(check,), red_before=(check.name,)
            )
        )
        plan = handoffs.Plan(
            summary=f"Give job {self.number} a limit of its own, so that a slow job cannot starve others.",
            assumptions=("Jobs share one pool of workers.", "No caller relies on the old default."),
            scope=handoffs.Scope(
                ("A limit for this job",), ("Limits for other jobs",), tuple(self._originals)
            ),
            deferred=("Reading the limit from the settings file.",),
            invalid_if=("The pool is replaced by one process for each job.",),
            rejected=(handoffs.Choice("One global limit", "It would slow down the jobs that are quick."),),
            sealed=handoffs.Sealed(contract=digest_of(contract)),
        )
        opening = ledger.Opening(
            after=(digest_of(header),), skips=("exploration",), reason="The cause is known."
        )
        return self._session(BUILDER, opening, plan, header=header, contract=contract)

    def _edit(self, word: str) -> Commit:
        """Replace one line in each of the stream's files. Which line depends on the stream and the word."""
        for path in self._originals:
            lines = self._sources[path].splitlines(keepends=True)
            index = (self.number + len(word) * ord(word[0])) % len(lines)
            lines[index] = f"{word}_{self.number} = 8\n".encode()
            self._sources[path] = b"".join(lines)
        edited = {path: self._sources[path] for path in self._originals}
        return Commit(BUILDER, f"Set {word} {self.number}", edited)

    def _claims(self) -> handoffs.Claims:
        return handoffs.Claims(
            summary=f"Job {self.number} now takes at most eight workers.",
            does=("Caps the job at eight workers.", "Queues the rest in the order in which they came."),
            does_not=("Change the limit of any other job.",),
            scope="The job's module and its two callers.",
            decided=(handoffs.Choice("A limit of eight", "Throughput was flat above that in a load test."),),
        )

    def _work(self, work: handoffs.Work) -> Commit:
        changes = tuple(_fingerprint(path, old, self._sources[path]) for path, old in self._originals.items())
        claimed = replace(work, sealed=handoffs.Sealed(authors=(BUILDER,), changes=changes))
        return self._session(BUILDER, ledger.Opening(receives=(self._last_handoff,)), claimed)

    def _findings(self, *findings: handoffs.Finding) -> Commit:
        review = handoffs.Findings(
            summary=f"Read the change to job {self.number}, and ran it under load.",
            examined=("The diff, line by line", "The job with 100 items queued"),
            findings=findings,
        )
        return self._session(REVIEWER, ledger.Opening(receives=(self._last_handoff,)), review)

    def _session(
        self,
        by: str,
        opening: ledger.Opening,
        handoff: handoffs.Handoff,
        *,
        header: _Data | None = None,
        contract: _Data | None = None,
    ) -> Commit:
        """Return the commit of a whole session: its opening, a note, the handoff and the seal."""
        self._sessions += 1
        session = self._session_id(self._sessions)

        def logged(line: ledger.Line) -> ledger.Line:
            self.clock += _SECONDS_PER_LINE
            derived_id = line_id(session, line.event) if self._format == 2 else None
            name = derived_id or self._id_for(f"line {self.clock}", 8)
            return replace(line, id=name, at=self._now(), by=by, session=session, mode=handoff.mode)

        opened = logged(opening)
        note = logged(ledger.Note(text="The pool's lock is held while a job starts."))
        [opened_with_digest] = codec.decode_lines(codec.encode_lines(self._name, [opened]))
        sealed = replace(
            handoff.sealed,
            stream=self._name,
            session=session,
            by=by,
            at=self._now(),
            opening=opened_with_digest.digest,
            receives=opening.receives,
        )
        handoff_data = _data_of(replace(handoff, sealed=sealed))
        self._last_handoff = digest_of(handoff_data)
        seal = logged(ledger.Seal(handoff=self._last_handoff))
        parts = Parts(header, contract, handoff_data, [codec.encode_lines(self._name, [opened, note, seal])])
        return Commit(by, f"chore(sessionkit): seal the {handoff.kind}", self._files_of(handoff, parts))

    def _files_of(self, handoff: handoffs.Handoff, parts: Parts) -> dict[str, bytes]:
        """Return the newest session's records: one file in format 2, and one for each part in format 1."""
        number, session = f"{self._sessions:02}", self._session_id(self._sessions)
        handoff_file = f"handoffs/{number}-{handoff.kind}-{session}.yaml"
        files: dict[str, _Data | None]
        if self._format == 2:
            files = {handoff_file: packed(self._name, parts)}
        else:
            files = {
                "stream.yaml": parts.header,
                f"contracts/{number}-{session}.yaml": parts.contract,
                handoff_file: parts.handoff,
                f"ledger/{number}-{handoff.mode}-{session}.yaml": parts.batches[0],
            }
        return {f"{self._folder}/{name}": to_yaml(data) for name, data in files.items() if data}

    def _session_id(self, number: int) -> str:
        return self._id_for(f"session {number}", 6)

    def _id_for(self, purpose: str, length: int) -> str:
        """Return an id that is the same in every run. It begins with a letter, so YAML takes it for text."""
        return "k" + hashlib.sha1(f"{self.number} {purpose}".encode()).hexdigest()[: length - 1]

    def _now(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.clock))


def _data_of(record: object) -> _Data:
    return {"format": codec.FORMAT, **codec.encode(record)}


def _fingerprint(path: str, old: bytes, new: bytes) -> Fingerprint:
    hunks = hunks_of(old, new)
    lines = sum(len(hunk.removed + hunk.added) for hunk in hunks)
    return Fingerprint(path, _version_of(old), _version_of(new), patch_digest(hunks), lines)


def _version_of(content: bytes) -> str:
    """Return the mode and the object id that git gives a plain file with this content."""
    return "100644 " + hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
