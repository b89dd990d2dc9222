"""What every command has, and the commands that are about the command line itself."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from sessionkit import __version__
from sessionkit.cli.commands import COMMANDS, parser_for
from sessionkit.discipline.rules import RULES
from tests.team import Clone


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


def test_the_overview_lists_every_command(anyone):
    assert all(f"\n  {name} " in anyone.run("--help").out for name in COMMANDS)


@pytest.mark.parametrize(
    "launcher", [["sessionkit"], ["git", "sessionkit"], [sys.executable, "-m", "sessionkit"]]
)
def test_each_way_to_start_it(anyone, launcher):
    assert anyone.shell([*launcher, "--version"]).out == f"sessionkit {__version__}\n"


def test_every_rule_is_explained(anyone):
    assert len(RULES) == 27
    for name, rule in RULES.items():
        assert anyone.run("explain", name, "--format", "json").json["cure"] == rule.cure


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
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


COMPLETERS = {
    "bash": "source ./script; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
    '_sessionkit; echo "${{COMPREPLY[@]}}"',
    "zsh": "compdef() {{ :; }}; compadd() {{ shift; print -- ${{(M)@:#$words[-1]*}}; }}; "
    "source ./script; words=({line}); CURRENT=$#words; _sessionkit",
    "fish": "source ./script; complete -C '{line}' | cut -f1",
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completion_in_the_real_shell(anyone, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    anyone.write({"script": anyone.run("completion", shell).out})

    for line, completed in {
        "cla": "claim",
        "start plan": "planning",
        "claim --from-c": "--from-commits",
        "gate --for m": "merge",
        "explain stale": "stale-validation",
    }.items():
        assert anyone.shell(
            [shell, "-c", COMPLETERS[shell].format(line=f"sessionkit {line}")]
        ).text.split() == [completed]
