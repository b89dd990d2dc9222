"""The public functions. Import them from `sessionkit`."""

import json
import os
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import to_builtins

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

_Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Problem:
    """`message` says what is wrong. `advice` leads in to `fix`, a command that works when pasted."""

    rule: str
    message: str
    fix: str
    advice: str = ""
    level: Literal["error", "warning"] = "error"
    path: str | None = None
    line: int | None = None
    stream: str | None = None
    output: str = ""  # The end of a failed command's output.

    identity = vars(problems.Problem)["identity"]
    place = vars(problems.Problem)["place"]


@dataclass(frozen=True, kw_only=True)
class StreamSummary:
    """One piece of work. `handoffs` and `ledger` hold the records' data, as their schemas describe it."""

    name: str
    title: str
    state: Literal["open", "finished", "dropped", "broken"]
    next_mode: str | None  # None unless it is open.
    paths: tuple[str, ...]  # Those that its standing claims cover.
    handoffs: tuple[dict[str, Any], ...]  # Oldest first.
    ledger: tuple[dict[str, Any], ...]  # Each line also has its `session` and `mode`.


@dataclass(frozen=True, kw_only=True)
class GateResult:
    """A refusal is a result. `problems` holds the errors and then the warnings."""

    passes: bool
    problems: tuple[Problem, ...]
    target: str
    streams: tuple[str, ...]


def read_streams(path: _Place = ".", revision: str = "HEAD") -> list[StreamSummary]:
    """Every stream that is committed at the revision, in the order of their folders. Runs no command.

    A stream with damaged records is `broken`, and holds what could be read. Raises SessionkitError outside a
    repository, or for a revision that is not there.
    """
    repo = Repository(os.fspath(path))
    return [_summary(stream) for stream in streams_at(repo, commit_named(repo, revision))]


def build_frame(path: _Place = ".", stream: str | None = None) -> dict[str, Any]:
    """What `sessionkit brief --format json` prints, for git's user. Runs no command.

    Raises SessionkitError without a repository or a valid policy, or for a stream that is not there.
    """
    try:
        repo = Repository(os.fspath(path))
        overview = Overview(Workspace(repo, current_context(repo)))
        data = frame_data(overview.workspace.policy, frame(overview, stream))
    except Refused as refusal:
        raise SessionkitError(
            " ".join([refusal.headline, *(each.message for each in refusal.problems)])
        ) from None
    plain: dict[str, Any] = json.loads(json.dumps({"format": FORMAT, **data}))
    return plain


def run_gate(
    path: _Place = ".",
    *,
    purpose: Literal["push", "merge"] = "merge",
    base: str | None = None,
    head: str = "HEAD",
    run_commands: bool = True,
) -> GateResult:
    """What `sessionkit gate` decides. With `run_commands` off, checkers and contracts count for nothing.

    Contract commands come from the change, so trust them as far as its tests. Raises SessionkitError when the
    change cannot be judged: the gate never passes by error.
    """
    if purpose not in ("push", "merge"):
        raise ValueError(f"purpose is 'push' or 'merge', not {purpose!r}")
    repo = Repository(os.fspath(path))
    verdict = judge(repo, for_head(repo, purpose, base, head), commands="all" if run_commands else "none")
    found = tuple(Problem(**to_builtins(each, enc_hook=str)) for each in verdict.problems)
    names = tuple(stream.name for stream in verdict.facts.active)
    return GateResult(passes=verdict.passes, problems=found, target=verdict.target, streams=names)


def _summary(stream: Stream) -> StreamSummary:
    at = position(stream) if is_whole(stream) else None
    return StreamSummary(
        name=stream.name,
        title=stream.header.title,
        state=_state(at) if at else "broken",
        next_mode=at.next if at else None,
        paths=tuple(claimed(stream)) if at else (),
        handoffs=tuple(encode(handoff) for handoff in stream.handoffs_of(Handoff)),
        ledger=tuple({**encode(line), "session": line.session, "mode": line.mode} for line in stream.lines),
    )


def _state(at: Position) -> Literal["open", "finished", "dropped"]:
    if at.drop:
        return "dropped"
    return "finished" if at.is_finished else "open"
