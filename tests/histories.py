"""These are the steps that tests of history share: validating work, landing it, and asking the gate."""

import os
from unittest.mock import patch

from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_ref
from sessionkit.git.repository import Repository
from tests.team import Clone, once


@once
def built(team, build):
    """Return the builder's clone after `build(team)`, which runs only for the first test that asks."""
    build(team)
    return Clone(team.root / "builder", "builder")


def validate(clone, text="Uploads are retried three times.", *options):
    """Claim the branch's work, and have the reviewer accept it."""
    clone.run("claim", text, *options)
    clone.acting_as("reviewer").run("accept", "Read the change and ran its tests.")


def validate_as_new_stream(clone, title):
    """Validate the newest work in a stream of its own, which is stacked on any that the branch has."""
    clone.run("start", "execution", "--title", title, "--reason", "A small change with a known cause.")
    validate(clone, f"{title} is done as described.")


def feature(clone, name, old, new, start="origin/main", path="src/app.txt"):
    """Make a validated branch that changes one line, and return the clone, which is then on that branch."""
    clone.branch(name, start).edit(old, new, path)
    validate(clone, f"The app now says {new}.")
    return clone


def land(clone, branch, how="merge", into="main"):
    """Land a branch by "merge", "squash" or "rebase", as a forge's button does: no hook runs.

    The clone stays on the branch that it was on.
    """
    here = clone.git("branch", "--show-current")
    if how == "rebase":
        clone.git("switch", "-q", "--detach", branch)
        clone.git("rebase", "-q", "--force-rebase", f"origin/{into}")
    else:
        clone.git("switch", "-q", "--detach", f"origin/{into}")
        clone.git("merge", "-q", "--no-commit", "--squash" if how == "squash" else "--no-ff", branch)
        clone.git("commit", "-q", "-m", f"Merge {branch}")
    clone.push("--no-verify", "origin", f"HEAD:refs/heads/{into}")
    clone.git("switch", "-q", here)


def move(clone, old, new, branch="main", path="src/app.txt"):
    """Move the remote's branch on, with an edit to one line that no stream claims."""
    on(clone, branch, lambda: clone.edit(old, new, path))


def on(clone, branch, action):
    """Do something to the remote's branch, past the gate."""
    here = clone.git("branch", "--show-current")
    clone.git("switch", "-q", "--detach", f"origin/{branch}")
    action()
    clone.push("--no-verify", "origin", f"HEAD:refs/heads/{branch}")
    clone.git("switch", "-q", here)


def resolve(clone, files, *command):
    """Run a git command that stops at a conflict, and stage these files as the resolution."""
    assert clone.shell(["git", *command]).status == 1
    clone.write(files)
    clone.git("add", "--", *files)
    clone.git("-c", "core.editor=true", command[0], "--continue")


def text_of(clone, path="src/app.txt", revision="HEAD"):
    """Return a file's committed text."""
    return clone.shell(["git", "show", f"{revision}:{path}"]).out


def refusals(clone, *args):
    """Return the names of the rules that refuse the merge. The set is empty when it passes."""
    outcome = clone.gate(*args)
    assert (outcome.status == 1) == bool(outcome.errors)
    return outcome.errors


def verdict_on_push(clone, ref, old, new, remote="origin"):
    """Return the verdict on pushing a ref from one revision to another, or None if nothing is judged."""
    with patch.dict(os.environ, clone.env):
        repo = Repository(clone.path)
        old, new = (clone.git("rev-parse", revision) if revision else None for revision in (old, new))
        update = for_ref(repo, ref if ref.startswith("refs/") else f"refs/heads/{ref}", old, new, remote)
        return judge(repo, update) if update else None


def rules_of(verdict, level="error"):
    """Return the names of the rules that report a problem of this level."""
    return {problem.rule for problem in verdict.problems if problem.level == level}


def refusals_of_landing(clone, into="main"):
    """Return the names of the rules that refuse the latest update of the remote's branch."""
    return rules_of(verdict_on_push(clone, into, f"origin/{into}@{{1}}", f"origin/{into}"))
