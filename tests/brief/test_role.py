import re

import pytest

from tests.brief.stages import planned
from tests.team import PLAN, once

FINDINGS = """\
summary: It gives up too soon.
examined: [A server that times out]
findings:
  - {what: SECRET-FINDING, evidence: SECRET-EVIDENCE, disposition: fix}
  - {what: SECRET-ACCEPTED, evidence: Nobody minds., disposition: accept}
"""


def all_that_is_shown(clone):
    commands = (
        ["start"],
        ["brief", "--full", "--write"],
        ["log"],
        ["why", "src/app.txt"],
        ["brief", "--verify"],
    )
    shown = [
        clone.attempt(*command, *form).text for command in commands for form in ([], ["--format", "json"])
    ]
    return "\n".join(shown + [path.read_text() for path in (clone.path / ".sessionkit/derived").iterdir()])


@once
def claimed_with_secret_notes(team):
    builder = planned(team)
    builder.run("start")
    builder.run("note", "SECRET-NOTE")
    builder.run("note", "SECRET-CORRECTION", "--kind", "correction")
    builder.run("end", "--next", "SECRET-NEXT")
    builder.edit("line 3", "retry")
    builder.commit({"src/other.txt": "other\n"})
    builder.run("claim", "It retries on a timeout")
    builder.run("note", "SECRET-ASIDE")
    return builder


def test_a_validator_never_gets_the_builders_notes(team):
    reviewer = claimed_with_secret_notes(team).acting_as("reviewer")
    assert "SECRET" not in reviewer.run("brief").out
    shown = all_that_is_shown(reviewer)
    assert "SECRET" not in shown
    assert all(
        part in shown for part in ("It retries on a timeout", "grep -q retry", "src/app.txt (2 lines)")
    )
    diff = reviewer.paste(re.search("git diff .*", shown)[0]).out
    assert "+retry" in diff
    assert "SECRET" not in diff
    reviewer.run("note", "SECRET-SUSPICION")
    assert "SECRET-SUSPICION" in reviewer.run("brief").out


@pytest.mark.slow
def test_a_revalidator_never_gets_the_earlier_findings(team):
    builder = claimed_with_secret_notes(team)
    reviewer = builder.acting_as("reviewer")
    reviewer.run("start")
    reviewer.run("note", "SECRET-SUSPICION")
    reviewer.hand_off(FINDINGS)

    opened = builder.run("start").out
    assert "F1 (fix): SECRET-FINDING\n    Evidence: SECRET-EVIDENCE" in opened
    builder.edit("line 9", "patience")
    builder.run("claim", "It now waits longer")
    shown = all_that_is_shown(reviewer)
    assert "SECRET" not in shown
    assert "It now waits longer" in shown
    assert "Since the last validation:\n  - Changed: src/app.txt\n  - As it was: 1 file" in shown


@pytest.mark.slow
def test_a_refusal_a_new_contract_and_a_widening_reach_those_who_need_them(team):
    builder = team.found().branch("retries")
    planner = builder.acting_as("planner")
    planner.plan(PLAN + "  - {name: capped, run: grep -q cap src/app.txt}\n")
    builder.run("refuse", "--question", "What is the cap?")
    opened = planner.run("start").out
    assert "builder@example.com refused the last handoff, and asks:\n  - What is the cap?" in opened
    assert "Retry failed uploads with a capped backoff." in opened
    planner.hand_off(PLAN + "answers: [{question: 'What is the cap?', answer: There is none after all.}]\n")
    assert "There is none after all." in builder.run("start").out
    builder.edit("line 3", "retry")
    builder.commit({"tools/x.txt": "x\n"})
    builder.run("widen", "tools/**", "--reason", "The script calls it.")
    builder.run("claim", "It retries on a timeout")
    reviewer = builder.acting_as("reviewer")
    assert "capped was dropped: grep -q cap" in reviewer.run("brief").out
    given = reviewer.run("start", "--format", "json").json["brief"]
    assert given["dropped_or_weakened"] == ["capped was dropped: grep -q cap src/app.txt"]
    assert given["widenings"][0]["reason"] == "The script calls it."
