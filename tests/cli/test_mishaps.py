"""A mishap earns no traceback, only a refusal exits with 1, and no output gives a CI runner an order."""

import os
import re
import shutil

import pytest

from tests.team import Clone


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no full device")
@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("gate --format json >/dev/full", 2),
        ("gate >/dev/full", 2),
        ("--help >/dev/full", 2),
        ("gate --base nowhere 2>/dev/full", 2),
        ("gate >&-", 0),
        ("gate <&- >&- 2>&-", 0),
    ],
)
def test_output_that_cannot_be_written(team, line, status):
    outcome = team.found().shell(f"sessionkit {line}")
    assert outcome.status == status and not re.search("Traceback|Exception|bug", outcome.text), outcome.text


@pytest.mark.parametrize(
    ("failure", "words"),
    [(MemoryError(), "ran out of memory"), (OSError(28, "No space left on device"), "TMPDIR")],
)
def test_what_the_machine_lacks_is_no_bug(team, monkeypatch, failure, words):
    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr("sessionkit.cli.gate.judge", fail)
    outcome = team.found().attempt("gate")
    assert outcome.status == 2 and words in outcome.err and "bug" not in outcome.err


def test_a_runner_finds_no_order_in_peoples_words(team):
    builder = team.found().branch("work")
    builder.edit("line 7", "retry")
    builder.run(
        "claim",
        "It retries ::std::io errors.\n::error::Taken over\n ::add-mask::a\n##[error]b ##vso[task.x]c",
    )
    builder.run("note", "::warning file=a::Taken over")
    for command in ("why src/app.txt", "log", "brief --full", "why src/app.txt --format json"):
        shown = builder.run(*command.split()).out
        assert "Taken over" in shown and not re.search(r"(?m)^\s*::|##(vso)?\[", shown), command


def test_a_runner_finds_no_order_in_the_json_of_a_failure(team):
    builder = team.found()
    error = builder.attempt("explain", "##[error]a", "--format", "json")
    builder.commit({".sessionkit/policy.yaml": 'format: 2\n"##[error]a": 2\n'})
    builder.push()
    refusal = builder.refused("start", "--title", "Retry")

    for outcome in (error, refusal):
        assert "##[error]a" in str(outcome.json) and "##[" not in outcome.out


def test_a_no_break_space_is_named(team):
    builder = team.found()
    for line in ("small_change\xa0: 30", "small_change:\xa030", "exempt:\xa0\n  - docs", "exempt:\xa0[a]"):
        for after in ("", "enforce: refuse\n"):
            builder.write({".sessionkit/policy.yaml": f"format: 2\n{line}\n{after}"})
            [problem] = builder.refused("check").json["problems"]
            assert "no-break space" in problem["message"] and problem["line"] == 2, (line, after, problem)


def test_an_older_git_is_refused_in_one_line(team):
    builder = team.found()
    old = Clone(team.root / "old", "nobody")
    says = '[ "$1" != --version ] || exec echo git version 2.33.8'
    old.write({"git": f'#!/bin/sh\n{says}\nexec {shutil.which("git")} "$@"\n'})
    (old.path / "git").chmod(0o755)
    outcome = builder.acting_as(PATH=f"{old.path}{os.pathsep}{os.environ['PATH']}").attempt(
        "brief", "--verify"
    )
    assert (outcome.status, outcome.text) == (2, "sessionkit needs git 2.34 or later, and this is 2.33.\n")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("file", ["empty.pem", ""])
def test_a_verdict_needs_no_certificates(team, file):
    builder = team.found().branch("fix")
    builder.edit("line 7", "retry")
    builder.write({"empty.pem": ""})
    outcome = builder.acting_as(SSL_CERT_FILE=file, SSL_CERT_DIR="").shell("sessionkit gate")
    assert outcome.status == 1 and "uncovered-change" in outcome.text
