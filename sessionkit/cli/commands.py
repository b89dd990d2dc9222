"""Every command, and the way from the words of a command line to the function that runs it."""

import argparse
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import check_version
from sessionkit.local import turns
from sessionkit.local.clone import locate
from sessionkit.version import __version__

_OF_A_VERDICT = ("text", "json", "github", "sarif")


class Command(NamedTuple):
    """`module` lies beside this one, and has the functions `configure_NAME` and `run_NAME`."""

    module: str
    summary: str
    example: str
    formats: tuple[str, ...] = ("text", "json")


GROUPS = {
    "every day": {
        "brief": Command(
            "brief",
            "where the work stands and what to do next; also called status",
            "sessionkit brief --verify",
        ),
        "claim": Command(
            "handoffs",
            "one-line claims for the work as committed",
            'sessionkit claim "Uploads are retried three times on a timeout."',
        ),
        "review": Command(
            "review", "review a branch in your editor, and push the result", "sessionkit review retry-uploads"
        ),
        "run": Command(
            "run",
            "have fresh agents take a request through every mode",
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
            "gate", "judge a push or a merge", "sessionkit gate --for merge --base origin/main", _OF_A_VERDICT
        ),
        "record": Command(
            "record",
            "record merged pull requests, on the branch sessionkit/records",
            "sessionkit record --pull-request https://github.com/example/app/pull/12",
        ),
        "check": Command(
            "check", "validate records and transitions", "sessionkit check plan.yaml", _OF_A_VERDICT
        ),
        "log": Command(
            "brief", "show the ledger", "sessionkit log --kind decision --kind rejected --since 2026-01-02"
        ),
        "explain": Command("check", "a rule and its cure", "sessionkit explain stale-validation"),
        "audit": Command(
            "audit", "what reached the protected branch, and how", "sessionkit audit v1.4..main"
        ),
        "report": Command("audit", "how the discipline is going", "sessionkit report --html report.html"),
    },
    "setting up": {
        "demo": Command(
            "setup",
            "take one fix through the modes in a scratch repository",
            "sessionkit demo --keep demo",
            (),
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
            (),
        ),
        "hook": Command("hook", "the entry point that git and agents call", "sessionkit hook pre-commit", ()),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
ALIASES = {"status": "brief"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SessionkitError(
            f"{self.prog}: {message}. For its flags and an example:", Cure(self.prog, "--help")
        )


def run_command(words: list[str]) -> int:
    words = [
        ALIASES.get(word, word) if place == 0 or words[0] == "help" else word
        for place, word in enumerate(words)
    ]
    first = words[0] if words else "brief"
    if first == "--version":
        print(f"sessionkit {__version__}")
        return 0
    if first in ("-h", "--help", "help"):
        return run_command([words[1], "--help"]) if words[1:] and words[1] in COMMANDS else _overview()
    name, rest = ("brief", words) if first.startswith("-") else (first, words[1:])
    if name not in COMMANDS:
        raise _unknown(name)
    parser = parser_for(name)
    args = parser.parse_intermixed_args(rest) if rest and "--" not in rest else parser.parse_args(rest)
    args.command_line = Cure("sessionkit", name, *rest).without("--format")
    check_version()
    if clone := locate("."):
        turns.clear_up(clone)
    status: int = _function("run", name)(args)
    return status


def parser_for(name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    parser = _Parser(
        prog=f"sessionkit {name}",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        epilog=f"example:\n  {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _function("configure", name)(parser)
    if command.formats:
        parser.add_argument(
            "--format", choices=command.formats, default="text", help="how to print the result"
        )
    return parser


def _overview() -> int:
    print("usage: sessionkit COMMAND [FLAGS]\n\nWork is planned, built and validated before it lands.")
    for group, commands in GROUPS.items():
        print(f"\n{group}:", *(f"  {name:<11} {each.summary}" for name, each in commands.items()), sep="\n")
    print("\n`sessionkit COMMAND --help` shows flags and an example. `sessionkit demo` shows it at work.")
    return 0


def _unknown(name: str) -> SessionkitError:
    from difflib import get_close_matches  # noqa: PLC0415

    near = get_close_matches(name, COMMANDS, 1)
    hint = f" Did you mean {near[0]}?" if near else ""
    return SessionkitError(
        f"There is no command called {name}.{hint} To see them all:", Cure("sessionkit --help")
    )


def _function(verb: str, name: str) -> Any:
    return getattr(import_module(f"sessionkit.cli.{COMMANDS[name].module}"), f"{verb}_{name}")
