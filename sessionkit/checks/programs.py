"""Finds the programs that a shell command would start and this machine lacks. The command is never run.

It reads only as much of a command as it can be sure of, so it may miss a program but never wrongly names one:

    CI=1 ruff check && mypy           looks for ruff and mypy
    ruff check $(git ls-files); mypy  looks for ruff, and stops reading at the substitution
    . .venv/bin/activate && pytest    looks for nothing, since the script may change the PATH
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from glob import glob
from string import Template
from typing import Literal, NamedTuple

from sessionkit.discipline.handoffs import Check
from sessionkit.discipline.policy import Policy
from sessionkit.git.environment import users_environment

_BUILT_IN = re.compile(
    r"test|echo|printf|true|false|exit|set|unset|read|wait|trap|umask|type|pwd|shift|return|"
    r"fi|done|break|continue|local|ulimit|kill|command|for"
)
# A word that may come before the program's name: a keyword, a wrapper or an assignment.
_BEFORE_THE_PROGRAM = re.compile(r"!|\{|if|then|else|elif|while|until|do|time|exec|env|\w+=.*", re.DOTALL)
# After one of these, only running the line would tell where programs are found.
_CHANGES_THE_SEARCH = re.compile(r"cd|pushd|\.|source|eval|export|case|function|alias")
# The start of a substitution, a here-document, a function, arithmetic, one of bash's tests or an array.
_TOO_HARD_TO_READ = re.compile(r"\$\(|`|<<|\w+\s*\(\)|\(\(|\[\[|(?<==)\(")
_COMMENT_OR_QUOTED = re.compile(r"""(?<!\S)#.*|\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_PLAIN_NAME = re.compile(r"[\w./][\w./+-]*")
_OPERATORS = "();<>|&\n"
_SEPARATORS = "();|&\n"  # The operators that end a command.
_UNREADABLE = "$"  # It takes the place of what we do not read. A word that holds it is no plain name.

_NO_SUCH_MODULE = 3  # An exit status that Python does not give by itself.
# The project's folder comes off the path first, so that none of its code runs.
_FIND_MODULE = (
    "import sys; del sys.path[0]; import importlib.util; "
    f"sys.exit(0 if importlib.util.find_spec(sys.argv[1]) else {_NO_SUCH_MODULE})"
)


class Need(NamedTuple):
    """One command of the policy or a contract, and what it would not find on this machine."""

    kind: Literal["check", "setup", "checker"]
    name: str
    missing: list[str]


class _Call(NamedTuple):
    words: list[str]  # A program and its arguments.
    search_path: str  # The PATH on which the shell would look for it.


def needs_of(policy: Policy, checks: Iterable[Check], root: str, *, asks_python: bool = False) -> list[Need]:
    """Return a `Need` for each check that has a command, the policy's setup and each of its checkers.

    One that lacks nothing has an empty `missing`. The other arguments are as for `missing_programs`.
    """

    def missing(command: str) -> list[str]:
        return missing_programs(command, root, asks_python=asks_python)

    needs = [Need("check", check.name, missing(check.run)) for check in checks if check.run]
    if policy.setup:
        needs.append(Need("setup", "setup", missing(policy.setup)))
    needs += [Need("checker", checker.name, missing(checker.run)) for checker in policy.checkers]
    return needs


def missing_programs(command: str, root: str, *, asks_python: bool = False) -> list[str]:
    """Return the names of what the command would surely not find, if it ran in the folder `root`.

    With `asks_python`, Python is started to look for the module of a `python -m MODULE`.
    """
    env = users_environment()
    missing = []
    for position, (words, search_path) in enumerate(_calls(command, root, env.get("PATH", os.defpath))):
        program = words[0]
        if "/" in program and position > 0:
            continue  # An earlier command may make the file.
        if not _is_found(program, root, search_path):
            missing.append(program)
        elif asks_python and search_path == env.get("PATH") and _lacks_module(words, root, env):
            missing.append(f"the Python module {words[2]}")
    return list(dict.fromkeys(missing))


def is_installed(program: str, root: str) -> bool:
    """Return whether the user's shell would find the program, from the folder `root`."""
    return _is_found(program, root, users_environment().get("PATH", os.defpath))


def _is_found(program: str, root: str, search_path: str) -> bool:
    if "/" in program:
        return shutil.which(os.path.join(root, program)) is not None
    # Some may be relative.
    folders = (os.path.join(root, folder) for folder in search_path.split(os.pathsep))
    return shutil.which(program, path=os.pathsep.join(folders)) is not None


def _calls(command: str, root: str, users_path: str) -> Iterator[_Call]:
    """Yield each call of a program in the command, for as long as it is sure where programs are found."""
    for words in _simple_commands(command):
        search_path = users_path
        while words and _BEFORE_THE_PROGRAM.fullmatch(words[0]):
            name, _, value = words.pop(0).partition("=")
            if name == "PATH":
                search_path = Template(value).safe_substitute(PATH=search_path, PWD=root)
                applies_to_later_commands = not words
                if applies_to_later_commands or "$" in search_path or "~" in search_path:
                    return
        if not words:
            continue
        if _CHANGES_THE_SEARCH.fullmatch(words[0]):
            return
        if _PLAIN_NAME.fullmatch(words[0]) and not _BUILT_IN.fullmatch(words[0]):
            yield _Call(words, search_path)


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each part of the command that `;`, `|`, `&&` and their like separate."""
    lexer = shlex.shlex(_readable_part(command), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    try:
        for word in lexer:
            is_separator = word != "" and not word.strip(_SEPARATORS)
            if is_separator:
                yield words
                words = []
            else:
                words.append(word)
    except ValueError:
        pass  # A quote is not closed. The words before it still count.
    yield words


def _readable_part(command: str) -> str:
    """Return the command as far as it is simple, without comments and without operators inside quotes."""
    simple, *rest = _TOO_HARD_TO_READ.split(command.replace("\\\n", " "))
    text = _COMMENT_OR_QUOTED.sub(_without_operators, simple)
    return text + _UNREADABLE if rest else text  # The last word may have been cut.


def _without_operators(comment_or_quoted: re.Match[str]) -> str:
    """Drop a comment, or hide the operators in quotes: shlex would take a quoted `;` for a real one."""
    text = comment_or_quoted[0]
    if text.startswith("#"):
        return ""
    return "".join(_UNREADABLE if char in _OPERATORS else char for char in text)


def _lacks_module(words: list[str], root: str, env: dict[str, str]) -> bool:
    """Return whether the call is `python -m MODULE`, and neither the project nor Python has that module."""
    if not re.fullmatch(r"python[\d.]*", words[0]) or len(words) < 3 or words[1] != "-m":
        return False
    package = words[2].partition(".")[0]
    if not package.isidentifier():
        return False
    if glob(f"{package}*", root_dir=root) or glob(f"src/{package}*", root_dir=root):
        return False
    python = shutil.which(words[0], path=env.get("PATH"))
    if not python:
        return False
    search = subprocess.run(
        (python, "-E", "-c", _FIND_MODULE, package), cwd=root, env=env, capture_output=True
    )
    return search.returncode == _NO_SUCH_MODULE
