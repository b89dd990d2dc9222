"""Merge bases and a branch's own line of commits, on the smallest histories that show them."""

import pytest

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.history import mainline_of
from sessionkit.git.merging import starting_point, trial_merge
from sessionkit.git.process import run
from sessionkit.git.remotes import merge_bases, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from tests.team import once


@once
def parted(team):
    """After the first commit, main has B and the checked-out branch `work` has C."""
    builder = team.found()
    builder.commit({"b": "b\n"}, "B")
    builder.branch("work", "HEAD^").commit({"c": "c\n"}, "C")
    builder.push("origin", "main", "work")
    return builder


def changed_paths(repo, old, new):
    return [edit.path for edit in differences(repo, old, new)]


def test_with_two_merge_bases_a_change_starts_from_their_merge(team):
    builder = parted(team)
    builder.git("merge", "-q", "--no-edit", "origin/main")
    builder.git("switch", "-q", "main")
    builder.git("merge", "-q", "--no-edit", "origin/work")
    repo = Repository(builder.path)
    main, work = repo.commit("main"), repo.commit("work")

    assert set(merge_bases(repo, main, work)) == {repo.commit("origin/main"), repo.commit("origin/work")}
    if "--write-tree" not in builder.shell(["git", "merge-tree", "-h"]).text:
        pytest.skip("git before 2.38 cannot combine them")
    assert changed_paths(repo, starting_point(repo, main, work), work) == []


def test_a_trial_merge_has_the_files_of_both_sides_and_moves_nothing(team):
    builder = parted(team)
    repo = Repository(builder.path)
    main, work = repo.commit("main"), repo.commit("work")
    assert changed_paths(repo, "main^", trial_merge(repo, main, work)) == ["b", "c"]
    assert (repo.commit("HEAD"), builder.git("status", "--porcelain")) == (work, "")

    builder.commit({"b": "another\n"})
    assert trial_merge(repo, main, repo.commit("work")) is None


def test_a_shallow_clone_fetches_as_far_as_the_merge_base_or_says_that_it_cannot(team):
    first_commit = parted(team).git("rev-parse", "main^")
    reviewer = team.clone("reviewer", "main", "--depth=1", "--no-single-branch")
    repo = Repository(reviewer.path)
    main, work = repo.commit("origin/main"), repo.commit("origin/work")
    assert shallow_edge(repo) == {main, work}

    away = team.remote.rename(team.root / "away")
    with pytest.raises(SessionkitError, match="This clone is shallow"):
        merge_bases(repo, main, work)
    away.rename(team.remote)
    assert merge_bases(repo, main, work) == [first_commit]


@pytest.mark.parametrize(
    ("subject", "on_the_line", "brought"),
    [("Merge branch 'main' into work", "B", "C"), ("Merge branch 'other'", "C", "B")],
)
def test_a_branchs_line_follows_the_second_parent_where_that_was_the_branch(
    team, subject, on_the_line, brought
):
    builder = parted(team)
    builder.git("merge", "-q", "-m", subject, "main")
    repo = Repository(builder.path)
    steps = mainline_of(repo, repo.commit("work"), "main")
    assert [step.commit.subject for step in steps] == ["Begin", on_the_line, subject]
    assert [commit.subject for commit in steps[-1].brings] == [brought]


def test_a_failure_names_gits_command_and_not_an_option_before_it(team):
    with pytest.raises(GitError, match=r"^git rev-list failed"):
        run(Repository(team.found().path), "-c", "a.b=c", "rev-list", "nowhere")
