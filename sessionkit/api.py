"""This module holds the public functions, and the types that they return. Import them from `sessionkit`."""

import json
import os
from dataclasses import dataclass
from typing import Any, Literal

from sessionkit.agents.identity import current_context
from sessionkit.brief.frame import frame, frame_data
from sessionkit.brief.overview import Overview
from sessionkit.discipline import problems
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import Position, position
from sessionkit.discipline.handoffs import Handoff
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import commit_named, for_head
from sessionkit.git.repository import Repository
from sessionkit.store.codec import FORMAT, encode
from sessionkit.store.streams import streams_at
from sessionkit.work.workspace import Workspace

__all__ = [
    "GateResult",
    "Problem",
    "SessionkitError",
    "StreamSummary",
    "build_frame",
    "read_streams",
    "run_gate",
]

_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Problem:
    """A problem is one thing that a rule reports.

    `message` says what is wrong. `advice` leads in to `fix`, a command that works when pasted.
    """

    rule: str
    message: str
    fix: str
    advice: str = ""
    level: Literal["error", "warning"] = "error"
    path: str | None = None
    line: int | None = None
    stream: str | None = None
    output: str = ""  # The end of a failed command's output.

    @property
    def identity(self) -> tuple[str, str | None, str]:
        """What stays the same when a problem is found again, at any level and with any cure."""
        return self.rule, self.path, self.message

    @property
    def place(self) -> str:
        """PATH:LINE, or as much of that as is known."""
        if self.path and self.line:
            return f"{self.path}:{self.line}"
        return self.path or ""


@dataclass(frozen=True, kw_only=True)
class StreamSummary:
    """A stream is one piece of work. `handoffs` and `ledger` hold its records, as the schemas describe."""

    name: str
    title: str
    state: Literal["open", "finished", "dropped", "broken"]
    next_mode: str | None  # None unless it is open.
    paths: tuple[str, ...]  # Those that its standing claims cover.
    handoffs: tuple[dict[str, Any], ...]  # Oldest first.
    ledger: tuple[dict[str, Any], ...]  # Each line also has its `session` and `mode`.


@dataclass(frozen=True, kw_only=True)
class GateResult:
    """This is what the gate decided, which may be a refusal. `problems` holds errors and then warnings."""

    passes: bool
    problems: tuple[Problem, ...]
    target: str  # The branch that the change was judged against.
    streams: tuple[str, ...]  # The names of the change's streams that are under way.


def read_streams(path: _Path = ".", revision: str = "HEAD") -> list[StreamSummary]:
    """Return every stream that is committed at the revision, in the order of their folders. No command runs.

    A stream with damaged records is `broken`, and holds what could be read. Raises SessionkitError outside a
    repository, or for a revision that is not there.
    """
    repo = Repository(os.fspath(path))
    return [_summary(stream) for stream in streams_at(repo, commit_named(repo, revision))]


def build_frame(path: _Path = ".", stream: str | None = None) -> dict[str, Any]:
    """Return the data that `sessionkit brief --format json` prints for git's user. No command runs.

    Raises SessionkitError without a repository or a valid policy, or for a stream that is not there.
    """
    try:
        repo = Repository(os.fspath(path))
        overview = Overview(Workspace(repo, current_context(repo)))
        data = frame_data(overview.workspace.policy, frame(overview, stream))
    except Refused as refusal:
        messages = [problem.message for problem in refusal.problems]
        raise SessionkitError(" ".join([refusal.headline, *messages])) from None
    # The round trip turns tuples into lists, so that the result equals what the command prints.
    plain: dict[str, Any] = json.loads(json.dumps({"format": FORMAT, **data}))
    return plain


def run_gate(
    path: _Path = ".",
    *,
    purpose: Literal["push", "merge"] = "merge",
    base: str | None = None,
    head: str = "HEAD",
    run_commands: bool = True,
) -> GateResult:
    """Return what `sessionkit gate` decides. With `run_commands` off, checkers and contracts are ignored.

    Contract commands come from the change, so trust them as far as its tests. Raises SessionkitError when the
    change cannot be judged: the gate never passes by error.
    """
    if purpose not in ("push", "merge"):
        raise ValueError(f"purpose is 'push' or 'merge', not {purpose!r}")
    repo = Repository(os.fspath(path))
    verdict = judge(repo, for_head(repo, purpose, base, head), commands="all" if run_commands else "none")
    return GateResult(
        passes=verdict.passes,
        problems=tuple(map(_public_problem, verdict.problems)),
        target=verdict.target,
        streams=tuple(stream.name for stream in verdict.facts.active),
    )


def _public_problem(problem: problems.Problem) -> Problem:
    return Problem(
        rule=problem.rule,
        message=problem.message,
        fix=str(problem.fix),
        advice=problem.advice,
        level=problem.level,
        path=problem.path,
        line=problem.line,
        stream=problem.stream,
        output=problem.output,
    )


def _summary(stream: Stream) -> StreamSummary:
    standing = position(stream) if is_whole(stream) else None
    return StreamSummary(
        name=stream.name,
        title=stream.header.title,
        state=_state(standing) if standing else "broken",
        next_mode=standing.next if standing else None,
        paths=tuple(claimed(stream)) if standing else (),
        handoffs=tuple(encode(handoff) for handoff in stream.handoffs_of(Handoff)),
        ledger=tuple({**encode(line), "session": line.session, "mode": line.mode} for line in stream.lines),
    )


def _state(standing: Position) -> Literal["open", "finished", "dropped"]:
    if standing.drop:
        return "dropped"
    return "finished" if standing.is_finished else "open"
