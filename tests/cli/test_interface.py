"""These tests cover what every command has, such as help and flags, and completion in the shells."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sessionkit import __version__
from sessionkit.cli.commands import COMMANDS, parser_for
from sessionkit.discipline.rules import RULES
from tests.team import Clone

ROOT = Path(__file__).parents[2]
RELEASED = json.loads((ROOT / "tests/interfaces/recorded/inventory.json").read_text())
# What a command cannot do without. `record` needs one of its own two flags, so it is not among them.
REQUIRED = {
    "why": ["a.txt"],
    "note": ["a thought"],
    "accept": ["Read it."],
    "widen": ["lib", "--reason", "It is needed."],
    "refuse": ["--question", "Why?"],
    "back": ["planning", "--reason", "It is wrong."],
    "drop": ["--reason", "It is not needed."],
    "completion": ["bash"],
    "hook": ["pre-commit"],
}
VALUE_FOR = {
    "N": "3",
    "TIME": "90s",
    "DAY": "2026-01-02",
    "EMAIL": "reviewer@example.com",
    "ID=TEXT": "F1=Capped it.",
    "KIND": "decision",
}


@pytest.fixture
def anyone(tmp_path):
    return Clone(tmp_path, "builder")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_flag_and_has_an_example_that_parses(anyone, name):
    example = anyone.run(name, "--help").out.partition("example:\n")[2]
    words = shlex.split(example.split(" > ")[0])

    assert words[:2] == ["sessionkit", name]
    parser_for(name).parse_args(words[2:])
    assert all(action.help for action in parser_for(name)._actions)


def usages_in_the_manual():
    """Yield each command with each of its flags in docs/commands.md, such as ("gate", "--for push")."""
    tables = (ROOT / "docs/commands.md").read_text().partition("## Shared flags")[2].partition("## Python")[0]
    command = None
    for row in re.findall(r"(?m)^\| (.*) \|$", tables):
        label, _, *takers = row.split(" | ")
        if label.startswith("**"):
            command = label.strip("*")
        elif label.startswith("`--"):
            flags, values = re.fullmatch(r"`(--[\w-]+(?:, --[\w-]+)*) ?(.*)`", label).groups()
            for name in takers[0].split(", ") if takers else [command]:
                for flag in flags.split(", "):
                    yield from ((name, f"{flag} {value}".strip()) for value in values.split("\\|"))


def words_for(usage):
    """Return what a person might type for a usage such as "--rounds N" or "--for push"."""
    flag, *placeholders = usage.split()
    if flag == "-n":  # Help shows the value only once, after `--limit`.
        placeholders = ["N"]
    if not placeholders:
        return [flag]
    placeholder = placeholders[0].strip("[].")
    return [flag, VALUE_FOR.get(placeholder, placeholder)]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_each_flag_that_was_released_or_is_in_the_manual(name):
    released = {usage for usage in RELEASED["commands"].get(name, ()) if usage.startswith("-")}
    documented = {usage for command, usage in usages_in_the_manual() if command == name}

    parser = parser_for(name)
    for usage in sorted((released | documented) - {"-h", "--help"}):
        required = ["--missed"] if name == "record" and "--format" in usage else REQUIRED.get(name, [])
        parser.parse_args([*required, *words_for(usage)])


def test_the_manuals_tables_are_understood():
    some_usages = {("gate", "--for push"), ("drop", "--no-commit"), ("install", "--no-guard-edits")}
    assert some_usages <= set(usages_in_the_manual())


def test_the_overview_lists_every_command_that_a_person_types(anyone):
    overview = anyone.run("--help").out
    assert [name for name in COMMANDS if f"\n  {name} " not in overview] == ["hook"]


def test_each_way_to_ask_for_a_commands_help(anyone):
    expected = anyone.run("brief", "--help").out
    for words in (["brief", "-h"], ["status", "--help"], ["help", "brief"], ["help", "status"]):
        assert anyone.run(*words).out == expected


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "launcher", [["sessionkit"], ["git", "sessionkit"], [sys.executable, "-m", "sessionkit"]]
)
def test_each_way_to_start_it(anyone, launcher):
    assert anyone.shell([*launcher, "--version"]).out == f"sessionkit {__version__}\n"


def test_every_rule_is_explained(anyone):
    assert len(RULES) == 32
    for name, rule in RULES.items():
        assert anyone.run("explain", name, "--format", "json").json["cure"] == rule.cure


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.slow_after(1)
@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(team, variables, is_coloured):
    import pty

    builder = team.found()
    screen, terminal = pty.openpty()
    subprocess.run(
        ["sessionkit", "gate"], cwd=builder.path, stdout=terminal, env=os.environ | variables, check=True
    )

    assert (b"\x1b[" in os.read(screen, 1000)) == is_coloured
    assert "\x1b" not in builder.shell(["sessionkit", "gate"]).text


COMPLETED = {
    "cla": "claim",
    "start plan": "start planning",
    "claim --from-c": "claim --from-commits",
    "gate --for m": "gate --for merge",
    "explain stale": "explain stale-validation",
    "handoff --file _sess": "handoff --file _sessionkit",
}
ZSH = "autoload compinit; compinit -u -D"


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("shell", "loading"),
    [
        ("bash", "source ./_sessionkit"),
        ("zsh", f"{ZSH}; source ./_sessionkit"),
        ("zsh", f"fpath+=$PWD; {ZSH}"),
    ],
)
def test_tab_completes_in_the_real_shell(anyone, shell, loading):
    import pty

    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    anyone.write({"_sessionkit": anyone.run("completion", shell).out})
    lines = [
        loading,
        'sessionkit() { echo "$*" >> ran; }',
        *(f"sessionkit {typed}\t" for typed in COMPLETED),
        "exit",
    ]
    keyboard, terminal = pty.openpty()
    words = [shell, "--norc" if shell == "bash" else "-f", "-i"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        words, cwd=anyone.path, env=os.environ | {"PS1": "ready> "}, start_new_session=True, **pipes
    ):
        for line in lines:
            shown = b""
            while b"ready> " not in shown.rpartition(b"\n")[2] or (line != loading and b"\n" not in shown):
                shown += os.read(keyboard, 4096)
            os.write(keyboard, f"{line}\n".encode())

    assert (anyone.path / "ran").read_text().splitlines() == list(COMPLETED.values())


def test_bash_completes_after_git_too(anyone):
    anyone.write({"script": anyone.run("completion", "bash").out})
    asking = "source ./script; COMP_WORDS=(git sessionkit start plan); COMP_CWORD=3; _git_sessionkit"
    assert anyone.shell(["bash", "-c", f"{asking}; echo $COMPREPLY"]).text == "planning\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_completes(anyone):
    anyone.write({"_sessionkit": anyone.run("completion", "fish").out})
    for typed, completed in COMPLETED.items():
        asking = f"source ./_sessionkit; complete -C 'sessionkit {typed}' | cut -f1"
        assert anyone.shell(["fish", "-c", asking]).text.split() == completed.split()[-1:]
