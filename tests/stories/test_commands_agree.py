"""On random branches, `claim`, `accept`, `brief`, `done` and `gate` agree, and their advice leads to a merge.

SESSIONKIT_TEST_SEEDS is the number of branches.
"""

import os
import random
import shlex

import pytest

from tests.team import APP, PLAN, POLICY, once

RULES = f"""{POLICY}\
protect: [main, develop]
fresh_context: {{validator: person}}
routine: [{{by: [bot], paths: [deps.txt]}}]
checkers: [{{name: calm, run: "! grep -rq alarm src"}}]
"""
ANY_PLAN = PLAN.replace("grep -q retry", "grep -q line")
LARGE = "large\n" * 40
MOST_STEPS = 14


def land(builder, name, files, into):
    """Plan, claim and validate a change, and merge it. Tags name its commit and its merge."""
    builder.branch(name, f"origin/{into}").plan(ANY_PLAN, title=name)
    builder.commit(files)
    builder.git("tag", f"{name}-commit")
    builder.run("claim", f"It adds the part called {name}.")
    builder.acting_as("reviewer").run("accept", "Read it all.")
    builder.git("switch", "-q", "--detach", f"origin/{into}")
    builder.git("merge", "-q", "--no-ff", "--no-edit", name)
    builder.git("tag", f"{name}-merge")
    builder.push("origin", f"HEAD:{into}")


@once
def with_landed_work(team):
    builder = team.found(RULES, {"deps.txt": APP})
    land(builder, "first", {"src/first.txt": LARGE}, "main")
    land(builder, "second", {"src/second.txt": LARGE}, "main")
    builder.push("origin", "HEAD:refs/heads/develop")
    land(builder, "third", {"src/third.txt": LARGE}, "develop")
    builder.git("switch", "-q", "-c", "work", "origin/main")
    return builder


class Story:
    """A branch on which random things happen, and whose people take the brief's advice."""

    def __init__(self, builder, chance):
        self.builder, self.reviewer, self.chance = builder, builder.acting_as("reviewer"), chance
        self.log = []
        self.only_once = [self.revert_a_merge, self.revert_a_commit, self.backport]
        # What was asked since the clone last changed. Asking again would only take time.
        self.briefs, self.verdict = {}, None

    def small_edit(self):
        self.builder.commit({f"src/small-{self.chance.randrange(2)}.txt": f"edit {len(self.log)}\n"})

    def large_edit(self):
        self.builder.commit({f"src/large-{len(self.log)}.txt": LARGE})

    def red_edit(self):
        self.builder.commit({"src/red.txt": f"alarm {len(self.log)}\n"})

    def routine_commit(self):
        self.builder.acting_as("bot").commit({"deps.txt": f"version {len(self.log)}\n" * 40})

    def revert_a_merge(self):
        self.builder.git("revert", "--no-edit", "-m1", "first-merge")

    def revert_a_commit(self):
        self.builder.git("revert", "--no-edit", "second-commit")

    def backport(self):
        self.builder.git("cherry-pick", "third-commit")

    def stack(self):
        self.builder.branch(f"upper-{len(self.log)}")
        self.small_edit()

    def finding(self):
        self.reviewer.attempt("finding", "The retry has no cap.", "--evidence", "It looped on a 503.")

    def happen(self, *, is_first):
        if self.advice_for(self.builder)["command"] == "sessionkit handoff":  # A planner commits no work.
            self.take_the_advice()
        events = [self.small_edit, self.small_edit, self.large_edit, self.red_edit, self.routine_commit]
        events += self.only_once
        if not is_first:
            events += [self.stack, self.finding]
        event = self.chance.choice(events)
        if event in self.only_once:
            self.only_once.remove(event)
        self.log.append(event.__name__)
        self.forget_answers()
        event()

    def check_that_all_agree(self):
        """Return the gate's verdict, having held each of the other commands to it."""
        if self.verdict:
            return self.verdict
        done, gate = self.builder.attempt("done"), self.builder.gate()
        self.forget_answers()  # The brief now knows how the checkers ended.
        command = self.advice_for(self.builder)["command"] or ""
        assert (command == "sessionkit gate") == (gate.status == 0), (self.log, command, gate.text)
        assert (done.status == 1) == ("checker-red" in gate.errors), (self.log, done.text)
        if "uncovered-change" in gate.errors:
            assert command == gate.fix, (self.log, command)
            if not command.startswith("sessionkit claim"):
                assert self.builder.refused("claim", "It is small.").errors == {"undeclared-skip"}, self.log
        if "stale-validation" in gate.errors and not self.has_a_session():
            assert self.reviewer.attempt("accept", "Read it all.").status == 1, self.log
        self.verdict = gate
        return gate

    def take_the_advice(self):
        """Do what the brief says, as the builder or, where they only wait, as the reviewer."""
        is_waiting = self.advice_for(self.builder)["kind"] == "waiting"
        person = self.reviewer if is_waiting else self.builder
        command = self.advice_for(person)["command"]
        if command == "sessionkit gate" and self.verdict:  # It has just been run.
            return
        self.log.append(f"{person.role}: {command}")
        self.forget_answers()
        words = shlex.split(command)
        if "alarm" in words:
            self.builder.commit({"src/red.txt": "calm\n"})
            return
        draft = ["--file", "-"] if words[1] == "handoff" and "--fan-in" not in words else []
        outcome = person.attempt(*words[1:], *draft, stdin=ANY_PLAN)
        assert outcome.status == 0 or words[1] == "gate", (self.log, outcome.text)

    def has_a_session(self):
        focus = self.brief_of(self.builder)["focus"]
        return focus is not None and "is in " in focus["state"]

    def advice_for(self, person):
        return self.brief_of(person)["next_action"]

    def brief_of(self, person):
        if person.role not in self.briefs:
            self.briefs[person.role] = person.run("brief", "--format", "json").json
        return self.briefs[person.role]

    def forget_answers(self):
        self.briefs, self.verdict = {}, None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSIONKIT_TEST_SEEDS", 8))))
def test_the_commands_agree_and_their_advice_leads_to_a_merge(team, seed):
    story = Story(with_landed_work(team), random.Random(seed))
    for place in range(story.chance.randint(1, 4)):
        story.happen(is_first=place == 0)
        story.check_that_all_agree()
        for _ in range(story.chance.choice([0, 1, 3])):
            story.take_the_advice()
    for _ in range(MOST_STEPS):
        if story.check_that_all_agree().status == 0:
            return
        story.take_the_advice()
    pytest.fail(f"The advice leads nowhere: {story.log}")


def test_a_bots_lines_do_not_make_a_small_fix_need_a_plan(team):
    story = Story(with_landed_work(team), random.Random(0))
    story.routine_commit()
    story.small_edit()
    story.builder.run("claim", "It fixes one line.")
    story.reviewer.run("accept", "Read it all.")
    assert story.builder.gate().status == 0
    story.builder.commit({"deps.txt": LARGE * 2})
    assert story.builder.refused("claim", "It edits the dependencies by hand.").errors == {"undeclared-skip"}


def test_an_exact_revert_is_ready_to_merge_and_half_of_one_is_not(team):
    story = Story(with_landed_work(team), random.Random(0))
    story.revert_a_merge()
    assert "ready to merge" in story.builder.run("brief").out
    story.small_edit()
    assert story.advice_for(story.builder)["command"].startswith("sessionkit claim")


@pytest.mark.slow
def test_a_revert_stays_small_when_a_stacked_stream_adds_the_same_text_under_another_name(team):
    story = Story(with_landed_work(team), random.Random(0))
    story.revert_a_commit()
    story.small_edit()
    story.builder.run("claim", "It fixes one line.")
    story.reviewer.run("accept", "Read it all.")
    story.builder.branch("upper").plan(ANY_PLAN, title="upper")
    story.large_edit()
    story.builder.run("claim", "It adds a large file.")
    story.reviewer.run("accept", "Read it all.")
    assert story.builder.gate().errors == set()
