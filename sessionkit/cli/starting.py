"""Opening a session, and printing its brief or giving that to a new process."""

import argparse
import sys
from functools import cache
from typing import Any

from sessionkit.cli import recording
from sessionkit.cli.output import emit
from sessionkit.store.git import Repository
from sessionkit.store.index import Glance
from sessionkit.views.verdict import problems_text
from sessionkit.views.written import written_data
from sessionkit.work.desk import AlreadyDone, Desk, locked
from sessionkit.work.opening import start
from sessionkit.work.writing import Written


def start_session(args: argparse.Namespace, repo: Repository, glance: Glance) -> int:
    desk = recording.desk_for(args, repo, glance)
    try:
        if args.run:
            from sessionkit.hosts.agents.spawning import run_session

            return run_session(repo, args.run, lambda: _open(args, desk), args.format == "json")
        written, brief = _open(args, desk)
    except AlreadyDone:
        return recording.already_done(args)
    emit(args, written_data(written, desk.policy) | {"brief": brief}, brief)
    return 0


def _open(args: argparse.Namespace, desk: Desk) -> tuple[Written, Any]:
    """The brief is data where that is what will be printed, and else text."""

    @cache
    def to_say(written: Written) -> tuple[str | None, Any]:
        # Loaded late, so that it can be while git writes a large index.
        from sessionkit.hosts.git.routes import warning
        from sessionkit.views.brief.role import role_brief, role_brief_data

        assert written.session
        brief_for = role_brief_data if args.format == "json" and not args.run else role_brief
        return warning(desk.repo), brief_for(desk, written.stream, written.session)

    def meanwhile(written: Written) -> None:
        from sessionkit.insight.catalogue import is_indexed

        if is_indexed(desk.repo, desk.target):  # The commit must not wait while a whole history is read.
            to_say(written)

    with locked(desk):
        written = start(desk, recording.request_from(args, desk.policy), meanwhile)
    about_hooks, brief = to_say(written)
    problems = problems_text(written.warnings, sys.stderr) if args.format == "text" else ""
    for remark in filter(None, (about_hooks, problems)):
        print(remark, end="\n\n", file=sys.stderr)
    return written, brief
