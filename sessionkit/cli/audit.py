"""The commands that look back: `audit` and `report`."""

import argparse
import sys
from datetime import UTC, datetime

from sessionkit.audit.audit import audit
from sessionkit.audit.html.page import page
from sessionkit.audit.metrics import Report, report_on
from sessionkit.audit.output import audit_data, audit_text, counting_on
from sessionkit.audit.report import report_data, report_text
from sessionkit.cli.output import as_json
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import one_line


def configure_audit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "range",
        nargs="?",
        metavar="RANGE",
        help="a branch, FROM..TO or FROM.. (default: all of the default branch, as last fetched)",
    )


def run_audit(args: argparse.Namespace) -> int:
    with counting_on(sys.stderr) as progress:
        found = audit(Repository(), args.range, progress)
    print(as_json(audit_data(found)) if args.format == "json" else audit_text(found, sys.stdout))
    return 1 if found.counts["bypassed"] else 0


def configure_report(parser: argparse.ArgumentParser) -> None:
    configure_audit(parser)
    parser.add_argument("--html", metavar="FILE", help="also write one page that needs no network")


def run_report(args: argparse.Namespace) -> int:
    with counting_on(sys.stderr) as progress:
        report = report_on(Repository(), args.range, datetime.now(UTC).replace(microsecond=0), progress)
    text = report_text(report)
    if args.html is not None:
        _write_page(report, args.html)
        text += f"\n\nWrote {one_line(args.html)}"
    print(as_json(report_data(report)) if args.format == "json" else text)
    return 0


def _write_page(report: Report, path: str) -> None:
    content = page(report).encode()
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise SessionkitError(f"The page cannot be written to {path}: {error.strerror}.") from error
