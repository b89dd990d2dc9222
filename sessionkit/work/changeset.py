"""The records that one command adds to one stream. They pass the gate's rules before they are stored."""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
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
_BEYOND_REPAIR = (
    "invalid-record",
    "missing-handoff",
    "illegal-transition",
    "missing-fan-in",
    "refused-handoff",
    "secret-in-record",
    "invalid-override",
)


class Written(NamedTuple):
    stream: Stream
    session: Session | None
    files: tuple[str, ...]  # Empty when the lines only wait.
    warnings: tuple[Problem, ...]
    suggested: tuple[str, ...] = ()


class Changeset:
    def __init__(self, workspace: Workspace, stream: Stream) -> None:
        self.workspace = workspace
        signer = self._signature if workspace.policy.signatures and not workspace.is_trial else None
        self.records = NewRecords(stream, is_checked=not workspace.is_trial, sign=signer)
        self.coverage = Coverage()  # Set where the rules must also see the change.
        self.trespass: tuple[tuple[Session, str], ...] = ()
        self.suggested: tuple[str, ...] = ()  # Paths that the validator has edited since the claims.
        self.done_when: list[str] = []
        self._before = stream
        self._warnings: list[Problem] = []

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

    def open(self, opening: Opening, mode: Mode, name: str | None = None) -> Session:
        """Open a session in this mode, and return it."""
        self.log(replace(opening, session=name or random_id(), mode=mode))
        assert self.session is not None
        return self.session

    def log(self, line: L, session: Session | None = None) -> L:
        """Add a line to a session, or else to the stream itself. Returns it with its id and digest."""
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
        """For what only the command can see. The policy may raise it to an error."""
        self._warnings += at_policy_level(self.workspace.policy, [problem])

    def mention(self, problems: Iterable[Problem]) -> None:
        """For what the merge gate will say. It never keeps a record from being written."""
        self._warnings += (
            replace(each, level="warning") for each in at_policy_level(self.workspace.policy, problems)
        )

    def check(self) -> list[Problem]:
        """The warnings that are new. Raises Refused for a new error: an old one blocks nothing."""
        facts = self._facts(self.stream)
        self._refuse_secrets(facts)
        found = [
            *problems_in(replace(facts, coverage=self.coverage, trespass=self.trespass)),
            *self._warnings,
        ]
        known = {each.identity for each in problems_in(self._facts(self._earlier()))} if found else set()
        new = (problem for problem in found if problem.identity not in known)
        problems = enforced(self.workspace.policy, new, always=_BEYOND_REPAIR)
        if errors_in(problems):
            raise Refused(problems)
        return problems

    def keep_pending(self, warnings: Iterable[Problem] = ()) -> Written:
        """Keep the new lines in the git directory, for the next command that commits."""
        assert not self.records.others
        for line in self.records.lines:
            pending.keep(self.workspace.repo, line.id, encode_lines(self.stream.name, [line]))
        for local in self._opened():  # After its line, so that a crash leaves no mark that nothing can close.
            sessions.mark_open(self.workspace.repo, local)
        for name in self._closed():
            sessions.mark_closed(self.workspace.repo, name)
        return Written(self.stream, self.session, (), tuple(warnings))

    def commit(
        self,
        message: str,
        *,
        checked: bool = True,
    ) -> Written:
        """Check, then commit the records alone, with the lines that were waiting."""
        if not checked:
            self._refuse_secrets(self._facts(self.stream))
        warnings = self.check() if checked else []
        if self.workspace.is_trial:
            return Written(self.stream, self.session, (), tuple(warnings))
        # A session that goes on elsewhere may be on another branch, and commits its own lines.
        own = {line.session for line in self.records.lines}
        elsewhere = {each.id for each in self.stream.sessions if each.is_open} - own
        lines = [line for line in self.stream.lines if line.file is None and line.session not in elsewhere]
        files = self.records.files(lines)
        written = Written(self.stream, self.session, tuple(files), tuple(warnings), self.suggested)
        if files:
            self.workspace.carry_out(
                Transaction(
                    files=files,
                    message=_commit_message(message, self.stream),
                    command=str(self.workspace.command),
                    given=self.workspace.given,
                    commits=self.workspace.commits,
                    amends=self.workspace.head if self.workspace.amends else None,
                    stream=self.stream.name,
                    released=[line.id for line in lines],
                    closes=self._closed(),
                    opens=[vars(local) for local in self._opened()],
                ),
            )
        return written

    def _refuse_secrets(self, facts: Facts) -> None:
        """One that is not committed yet has no path. It is refused however long it has been waiting."""
        found = RULES["secret-in-record"].problems(replace(facts, streams=(self.stream,)))
        uncommitted = [each for each in found if each.path is None]
        if problems := errors_in(at_policy_level(self.workspace.policy, uncommitted)):
            raise Refused(problems)

    def _facts(self, stream: Stream) -> Facts:
        workspace = self.workspace
        others = workspace.streams_besides(stream)
        if workspace.has_landed(self._before):
            return workspace.facts(*others, landed=(stream,), command=workspace.command)
        return workspace.facts(*others, stream, command=workspace.command)

    def _earlier(self) -> Stream:
        """The stream before this command. A session that hands off answers for all of its pending lines."""
        sealing = {line.session for line in self.records.lines if isinstance(line, Seal)}
        lines = tuple(line for line in self._before.lines if line.file or line.session not in sealing)
        return replace(self._before, lines=lines)

    def _opened(self) -> list[sessions.LocalSession]:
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
            if isinstance(line, Opening) and line.session not in self._closed()
        ]

    def _closed(self) -> list[str]:
        return [line.session for line in self.records.lines if line.mode and isinstance(line, Closing)]

    def _signature(self, kind: str, digest: str) -> str | None:
        demanded = self.workspace.policy.signatures
        if demanded is None or kind not in demanded.require:
            return None
        return sign(self.workspace.repo, digest)


def compare_with_claims(changeset: Changeset) -> None:
    """Let the rules see how the committed change differs from what was claimed."""
    workspace, stream = changeset.workspace, changeset.stream
    coverage = workspace.coverage_of(stream, is_wary=True)
    # The claims can still be validated. The gate goes on refusing the rest until it is claimed in turn.
    are_own = position(stream).claims and workspace.are_suggestions(stream, coverage.loose)
    changeset.coverage = replace(coverage, loose=()) if are_own else coverage
    changeset.suggested = tuple(edit.path for edit in coverage.loose) if are_own else ()


def check_claims_stand(changeset: Changeset, session: Session) -> None:
    claims = position(changeset.stream).claims
    if claims and claims.digest not in session.opening.receives:
        message = f"{claims.sealed.by} replaced the claims after this validation opened."
        problem = Problem(
            "stale-validation",
            message,
            Cure("sessionkit start validation"),
            "See what changed:",
            stream=changeset.stream.name,
        )
        raise Refused([problem])


def _commit_message(action: str, stream: Stream) -> str:
    """In the one shape that commitlint, gitlint and release tools all let through."""
    title = textwrap.fill(" ".join(stream.header.title.replace("\0", " ").split()), 72)
    return f"{RECORD_COMMIT}{action[0].lower()}{action[1:]}\n\n{title}\n\nStream: {stream.name}"
