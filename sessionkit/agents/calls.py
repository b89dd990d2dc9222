"""The programs that a shell line would run, and where: behind `env`, `bash -c`, `cd` and their like."""

from __future__ import annotations

import os
import re

from sessionkit.agents.shell import parse
from sessionkit.local.agents import UNKNOWN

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
_RUNNERS = ("uv", "poetry", "pdm", "pipenv", "pipx", "hatch")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_MAX_DEPTH = 5
# For each subcommand that runs hooks: the letters, and the long options, that take the next word as a value.
_WITH_VALUE = {
    "commit": ("mFCct", ("--message", "--file", "--author", "--date", "--trailer", "--fixup", "--squash")),
    "push": ("o", ("--push-option", "--repo", "--receive-pack", "--exec")),
    "merge": ("mFsX", ("--message", "--file")),
    "pull": ("sX", ()),
    "rebase": ("xsX", ("--exec", "--onto")),
    "am": ("", ()),
}
_WITH_ATTACHED_VALUE = "Su"  # As in `git commit -uno`.


class Call:
    """For git, `args` starts at the subcommand and `settings` holds each `-c`. `cwd` is None when unknown."""

    def __init__(self, program: str, args: list[str], cwd: str | None) -> None:
        self.program = program
        self.args = args
        self.cwd = cwd
        self.settings: list[str] = []

    def is_git(self, *subcommands: str) -> bool:
        return self.program == "git" and bool(self.args) and self.args[0] in subcommands


def calls_in(line: str, cwd: str | None, depth: int = 0) -> list[Call]:
    found: list[Call] = []
    folders: dict[tuple[int, ...], str | None] = {(): cwd}
    for command in parse(line):
        scope = command.subshell
        while scope not in folders:
            scope = scope[:-1]
        call = _unwrapped(command.words, folders[scope])
        if call.program in ("cd", "pushd", "popd"):
            target = next((arg for arg in call.args if arg == "-" or not arg.startswith("-")), "~")
            is_known = call.program != "popd" and target != "-"
            folders[command.subshell] = _inside(call.cwd, target) if is_known else None
        elif (script := _script(call, command.input)) and depth < _MAX_DEPTH:
            found += calls_in(script, call.cwd, depth + 1)
        elif call.program:
            found.append(_git_call(call) if call.program == "git" else call)
    return found


def skips_hooks(call: Call) -> bool:
    if not call.is_git(*_WITH_VALUE):
        return False
    if any(setting.casefold().startswith("core.hookspath=") for setting in call.settings):
        return True
    skips = False
    for option in split(call)[0]:
        # Git accepts any unambiguous abbreviation, and the last word on a matter counts.
        if option in ("--no-verify", "--no-verif", "--no-veri") or (
            option == "-n" and call.is_git("commit", "am")
        ):
            skips = True
        elif option == "--verify":
            skips = False
    return skips


def sends_commits(call: Call) -> bool:
    harmless = {"-n", "--dry-run", "-d", "--delete", "-h", "--help"}
    return call.is_git("push") and harmless.isdisjoint(split(call)[0])


def split(call: Call) -> tuple[list[str], list[str]]:
    """Its options, one by one and without their values; and its other arguments."""
    letters, long_options = _WITH_VALUE[call.args[0]]
    options: list[str] = []
    operands: list[str] = []
    words = iter(call.args[1:])
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            options.append(word.partition("=")[0])
            if word in long_options:
                next(words, None)
        elif word.startswith("-"):
            for place, letter in enumerate(word[1:], start=2):
                options.append(f"-{letter}")
                if letter in letters and place == len(word):
                    next(words, None)
                if letter in letters or (call.is_git("commit") and letter in _WITH_ATTACHED_VALUE):
                    break
        else:
            operands.append(word)
    return options, operands


def _unwrapped(words: list[str], cwd: str | None) -> Call:
    rest = words[::-1]
    while rest:
        word = rest.pop()
        if _ASSIGNMENT.match(word):
            continue
        program = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
        if program.startswith("python") and rest[-2:] == ["sessionkit", "-m"]:
            rest.pop()
        elif program in _RUNNERS and rest[-1:] == ["run"]:
            rest.pop()
            _drop_options(rest, ("--with", "--project", "--python", "--spec"))
        elif program in _WRAPPERS and not (program == "command" and rest[-1:] in (["-v"], ["-V"])):
            options = _drop_options(rest, _WRAPPERS[program])
            for folder in (value for name, value in options if name in ("-C", "--chdir")):
                cwd = _inside(cwd, folder)
            if program == "timeout":
                del rest[-1:]
        else:
            return Call("sessionkit" if program == "git-sessionkit" else program, rest[::-1], cwd)
    return Call("", [], cwd)


def _drop_options(rest: list[str], with_value: tuple[str, ...]) -> list[tuple[str, str]]:
    """Take the leading options off `rest`, which is in reverse order."""
    options = []
    while rest and rest[-1].startswith("-"):
        name, equals, value = rest.pop().partition("=")
        options.append((name, rest.pop() if name in with_value and not equals and rest else value))
    return options


def _script(call: Call, stdin: str) -> str:
    """The shell text that this call would run, if that is what it does."""
    if call.program == "eval":
        return " ".join(call.args)
    if call.program not in _SHELLS:
        return ""
    rest = call.args[::-1]
    runs_text = False
    while rest and rest[-1].startswith("-"):
        option = rest.pop()
        runs_text |= "c" in option and not option.startswith("--")
        if option.endswith("o") and not option.startswith("--"):
            del rest[-1:]
    return (rest[-1] if runs_text else "") if rest else stdin


def _git_call(call: Call) -> Call:
    rest = call.args[::-1]
    for name, value in _drop_options(rest, _GIT_OPTIONS_WITH_VALUE):
        if name in ("-C", "--work-tree"):
            call.cwd = _inside(call.cwd, value)
        elif name == "--git-dir":
            call.cwd = _inside(call.cwd, value.removesuffix(".git") or ".")
        elif name in ("-c", "--config-env"):
            call.settings.append(value)
    if rest[-1:] == ["sessionkit"]:
        call.program = rest.pop()
    call.args = rest[::-1]
    return call


def _inside(cwd: str | None, folder: str) -> str | None:
    folder = os.path.expanduser(folder) if UNKNOWN not in folder else folder
    if UNKNOWN in folder or (cwd is None and not os.path.isabs(folder)):
        return None
    return os.path.normpath(os.path.join(cwd or "", folder))
