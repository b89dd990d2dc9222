"""Whether the programs that a shell command starts exist. The command itself is never run."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from sessionkit.gate.environment import users_environment

_LEAD_INS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "env", "exec", "time"}
_BUILT_IN = {
    *(":", "[", "[[", "}", "break", "command", "continue", "done", "echo", "exit", "false", "fi", "for"),
    *("printf", "read", "return", "set", "shift", "test", "trap", "true", "type", "ulimit", "umask", "unset"),
    "wait",
}
# After one of these, where a program is found cannot be told without running it.
_UNFORESEEABLE = {".", "source", "cd", "export", "eval", "case"}
_FIND_MODULE = "import importlib.util, sys; sys.exit(3 * (not importlib.util.find_spec(sys.argv[1])))"


def missing_program(command: str, root: str) -> str | None:
    """The first thing that the command needs and this machine lacks."""
    env = users_environment()
    for words in _simple_commands(command):
        path = env.get("PATH", os.defpath)
        while words and (words[0] in _LEAD_INS or re.match(r"\w+=", words[0])):
            name, _, value = words.pop(0).partition("=")
            path = value.replace("$PATH", path).replace("$PWD", root) if name == "PATH" else path
        if not words or words[0] in _BUILT_IN or re.search(r"^-|[$`~*]", words[0]):
            continue
        if words[0] in _UNFORESEEABLE:
            return None
        folders = os.pathsep.join(os.path.join(root, folder) for folder in path.split(os.pathsep))
        found = shutil.which(os.path.join(root, words[0]) if "/" in words[0] else words[0], path=folders)
        if found is None:
            return words[0]
        is_users_own = found == shutil.which(words[0], path=env.get("PATH")) and "/" not in words[0]
        if is_users_own and _lacks_module(found, words, root, env):
            return f"the Python module {words[2]}"
    return None


def _simple_commands(command: str) -> Iterator[list[str]]:
    # A substitution or a here-document is beyond this reading, which stops at the first.
    known = re.split(r"\$\(|`|<<|\(\)", command.replace("\\\n", " "))[0]
    lexer = shlex.shlex(re.sub(r"(?m)(^|\s)#.*", "", known), posix=True, punctuation_chars="();<>|&\n")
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


def _lacks_module(python: str, words: list[str], root: str, env: dict[str, str]) -> bool:
    if not re.fullmatch(r"python[\d.]*", words[0]) or len(words) < 3 or words[1] != "-m":
        return False
    top = words[2].partition(".")[0]
    if not top.isidentifier() or any(Path(root).glob(f"{top}*")) or any(Path(root).glob(f"src/{top}*")):
        return False
    # The project's folder comes off the path first, so that none of its code runs.
    script = f"import sys; del sys.path[0]; {_FIND_MODULE}"
    return (
        subprocess.run((python, "-E", "-c", script, top), cwd=root, env=env, capture_output=True).returncode
        == 3
    )
