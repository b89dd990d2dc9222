"""`sessionkit doctor`."""

import argparse
import sys
from dataclasses import asdict

from sessionkit.cli.output import emit
from sessionkit.hosts.doctor import Diagnosis, examine
from sessionkit.store.git import Repository
from sessionkit.views.terminal import one_line, paint, visible

EXAMPLE = "sessionkit doctor"

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
_MARGIN = " " * 22


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    found = examine(Repository())
    is_healthy = all(each.level != "error" for each in found)
    worst_last = sorted(found, key=lambda each: list(_COLOURS).index(each.level))
    data = {"healthy": is_healthy, "checks": [asdict(each) for each in found]}
    emit(args, data, "\n".join(map(_text, worst_last)))
    return 0 if is_healthy else 1


def _text(found: Diagnosis) -> str:
    level = paint(f"{found.level:<8}", _COLOURS[found.level], sys.stdout)
    fix = f"\n{_MARGIN}  {visible(found.fix)}" if found.fix else ""
    return f"{level} {found.name:<12} {one_line(found.message)}{fix}"
