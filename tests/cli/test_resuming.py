"""These tests cover the command that `run` prints for going on from where it stopped."""

import shlex

import pytest

from sessionkit.cli.commands import parser_for
from sessionkit.cli.run import command_to_resume


def parsed(line):
    return parser_for("run").parse_args(shlex.split(line))


@pytest.mark.parametrize(
    ("typed", "resumed"),
    [
        ("'Retry uploads.' --agent claude --allow", "--agent claude --allow"),
        ("- --answer Yes. --format json --timeout 20m", "--timeout 20m"),
        ("--command fix fix", "--command fix"),
        ("--commit-message fix --push fix", "--push --commit-message fix"),
        ("--agent-flags='--model small' -- --odd", "'--agent-flags=--model small'"),
    ],
)
def test_it_keeps_the_flags_and_drops_the_request_and_the_answer(typed, resumed):
    assert str(command_to_resume(parsed(typed))) == f"sessionkit run {resumed}"


def test_it_forgets_no_flag():
    with_every_flag = [
        "--agent codex --allow --agent-flags=--x --rounds 2 --timeout 90s --approve-plan --push",
        "--command ./agent --stream retry --commit-message 'chore: {subject}' --signoff",
        "--max-tokens 2,000 --pull-request",
    ]
    defaults, given = vars(parsed("")), set()
    for line in with_every_flag:
        args = parsed(line)
        assert parsed(shlex.join(command_to_resume(args).words[2:])) == args
        given |= {name for name, value in vars(args).items() if value != defaults[name]}

    assert defaults.keys() - given == {"request", "answer", "format"}
