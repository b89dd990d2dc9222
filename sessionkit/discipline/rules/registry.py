"""How a rule is declared."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sessionkit.discipline.advice import advice_for
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.problems import Level, Problem
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream


class Found(NamedTuple):
    """A problem, before the rule's name and the policy's level are put on it."""

    message: str
    advice: str
    fix: Cure
    path: str | None = None
    stream: Stream | None = None
    level: Level | None = None  # Where it differs from the rule's own.
    output: str = ""
    line: int | None = None
    step: Step | None = None


Test = Callable[[Facts], Iterable[Found]]


class Rule(NamedTuple):
    name: str
    level: Level
    when: str
    why: str
    cure: str
    test: Test

    def problems(self, facts: Facts) -> list[Problem]:
        return [
            Problem(
                rule=self.name,
                message=found.message,
                fix=_addressed(facts, found),
                advice=found.advice,
                level=found.level or self.level,
                path=found.path,
                line=found.line,
                stream=found.stream.name if found.stream else None,
                output=found.output,
                step=found.step,
            )
            for found in self.test(facts)
        ]


RULES: dict[str, Rule] = {}


def rule(name: str, *, when: str, why: str, cure: str, level: Level = "error") -> Callable[[Test], Test]:
    """`when`, `why` and `cure` are what `explain` and the rules page show."""

    def register(test: Test) -> Test:
        RULES[name] = Rule(name, level, when, why, cure, test)
        return test

    return register


def calling_for(
    facts: Facts,
    step: Step,
    message: str,
    path: str | None = None,
    stream: Stream | None = None,
    advice: str | None = None,
) -> Found:
    """Return a problem whose cure is to take a step. `advice` replaces the step's usual lead-in."""
    usual = advice_for(facts.policy, step)
    return Found(message, advice or usual.text, usual.command, path, stream, step=step)


def _addressed(facts: Facts, found: Found) -> Cure:
    """Return the cure. Among several streams, it has to say which one it means."""
    return found.fix.on_stream(found.stream.name) if found.stream and len(facts.active) > 1 else found.fix
