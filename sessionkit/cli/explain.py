"""`sessionkit explain`."""

import argparse
import textwrap
from difflib import get_close_matches

from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.rules import RULES
from sessionkit.discipline.rules.registry import Rule

EXAMPLE = "sessionkit explain stale-validation"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="without one, every rule is listed")


def run(args: argparse.Namespace) -> int:
    if args.rule is None:
        lines = [f"{rule.name:<19} {rule.when}" for rule in RULES.values()]
        emit(args, {"rules": [_data(rule) for rule in RULES.values()]}, "\n".join(lines))
        return 0
    rule = RULES.get(args.rule.lower().replace("_", "-"))
    if rule is None:
        near = get_close_matches(args.rule, RULES, 1, 0.4)
        raise SessionkitError(
            f"There is no rule called {args.rule}. Try:", " ".join(["sessionkit explain", *near])
        )
    parts = {"When": rule.when, "Why": rule.why, "Cure": rule.cure}
    paragraphs = [
        textwrap.fill(
            text, 100, initial_indent=f"  {label:<6}", subsequent_indent=" " * 8, break_on_hyphens=False
        )
        for label, text in parts.items()
    ]
    emit(args, _data(rule), "\n".join([f"{rule.name} ({rule.level} by default)", *paragraphs]))
    return 0


def _data(rule: Rule) -> dict[str, str]:
    return {"rule": rule.name, "level": rule.level, "when": rule.when, "why": rule.why, "cure": rule.cure}
