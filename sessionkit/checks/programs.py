"""Whether the programs that a shell command starts exist here. The command itself is never run."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from functools import partial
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
_LEADS_IN = re.compile(r"!|\{|if|then|else|elif|while|until|do|time|exec|env|\w+=.*", re.S)
# After one of these, only running the line would tell where programs are found.
_UNKNOWABLE = re.compile(r"cd|pushd|\.|source|eval|export|case|function|alias")
_COMMENT_OR_QUOTED = re.compile(r"""(?<!\S)#.*|\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_PLAIN_NAME = re.compile(r"[\w./][\w./+-]*")
# The project's folder comes off the path first, so that none of its code runs.
_FIND_MODULE = (
    "import sys; del sys.path[0]; "
    "import importlib.util; sys.exit(3 * (not importlib.util.find_spec(sys.argv[1])))"
)


class Need(NamedTuple):
    """One command of the policy or a contract, and what it would not find on this machine."""

    kind: Literal["check", "setup", "checker"]
    name: str
    missing: list[str]


def needs_of(policy: Policy, checks: Iterable[Check], root: str, *, asks_python: bool = False) -> list[Need]:
    lacks = partial(missing_programs, root=root, asks_python=asks_python)
    return [
        *(Need("check", check.name, lacks(check.run)) for check in checks if check.run),
        *([Need("setup", "setup", lacks(policy.setup))] if policy.setup else []),
        *(Need("checker", checker.name, lacks(checker.run)) for checker in policy.checkers),
    ]


def missing_programs(command: str, root: str, *, asks_python: bool = False) -> list[str]:
    """What the command would surely not find. `asks_python` starts Python to check a `python -m MODULE`."""
    env, missing = users_environment(), []
    for place, (words, path) in enumerate(_calls(command, root, env.get("PATH", os.defpath))):
        if "/" in words[0] and place:
            continue  # An earlier command may make the file.
        if _located(words[0], root, path) is None:
            missing.append(words[0])
        elif asks_python and path == env.get("PATH") and _lacks_module(words, root, env):
            missing.append(f"the Python module {words[2]}")
    return list(dict.fromkeys(missing))


def is_installed(program: str, root: str) -> bool:
    return _located(program, root, users_environment().get("PATH", os.defpath)) is not None


def _located(program: str, root: str, path: str) -> str | None:
    folders = os.pathsep.join(os.path.join(root, folder) for folder in path.split(os.pathsep))
    return shutil.which(os.path.join(root, program) if "/" in program else program, path=folders)


def _calls(command: str, root: str, users_path: str) -> Iterator[tuple[list[str], str]]:
    """The words of each program's call, and the search path that it gets."""
    for words in _simple_commands(command):
        path = users_path
        while words and _LEADS_IN.fullmatch(words[0]):
            name, _, value = words.pop(0).partition("=")
            if name == "PATH":
                path = Template(value).safe_substitute(PATH=path, PWD=root)
                if not words or re.search("[$~]", path):
                    return
        if words and _UNKNOWABLE.fullmatch(words[0]):
            return
        if words and _PLAIN_NAME.fullmatch(words[0]) and not _BUILT_IN.fullmatch(words[0]):
            yield words, path


def _simple_commands(command: str) -> Iterator[list[str]]:
    # The reading stops at a substitution, a here-document, a function, an array or one of bash's tests.
    known, *rest = re.split(r"\$\(|`|<<|\w+\s*\(\)|\(\(|\[\[|(?<==)\(", command.replace("\\\n", " "))
    text = _COMMENT_OR_QUOTED.sub(_defused, known) + "$" * bool(rest)  # A word that was cut is no plain name.
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word and not word.strip("();|&\n"):
                yield words
                words = []
            else:
                words.append(word)
    except ValueError:
        pass  # A quote that is not closed: the words before it still count.
    yield words


def _defused(found: re.Match[str]) -> str:
    """shlex would not tell a quoted `;` from one that ends a command."""
    return "" if found[0].startswith("#") else re.sub(r"[();<>|&\n]", "$", found[0])


def _lacks_module(words: list[str], root: str, env: dict[str, str]) -> bool:
    if not re.fullmatch(r"python[\d.]*", words[0]) or len(words) < 3 or words[1] != "-m":
        return False
    top = words[2].partition(".")[0]
    if not top.isidentifier() or glob(f"{top}*", root_dir=root) or glob(f"src/{top}*", root_dir=root):
        return False
    python = shutil.which(words[0], path=env.get("PATH"))
    asking = (python or "", "-E", "-c", _FIND_MODULE, top)
    return bool(python) and subprocess.run(asking, cwd=root, env=env, capture_output=True).returncode == 3
