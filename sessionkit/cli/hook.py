"""`sessionkit hook EVENT`. Git runs this on every commit, so it does without argparse and imports late."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from sessionkit import __version__
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import HOME
from sessionkit.local.sessions import READ_ONLY_MODES, has_session, is_own_commit

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    import argparse

    from sessionkit.git.repository import Repository


_GIT_EVENTS = ("pre-commit", "pre-push", "pre-receive")
_AGENT_EVENTS = (
    "session-start",
    "pre-tool",
    "subagent-stop",
    "stop",
    "pre-compact",
    "post-compact",
    "session-end",
)
_FROM_FRAMEWORK = "--from-pre-commit"


def configure_hook(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("event", metavar="EVENT", help=f"{', '.join(_GIT_EVENTS)}, or an agent's event")
    parser.add_argument("arguments", metavar="ARGUMENT", nargs="*", default=[], help="what git gave the hook")


def run_hook(args: argparse.Namespace) -> int:
    return dispatch([args.event, *args.arguments])


def dispatch(argv: list[str]) -> int:
    """`argv` is what follows the word `hook`."""
    event, *arguments = argv or [""]
    if not any(word.partition("=")[0] == "--agent" for word in argv):
        if event in _GIT_EVENTS:
            return _git_event(event, arguments)
        # A mistyped git event must fail, or its hook would pass everything.
        if event not in _AGENT_EVENTS:
            raise SessionkitError(
                f"Git and agents run this. Git's events are {', '.join(_GIT_EVENTS)}. To set them up:",
                Cure("sessionkit install"),
            )
    from sessionkit.agents.hook import main

    return main(argv)


def _git_event(event: str, arguments: list[str]) -> int:
    from sessionkit.git.repository import Repository

    if arguments == ["--probe"]:
        return _probe()
    if event == "pre-commit" and is_own_commit():
        return 0
    repo, is_from_framework = Repository(), arguments == [_FROM_FRAMEWORK]
    is_commit = event == "pre-commit" and (not is_from_framework or "GIT_INDEX_FILE" in os.environ)
    if is_commit and _is_plain_commit(repo):
        return 0
    from sessionkit.agents.identity import current_context
    from sessionkit.git.repository import check_version
    from sessionkit.hooks import events

    check_version()

    if is_commit:
        return events.pre_commit(repo, current_context(repo))
    if is_from_framework:
        return events.framework_check(repo) if event == "pre-commit" else events.framework_gate(repo)
    if event == "pre-push":
        return events.pre_push(repo, arguments, _refs(event))
    return events.pre_receive(repo, _refs(event))


def _is_plain_commit(repo: Repository) -> bool:
    """Most commits give the gate nothing to judge. Where git cannot tell, the gate gets to say why."""
    from sessionkit.git.index import staged_paths

    try:
        return not staged_paths(repo, HOME) and not has_session(repo, *READ_ONLY_MODES)
    except GitError:
        return False


def _refs(event: str) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise SessionkitError(
            f"The {event} hook needs the refs that git gives it. By hand:", Cure("sessionkit gate")
        )
    return sys.stdin.buffer.read().decode("utf-8", "surrogateescape")


def _probe() -> int:
    """For `doctor`: load all that a hook can need, and judge nothing."""
    for name in ("sessionkit.hooks.events", "sessionkit.store.validation", "pathspec"):
        import_module(name)
    import_module("sessionkit.store.hunks").load_pygit2()
    print(__version__)
    return 0
