"""`sessionkit completion`. The scripts are static, so pressing Tab starts no Python."""

import argparse
from shlex import quote

import shtab

from sessionkit.cli.commands import ALIASES, COMMANDS, parser_for
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.rules import RULES

_KNOWN: dict[object, list[str]] = {"MODE": list(MODES), "RULE": list(RULES)}
# Around shtab's script, so that it also serves `git sessionkit`, and zsh can both source and autoload it.
_FRAMES = {
    "bash": """{script}
complete -o default -F _shtab_sessionkit sessionkit git-sessionkit
_git_sessionkit() {{
  local COMP_WORDS=("${{COMP_WORDS[@]:1}}") COMP_CWORD=$((COMP_CWORD - 1))
  _shtab_sessionkit
}}""",
    "zsh": """#compdef sessionkit git-sessionkit
eval {quoted}
compdef _shtab_sessionkit sessionkit git-sessionkit
[[ $funcstack[1] != _sessionkit ]] || _shtab_sessionkit "$@\"""",
    "fish": "{script}\ncomplete -c git-sessionkit -w sessionkit",
}


def configure_completion(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_FRAMES, help="the shell that will read the script")


def run_completion(args: argparse.Namespace) -> int:
    whole = argparse.ArgumentParser("sessionkit")
    whole.add_argument("--version", action="store_true", help="print the version")
    commands = whole.add_subparsers()
    for word, name in ({name: name for name in COMMANDS} | ALIASES).items():
        parser = commands.add_parser(
            word, help=COMMANDS[name].summary, parents=[parser_for(name)], add_help=False
        )
        for action in parser._actions:
            # Not in the real parser, where a policy's own words for the modes must get through.
            action.choices = action.choices or _KNOWN.get(action.metavar)
            if not action.choices and action.nargs != 0:
                vars(action)["complete"] = shtab.FILE
    script = shtab.complete(whole, args.shell)
    print(_FRAMES[args.shell].format(script=script, quoted=quote(script)))
    return 0
