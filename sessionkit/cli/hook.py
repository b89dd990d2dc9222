"""`sessionkit hook EVENT`, which git and coding agents call. It hands each event to the code for it.

This runs on every commit and before every tool call of an agent. So it does without argparse, and imports
each event's code only when that event comes.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import HOME
from sessionkit.local.sessions import READ_ONLY_MODES, has_session, is_own_commit
from sessionkit.version import __version__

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
_FROM_FRAMEWORK_FLAG = "--from-pre-commit"  # Our hook ids for pre-commit and prek pass it.
_PROBE_FLAG = "--probe"  # `doctor` passes it.


def configure_hook(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments, for help and completion. A hook itself goes straight to `dispatch`."""
    parser.add_argument("event", metavar="EVENT", help=f"{', '.join(_GIT_EVENTS)}, or an agent's event")
    parser.add_argument("arguments", metavar="ARGUMENT", nargs="*", default=[], help="what git gave the hook")


def run_hook(args: argparse.Namespace) -> int:
    """Do as `dispatch` does, for a command line that argparse has parsed."""
    return dispatch([args.event, *args.arguments])


def dispatch(argv: list[str]) -> int:
    """Run the hook that `argv` names, and return its exit status. `argv` is what follows the word `hook`.

    Raises SessionkitError for an unknown event, unless `--agent` says that an agent sent it.
    """
    event = argv[0] if argv else ""
    has_agent_flag = any(word.partition("=")[0] == "--agent" for word in argv)
    if has_agent_flag or event in _AGENT_EVENTS:
        from sessionkit.agents.hook import main

        return main(argv)
    if event not in _GIT_EVENTS:  # A mistyped event must fail, or its hook would pass everything.
        raise SessionkitError(
            f"Git and agents run this. Git's events are {', '.join(_GIT_EVENTS)}. To set them up:",
            Cure("sessionkit install"),
        )
    arguments = argv[1:]
    if arguments == [_PROBE_FLAG]:
        return _probe()
    if event == "pre-commit":
        return _run_commit_hook(arguments)
    return _run_push_hook(event, arguments)


def _run_commit_hook(arguments: list[str]) -> int:
    if is_own_commit():
        return 0
    from sessionkit.git.repository import Repository, check_version

    repo = Repository()
    # Git sets GIT_INDEX_FILE during a commit. Without it, this is a call like `pre-commit run --all-files`.
    is_outside_a_commit = arguments == [_FROM_FRAMEWORK_FLAG] and "GIT_INDEX_FILE" not in os.environ
    if not is_outside_a_commit and _has_nothing_to_judge(repo):
        return 0
    from sessionkit.agents.identity import current_context
    from sessionkit.hooks import commit

    check_version()
    if is_outside_a_commit:
        return commit.check_all_records(repo)
    return commit.pre_commit(repo, current_context(repo))


def _has_nothing_to_judge(repo: Repository) -> bool:
    """Return whether nothing in .sessionkit is staged and no read-only session is open, as is usual."""
    from sessionkit.git.index import staged_paths

    try:
        return not staged_paths(repo, HOME) and not has_session(repo, *READ_ONLY_MODES)
    except GitError:
        return False  # The gate meets the same error, and knows whether the policy only warns.


def _run_push_hook(event: str, arguments: list[str]) -> int:
    from sessionkit.git.repository import Repository, check_version
    from sessionkit.hooks import push

    repo = Repository()
    check_version()
    if arguments == [_FROM_FRAMEWORK_FLAG]:
        return push.pre_push_from_framework(repo)
    if event == "pre-push":
        return push.pre_push(repo, arguments, _read_hook_input(event))
    return push.pre_receive(repo, _read_hook_input(event))


def _read_hook_input(event: str) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise SessionkitError(
            f"The {event} hook needs the refs that git gives it. By hand:", Cure("sessionkit gate")
        )
    return sys.stdin.buffer.read().decode("utf-8", "surrogateescape")


def _probe() -> int:
    """Load all that a git hook can need and print the version, so that `doctor` sees what is broken."""
    for name in (
        "sessionkit.hooks.commit",
        "sessionkit.hooks.push",
        "sessionkit.store.validation",
        "jsonschema",
        "pathspec",
    ):
        import_module(name)
    import_module("sessionkit.store.hunks").load_pygit2()
    print(__version__)
    return 0
