"""The commands that look things up without judging a change: `check` and `explain`."""

import argparse
import os
import textwrap
from difflib import get_close_matches

from msgspec.structs import replace

from sessionkit.cli.options import from_root, given_file
from sessionkit.cli.output import emit, show_verdict
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.layout import HOME, STREAMS, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules import RULES
from sessionkit.discipline.rules.registry import Rule
from sessionkit.discipline.verdict import Verdict
from sessionkit.gate.uncommitted import judge_records
from sessionkit.git.repository import Repository
from sessionkit.store.drafts import problems_of_file
from sessionkit.store.guidance import guidance_problems


def configure_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a draft, a policy or records; by default, all of .sessionkit/",
    )


def run_check(args: argparse.Namespace) -> int:
    places = {name: _in_repository(name) for name in args.files}
    is_all = not places or any(place in ("", HOME, STREAMS) for place in places.values())
    records = tuple(place for place in places.values() if place and is_record(place))
    verdict = Verdict(facts=Facts(policy=Policy()), problems=())
    loose = [
        problem
        for name, place in places.items()
        if place not in ("", HOME, STREAMS, *records)
        for problem in _file_problems(name, place)
    ]
    if is_all or records:
        repo = Repository()
        verdict = judge_records(repo, () if is_all else records)
        loose += guidance_problems(repo) if is_all else []
    # Someone who asks whether a file is valid wants the answer, whatever `enforce` says.
    problems = [
        replace(each, level="error") if each.rule == "invalid-record" else each for each in verdict.problems
    ]
    return show_verdict(
        args, replace(verdict, problems=tuple(dict.fromkeys((*problems, *loose))), notices=()), "Check"
    )


def configure_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="without one, every rule is listed")


def run_explain(args: argparse.Namespace) -> int:
    if args.rule is None:
        lines = [f"{rule.name:<19} {rule.when}" for rule in RULES.values()]
        emit(args, {"rules": [_rule_data(rule) for rule in RULES.values()]}, "\n".join(lines))
        return 0
    rule = RULES.get(args.rule.lower().replace("_", "-"))
    if rule is None:
        near = get_close_matches(args.rule, RULES, 1, 0.4)
        raise SessionkitError(f"There is no rule called {args.rule}. Try:", Cure("sessionkit explain", *near))
    parts = {"When": rule.when, "Why": rule.why, "Cure": rule.cure}
    paragraphs = [
        textwrap.fill(
            text, 100, initial_indent=f"  {label:<6}", subsequent_indent=" " * 8, break_on_hyphens=False
        )
        for label, text in parts.items()
    ]
    emit(args, _rule_data(rule), "\n".join([f"{rule.name} ({rule.level} by default)", *paragraphs]))
    return 0


def _in_repository(name: str) -> str | None:
    """The path from the root, for what is ours. A draft needs no repository."""
    if HOME not in os.path.abspath(name).split(os.sep) and not os.path.isdir(name):
        return None
    try:
        return from_root(Repository(), name)
    except SessionkitError:
        return None


def _file_problems(name: str, place: str | None) -> list[Problem]:
    if place and place.startswith(f"{HOME}/") and os.path.islink(name):
        message = "This must be a regular file, not a link."
        return [Problem("invalid-record", message, Cure("sessionkit check"), "Replace it, then:", path=place)]
    return problems_of_file(name, place, given_file(name))


def _rule_data(rule: Rule) -> dict[str, str]:
    return {"rule": rule.name, "level": rule.level, "when": rule.when, "why": rule.why, "cure": rule.cure}
