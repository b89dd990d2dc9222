"""Bare `sessionkit` never advises a command that is then refused."""

import pytest

from tests.team import PLAN, POLICY, once

PEOPLE = POLICY + "fresh_context: {validator: person}\n"
PINNING = PLAN.replace("src/app.txt}", "src/app.txt, pins: [src/app.txt]}")
FILLED = {"what you changed and why": "Uploads are retried now.", "what you examined": "Read the whole diff."}
STEPS = {
    "edit": lambda b: b.commit({f"src/{b.git('rev-parse', 'HEAD')}": "retry\n"}),
    "large": lambda b: b.commit({"src/large": "line\n" * 70}),
    "outside": lambda b: b.commit({"outside": "new\n"}),
    "pinned": lambda b: b.edit("line 1", "retry"),
    "explore": lambda b: b.run("start", "--title", "Retry uploads"),
    "plan": lambda b: b.plan(),
    "pin": lambda b: b.plan(PINNING),
    "start": lambda b: b.run("start"),
    "reopen": lambda b: b.run("start", "execution"),
    "leave": lambda b: b.run("end"),
    "claim": lambda b: b.run("claim", "Uploads are retried on a timeout."),
    "look": lambda b: b.acting_as("reviewer").run("start"),
    "suggest": lambda b: b.acting_as("reviewer").edit("line 9", "nine"),
    "accept": lambda b: b.acting_as("reviewer").run("accept", "Read the diff, and ran it."),
    "finding": lambda b: b.acting_as("reviewer").run("finding", "It has no cap.", "--at", "src/app.txt:1"),
    "pivot": lambda b: b.acting_as("reviewer").run(
        "finding", "Wrong idea.", "--at", "src/app.txt:1", "--disposition", "pivot"
    ),
    "refuse": lambda b: b.acting_as("reviewer").run("refuse", "--question", "Which errors count?"),
    "cut": lambda b: b.branch("child"),
    "detach": lambda b: b.git("switch", "-q", "--detach"),
}
QUICK_STORIES = ["large", "edit detach", "edit claim large", "edit claim reopen"]
SLOW_STORIES = [
    *("plan outside", "edit claim look edit"),
    *("", "edit", "explore", "explore edit", "explore large"),
    *("plan", "plan start edit", "plan start outside", "plan start edit leave", "pin start pinned"),
    *("edit claim", "edit claim edit", "edit claim look", "edit claim suggest", "edit claim detach"),
    *("edit claim accept", "edit claim accept large", "edit claim accept suggest"),
    *("edit claim finding", "edit claim finding start large", "edit claim finding finding start edit"),
    *("edit claim pivot", "edit claim refuse", "edit claim cut large", "edit claim cut edit"),
]
FORGE = PEOPLE + "forge: {reviews: true}"


@once
def after(team, story, policy):
    """Return the builder's clone after the story's steps. Stories that begin alike share that work."""
    if not story:
        return team.found(policy).branch("work")
    earlier, _, last = story.rpartition(" ")
    builder = after(team, earlier, policy)
    STEPS[last](builder)
    return builder


@pytest.mark.slow_after(2 * len(QUICK_STORIES))  # Each story has two readers.
@pytest.mark.parametrize("reader", ["builder", "reviewer"])
@pytest.mark.parametrize("story", QUICK_STORIES + SLOW_STORIES)
def test_the_next_command_works(team, story, reader):
    builder = after(team, story, PEOPLE)
    person = builder.acting_as(reader)
    action = person.run("brief", "--format", "json").json["next_action"]
    command = action["command"]
    for prompt, words in FILLED.items():
        command = command and command.replace(prompt, words)

    if command is None:
        assert action["kind"] == "waiting"
    elif command == "sessionkit handoff":
        person.run("handoff", "--template")
    else:
        person.paste(command)


@pytest.mark.parametrize(
    ("policy", "asked"),
    [(PEOPLE, "sessionkit review work"), (FORGE, "approve its pull request")],
    ids=["in git", "on a forge"],
)
def test_claim_and_the_brief_ask_the_same_of_a_reviewer(team, policy, asked):
    builder = after(team, "edit", policy)
    assert asked in STEPS["claim"](builder).text
    assert asked in builder.run("brief").text


@pytest.mark.parametrize("is_on_a_forge", [True, False])
def test_a_planned_pull_request_needs_no_claim(team, is_on_a_forge):
    builder = after(team, "", FORGE if is_on_a_forge else PEOPLE)
    for said in (builder.plan().text, builder.run("brief").text):
        assert ("open a pull request" in said) == is_on_a_forge


@pytest.mark.slow
def test_work_that_was_sent_back_needs_a_claim_on_a_forge_too(team):
    builder = after(team, "plan edit claim", FORGE)
    back = builder.run("back", "execution", "--reason", "It retries the wrong errors.")
    assert "sessionkit claim" in back.text and "pull request" not in builder.run("brief").text


def test_an_agent_that_must_hand_on_is_not_told_that_it_is_its_turn(team):
    planner = team.found().branch("work").acting_as(SESSIONKIT_CONTEXT="one")
    planner.plan()
    for context, whose in (("one", "the turn of a fresh agent"), ("two", "your turn")):
        text = planner.acting_as(SESSIONKIT_CONTEXT=context).run("brief").text
        assert f"It is {whose}, as its builder" in text and ("your turn" in text) == (context == "two")
