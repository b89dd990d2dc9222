"""From the words of a command line to the module that runs it."""

import argparse
import shlex
from importlib import import_module
from typing import NoReturn

from sessionkit import __version__
from sessionkit.cli.commands import COMMANDS, GROUPS
from sessionkit.discipline.errors import SessionkitError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SessionkitError(f"{self.prog}: {message}. For its flags and an example:", f"{self.prog} --help")


def run(words: list[str]) -> int:
    first = words[0] if words else "brief"
    if first == "--version":
        print(f"sessionkit {__version__}")
        return 0
    if first in ("-h", "--help", "help"):
        return run([words[1], "--help"]) if words[1:] and words[1] in COMMANDS else _overview()
    name, rest = ("brief", words) if first.startswith("-") else (first, words[1:])
    if name not in COMMANDS:
        raise _unknown(name)
    args = (
        parser_for(name).parse_intermixed_args(rest)
        if "--" not in rest
        else parser_for(name).parse_args(rest)
    )
    args.command_line = shlex.join(["sessionkit", name, *without(rest, "--format")])
    status: int = import_module(f"sessionkit.cli.{name}").run(args)
    return status


def parser_for(name: str) -> argparse.ArgumentParser:
    module = import_module(f"sessionkit.cli.{name}")
    parser = _Parser(
        prog=f"sessionkit {name}",
        description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.",
        epilog=f"example:\n  {module.EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.configure(parser)
    if formats := getattr(module, "FORMATS", ("text", "json")):
        parser.add_argument("--format", choices=formats, default="text", help="how to print the result")
    return parser


def without(words: list[str], flag: str) -> list[str]:
    """The words without a flag and its value."""
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if flag not in (word, before) and not word.startswith(f"{flag}=")
    ]


def _overview() -> int:
    print("usage: sessionkit COMMAND [FLAGS]\n\nWork is planned, built and validated before it lands.")
    for group, commands in GROUPS.items():
        print(f"\n{group}:", *(f"  {name:<11} {summary}" for name, summary in commands.items()), sep="\n")
    print("\n`sessionkit COMMAND --help` shows flags and an example. `sessionkit demo` shows it at work.")
    return 0


def _unknown(name: str) -> SessionkitError:
    from difflib import get_close_matches

    near = get_close_matches(name, COMMANDS, 1) or (["brief"] if name == "status" else [])
    hint = f" Did you mean {near[0]}?" if near else ""
    return SessionkitError(f"There is no command called {name}.{hint} To see them all:", "sessionkit --help")
