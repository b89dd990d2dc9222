"""Printing a verdict in any of its formats."""

import json
import sys
from argparse import Namespace

from sessionkit.cli.output import emit
from sessionkit.discipline.verdict import Verdict
from sessionkit.views.verdict import verdict_data, verdict_text


def show(args: Namespace, verdict: Verdict, action: str) -> int:
    """Returns the exit status."""
    if args.format == "github":
        from sessionkit.views.github import annotations

        print(*filter(None, [annotations(verdict)]), end="\n" if verdict.problems else "")
    elif args.format == "sarif":
        from sessionkit.views.sarif import sarif

        print(json.dumps(sarif(verdict)))
    else:
        emit(args, verdict_data(verdict), verdict_text(verdict, action, sys.stdout))
    return 0 if verdict.passes else 1
