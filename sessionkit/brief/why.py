"""Serves `why`: it explains a file, a folder or a line by the streams behind it and what they decided."""

from typing import Any, Literal

from msgspec import Struct, to_builtins

from sessionkit.brief.activity import day_of, last_handed_off
from sessionkit.brief.anchors import findings_at
from sessionkit.brief.git_position import SHORT_ID
from sessionkit.brief.lessons import Lesson, lessons_of
from sessionkit.brief.overview import Overview
from sessionkit.brief.tracing import Trace, merges_of, streams_behind_line, streams_behind_path
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Claims, Work
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.lenses import approvals_of
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import approvers_named
from sessionkit.git.history import Touch, line_history
from sessionkit.git.remotes import shallow_edge
from sessionkit.output.exchanges import Exchange, exchanges_in
from sessionkit.output.terminal import bullet, indented, one_line, paragraphs, section
from sessionkit.store import codec

_State = Literal["landed", "dropped", "unlanded"]
_STATE_WORDS: dict[_State, str] = {"landed": "landed", "dropped": "dropped", "unlanded": "not landed yet"}
_MOST_LINES_OF_A_DESCRIPTION = 12


class Cause(Struct, frozen=True):
    """One stream behind a place, with what it has to say."""

    stream: Stream
    path: str  # What the file was called then.
    state: _State
    summary: str | None
    description: str | None  # That of its pull request, where that stands for its claims.
    approvers: tuple[str, ...]
    lessons: tuple[Lesson, ...]


class Explanation(Struct, frozen=True, kw_only=True):
    """All that `why` says about a place."""

    path: str
    line: int | None
    causes: tuple[Cause, ...]  # The newest comes first.
    has_more: bool  # Whether there are older ones.
    exchanges: tuple[tuple[Stream, Exchange], ...]  # The findings at the line, newest first.
    without_a_stream: tuple[Touch, ...]  # Commits that changed the line, and that no stream claims.
    is_uncommitted: bool
    is_shallow: bool  # Whether this clone lacks old history.
    unfetched_from: str | None  # A remote whose records of pull requests this clone may lack.


def explain(overview: Overview, path: str, line: int | None, limit: int) -> Explanation:
    """Return the explanation of a file, a folder or a line, by its newest `limit` streams. 0 is no limit.

    `path` is from the repository's root, and is empty for that folder itself. Raises SessionkitError if git
    cannot trace the line.
    """
    repo = overview.repo
    touches: list[Touch] = []
    without_a_stream: list[Touch] = []
    if line is None:
        traces = streams_behind_path(overview, path, most=limit + 1 if limit else None)
    else:
        touches = line_history(repo, path, line)
        traces, without_a_stream = streams_behind_line(overview, touches)

    streams = [trace.stream for trace in traces]
    shown = traces[:limit] if limit else traces
    # Whoever is validating a stream must not see its earlier findings.
    readable = [trace for trace in traces if not overview.validation_of(trace.stream)]
    return Explanation(
        path=path,
        line=line,
        causes=tuple(_cause(overview, trace, streams, is_about_a_line=line is not None) for trace in shown),
        has_more=len(shown) < len(traces),
        exchanges=tuple(findings_at(repo, readable, path, line)) if line and readable else (),
        without_a_stream=tuple(without_a_stream),
        is_uncommitted=line is not None and not touches,
        is_shallow=bool(shallow_edge(repo)),
        unfetched_from=_unfetched_from(overview) if without_a_stream or not traces else None,
    )


def why_text(explanation: Explanation) -> str:
    """Return the explanation for a terminal."""
    place = one_line(explanation.path or ".")
    if explanation.line:
        place += f":{explanation.line}"
    if explanation.is_uncommitted:
        return f"{place} is not committed yet, so no stream describes it."
    findings = [
        f"{exchange.finder} found, in {stream.name}:\n{exchange.words}"
        for stream, exchange in explanation.exchanges
    ]
    commits = [
        f"{touch.commit[:SHORT_ID]} {day_of(touch.at)} {touch.by}: {touch.subject}"
        for touch in explanation.without_a_stream
    ]
    return paragraphs(
        [
            section(f"Said in review about {place}:", findings),
            [f"Behind {place}, newest first:" if explanation.causes else f"No stream has claimed {place}."],
            *(_cause_lines(cause, explanation.path) for cause in explanation.causes),
            section("Commits to this line outside any stream:", commits),
            _what_may_be_missing(explanation),
        ]
    )


def why_data(explanation: Explanation) -> dict[str, Any]:
    """Return the explanation as `--format json` prints it."""
    return {
        "path": explanation.path,
        "line": explanation.line,
        "findings": [_exchange_data(stream, exchange) for stream, exchange in explanation.exchanges],
        "streams": [_cause_data(cause) for cause in explanation.causes],
        "has_more": explanation.has_more,
        "commits_without_stream": [to_builtins(touch) for touch in explanation.without_a_stream],
        "is_uncommitted": explanation.is_uncommitted,
        "is_shallow": explanation.is_shallow,
    }


def _cause(overview: Overview, trace: Trace, all_streams: list[Stream], *, is_about_a_line: bool) -> Cause:
    stream = trace.stream
    lessons = [] if overview.validation_of(stream) else lessons_of(stream, all_streams)
    if is_about_a_line:
        # The findings at this line are shown apart, and those at other lines are beside the point.
        at_a_line = {exchange.finding.what for exchange in exchanges_in(stream) if exchange.finding.at}
        lessons = [
            lesson
            for lesson in lessons
            if lesson.kind not in ("accepted", "pivot") or lesson.text not in at_a_line
        ]
    approvers = tuple(review.sealed.by for review in approvals_of(overview.workspace.policy, stream))
    state = _state_of(overview, stream)
    return Cause(
        stream, trace.path, state, _summary_of(stream), _description_of(stream), approvers, tuple(lessons)
    )


def _state_of(overview: Overview, stream: Stream) -> _State:
    if position(stream).drop:
        return "dropped"
    return "unlanded" if stream.name in overview.unlanded else "landed"


def _summary_of(stream: Stream) -> str | None:
    """Return the summary of the first claims, which later ones amend, or else of the plan or synthesis."""
    if claims := stream.handoffs_of(Claims):
        return claims[0].summary
    standing = position(stream)
    handoffs = standing.plans or standing.syntheses
    return handoffs[-1].summary if handoffs else None


def _description_of(stream: Stream) -> str | None:
    """Return the description of the stream's pull request, or None if that had none."""
    for claims in stream.handoffs_of(Claims):
        if stream.session_of(claims).is_from_a_forge and claims.does != (claims.summary,):
            return "\n".join(claims.does)
    return None


def _unfetched_from(overview: Overview) -> str | None:
    """Return a remote to fetch from, if pull requests are recorded and this clone has no such record."""
    branches = overview.workspace.branches
    if branches.records_tip:
        return None
    in_force = branches.policy_in_force()
    return next(iter(branches.remotes), None) if in_force and in_force.policy.forge.reviews else None


def _cause_lines(cause: Cause, present_path: str) -> list[str]:
    stream, header = cause.stream, cause.stream.header
    about = f"{header.by}, {day_of(last_handed_off(stream))}, {_STATE_WORDS[cause.state]}"
    if cause.path != present_path:
        about += f", when the file was {cause.path}"
    lines = [one_line(f'"{header.title}" ({stream.name})'), one_line(f"  {about}")]
    if merges := merges_of(stream):
        lines.append(one_line(f"  {merges[0].url}"))
    if cause.approvers:
        authors = {work.sealed.by for work in stream.handoffs_of(Work)}
        lines.append(one_line(f"  Approved by {approvers_named(cause.approvers, authors)}."))
    if cause.summary and cause.summary.rstrip(".") != header.title.rstrip("."):
        lines.append(f"  {indented(cause.summary, '  ')}")
    if cause.description:
        lines.append(f"  {indented(_beginning_of(cause.description), '  ')}")
    return lines + [bullet(lesson.sentence) for lesson in cause.lessons]


def _beginning_of(description: str) -> str:
    lines = [line for line in description.split("\n") if line.strip()]
    rest = ["(The rest is in --format json.)"] if len(lines) > _MOST_LINES_OF_A_DESCRIPTION else []
    return "\n".join(lines[:_MOST_LINES_OF_A_DESCRIPTION] + rest)


def _what_may_be_missing(explanation: Explanation) -> list[str]:
    lines = []
    if explanation.has_more:
        lines.append("There are older streams. For all of them, add --limit 0.")
    if explanation.is_shallow:
        lines.append(
            "This clone is shallow, so renames and lines are traced only so far: `git fetch --unshallow`."
        )
    if remote := explanation.unfetched_from:
        fetch = Cure("git fetch", remote, f"{RECORDS_BRANCH}:refs/remotes/{remote}/{RECORDS_BRANCH}")
        lines.append(one_line(f"This clone has no record of any pull request. If there are some: `{fetch}`."))
    return lines


def _cause_data(cause: Cause) -> dict[str, Any]:
    stream, merges = cause.stream, merges_of(cause.stream)
    return {
        "stream": stream.name,
        "title": stream.header.title,
        "by": stream.header.by,
        "at": last_handed_off(stream),
        "state": cause.state,
        "path": cause.path,
        "summary": cause.summary,
        "description": cause.description,
        "approvers": cause.approvers,
        "pull_request": merges[0].url if merges else None,
        "items": [
            {"kind": lesson.kind, "text": lesson.text, "why": lesson.why, "source": lesson.source}
            for lesson in cause.lessons
        ],
    }


def _exchange_data(stream: Stream, exchange: Exchange) -> dict[str, Any]:
    reply = exchange.answer
    return codec.encode(exchange.finding) | {
        "stream": stream.name,
        "by": exchange.finder,
        "answer": codec.encode(reply.item) | {"by": reply.work.sealed.by} if reply else None,
        "is_withdrawn": exchange.is_withdrawn,
    }
