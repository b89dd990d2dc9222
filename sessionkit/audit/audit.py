"""`audit`: what reached a protected branch, and how."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol, get_args

from msgspec import Struct, convert, to_builtins

from sessionkit.audit.landings import Group, landings_of
from sessionkit.audit.rulings import Outcome, Ruling, gate_version, word_for
from sessionkit.audit.trail import Trail
from sessionkit.brief.catalogue import is_closed
from sessionkit.brief.overview import Overview, Unreviewed
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.fold import position
from sessionkit.discipline.layout import STREAMS, folder_of, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.local.cache import Cache
from sessionkit.store.branches import Branches
from sessionkit.store.merges import landings_on
from sessionkit.store.streams import streams_at
from sessionkit.work.workspace import Workspace

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_LAST_SECOND = 253402300799  # A commit may claim any time, and datetime stops at the year 9999.


class Landing(Struct, frozen=True, kw_only=True, array_like=True):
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


class Audit(Struct, frozen=True, kw_only=True):
    branch: str
    tip: str
    span: str | None
    landings: tuple[Landing, ...]  # Newest first.
    before_policy: int  # Commits of the range that are older than the first policy.
    unreviewed: tuple[Unreviewed, ...]  # Landed or not, whatever the range.
    facts: Facts  # The branch's newest policy and its mailmap.
    trail: Trail

    @property
    def counts(self) -> Mapping[Outcome, int]:
        return {name: sum(each.outcome == name for each in self.landings) for name in OUTCOMES}


class Visitor(Protocol):
    def __call__(self, facts: Facts, stream: Stream, commit: str | None) -> None:
        """For a stream as it last stood, which is at that commit or, with none, on a branch of its own."""


def audit(
    repo: Repository,
    span: str | None = None,
    progress: Callable[[int], None] | None = None,
    visit: Visitor | None = None,
) -> Audit:
    """Runs no checker and no contract. `progress` is told how many landings have been judged.

    `visit` is given each stream that has not landed, and then those of the landings, perhaps more than once.
    """
    trail = Trail(repo, span)
    if not trail.has_had_policy:
        raise SessionkitError(
            f"No policy has landed on {trail.branch}, so there is nothing to judge it by. "
            "If you have one, push it. If not, write one:",
            Cure("sessionkit init"),
        )
    facts = Facts(policy=trail.policy_file.policy if trail.policy_file else Policy(), mailmap=trail.mailmap)
    unlanded, landings = _unlanded(trail), list[Landing]()
    earlier = _Earlier(trail, facts) if span is None else None
    if visit and span is None:
        for stream in unlanded:
            visit(facts, stream, None)
    for group in landings_of(trail):
        landings.append(_landing(facts, trail, group))
        if visit:
            for stream, commit in _streams_of(trail, group):
                visit(facts, stream, commit)
        elif earlier and (rest := earlier.before(landings[-1])):
            landings += rest
            break
        if progress:
            progress(len(landings))
    if earlier:
        earlier.keep(landings)
    # Not only those that the index calls unreviewed: an operator may have reviewed under another name.
    folders = [folder for key in ("unreviewed", "reviewed") for folder in trail.catalogue.folders(key)]
    overridden = {each.folder: each for each in (*streams_at(repo, trail.tip, folders), *unlanded)}.values()
    return Audit(
        branch=trail.branch,
        tip=trail.tip,
        span=span,
        landings=tuple(landings),
        before_policy=trail.before_policy,
        unreviewed=tuple(
            Unreviewed(each, line) for each in overridden for line in awaiting_review(facts, each)
        ),
        facts=facts,
        trail=trail,
    )


class _Earlier:
    """The last audit of the whole branch. Once a new one arrives at the same landing, the rest is known."""

    def __init__(self, trail: Trail, facts: Facts) -> None:
        about = (gate_version(), bool(trail.other_branches), sorted(facts.mailmap.items()))
        self._trail, self._kept = trail, Cache(trail.repo, "audits", ascii(about))
        self._key = f"{zlib.crc32(ascii(trail.branch).encode()):08x}"

    def before(self, landing: Landing) -> list[Landing]:
        """Nothing, where any of them may have to be judged otherwise by now."""
        landings, places = self._sound
        place = places.get(landing.head, len(landings))
        rest = landings[place + 1 :]
        is_settled = landing.lands and landing.ruling.is_lawful
        return (
            rest
            if rest and is_settled and landings[place] == landing and rest[0].head == landing.base
            else []
        )

    def keep(self, landings: list[Landing]) -> None:
        self._kept.put(self._key, [self._trail.records_tip, to_builtins(landings)])

    @cached_property
    def _sound(self) -> tuple[list[Landing], dict[str, int]]:
        """Those older than any that may have changed, and the place of each by its last commit."""
        trail, (tip, kept) = self._trail, self._kept.get(self._key) or (None, [])
        landings, recorded = convert(kept, list[Landing]), set[str]()
        if landings and tip != trail.records_tip:
            if not trail.records_tip or (tip and not trail.repo.commit(tip)):
                return [], {}
            folders = {
                folder_of(each.path) for each in differences(trail.repo, tip, trail.records_tip, STREAMS)
            }
            recorded = {
                commit
                for each in (tip, trail.records_tip)
                for commit in landings_on(trail.repo, each, folders)
            }
        for place in reversed(range(len(landings))):
            each = landings[place]
            if (
                not each.ruling.is_lasting
                or each.outcome == "unrecorded"
                or not recorded.isdisjoint(each.commits)
            ):
                landings = landings[place + 1 :]
                break
        return landings, {each.head: place for place, each in enumerate(landings)}


def _unlanded(trail: Trail) -> list[Stream]:
    """The overview goes by the checked-out branch's target, which need not be the branch that is audited."""
    if trail.repo.is_bare or not Branches(trail.repo).policy_in_force():
        return []
    streams = Overview(Workspace(trail.repo, None)).streams
    there = streams_at(trail.repo, trail.tip, (each.folder for each in streams))
    landed = {each.folder: len(each.handoffs) for each in there if is_closed(each)}
    return [each for each in streams if len(each.handoffs) > landed.get(each.folder, -1)]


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
