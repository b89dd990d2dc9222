"""This module makes the gate's verdict from the facts: the problems, and the notices that go with them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from sessionkit.discipline.contracts import checks_of, dropped_or_weakened, red_before
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.freshness import self_validators
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.pull_requests import cured_by_a_pull_request, cured_on_the_forge
from sessionkit.discipline.rules import enforced, problems_in
from sessionkit.discipline.rules.commands import is_unearned
from sessionkit.discipline.rules.moves import declared_skips
from sessionkit.discipline.stream import Session, Stream

_MOST_ROUTINE_PATHS_SHOWN = 5
_REVIEWS_NOT_READ = "Reviews on the forge were not read. For that: sessionkit gate --pull-request URL"


class Notice(NamedTuple):
    """A notice tells of something lawful that a reader of the verdict should still know."""

    kind: Literal["override", "self-validation", "poc", "skip", "contract", "proof", "routine", "gate"]
    text: str
    stream: str | None = None


class Verdict(Struct, frozen=True, kw_only=True):
    """A verdict is the gate's answer about one change, with the facts that it rests on."""

    facts: Facts
    problems: tuple[Problem, ...]
    notices: tuple[Notice, ...] = ()
    would_refuse: bool = False  # It is true even under `enforce: warn`, where every problem is a warning.
    target: str = ""  # The branch that the change was judged against.

    @property
    def passes(self) -> bool:
        """Return whether no problem is an error."""
        return not errors_in(self.problems)


def verdict_on(facts: Facts, target: str = "", remarks: tuple[str, ...] = ()) -> Verdict:
    """Return the verdict on a change. It is a pure function of the facts, so no two hosts can disagree.

    `remarks` are the host's own, and become notices.
    """
    problems = problems_with_cures(facts)
    would_refuse = bool(errors_in(problems))
    notices = [notice for stream in facts.active for notice in _notices_on_stream(facts, stream)]
    notices += _notices_on_change(facts)
    notices += [Notice("gate", remark) for remark in _all_remarks(facts, remarks, would_refuse)]
    return Verdict(
        facts=facts,
        problems=tuple(enforced(facts.policy, problems)),
        notices=tuple(notices),
        would_refuse=would_refuse,
        target=target,
    )


def problems_with_cures(facts: Facts) -> list[Problem]:
    """Return what the rules find, enforced or not. Where reviews count, the cures are a pull request's."""
    problems = problems_in(facts)
    if facts.forge.url and facts.policy.forge.reviews:
        return [cured_on_the_forge(facts, problem) for problem in problems]
    if facts.policy.forge.reviews and facts.purpose and not facts.forge.is_pull_request:
        return [cured_by_a_pull_request(facts, problem) for problem in problems]
    return problems


def green_contract_notices(stream: Stream) -> Iterator[Notice]:
    """Yield one notice if the contract has commands and none was red before the work, and else nothing."""
    commands = {check.run for check in checks_of(stream) if check.run}
    if commands and commands.isdisjoint(red_before(stream)):
        text = "Every check was green before the work, so the contract shows only that nothing broke."
        yield Notice("proof", text, stream.name)


def _notices_on_stream(facts: Facts, stream: Stream) -> Iterator[Notice]:
    for override in stream.overrides:
        what = facts.policy.powers_of(override)
        why = override.reason if override.reason.endswith((".", "!", "。")) else f"{override.reason}."
        text = f"{override.by} {what}. Reason: {why} Risks: {'; '.join(override.risks)}"
        yield Notice("override", text, stream.name)
    for review in position(stream).reviews:
        session = stream.session_of(review)
        for person in self_validators(facts, stream, session):
            yield Notice("self-validation", _self_validation_words(person, session), stream.name)
    if stream.header.poc:
        yield Notice("poc", f"{stream.name} is a proof of concept.", stream.name)
    for opening, modes in declared_skips(stream):
        if opening.digest not in facts.forge.vouched:  # Nobody chose a skip that was built from the forge.
            words = " and ".join(map(facts.policy.word_for, modes))
            yield Notice("skip", f"Skipped {words}: {opening.reason or 'no reason given.'}", stream.name)
    for loss in dropped_or_weakened(stream):
        yield Notice("contract", f"In the new contract, {loss}", stream.name)
    if facts.purpose == "merge":
        yield from green_contract_notices(stream)


def _self_validation_words(person: str, session: Session) -> str:
    if session.opening.self_reason:
        return f"{person} validated their own work: {session.opening.self_reason}"
    if session.contexts:
        return f"{person} validated their own work, in a fresh agent context."
    return f"{person} validated their own work."


def _notices_on_change(facts: Facts) -> Iterator[Notice]:
    if facts.coverage.routine:
        paths = ", ".join(facts.coverage.routine[:_MOST_ROUTINE_PATHS_SHOWN])
        yield Notice("routine", f"Routine, so no stream is needed: {paths}")
    for name in facts.backports:
        yield Notice("gate", f"Backport of {name}, which has landed on another protected branch.", name)
    for proof in facts.proofs:
        if not is_unearned(proof):  # That one is reported as a problem.
            yield Notice("proof", proof.sentence(), proof.stream)


def _all_remarks(facts: Facts, from_the_host: tuple[str, ...], would_refuse: bool) -> list[str]:
    remarks = [*facts.forge.remarks, *from_the_host]
    has_unread_reviews = facts.policy.forge.reviews and not facts.forge.is_pull_request
    if would_refuse and facts.purpose == "merge" and has_unread_reviews:
        remarks.append(_REVIEWS_NOT_READ)
    remarks += dict.fromkeys(result.note for result in facts.results if result.note)
    return remarks
