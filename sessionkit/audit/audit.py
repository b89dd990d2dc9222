"""This module does the work of `sessionkit audit`: it finds what reached a protected branch, and how."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from sessionkit.audit.dividing import divide_into_landings
from sessionkit.audit.landings import Landing, describe_landing
from sessionkit.audit.mainline import Mainline
from sessionkit.audit.ranges import AuditedRange
from sessionkit.audit.rulings import Outcome
from sessionkit.brief.catalogue import is_closed
from sessionkit.brief.overview import Overview, Unreviewed
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches
from sessionkit.store.policy import mailmap_at, policy_at
from sessionkit.store.streams import streams_at
from sessionkit.work.workspace import Workspace


class Audit(Struct, frozen=True, kw_only=True):
    """The landings in a range, and what is still outstanding whatever the range."""

    mainline: Mainline
    facts: Facts  # Only the branch's newest policy and its mailmap.
    landings: tuple[Landing, ...]  # Newest first.
    unlanded: tuple[Stream, ...]  # The streams on other branches of this clone.
    unreviewed_overrides: tuple[Unreviewed, ...]  # Landed or not.

    @property
    def audited(self) -> AuditedRange:
        return self.mainline.audited

    @property
    def counts(self) -> Counter[Outcome]:
        """How many landings have each outcome."""
        return Counter(landing.outcome for landing in self.landings)


def audit_range(
    repo: Repository, audited: AuditedRange, on_progress: Callable[[int], None] | None = None
) -> Audit:
    """Judge every landing in the range again, without running a checker or a contract.

    `on_progress` is told how many landings are done. Raises SessionkitError if no policy ever landed on the
    branch, or if a shallow clone lacks part of the range.
    """
    mainline = Mainline(repo, audited)
    policy_file = policy_at(repo, mainline.tip)
    policy = policy_file.policy if policy_file else Policy()
    facts = Facts(policy=policy, mailmap=mailmap_at(repo, mainline.tip))

    landings = []
    for judged in divide_into_landings(mainline):
        landings.append(describe_landing(repo, facts, judged))
        if on_progress:
            on_progress(len(landings))

    unlanded = _unlanded_streams(repo, mainline.tip)
    return Audit(
        mainline=mainline,
        facts=facts,
        landings=tuple(landings),
        unlanded=tuple(unlanded),
        unreviewed_overrides=tuple(_unreviewed_overrides(mainline, facts, unlanded)),
    )


def _unlanded_streams(repo: Repository, tip: str) -> list[Stream]:
    """Return the streams under way on any branch of the clone, without those that have landed at `tip`."""
    if repo.is_bare or not Branches(repo).policy_in_force():
        return []
    # The overview goes by the checked-out branch's target, which need not be the branch that is audited.
    under_way = Overview(Workspace(repo, None)).streams
    at_tip = streams_at(repo, tip, (stream.folder for stream in under_way))
    closed = {stream.folder: stream for stream in at_tip if is_closed(stream)}
    return [
        stream
        for stream in under_way
        if stream.folder not in closed or len(stream.handoffs) > len(closed[stream.folder].handoffs)
    ]


def _unreviewed_overrides(mainline: Mainline, facts: Facts, unlanded: list[Stream]) -> list[Unreviewed]:
    # The catalogue knows no mailmap, so one that it calls reviewed may be the operator's own review.
    folders = [*mainline.catalogue.folders("unreviewed"), *mainline.catalogue.folders("reviewed")]
    landed = mainline.catalogue.streams(folders)
    by_folder = {stream.folder: stream for stream in (*landed, *unlanded)}
    return [
        Unreviewed(stream, override)
        for stream in by_folder.values()
        for override in awaiting_review(facts, stream)
    ]
