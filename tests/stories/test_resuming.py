"""Stopping in one clone and carrying on in another, from the brief alone."""

import pytest

from tests.team import PLAN, POLICY, once

DERIVED = ("START-HERE.md", "HANDOFF.md", "STATE.md", "CONTEXT.md")


def brief(clone, *args):
    return clone.run("brief", "--format", "json", *args).json


@once
def half_built(team, policy=POLICY, files=None):
    builder = team.found(policy, files).branch("retries")
    builder.plan()
    builder.run("start")
    builder.edit("line 3", "backoff")
    builder.run("note", "The cap is 5.", "--kind", "decision")
    return builder


@pytest.mark.slow
def test_work_that_was_ended_is_finished_in_another_clone_by_pasting_the_briefs_commands(team):
    builder = half_built(team)
    assert brief(builder)["ledger"]["uncommitted"] == 2
    builder.run("end", "--next", "Add the retry line under the backoff.")
    builder.push()

    successor = team.clone("successor")
    found = brief(successor)
    assert found["resume"]["first"][0].endswith("next step: Add the retry line under the backoff.")
    assert "Decided: The cap is 5." in [item["text"] for item in found["recalled"]]
    opened = successor.paste(found["next_action"]["command"]).out
    assert "Add the retry line" in opened
    assert "A repeated PUT is billed twice." in opened
    assert "grep -q retry src/app.txt" in opened
    assert "Took over execution" in successor.run("log").out
    successor.edit("line 4", "retry")
    successor.paste(
        brief(successor)["next_action"]["command"].replace("what you changed and why", "It retries")
    )
    waiting = brief(successor)["next_action"]
    assert (waiting["kind"], waiting["command"]) == ("waiting", "git push -u origin HEAD")
    successor.paste(waiting["command"])

    builder.git("fetch", "-q")
    builder.paste(brief(builder)["next_action"]["command"])
    assert (builder.path / "src/app.txt").read_text().count("retry") == 1


def test_a_session_that_nobody_closed_is_closed_at_the_next_start(team):
    builder = half_built(team)
    builder.write({"src/draft.txt": "half a thought"})
    opened = builder.run("start").out
    assert (
        "Nobody closed this session. In flight: execution, with 1 note, 1 commit, 1 uncommitted file."
        in opened
    )
    assert "The cap is 5." in opened


def test_end_writes_four_files_that_git_never_sees(team):
    rules = "format: 1\nconstraints:\n  - {text: 'Never embed <img src=x> or [a](b).', paths: db/**}\n"
    builder = half_built(team, files={".sessionkit/constraints.yaml": rules})
    builder.run("end", "--next", "Cap the backoff.")
    files = {name: (builder.path / ".sessionkit/derived" / name).read_text() for name in DERIVED}
    assert builder.git("status", "--porcelain") == ""
    assert all(builder.git("rev-parse", "HEAD") in text for text in files.values())
    assert "Cap the backoff." in files["START-HERE.md"]
    assert "A repeated PUT is billed twice." in files["HANDOFF.md"]
    assert "On retries, 4 ahead of main" in files["STATE.md"]
    assert r"Never embed \<img src=x> or \[a\](b). Only for db/" in files["CONTEXT.md"]
    builder.shell("git clean -qfdx")
    assert len(brief(builder, "--write")["written"]) == 4
    assert {name: (builder.path / ".sessionkit/derived" / name).read_text() for name in DERIVED} == files


def test_derived_files_are_never_written_through_a_link(team, tmp_path):
    builder = team.found()
    (tmp_path / "elsewhere").mkdir()
    (builder.path / ".sessionkit/derived").symlink_to(tmp_path / "elsewhere")
    assert "symbolic link" in builder.attempt("brief", "--write").err
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.mark.slow
def test_verify_checks_the_installation_and_the_records_and_says_what_moved(team):
    builder = half_built(team)
    builder.run("end")

    def verified(status):
        outcome = builder.attempt("brief", "--verify", "--format", "json")
        assert outcome.status == status, outcome.text
        return outcome.json["verify"]

    assert "sessionkit install" in [each["fix"] for each in verified(1)["installation"]]
    builder.run("install")
    assert verified(0)["moved"] == []
    assert "Nothing has moved" in builder.run("brief", "--verify").out

    builder.edit("line 9", "retry")
    builder.write({"notes.txt": "?"})
    moved = verified(0)["moved"]
    assert moved[0].startswith("1 commit since the last record")
    assert moved[1:] == ["Different since then: src/app.txt.", "Uncommitted, so in no record: notes.txt."]

    builder.git("rebase", "-q", "--force-rebase", "--ignore-date", "--signoff", "main")
    assert verified(0)["recorded"]["history"] == "rewritten"
    [record] = builder.records("*-plan-*")
    record.write_text(record.read_text().replace("capped", "endless"))
    assert [each["rule"] for each in verified(1)["problems"]] == ["rewritten-record"]
    builder.git("commit", "-qam", "Reword", "--no-verify")
    assert brief(builder)["next_action"]["command"] == "sessionkit check"


def test_the_brief_says_what_this_machine_cannot_run_and_carries_the_profile(team, tmp_path):
    steps = "steps:\n  - {text: Run it., run: no-such-tool --now}\n"
    procedures = {
        ".sessionkit/procedures/app.yaml": f"format: 1\ntitle: Change the app\npaths: src/**\n{steps}",
        ".sessionkit/procedures/db.yaml": f"format: 1\ntitle: Migrate\npaths: db/**\n{steps}",
        ".sessionkit/procedures/review.yaml": f"format: 1\ntitle: Review\nmodes: validation\n{steps}",
        ".sessionkit/procedures/broken.yaml": "format: 1\ntitle: No steps\n",
    }
    checkers = "checkers:\n  - {name: lint, run: no-such-linter .}\n  - {name: fine, run: git status}\n"
    builder = team.found(POLICY + checkers, procedures).branch("retries")
    builder.plan(PLAN)
    (tmp_path / "me.yaml").write_text("format: 1\npreferences:\n  - text: I write the test first.\n")
    builder = builder.acting_as(SESSIONKIT_PROFILE=str(tmp_path / "me.yaml"))
    found = brief(builder)
    assert [(each["title"], each["missing"]) for each in found["procedures"]] == [
        ("Change the app", ["no-such-tool"])
    ]
    lacks, invalid = found["resume"]["remember"]
    assert lacks == "The checker lint runs no-such-linter, which this machine lacks."
    assert invalid.startswith(".sessionkit/procedures/broken.yaml:1 is invalid")
    assert (found["recalled"][-1]["scope"], found["recalled"][-1]["text"]) == (
        "profile",
        "I write the test first.",
    )
    assert "Migrate" in builder.run("brief", "--path", "db").out
