"""This module puts past commits through the gate again, and keeps of its verdict what an audit shows."""

import re
from functools import partial
from typing import Literal, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.audit.mainline import Mainline, MainlineCommit
from sessionkit.audit.past_changes import ClaimIndex, PastChange, Substitutes
from sessionkit.discipline.facts import Facts, ForgeFacts
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.lenses import approvals_of
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.owners import Dialect
from sessionkit.discipline.problems import errors_in
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.rules.commands import checkers_due, checks_due
from sessionkit.discipline.rules.moves import skipped_modes
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.change import Change
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update
from sessionkit.store.merges import Landed
from sessionkit.store.owners import as_its_forge_reads_it

# How a landing got onto the branch, in the words that people are shown. docs/output.md defines each.
Outcome = Literal[
    "gated",
    "reviewed",
    "unreviewed",
    "overridden",
    "routine",
    "reverted",
    "exempt",
    "unrecorded",
    "warned",
    "bypassed",
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

_LEAST_SCRUTINY_FIRST: tuple[Outcome, ...] = ("overridden", "unreviewed", "reviewed", "gated")
_MOST_BREACHES_KEPT = 20


class Breach(Struct, frozen=True):
    """A problem that the gate found in a landing. It has no cure, since it is too late for one."""

    rule: str
    path: str | None
    message: str


class Approval(NamedTuple):
    """Who approved or validated what landed, and when."""

    by: str
    at: str


class Ruling(Struct, frozen=True, kw_only=True):
    """What an audit keeps of the gate's verdict. A whole verdict holds every record that it read."""

    outcome: Outcome
    streams: tuple[str, ...] = ()  # The names of those whose work or records came in.
    skipped: tuple[Mode, ...] = ()
    reverted: tuple[str, ...] = ()  # The names of the streams that were undone.
    approvals: tuple[Approval, ...] = ()  # One for each person, oldest first.
    checks: tuple[str, ...] = ()  # The names of the commands that had to pass. An audit runs none.
    overrides: tuple[Override, ...] = ()
    breaches: tuple[Breach, ...] = ()
    unexplained: tuple[str, ...] = ()  # The paths where the change is not what was validated.
    is_backport: bool = False
    relies_on_base: bool = False  # Some of the claimed hunks were on the branch before these commits.

    @property
    def is_lawful(self) -> bool:
        return self.outcome not in ("unrecorded", "warned", "bypassed")


class JudgedCommits(NamedTuple):
    """Commits that are taken for one landing, oldest first, and the ruling on them."""

    commits: list[MainlineCommit]
    ruling: Ruling


class PastGate:
    """The gate, for commits that are on the mainline already. It runs no checker and no contract."""

    def __init__(self, mainline: Mainline) -> None:
        self.mainline = mainline
        self._claims = ClaimIndex(mainline)

    def judge_places(self, first: int, last: int) -> JudgedCommits:
        """Judge the commits from one place to another, both included, as if they had been pushed at once."""
        commits = self.mainline.commits_from(first, last)
        return JudgedCommits(commits, self.ruling_on(commits, substitutes={}))

    def ruling_on(self, commits: list[MainlineCommit], substitutes: Substitutes) -> Ruling:
        """Return the ruling on consecutive commits, had they made the `substitutes` to those paths."""
        if commits[0].policy is None:
            return Ruling(outcome="exempt")
        verdict = self._verdict_on(commits, substitutes)
        if verdict.passes:
            return _ruling_from(verdict, _outcome_of_a_pass(verdict))
        is_excused = self._would_pass_an_older_release(commits, substitutes, verdict.facts)
        return _ruling_from(verdict, "warned" if is_excused else "bypassed")

    def _verdict_on(self, commits: list[MainlineCommit], substitutes: Substitutes) -> Verdict:
        change = PastChange(self._claims, commits, substitutes)
        update = Update("merge", change.head, change.base, self.mainline.audited.branch, is_direct=True)
        pull_request = commits[-1].pull_request
        source = partial(_with_recorded_streams, pull_request) if pull_request else None
        return judge(change.repo, update, commands="none", change=change, source=source)

    def _would_pass_an_older_release(
        self, commits: list[MainlineCommit], substitutes: Substitutes, facts: Facts
    ) -> bool:
        """Return whether the only fault is in files that the policy exempts but the gate now governs.

        History does not say which release judged a landing, and the releases before 0.3.0 let those through.
        """
        exempted = [edit.path for edit in facts.coverage.loose if facts.policy.lists_as_ungoverned(edit.path)]
        if not exempted:
            return False
        return self._verdict_on(commits, {**substitutes, **dict.fromkeys(exempted)}).passes


def outcome_of_stream(stream: Stream) -> Outcome:
    """Return how a finished stream got through: `overridden`, `unreviewed`, `reviewed` or `gated`.

    Most work needs no exploration, so a skip of that does not count.
    """
    if stream.overrides:
        return "overridden"
    skipped = skipped_modes(stream)
    if "validation" in skipped:
        return "unreviewed"
    return "reviewed" if "planning" in skipped else "gated"


def _with_recorded_streams(pull_request: Landed, change: Change, facts: Facts) -> Facts:
    """Return the facts with the streams that the records branch has for the pull request.

    An audit lets nothing in, so it may take that branch at its word.
    """
    # A release also brings streams that landed on another branch. In its record they claim nothing.
    inactive = [stream for stream in facts.streams if stream not in facts.active]
    landed_before = {stream.folder for stream in facts.landed}
    by_folder = {
        stream.folder: stream
        for stream in (*inactive, *pull_request.streams)
        if stream.folder not in landed_before
    }
    vouched = frozenset(digest for stream in pull_request.streams for digest in stream.digests)
    forge = ForgeFacts(is_pull_request=True, vouched=vouched, undone=tuple(pull_request.undone))
    dialect: Dialect = "gitea" if re.search(r"/pulls/\d+$", pull_request.merge.url) else "github"
    policy = as_its_forge_reads_it(change.repo, change.ruled_by, facts.policy, dialect)
    return replace(facts, policy=policy, streams=tuple(by_folder.values()), forge=forge)


def _outcome_of_a_pass(verdict: Verdict) -> Outcome:
    facts = verdict.facts
    if verdict.would_refuse or facts.coverage.loose:
        return "warned"
    governed = set(facts.governed)
    with_work = [stream for stream in facts.landing if not governed.isdisjoint(claimed(stream))]
    if with_work:
        return min(map(outcome_of_stream, with_work), key=_LEAST_SCRUTINY_FIRST.index)
    if facts.coverage.reverted:
        return "reverted"
    return "routine" if facts.coverage.routine else "exempt"


def _ruling_from(verdict: Verdict, outcome: Outcome) -> Ruling:
    facts, coverage = verdict.facts, verdict.facts.coverage
    skipped = (mode for stream in facts.landing for mode in skipped_modes(stream))
    unexplained = {edit.path for edit in coverage.loose} | {path for _, path in coverage.left_out}
    commands = [*checkers_due(facts), *(check for stream in facts.landing for check in checks_due(stream))]
    return Ruling(
        outcome=outcome,
        streams=tuple(stream.name for stream in (*facts.streams, *facts.landed)),
        skipped=tuple(dict.fromkeys(skipped)),
        reverted=coverage.reverted,
        approvals=_approvals_in(facts),
        checks=tuple(dict.fromkeys(command.name for command in commands)),
        overrides=tuple(override for stream in facts.active for override in stream.overrides),
        breaches=_breaches_in(facts) if outcome in ("warned", "bypassed") else (),
        unexplained=tuple(sorted(unexplained)),
        is_backport=bool(facts.backports),
        relies_on_base=bool(coverage.shared),
    )


def _approvals_in(facts: Facts) -> tuple[Approval, ...]:
    """Return the approvals of the change as it landed. Those of an earlier content are left out."""
    up_to_date = [stream for stream in facts.landing if not facts.stale_paths_of(stream)]
    seals = [review.sealed for stream in up_to_date for review in approvals_of(facts.policy, stream)]
    newest = {facts.person(seal.by): seal.at for seal in sorted(seals, key=lambda seal: seal.at)}
    return tuple(sorted(map(Approval._make, newest.items()), key=lambda approval: approval.at))


def _breaches_in(facts: Facts) -> tuple[Breach, ...]:
    """Return the errors, or the warnings if there is no error."""
    # Under `enforce: warn` the verdict's own problems are all warnings, so it cannot tell the two apart.
    problems = problems_in(replace(facts, wants_warnings=True))
    worst = errors_in(problems) or problems
    return tuple(
        Breach(problem.rule, problem.path, problem.message) for problem in worst[:_MOST_BREACHES_KEPT]
    )
