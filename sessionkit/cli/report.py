"""`sessionkit report`."""

import argparse
import sys
from datetime import UTC, datetime

from sessionkit.cli import audit as audit_command
from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.insight.audit import audit
from sessionkit.insight.metrics import Report, report_on
from sessionkit.store.git import Repository
from sessionkit.views.audit import counting_on
from sessionkit.views.report import report_data, report_text
from sessionkit.views.terminal import one_line

EXAMPLE = "sessionkit report --html report.html"


def configure(parser: argparse.ArgumentParser) -> None:
    audit_command.configure(parser)
    parser.add_argument("--html", metavar="FILE", help="also write one page that needs no network")


def run(args: argparse.Namespace) -> int:
    with counting_on(sys.stderr) as progress:
        found = audit(Repository(), args.range, progress)
    report = report_on(found, datetime.now(UTC).replace(microsecond=0))
    text = report_text(report)
    if args.html is not None:
        _write_page(report, args.html)
        text += f"\n\nWrote {one_line(args.html)}"
    emit(args, report_data(report), text)
    return 0


def _write_page(report: Report, path: str) -> None:
    from sessionkit.views.html.page import page

    content = page(report).encode()
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise SessionkitError(f"The page cannot be written to {path}: {error.strerror}.") from error
