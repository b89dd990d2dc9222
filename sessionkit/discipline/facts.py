"""The facts that the rules are given. The gate and the commands gather them; the rules only read."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct

from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import on_top, position, under_way
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.policy import Policy, Purpose
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.scope import claimed, has_reached_execution, is_in_scope
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.weakenings import Weakening


class Rewrite(Struct, frozen=True):
    """A record that differs from its version in the commit `source`, where `relied_on_by` had it."""

    path: str
    removed: bool
    source: str
    relied_on_by: str


class Coverage(Struct, frozen=True, kw_only=True):
    """How the change compares with what was claimed."""

    loose: tuple[Fingerprint, ...] = ()  # Governed edits that no chain of claimed fingerprints explains.
    left_out: tuple[tuple[str, str], ...] = ()  # (stream, path): claimed, and not in the change.
    shared: tuple[str, ...] = ()  # Paths where the base has made some of the claimed hunks itself.
    routine: tuple[str, ...] = ()
    reverted: tuple[str, ...] = ()  # Streams that the change undoes exactly.
    lines: Mapping[str, int] = {}  # Measured sizes of streams that have no plan.


class Command(Struct, frozen=True):
    """A checker, or with `stream`, a check of that stream's contract."""

    name: str
    run: str
    timeout: int = 600
    stream: str | None = None


class Result(Struct, frozen=True):
    command: Command
    outcome: Literal["passed", "failed", "timed-out", "could-not-start"]
    status: int | None = None
    seconds: float = 0.0
    output: str = ""  # Only its end.
    remembered: bool = False  # It passed on the same files earlier, and was not run again.
    note: str = ""  # What the user must hear, whatever the outcome.

    @property
    def is_green(self) -> bool:
        return self.outcome == "passed"

    @property
    def ending(self) -> str:
        """How it ended, to follow the command's name in a sentence."""
        return {
            "passed": "passed",
            "failed": "was red when it last ran"
            if self.remembered
            else f"failed with exit status {self.status}",
            "timed-out": f"timed out after {self.command.timeout} s",
            "could-not-start": "could not start",
        }[self.outcome]


class Proof(Struct, frozen=True):
    """A contract's checks, or the checkers, on the change's tests with the rest of it taken out."""

    results: tuple[Result, ...]
    doubt: str = ""  # Why that shows little, either way.

    @property
    def stream(self) -> str | None:
        return self.results[0].command.stream

    @property
    def is_earned(self) -> bool:
        return not all(each.is_green for each in self.results)


class ForgeFacts(Struct, frozen=True, kw_only=True):
    """What is known of a change because it is a pull request, or several in a merge queue."""

    is_pull_request: bool = False
    url: str = ""  # The pull request that is judged, if it is just one.
    posts_status: bool = False  # Whether the command that judges it was asked to set the status.
    vouched: frozenset[str] = frozenset()  # The digests of the records that were built from the forge's word.
    objectors: tuple[str, ...] = ()  # The people whose request for changes stands.
    remarks: tuple[str, ...] = ()  # Why a review or a committed record does not count.
    lacks_approval: bool = False  # It needs a writer's Approve, whatever its records say.
    earlier_heads: tuple[str, ...] = ()  # Where its branch has stood, oldest first.
    own_heads: frozenset[str] = frozenset()  # Where it has stood since the pull request was opened.
    # The edits that a `routine` bot pushed. With None, the commits' authors decide, as with git alone.
    routine: tuple[Fingerprint, ...] | None = None
    # Whether an exact revert or a backport passes on the validation that the work had when it landed.
    reuses_validations: bool = True
    carried: frozenset[str] = frozenset()  # The folders of streams that only come or go with landed work.
    undone: tuple[Stream, ...] = ()  # What the records branch says that the pull request reverted.


class Facts(Struct, frozen=True, kw_only=True, dict=True):
    policy: Policy
    purpose: Purpose | None = None  # None when only records are judged.
    wants_warnings: bool = True  # An audit does not, which spares it most of the work.
    is_wip: bool = False  # A push that need not account for its loose edits.
    streams: tuple[Stream, ...] = ()  # Unlanded streams whose records the change touches.
    landed: tuple[Stream, ...] = ()  # Landed ones. A later policy never condemns them.
    followed: tuple[Stream, ...] = ()  # Those that `streams` follow up, for reference.
    backports: tuple[str, ...] = ()  # Those of `streams` that have landed elsewhere, and were read there.
    unpicked: tuple[Stream, ...] = ()  # Such streams that were backported, and that the change reverts.
    namesakes: tuple[Stream, ...] = ()  # Streams on the base that a handoff may have been copied from.
    forge: ForgeFacts = ForgeFacts()
    mailmap: Mapping[str, str] = {}
    changed: tuple[str, ...] = ()  # Every changed path that is not a record.
    new_records: frozenset[str] = frozenset()  # The record files that the change adds.
    gate_files: tuple[str, ...] = ()  # Changed workflows that call the gate.
    coverage: Coverage = Coverage()
    # What claims hold that is routine, a revert or a backport: its lines by path, and the paths that have
    # nothing else. They are worked out only for a stream that would be too large or too wide with them.
    excused_lines: Mapping[str, int] = {}
    excused_paths: frozenset[str] = frozenset()
    pinned_now: Mapping[str, str] = {}  # The head's version of each pinned path.
    rewrites: tuple[Rewrite, ...] = ()
    faults: tuple[Problem, ...] = ()  # Invalid files outside any stream, such as the policy.
    # Commit authors: by its name those of a stream, and by their digest those since some accepted claims.
    authors: Mapping[str, Iterable[str]] = {}
    lost_approvals: tuple[tuple[Findings, str], ...] = ()  # Each with a commit that has it.
    buried: tuple[tuple[str, str, bool], ...] = ()  # A commit of records, code in it, and whether it is last.
    signed: frozenset[str] = frozenset()  # Digests of the records whose signatures hold.
    trespass: tuple[tuple[Session, str], ...] = ()  # Governed paths that a read-only session changed.
    deletes: str | None = None  # A protected branch that would go, with work that no other has.
    results: tuple[Result, ...] = ()
    commands_pending: str = ""  # On a pull request, why the commands that are due have no result yet.
    proofs: tuple[Proof, ...] = ()
    weakenings: tuple[Weakening, ...] = ()
    command: Cure = NO_COMMAND  # The command line that is about to write, for a cure that adds a flag to it.

    @cached_property
    def active(self) -> tuple[Stream, ...]:
        """The streams that the laws apply to."""
        return tuple(under_way(filter(is_whole, self.streams)))

    @cached_property
    def landing(self) -> tuple[Stream, ...]:
        return tuple(stream for stream in self.active if position(stream).is_finished)

    @cached_property
    def governed(self) -> tuple[str, ...]:
        return tuple(path for path in self.changed if self.policy.governs(path))

    def loose_of(self, stream: Stream | None) -> list[Fingerprint]:
        """The unexplained edits that are this stream's to answer for. With None, those that are nobody's."""
        return self._loose_by_owner.get(stream.name if stream else None, [])

    def size_of(self, stream: Stream) -> int:
        """Return how many of a stream's lines need a review: as measured, or else as its claims say."""
        edits = claimed(stream)
        lines = self.coverage.lines.get(stream.name, sum(edit.lines for edit in edits.values()))
        return lines - sum(excused for path, excused in self.excused_lines.items() if path in edits)

    def stale_paths_of(self, stream: Stream) -> list[str]:
        """Return the paths where the change is not what the stream claims, if its claims were compared."""
        left_out = (path for name, path in self.coverage.left_out if name == stream.name)
        return [*(edit.path for edit in self.loose_of(stream)), *left_out]

    def is_worth_finding(self, warning: str) -> bool:
        return self.wants_warnings or dict(self.policy.rules).get(warning) == "error"

    def person(self, email: str) -> str:
        return person_behind(self.mailmap, email)

    def people(self, emails: Iterable[str]) -> set[str]:
        return set(map(self.person, emails))

    def is_operator(self, email: str) -> bool:
        return "*" in self.policy.operators or self.person(email) in self.people(self.policy.operators)

    @cached_property
    def _loose_by_owner(self) -> dict[str | None, list[Fingerprint]]:
        tops = {stream.name for stream in on_top(self.active)}

        def standing(stream: Stream, path: str) -> tuple[bool, ...]:
            is_going = not position(stream).is_finished
            may_make = has_reached_execution(stream) and is_in_scope(stream, path)
            return is_going and may_make, path in claimed(stream), may_make, stream.name in tops

        owned: dict[str | None, list[Fingerprint]] = {}
        for edit in self.coverage.loose:
            owner = max(self.active, key=lambda stream: standing(stream, edit.path), default=None)
            owned.setdefault(owner.name if owner else None, []).append(edit)
        return owned


def person_behind(mailmap: Mapping[str, str], email: str) -> str:
    """The one name for all of a person's emails, in any letter case."""
    return mailmap.get(email.casefold(), email.casefold())
