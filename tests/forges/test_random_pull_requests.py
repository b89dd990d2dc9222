"""Random pull requests, judged by the gate and by an oracle that knows nothing of it.

Every edit is a line of text that occurs nowhere else, so a change is the set of the lines that it adds.
SESSIONKIT_TEST_SEEDS is the number of histories, and SESSIONKIT_TEST_GITEA_SEEDS that of those on Gitea.
"""

import os
import random
from dataclasses import dataclass

import pytest

from tests.forges.sites import APP, PERSON, judged, judged_anew, on_gitea, typing
from tests.team import APP as TEXT
from tests.team import Clone, once

REVIEWERS = ("reviewer", "second", "lead")
PLACES = [(path, line) for path in (APP, "src/lib.txt") for line in (4, 14, 24)]


@dataclass
class Review:
    id: int
    by: str
    approves: bool
    saw: set
    records: set
    is_dismissed: bool = False


def is_green(story):
    """Each edit was approved by a present writer who did not push it, and no writer's objection stands."""
    reviews = [review for review in story.reviews if review.by in story.writers]
    last = {review.by: review for review in reviews}
    if any(not review.approves and not review.is_dismissed for review in last.values()):
        return False
    standing = [
        review
        for place, review in enumerate(reviews)
        if all(
            later.approves and not later.is_dismissed for later in reviews[place:] if later.by == review.by
        )
        if review.records >= story.records()
    ]
    landed = story.lines_of(story.tips[story.target])
    edits = story.shown() - landed
    return any(review.saw - landed == edits for review in standing) and all(
        any(edit in review.saw and review.by != story.first_pusher[edit] for review in standing)
        for edit in edits
    )


@once
def begin(team, target):
    """Make the team that each history starts from, and return the clone that has the work's first commit.

    The branch `side` has an edit of its own, as the lower one of a stack does.
    """
    lead = team.found(PERSON, {"src/lib.txt": TEXT}).acting_as("lead").branch("side")
    lead.commit({"src/lower.txt": "edit of the lower one\n"})
    lead.push()
    lead.git("switch", "-q", "main")
    return team.clone("work").branch("work", f"origin/{target}")


@once
def begin_as(team, target, opener):
    clone = begin(team, target).acting_as(opener)
    clone.commit({"src/first.txt": "edit that stays\n"})
    return clone


class Story:
    """One pull request. Every commit is pushed at once, so the clone's HEAD is the last of `heads`."""

    def __init__(self, team, host, chance):
        self.chance, self.log, self.answers, self.has_typed_records = chance, [], {}, False
        self.reviews, self.writers, self.first_pusher, self.heads = [], set(REVIEWERS), {}, []
        self.opener = chance.choice(["builder", "outsider"])
        self.target = chance.choice(["main", "main", "side"])
        self.clone = begin_as(team, self.target, self.opener)
        self.git = self.clone.git
        self.lead = Clone(team.root / "builder", "lead")
        self.site = host()
        self.site.set_access("bot", False)
        self.note_tips()
        self.pull = self.site.open(self.clone, base=self.target)
        self.note_push(self.opener)

    def shown(self):
        """Return the edits that the forge shows as the pull request's diff."""
        diff = self.ask_git("diff", f"{self.tips[self.target]}...{self.heads[-1]}", "--", "src")
        return {line[1:] for line in diff if line.startswith("+edit")}

    def lines_of(self, commit):
        """Return the edits that a commit holds."""
        return set(self.ask_git("grep", "-h", "^edit", commit, "--", "src"))

    def records(self):
        if not self.has_typed_records:
            return set()
        return set(self.ask_git("ls-tree", "-r", "--name-only", self.heads[-1], ".sessionkit/streams"))

    def ask_git(self, *words):
        """Return the lines that git prints. Commits are given by their ids, so each answer stays true."""
        if words not in self.answers:
            outcome = self.clone.shell(["git", *words])
            assert not outcome.err, outcome.err
            self.answers[words] = outcome.out.splitlines()
        return self.answers[words]

    def note_tips(self):
        main, side = self.git("rev-parse", "origin/main", "origin/side").split()
        self.tips = {"main": main, "side": side}

    def note_push(self, by):
        self.heads.append(self.pull.head)
        self.first_pusher = dict.fromkeys(self.lines_of(self.heads[-1]), by) | self.first_pusher

    def push(self, by=None):
        by = by or self.a_pusher()
        self.pull.push(self.clone.acting_as(by))
        self.note_push(by)
        return by

    def push_if_moved(self):
        by = self.a_pusher()
        return by if self.git("rev-parse", "HEAD") == self.heads[-1] else self.push(by)

    def a_pusher(self):
        return self.chance.choice([self.opener, *sorted(self.writers - {"lead"})])

    def under_any_name(self):
        return typing(self.clone, self.chance.choice(["builder", "reviewer", "second", "unknown"]))

    def write(self, place, text):
        path, line = place
        lines = (self.clone.path / path).read_text().split("\n")
        lines[line - 1] = text
        self.clone.write({path: "\n".join(lines)})
        self.under_any_name().git("commit", "-qam", self.chance.choice(["Edit", "Apply suggestions from x"]))

    def edit(self):
        self.write(self.chance.choice(PLACES), f"edit {len(self.log)}")
        return self.push()

    def add_a_file(self):
        self.under_any_name().commit({f"src/new-{len(self.log)}.txt": f"edit {len(self.log)}\n"})
        return self.push()

    def take_an_edit_back(self):
        edited = [(path, line) for path, line in PLACES if "edit" in self.text_at(path, line)]
        if not edited:
            return None
        place = self.chance.choice(edited)
        self.write(place, f"line {place[1]}")
        return self.push(self.opener)

    def text_at(self, path, line):
        return (self.clone.path / path).read_text().split("\n")[line - 1]

    def go_back(self):
        self.git("reset", "-q", "--hard", self.chance.choice(self.heads))
        return self.push_if_moved()

    def rewrite(self):
        """A rebase, a merge or a squash. The forge would show copies of main's commits as new on `side`."""
        how = self.chance.choice(["rebase", "merge", "squash"])
        if self.target != "main" and any("main" in line for line in self.lines_of(self.heads[-1])):
            return None
        if how == "squash":
            self.git("reset", "-q", "--soft", self.git("merge-base", f"origin/{self.target}", "HEAD"))
            self.under_any_name().git("commit", "-q", "-m", f"Squash {len(self.log)}")
        elif how == "merge":
            self.git("merge", "-q", "--no-edit", f"origin/{self.target}")
        else:
            self.git("rebase", "-q", f"origin/{self.target}")
        return how, self.push_if_moved()

    def type_records(self):
        self.has_typed_records = True
        if self.clone.attempt("claim", f"It retries, version {len(self.log)}.").status != 0:
            return None
        why = ("--reason", "Checkout has been down since 03:00.", "--risk", "Nobody has read it.")
        if self.chance.random() < 0.7:
            typing(self.clone, "maintainer").run("accept", "Read it all.")
        else:
            typing(self.clone, "operator").run("override", "--collapse", "execution:validation", *why)
        return self.push(self.opener)

    def main_moves(self):
        text = f"edit of main {len(self.log)}"
        if self.chance.random() < 0.3:
            self.lead.git("merge", "-q", "--no-ff", "--no-edit", "side")
        else:
            self.lead.commit({f"src/main-{len(self.log)}.txt": f"{text}\n"})
        self.lead.push()
        self.git("fetch", "-q")
        self.note_tips()
        self.first_pusher[text] = None

    def retarget(self):
        self.target = {"main": "side", "side": "main"}[self.target]
        self.pull.edit(base=self.target)
        return self.target

    def review(self, approves=True):
        by = self.chance.choice([*REVIEWERS, "reviewer", "bot" if self.opener == "outsider" else "outsider"])
        given = self.pull.approve(by) if approves else self.pull.request_changes(by=by)
        self.reviews.append(Review(given, by, approves, self.shown(), self.records()))
        return by

    def object(self):
        return self.review(approves=False)

    def dismiss(self):
        last = list({review.by: review for review in self.reviews}.values())
        if not last or (review := self.chance.choice(last)).is_dismissed:
            return None
        self.pull.dismiss(review.id)
        review.is_dismissed = True
        return review.by

    def change_access(self):
        login = self.chance.choice(["reviewer", "second"])
        self.writers ^= {login}
        self.site.set_access(login, login in self.writers)
        return login

    def step(self):
        weights = {self.review: 9, self.edit: 5, self.rewrite: 3, self.go_back: 2, self.retarget: 2}
        weights |= dict.fromkeys([self.add_a_file, self.take_an_edit_back, self.type_records, self.object], 1)
        weights |= {self.main_moves: 2, self.dismiss: 1, self.change_access: 1}
        (event,) = self.chance.choices(list(weights), weights.values())
        self.log.append((event.__name__, event()))


def play(team, host, seed, record_property):
    chance = random.Random(seed)
    story = Story(team, host, chance)
    for judge in (judged, judged, judged_anew):
        for _ in range(chance.randint(2, 5)):
            story.step()
        outcome, expected = judge(story.pull), is_green(story)
        record_property("verdict", "green" if expected else "red")
        assert (outcome.status == 0) == expected, f"{story.opener}: {story.log}\n{outcome.text}"


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSIONKIT_TEST_SEEDS", 12))))
def test_the_gate_agrees_with_the_oracle(team, host, seed, record_property):
    play(team, host, seed, record_property)


@on_gitea
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSIONKIT_TEST_GITEA_SEEDS", 1))))
def test_and_on_a_real_gitea(team, host, seed, record_property):
    play(team, host, seed, record_property)
