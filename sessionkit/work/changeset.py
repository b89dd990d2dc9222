"""A changeset holds the records that one command adds to one stream, judges them, and stores them.

It judges them by the gate's own rules, and refuses only what is newly wrong. So a problem that the branch
had before never blocks the command that would put it right.

    changeset = Changeset(workspace, stream)
    changeset.log(Drop(...))
    changeset.commit("Drop")      # Or `keep_pending`, for lines that can wait for the next commit.
"""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from sessionkit.discipline.errors import Refused
from sessionkit.discipline.facts import Coverage, Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.layout import RECORD_COMMIT
from sessionkit.discipline.ledger import ASIDE, Closing, Line, Opening, Seal
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import RULES, at_policy_level, enforced, problems_in
from sessionkit.discipline.stream import Header, Session, Stream
from sessionkit.local import pending, sessions
from sessionkit.local.journal import Transaction
from sessionkit.store.codec import encode_lines
from sessionkit.store.signatures import sign
from sessionkit.work.new_records import NewRecords, new_stream, random_id
from sessionkit.work.workspace import Workspace

L = TypeVar("L", bound=Line)
# A record that breaks one of these can never be put right, so `enforce: warn` does not let it be written.
_RULES_BEYOND_REPAIR = (
    "invalid-record",
    "missing-handoff",
    "illegal-transition",
    "missing-fan-in",
    "refused-handoff",
    "secret-in-record",
    "invalid-override",
)
_COMMIT_BODY_WIDTH = 72


class Written(NamedTuple):
    """What a command has written."""

    stream: Stream  # With the new records in it.
    session: Session | None  # The one that was last written to.
    files: tuple[str, ...]  # The new files. There are none if the lines are only pending.
    warnings: tuple[Problem, ...]
    suggested: tuple[str, ...] = ()  # The paths that the validator has edited since the claims.


class Changeset:
    """The records that one command adds to one stream. Nothing is stored until `commit` or `keep_pending`."""

    def __init__(self, workspace: Workspace, stream: Stream) -> None:
        self.workspace = workspace
        signer = self._signature if workspace.policy.signatures and not workspace.is_trial else None
        self.records = NewRecords(stream, is_checked=not workspace.is_trial, sign=signer)
        # Each path that a session in a read-only mode has changed. Sealing its handoff finds them.
        self.read_only_edits: tuple[tuple[Session, str], ...] = ()
        # The commands of `start planning --done-when`, which the plan's template will begin with.
        self.done_when: list[str] = []
        self._coverage = Coverage()
        self._suggested: tuple[str, ...] = ()
        self._before = stream
        self._own_problems: list[Problem] = []

    @classmethod
    def beginning(cls, workspace: Workspace, header: Header) -> "Changeset":
        """Return the changeset of a command that begins a stream."""
        changeset = cls(workspace, new_stream(header))
        changeset.records.add_header()
        changeset._before = changeset.stream
        return changeset

    @property
    def stream(self) -> Stream:
        """The stream, with the records that have been added so far."""
        return self.records.stream

    @property
    def session(self) -> Session | None:
        """The session that was last written to, if any was."""
        in_sessions = [line for line in self.records.lines if line.mode]
        return self.stream.session(in_sessions[-1].session) if in_sessions else None

    def open(self, opening: Opening, mode: Mode, session_id: str | None = None) -> Session:
        """Open a session in this mode, and return it. Its id is random unless one is given."""
        self.log(replace(opening, session=session_id or random_id(), mode=mode))
        assert self.session is not None
        return self.session

    def log(self, line: L, session: Session | None = None) -> L:
        """Add a line to a session, or else to the stream itself. Return it with its id and digest."""
        if session:
            line = replace(line, session=session.id, mode=session.mode)
        return self.records.add_line(self.stamped(replace(line, session=line.session or ASIDE)))

    def stamped(self, line: L) -> L:
        """Return the line with the command's time. One with no `by` is the caller's, in their context."""
        actor = self.workspace.actor
        if not line.by:
            line = replace(line, by=actor.email, context=line.context or actor.context)
        return replace(line, at=self.workspace.now)

    def warn(self, problem: Problem) -> None:
        """Add a problem that only the command can see. The policy may raise it to an error."""
        self._own_problems += at_policy_level(self.workspace.policy, [problem])

    def mention(self, problems: Iterable[Problem]) -> None:
        """Add, as warnings, problems that the merge gate will report. They never refuse a record."""
        for problem in at_policy_level(self.workspace.policy, problems):
            self._own_problems.append(replace(problem, level="warning"))

    def compare_with_claims(self) -> None:
        """Let the rules see how the committed change differs from what was claimed, as a validation needs."""
        coverage = self.workspace.coverage_of(self.stream, is_wary=True)
        if position(self.stream).claims and self.workspace.are_validators_own_edits(
            self.stream, coverage.loose
        ):
            # The claims can still be validated. The gate refuses these edits until they are claimed.
            self._coverage = replace(coverage, loose=())
            self._suggested = tuple(edit.path for edit in coverage.loose)
        else:
            self._coverage, self._suggested = coverage, ()

    def invalid_draft(self, message: str) -> Refused:
        """Return the refusal to raise for a mistake in what the caller typed."""
        return Refused([Problem("invalid-record", message, self.workspace.command, "Correct it, then:")])

    def check(self) -> list[Problem]:
        """Judge the records, and return the new warnings. Raises Refused if there is a new error."""
        facts = self._facts_with(self.stream)
        self._refuse_secrets(facts)
        coverage = replace(self._coverage, uncounted=self._coverage.uncounted | facts.coverage.uncounted)
        facts = replace(facts, coverage=coverage, read_only_edits=self.read_only_edits)
        new_problems = self._only_new([*problems_in(facts), *self._own_problems])
        problems = enforced(self.workspace.policy, new_problems, always=_RULES_BEYOND_REPAIR)
        if errors_in(problems):
            raise Refused(problems)
        return problems

    def keep_pending(self, warnings: Iterable[Problem] = ()) -> Written:
        """Keep the new lines in the git directory, for the next command that commits. They are not judged."""
        assert not self.records.others
        repo = self.workspace.repo
        for line in self.records.lines:
            pending.keep(repo, line.id, encode_lines(self.stream.name, [line]))
        # The marks come after the lines, so that a crash leaves no mark that nothing can close.
        for mark in self._marks_of_opened_sessions():
            sessions.mark_open(repo, mark)
        for session_id in self._closed_sessions():
            sessions.mark_closed(repo, session_id)
        return Written(self.stream, self.session, (), tuple(warnings))

    def commit(self, action: str, *, checked: bool = True) -> Written:
        """Judge the records, and commit them with the pending lines and nothing else. A trial only judges.

        `action` goes into the commit's subject. Without `checked`, only a secret is refused.
        """
        if checked:
            warnings = tuple(self.check())
        else:
            warnings = ()
            self._refuse_secrets(self._facts_with(self.stream))
        if self.workspace.is_trial:
            return Written(self.stream, self.session, (), warnings)
        lines = self._lines_to_commit()
        files = self.records.files(lines)
        if files:
            self.workspace.carry_out(self._transaction(action, files, lines))
        return Written(self.stream, self.session, tuple(files), warnings, self._suggested)

    def _only_new(self, problems: list[Problem]) -> list[Problem]:
        """Return those of the problems that the branch did not have before this command."""
        if not problems:
            return []
        old_problems = problems_in(self._facts_with(self._stream_before()))
        if position(self.stream).claims != position(self._before).claims:
            # The old claims are judged against today's files too, where a bot's edit may now be a person's.
            old_problems = [problem for problem in old_problems if problem.rule != "out-of-scope"]
        old = {problem.identity for problem in old_problems}
        return [problem for problem in problems if problem.identity not in old]

    def _stream_before(self) -> Stream:
        """Return the stream before this command.

        A session that hands off answers for all of its pending lines, so those count as new.
        """
        sealing = {line.session for line in self.records.lines if isinstance(line, Seal)}
        lines = tuple(line for line in self._before.lines if line.file or line.session not in sealing)
        return replace(self._before, lines=lines)

    def _facts_with(self, stream: Stream) -> Facts:
        """Return the facts of the branch, with this version of the changeset's stream."""
        workspace = self.workspace
        others = workspace.streams_besides(stream)
        if workspace.has_landed(self._before):
            return workspace.facts(*others, landed=(stream,), command=workspace.command)
        return workspace.facts(*others, stream, command=workspace.command)

    def _refuse_secrets(self, facts: Facts) -> None:
        """Raise Refused for a secret in any record that is not committed, however long it was pending."""
        secrets = RULES["secret-in-record"].problems(replace(facts, streams=(self.stream,)))
        uncommitted = [problem for problem in secrets if problem.path is None]
        if errors := errors_in(at_policy_level(self.workspace.policy, uncommitted)):
            raise Refused(errors)

    def _lines_to_commit(self) -> list[Line]:
        """Return the new and the pending lines, except those of other sessions that are still open.

        Such a session may be on another branch, and commits its own lines.
        """
        written_to = {line.session for line in self.records.lines}
        going_on = {session.id for session in self.stream.sessions if session.is_open} - written_to
        return [line for line in self.stream.lines if line.file is None and line.session not in going_on]

    def _transaction(self, action: str, files: dict[str, str], lines: list[Line]) -> Transaction:
        workspace = self.workspace
        return Transaction(
            files=files,
            message=_commit_message(action, self.stream),
            command=str(workspace.command),
            given=workspace.caller_and_draft,
            commits=workspace.commits,
            amends=workspace.head if workspace.amends else None,
            stream=self.stream.name,
            released=[line.id for line in lines],
            closes=self._closed_sessions(),
            opens=[vars(mark) for mark in self._marks_of_opened_sessions()],
        )

    def _marks_of_opened_sessions(self) -> list[sessions.LocalSession]:
        """Return what the git directory will keep of each session that this command leaves open."""
        return [
            sessions.LocalSession(
                line.session,
                self.stream.folder,
                str(line.mode),
                line.by,
                line.context,
                self.workspace.branch,
                self.done_when,
            )
            for line in self.records.lines
            if isinstance(line, Opening) and line.session not in self._closed_sessions()
        ]

    def _closed_sessions(self) -> list[str]:
        return [line.session for line in self.records.lines if line.mode and isinstance(line, Closing)]

    def _signature(self, kind: str, digest: str) -> str | None:
        """Return the caller's signature of a digest, or None if this kind of record needs none."""
        signatures = self.workspace.policy.signatures
        if signatures is None or kind not in signatures.require:
            return None
        return sign(self.workspace.repo, digest)


def _commit_message(action: str, stream: Stream) -> str:
    """Return the message, in the one shape that commitlint, gitlint and release tools all let through."""
    subject = RECORD_COMMIT + action[0].lower() + action[1:]
    title = " ".join(stream.header.title.replace("\0", " ").split())
    return f"{subject}\n\n{textwrap.fill(title, _COMMIT_BODY_WIDTH)}\n\nStream: {stream.name}"
