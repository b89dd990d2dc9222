"""This module lists every command, and takes a command line to the function that runs it."""

import argparse
from importlib import import_module
from types import ModuleType
from typing import NamedTuple, NoReturn

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import check_version
from sessionkit.local import turns
from sessionkit.local.clone import locate
from sessionkit.version import __version__

_VERDICT_FORMATS = ("text", "json", "github", "sarif")


class Command(NamedTuple):
    """One row of the table of commands."""

    module: str  # It lies beside this one, and has the functions `configure_NAME` and `run_NAME`.
    summary: str
    example: str
    formats: tuple[str, ...] = ("text", "json")  # The choices of `--format`, if it takes that.


# The commands by name, under the headings that `--help` and the manual show.
GROUPS = {
    "every day": {
        "prove": Command(
            "prove",
            "show whether a change's tests notice the change",
            'sessionkit prove --run "pytest {tests}"',
        ),
        "brief": Command(
            "brief",
            "where the work stands and what to do next; also called status",
            "sessionkit brief --verify",
        ),
        "claim": Command(
            "handoffs",
            "say what your commits do, so that they can be reviewed",
            'sessionkit claim "Uploads are retried three times on a timeout."',
        ),
        "review": Command(
            "review", "review a branch in your editor, and push the result", "sessionkit review retry-uploads"
        ),
        "run": Command(
            "run",
            "have coding agents plan, build and review a change",
            'sessionkit run "Retry an upload that times out." --agent claude --allow',
        ),
        "why": Command(
            "brief", "the decisions behind a file or a line", "sessionkit why src/upload/retry.py:42"
        ),
    },
    "step by step": {
        "start": Command(
            "sessions",
            "open a session and print its brief",
            'sessionkit start planning --title "Retry failed uploads" --reason "The cause is known."',
        ),
        "note": Command(
            "sessions",
            "log a note, decision, question or correction",
            'sessionkit note --kind rejected "A retry queue" --why "It needs a broker that we do not run."',
        ),
        "handoff": Command(
            "handoffs",
            "write and seal the handoff that ends this session",
            "sessionkit handoff --template > plan.yaml && sessionkit handoff --file plan.yaml",
        ),
        "done": Command("sessions", "run the contract and the checkers now", "sessionkit done"),
        "accept": Command(
            "handoffs",
            "a one-line validation that found nothing",
            'sessionkit accept "Read the diff, and ran an upload against a server that times out."',
        ),
        "finding": Command(
            "handoffs",
            "a one-line validation with one thing to fix",
            'sessionkit finding "A 503 is not retried." --evidence "retry.py catches only TimeoutError."',
        ),
        "end": Command(
            "sessions",
            "end the session without changing mode",
            'sessionkit end --next "The backoff works. Cap it, then test the 503 case."',
        ),
    },
    "changing course": {
        "widen": Command(
            "course",
            "add paths to the plan's scope",
            'sessionkit widen src/config.py --reason "The retry limit is a setting."',
        ),
        "refuse": Command(
            "course",
            "return a handoff as insufficient",
            'sessionkit refuse --question "Which status codes count as a timeout?"',
        ),
        "back": Command(
            "course",
            "go back to an earlier mode",
            'sessionkit back planning --reason "A repeated PUT is billed twice."',
        ),
        "override": Command(
            "course",
            "collapse a boundary or waive a checker, in an emergency",
            "sessionkit override --collapse planning:validation "
            '--reason "Every card payment fails since 02:10." '
            '--risk "Nobody else has read the fix."',
        ),
        "schedule": Command(
            "course",
            "set a stream's deadline, its priority and what it waits for",
            'sessionkit schedule --deadline 2027-01-15 --priority high --waits-for "the vendor\'s API key"',
        ),
        "drop": Command(
            "course",
            "abandon a stream",
            'sessionkit drop --reason "The storage client now retries by itself."',
        ),
        "restore": Command("course", "put back records that were edited or removed", "sessionkit restore"),
    },
    "checking and reading": {
        "gate": Command(
            "gate",
            "judge a push or a merge",
            "sessionkit gate --for merge --base origin/main",
            _VERDICT_FORMATS,
        ),
        "record": Command(
            "record",
            "record merged pull requests, on the branch sessionkit/records",
            "sessionkit record --pull-request https://github.com/example/app/pull/12",
        ),
        "check": Command(
            "check", "validate records and transitions", "sessionkit check plan.yaml", _VERDICT_FORMATS
        ),
        "log": Command(
            "brief", "show the ledger", "sessionkit log --kind decision --kind rejected --since 2026-01-02"
        ),
        "explain": Command("check", "a rule and its cure", "sessionkit explain stale-validation"),
        "audit": Command(
            "audit",
            "what reached the protected branch, and how",
            "sessionkit audit v1.4..main",
            ("text", "json", "csv"),
        ),
        "report": Command(
            "audit", "figures on plans, reviews and findings", "sessionkit report --html report.html"
        ),
    },
    "setting up": {
        "demo": Command(
            "setup",
            "take one fix through the modes in a scratch repository",
            "sessionkit demo --keep demo",
            formats=(),
        ),
        "init": Command("setup", "write a policy and install the hooks", "sessionkit init --github"),
        "install": Command(
            "setup", "install git, server or agent hooks", "sessionkit install --agent claude"
        ),
        "uninstall": Command("setup", "remove what install added", "sessionkit uninstall"),
        "doctor": Command("setup", "check that the installation works", "sessionkit doctor"),
        "completion": Command(
            "completion",
            "print a completion script for a shell",
            "sessionkit completion bash > ~/.local/share/bash-completion/completions/sessionkit",
            formats=(),
        ),
        "hook": Command(
            "hook", "the entry point that git and agents call", "sessionkit hook pre-commit", formats=()
        ),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
ALIASES = {"status": "brief"}
_DEFAULT_COMMAND = "brief"
_CALLED_BY_PROGRAMS = "hook"  # Nobody types it, so the help leaves it out.


def run_command(words: list[str]) -> int:
    """Run the command that the words after `sessionkit` name, and return its exit status.

    With no command named, that is `brief`. Raises SessionkitError for wrong usage.
    """
    first, *arguments = words or [_DEFAULT_COMMAND]
    if first == "--version":
        print(f"sessionkit {__version__}")
        return 0
    if first in ("-h", "--help", "help"):
        _print_help(arguments[0] if arguments else "")
        return 0
    if first.startswith("-"):
        first, arguments = _DEFAULT_COMMAND, words
    name = ALIASES.get(first, first)
    if name not in COMMANDS:
        raise _unknown_command(name)
    args = _parse(name, arguments)
    check_version()
    if clone := locate("."):
        turns.remove_abandoned_folders(clone)  # A command that was killed may have left temporary checkouts.
    status: int = getattr(_module_of(name), f"run_{name}")(args)
    return status


def parser_for(name: str) -> argparse.ArgumentParser:
    """Return the parser of one command. It raises SessionkitError where argparse would exit with an error."""
    command = COMMANDS[name]
    parser = _Parser(
        prog=f"sessionkit {name}",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        epilog=f"example:\n  {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    getattr(_module_of(name), f"configure_{name}")(parser)
    if command.formats:
        parser.add_argument(
            "--format", choices=command.formats, default="text", help="how to print the result"
        )
    return parser


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SessionkitError(
            f"{self.prog}: {message}. For its flags and an example:", Cure(self.prog, "--help")
        )


def _parse(name: str, arguments: list[str]) -> argparse.Namespace:
    """Return the parsed arguments. Their `command_line` is the command as typed, for cures that repeat it."""
    parser = parser_for(name)
    # Intermixed parsing lets flags stand between positional arguments, but it mishandles `--`.
    if arguments and "--" not in arguments:
        args = parser.parse_intermixed_args(arguments)
    else:
        args = parser.parse_args(arguments)
    args.command_line = Cure("sessionkit", name, *arguments).without("--format")
    return args


def _print_help(topic: str) -> None:
    """Print the help of the command that `topic` names, or else the list of all commands."""
    name = ALIASES.get(topic, topic)
    if name in COMMANDS:
        parser_for(name).print_help()
        return
    print("usage: sessionkit COMMAND [FLAGS]\n\nProve what tests notice, and land only reviewed, green work.")
    for group, commands in GROUPS.items():
        print(f"\n{group}:")
        for name, command in commands.items():
            if name != _CALLED_BY_PROGRAMS:
                print(f"  {name:<11} {command.summary}")
    print("\n`sessionkit COMMAND --help` shows flags and an example. `sessionkit demo` shows it at work.")


def _unknown_command(name: str) -> SessionkitError:
    from difflib import get_close_matches  # noqa: PLC0415

    nearest = get_close_matches(name, COMMANDS, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    return SessionkitError(
        f"There is no command called {name}.{hint} To see them all:", Cure("sessionkit --help")
    )


def _module_of(name: str) -> ModuleType:
    return import_module(f"sessionkit.cli.{COMMANDS[name].module}")
