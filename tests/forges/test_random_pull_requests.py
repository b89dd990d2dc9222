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
    reviews = [each for each in story.reviews if each.by in story.writers]
    last = {each.by: each for each in reviews}
    if any(not each.approves and not each.is_dismissed for each in last.values()):
        return False
    standing = [
        review
        for place, review in enumerate(reviews)
        if all(
            later.approves and not later.is_dismissed for later in reviews[place:] if later.by == review.by
        )
        if review.records >= story.records()
    ]
    landed = story.lines_of(f"origin/{story.target}")
    edits = story.shown() - landed
    return any(review.saw - landed == edits for review in standing) and all(
        any(edit in review.saw and review.by != story.first_pusher[edit] for review in standing)
        for edit in edits
    )


class Story:
    """One pull request. The branch `side` has an edit of its own, as the lower one of a stack does."""

    def __init__(self, site, chance):
        self.site, self.chance, self.log = site, chance, []
        self.reviews, self.writers, self.first_pusher, self.heads = [], set(REVIEWERS), {}, []
        self.opener, self.target = (
            chance.choice(["builder", "outsider"]),
            chance.choice(["main", "main", "side"]),
        )
        self.lead = site.clone("lead").branch("side")
        self.lead.commit({"src/lower.txt": "edit of the lower one\n"})
        self.lead.push()
        self.lead.git("switch", "-q", "main")
        self.clone = site.clone("work").branch("work", f"origin/{self.target}").acting_as(self.opener)
        self.git = self.clone.git
        self.clone.commit({"src/first.txt": "edit that stays\n"})
        self.pull = site.open(self.clone, base=self.target)
        self.note_push(self.opener)

    def shown(self):
        diff = self.git("diff", f"origin/{self.target}...HEAD", "--", "src")
        return {line[1:] for line in diff.split("\n") if line.startswith("+edit")}

    def lines_of(self, commit):
        return set(self.clone.shell(["git", "grep", "-h", "^edit", commit, "--", "src"]).out.splitlines())

    def records(self):
        return set(self.git("ls-files", ".sessionkit/streams").split())

    def note_push(self, by):
        self.heads.append(self.git("rev-parse", "HEAD"))
        self.first_pusher = dict.fromkeys(self.lines_of("HEAD"), by) | self.first_pusher

    def push(self, by=None):
        by = by or self.a_pusher()
        if self.git("rev-parse", "HEAD") != self.heads[-1]:
            self.pull.push(self.clone.acting_as(by))
            self.note_push(by)
        return by

    def a_pusher(self):
        return self.chance.choice([self.opener, *sorted(self.writers - {"lead"})])

    def under_any_name(self):
        return typing(self.clone, self.chance.choice(["builder", "reviewer", "second", "unknown"]))

    def write(self, place, text):
        path, line = place
        lines = (self.clone.path / path).read_text().split("\n")
        lines[line - 1] = text
        self.under_any_name().commit(
            {path: "\n".join(lines)}, self.chance.choice(["Edit", "Apply suggestions from x"])
        )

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
        return self.push()

    def rewrite(self):
        """A rebase, a merge or a squash. The forge would show copies of main's commits as new on `side`."""
        how = self.chance.choice(["rebase", "merge", "squash"])
        if self.target != "main" and any("main" in line for line in self.lines_of("HEAD")):
            return None
        if how == "squash":
            self.git("reset", "-q", "--soft", self.git("merge-base", f"origin/{self.target}", "HEAD"))
            self.under_any_name().git("commit", "-q", "-m", f"Squash {len(self.log)}")
        elif how == "merge":
            self.git("merge", "-q", "--no-edit", f"origin/{self.target}")
        else:
            self.git("rebase", "-q", f"origin/{self.target}")
        return how, self.push()

    def type_records(self):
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
        last = list({each.by: each for each in self.reviews}.values())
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


def play(found, seed, record_property):
    site, chance = found(PERSON, {"src/lib.txt": TEXT}), random.Random(seed)
    site.set_access("bot", False)
    story = Story(site, chance)
    for judge in (judged, judged, judged_anew):
        for _ in range(chance.randint(2, 5)):
            story.step()
        outcome, expected = judge(story.pull), is_green(story)
        record_property("verdict", "green" if expected else "red")
        assert (outcome.status == 0) == expected, f"{story.opener}: {story.log}\n{outcome.text}"


@pytest.mark.slow_after(4)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSIONKIT_TEST_SEEDS", 16))))
def test_the_gate_agrees_with_the_oracle(found, seed, record_property):
    play(found, seed, record_property)


@on_gitea
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSIONKIT_TEST_GITEA_SEEDS", 2))))
def test_and_on_a_real_gitea(found, seed, record_property):
    play(found, seed, record_property)
