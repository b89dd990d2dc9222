"""The streams behind a file, a folder or a line. Content links them, since no commit id outlives a squash."""

from itertools import islice
from typing import Any

from msgspec import Struct, to_builtins

from sessionkit.brief.anchors import findings_at
from sessionkit.brief.handoffs import Exchange, exchanges_in
from sessionkit.brief.lessons import Lesson, files_of, last_handed_off, lessons_of, planned_paths
from sessionkit.brief.overview import Overview
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, file_mode, is_regular_file
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Claims, Work
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.ledger import Merge
from sessionkit.discipline.patterns import matches, overlap, path_and_parents, pattern_for
from sessionkit.discipline.stream import Stream
from sessionkit.git.history import (
    Touch,
    adding_commits,
    descendants_of,
    former_names,
    line_history,
    versions_before,
)
from sessionkit.git.remotes import shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import bullet, indented, one_line, paragraphs, section
from sessionkit.store import codec
from sessionkit.store.patches import measured

_CLAIMS_TRIED = 6  # How many claims after a commit may be the ones that describe it.
_VERSIONS_TRIED = 60  # How many commits to one file a stream may have made.
_STATES = {"landed": "landed", "dropped": "dropped", "unlanded": "not landed yet"}


class Cause(Struct, frozen=True):
    """`path` is what the file was called then. `state` is landed, dropped or unlanded."""

    stream: Stream
    path: str
    state: str
    summary: str | None
    lessons: tuple[Lesson, ...]


class Explanation(Struct, frozen=True):
    path: str
    line: int | None
    causes: tuple[Cause, ...]  # Newest first.
    has_more: bool = False
    streamless: tuple[Touch, ...] = ()  # Commits that changed the line, and that no stream claims.
    is_uncommitted: bool = False
    is_shallow: bool = False
    exchanges: tuple[tuple[Stream, Exchange], ...] = ()  # The findings at the line, newest first.
    unfetched_from: str | None = None  # A remote whose records of pull requests this clone may lack.


def explain(overview: Overview, path: str, line: int | None, limit: int) -> Explanation:
    """The newest `limit` streams, or with 0, all. `path` is from the root, which is the empty string."""
    repo = overview.repo
    is_shallow = bool(shallow_edge(repo))
    streamless: list[Touch] = []
    if line is None:
        names = {path: "9"} | (former_names(repo, path) if path else {})
        found, touches = _behind(overview, names, limit and limit + 1), None
    else:
        touches = line_history(repo, path, line)
        found, streamless = _behind_line(overview, touches)
    everyone = [stream for stream, _ in found]
    visible = [pair for pair in found if not overview.validation_of(pair[0])]
    exchanges = findings_at(repo, visible, path, line) if line and visible else []
    return Explanation(
        path,
        line,
        tuple(
            _cause(overview, stream, name, everyone, is_line=bool(line))
            for stream, name in found[: limit or None]
        ),
        0 < limit < len(found),
        tuple(streamless),
        touches == [],
        is_shallow,
        tuple(exchanges),
        _unfetched_from(overview) if streamless or not found else None,
    )


def why_text(found: Explanation) -> str:
    place = one_line(f"{found.path or '.'}{f':{found.line}' if found.line else ''}")
    if found.is_uncommitted:
        return f"{place} is not committed yet, so no stream describes it."
    opening = f"Behind {place}, newest first:" if found.causes else f"No stream has claimed {place}."
    commits = [f"{each.commit[:7]} {each.at[:10]} {each.by}: {each.subject}" for each in found.streamless]
    notes = ["There are older streams. For all of them, add --limit 0."] if found.has_more else []
    if found.is_shallow:
        notes.append(
            "This clone is shallow, so renames and lines are traced only so far: `git fetch --unshallow`."
        )
    if remote := found.unfetched_from:
        fetch = Cure("git fetch", remote, f"{RECORDS_BRANCH}:refs/remotes/{remote}/{RECORDS_BRANCH}")
        notes.append(one_line(f"This clone has no record of any pull request. If there are some: `{fetch}`."))
    causes = [_cause_lines(found, cause) for cause in found.causes]
    said = [
        f"{each.finding.by or each.review.sealed.by} found, in {stream.name}:\n{each.words}"
        for stream, each in found.exchanges
    ]
    return paragraphs(
        [
            section(f"Said in review about {place}:", said),
            [opening],
            *causes,
            section("Commits to this line outside any stream:", commits),
            notes,
        ]
    )


def why_data(found: Explanation) -> dict[str, Any]:
    return {
        "path": found.path,
        "line": found.line,
        "findings": [_exchange_data(*each) for each in found.exchanges],
        "streams": [
            {
                "stream": cause.stream.name,
                "title": cause.stream.header.title,
                "by": cause.stream.header.by,
                "at": last_handed_off(cause.stream),
                "state": cause.state,
                "path": cause.path,
                "summary": cause.summary,
                "pull_request": next((each.url for each in _merges_of(cause.stream)), None),
                "items": [
                    {"kind": each.kind, "text": each.text, "why": each.why, "source": each.source}
                    for each in cause.lessons
                ],
            }
            for cause in found.causes
        ],
        "has_more": found.has_more,
        "commits_without_stream": [to_builtins(touch) for touch in found.streamless],
        "is_uncommitted": found.is_uncommitted,
        "is_shallow": found.is_shallow,
    }


def _exchange_data(stream: Stream, exchange: Exchange) -> dict[str, Any]:
    work, item = exchange.answer or (None, None)
    return codec.encode(exchange.finding) | {
        "stream": stream.name,
        "by": exchange.finding.by or exchange.review.sealed.by,
        "answer": codec.encode(item) | {"by": work.sealed.by} if work else None,
        "is_withdrawn": exchange.is_withdrawn,
    }


def _unfetched_from(overview: Overview) -> str | None:
    branches = overview.workspace.branches
    file = None if branches.records_tip else branches.policy_in_force()
    return next(iter(branches.remotes), None) if file and file.policy.forge.reviews else None


def _behind(overview: Overview, names: dict[str, str], most: int) -> list[tuple[Stream, str]]:
    """`names` has the time until which each name was this file's. Later, it may be another's."""
    found: dict[str, tuple[Stream, str]] = {}
    for name, until in names.items():
        folders = []
        for key in (f"in:{name}", *(f"over:{above}" for above in path_and_parents(name))):
            entries = (entry for entry in overview.catalogue.entries(key) if entry.at <= until)
            folders += [entry.folder for entry in islice(entries, most or None)]
        unlanded = overview.streams
        for stream in (*(each for each in unlanded if each.header.at <= until), *overview.landed(folders)):
            if _is_about(stream, name):
                found.setdefault(stream.name, (stream, name))
    return sorted(found.values(), key=lambda pair: (last_handed_off(pair[0]), pair[0].name), reverse=True)


def _is_about(stream: Stream, place: str) -> bool:
    if files := files_of(stream):
        return any(place in path_and_parents(path) for path in files)
    # Only a stream that was given up, or is still to be built, has claimed nothing.
    planned = planned_paths(stream)
    return bool(planned) and (
        not place or matches(planned, place) or overlap(planned, f"/{pattern_for(place)}/**")
    )


def _behind_line(overview: Overview, touches: list[Touch]) -> tuple[list[tuple[Stream, str]], list[Touch]]:
    repo = overview.repo
    streams = [stream for stream, _ in _behind(overview, {touch.path: "9" for touch in touches}, 0)]
    works = [(stream, work) for stream in streams for work in stream.handoffs_of(Work)]
    added_in = adding_commits(repo, [work.file for _, work in works])
    found: dict[str, tuple[Stream, str]] = {}
    streamless = []
    for touch in touches:
        claims: dict[str, list[tuple[Stream, Fingerprint]]] = {}
        for stream, work in works:
            for edit in stream.changes_of(work):
                if edit.path == touch.path and work.file in added_in:
                    claims.setdefault(added_in[work.file], []).append((stream, edit))
        merged = (
            each for each in streams if touch.path in files_of(each) and _was_merged_with(repo, touch, each)
        )
        owners = _owners(repo, touch, claims) or list(merged)
        streamless += [] if owners else [touch]
        for stream in owners:
            found.setdefault(stream.name, (stream, touch.path))
    return list(found.values()), streamless


def _owners(
    repo: Repository, touch: Touch, claims: dict[str, list[tuple[Stream, Fingerprint]]]
) -> list[Stream]:
    """The streams whose claims describe the commit. `claims` is by the commit that brought them."""
    if touch.commit in claims:  # A squash, which holds the work and its records.
        return [stream for stream, _ in claims[touch.commit]]
    later = (commit for commit in descendants_of(repo, touch.commit) if commit in claims) if claims else ()
    for commit in islice(later, _CLAIMS_TRIED):
        for stream, edit in claims[commit]:
            if _covers(repo, touch, commit, edit):
                return [stream]
    return []


def _was_merged_with(repo: Repository, touch: Touch, stream: Stream) -> bool:
    """By its own pull request, or by a later one that was squashed, as into a release branch."""
    merges = _merges_of(stream)
    own = merges[0] if merges else None
    is_within = (
        own and repo.is_ancestor(touch.commit, own.commit) and not repo.is_ancestor(touch.commit, own.base)
    )
    return bool(is_within) or any(each.commit == touch.commit for each in merges)


def _merges_of(stream: Stream) -> list[Merge]:
    return sorted((line for line in stream.lines_of(Merge) if not line.undoes), key=lambda line: line.at)


def _covers(repo: Repository, touch: Touch, claimed_in: str, edit: Fingerprint) -> bool:
    """Whether the commit came after the version of the file that the claimed edit starts from."""
    if not is_regular_file(edit.new):
        return False
    history = versions_before(repo, claimed_in, touch.path, _VERSIONS_TRIED)
    if not history or history[0][1] == ABSENT:
        return False
    new = f"{file_mode(edit.new)} {history[0][1]}"
    for commit, blob in history[1:]:
        old = ABSENT if blob == ABSENT else f"{file_mode(edit.old)} {blob}"
        if _is_same(repo, Fingerprint(touch.path, old, new), edit):
            return not repo.is_ancestor(touch.commit, commit)
    return edit.old == ABSENT


def _is_same(repo: Repository, found: Fingerprint, claimed: Fingerprint) -> bool:
    if found.old == claimed.old:
        return True
    try:
        return claimed.patch is not None and measured(repo, [found])[0].is_same_edit(claimed)
    except SessionkitError:  # A partial clone, offline.
        return False


def _cause(overview: Overview, stream: Stream, path: str, everyone: list[Stream], *, is_line: bool) -> Cause:
    at = position(stream)
    state = "dropped" if at.drop else "unlanded" if stream.name in overview.unlanded else "landed"
    told = [*at.syntheses, *at.plans, *stream.handoffs_of(Claims)[:1]]
    lessons = [] if overview.validation_of(stream) else lessons_of(stream, everyone)
    # Those at this line have been shown, and the rest are about others.
    placed = {each.finding.what for each in exchanges_in(stream) if is_line and each.finding.at}
    lessons = [each for each in lessons if each.kind not in ("accepted", "pivot") or each.text not in placed]
    return Cause(stream, path, state, told[-1].summary if told else None, tuple(lessons))


def _cause_lines(found: Explanation, cause: Cause) -> list[str]:
    header = cause.stream.header
    about = f"{header.by}, {last_handed_off(cause.stream)[:10]}, {_STATES[cause.state]}"
    about += f", when the file was {cause.path}" if cause.path != found.path else ""
    lines = [one_line(f'"{header.title}" ({cause.stream.name})'), one_line(f"  {about}")]
    lines += [one_line(f"  {each.url}") for each in _merges_of(cause.stream)[:1]]
    if cause.summary and cause.summary.rstrip(".") != header.title.rstrip("."):
        lines.append(f"  {indented(cause.summary, '  ')}")
    return lines + [bullet(lesson.sentence) for lesson in cause.lessons]
