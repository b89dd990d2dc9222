"""`sessionkit uninstall`."""

import argparse

from sessionkit.cli.output import emit
from sessionkit.hosts.agents import installing as agents
from sessionkit.hosts.agents.tools import TOOLS
from sessionkit.hosts.editors import remove_schemas
from sessionkit.hosts.git.installing import uninstall
from sessionkit.hosts.git.routes import route_of
from sessionkit.hosts.git.scripts import events_of
from sessionkit.store.git import Repository
from sessionkit.views.terminal import visible

EXAMPLE = "sessionkit uninstall"


def configure(parser: argparse.ArgumentParser) -> None:
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--agent", choices=list(TOOLS), help="only this tool's hooks")
    only.add_argument("--server", action="store_true", help="only the pre-receive hook of a bare repository")


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    is_for_git = args.agent is None and (repo.is_bare or not args.server)
    notes = [] if args.server else agents.uninstall(repo, args.agent)
    events = uninstall(repo) if is_for_git else []
    if is_for_git:
        remove_schemas(repo)
        notes += [
            f"The {event} hook still runs {route.value}. That is in the project's files, for you to take out."
            for event in events_of(repo)
            if (route := route_of(repo, event))
        ]
    lines = [*(f"Removed the {event} hook." for event in events), *notes]
    emit(args, {"removed": events, "notes": notes}, visible("\n".join(lines or ["Nothing was installed."])))
    return 0
