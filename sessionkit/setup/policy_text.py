"""Writes out a proposed policy as the commented YAML file that `init` leaves for the team to edit."""

from sessionkit.discipline.policy import Checker, Policy, Routine
from sessionkit.store.yaml_writer import scalar

_SCHEMA_COMMENT = "# yaml-language-server: $schema=schemas/policy.schema"
_LONGEST_ONE_LINE_LIST = 76  # With the deepest indent, that is yamllint's 80 columns.


def policy_text(policy: Policy) -> str:
    """Return the file's text, in a form that yamllint and prettier leave alone.

    It holds only the settings that `init` proposes. Any other setting of `policy` is left out.
    """
    lines = [
        _SCHEMA_COMMENT,
        "---",
        f"format: {policy.format}",
        "",
        "# warn reports the same problems and blocks nobody.",
        f"enforce: {policy.enforce}",
        "",
        "# Only validated work reaches these branches.",
        *_list_lines("protect", policy.protect),
        "",
        "# Unfinished work may be pushed to these, unless they are protected.",
        *_list_lines("wip", policy.wip),
        "",
        "# These files need no stream and run no checker.",
        *_list_lines("exempt", policy.exempt),
        "",
        "# Commands that all work keeps green. Give a quick one `when: [push, merge]`.",
        *_checkers_lines(policy.checkers),
        "",
        "# A change of at most this many lines needs no plan.",
        f"small_change: {policy.small_change}",
        "",
        "# person: nobody validates their own work. session: they may, if they say so.",
        "fresh_context:",
        f"  validator: {policy.fresh_context.validator}",
        "",
        "# Who may override the gate in an emergency.",
        *(["# In a comment, that takes @login or @org/team."] if policy.forge.reviews else []),
        *_list_lines("operators", policy.operators),
    ]
    if policy.forge.reviews:
        lines += [
            "",
            "# A pull request is the claims, and an approval is the validation.",
            "forge:",
            "  reviews: true",
        ]
    if policy.routine:
        lines += ["", "# These changes need green checkers and no stream.", *_routine_lines(policy.routine)]
    return "\n".join(lines) + "\n"


def _list_lines(key: str, values: tuple[str, ...]) -> list[str]:
    """Return a key and its list: in brackets if that fits on a line, and else with an item on each line."""
    items = ", ".join(scalar(value, in_brackets=True) for value in values)
    on_one_line = f"{key}: [{items}]"
    if len(on_one_line) <= _LONGEST_ONE_LINE_LIST:
        return [on_one_line]
    return [f"{key}:", *(f"  - {scalar(value)}" for value in values)]


def _checkers_lines(checkers: tuple[Checker, ...]) -> list[str]:
    if not checkers:
        return ["# For example: [{name: tests, run: make test, when: [merge]}]", "checkers: []"]
    lines = ["checkers:"]
    for checker in checkers:
        lines += [
            f"  - name: {checker.name}",
            f"    run: {scalar(checker.run)}",
            f"    when: [{', '.join(checker.when)}]",
        ]
    return lines


def _routine_lines(routines: tuple[Routine, ...]) -> list[str]:
    lines = ["routine:"]
    for routine in routines:
        first_line, *other_lines = _list_lines("by", routine.by) + _list_lines("paths", routine.paths)
        lines.append(f"  - {first_line}")
        lines += [f"    {line}" for line in other_lines]
    return lines
