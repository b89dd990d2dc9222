"""The gate's word on one past update, cut down to what an audit shows and kept for the next one."""

from collections.abc import Collection
from functools import cache, partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.audit.trail import Link, PastChange, Trail
from sessionkit.discipline.facts import Facts, ForgeFacts
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.rules.moves import skipped_modes
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate.change import Change
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update
from sessionkit.local.cache import version_of
from sessionkit.store.merges import Landed
from sessionkit.store.schemas import schema_files

Outcome = Literal[
    "gated", "skipped", "overridden", "routine", "reverted", "exempt", "unrecorded", "warned", "bypassed"
]
_PROBLEMS_KEPT = 20


class Breach(Struct, frozen=True):
    rule: str
    path: str | None
    message: str


class Ruling(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    outcome: Outcome
    streams: list[str]  # Those whose work or records came in.
    skipped: list[Mode]
    reverted: list[str]
    breaches: list[Breach]
    unexplained: list[str]  # Paths where the change is not what was validated.
    but_for_those: Outcome  # The outcome if those paths were as validated.
    is_backport: bool = False
    is_lasting: bool = True
    leans_on_base: bool = False  # Some of the claimed hunks came before this update.

    @property
    def is_lawful(self) -> bool:
        return self.outcome not in ("unrecorded", "warned", "bypassed")

    def cleared(self) -> "Ruling":
        """The ruling on the rest of the update, once the unexplained edits are put down to other commits."""
        return replace(self, outcome=self.but_for_those, breaches=[], unexplained=[])


NO_POLICY = Ruling(
    outcome="exempt", streams=[], skipped=[], reverted=[], breaches=[], unexplained=[], but_for_those="exempt"
)


def ruling_on(trail: Trail, links: list[Link]) -> Ruling:
    """As if these consecutive commits had been pushed at once."""
    if links[0].policy is None:
        return NO_POLICY
    landed, change = trail.recorded(links[-1]), PastChange(trail, links)
    update = Update("merge", change.head, change.base, trail.branch, is_direct=True)
    source = partial(_as_recorded, landed) if landed else None
    return _ruling(judge(change.repo, update, commands="none", change=change, source=source))


def way_of(stream: Stream) -> Outcome:
    """How a finished stream got through. Most work needs no exploration, so that skip does not count."""
    if stream.overrides:
        return "overridden"
    return "skipped" if {"planning", "validation"} & set(skipped_modes(stream)) else "gated"


def word_for(outcome: str, skipped: Collection[Mode]) -> str:
    """An outcome, for people. To them `skipped` would say that nobody had looked."""
    if outcome != "skipped":
        return outcome
    return "unreviewed" if "validation" in skipped else "reviewed"


def _as_recorded(landed: Landed, change: Change, facts: Facts) -> Facts:
    """An audit lets nothing in, so it may take the records branch at its word."""
    known = {each.folder for each in facts.landed}
    # A release also brings streams that landed on another branch. In its record they claim nothing.
    committed = [stream for stream in facts.streams if stream not in facts.active]
    streams = {each.folder: each for each in (*committed, *landed.streams) if each.folder not in known}
    vouched = frozenset(digest for each in landed.streams for digest in each.digests)
    forge = ForgeFacts(is_pull_request=True, vouched=vouched, undone=tuple(landed.undone))
    return replace(facts, streams=tuple(streams.values()), forge=forge)


def _is_lasting(verdict: Verdict) -> bool:
    """Not where it rests on today's other branches, as work left out does, or on ssh-keygen being there."""
    facts = verdict.facts
    is_left_out = facts.coverage.left_out or any(
        each.name in facts.coverage.reverted for each in facts.landing
    )
    return (
        not is_left_out
        and not (facts.backports or facts.unpicked)
        and all(problem.rule != "unsigned-record" for problem in verdict.problems)
    )


def _ruling(verdict: Verdict) -> Ruling:
    facts, outcome = verdict.facts, _outcome(verdict)
    loose = {edit.path for edit in facts.coverage.loose}
    left_out = tuple(each for each in facts.coverage.left_out if each[1] not in loose)
    without = replace(facts, coverage=replace(facts.coverage, loose=(), left_out=left_out))
    problems = problems_in(replace(facts, wants_warnings=True)) if outcome in ("warned", "bypassed") else []
    shown = [each for each in problems if each.level == "error"] or problems
    return Ruling(
        outcome=outcome,
        streams=[stream.name for stream in (*facts.streams, *facts.landed)],
        skipped=list(dict.fromkeys(mode for stream in facts.landing for mode in skipped_modes(stream))),
        reverted=list(facts.coverage.reverted),
        breaches=[Breach(each.rule, each.path, each.message) for each in shown[:_PROBLEMS_KEPT]],
        unexplained=sorted(loose.union(path for _, path in left_out)),
        but_for_those=_outcome(verdict_on(without)) if loose else outcome,
        is_backport=bool(facts.backports),
        is_lasting=_is_lasting(verdict),
        leans_on_base=bool(facts.coverage.shared),
    )


def _outcome(verdict: Verdict) -> Outcome:
    facts = verdict.facts
    if not verdict.passes:
        return "warned" if _passes_by_the_policys_lists(facts) else "bypassed"
    if verdict.would_refuse or facts.coverage.loose:
        return "warned"
    working = [stream for stream in facts.landing if not set(facts.governed).isdisjoint(claimed(stream))]
    ways = {way_of(stream) for stream in working}
    if ways:
        return min(ways, key=("overridden", "skipped", "gated").index)
    if facts.coverage.reverted:
        return "reverted"
    return "routine" if facts.coverage.routine else "exempt"


def _passes_by_the_policys_lists(facts: Facts) -> bool:
    """Return whether the only fault is in files that the policy exempts and the gate governs all the same.

    History does not say which release judged a landing, and the releases before 0.3.0 let those through.
    """
    loose = tuple(edit for edit in facts.coverage.loose if not facts.policy.lists_as_ungoverned(edit.path))
    if loose == facts.coverage.loose:
        return False
    return verdict_on(replace(facts, coverage=replace(facts.coverage, loose=loose))).passes


@cache
def gate_version() -> str:
    code = (f"{package}/**/*.py" for package in ("discipline", "git", "store", "gate", "audit"))
    return version_of(*code, schema_files())
