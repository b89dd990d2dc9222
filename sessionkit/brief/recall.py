"""Earlier evidence, found by following the work graph and never by keyword."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct

from sessionkit.brief.lessons import (
    LABELS,
    Lesson,
    files_of,
    last_handed_off,
    lessons_of,
    planned_paths,
    source_of,
)
from sessionkit.brief.overview import Overview
from sessionkit.brief.visibility import lines_in_hand
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Synthesis
from sessionkit.discipline.ledger import NOTE_KINDS, Note
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.patterns import fixed_part, matches, overlap, path_and_parents, pattern_for
from sessionkit.discipline.scope import widenings
from sessionkit.discipline.stream import Session, Stream
from sessionkit.output.handoff_view import with_reason
from sessionkit.output.terminal import clipped
from sessionkit.store.guidance import Guidance

OWN_STREAM = "It is from earlier in this stream."
_LINEAGE = 5  # How many streams back.
_NEIGHBOURS = 8  # How many streams that touched the same paths.
_PLACES = 40  # How many of this work's paths are looked up.
Scope = Literal["session", "lineage", "workspace", "profile"]
_WEIGHT = {kind: place for place, kind in enumerate(LABELS)}


class Recalled(Struct, frozen=True):
    text: str
    source: str
    reason: str
    scope: Scope
    kind: str
    stream: str | None = None


class Reach(Struct, frozen=True):
    """The files that the work has changed, and patterns for those that it is about to touch."""

    files: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()


def reach_of(
    overview: Overview, stream: Stream | None, edited: Sequence[str], asked: Sequence[str] = ()
) -> Reach:
    """Before there is a plan, the paths are those that the title, the synthesis and the notes mention."""
    files, patterns = list(edited), list(asked)
    if stream:
        plan = position(stream).plan
        files += files_of(stream)
        if plan:
            patterns += plan.scope.paths
            patterns += [path for line in widenings(stream, plan) for path in line.paths]
        elif not position(stream).claims or position(stream).next in ("exploration", "planning"):
            patterns += [*planned_paths(stream), *_mentioned(stream)]
            followed = overview.named(stream.header.follows or "")
            files += files_of(followed) if followed else []
    return Reach(tuple(dict.fromkeys(files)), tuple(dict.fromkeys(patterns)))


def recall(
    overview: Overview,
    stream: Stream | None,
    mode: Mode | None,
    session: Session | None,
    reach: Reach,
    guidance: Guidance,
) -> list[Recalled]:
    """Nearest first: this session, the stream's lineage, work on the same paths, then the profile."""
    lineage = list(_lineage(overview, stream)) if stream else []
    neighbours = _neighbours(overview, reach, {each.name for each, _ in lineage})
    everyone = [each for each, _ in (*lineage, *neighbours)]
    found = list(_own_notes(stream, mode, session)) if stream else []
    said = {item.source for item in found}
    scopes: dict[Scope, list[tuple[Stream, str]]] = {"lineage": lineage, "workspace": neighbours}
    for scope, related in scopes.items():
        items = [
            Recalled(lesson.sentence, lesson.source, reason, scope, lesson.kind, other.name)
            for other, reason in related
            for lesson in lessons_of(other, everyone)
            if lesson.source not in said and _is_for(mode, lesson, is_own=other is stream)
        ]
        found += sorted(items, key=lambda item: _WEIGHT[item.kind])
    nearest: dict[str, Recalled] = {}
    for item in found:
        nearest.setdefault(item.text, item)
    return [*nearest.values(), *_preferences(guidance, mode, reach)]


def recalled_words(items: Iterable[Recalled], width: int | None = None) -> list[str]:
    """Each with where it is from. Why a stream is recalled is said once."""
    said, explained = [], set()
    for item in items:
        if item.scope in ("session", "profile"):
            origin = " [your profile]" * (item.scope == "profile")
        elif item.reason == OWN_STREAM:
            origin = " [earlier in this stream]"
        else:
            origin = f" [{item.stream if item.stream in explained else item.reason.rstrip('.')}]"
            explained.add(item.stream)
        said.append(clipped(item.text, width) + clipped(origin, width and width + 60))
    return said


def _preferences(guidance: Guidance, mode: Mode | None, reach: Reach) -> Iterator[Recalled]:
    for each in guidance.preferences:
        if each.applies(mode, reach.files, reach.patterns):
            text = with_reason(each.text, each.why)
            yield Recalled(text, each.source, "It is in your profile.", "profile", "preference")


def _is_for(mode: Mode | None, lesson: Lesson, *, is_own: bool) -> bool:
    if mode == "validation" and (is_own or lesson.note):
        return False
    return is_own or lesson.kind != "assumption"  # Another plan's assumptions were about other work.


def _own_notes(stream: Stream, mode: Mode | None, session: Session | None) -> Iterator[Recalled]:
    corrected = stream.corrected
    notes = [line for line in lines_in_hand(stream, mode, session)[::-1] if isinstance(line, Note)]
    for note in sorted(notes, key=lambda note: note.kind != "correction"):
        # What an agent's hooks wrote belongs with what to resume.
        if note.id not in corrected and note.kind in NOTE_KINDS:
            text = f"{LABELS.get(note.kind, note.kind.capitalize())}: {with_reason(note.text, note.why)}"
            is_now = session is not None and note.session == session.id
            reason = "It was noted in this session." if is_now else "It was noted since the last handoff."
            yield Recalled(text, source_of(stream, note), reason, "session", note.kind, stream.name)


def _lineage(overview: Overview, stream: Stream) -> Iterator[tuple[Stream, str]]:
    queue, seen = [(stream, OWN_STREAM)], {stream.name}
    for later, reason in islice(queue, _LINEAGE + 1):
        yield later, reason
        subject = "This stream" if later is stream else later.name
        for name, link in ((later.header.follows, "follows"), (later.header.stacked_on, "is stacked on")):
            if name and name not in seen and (earlier := overview.named(name)):
                seen.add(name)
                queue.append((earlier, f"{subject} {link} {name}."))


def _neighbours(overview: Overview, reach: Reach, known: set[str]) -> list[tuple[Stream, str]]:
    """Streams on the same files come before those that only share a folder, and then the newest first."""
    if not (reach.files or reach.patterns):
        return []
    wanted = [*reach.files[:_PLACES], *(fixed_part(each) for each in reach.patterns if each[0] != "!")]
    keys = {f"in:{place}": len(path_and_parents(place)) for place in wanted}
    keys |= {f"over:{above}": 0 for place in wanted for above in path_and_parents(place)}
    ranks: dict[str, tuple[int, str]] = {}
    for key, depth in sorted(keys.items(), key=lambda each: -each[1]):
        if sum(rank[0] > depth for rank in ranks.values()) >= 2 * _NEIGHBOURS:
            break  # Nothing in a wider folder could outrank those, and it takes longer to list.
        teaching = (entry for entry in overview.catalogue.entries(key) if entry.detail)
        for entry in islice(teaching, _NEIGHBOURS + len(known)):
            ranks[entry.folder] = max(ranks.get(entry.folder, (0, "")), (depth, entry.at))
    likeliest = sorted(ranks, key=lambda folder: (ranks[folder], folder), reverse=True)[: 2 * _NEIGHBOURS]

    def sharing(streams: Iterable[Stream]) -> Iterator[tuple[tuple[int, str], Stream]]:
        for stream in streams:
            if stream.name not in known and (common := _common_ground(stream, reach)) and lessons_of(stream):
                yield common, stream

    # One at a time, since a new clone has to parse each.
    landed = (stream for folder in likeliest for stream in overview.landed([folder]))
    shared = [*sharing(overview.streams), *islice(sharing(landed), _NEIGHBOURS)]
    shared.sort(key=lambda pair: (pair[0][0], last_handed_off(pair[1]), pair[1].name), reverse=True)
    return [(stream, f"{stream.name} {words}.") for (_, words), stream in shared[:_NEIGHBOURS]]


def _common_ground(stream: Stream, reach: Reach) -> tuple[int, str] | None:
    """How close the stream came to this work, and the words for that."""
    theirs = files_of(stream)
    if same := sorted(set(reach.files).intersection(theirs)):
        return 2, f"also changed {same[0]}"
    if inside := next((path for path in theirs if matches(reach.patterns, path)), None):
        return 1, f"changed {inside}"
    for pattern in () if theirs else planned_paths(stream):
        if any(matches((pattern,), path) for path in reach.files) or overlap(reach.patterns, pattern):
            return 0, f"planned to change {pattern}"
    return None


def _mentioned(stream: Stream) -> list[str]:
    texts = [stream.header.title, *(note.text for note in stream.lines_of(Note))]
    for each in stream.handoffs_of(Synthesis):
        texts += [each.summary, *each.possibilities, *each.tensions, *each.unknowns, *each.context]
    words = (word.rstrip(".") for text in texts for word in re.findall(r"[\w./-]+", text))
    paths = [word.removeprefix("./").strip("/") for word in words if re.search(r"\w/|\w\.[a-z]", word)]
    return [f"/{pattern_for(path)}" for path in dict.fromkeys(paths)][:_PLACES]
