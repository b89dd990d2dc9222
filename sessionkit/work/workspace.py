"""A workspace is the checked-out branch with its streams, as the caller of one command sees them.

It reads each thing once, when that is first needed, and never again. So a command that writes takes the lock
before it reads (`locked`), and whoever wants to see the result makes a new workspace.
"""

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

_RULES_ON_BROKEN_RECORDS = ("invalid-record", "rewritten-record", "missing-handoff")


class AlreadyDone(Exception):
    """An earlier run of the very same command was cut short after its commit, and has now been finished."""


class Workspace(Branch):
    """The checked-out branch, with who is acting on it and through which command.

    `context` is the caller's agent context, if any. `stream` names the stream to work on. `command` is the
    command line, for cures that repeat it. With `commits` off, a command only stages its records.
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
        self.draft = b""  # The typed handoff that the command seals, if any.
        self.amends = False  # Whether the records go into the last commit.
        self._edits_by_header: dict[Header | None, tuple[Fingerprint, ...]] = {}

    # The command.

    @property
    def caller_and_draft(self) -> str:
        """A text that tells this run of the command from another with the same words."""
        return f"{self.actor.email} {zlib.crc32(self.draft):08x}"

    @cached_property
    def now(self) -> str:
        """The one time that all of this command's records carry, so that their file states it once."""
        return now()

    @property
    def recorded_head(self) -> str | None:
        """The commit for records to name. It is None if that is about to be amended, and so to vanish."""
        return None if self.amends else self.head

    @property
    def is_run_by_a_person(self) -> bool:
        """Whether to advise `review` and `--dispute`, which suit people. Agents need their sessions."""
        return not self.actor.context

    @property
    def is_shared(self) -> bool:
        """Whether the branch is one that gets pushed for others to look at."""
        return bool(self.branch and self.branches.remotes and not self.policy.protects(self.branch))

    def check_policy_and_identity(self) -> None:
        """Raise now, before anyone types for nothing, if there is no valid policy or git knows no email."""
        _ = self.policy, self.actor.email  # Reading each one raises what is wrong with it.

    def amend_if_possible(self) -> None:
        """Have the records put into the last commit, if that is the caller's own and was never pushed."""
        if not self.change.commits or not self.commits:
            return
        last = self.change.commits[-1]
        if not last.is_merge and self.actor.goes_by(last.email):
            remote_tips = [ref.commit for ref in self.branches.refs if ref.remote]
            self.amends = bool(commit_ids(self.repo, [last.id], remote_tips, most=1))

    def carry_out(self, records: Transaction) -> None:
        """Store a changeset's records: commit them, or with `commits` off, stage them."""
        transaction.carry_out(self.repo, records)

    def not_now(self, stream: Stream, what: str) -> SessionkitError:
        """Return the error for a command that has nothing to do here. It says which step is due instead."""
        step = next_step(self.policy, stream)
        advice = advice_for(self.policy, step)
        message = f"{what}: {stream.name} {state_before(self.policy, step)}. {advice.text}"
        return SessionkitError(message, advice.command)

    # The streams.

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        """The unlanded streams that this branch has added records to, with their pending lines."""
        return tuple(self.with_pending(stream) for stream in self.touched.streams)

    @cached_property
    def current(self) -> Stream | None:
        """The named stream, or else the top one of this branch, or None.

        Raises SessionkitError if the name fits no stream, or if several streams are equally likely.
        """
        if self.named:
            return self._stream_called(self.named)
        candidates = self._likeliest_streams()
        if len(candidates) > 1:
            names = ", ".join(stream.name for stream in candidates)
            message = f"This branch has several streams: {names}. Say which one, for example:"
            command = self.command or Cure("sessionkit brief")
            raise SessionkitError(message, command.plus("--stream", candidates[0].name))
        return candidates[0] if candidates else None

    @property
    def stream(self) -> Stream:
        """The current stream, for a command that needs one. It raises if there is none, or any is broken."""
        self.check_whole()
        if self.current is None:
            raise SessionkitError("This branch has no stream in progress. Begin one:", BEGIN)
        return self.current

    @property
    def session(self) -> Session | None:
        """The caller's open session on the current stream, if they have one."""
        sessions = self.actor.sessions_on(self.current) if self.current else []
        return sessions[-1] if sessions else None

    def streams_besides(self, stream: Stream) -> list[Stream]:
        """Return the branch's other unlanded streams."""
        return [other for other in self.streams if other.folder != stream.folder]

    def has_landed(self, stream: Stream) -> bool:
        """Return whether the stream is finished on the base, so that nothing more can be done in it."""
        if any(unlanded.folder == stream.folder for unlanded in self.touched.streams):
            return False
        return bool(stream.header.file) and is_final(stream)

    def check_whole(self) -> None:
        """Raise Refused if any stream of this branch has broken records, since nothing may build on those."""
        broken = tuple(stream for stream in self.touched.streams if not is_whole(stream))
        facts = replace(self.facts(), streams=broken)
        problems = [problem for rule in _RULES_ON_BROKEN_RECORDS for problem in RULES[rule].problems(facts)]
        if errors := errors_in(problems):
            raise Refused(errors, "This branch has broken records.")

    def with_pending(self, stream: Stream) -> Stream:
        """Return the stream with the lines that wait for it in the git directory.

        A session that builds on records which this branch lacks is left out. It waits for a branch with them.
        """
        stored = {line.digest for line in stream.lines}
        pending = pending_lines(self.repo, stream.name, decode_lines)
        pending = [line for line in pending if line.digest not in stored]
        if not pending:
            return stream
        with_all = replace(stream, lines=(*stream.lines, *pending))
        linked_sessions = {
            opening.session
            for opening in with_all.lines_of(Opening)
            if opening.file or all(link in with_all.history for link in (*opening.receives, *opening.after))
        }
        fitting = [line for line in pending if line.mode is None or line.session in linked_sessions]
        return with_all if fitting == pending else replace(stream, lines=(*stream.lines, *fitting))

    # The change.

    def change_of(self, stream: Stream | None) -> Change:
        """Return the branch's change or, if the stream began partway along it, the part from there on."""
        began_at = stream.header.began_at if stream else None
        if not began_at or began_at == self.start:
            return self.change
        is_in_the_change = any(commit.id == began_at for commit in self.change.commits)
        if is_in_the_change and (self.start is None or self.repo.is_ancestor(self.start, began_at)):
            return Change(self.repo, began_at, self.head, is_direct=True)
        return self.change

    def edits(self, stream: Stream | None = None) -> tuple[Fingerprint, ...]:
        """Return the edits of this stream, or else of the current one.

        They are the committed, governed edits that no other stream on this branch claims.
        """
        stream = stream or self.current
        header = stream.header if stream else None
        if header not in self._edits_by_header:
            assessment = self.assessed(self._other_claimants(stream), self.change_of(stream))
            self._edits_by_header[header] = assessment.edits_to_claim
        return self._edits_by_header[header]

    def edits_to_show(self, stream: Stream | None) -> tuple[Fingerprint, ...]:
        """Return the stream's edits, taken from its claims where nothing has changed since, to save diffs.

        That trusts the claims' sizes and digests, so never put the result into a record.
        """
        if stream and claimed(stream) and self._is_as_claimed(stream):
            return tuple(claimed(stream).values())
        return self.edits(stream)

    def coverage_of(self, stream: Stream | None, *, is_wary: bool = False) -> Coverage:
        """Return how the committed change differs from the claims, as the gate will see it.

        With `is_wary`, as for a validator, a claim counts only if its digest belongs to its blobs.
        """
        change = self.change_of(stream)
        if stream is None:
            streams = self.streams
        elif change is self.change:
            streams = (*self.streams_besides(stream), stream)
        else:  # The other streams' work lies before this part of the change.
            streams = (stream,)
        return self.assessed(streams, change, is_wary=is_wary).coverage

    def stale_paths_of(self, stream: Stream) -> list[str]:
        """Return the paths where the committed change is not what the stream's standing claims describe."""
        if not position(stream).claims or self._is_as_claimed(stream):
            return []
        coverage = self.coverage_of(stream)
        left_out = [path for name, path in coverage.left_out if name == stream.name]
        return [edit.path for edit in coverage.loose] + left_out

    def are_validators_own_edits(self, stream: Stream, loose: tuple[Fingerprint, ...]) -> bool:
        """Return whether these unclaimed edits are all the caller's, and the caller may validate the stream.

        An agent's edits never count as suggestions.
        """
        if not loose or self.actor.context:
            return False
        authors = authors_of(self.change_of(stream), loose)
        if not authors or not all(map(self.actor.goes_by, authors)):
            return False
        facts = self.facts(*self.streams_besides(stream), stream)
        return may_validate(facts, stream, self.actor.email, None)

    def _likeliest_streams(self) -> list[Stream]:
        """Return the top streams. Of several, prefer those with the caller's session, then the unfinished."""
        under_way = [stream for stream in self.streams if is_whole(stream) and not position(stream).drop]
        followed = {stream.header.follows for stream in under_way}
        tops = [stream for stream in on_top(under_way) if stream.name not in followed]
        if len(tops) > 1:
            tops = [stream for stream in tops if self.actor.sessions_on(stream)] or tops
            tops = [stream for stream in tops if not position(stream).is_finished] or tops
        return tops

    def _stream_called(self, name: str) -> Stream:
        """Return the stream of this name. For one of this branch, the start or the random end is enough."""
        exact = [stream for stream in self.streams if stream.name == name]
        partial = [
            stream
            for stream in self.streams
            if stream.name.startswith(name) or stream.name.endswith(f"-{name}")
        ]
        candidates = exact or partial
        if len(candidates) == 1:
            return candidates[0]
        landed = next((stream for stream in self.touched.landed if stream.name == name), None)
        if older := landed or stream_named(self.repo, self.head, name):
            return self.with_pending(older)
        if stream_named(self.repo, self.base, name):
            raise SessionkitError(
                f"{name} is on {self.target}, and this branch is older. Bring it up to date:",
                Cure("git merge", self.base[:12]),
            )
        raise SessionkitError(
            f"No one stream here is called {name}. To see them all:", Cure("sessionkit brief --all")
        )

    def _other_claimants(self, stream: Stream | None) -> list[Stream]:
        """Return the branch's other streams, less a proof of concept whose work this one takes over."""
        if stream is None:
            return list(self.streams)
        return [
            other
            for other in self.streams_besides(stream)
            if not (other.header.poc and other.name == stream.header.follows)
        ]

    def _is_as_claimed(self, stream: Stream) -> bool:
        """Return whether each governed file is as claimed, before and after. That takes no diff."""
        edits = (edit for edit in self.change_of(stream).edits.values() if self.policy.governs(edit.path))
        committed = {(edit.path, edit.old, edit.new) for edit in edits}
        return committed == {(edit.path, edit.old, edit.new) for edit in claimed(stream).values()}


@contextlib.contextmanager
def locked(workspace: Workspace) -> Iterator[Workspace]:
    """Hold the write lock while a command writes, and yield the workspace, which must have read nothing yet.

    It first clears up after a command that was cut short, and raises AlreadyDone if that was this very one.
    It raises SessionkitError or Refused if records cannot be written here.
    """
    repo = workspace.repo
    with write_lock(repo):
        transaction.check_ready(repo)
        recovered = transaction.recover(repo)
        if recovered and _is_run_again(workspace, recovered):
            raise AlreadyDone(recovered.message)
        # Reading each one raises if it is missing.
        _ = (
            workspace.policy,
            workspace.head,
            workspace.actor.email,
        )
        if workspace.commits and workspace.branch is None:
            raise detached_head_error(workspace)
        yield workspace


def detached_head_error(workspace: Workspace) -> SessionkitError:
    """Return the error for writing on a detached HEAD. Its cure switches to a branch at that very commit."""
    branches, head = workspace.branches, workspace.head
    local = {ref.name: ref for ref in branches.refs if not ref.remote}
    not_checked_out = [name for name, ref in local.items() if ref.commit == head and not ref.work_tree]
    only_remote = [name for name in branches.names if branches.shared_tip(name) == head and name not in local]
    names = [name for name in (*not_checked_out, *only_remote) if not workspace.policy.protects(name)]
    return SessionkitError(
        "HEAD is detached, so records committed here would be on no branch. Go to one first:",
        Cure("git switch", names[0]) if names else Cure("git switch -c", f"work-{head[:7]}"),
    )


def _is_run_again(workspace: Workspace, earlier: Transaction) -> bool:
    """Return whether the same person gave the same draft or, with no draft, the same command line."""
    has_same_words = bool(workspace.command) and earlier.command == str(workspace.command)
    if not workspace.draft and not has_same_words:
        return False
    return earlier.given == workspace.caller_and_draft
