"""This module defines the facts that the rules are given. The gate and the commands gather them from git."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from sessionkit.discipline.commands import Result
from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import on_top, position, under_way
from sessionkit.discipline.handoffs import Findings, Lens, is_a_login
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Line, Override
from sessionkit.discipline.owners import Dialect
from sessionkit.discipline.policy import Policy, Purpose
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.proofs import OldTests, Proof
from sessionkit.discipline.scope import claimed, has_reached_execution, is_in_scope
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.weakenings import Weakening


class Rewrite(Struct, frozen=True):
    """A rewrite is a record that was edited or removed after something had relied on it."""

    path: str
    removed: bool
    source: str  # A commit that has the record as it was.
    relied_on_by: str  # A clause that says what relied on it, to follow "though" in a message.


class Coverage(Struct, frozen=True, kw_only=True):
    """Coverage says how the change compares with what was claimed."""

    loose: tuple[Fingerprint, ...] = ()  # Governed edits that no chain of claimed fingerprints explains.
    left_out: tuple[tuple[str, str], ...] = ()  # (stream, path): claimed, and not in the change.
    shared: tuple[str, ...] = ()  # Paths where the base has made some of the claimed hunks itself.
    routine: tuple[str, ...] = ()  # Paths whose edits the policy's `routine` lets pass with no stream.
    reverted: tuple[str, ...] = ()  # Streams that the change undoes exactly.
    lines: Mapping[str, int] = {}  # The measured size of each stream that has no plan, by its name.
    # The paths that count toward no size, such as tests. They are looked for only in a change over the limit.
    uncounted: frozenset[str] = frozenset()

    def size_of(self, edits: Iterable[Fingerprint]) -> int:
        """Return how many lines of these edits count toward the policy's `small_change`."""
        return sum(edit.lines for edit in edits if edit.path not in self.uncounted)


class WantedLens(NamedTuple):
    """A pull request needs this lens, or these owners, for these paths, from `missing` more people."""

    lens: Lens
    paths: tuple[str, ...]
    missing: int
    is_openers_alone: bool = False  # Nobody but the opener owns the paths.


class Outstanding(Struct, frozen=True, kw_only=True):
    """This is what people still have to do on a pull request. It words a verdict, and decides none."""

    approvals: int = 0  # How many more people have to approve it.
    lenses: tuple[WantedLens, ...] = ()
    stale_approvers: tuple[str, ...] = ()  # Those whose approval would help, had it not been edited since.
    diff_since_approval: str = ""  # Since the oldest of their approvals.
    would_an_accept_help: bool = False  # An approver has pushed an edit, and the opener may write.
    has_an_empty_plan: bool = False  # The description has the heading, and nothing of its own under it.
    answers: tuple[str, ...] = ()  # Why a command or an approval did not do what its giver must expect.
    has_commands: bool = False  # Some comment holds one, and could be edited or deleted.


class ForgeFacts(Struct, frozen=True, kw_only=True):
    """These facts are known of a change because it is a pull request, or several in a merge queue."""

    is_pull_request: bool = False
    url: str = ""  # The pull request that is judged, if it is just one.
    dialect: Dialect | None = None  # How its forge reads a CODEOWNERS file.
    posts_status: bool = False  # Whether the command that judges it was asked to set the status.
    vouched: frozenset[str] = frozenset()  # The digests of the records that were built from the forge's word.
    objectors: tuple[str, ...] = ()  # The people whose request for changes stands.
    remarks: tuple[str, ...] = ()  # Why a review or a committed record does not count.
    lacks_approval: bool = False  # It needs a writer's Approve, whatever its records say.
    waived: frozenset[str] = frozenset()  # The checks that an operator has waived in a comment.
    outstanding: Outstanding = Outstanding()
    earlier_heads: tuple[str, ...] = ()  # Where its branch has stood, oldest first.
    own_heads: frozenset[str] = frozenset()  # Where it has stood since the pull request was opened.
    # The edits that a `routine` bot pushed. With None, the commits' authors decide, as with git alone.
    routine: tuple[Fingerprint, ...] | None = None
    # Whether an exact revert or a backport passes on the validation that the work had when it landed.
    reuses_validations: bool = True
    carried: frozenset[str] = frozenset()  # The folders of streams that only come or go with landed work.
    undone: tuple[Stream, ...] = ()  # What the records branch says that the pull request reverted.


class Facts(Struct, frozen=True, kw_only=True, dict=True):
    """The facts are all that the rules know about one change. A fact that nobody gathered is empty."""

    policy: Policy
    purpose: Purpose | None = None  # Whether a push or a merge is judged. It is None for records alone.
    wants_warnings: bool = True  # An audit does not, which spares it most of the work.
    is_wip: bool = False  # It is a push of work in progress, which need not account for its loose edits.

    # The streams.
    streams: tuple[Stream, ...] = ()  # Unlanded streams whose records the change touches.
    landed: tuple[Stream, ...] = ()  # Landed streams whose records it touches. No later policy condemns them.
    followed: tuple[Stream, ...] = ()  # The streams that `streams` follow up, for reference.
    backports: tuple[str, ...] = ()  # The names of those `streams` that have landed on another branch.
    reverted_backports: tuple[Stream, ...] = ()  # They were backported earlier, and the change reverts them.
    possibly_copied_from: tuple[Stream, ...] = ()  # Streams on the base that a handoff may be a copy from.
    forge: ForgeFacts = ForgeFacts()
    mailmap: Mapping[str, str] = {}  # Each person's main email, by any of theirs in lower case.

    # The change.
    changed: tuple[str, ...] = ()  # Every changed path that is not a record.
    new_records: frozenset[str] = frozenset()  # The record files that the change adds.
    gate_files: tuple[str, ...] = ()  # Changed workflows that call the gate.
    coverage: Coverage = Coverage()
    # What claims hold that is routine, a revert or a backport: its lines by path, and the paths that have
    # nothing else. They are worked out only for a stream that would be too large or too wide with them.
    excused_lines: Mapping[str, int] = {}
    excused_paths: frozenset[str] = frozenset()
    pinned_now: Mapping[str, str] = {}  # The head's version of each pinned path.

    # The evidence on who did what, and on what became of the records.
    rewrites: tuple[Rewrite, ...] = ()
    faults: tuple[Problem, ...] = ()  # Invalid files outside any stream, such as the policy.
    # The authors of commits. A stream's name gives those of all its work, and the digest of some accepted
    # claims gives those since then.
    authors: Mapping[str, Iterable[str]] = {}
    # The approvals that a forced push drops, each with a commit that still has it.
    lost_approvals: tuple[tuple[Findings, str], ...] = ()
    # (commit, path, whether the commit is the newest): a governed edit under a subject that is for records.
    edits_in_record_commits: tuple[tuple[str, str, bool], ...] = ()
    signed: frozenset[str] = frozenset()  # The digests of the records whose signatures hold.
    read_only_edits: tuple[tuple[Session, str], ...] = ()  # A read-only session, and a path that it changed.
    deletes: str | None = None  # A protected branch that would go, with work that no other has.

    # The checkers, the contracts and the tests.
    results: tuple[Result, ...] = ()
    commands_pending: str = ""  # On a pull request, why the commands that are due have no result yet.
    has_a_conflict: bool = False  # That is why, so only the author can help it.
    proofs: tuple[Proof, ...] = ()
    old_tests: OldTests = OldTests()
    weakenings: tuple[Weakening, ...] = ()

    command: Cure = NO_COMMAND  # The command line that is about to write, for a cure that adds a flag to it.

    @cached_property
    def active(self) -> tuple[Stream, ...]:
        """Return the streams that the laws apply to: those that are whole, and not dropped or promoted."""
        return tuple(under_way(filter(is_whole, self.streams)))

    @cached_property
    def landing(self) -> tuple[Stream, ...]:
        """Return the active streams that are finished, and so would land with the change."""
        return tuple(stream for stream in self.active if position(stream).is_finished)

    @cached_property
    def governed(self) -> tuple[str, ...]:
        """Return the changed paths that need a validation."""
        return tuple(path for path in self.changed if self.policy.governs(path))

    def loose_of(self, stream: Stream | None) -> list[Fingerprint]:
        """Return the unexplained edits that this stream answers for. For None, those that are nobody's."""
        return self._loose_by_owner.get(stream.name if stream else None, [])

    def size_of(self, stream: Stream) -> int:
        """Return how many of a stream's lines count toward its size: in the change, or else as claimed."""
        edits = claimed(stream)
        lines = self.coverage.lines.get(stream.name, self.coverage.size_of(edits.values()))
        return lines - sum(excused for path, excused in self.excused_lines.items() if path in edits)

    def stale_paths_of(self, stream: Stream) -> list[str]:
        """Return the paths where the change is not what the stream claims, if its claims were compared."""
        left_out = (path for name, path in self.coverage.left_out if name == stream.name)
        return [*(edit.path for edit in self.loose_of(stream)), *left_out]

    def is_worth_finding(self, warning: str) -> bool:
        """Return whether to look for this rule's warnings: they are wanted, or count as errors."""
        return self.wants_warnings or self.policy.level_of(warning) == "error"

    def person(self, email: str) -> str:
        """Return the one name for all of a person's emails."""
        return person_behind(self.mailmap, email)

    def people(self, emails: Iterable[str]) -> set[str]:
        """Return the distinct people behind these emails."""
        return set(map(self.person, emails))

    def is_by_an_operator(self, override: Override) -> bool:
        """Return whether the policy lets its giver override. Of a comment, the forge was asked that."""
        operators = self.policy.operators
        if self.is_from_a_comment(override) or "*" in operators:
            return True
        return self.person(override.by) in self.people(operators)

    def is_from_a_comment(self, line: Line) -> bool:
        """Return whether the ledger line was built from a command in a pull request's comment."""
        return line.digest in self.forge.vouched and is_a_login(line.by)

    @cached_property
    def _loose_by_owner(self) -> dict[str | None, list[Fingerprint]]:
        """Give each loose edit to the active stream that most likely made it, or to None if there is none."""
        tops_of_stacks = {stream.name for stream in on_top(self.active)}

        def likelihood(stream: Stream, path: str) -> tuple[bool, ...]:
            may_make_it = has_reached_execution(stream) and is_in_scope(stream, path)
            is_at_work_on_it = may_make_it and not position(stream).is_finished
            return is_at_work_on_it, path in claimed(stream), may_make_it, stream.name in tops_of_stacks

        by_owner: dict[str | None, list[Fingerprint]] = {}
        for edit in self.coverage.loose:
            owner = max(self.active, key=lambda stream: likelihood(stream, edit.path), default=None)
            by_owner.setdefault(owner.name if owner else None, []).append(edit)
        return by_owner


def person_behind(mailmap: Mapping[str, str], email: str) -> str:
    """Return the one name for all of a person's emails, in any letter case."""
    return mailmap.get(email.casefold(), email.casefold())
