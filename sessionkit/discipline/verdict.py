"""What the gate answers."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import own_work
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.pull_requests import cured_on_the_forge
from sessionkit.discipline.rules import enforced, problems_in
from sessionkit.discipline.rules.commands import proof_words
from sessionkit.discipline.rules.moves import declared_skips
from sessionkit.discipline.scope import checks_of, dropped_or_weakened, red_before
from sessionkit.discipline.stream import Stream


class Notice(NamedTuple):
    """Something lawful that a reader of the verdict should still know."""

    kind: Literal["override", "self-validation", "poc", "skip", "contract", "proof", "routine", "gate"]
    text: str
    stream: str | None = None


class Verdict(Struct, frozen=True, kw_only=True):
    facts: Facts
    problems: tuple[Problem, ...]
    notices: tuple[Notice, ...] = ()
    would_refuse: bool = False  # Also under `enforce: warn`, where every problem is a warning.
    target: str = ""  # The branch that the change was judged against.

    @property
    def passes(self) -> bool:
        return not errors_in(self.problems)


def verdict_on(facts: Facts, target: str = "", remarks: tuple[str, ...] = ()) -> Verdict:
    """The gate: one pure function, so that no two hosts can disagree."""
    problems = problems_with_cures(facts)
    would_refuse = bool(errors_in(problems))
    problems = enforced(facts.policy, problems)
    notices = [notice for stream in facts.active for notice in notices_of(facts, stream)]
    if facts.coverage.routine:
        notices.append(
            Notice("routine", f"Routine, so no stream is needed: {', '.join(facts.coverage.routine[:5])}")
        )
    notices += [
        Notice("gate", f"Backport of {name}, which has landed on another protected branch.", name)
        for name in facts.backports
    ]
    if (
        would_refuse
        and facts.purpose == "merge"
        and facts.policy.forge.reviews
        and not facts.forge.is_pull_request
    ):
        remarks = (
            *remarks,
            "Reviews on the forge were not read. For that: sessionkit gate --pull-request URL",
        )
    notices += [
        Notice("proof", proof_words(each), each.stream)
        for each in facts.proofs
        if each.is_earned or each.doubt or not each.stream  # Else it is a problem.
    ]
    notes = dict.fromkeys(result.note for result in facts.results if result.note)
    notices += [Notice("gate", remark) for remark in (*facts.forge.remarks, *remarks, *notes)]
    return Verdict(
        facts=facts,
        problems=tuple(problems),
        notices=tuple(notices),
        would_refuse=would_refuse,
        target=target,
    )


def problems_with_cures(facts: Facts) -> list[Problem]:
    """Return what the rules find, enforced or not. On a pull request, the cures are for a browser."""
    problems = problems_in(facts)
    if facts.forge.url and facts.policy.forge.reviews:
        return [cured_on_the_forge(facts, problem) for problem in problems]
    return problems


def notices_of(facts: Facts, stream: Stream) -> Iterator[Notice]:
    for override in stream.overrides:
        what = facts.policy.powers_of(override)
        why = override.reason if override.reason.endswith((".", "!", "。")) else f"{override.reason}."
        text = f"{override.by} {what}. Reason: {why} Risks: {'; '.join(override.risks)}"
        yield Notice("override", text, stream.name)
    for review in position(stream).reviews:
        session = stream.session_of(review)
        for person in own_work(facts, stream, session):
            how = ", in a fresh agent context." if session.contexts else "."
            reason = session.opening.self_reason
            yield Notice(
                "self-validation",
                f"{person} validated their own work{f': {reason}' if reason else how}",
                stream.name,
            )
    if stream.header.poc:
        yield Notice("poc", f"{stream.name} is a proof of concept.", stream.name)
    for opening, modes in declared_skips(stream):
        words = " and ".join(map(facts.policy.word_for, modes))
        if opening.digest not in facts.forge.vouched:  # Nobody chose that.
            yield Notice("skip", f"Skipped {words}: {opening.reason or 'no reason given.'}", stream.name)
    for loss in dropped_or_weakened(stream):
        yield Notice("contract", f"In the new contract, {loss}", stream.name)
    yield from on_a_green_contract(stream) if facts.purpose == "merge" else ()


def on_a_green_contract(stream: Stream) -> Iterator[Notice]:
    runs = {each.run for each in checks_of(stream) if each.run}
    if runs and runs.isdisjoint(red_before(stream)):
        text = "Every check was green before the work, so the contract shows only that nothing broke."
        yield Notice("proof", text, stream.name)
