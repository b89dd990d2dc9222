"""This module has the decorator that declares a rule, the table of all rules, and what a rule yields."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sessionkit.discipline.advice import advice_for
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.problems import Level, Problem
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream


class Breach(NamedTuple):
    """A breach is what a rule yields: a `Problem`, before the rule's name and level are put on it."""

    message: str
    advice: str
    fix: Cure
    path: str | None = None
    stream: Stream | None = None
    level: Level | None = None  # It is given only where it differs from the rule's own.
    output: str = ""
    line: int | None = None
    step: Step | None = None


RuleFunction = Callable[[Facts], Iterable[Breach]]


class Rule(NamedTuple):
    """A rule is a function that finds breaches, with its name, its usual level and its explanation."""

    name: str
    level: Level
    when: str
    why: str
    cure: str
    function: RuleFunction

    def problems(self, facts: Facts) -> list[Problem]:
        """Return this rule's problems, before the policy has changed their level."""
        return [
            Problem(
                rule=self.name,
                message=breach.message,
                fix=_cure_of(facts, breach),
                advice=breach.advice,
                level=breach.level or self.level,
                path=breach.path,
                line=breach.line,
                stream=breach.stream.name if breach.stream else None,
                output=breach.output,
                step=breach.step,
            )
            for breach in self.function(facts)
        ]


RULES: dict[str, Rule] = {}


def rule(
    name: str, *, when: str, why: str, cure: str, level: Level = "error"
) -> Callable[[RuleFunction], RuleFunction]:
    """Return a decorator that adds its function to `RULES`.

    `when`, `why` and `cure` are what `explain` and the rules page show.
    """

    def register(function: RuleFunction) -> RuleFunction:
        RULES[name] = Rule(name, level, when, why, cure, function)
        return function

    return register


def breach_cured_by(
    facts: Facts,
    step: Step,
    message: str,
    path: str | None = None,
    stream: Stream | None = None,
    advice: str | None = None,
) -> Breach:
    """Return a breach whose cure is to take a step. `advice` replaces the step's usual lead-in."""
    usual = advice_for(facts.policy, step)
    return Breach(message, advice or usual.text, usual.command, path, stream, step=step)


def _cure_of(facts: Facts, breach: Breach) -> Cure:
    """Return the breach's cure. Among several streams, it has to say which one it means."""
    return breach.fix.on_stream(breach.stream.name) if breach.stream and len(facts.active) > 1 else breach.fix
