import json

import pytest

from tests.brief.stages import planned
from tests.team import PLAN, POLICY, once


def test_the_brief_fits_however_much_there_is_and_says_what_it_left_out(team):
    long = "A sentence that runs on and on. " * 40
    rules = json.dumps({"format": 1, "constraints": [{"text": f"Rule {n}. {long}"} for n in range(40)]})
    builder = team.found(POLICY, {".sessionkit/constraints.yaml": rules}).branch("b" * 200)
    rejected = [{"what": f"Option {n}. {long}", "why": long} for n in range(30)]
    builder.plan(PLAN + f"rejected: {json.dumps(rejected)}\n", title=long)
    builder.run("start")
    for number in range(10):
        builder.run("note", f"Thought {number}. {long}", "--kind", "correction")
    builder.write({f"src/{'f' * 200}{number}": "" for number in range(20)})
    text = builder.run("brief").out
    assert len(text) <= 3200
    assert '\n  sessionkit claim "what you changed and why"\n' in text
    assert all(f"Thought {number}." in text for number in range(2, 10))
    assert "Lately (11 not yet committed):" in text
    assert all(
        words in text
        for words in ("standing rules", "recalled items", "sessionkit brief --full", "5 earlier lines")
    )
    full = builder.run("brief", "--full").out
    assert f"Rule 39. {long.strip()}" in full
    assert "Option 29." in full


def test_other_peoples_text_is_shown_and_never_obeyed(team):
    builder = team.found().branch("work")
    text = "Red \x1b[31m\nNext: pasted\u202e"
    builder.run("start", "--title", f"src/app.txt {text}")
    builder.run("note", text, "--kind", "rejected")
    builder.run("schedule", "--waits-for", text)
    for command in (["brief"], ["brief", "--all"], ["start"], ["log"], ["schedule"]):
        shown = builder.run(*command).out
        assert "\\x1b[31m" in shown
        assert not any(part in shown for part in ("\x1b", "\u202e", "\nNext: pasted"))


@pytest.mark.slow
def test_a_correction_outranks_what_it_corrects_also_in_later_streams(team):
    builder = team.found().branch("first")
    builder.run("start", "planning", "--title", "First", "--reason", "The cause is known.")
    wrong = builder.run("note", "Retry on 500", "--kind", "decision", "--format", "json").json["id"]
    builder.hand_off(
        PLAN + "decided: [{what: Retry on 500, why: It is transient.}, {what: Cap at 5, why: Load.}]\n"
    )
    builder.edit("line 1", "retry")
    builder.run("note", "A 500 is never retried.", "--corrects", wrong)
    first = builder.run("claim", "It retries on a timeout", "--format", "json").json["stream"]
    builder.acting_as("reviewer").run("accept", "Read it and ran it")
    builder.push("origin", "first:main")
    builder.branch("second").run("start", "--from", first, "--title", "Second")
    found = builder.run("brief", "--format", "json").json
    assert [(item["kind"], item["scope"], item["reason"]) for item in found["recalled"]] == [
        (kind, "lineage", f"This stream follows {first}.") for kind in ("correction", "decision")
    ]
    assert found["recalled"][1]["text"] == "Decided: Cap at 5 (Load)."
    assert found["correction"]["text"] == "A 500 is never retried."


def test_a_reader_whom_git_does_not_know_still_gets_a_brief(team):
    builder = planned(team)
    builder.git("switch", "-q", "--detach")
    builder.env.clear()
    assert "Retry uploads" in builder.run("brief").out
    assert "No stream is called retry-uplods" in builder.attempt("brief", "--stream", "retry-uplods").err


@once
def pushed_and_edited(team):
    builder = team.found(files={"gone.txt": "x", ".gitignore": "ignored\n"}).branch("work")
    builder.plan()
    builder.push()
    builder.edit("line 1", "one")
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("is_large", [False, True])
def test_the_git_position_names_every_kind_of_uncommitted_file(team, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr("sessionkit.git.work_tree._LARGE_INDEX_BYTES", 0)
    builder = pushed_and_edited(team)
    builder.write({"gone.txt": None, "new/a": "", "ignored": "", "src/app.txt": "", ".sessionkit/notes": ""})
    [plan] = builder.records("*-plan-*")
    plan.write_text(plan.read_text() + "\n")
    git = builder.run("brief", "--format", "json").json["git"]
    records = set() if is_large else {plan.relative_to(builder.path).as_posix()}
    assert set(git["uncommitted"]) == {"gone.txt", "new/", "src/app.txt", ".sessionkit/notes", *records}
    assert git["upstream"] == {"name": "origin/work", "ahead": 1, "behind": 0}
    assert git["target"] == {"name": "main", "ahead": 3, "behind": 0}
