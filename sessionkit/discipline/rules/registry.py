"""How a rule is declared."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.problems import Level, Problem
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
            )
            for found in self.test(facts)
        ]


RULES: dict[str, Rule] = {}
_ON_ONE_STREAM = (
    "start",
    "handoff",
    "claim",
    "accept",
    "finding",
    "done",
    "end",
    "widen",
    "back",
    "override",
    "drop",
)


def rule(name: str, *, when: str, why: str, cure: str, level: Level = "error") -> Callable[[Test], Test]:
    """`when`, `why` and `cure` are what `explain` and the rules page show."""

    def register(test: Test) -> Test:
        RULES[name] = Rule(name, level, when, why, cure, test)
        return test

    return register


def _addressed(facts: Facts, found: Found) -> Cure:
    """Among several streams, a cure has to say which one it means."""
    is_ambiguous = len(facts.active) > 1 and not {"--stream", "--title"} & set(found.fix.words)
    if found.stream and is_ambiguous and found.fix.runs(*_ON_ONE_STREAM):
        return found.fix.plus("--stream", found.stream.name)
    return found.fix
