"""`sessionkit completion SHELL`, which prints a tab-completion script for bash, zsh or fish.

shtab writes the script from the commands' own parsers. It is static, so pressing Tab starts no Python.
"""

import argparse
from shlex import quote

import shtab

from sessionkit.cli.commands import ALIASES, COMMANDS, parser_for
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.rules import RULES

# The real parsers have no `choices` for these, because a policy's own words for the modes must get through.
_CHOICES_BY_METAVAR: dict[object, list[str]] = {"MODE": list(MODES), "RULE": list(RULES)}
# These go around shtab's script, so that it also serves `git sessionkit`, and zsh can source or autoload it.
_WRAPPERS = {
    "bash": """{script}
complete -o default -F _shtab_sessionkit sessionkit git-sessionkit
_git_sessionkit() {{
  local COMP_WORDS=("${{COMP_WORDS[@]:1}}") COMP_CWORD=$((COMP_CWORD - 1))
  _shtab_sessionkit
}}""",
    "zsh": """#compdef sessionkit git-sessionkit
eval {quoted_script}
compdef _shtab_sessionkit sessionkit git-sessionkit
[[ $funcstack[1] != _sessionkit ]] || _shtab_sessionkit "$@\"""",
    "fish": "{script}\ncomplete -c git-sessionkit -w sessionkit",
}


def configure_completion(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_WRAPPERS, help="the shell that will read the script")


def run_completion(args: argparse.Namespace) -> int:
    """Print the script for the chosen shell, and return the exit status 0."""
    script = shtab.complete(_parser_of_all_commands(), args.shell)
    print(_WRAPPERS[args.shell].format(script=script, quoted_script=quote(script)))
    return 0


def _parser_of_all_commands() -> argparse.ArgumentParser:
    """Return the one parser that shtab needs. The program itself builds only that of the command it runs."""
    parser = argparse.ArgumentParser("sessionkit")
    parser.add_argument("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers()
    for word in (*COMMANDS, *ALIASES):
        name = ALIASES.get(word, word)
        subparser = subparsers.add_parser(
            word, help=COMMANDS[name].summary, parents=[parser_for(name)], add_help=False
        )
        for argument in subparser._actions:
            _say_what_completes(argument)
    return parser


def _say_what_completes(argument: argparse.Action) -> None:
    """Have an argument's value complete to its known choices, or else to the names of files."""
    if not argument.choices:
        argument.choices = _CHOICES_BY_METAVAR.get(argument.metavar)
    takes_a_value = argument.nargs != 0
    if takes_a_value and not argument.choices:
        # shtab reads this attribute, which argparse does not declare.
        vars(argument)["complete"] = shtab.FILE
