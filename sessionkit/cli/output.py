"""This module prints a command's result in the format that `--format` asks for."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from sessionkit.discipline.verdict import Verdict
from sessionkit.output.annotations import annotations
from sessionkit.output.sarif import sarif
from sessionkit.output.verdict import verdict_data, verdict_text


def emit(args: Namespace, data: Mapping[str, Any], text: str) -> None:
    """Print the data with `--format json`, and otherwise the text."""
    print(as_json(data) if args.format == "json" else text)


def as_json(data: Mapping[str, Any]) -> str:
    """Return the data as one line of JSON, with the number of the output's format first."""
    # A CI runner takes `##[` anywhere in its log for an order, so the second sign is escaped.
    return json.dumps({"format": 1, **data}).replace("##", "#\\u0023")


def show_verdict(args: Namespace, verdict: Verdict, action: str) -> int:
    """Print a verdict on `action`, such as "Push". Return the exit status: 0 if it passes, and else 1."""
    if args.format == "github":
        if workflow_commands := annotations(verdict):
            print(workflow_commands)
    elif args.format == "sarif":
        print(json.dumps(sarif(verdict)))
    else:
        emit(args, verdict_data(verdict), verdict_text(verdict, action, sys.stdout))
    return 0 if verdict.passes else 1
