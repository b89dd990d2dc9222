from datetime import timedelta

import pytest

from sessionkit.brief import reminders
from sessionkit.local.clock import today
from tests.brief.stages import accepted_fix, only_stream_of, planned
from tests.team import POLICY, once


def brief(clone, *args):
    return clone.run("brief", "--format", "json", *args).json


def paste_in_process(clone, chain):
    """Paste each command of a chain by itself, so that sessionkit need not start afresh."""
    return [clone.paste(command) for command in chain.split(" && ")][-1]


def plan_on_a_new_branch(builder, name):
    builder.branch(name, "main").plan(title=name)


@pytest.mark.slow
def test_a_deadline_beats_a_priority_and_both_can_change(team):
    builder = team.found()
    plan_on_a_new_branch(builder, "first")
    builder.run("schedule", "--priority", "Urgent")
    plan_on_a_new_branch(builder, "second")
    builder.run("schedule", "--deadline", "tomorrow")
    builder.git("switch", "-q", "main")
    assert brief(builder)["why_now"] == f"It is due on {today() + timedelta(days=1)}."

    builder.git("switch", "-q", "second")
    builder.run("schedule", "--deadline", today() + timedelta(days=60))
    assert brief(builder)["focus"]["title"] == "second"
    builder.git("switch", "-q", "main")
    assert (brief(builder)["focus"]["title"], brief(builder)["why_now"]) == (
        "first",
        "Its priority is urgent.",
    )
    assert (
        brief(builder, "--stream", "second")["next_action"]["command"]
        == "git switch second && sessionkit start"
    )


def test_a_near_deadline_is_the_reason_until_the_stream_is_blocked(team):
    builder = planned(team)
    builder.run("schedule", "--deadline", "today")
    assert brief(builder)["why_now"] == "It is due today."
    builder.run("schedule", "--waits-for", "legal")
    assert brief(builder)["why_now"] == "It is blocked until legal is done."


@pytest.mark.slow
def test_blocked_work_waits_until_the_stream_lands_and_the_outside_thing_is_cleared(team):
    builder = team.found().branch("base")
    colleague = builder.acting_as("colleague")
    colleague.edit("line 1", "one")
    base = colleague.run("claim", "Lay the base", "--format", "json").json["stream"]
    builder.acting_as("reviewer").run("accept", "Read it and ran it")
    plan_on_a_new_branch(builder, "top")
    builder.run("schedule", "--waits-for", "lay-the-base", "--waits-for", "the vendor's key")
    found = brief(builder)
    name = found["focus"]["stream"]
    assert found["next_action"]["kind"] == "waiting"
    assert found["focus"]["waits_for"] == [base, "the vendor's key"]
    builder.paste(found["next_action"]["command"])
    assert brief(builder)["focus"]["waits_for"] == [base]

    builder.git("switch", "-q", "base")
    assert "which waits for it" in colleague.attempt("schedule", "--waits-for", name).err
    builder.push("origin", "base:main")
    builder.git("switch", "-q", "top")
    assert brief(builder)["why_now"].startswith(f"It has just come unblocked: it no longer waits for {base}")


@pytest.mark.slow
def test_two_schedules_made_apart_merge_to_the_more_demanding(team):
    builder = planned(team)
    builder.push()
    lead = team.clone("lead", "work")
    lead.run("schedule", "--deadline", "2031-05-01", "--waits-for", "legal")
    lead.push()
    builder.run("schedule", "--deadline", "2031/6/1", "--priority", "high")
    builder.pull()
    merged = {"deadline": "2031-05-01", "priority": "high", "waits_for": ["legal"]}
    assert builder.run("schedule", "--format", "json").json["schedule"] == merged
    cleared = builder.run("schedule", "--deadline", "none", "--done-waiting", "legal", "--format", "json")
    assert cleared.json["schedule"] == {"deadline": None, "priority": "high", "waits_for": []}
    head = builder.git("rev-parse", "HEAD")
    for wrong in (["--deadline", "01/02/2031"], ["--deadline", "2031-02-30"], ["--done-waiting", "legal"]):
        assert builder.attempt("schedule", *wrong).status == 2
    builder.run("schedule", "--priority", "high")
    assert builder.git("rev-parse", "HEAD") == head


def test_a_small_fix_is_led_from_its_first_commit_to_its_landing(team):
    builder = team.found(POLICY + "mode_names: {validation: review}\n").branch("fix")
    reviewer = builder.acting_as("reviewer")
    assert brief(builder)["focus"] is None
    builder.edit("line 1", "one")
    assert brief(builder)["next_action"]["command"].startswith("sessionkit claim")
    builder.run("claim", "Spell the first line out")
    waiting = brief(builder)
    assert (waiting["next_action"]["kind"], waiting["constraints"]) == ("waiting", [])
    assert brief(builder.acting_as(SESSIONKIT_CONTEXT="fresh"))["focus"]["is_your_turn"]
    assert "Open review" in reviewer.run("brief").out
    reviewer.run("accept", "Read it and ran it")
    assert brief(builder)["next_action"]["command"] == "sessionkit gate"
    builder.gate()
    assert "The gate last passed for merge" in builder.run("brief").out
    builder.edit("line 2", "two")
    assert "src/app.txt changed after the claims" in brief(builder)["next_action"]["text"]

    builder.git("reset", "-q", "--hard", "HEAD^")
    builder.git("switch", "-q", "main")
    builder.git("merge", "-q", "--squash", "fix")
    builder.git("commit", "-qm", "Fix")
    builder.push()
    builder.git("switch", "-q", "fix")
    found = brief(builder)
    assert (found["focus"], found["other_streams"]) == (None, 0)
    assert "has landed" in found["why_now"]
    assert found["shipped"]["title"] == "Spell the first line out"


@once
def overridden(team):
    operator = team.found().acting_as("operator")
    operator.edit("line 1", "one")
    why = ("--reason", "Checkout is down for every customer.", "--risk", "Nobody has read it.")
    operator.run("claim", "Bring checkout back")
    operator.run("override", "--collapse", "execution:validation", *why)
    operator.push()
    return operator


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("reviewer", ["alias", "reviewer"])
def test_an_override_stays_in_every_brief_until_another_person_reviews_it(team, reviewer):
    name = only_stream_of(overridden(team))
    other = team.clone(reviewer)
    command = f"sessionkit override --review --stream {name}"
    assert command in other.run("brief").out
    assert command in other.run("brief", "--all").out
    other.paste(command)
    assert command not in other.run("brief").out
    other.commit({".mailmap": "<operator@example.com> <alias@example.com>\n"})
    other.push()
    assert (command in other.run("brief").out) == (reviewer == "alias")


def test_the_brief_says_when_a_proof_of_concept_has_grown_large_or_old(team, monkeypatch):
    builder = team.found().branch("spike")
    builder.run("start", "execution", "--poc", "--title", "Spike", "--reason", "Only a trial of the idea.")
    builder.commit({"poc/a.txt": "line\n" * 500})
    monkeypatch.setattr(reminders, "today", lambda: today() + timedelta(days=14))
    assert brief(builder)["resume"]["remember"] == []
    builder.commit({"poc/b.txt": "one more\n"})
    monkeypatch.setattr(reminders, "today", lambda: today() + timedelta(days=15))
    assert "is 15 days old and changes 501 lines" in brief(builder)["resume"]["remember"][0]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_a_reverted_streams_old_branch_is_not_on_the_board(team, how):
    builder = accepted_fix(team)
    builder.git("switch", "-q", "main")
    assert [card["branch"] for card in brief(builder, "--all")["streams"]] == ["fix"]
    builder.git("merge", "-q", "--no-commit", how, "fix")
    builder.git("commit", "-qm", "Fix")
    builder.git("revert", "--no-edit", *(["-m1"] if how == "--no-ff" else []), "HEAD")
    builder.push()
    assert brief(builder, "--all")["streams"] == []


@pytest.mark.slow
def test_a_stack_and_a_stream_whose_records_merged_alone_can_each_be_reached(team):
    builder = team.found().branch("early")
    builder.plan(title="Early")
    builder.push("origin", "early:main")
    builder.branch("lower").git("branch", "-qD", "early")
    for number, branch in enumerate(("lower", "upper"), 1):
        builder.git("switch", "-qC", branch)
        builder.edit(f"line {number}", branch)
        builder.run("claim", f"Build the {branch} half", "--title", branch)
        builder.push()
    reviewer = team.clone("reviewer")
    board = {card["title"]: card["branch"] for card in brief(reviewer, "--all")["streams"]}
    assert board == {"Early": "main", "lower": "origin/lower", "upper": "origin/upper"}
    for title in ("upper", "lower"):
        # A person is sent to `review`, which needs no switch. An agent needs a session on the branch.
        review = brief(reviewer, "--stream", title)["next_action"]["command"]
        assert f'Review of "{title}"' in reviewer.paste(f"{review} --template").out
        agent = reviewer.acting_as(SESSIONKIT_CONTEXT=f"validator-of-{title}")
        opened = paste_in_process(agent, brief(agent, "--stream", title)["next_action"]["command"]).out
        assert f'validator of "{title}"' in opened
        diff = reviewer.paste(opened[opened.index("git diff") :].partition("\n")[0]).out
        assert [line for line in diff.splitlines() if line[:2] in ("+l", "+u")] == [f"+{title}"]
        agent.run("end")
        reviewer.git("switch", "-q", "main")
    successor = team.clone("successor")
    command = brief(successor, "--stream", "early")["next_action"]["command"]
    assert 'builder of "Early"' in paste_in_process(successor, command).out
