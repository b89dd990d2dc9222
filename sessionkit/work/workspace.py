"""The workspace: the checked-out branch with its streams, as the actor of a command sees them."""

import contextlib
import zlib
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from sessionkit.discipline.advice import BEGIN, advice_for, state_before
from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import is_final, on_top, position
from sessionkit.discipline.freshness import may_validate
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.problems import errors_in
from sessionkit.discipline.rules import RULES
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Header, Session, Stream
from sessionkit.gate.branch import Branch
from sessionkit.gate.change import Change, authors_of
from sessionkit.git.history import commit_ids
from sessionkit.git.repository import Repository
from sessionkit.local.clock import now
from sessionkit.local.journal import Transaction
from sessionkit.local.lock import write_lock
from sessionkit.local.pending import pending_lines
from sessionkit.store import transaction
from sessionkit.store.codec import decode_lines
from sessionkit.store.streams import stream_named
from sessionkit.work.actor import Actor


class AlreadyDone(Exception):
    """An earlier run of the very same command was cut short after its commit, and has now been finished."""


class Workspace(Branch):
    """`stream` names the stream to work on. `command` is the command line, for cures that repeat it.

    With `commits` off, a command only stages its records.
    """

    def __init__(
        self,
        repo: Repository,
        context: str | None,
        *,
        stream: str | None = None,
        command: Cure = NO_COMMAND,
        commits: bool = True,
    ) -> None:
        super().__init__(repo)
        self.actor = Actor(self, context)
        self.named = stream
        self.command = command
        self.commits = commits
        self.draft = b""
        self.amends = False
        self._edits: dict[Header | None, tuple[Fingerprint, ...]] = {}

    @property
    def given(self) -> str:
        """What tells this run of the command from another with the same words."""
        return f"{self.actor.email} {zlib.crc32(self.draft):08x}"

    @cached_property
    def now(self) -> str:
        """One time for all that a command writes, so that format 2 says it once."""
        return now()

    @property
    def recorded_head(self) -> str | None:
        """None for a commit that is about to be amended, which nobody else will ever have."""
        return None if self.amends else self.head

    @property
    def takes_shortcuts(self) -> bool:
        """Whether to advise `review` and `--dispute`. Agents need their sessions instead."""
        return not self.actor.context

    @property
    def is_shared(self) -> bool:
        """Whether the branch is one that gets pushed for others to look at."""
        return bool(self.branch and self.branches.remotes and not self.policy.protects(self.branch))

    def amend_if_possible(self) -> None:
        """Have the records put into the last commit, if that is the actor's own work and was never pushed."""
        last = self.change.commits[-1] if self.change.commits and self.commits else None
        pushed = [ref.commit for ref in self.branches.refs if ref.remote]
        if last and not last.is_merge and self.actor.goes_by(last.email):
            self.amends = bool(commit_ids(self.repo, [last.id], pushed, most=1))

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        """The unlanded streams that this branch has added records to, with their pending lines."""
        return tuple(self.with_pending(stream) for stream in self.touched.streams)

    @cached_property
    def current(self) -> Stream | None:
        """The named stream, or the top one of this branch."""
        if self.named:
            return self._find(self.named)
        going = [stream for stream in self.streams if is_whole(stream) and not position(stream).drop]
        followed = {stream.header.follows for stream in going}
        tops = [stream for stream in on_top(going) if stream.name not in followed]
        for is_likelier in (self.actor.sessions_on, lambda stream: not position(stream).is_finished):
            if len(tops) > 1:
                tops = list(filter(is_likelier, tops)) or tops
        if len(tops) > 1:
            names = ", ".join(stream.name for stream in tops)
            message = f"This branch has several streams: {names}. Say which one, for example:"
            raise SessionkitError(
                message, (self.command or Cure("sessionkit brief")).plus("--stream", tops[0].name)
            )
        return tops[0] if tops else None

    @property
    def stream(self) -> Stream:
        """The current stream, for a command that cannot do without one."""
        self.check_whole()
        if self.current is None:
            raise SessionkitError(
                "This branch has no stream in progress. Begin one:",
                BEGIN,
            )
        return self.current

    @property
    def session(self) -> Session | None:
        """The caller's open session on the current stream."""
        mine = self.actor.sessions_on(self.current) if self.current else []
        return mine[-1] if mine else None

    def streams_besides(self, stream: Stream) -> list[Stream]:
        return [other for other in self.streams if other.folder != stream.folder]

    def has_landed(self, stream: Stream) -> bool:
        if any(other.folder == stream.folder for other in self.touched.streams):
            return False
        return bool(stream.header.file) and is_final(stream)

    def edits(self, stream: Stream | None = None) -> tuple[Fingerprint, ...]:
        """The committed, governed edits that no other stream on this branch accounts for."""
        stream = stream or self.current
        header = stream.header if stream else None
        if header not in self._edits:
            self._edits[header] = self._edits_to_claim(stream)
        return self._edits[header]

    def edits_to_show(self, stream: Stream | None) -> tuple[Fingerprint, ...]:
        """The same, and never for a record: where that is just what was claimed, nothing is measured."""
        if stream and claimed(stream) and self._is_as_claimed(stream):
            return tuple(claimed(stream).values())
        return self.edits(stream)

    def coverage_of(self, stream: Stream | None, *, is_wary: bool = False) -> Coverage:
        """Return how the committed change differs from the claims, as the gate will see it."""
        change = self.change_of(stream)
        if stream is None:
            streams = self.streams
        elif change is self.change:
            streams = (*self.streams_besides(stream), stream)
        else:
            streams = (stream,)
        return self.assessed(streams, change, is_wary=is_wary).coverage

    def stale_paths_of(self, stream: Stream) -> list[str]:
        """Return the paths where the committed change is not what the stream's standing claims describe."""
        if not position(stream).claims or self._is_as_claimed(stream):
            return []
        coverage = self.coverage_of(stream)
        left_out = (path for name, path in coverage.left_out if name == stream.name)
        return [*(edit.path for edit in coverage.loose), *left_out]

    def _is_as_claimed(self, stream: Stream) -> bool:
        """Return whether each governed file is as claimed, before and after. That takes no diff."""
        edits = (edit for edit in self.change_of(stream).edits.values() if self.policy.governs(edit.path))
        committed = {(edit.path, edit.old, edit.new) for edit in edits}
        return committed == {(edit.path, edit.old, edit.new) for edit in claimed(stream).values()}

    def _edits_to_claim(self, stream: Stream | None) -> tuple[Fingerprint, ...]:
        others = self.streams_besides(stream) if stream else list(self.streams)
        if stream:  # It takes over the work of a proof of concept that it promotes.
            others = [
                other for other in others if not (other.header.poc and other.name == stream.header.follows)
            ]
        return self.assessed(others, self.change_of(stream)).edits_to_claim

    def are_suggestions(self, stream: Stream, loose: tuple[Fingerprint, ...]) -> bool:
        """Whether a person who may validate the claims has only put commits of their own on top of them."""
        authors = authors_of(self.change_of(stream), loose) if loose and not self.actor.context else ()
        facts = self.facts(*self.streams_besides(stream), stream) if authors else None
        return bool(
            facts
            and all(map(self.actor.goes_by, authors))
            and may_validate(facts, stream, self.actor.email, None)
        )

    def not_now(self, stream: Stream, what: str) -> SessionkitError:
        """Return the error for a command that has nothing to do here. It says which step is due instead."""
        step = next_step(self.policy, stream)
        advice = advice_for(self.policy, step)
        message = f"{what}: {stream.name} {state_before(self.policy, step)}. {advice.text}"
        return SessionkitError(message, advice.command)

    def carry_out(self, records: Transaction) -> None:
        transaction.carry_out(self.repo, records)

    def change_of(self, stream: Stream | None) -> Change:
        """The branch's change, from where the stream began if it was told to begin partway."""
        began = stream.header.began_at if stream else None
        is_partway = began and began != self.start and any(each.id == began for each in self.change.commits)
        if began and is_partway and (self.start is None or self.repo.is_ancestor(self.start, began)):
            return Change(self.repo, began, self.head, is_direct=True)
        return self.change

    def check_whole(self) -> None:
        """Nothing is built on records that are broken."""
        facts = replace(
            self.facts(), streams=tuple(each for each in self.touched.streams if not is_whole(each))
        )
        names = ("invalid-record", "rewritten-record", "missing-handoff")
        if problems := errors_in(problem for name in names for problem in RULES[name].problems(facts)):
            raise Refused(problems, "This branch has broken records.")

    def with_pending(self, stream: Stream) -> Stream:
        """Lines that build on records which this branch lacks go on waiting for a branch that has them."""
        held = {line.digest for line in stream.lines}
        lines = [
            line for line in pending_lines(self.repo, stream.name, decode_lines) if line.digest not in held
        ]
        if not lines:
            return stream
        whole = replace(stream, lines=(*stream.lines, *lines))
        rooted = {
            opening.session
            for opening in whole.lines_of(Opening)
            if opening.file or all(step in whole.history for step in (*opening.receives, *opening.after))
        }
        kept = [line for line in lines if line.mode is None or line.session in rooted]
        return whole if kept == lines else replace(stream, lines=(*stream.lines, *kept))

    def _find(self, name: str) -> Stream:
        near = [each for each in self.streams if each.name == name] or [
            each for each in self.streams if each.name.startswith(name) or each.name.endswith(f"-{name}")
        ]
        if len(near) == 1:
            return near[0]
        landed = next((stream for stream in self.touched.landed if stream.name == name), None)
        if found := landed or stream_named(self.repo, self.head, name):
            return self.with_pending(found)
        if stream_named(self.repo, self.base, name):
            raise SessionkitError(
                f"{name} is on {self.target}, and this branch is older. Bring it up to date:",
                Cure("git merge", self.base[:12]),
            )
        raise SessionkitError(
            f"No one stream here is called {name}. To see them all:", Cure("sessionkit brief --all")
        )


@contextlib.contextmanager
def locked(workspace: Workspace) -> Iterator[Workspace]:
    """For a command that writes. The workspace must have read nothing yet."""
    repo = workspace.repo
    with write_lock(repo):
        transaction.check_ready(repo)
        finished = transaction.recover(repo)
        is_rerun = finished and (
            workspace.draft or (workspace.command and finished.command == str(workspace.command))
        )
        if finished and is_rerun and finished.given == workspace.given:
            raise AlreadyDone(finished.message)
        _ = (
            workspace.policy,
            workspace.head,
            workspace.actor.email,
        )  # Each says what is missing, before anything is written.
        if workspace.commits and workspace.branch is None:
            raise detached(workspace)
        yield workspace


def detached(workspace: Workspace) -> SessionkitError:
    branches, head = workspace.branches, workspace.head
    local = {ref.name: ref for ref in branches.refs if not ref.remote}
    free = [name for name, ref in local.items() if ref.commit == head and not ref.work_tree]
    shared = [name for name in branches.names if branches.shared_tip(name) == head and name not in local]
    names = [name for name in (*free, *shared) if not workspace.policy.protects(name)]
    return SessionkitError(
        "HEAD is detached, so records committed here would be on no branch. Go to one first:",
        Cure("git switch", names[0]) if names else Cure("git switch -c", f"work-{head[:7]}"),
    )
