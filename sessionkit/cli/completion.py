"""`sessionkit completion`. The scripts are static, so pressing Tab starts no Python."""

import argparse
from shlex import quote
from typing import NamedTuple

from sessionkit.cli.commands import COMMANDS, parser_for
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.rules import RULES


class _Words(NamedTuple):
    flags: dict[str, argparse.Action]
    positional: list[str]


def configure_completion(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SCRIPTS, help="the shell that will read the script")


def run_completion(args: argparse.Namespace) -> int:
    print(_SCRIPTS[args.shell]({name: _words_of(name) for name in COMMANDS}))
    return 0


def _words_of(command: str) -> _Words:
    actions = parser_for(command)._actions
    known: dict[str, list[str]] = {"MODE": list(MODES), "RULE": list(RULES)}
    return _Words(
        {flag: action for action in actions for flag in action.option_strings if flag.startswith("--")},
        [
            str(word)
            for action in actions
            if not action.option_strings
            for word in action.choices or known.get(str(action.metavar), ())
        ],
    )


def _choosing(commands: dict[str, _Words]) -> str:
    """Shell code, the same in bash and zsh, that sets `offered` from `command`, `previous` and `current`."""
    cases = [f"    :*) offered={quote(' '.join([*commands, '--help', '--version']))} ;;"]
    for name, words in commands.items():
        for flag, action in words.flags.items():
            if action.nargs != 0:
                cases.append(
                    f"    {name}:{flag}:*) offered={quote(' '.join(map(str, action.choices or ())))} ;;"
                )
        cases.append(f"    {name}:*:-*) offered={quote(' '.join(words.flags))} ;;")
        cases += [f"    {name}:*) offered={quote(' '.join(words.positional))} ;;"] if words.positional else []
    return "\n".join(['  case "$command:$previous:$current" in', *cases, "  esac"])


def _bash(commands: dict[str, _Words]) -> str:
    return f"""\
_sessionkit() {{
  local first=1 command= offered= current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  [[ ${{COMP_WORDS[0]}} == git ]] && first=2
  (( COMP_CWORD > first )) && command=${{COMP_WORDS[first]}}
{_choosing(commands)}
  COMPREPLY=($(compgen -W "$offered" -- "$current"))
}}
_git_sessionkit() {{ _sessionkit; }}
complete -o default -F _sessionkit sessionkit git-sessionkit"""


def _zsh(commands: dict[str, _Words]) -> str:
    return f"""\
#compdef sessionkit git-sessionkit
_sessionkit() {{
  local command= offered= current=${{words[CURRENT]}} previous=${{words[CURRENT-1]}}
  (( CURRENT > 2 )) && command=${{words[2]}}
{_choosing(commands)}
  if [[ -n $offered ]]; then compadd -- ${{=offered}}; else _files; fi
}}
if [[ $funcstack[1] == _sessionkit ]]; then
  _sessionkit "$@"
else
  compdef _sessionkit sessionkit git-sessionkit
fi"""


def _fish(commands: dict[str, _Words]) -> str:
    lines = ["complete -c git-sessionkit -w sessionkit"]
    for name, words in commands.items():
        lines.append(
            f"complete -c sessionkit -f -n __fish_use_subcommand -a {name} -d {quote(COMMANDS[name].summary)}"
        )
        after = f"complete -c sessionkit -n '__fish_seen_subcommand_from {name}'"
        lines += [f"{after} -f -a {quote(' '.join(words.positional))}"] if words.positional else []
        for flag, action in words.flags.items():
            value = (
                f" -x -a {quote(' '.join(map(str, action.choices)))}"
                if action.choices
                else " -r" * (action.nargs != 0)
            )
            lines.append(f"{after} -l {flag[2:]}{value} -d {quote(action.help or '')}")
    return "\n".join(lines)


_SCRIPTS = {"bash": _bash, "zsh": _zsh, "fish": _fish}
