"""Random lawful streams through random history: no false refusal. With one later fault: no false pass.

SESSIONKIT_TEST_SEEDS=500 runs more of them.
"""

import os
import random
import re

import pytest

from tests.histories import (
    built,
    land,
    on,
    refusals,
    refusals_of_landing,
    text_of,
    validate,
    validate_as_new_stream,
)
from tests.team import PLAN

SEEDS = range(int(os.environ.get("SESSIONKIT_TEST_SEEDS", "4")))
POLICY = """\
format: 2
may_skip: [exploration, planning]
exempt: [docs/**]
routine: [{by: [bot@example.com], paths: [src/b.txt]}]
"""
SHARED = ("src/a.txt", "src/b.txt")
# Functions that differ only in their first line, so that an edit's place takes a widened context to name.
FUNCTION = "def f{}():\n    x = 1\n    y = 2\n    z = 3\n    return x\n\n\n"
FUNCTIONS = 60


def founded(team):
    text = "".join(map(FUNCTION.format, range(FUNCTIONS)))
    # The work may move the first folder, and main the second.
    modules = {
        f"{folder}/m{n}": "".join(f"{folder} {n} line {line}\n" for line in range(40))
        for folder in ("src/ours", "src/theirs")
        for n in range(3)
    }
    files = {**dict.fromkeys(SHARED, text), **{f"src/own{n}": f"{n}\n" for n in range(30)}, **modules}
    team.found(POLICY, files)


class Story:
    """Everyone edits the same two files, but never in the same place, so git meets no conflict."""

    def __init__(self, team, seed):
        self.rng = random.Random(seed)
        self.team = team
        self.clone = built(team, founded).branch("work")
        self.places = self.rng.sample(range(0, FUNCTIONS, 2), FUNCTIONS // 2)
        self.files = [f"src/own{n}" for n in range(30)]
        self.lines = self.rng.sample(range(0, 40, 2), 20)
        self.count = 0
        self.told = []

    def do(self, *choices):
        step = self.rng.choice(choices)
        self.told.append(step.__name__)
        return step()

    def name(self, what):
        self.count += 1
        return f"{what}{self.count}"

    # Edits

    def text_edit(self, clone=None, path=None):
        clone, path = clone or self.clone, path or self.rng.choice(SHARED)
        old = FUNCTION.format(self.places.pop())
        new = self.rng.choice(["", f"    y = {self.name('v')}\n", "    y = 2\n    check()\n", "    y = 2 \n"])
        text = (clone.path / path).read_text()
        clone.commit({path: text.replace(old, old.replace("    y = 2\n", new))}, self.name("Edit "))

    def new_file(self):
        self.clone.commit({f"src/{self.name('new')}": self.name("text ")})

    def binary_edit(self):
        self.clone.commit({self.files.pop(): self.name("\0")})

    def deletion(self):
        self.clone.commit({self.files.pop(): None})

    def rename(self):
        self.clone.git("mv", self.files.pop(), f"src/{self.name('moved')}")
        self.clone.git("commit", "-qm", "Rename")

    def mode_change(self):
        self.shell(f"chmod +x {self.files.pop()} && git commit -qam Mode")

    def link(self):
        path = self.files.pop()
        self.shell(f"rm {path} && ln -s a.txt {path} && git commit -qam Link")

    def folder(self, name):
        return next(self.clone.path.glob(f"src/{name}*")).relative_to(self.clone.path)

    def module_edit(self, name="theirs"):
        self.shell(f"sed -i 's/ line {self.lines.pop()}$/ {self.name('edit')}/' {self.folder(name)}/m[01]")
        self.clone.git("commit", "-qam", "Edit modules")

    def folder_move(self, name="ours"):
        self.shell(f"git mv {self.folder(name)} src/{self.name(name)} && git commit -qm 'Move a folder'")

    def move_with_edits(self):
        self.clone.git("mv", self.folder("ours"), f"src/{self.name('ours')}")
        self.module_edit("ours")

    def edit(self):
        others = (self.new_file, self.binary_edit, self.deletion, self.rename, self.mode_change, self.link)
        self.do(*[self.text_edit] * 6, *others, self.module_edit)

    def work(self):
        self.text_edit()
        for _ in range(self.rng.randint(0, 2)):
            self.edit()

    # Lawful streams

    def small_fix(self):
        self.work()
        validate(self.clone)

    def planned_change(self):
        self.clone.plan(PLAN.replace("grep -q retry src/app.txt", "test -e src/a.txt"))
        self.small_fix()

    def reorganisation(self):
        self.do(self.folder_move, self.move_with_edits)
        self.do(self.nothing, self.module_edit)
        self.small_fix()

    def second_round(self):
        self.work()
        self.clone.run("claim", "Uploads are retried.")
        self.do(self.nothing, self.rebase, self.update_branch)
        reviewer = self.clone.acting_as("reviewer")
        reviewer.run("finding", "The loop never ends.", "--evidence", "A dead server hangs the upload.")
        self.text_edit()
        validate(self.clone, "The loop is capped at three tries.")

    # History

    def nothing(self):
        pass

    def main_moves(self):
        on(self.clone, "main", self.text_edit)

    def main_edits_modules(self):
        on(self.clone, "main", lambda: self.module_edit(self.rng.choice(["ours", "theirs"])))
        self.do(self.rebase, self.update_branch)

    def main_moves_a_folder(self):
        on(self.clone, "main", lambda: self.folder_move("theirs"))
        self.do(self.rebase, self.update_branch)

    def main_adds_a_look_alike(self):
        """All but the first line of a function, which is what tells the others apart."""
        path = self.clone.path / self.rng.choice(SHARED)
        on(
            self.clone,
            "main",
            lambda: self.clone.commit({str(path): FUNCTION.format(self.name("_")) + path.read_text()}),
        )
        self.do(self.rebase, self.update_branch)

    def main_picks_a_part(self):
        shared = self.clone.git(
            "log", "--no-merges", "--format=%H", "--grep=^Edit [0-9]", "--author=builder", "origin/main.."
        )
        if len(shared.split()) > 1 and not {"squash", "main_picks_a_part"} & set(self.told[:-1]):
            on(self.clone, "main", lambda: self.clone.git("cherry-pick", self.rng.choice(shared.split())))
            self.do(self.rebase, self.update_branch)

    def rebase(self):
        self.main_moves()
        self.clone.git("rebase", "-q", "origin/main")

    def update_branch(self):
        self.main_moves()
        self.clone.git("merge", "-q", "--no-edit", "origin/main")

    def reword(self):
        self.clone.git("commit", "-q", "--amend", "-m", self.name("Reworded "))

    def reorder(self):
        commits = self.clone.git("rev-list", "--no-merges", "origin/main..HEAD").split()
        self.clone.git("reset", "-q", "--hard", "origin/main")
        # Given findings before their claims, git may take another stream's folder for this one, renamed.
        self.clone.git(
            "-c",
            "merge.directoryRenames=false",
            "cherry-pick",
            "--keep-redundant-commits",
            *self.rng.sample(commits, len(commits)),
        )

    def squash(self):
        if "bot_updates" not in self.told:  # A squash does not keep who made each edit.
            self.shell("git reset -q --soft $(git merge-base HEAD origin/main) && git commit -qm Squashed")

    def bot_updates(self):
        self.text_edit(self.clone.acting_as("bot"), "src/b.txt")

    def docs_change(self):
        self.clone.commit({f"docs/{self.name('page')}": "Words.\n"})

    def stack(self):
        self.text_edit()
        validate_as_new_stream(self.clone, self.name("Stacked "))

    def queue(self):
        self.clone.branch(other := self.name("other"), "origin/main")
        self.small_fix()
        self.clone.git("switch", "-q", "work")
        self.clone.git("merge", "-q", "--no-edit", other)

    def operation(self):
        joins = (self.stack, self.queue) if "bot_updates" not in self.told else ()
        rewrites = (self.rebase, self.update_branch, self.reword, self.reorder, self.squash)
        theirs = (
            self.main_edits_modules,
            self.main_moves_a_folder,
            self.main_adds_a_look_alike,
            self.main_picks_a_part,
        )
        self.do(self.main_moves, self.bot_updates, self.docs_change, *rewrites, *joins, *theirs)

    # Faults

    def later_edit(self):
        self.edit()
        if self.rng.random() < 0.5:
            self.shell(
                "git reset -q --soft HEAD~ && git commit -q --amend --no-edit --allow-empty --reset-author"
            )

    def edit_in_a_merge(self):
        self.main_moves()
        path = self.rng.choice(SHARED)
        self.shell(f"git merge --no-commit origin/main && echo more >> {path} && git commit -qam Merge")

    def merge_that_drops_main(self):
        self.main_moves()
        self.clone.git("merge", "-q", "--no-edit", "-s", "ours", "origin/main")

    def path_left_out(self):
        start = self.clone.git("merge-base", "HEAD", "origin/main")
        paths = self.clone.git("diff", "--name-only", "--no-renames", start, "HEAD", "--", "src").split()
        claimed = "".join(record.read_text() for record in self.clone.records("*-claims-*"))
        if not (paths := [path for path in paths if re.search(f"path: {path}[,\n]", claimed)]):
            return self.later_edit()  # Main has picked or moved them all.
        path = self.rng.choice(paths)
        return self.shell(f"git restore -SW --source {start} {path} && git commit -qm 'Leave out'")

    def record_removed(self):
        self.shell(f"git rm -q {self.rng.choice(self.clone.records())} && git commit -qm Remove")

    def handoff_edited(self):
        record = self.rng.choice([each for each in self.clone.records() if each.parent.name == "handoffs"])
        record.write_text(record.read_text().replace("\nsummary: ", "\ncontext: [Added later.]\nsummary: "))
        self.clone.git("commit", "-qam", "Improve a record")

    def record_cut_short(self):
        record = self.rng.choice(self.clone.records())
        record.write_text("".join(record.read_text().splitlines(keepends=True)[:4]))
        self.clone.git("commit", "-qam", "Save a record")

    def edit_in_a_look_alike(self):
        """A claimed edit is taken out of its function, and made in one that nobody has touched."""
        start = self.clone.git("merge-base", "HEAD", "origin/main")
        for path in SHARED:
            old, new = (
                re.split("(?m)^(?=def )", text_of(self.clone, path, each)) for each in (start, "HEAD")
            )
            if edited := [place for place, text in enumerate(new) if text != old[place]]:
                here, there = edited[0], old.index(FUNCTION.format(self.places.pop()))
                new[there] = new[there].partition("\n")[0] + "\n" + new[here].partition("\n")[2]
                new[here] = old[here]
                return self.clone.commit({path: "".join(new)})
        return self.later_edit()

    def fault(self):
        edits = (self.later_edit, self.edit_in_a_merge, self.merge_that_drops_main, self.path_left_out)
        edits += (self.edit_in_a_look_alike, self.folder_move)
        self.do(self.later_edit, *edits, self.record_removed, self.handoff_edited, self.record_cut_short)

    def shell(self, command):
        outcome = self.clone.shell(command)
        assert outcome.status == 0, outcome.text

    def refusals_on_landing(self):
        how = self.rng.choice(["merge", "merge" if "bot_updates" in self.told else "squash"])
        self.told.append(f"landed by {how}")
        before = self.clone.git("rev-parse", "origin/main")
        land(self.clone, "work", how)
        found = refusals_of_landing(self.clone)
        self.clone.push("--force", "origin", f"{before}:main")
        return found


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_false_refusal_and_no_false_pass(team, seed):
    story = Story(team, seed)
    story.do(story.small_fix, story.planned_change, story.second_round, story.reorganisation)
    for _ in range(story.rng.randint(2, 5)):
        story.operation()
    assert refusals(story.clone) == set(), " ".join(story.told)
    assert story.refusals_on_landing() == set(), " ".join(story.told)
    story.fault()
    story.do(story.nothing, story.update_branch, story.reword)
    assert refusals(story.clone) != set(), " ".join(story.told)
    assert story.refusals_on_landing() != set(), " ".join(story.told)
