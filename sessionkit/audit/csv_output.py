"""This module writes an audit as CSV, with a row for each landing, oldest first. No cell is a formula."""

import csv
import io
import re
from collections.abc import Iterable

from sessionkit.audit.audit import Audit
from sessionkit.audit.json_output import json_name, timestamp
from sessionkit.audit.landings import Landing
from sessionkit.output.terminal import one_line

# A spreadsheet takes a cell for a formula if it begins with one of these signs, in either width. Where a
# semicolon separates the cells of a CSV file, one begins after each semicolon too.
_START_OF_A_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def audit_csv(audit: Audit) -> str:
    """Return the whole file. With no landings it holds only the headings."""
    awaiting_review = {override.digest for _, override in audit.unreviewed_overrides}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_HEADINGS)
    for landing in reversed(audit.landings):
        writer.writerow(map(as_plain_cell, _row_of(landing, awaiting_review)))
    return text.getvalue()


def as_plain_cell(text: str) -> str:
    """Return the text on one line, with an apostrophe wherever a spreadsheet would start a formula."""
    return _START_OF_A_FORMULA.sub(r"\1'", one_line(text).replace("\t", " "))


_HEADINGS = (
    *("landed_at", "commit", "outcome", "subject", "pull_request", "opened_by", "authors", "approvers"),
    *("approved_at", "checks", "waived", "override_by", "override_reason", "override_reviewed", "problems"),
)


def _row_of(landing: Landing, awaiting_review: set[str]) -> list[str]:
    ruling = landing.ruling
    is_reviewed = awaiting_review.isdisjoint(override.digest for override in ruling.overrides)
    return [
        timestamp(landing.at),
        landing.head,
        json_name(landing.outcome),
        landing.subject,
        landing.pull_request or "",
        _people([landing.opened_by or ""]),
        _people(landing.authors),
        _people(approval.by for approval in ruling.approvals),
        ", ".join(approval.at for approval in ruling.approvals),
        ", ".join(ruling.checks),
        ", ".join(dict.fromkeys(name for override in ruling.overrides for name in override.waives)),
        _people(dict.fromkeys(override.by for override in ruling.overrides)),
        " ".join(dict.fromkeys(override.reason for override in ruling.overrides)),
        ("yes" if is_reviewed else "no") if ruling.overrides else "",
        " ".join(breach.message for breach in ruling.breaches),
    ]


def _people(names: Iterable[str]) -> str:
    """Return the emails and logins as one cell. A login goes without its @, which would start a formula."""
    return ", ".join(name.removeprefix("@") for name in names)
