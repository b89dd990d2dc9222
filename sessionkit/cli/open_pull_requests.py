"""This module is `gate --open`, which prints a line for each open pull request that it has judged."""

import argparse
import sys

from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.wording import count
from sessionkit.forges.addresses import repository_at, repository_of_clone
from sessionkit.forges.any_ci import Swept, judge_open
from sessionkit.forges.statuses import state_of
from sessionkit.git.repository import Repository
from sessionkit.output.progress import progress_on
from sessionkit.output.summary import plain_headline
from sessionkit.output.terminal import one_line


def judge_and_show(args: argparse.Namespace, repo: Repository) -> int:
    """Print the outcomes. Return 2 if one could not be judged, and else 0, even if some are refused."""
    if args.format not in ("text", "json"):
        message = f"--format {args.format} describes one change. With --open, use text or json:"
        raise SessionkitError(message, args.command_line.plus("--format", "json"))
    forge = repository_at(args.open) if args.open else repository_of_clone(repo)
    swept = judge_open(repo, forge, posts=args.post_status, progress=progress_on(sys.stderr))
    rows = _rows_of(swept)
    lines = [f"{row['state']:<8} {row['url']}  {row['text']}" for row in rows]
    lines += [*swept.complaints, f"Judged {count(len(rows), 'pull request')}."]
    if swept.unchanged:
        lines[-1] += f" Nothing has changed on {swept.unchanged:,} more."
    data = {"pull_requests": rows, "unchanged": swept.unchanged, "notices": swept.complaints}
    emit(args, data, "\n".join(map(one_line, lines)))
    return 2 if swept.errors else 0


def _rows_of(swept: Swept) -> list[dict[str, str]]:
    """Return each pull request's address, with the state and the text that its status has."""
    rows = [
        {"url": url, "state": state_of(verdict), "text": plain_headline(verdict)}
        for url, verdict in swept.verdicts.items()
    ]
    return rows + [
        {"url": url, "state": "error", "text": error.message} for url, error in swept.errors.items()
    ]
