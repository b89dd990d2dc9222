"""Printing a command's result."""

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
    print(as_json(data) if args.format == "json" else text)


def as_json(data: Mapping[str, Any]) -> str:
    return json.dumps({"format": 1, **data}).replace("##", "#\\u0023")  # A runner obeys `##[` anywhere.


def show_verdict(args: Namespace, verdict: Verdict, action: str) -> int:
    """Returns the exit status."""
    if args.format == "github":
        print(*filter(None, [annotations(verdict)]), end="\n" if verdict.problems else "")
    elif args.format == "sarif":
        print(json.dumps(sarif(verdict)))
    else:
        emit(args, verdict_data(verdict), verdict_text(verdict, action, sys.stdout))
    return 0 if verdict.passes else 1
