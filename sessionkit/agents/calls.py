"""Works out which programs a shell line would run, and in which folders.

`shell` splits the line into commands. This module follows `cd`, and looks behind whatever only runs
something else, such as `env`, `uv run` or `bash -c`. In /repo, for example:

    cd src && env A=1 bash -c 'git -C .. push origin'

gives one call: the program `git`, the arguments `push origin`, and the folder /repo.
"""

from __future__ import annotations

import os
import re

from sessionkit.agents.shell import parse
from sessionkit.local.agents import UNKNOWN_TO_HOOK

# Programs that run the rest of their arguments, with the options of theirs that take a value.
_WRAPPERS = {
    "command": (),
    "env": ("-u", "--unset", "-C", "--chdir"),
    "exec": ("-a",),
    "nice": ("-n",),
    "nohup": (),
    "stdbuf": ("-i", "-o", "-e"),
    "sudo": ("-u", "-g"),
    "time": ("-f", "-o"),
    "timeout": ("-s", "-k", "--signal", "--kill-after"),
    "uvx": ("--from", "--with"),
    "xargs": ("-I", "-n", "-P", "-L", "-d"),
}
_RUNNERS = ("uv", "poetry", "pdm", "pipenv", "pipx", "hatch")  # These do the same after the word `run`.
_RUNNER_OPTIONS_WITH_VALUE = ("--with", "--project", "--python", "--spec")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_MOST_NESTED_SHELLS = 5

_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# For each subcommand that runs hooks: the letters, and the long options, that take the next word as a value.
_SUBCOMMANDS_WITH_HOOKS = {
    "commit": ("mFCct", ("--message", "--file", "--author", "--date", "--trailer", "--fixup", "--squash")),
    "push": ("o", ("--push-option", "--repo", "--receive-pack", "--exec")),
    "merge": ("mFsX", ("--message", "--file")),
    "pull": ("sX", ()),
    "rebase": ("xsX", ("--exec", "--onto")),
    "am": ("", ()),
}
_COMMIT_LETTERS_WITH_ATTACHED_VALUE = "Su"  # As in `git commit -uno`.
_NO_VERIFY = ("--no-verify", "--no-verif", "--no-veri")  # Git accepts any unambiguous abbreviation.
_PUSH_OPTIONS_THAT_SEND_NOTHING = frozenset(("-n", "--dry-run", "-d", "--delete", "-h", "--help"))


class Call:
    """One program that would run. `cwd` is None when only running the line would tell.

    For git, `args` starts at the subcommand, and `settings` holds the value of each `-c`.
    """

    def __init__(self, program: str, args: list[str], cwd: str | None) -> None:
        self.program = program
        self.args = args
        self.cwd = cwd
        self.settings: list[str] = []

    def is_git(self, *subcommands: str) -> bool:
        """Return whether this is git, with one of these subcommands."""
        return self.program == "git" and bool(self.args) and self.args[0] in subcommands


def calls_in(line: str, cwd: str | None, depth: int = 0) -> list[Call]:
    """Return the calls that the line would make from `cwd`, in order. `depth` counts the shells around it."""
    calls: list[Call] = []
    folder_of_subshell: dict[tuple[int, ...], str | None] = {(): cwd}
    for command in parse(line):
        subshell = command.subshell
        while subshell not in folder_of_subshell:  # It has had no `cd`, so it is where its parent is.
            subshell = subshell[:-1]
        call = _without_wrappers(command.words, folder_of_subshell[subshell])
        script = _script_run_by(call, command.input)
        if call.program in ("cd", "pushd", "popd"):
            folder_of_subshell[command.subshell] = _folder_after(call)
        elif script and depth < _MOST_NESTED_SHELLS:
            calls += calls_in(script, call.cwd, depth + 1)
        elif call.program == "git":
            calls.append(_without_gits_own_options(call))
        elif call.program:
            calls.append(call)
    return calls


def skips_hooks(call: Call) -> bool:
    """Return whether the call is a git command that would run hooks, and is told not to."""
    if not call.is_git(*_SUBCOMMANDS_WITH_HOOKS):
        return False
    if any(setting.casefold().startswith("core.hookspath=") for setting in call.settings):
        return True
    options, _ = options_and_operands(call)
    for option in reversed(options):  # The last one counts.
        if option == "--verify":
            return False
        if option in _NO_VERIFY or (option == "-n" and call.is_git("commit", "am")):
            return True
    return False


def sends_commits(call: Call) -> bool:
    """Return whether the call is a `git push`, other than a dry run, a deletion or a request for help."""
    if not call.is_git("push"):
        return False
    options, _ = options_and_operands(call)
    return _PUSH_OPTIONS_THAT_SEND_NOTHING.isdisjoint(options)


def options_and_operands(call: Call) -> tuple[list[str], list[str]]:
    """Return the options of a git subcommand that runs hooks, without their values, and its other arguments.

    `commit -am text file` gives `["-a", "-m"]` and `["file"]`.
    """
    letters_with_value, long_options_with_value = _SUBCOMMANDS_WITH_HOOKS[call.args[0]]
    letters_with_attached_value = _COMMIT_LETTERS_WITH_ATTACHED_VALUE if call.is_git("commit") else ""
    options: list[str] = []
    operands: list[str] = []
    words = iter(call.args[1:])
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            options.append(word.partition("=")[0])
            if word in long_options_with_value:
                next(words, None)
        elif word.startswith("-"):
            for position, letter in enumerate(word[1:], start=1):
                options.append(f"-{letter}")
                is_last_letter = position == len(word) - 1
                if letter in letters_with_value and is_last_letter:
                    next(words, None)
                if letter in letters_with_value or letter in letters_with_attached_value:
                    break  # The rest of the word is its value.
        else:
            operands.append(word)
    return options, operands


class _Words:
    """The words of a command that have not been read yet."""

    def __init__(self, words: list[str]) -> None:
        self._last_first = list(reversed(words))

    def __bool__(self) -> bool:
        return bool(self._last_first)

    def peek(self, ahead: int = 0) -> str:
        """Return the next word, or one that is further ahead, without taking it. Past the end it is empty."""
        return self._last_first[-1 - ahead] if ahead < len(self._last_first) else ""

    def take(self) -> str:
        """Take the next word. Past the end it is empty."""
        return self._last_first.pop() if self._last_first else ""

    def take_options(self, with_value: tuple[str, ...]) -> list[tuple[str, str]]:
        """Take the options that come next, and return the name and the value of each."""
        options = []
        while self.peek().startswith("-"):
            name, equals, value = self.take().partition("=")
            if name in with_value and not equals:
                value = self.take()
            options.append((name, value))
        return options

    def rest(self) -> list[str]:
        return list(reversed(self._last_first))


def _without_wrappers(command: list[str], cwd: str | None) -> Call:
    """Return the call that the command comes down to. Its program is empty if it runs none."""
    words = _Words(command)
    while words:
        word = words.take()
        if _ASSIGNMENT.match(word):
            continue
        program = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
        is_a_lookup = program == "command" and words.peek() in ("-v", "-V")
        if program.startswith("python") and (words.peek(), words.peek(1)) == ("-m", "sessionkit"):
            words.take()
        elif program in _RUNNERS and words.peek() == "run":
            words.take()
            words.take_options(_RUNNER_OPTIONS_WITH_VALUE)
        elif program in _WRAPPERS and not is_a_lookup:
            for name, value in words.take_options(_WRAPPERS[program]):
                if name in ("-C", "--chdir"):
                    cwd = _resolved(cwd, value)
            if program == "timeout":
                words.take()  # The duration.
        else:
            return Call("sessionkit" if program == "git-sessionkit" else program, words.rest(), cwd)
    return Call("", [], cwd)


def _script_run_by(call: Call, stdin: str) -> str:
    """Return the shell text that the call would run. It is empty unless that is `eval` or a shell."""
    if call.program == "eval":
        return " ".join(call.args)
    if call.program not in _SHELLS:
        return ""
    words = _Words(call.args)
    has_c_flag = False
    while words.peek().startswith("-"):
        option = words.take()
        if option.startswith("--"):
            continue
        if "c" in option:
            has_c_flag = True
        if option.endswith("o"):  # As in `-euo pipefail`.
            words.take()
    if not words:
        return stdin
    return words.peek() if has_c_flag else ""  # Else the word names a file, which is not read.


def _without_gits_own_options(call: Call) -> Call:
    """Return a call of git with the options before its subcommand applied. `git sessionkit` becomes ours."""
    words, cwd, settings = _Words(call.args), call.cwd, []
    for name, value in words.take_options(_GIT_OPTIONS_WITH_VALUE):
        if name in ("-C", "--work-tree"):
            cwd = _resolved(cwd, value)
        elif name == "--git-dir":
            cwd = _resolved(cwd, value.removesuffix(".git") or ".")
        elif name in ("-c", "--config-env"):
            settings.append(value)
    program = words.take() if words.peek() == "sessionkit" else "git"
    plain_call = Call(program, words.rest(), cwd)
    plain_call.settings = settings
    return plain_call


def _folder_after(call: Call) -> str | None:
    """Return where a `cd`, `pushd` or `popd` leads, or None if that depends on the shell's history."""
    target = next((arg for arg in call.args if arg == "-" or not arg.startswith("-")), "~")
    if call.program == "popd" or target == "-":
        return None
    return _resolved(call.cwd, target)


def _resolved(cwd: str | None, folder: str) -> str | None:
    """Return the whole path of a folder that is named from `cwd`, or None if that cannot be told."""
    if UNKNOWN_TO_HOOK in folder:
        return None
    folder = os.path.expanduser(folder)
    if cwd is None and not os.path.isabs(folder):
        return None
    return os.path.normpath(os.path.join(cwd or "", folder))
