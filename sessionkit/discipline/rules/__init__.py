"""Every rule, and the one function that applies them."""

from collections.abc import Iterable

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem

# isort: off
# Problems are reported in this order: broken records first, since nothing else can be cured before them.
from sessionkit.discipline.rules import (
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
from collections.abc import Container

from msgspec.structs import replace

from sessionkit.discipline.rules.registry import RULES

__all__ = ["RULES", "at_policy_level", "enforced", "problems_in"]
# Importing a module registers its rules. Naming them here keeps a linter from removing the imports.
_MODULES = (records, moves, people, handoffs, quality, change, overrides, commands, agents)


def problems_in(facts: Facts) -> list[Problem]:
    """What the rules find, at the levels that the policy gives them, whether or not it enforces them."""
    found = [problem for rule in RULES.values() for problem in rule.problems(facts)]
    return sorted(at_policy_level(facts.policy, dict.fromkeys(found)), key=lambda each: each.level != "error")


def at_policy_level(policy: Policy, problems: Iterable[Problem]) -> list[Problem]:
    levels = dict(policy.rules)
    return [
        replace(problem, level="error" if levels[problem.rule] == "error" else "warning")
        if problem.rule in levels
        else problem
        for problem in problems
        if levels.get(problem.rule) != "off"
    ]


def enforced(policy: Policy, problems: Iterable[Problem], always: Container[str] = ()) -> list[Problem]:
    """Under `enforce: warn` each is a warning, except those of the rules in `always`."""
    return [
        replace(each, level="warning") if policy.only_warns and each.rule not in always else each
        for each in problems
    ]
