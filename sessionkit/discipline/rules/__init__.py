"""This package holds every rule, and the functions that apply them to the facts.

A rule is a function under `@rule` that yields a `Breach` for each thing that is wrong. Its `when`, `why` and
`cure` are its documentation.
"""

from collections.abc import Container, Iterable

from msgspec.structs import replace

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem

# isort: off
# Importing a module registers its rules, and problems are reported in that order. Broken records come first,
# since nothing else can be cured before them.
from sessionkit.discipline.rules import (  # noqa: F401
    records,
    moves,
    people,
    handoffs,
    quality,
    change,
    overrides,
    commands,
    agents,
)

# isort: on
from sessionkit.discipline.rules.registry import RULES

__all__ = ["RULES", "at_policy_level", "enforced", "problems_in"]


def problems_in(facts: Facts) -> list[Problem]:
    """Return what the rules find, errors first, at the policy's levels. `enforce: warn` is not applied."""
    distinct = dict.fromkeys(problem for rule in RULES.values() for problem in rule.problems(facts))
    return sorted(at_policy_level(facts.policy, distinct), key=lambda problem: problem.level != "error")


def at_policy_level(policy: Policy, problems: Iterable[Problem]) -> list[Problem]:
    """Return the problems at the levels that the policy's `rules` give them, without those that are `off`."""
    adjusted = []
    for problem in problems:
        level = policy.level_of(problem.rule)
        if level is None:
            adjusted.append(problem)
        elif level != "off":
            adjusted.append(replace(problem, level="error" if level == "error" else "warning"))
    return adjusted


def enforced(policy: Policy, problems: Iterable[Problem], always: Container[str] = ()) -> list[Problem]:
    """Return the problems, as warnings under `enforce: warn`. The rules in `always` keep their level."""
    if not policy.only_warns:
        return list(problems)
    return [problem if problem.rule in always else replace(problem, level="warning") for problem in problems]
