"""An audit goes back through a branch in legs. Each is the same whoever judges it, and whenever.

So a leg may come from another core or from the last audit, and only the rest are judged here.
"""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from msgspec import Struct, msgpack

from sessionkit.audit.landings import Group, landings_from
from sessionkit.audit.rulings import Outcome, Ruling, gate_version, word_for
from sessionkit.audit.summaries import Summary, summary_of
from sessionkit.audit.trail import Trail
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import position
from sessionkit.discipline.layout import STREAMS, folder_of, is_record
from sessionkit.discipline.stream import Stream
from sessionkit.git.trees import differences
from sessionkit.local.cache import Cache
from sessionkit.local.workers import side_by_side
from sessionkit.store.merges import landings_on

_LAST_SECOND = 253402300799  # A commit may claim any time, and datetime stops at the year 9999.


class Landing(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    ruling: Ruling
    base: str | None
    head: str
    commits: tuple[str, ...]  # Oldest first on the branch's own line, each merge before what it brings.
    record_commits: tuple[int, int]  # Those that hold only records, and all that are no merge.
    lands: tuple[str, ...]  # The streams that it finishes or, against the policy, brings in unfinished.
    subject: str
    at: datetime
    by: tuple[str, ...]  # Whoever made the merge, or else the authors.
    authors: tuple[str, ...]
    is_one_commit: bool  # A merge or a squash, so that `at` is when it landed and not when it was written.
    exemption: str | None
    pull_request: str | None

    @property
    def outcome(self) -> Outcome:
        return self.ruling.outcome

    @property
    def word(self) -> str:
        return word_for(self.outcome, self.ruling.skipped)


class Leg(Struct, frozen=True, array_like=True, gc=False):
    """The `length` commits of the branch's line that end with `head`. Most legs are one landing."""

    head: str
    length: int
    landings: tuple[Landing, ...]  # Newest first, and only those in the range.
    summaries: dict[str, Summary | None]


def legs_of(trail: Trail, facts: Facts, *, is_whole_branch: bool, with_summaries: bool) -> Iterator[Leg]:
    """Newest first. Other cores begin at once, so the caller can do something else meanwhile."""
    earlier = _Earlier(trail, facts) if is_whole_branch else None
    known = earlier.legs() if earlier and not with_summaries else {}
    judged = partial(_leg, trail, facts, with_summaries)
    parts = [
        part
        for part in trail.parts
        if part.stop > trail.wanted.start and not any(trail.steps[place].commit.id in known for place in part)
    ]
    trail.prepare_to_fork()
    coming = side_by_side(partial(_legs_in, judged), parts)

    def each() -> Iterator[Leg]:
        last, legs, stops = len(trail.steps) - 1, [], [part.stop for part in parts]
        while last >= trail.wanted.start:
            while stops and last < stops[0]:
                del stops[0]
                known.update((leg.head, leg) for leg in next(coming))
            legs.append(known.get(trail.steps[last].commit.id) or judged(last))
            last -= legs[-1].length
            yield legs[-1]
        if earlier:
            earlier.keep(legs)

    return each()


def _legs_in(judged: Callable[[int], Leg], part: range) -> list[Leg]:
    """The part may end in the midst of a landing. Then nobody asks for its first legs, or their errors."""
    last, legs = part[-1], []
    with contextlib.suppress(SessionkitError):
        while last in part:
            legs.append(judged(last))
            last -= legs[-1].length
    return legs


def _leg(trail: Trail, facts: Facts, with_summaries: bool, last: int) -> Leg:
    groups = landings_from(trail, last)
    wanted = [group for group in groups if any(link.place in trail.wanted for link in group.links)]
    summaries: dict[str, Summary | None] = {}
    for stream, commit in (each for group in wanted if with_summaries for each in _streams_of(trail, group)):
        if stream.folder not in summaries:
            summaries[stream.folder] = summary_of(facts, stream, commit)
    length = last + 1 - min(group.links[0].place for group in groups)
    landings = tuple(_landing(facts, trail, group) for group in wanted)
    return Leg(trail.steps[last].commit.id, length, landings, summaries)


class _Earlier:
    """The last audit of the whole branch."""

    def __init__(self, trail: Trail, facts: Facts) -> None:
        about = (gate_version(), bool(trail.other_branches), sorted(facts.mailmap.items()))
        self._trail, self._kept = trail, Cache(trail.repo, "audits", ascii(about))
        self._key = f"{zlib.crc32(ascii(trail.branch).encode()):08x}"

    def legs(self) -> dict[str, Leg]:
        """By their heads, without those that may have to be judged otherwise by now."""
        repo, now = self._trail.repo, self._trail.records_tip
        then, kept = self._kept.get(self._key) or (None, [])
        recorded: set[str] = set()
        if kept and then != now:
            if not now or (then and not repo.commit(then)):
                return {}
            folders = {folder_of(each.path) for each in differences(repo, then, now, STREAMS)}
            recorded = {commit for tip in (then, now) for commit in landings_on(repo, tip, folders)}
        return {
            leg.head: leg
            for leg in map(msgpack.Decoder(Leg).decode, kept)
            if all(recorded.isdisjoint(each.commits) for each in leg.landings)
        }

    def keep(self, legs: list[Leg]) -> None:
        lasting = []
        for leg in legs:
            if all(each.ruling.is_lasting and each.outcome != "unrecorded" for each in leg.landings):
                with contextlib.suppress(UnicodeEncodeError):  # One that is not UTF-8 is judged again.
                    lasting.append(msgpack.encode(Leg(leg.head, leg.length, leg.landings, {})))
        self._kept.put(self._key, [self._trail.records_tip, lasting])


def _streams_of(trail: Trail, group: Group) -> Iterator[tuple[Stream, str]]:
    """Each with a commit that has it."""
    merged = trail.recorded(group.links[-1])
    yield from ((each, str(trail.records_tip)) for each in (merged.streams if merged else ()))
    for link in reversed(group.links):
        streams = trail.stretch_at(link.place).records.streams if link.folders else {}
        for folder in sorted(link.folders & streams.keys()):
            is_removed = any(each.new == ABSENT and folder_of(each.path) == folder for each in link.edits)
            yield streams[folder], str(link.base if is_removed else link.commit.id)


def _landing(facts: Facts, trail: Trail, group: Group) -> Landing:
    links, last = group.links, group.links[-1]
    working = [link for link in links if link.governed] or links
    # The reviewer's commit holds only records, and so would name the wrong person.
    ids = {node.id for link in working for node in link.brings}
    brought = trail.commits(link for link in links if link.brings)
    plain = [each.edits for each in brought if not each.is_merge] + [
        each.edits for each in links if len(each.commit.parents) < 2
    ]
    written = [
        each.email
        for each in brought
        if each.id in ids and not all(is_record(edit.path) for edit in each.edits)
    ]
    written += [link.commit.author for link in working if not link.brings]
    merged = trail.recorded(last)
    decided = merged.streams if merged else [each for link in reversed(links) for each in trail.decided(link)]
    return Landing(
        ruling=group.ruling,
        base=links[0].base,
        head=last.commit.id,
        commits=tuple(node.id for link in links for node in (link.commit, *link.brings)),
        record_commits=(
            sum(bool(each) and all(is_record(edit.path) for edit in each) for each in plain),
            len(plain),
        ),
        lands=tuple(
            each.name for each in decided if position(each).is_finished or not group.ruling.is_lawful
        ),
        subject=decided[0].header.title if decided and len(links) > 1 else working[-1].commit.subject,
        at=datetime.fromtimestamp(min(last.commit.time, _LAST_SECOND), UTC),
        by=tuple(dict.fromkeys(facts.person(link.commit.author) for link in working)),
        authors=tuple(dict.fromkeys(map(facts.person, written))),
        is_one_commit=len(links) == 1,
        pull_request=merged.merge.url if merged else None,
        exemption=_exemption(group) if group.ruling.outcome == "exempt" else None,
    )


def _exemption(group: Group) -> str:
    paths = [edit.path for link in group.links for edit in link.edits]
    if group.links[0].policy is None:
        return "no-policy"
    return "records" if paths and all(map(is_record, paths)) else "ungoverned"
