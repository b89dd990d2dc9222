"""This module holds two commands that judge no change: `check` validates files, and `explain` prints rules.

Each `configure_NAME` declares a command's arguments. Each `run_NAME` runs it, and returns the exit status.
"""

import argparse
import os
import textwrap
from difflib import get_close_matches

from msgspec.structs import replace

from sessionkit.cli.options import from_root, read_given_file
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

_FOLDERS_THAT_MEAN_EVERYTHING = ("", HOME, STREAMS)  # The empty path is the repository's root.
_TEXT_WIDTH = 100


def configure_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a draft, a policy or records; by default, all of .sessionkit/",
    )


def run_check(args: argparse.Namespace) -> int:
    """Validate the named files, or all of .sessionkit/. The exit status is 1 if anything is invalid.

    A record is judged together with its stream. Any other file is judged alone, and needs no repository.
    """
    checks_everything = not args.files
    records: list[str] = []
    file_problems: list[Problem] = []
    for name in dict.fromkeys(args.files):
        path = _path_in_repository(name)
        if path in _FOLDERS_THAT_MEAN_EVERYTHING:
            checks_everything = True
        elif path and is_record(path):
            records.append(path)
        else:
            file_problems += _problems_of_one_file(name, path)

    if checks_everything:
        repo = Repository()
        verdict = judge_records(repo, ())
        file_problems += guidance_problems(repo)
    elif records:
        verdict = judge_records(Repository(), tuple(records))
    else:
        verdict = Verdict(facts=Facts(policy=Policy()), problems=())
    # Someone who asks whether a file is valid wants the answer, whatever `enforce` says.
    record_problems = [
        replace(problem, level="error") if problem.rule == "invalid-record" else problem
        for problem in verdict.problems
    ]
    problems = tuple(dict.fromkeys(record_problems + file_problems))
    return show_verdict(args, replace(verdict, problems=problems, notices=()), "Check")


def configure_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="without one, every rule is listed")


def run_explain(args: argparse.Namespace) -> int:
    """Print when one rule applies, why, and its cure. With no rule named, list them all."""
    if args.rule is None:
        lines = [f"{rule.name:<19} {rule.when}" for rule in RULES.values()]
        emit(args, {"rules": [_rule_data(rule) for rule in RULES.values()]}, "\n".join(lines))
        return 0
    rule = RULES.get(args.rule.lower().replace("_", "-"))
    if rule is None:
        nearest = get_close_matches(args.rule, RULES, n=1, cutoff=0.4)
        fix = Cure("sessionkit explain", *nearest)
        raise SessionkitError(f"There is no rule called {args.rule}. Try:", fix)
    emit(args, _rule_data(rule), _rule_text(rule))
    return 0


def _path_in_repository(name: str) -> str | None:
    """Return the path from the root of a folder, or of a file under .sessionkit/. Otherwise return None."""
    if HOME not in os.path.abspath(name).split(os.sep) and not os.path.isdir(name):
        return None
    try:
        return from_root(Repository(), name)
    except SessionkitError:
        return None


def _problems_of_one_file(name: str, path: str | None) -> list[Problem]:
    if path and path.startswith(f"{HOME}/") and os.path.islink(name):
        message = "This must be a regular file, not a link."
        return [Problem("invalid-record", message, Cure("sessionkit check"), "Replace it, then:", path=path)]
    return problems_of_file(name, path, read_given_file(name))


def _rule_data(rule: Rule) -> dict[str, str]:
    return {"rule": rule.name, "level": rule.level, "when": rule.when, "why": rule.why, "cure": rule.cure}


def _rule_text(rule: Rule) -> str:
    lines = [f"{rule.name} ({rule.level} by default)"]
    for label, text in (("When", rule.when), ("Why", rule.why), ("Cure", rule.cure)):
        margin = f"  {label:<6}"
        lines += textwrap.wrap(
            text,
            _TEXT_WIDTH,
            initial_indent=margin,
            subsequent_indent=" " * len(margin),
            break_on_hyphens=False,
        )
    return "\n".join(lines)
