"""What reached a protected branch, and how."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import get_args

from sessionkit.discipline.case import Case
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.gate.targets import Branches
from sessionkit.insight.audit.landings import Group, landings_of
from sessionkit.insight.audit.rulings import Outcome, Ruling
from sessionkit.insight.audit.trail import Trail
from sessionkit.insight.catalogue import is_closed
from sessionkit.insight.survey import Survey, Unreviewed
from sessionkit.store.git import Repository
from sessionkit.store.streams import streams_with_overrides
from sessionkit.store.trunk import Node
from sessionkit.work.desk import Desk

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_LAST_SECOND = 253402300799  # A commit may claim any time, and datetime stops at the year 9999.


@frozen(kw_only=True)
class Landing:
    ruling: Ruling
    base: str | None
    head: str
    commits: tuple[Node, ...]  # Oldest first on the branch's own line, each merge before what it brings.
    lands: tuple[str, ...]  # The streams that it finishes or, against the policy, brings in unfinished.
    subject: str
    at: datetime
    by: tuple[str, ...]  # Whoever made the merge, or else the authors.
    authors: tuple[str, ...]
    is_one_commit: bool  # A merge or a squash, so that `at` is when it landed and not when it was written.
    exemption: str | None

    @property
    def outcome(self) -> Outcome:
        return self.ruling.outcome


@frozen(kw_only=True)
class Audit:
    branch: str
    tip: str
    span: str | None
    landings: tuple[Landing, ...]  # Newest first.
    before_policy: int  # Commits of the range that are older than the first policy.
    unreviewed: tuple[Unreviewed, ...]  # Landed or not, whatever the range.
    streams: tuple[Stream, ...]  # Those that the landings hold records of.
    unlanded: tuple[Stream, ...]  # On any branch that this clone knows.
    case: Case  # The branch's newest policy and its mailmap.
    trail: Trail

    @property
    def counts(self) -> Mapping[Outcome, int]:
        return {name: sum(each.outcome == name for each in self.landings) for name in OUTCOMES}


def audit(repo: Repository, span: str | None = None, progress: Callable[[int], None] | None = None) -> Audit:
    """Runs no checker and no contract. `progress` is told how many landings have been judged."""
    trail = Trail(repo, span)
    if not trail.has_had_policy:
        raise SessionkitError(
            f"No policy has landed on {trail.branch}, so there is nothing to judge it by. "
            "If you have one, push it. If not, write one:",
            "sessionkit init",
        )
    case = Case(policy=trail.policy_file.policy if trail.policy_file else Policy(), mailmap=trail.mailmap)
    landings, folders = [], set[str]()
    for group in landings_of(trail):
        landings.append(_landing(case, trail, group))
        folders.update(*(link.folders for link in group.links))
        if progress:
            progress(len(landings))
    unlanded = _unlanded(trail)
    on_branch = streams_with_overrides(repo, trail.tip)
    overridden = {stream.folder: stream for stream in (*on_branch, *unlanded)}.values()
    return Audit(
        branch=trail.branch,
        tip=trail.tip,
        span=span,
        landings=tuple(landings),
        before_policy=trail.before_policy,
        unreviewed=tuple(
            Unreviewed(each, line) for each in overridden for line in awaiting_review(case, each)
        ),
        streams=tuple(stream for folder, stream in trail.records.streams.items() if folder in folders),
        unlanded=unlanded,
        case=case,
        trail=trail,
    )


def _unlanded(trail: Trail) -> tuple[Stream, ...]:
    """The survey goes by the checked-out branch's target, which need not be the branch that is audited."""
    if trail.repo.is_bare or not Branches(trail.repo).policy_file:
        return ()
    return tuple(
        held.stream
        for held in Survey(Desk(trail.repo)).unlanded.values()
        for landed in [trail.records.streams.get(held.stream.folder)]
        if not (landed and is_closed(landed) and len(held.stream.handoffs) <= len(landed.handoffs))
    )


def _landing(case: Case, trail: Trail, group: Group) -> Landing:
    links, last = group.links, group.links[-1]
    working = [link for link in links if link.governed] or links
    # The reviewer's commit holds only records, and so would name the wrong person.
    brought = trail.commits(node for link in working for node in link.brings)
    written = [each.email for each in brought if not all(is_record(edit.path) for edit in each.edits)]
    written += [link.commit.author for link in working if not link.brings]
    decided = [each for link in reversed(links) for each in trail.decided(link)]
    return Landing(
        ruling=group.ruling,
        base=links[0].base,
        head=last.commit.id,
        commits=tuple(node for link in links for node in (link.commit, *link.brings)),
        lands=tuple(
            each.name for each in decided if position(each).is_finished or not group.ruling.is_lawful
        ),
        subject=decided[0].header.title if decided and len(links) > 1 else working[-1].commit.subject,
        at=datetime.fromtimestamp(min(last.commit.time, _LAST_SECOND), UTC),
        by=tuple(dict.fromkeys(case.person(link.commit.author) for link in working)),
        authors=tuple(dict.fromkeys(map(case.person, written))),
        is_one_commit=len(links) == 1,
        exemption=_exemption(group) if group.ruling.outcome == "exempt" else None,
    )


def _exemption(group: Group) -> str:
    paths = [edit.path for link in group.links for edit in link.edits]
    if group.links[0].policy is None:
        return "no-policy"
    return "records" if paths and all(map(is_record, paths)) else "ungoverned"
