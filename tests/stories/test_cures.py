"""Every refusal ends with a command that works when it is pasted."""

import pytest

from tests.stories.starts import claimed, edited, planned, validated
from tests.team import APP, PLAN, POLICY, once

LARGE = {"src/app.txt": APP.replace("line", "retry")}


@pytest.fixture
def builder(team):
    return team.found().branch("work")


def test_pasting_each_cure_takes_a_small_change_all_the_way(team):
    builder = edited(team)
    rules = []
    for _ in range(2):
        refusal = builder.gate()
        rules += refusal.errors
        assert builder.attempt("gate").out.rstrip().endswith(refusal.fix)
        (builder.acting_as("reviewer") if "accept" in refusal.fix else builder).paste(refusal.fix)

    assert rules == ["uncovered-change", "unfinished-stream"]
    assert builder.gate().status == 0


@pytest.mark.slow
@pytest.mark.parametrize("refused", [("gate",), ("claim", "Everything is retried.")])
def test_a_large_change_that_is_already_written_gets_a_late_plan_and_loses_nothing(builder, refused):
    builder.commit(LARGE)
    builder.paste(builder.refused(*refused).fix)

    assert "    - src/app.txt\n" in builder.run("handoff", "--template").out
    builder.hand_off(PLAN)
    builder.paste(builder.gate().fix)
    builder.acting_as("reviewer").run("accept", "Read the whole file.")
    assert (builder.gate().status, builder.gate().warnings - {"thin-handoff"}) == (0, {"late-plan"})
    assert (builder.path / "src/app.txt").read_text() == LARGE["src/app.txt"]


@pytest.mark.slow
def test_a_small_change_that_outgrows_its_skip_goes_back_for_a_plan(team):
    builder = validated(team)
    builder.commit(LARGE)

    refusal = builder.refused("claim", "Everything is retried.")
    assert refusal.errors == {"undeclared-skip"}
    builder.paste(refusal.fix)
    builder.hand_off(PLAN)
    builder.run("claim", "Everything is retried.")
    builder.acting_as("reviewer").run("accept", "Read the whole file.")
    assert builder.gate().status == 0


def test_code_written_during_exploration_is_led_on(builder):
    builder.run("start", "--title", "Spell it out")
    builder.edit("line 3", "three")

    refusal = builder.gate("--for", "push")
    assert refusal.errors == {"missing-handoff"}
    builder.paste(refusal.fix)
    assert builder.gate("--for", "push").status == 0


def test_validating_your_own_work_must_be_said(team):
    builder = claimed(team)

    builder.paste(builder.refused("accept", "Read it; it's right.").fix)
    assert "validated their own work" in builder.run("gate").out


@pytest.mark.slow
def test_a_reviewer_of_unclaimed_work_can_record_its_commits(team):
    builder = edited(team)
    reviewer = builder.acting_as("reviewer")

    reviewer.paste(reviewer.refused("accept", "Read the line.").fix)
    reviewer.run("accept", "Read the line.")
    assert builder.gate().status == 0


def test_a_red_checkers_cure_is_the_command_to_see_it_with(team):
    builder = team.found(POLICY + "checkers: [{name: words, run: grep -q three src/app.txt}]\n").branch(
        "work"
    )
    builder.edit("line 3", "tree")
    builder.run("claim", "The third line is spelled out.")

    refusal = builder.gate("--for", "push")
    assert refusal.errors == {"checker-red"}
    builder.edit("tree", "three")
    builder.paste(refusal.fix)
    assert builder.gate("--for", "push").status == 0


@once
def validated_with_a_ledger(team):
    """The stream's header is in its first ledger file, and the opening of execution in its second."""
    builder = planned(team)
    builder.run("start")
    builder.run("widen", "lib/**", "--reason", "The limit is a setting.")
    builder.edit("line 5", "retry")
    builder.run("claim", "Retry an upload")
    builder.acting_as("reviewer").run("accept", "Read the diff")
    return builder


def damage(builder, how):
    """Return the file to write, by its path, that damages the builder's stream in that way."""
    [claims] = builder.records("*-claims-*")
    if how.startswith(("header", "ledger")):
        with_header, with_opening = builder.records("ledger/*")
        path, content = {
            "ledger-edited": (with_opening, with_opening.read_text().replace("builder@", "nobody@")),
            "ledger-removed": (with_opening, None),
            "header-removed": (with_header, None),
        }[how]
    else:
        text = claims.read_text()
        path, content = {
            "edited": (claims, text.replace("an upload", "a download")),
            "removed": (claims, None),
            "conflict": (claims, f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n"),
            "stray": (claims.with_name("notes.txt"), "hello\n"),
        }[how]
    return {str(path.relative_to(builder.path)): content}


@pytest.mark.slow_after(2)
@pytest.mark.parametrize(
    "how", ["edited", "removed", "conflict", "ledger-edited", "ledger-removed", "header-removed", "stray"]
)
@pytest.mark.parametrize("where", ["branch", "landed"])
def test_damaged_records_are_put_back_by_one_command(team, how, where):
    builder = validated_with_a_ledger(team)
    written = {path: path.read_text() for path in builder.records("*.*")}
    if where == "landed":
        builder.push("origin", "HEAD:main")
    builder.commit(damage(builder, how), "A bot's correction")

    refusal = builder.gate()
    assert refusal.errors & {"rewritten-record", "invalid-record", "missing-handoff"}
    builder.paste(refusal.fix)
    assert builder.gate().status == 0
    assert {path: path.read_text() for path in builder.records("*.*")} == written
    assert builder.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_damage_that_was_amended_away_is_found_in_the_reflog(team):
    builder = claimed(team)
    builder.write(damage(builder, "edited"))
    builder.git("commit", "-qa", "--amend", "--no-edit")

    builder.paste(builder.gate().fix)
    assert builder.gate().errors == {"unfinished-stream"}


def test_uncommitted_damage_is_seen_by_check_and_put_back(team):
    builder = validated(team)
    builder.write(damage(builder, "edited"))

    builder.paste(builder.refused("check").fix)
    assert builder.git("status", "--porcelain") == ""


def test_removing_a_finding_is_undone(team):
    builder = claimed(team)
    builder.acting_as("reviewer").run(
        "finding", "It should be a digit.", "--evidence", "The style guide says so."
    )
    builder.git("revert", "--no-edit", "HEAD")

    refusal = builder.gate("--for", "push")
    assert refusal.errors == {"rewritten-record"}
    builder.paste(refusal.fix)
    assert "unanswered-finding" in builder.gate().errors
