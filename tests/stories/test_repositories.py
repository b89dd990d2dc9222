"""Every kind of repository gives the commands and the gate the same answers as a plain clone."""

import os
import subprocess

import pytest

from tests.histories import built, feature, land, move, on, refusals, rules_of, validate, verdict_on_push
from tests.team import APP, POLICY, Clone

STALE = {"stale-validation"}
CHECKED = POLICY + "checkers: [{name: app, run: test -e src/app.txt}]\n"


def goes_through(clone, remote="origin"):
    """From a commit to a validated change, through a rebase, to a stale one."""
    clone.edit("line 10", "retry")
    assert refusals(clone) == {"uncovered-change"}
    clone.run("claim", "Uploads are retried.")
    assert refusals(clone) == {"unfinished-stream"}
    assert clone.run("brief", "--format", "json").json["focus"]["stream"].startswith("uploads-are-retried")
    clone.acting_as("reviewer").run("accept", "Read the retry loop.")
    clone.run("check")
    clone.git("fetch", "-q", remote)
    clone.git("rebase", "-q", f"{remote}/main")
    assert clone.gate().json["problems"] == []
    assert rules_of(verdict_on_push(clone, "main", f"{remote}/main", "HEAD", remote)) == set()
    clone.edit("line 30", "more")
    assert refusals(clone) == STALE


def founded(team):
    builder = team.found(CHECKED, {"other/file.txt": APP})
    for setting in ("allowFilter", "allowAnySHA1InWant"):
        Clone(team.remote, "operator").git("config", f"uploadpack.{setting}", "true")
    for number in (1, 2, 3):
        move(builder, f"line {number}", f"number {number}")


CLONES = {
    "plain": [],
    "shallow": ["--depth=1"],
    "blobless": ["--filter=blob:none"],
    "treeless": ["--filter=tree:0"],
    "sparse": ["--sparse", "--filter=blob:none", "-c", "index.sparse=true"],
    "another name for origin": ["--origin", "company"],
    "git directory apart": ["--separate-git-dir"],
}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("kind", CLONES)
def test_a_clone(team, kind):
    builder = built(team, founded)
    apart = [team.root / "apart.git"] if kind == "git directory apart" else []
    clone = team.clone("author", "main", *CLONES[kind], *apart).branch("work")
    if kind == "sparse":
        clone.git("sparse-checkout", "add", "src")
    move(builder, "line 40", "last")
    goes_through(clone, clone.git("remote"))


@pytest.mark.slow
def test_a_linked_worktree(team):
    builder = built(team, founded)
    builder.git("worktree", "add", "-q", "-b", "work", str(team.root / "a work tree"))
    goes_through(Clone(team.root / "a work tree", "builder"))
    assert refusals(builder) == set()


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_another_format(team, option):
    if subprocess.run(["git", "init", "-q", option, team.root / "probe"], capture_output=True).returncode:
        pytest.skip(f"this git has no {option}")
    builder = team.found(CHECKED, init=[option]).branch("work")
    move(builder, "line 40", "last")
    goes_through(builder)


def test_sha256_versions_are_worked_out_as_git_does(team):
    builder = team.found(POLICY, {"src/old.txt": APP}, init=["--object-format=sha256"])
    builder.branch("work").commit({"src/old.txt": None, "src/new.txt": APP + "more\n"})
    validate(builder)
    move(builder, "line 1", "first", path="src/old.txt")
    builder.git("rebase", "-q", "origin/main")
    assert refusals(builder) == set()


NAMES = ["a b", "a\nb", os.fsdecode(b"caf\xe9"), "café", ":(top)*", "-n", 'a"b\\c', "a\tb"]


@pytest.mark.slow
def test_paths_of_every_kind(team):
    builder = team.found(files=dict.fromkeys(NAMES, APP)).branch("work")
    builder.commit({name: APP.replace("line 10\n", "retry\n") for name in NAMES})
    validate(builder)
    on(builder, "main", lambda: builder.commit(dict.fromkeys(NAMES, f"first\n{APP}")))
    builder.git("rebase", "-q", "origin/main")
    assert builder.gate().json["problems"] == []
    builder.commit({name: f"first\n{APP}" if place % 2 else "more\n" for place, name in enumerate(NAMES)})
    assert [problem["rule"] for problem in builder.gate().json["problems"]] == [*STALE] * len(NAMES)
    assert builder.attempt("gate").status == 1
    builder.git("reset", "-q", "--hard", "HEAD~1")
    land(builder, "work")
    builder.branch("revert", "origin/main").git("revert", "--no-edit", "work~2")
    assert builder.gate().warnings == {"reverted-stream"}


def forked(team):
    """A clone of a fork, with the team's remote as its upstream."""
    fork = team.root / "fork.git"
    subprocess.run(["git", "clone", "-q", "--bare", team.remote, fork], check=True)
    clone = team.clone("contributor", "main", "--origin", "upstream")
    clone.git("remote", "add", "-f", "origin", str(fork))
    return clone.branch("work")


@pytest.mark.slow
def test_a_fork_that_is_behind_its_upstream(team):
    builder, clone = built(team, founded), forked(team)
    move(builder, "line 40", "last")
    goes_through(clone, "upstream")
    assert verdict_on_push(clone, "main", "origin/main", "upstream/main") is None


@pytest.mark.slow
def test_a_fork_that_was_synced_after_upstream_was_last_fetched(team):
    builder, clone = built(team, founded), forked(team)
    move(builder, "line 40", "last")
    builder.push(str(team.root / "fork.git"), "origin/main:main")
    clone.git("pull", "-q", "origin", "main")
    assert refusals(clone) == set()


def test_a_forks_own_main_is_no_base(team):
    built(team, founded)
    clone = forked(team)
    clone.edit("line 40", "unseen")
    clone.push("origin", "HEAD:main")
    assert refusals(clone) == {"uncovered-change"}


@pytest.mark.slow
def test_an_upstream_with_no_policy_is_another_project(team):
    builder = team.found(None)
    subprocess.run(["git", "clone", "-q", "--bare", team.remote, team.root / "original.git"], check=True)
    builder.git("remote", "add", "-f", "upstream", str(team.root / "original.git"))
    on(builder, "main", lambda: builder.commit({".sessionkit/policy.yaml": POLICY, "src/ours.txt": "ours\n"}))
    goes_through(builder.branch("work", "origin/main"))


def pushed_work(team):
    """Two validated branches, of which one has gone stale. Main has moved on by more than a clone's depth."""
    founded(team)
    builder = Clone(team.root / "builder", "builder")
    feature(builder, "work", "line 10", "retry").push()
    builder.branch("stale").edit("line 30", "more")
    builder.push()
    move(builder, "line 40", "last")


NARROW = [["--depth=1"], ["--depth=1", "--no-single-branch"], ["--single-branch"], ["--filter=blob:none"]]


@pytest.mark.slow
@pytest.mark.parametrize("options", NARROW, ids=" ".join)
def test_a_checkout_for_ci_fetches_what_it_lacks(team, options):
    built(team, pushed_work)
    assert refusals(team.clone("ci", "work", *options)) == set()
    assert refusals(team.clone("ci2", "stale", *options), "--base", "main") == STALE


@pytest.mark.slow
@pytest.mark.parametrize("options", NARROW[:3], ids=" ".join)
@pytest.mark.parametrize("args", [[], ["--base", "origin/main"]], ids=" ".join)
def test_history_that_cannot_be_fetched_stops_the_gate_with_the_cure(team, options, args):
    built(team, pushed_work)
    clone = team.clone("ci", "work", *options)
    team.remote.rename(team.root / "away.git")
    outcome = clone.attempt("gate", *args)
    assert outcome.status == 2
    (team.root / "away.git").rename(team.remote)
    clone.paste(outcome.err.strip().splitlines()[-1].strip())
    assert refusals(clone, *args) == set()


@pytest.mark.slow
def test_a_partial_clone_that_is_offline_stops_the_gate(team):
    built(team, pushed_work)
    clone = team.clone("ci", "stale", "--filter=blob:none")
    team.remote.rename(team.root / "away.git")
    outcome = clone.attempt("gate")
    assert outcome.status == 2
    (team.root / "away.git").rename(team.remote)
    clone.paste(outcome.err.strip().splitlines()[-1].strip())
    team.remote.rename(team.root / "away.git")
    assert refusals(clone) == STALE


@pytest.mark.slow
def test_a_single_branch_clone_keeps_up_with_main(team):
    builder = built(team, pushed_work)
    clone = team.clone("ci", "work", "--single-branch")
    assert refusals(clone) == set()
    on(builder, "main", lambda: builder.commit({".sessionkit/policy.yaml": "format: 1\n"}))
    assert refusals(clone) == {"undeclared-skip"}


@pytest.mark.slow
def test_a_shallow_clone_finds_the_edit_that_main_already_has(team):
    builder = built(team, pushed_work)
    move(builder, "line 10", "retry")
    move(builder, "line 20", "later")
    builder.git("rebase", "-q", "origin/main", "work")
    builder.push("--force")
    clone = team.clone("ci", "work", "--depth=3", "--no-single-branch")
    assert refusals(clone) == set()


@pytest.mark.slow
def test_a_single_branch_clone_cannot_push_loose_work_as_a_new_release(team):
    builder = team.found(POLICY + "protect: [main, release/*]\n").branch("loose")
    builder.edit("line 1", "unseen")
    builder.push()
    clone = team.clone("ci", "loose", "--depth=1")
    assert rules_of(verdict_on_push(clone, "release/1", None, "HEAD")) == {"uncovered-change"}
