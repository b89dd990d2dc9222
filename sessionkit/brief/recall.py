"""Finds earlier evidence for a piece of work, by following links between streams and never by keyword.

Evidence comes from four scopes, the nearest first:

    session     notes of the unfinished work that the reader carries on
    lineage     lessons of this stream, and of those that it follows or is stacked on
    workspace   lessons of other streams that changed the same paths, or planned to
    profile     the reader's own preferences
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.brief.activity import files_of, last_handed_off, planned_paths
from sessionkit.brief.lessons import LABELS, RANK_OF_KIND, Lesson, lessons_of, source_of
from sessionkit.brief.overview import Overview
from sessionkit.brief.visibility import lines_to_carry_on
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

Scope = Literal["session", "lineage", "workspace", "profile"]

_FROM_THIS_STREAM = "It is from earlier in this stream."
_MOST_ANCESTORS = 5
_MOST_NEIGHBOURS = 8  # How many streams on the same paths are recalled.
_MOST_CANDIDATES = 2 * _MOST_NEIGHBOURS  # How many landed streams are read, to find those.
_MOST_PATHS = 40  # How many of this work's paths are looked up.
_ROOM_FOR_A_NAME = 60  # An item's origin holds a stream's name, so it may be this much wider than its text.
# How close another stream came to this work.
_PLANNED_THE_SAME_PLACE, _CHANGED_THE_SAME_PLACE, _CHANGED_THE_SAME_FILE = range(3)


class Recalled(Struct, frozen=True):
    """One piece of evidence. `source` is the record that holds it, and `reason` says why it is recalled."""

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


class _Related(NamedTuple):
    stream: Stream
    reason: str


class _Neighbour(NamedTuple):
    stream: Stream
    closeness: int
    deed: str  # What it did, in words that follow its name.


def reach_of(
    overview: Overview, stream: Stream | None, edited: Sequence[str], asked: Sequence[str] = ()
) -> Reach:
    """Return the paths that the work is about: the stream's own, those `edited`, and the patterns `asked`.

    Before there is a plan, the stream's paths are those that its title, synthesis and notes mention.
    """
    files, patterns = list(edited), list(asked)
    if stream:
        standing = position(stream)
        files += files_of(stream)
        if standing.plan:
            patterns += standing.plan.scope.paths
            patterns += [path for widening in widenings(stream, standing.plan) for path in widening.paths]
        elif not standing.claims or standing.next in ("exploration", "planning"):
            patterns += [*planned_paths(stream), *_paths_mentioned(stream)]
            if followed := overview.named(stream.header.follows or ""):
                files += files_of(followed)
    return Reach(tuple(dict.fromkeys(files)), tuple(dict.fromkeys(patterns)))


def recall(
    overview: Overview,
    stream: Stream | None,
    mode: Mode | None,
    session: Session | None,
    reach: Reach,
    guidance: Guidance,
) -> list[Recalled]:
    """Return the evidence that a reader in this mode may see, the nearest first and each text once."""
    lineage = _lineage(overview, stream) if stream else []
    neighbours = _neighbours(overview, reach, known={related.stream.name for related in lineage})
    all_streams = [related.stream for related in (*lineage, *neighbours)]
    own_notes = list(_own_notes(stream, mode, session)) if stream else []
    already_recalled = {item.source for item in own_notes}

    def lessons_from(scope: Scope, streams: list[_Related]) -> list[Recalled]:
        items = [
            Recalled(lesson.sentence, lesson.source, reason, scope, lesson.kind, other.name)
            for other, reason in streams
            for lesson in lessons_of(other, all_streams)
            if lesson.source not in already_recalled and _is_for(mode, lesson, is_own=other is stream)
        ]
        return sorted(items, key=lambda item: RANK_OF_KIND[item.kind])

    by_text: dict[str, Recalled] = {}
    for item in (*own_notes, *lessons_from("lineage", lineage), *lessons_from("workspace", neighbours)):
        by_text.setdefault(item.text, item)
    return [*by_text.values(), *_preferences(guidance, mode, reach)]


def recalled_words(items: Iterable[Recalled], width: int | None = None) -> list[str]:
    """Return a line for each item, with where it is from. Why a stream is recalled is said only once."""
    origin_width = None if width is None else width + _ROOM_FOR_A_NAME
    lines, explained = [], set()
    for item in items:
        if item.scope == "session":
            origin = ""
        elif item.scope == "profile":
            origin = " [your profile]"
        elif item.reason == _FROM_THIS_STREAM:
            origin = " [earlier in this stream]"
        elif item.stream in explained:
            origin = f" [{item.stream}]"
        else:
            origin = f" [{item.reason.rstrip('.')}]"
            explained.add(item.stream)
        lines.append(clipped(item.text, width) + clipped(origin, origin_width))
    return lines


def _is_for(mode: Mode | None, lesson: Lesson, *, is_own: bool) -> bool:
    """Return whether a reader in this mode gets the lesson, which `is_own` if it is from their stream."""
    if mode == "validation" and (is_own or lesson.is_only_a_note):
        return False
    return is_own or lesson.kind != "assumption"  # Another plan's assumptions were about other work.


def _own_notes(stream: Stream, mode: Mode | None, session: Session | None) -> Iterator[Recalled]:
    """Yield the notes of the work that the reader carries on: corrections first, and the newest first."""
    corrected = stream.corrected
    notes = [line for line in reversed(lines_to_carry_on(stream, mode, session)) if isinstance(line, Note)]
    for note in sorted(notes, key=lambda note: note.kind != "correction"):
        # The other kinds are written by an agent's hooks, and `where_it_stopped` shows those.
        if note.id in corrected or note.kind not in NOTE_KINDS:
            continue
        text = f"{LABELS.get(note.kind, note.kind.capitalize())}: {with_reason(note.text, note.why)}"
        is_of_this_session = session is not None and note.session == session.id
        reason = (
            "It was noted in this session." if is_of_this_session else "It was noted since the last handoff."
        )
        yield Recalled(text, source_of(stream, note), reason, "session", note.kind, stream.name)


def _preferences(guidance: Guidance, mode: Mode | None, reach: Reach) -> Iterator[Recalled]:
    for preference in guidance.preferences:
        if preference.applies(mode, reach.files, reach.patterns):
            text = with_reason(preference.text, preference.why)
            yield Recalled(text, preference.source, "It is in your profile.", "profile", "preference")


def _lineage(overview: Overview, stream: Stream) -> list[_Related]:
    """Return the stream itself, and then those that it follows or is stacked on, the nearest first."""
    lineage: list[_Related] = []
    queue, seen = [_Related(stream, _FROM_THIS_STREAM)], {stream.name}
    while queue and len(lineage) <= _MOST_ANCESTORS:
        lineage.append(queue.pop(0))
        later = lineage[-1].stream
        subject = "This stream" if later is stream else later.name
        for link, name in (("follows", later.header.follows), ("is stacked on", later.header.stacked_on)):
            if name and name not in seen and (earlier := overview.named(name)):
                seen.add(name)
                queue.append(_Related(earlier, f"{subject} {link} {name}."))
    return lineage


def _neighbours(overview: Overview, reach: Reach, known: set[str]) -> list[_Related]:
    """Return streams with lessons on the same paths, the closest first and then the newest.

    The streams whose names are `known` are left out.
    """
    if not (reach.files or reach.patterns):
        return []

    def neighbours_among(streams: Iterable[Stream]) -> Iterator[_Neighbour]:
        for stream in streams:
            if (
                stream.name not in known
                and (neighbour := _as_neighbour(stream, reach))
                and lessons_of(stream)
            ):
                yield neighbour

    # These are read one at a time, since a new clone has to parse each.
    candidates = _landed_candidates(overview, reach, most_per_key=_MOST_NEIGHBOURS + len(known))
    landed = (stream for folder in candidates for stream in overview.landed([folder]))
    neighbours = [*neighbours_among(overview.streams), *islice(neighbours_among(landed), _MOST_NEIGHBOURS)]
    neighbours.sort(
        key=lambda near: (near.closeness, last_handed_off(near.stream), near.stream.name), reverse=True
    )
    return [_Related(stream, f"{stream.name} {deed}.") for stream, _, deed in neighbours[:_MOST_NEIGHBOURS]]


def _landed_candidates(overview: Overview, reach: Reach, most_per_key: int) -> list[str]:
    """Return the folders of landed streams with lessons, those that share the deepest place first."""
    places = list(reach.files[:_MOST_PATHS])
    places += [fixed_part(pattern) for pattern in reach.patterns if not pattern.startswith("!")]
    depth_of_key = {f"in:{place}": len(path_and_parents(place)) for place in places}
    depth_of_key |= {f"over:{folder}": 0 for place in places for folder in path_and_parents(place)}

    ranks: dict[str, tuple[int, str]] = {}  # A depth and a time, by folder.
    for key in sorted(depth_of_key, key=depth_of_key.__getitem__, reverse=True):
        depth = depth_of_key[key]
        if sum(ranked_depth > depth for ranked_depth, _ in ranks.values()) >= _MOST_CANDIDATES:
            break  # Nothing in a wider folder could outrank those, and it takes longer to list.
        with_lessons = (entry for entry in overview.catalogue.entries(key) if entry.detail)
        for entry in islice(with_lessons, most_per_key):
            ranks[entry.folder] = max(ranks.get(entry.folder, (0, "")), (depth, entry.at))
    return sorted(ranks, key=lambda folder: (ranks[folder], folder), reverse=True)[:_MOST_CANDIDATES]


def _as_neighbour(stream: Stream, reach: Reach) -> _Neighbour | None:
    """Return how close the stream came to this work, or None if they share no place."""
    files = files_of(stream)
    if same_files := set(reach.files).intersection(files):
        return _Neighbour(stream, _CHANGED_THE_SAME_FILE, f"also changed {min(same_files)}")
    for path in files:
        if matches(reach.patterns, path):
            return _Neighbour(stream, _CHANGED_THE_SAME_PLACE, f"changed {path}")
    if files:
        return None
    for pattern in planned_paths(stream):
        if any(matches((pattern,), path) for path in reach.files) or overlap(reach.patterns, pattern):
            return _Neighbour(stream, _PLANNED_THE_SAME_PLACE, f"planned to change {pattern}")
    return None


def _paths_mentioned(stream: Stream) -> list[str]:
    """Return a pattern for each word that looks like a path, in the title, the notes and the syntheses."""
    texts = [stream.header.title, *(note.text for note in stream.lines_of(Note))]
    for synthesis in stream.handoffs_of(Synthesis):
        texts += [synthesis.summary, *synthesis.possibilities, *synthesis.tensions]
        texts += [*synthesis.unknowns, *synthesis.context]
    words = (word.rstrip(".") for text in texts for word in re.findall(r"[\w./-]+", text))
    with_a_slash_or_an_extension = (word for word in words if re.search(r"\w/|\w\.[a-z]", word))
    paths = dict.fromkeys(word.removeprefix("./").strip("/") for word in with_a_slash_or_an_extension)
    return [f"/{pattern_for(path)}" for path in islice(paths, _MOST_PATHS)]
