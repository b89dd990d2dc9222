"""`audit`: what reached a protected branch, and how."""

from collections.abc import Callable, Mapping
from typing import get_args

from msgspec import Struct

from sessionkit.audit.legs import Landing, legs_of
from sessionkit.audit.rulings import Outcome
from sessionkit.audit.summaries import Summary, summary_of
from sessionkit.audit.trail import Trail
from sessionkit.brief.catalogue import is_closed
from sessionkit.brief.overview import Overview, Unreviewed
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches
from sessionkit.store.streams import streams_at
from sessionkit.work.workspace import Workspace

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Audit(Struct, frozen=True, kw_only=True):
    branch: str
    tip: str
    span: str | None
    landings: tuple[Landing, ...]  # Newest first.
    before_policy: int  # Commits of the range that are older than the first policy.
    unreviewed: tuple[Unreviewed, ...]  # Landed or not, whatever the range.
    unlanded: tuple[Stream, ...]
    summaries: Mapping[str, Summary | None]  # By folder, of each stream as it last stood, where asked for.
    facts: Facts  # The branch's newest policy and its mailmap.
    trail: Trail

    @property
    def counts(self) -> Mapping[Outcome, int]:
        outcomes = [each.ruling.outcome for each in self.landings]
        return {name: outcomes.count(name) for name in OUTCOMES}


def audit(
    repo: Repository,
    span: str | None = None,
    progress: Callable[[int], None] | None = None,
    *,
    with_summaries: bool = False,
) -> Audit:
    """Runs no checker and no contract. `progress` is told how many landings have been judged."""
    trail = Trail(repo, span)
    if not trail.has_had_policy:
        raise SessionkitError(
            f"No policy has landed on {trail.branch}, so there is nothing to judge it by. "
            "If you have one, push it. If not, write one:",
            Cure("sessionkit init"),
        )
    facts = Facts(policy=trail.policy_file.policy if trail.policy_file else Policy(), mailmap=trail.mailmap)
    legs = legs_of(trail, facts, is_whole_branch=span is None, with_summaries=with_summaries)
    unlanded, landings = _unlanded(trail), list[Landing]()
    counted = unlanded if with_summaries and span is None else []
    summaries = {each.folder: summary_of(facts, each, None) for each in counted}
    for leg in legs:
        for folder, summary in leg.summaries.items():
            summaries.setdefault(folder, summary)
        for landing in leg.landings:
            landings.append(landing)
            if progress:
                progress(len(landings))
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
        unlanded=tuple(unlanded),
        summaries=summaries,
        facts=facts,
        trail=trail,
    )


def _unlanded(trail: Trail) -> list[Stream]:
    """The overview goes by the checked-out branch's target, which need not be the branch that is audited."""
    if trail.repo.is_bare or not Branches(trail.repo).policy_in_force():
        return []
    streams = Overview(Workspace(trail.repo, None)).streams
    there = streams_at(trail.repo, trail.tip, (each.folder for each in streams))
    landed = {each.folder: len(each.handoffs) for each in there if is_closed(each)}
    return [each for each in streams if len(each.handoffs) > landed.get(each.folder, -1)]
