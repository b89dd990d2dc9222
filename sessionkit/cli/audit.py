"""This module holds the arguments and entry points of the commands that look back: `audit` and `report`."""

import argparse
import sys
from datetime import UTC, date, datetime

from sessionkit.audit.audit import Audit, audit_range
from sessionkit.audit.csv_output import audit_csv
from sessionkit.audit.html.page import report_page
from sessionkit.audit.json_output import audit_data, report_data
from sessionkit.audit.metrics import Report, report_on
from sessionkit.audit.output import audit_text, landing_counter
from sessionkit.audit.ranges import resolve_range
from sessionkit.audit.report import report_text
from sessionkit.cli.options import day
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
    parser.add_argument("--since", type=day, metavar="DAY", help="only landings from this day on, in UTC")
    parser.add_argument("--until", type=day, metavar="DAY", help="only landings up to the end of this day")


def run_audit(args: argparse.Namespace) -> int:
    """Print the audit. Return the exit status, which is 1 if a landing bypassed the gate."""
    audit = _audit_asked_for(args)
    if args.format == "csv":
        print(audit_csv(audit), end="")
    else:
        print(as_json(audit_data(audit)) if args.format == "json" else audit_text(audit, sys.stdout))
    return 1 if audit.counts["bypassed"] else 0


def configure_report(parser: argparse.ArgumentParser) -> None:
    configure_audit(parser)
    parser.add_argument("--html", metavar="FILE", help="also write one page that needs no network")


def run_report(args: argparse.Namespace) -> int:
    """Print the report, and write its page if one is asked for. The exit status is 0 whatever it shows."""
    now = datetime.now(UTC).replace(microsecond=0)
    report = report_on(_audit_asked_for(args), now)
    text = report_text(report)
    if args.html is not None:
        _write_page(report, args.html)
        text += f"\n\nWrote {one_line(args.html)}"
    print(as_json(report_data(report)) if args.format == "json" else text)
    return 0


def _audit_asked_for(args: argparse.Namespace) -> Audit:
    repo = Repository()
    since = date.fromisoformat(args.since) if args.since else None
    until = date.fromisoformat(args.until) if args.until else None
    with landing_counter(sys.stderr) as show_count:
        return audit_range(repo, resolve_range(repo, args.range, since, until), show_count)


def _write_page(report: Report, path: str) -> None:
    content = report_page(report).encode()
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise SessionkitError(f"The page cannot be written to {path}: {error.strerror}.") from error
