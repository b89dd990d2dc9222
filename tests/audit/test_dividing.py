"""Cutting history into landings, and blaming no more commits than the facts allow."""

import os
import random

import pytest

from sessionkit.audit.mainline import Mainline
from sessionkit.audit.ranges import resolve_range
from sessionkit.audit.spans import proposed_spans
from sessionkit.git.repository import Repository
from tests.audit.landings import (
    BOT_POLICY,
    WAYS,
    Audited,
    app,
    claim,
    direct,
    head,
    land,
    outcomes,
    planned,
    publish,
    review,
    small_fix,
    with_a_claim_of_two_commits,
    with_a_fix,
    with_a_fix_of_two_commits,
    with_a_landed_fix,
    with_planned_work_landed,
    with_two_fixes,
)
from tests.team import POLICY, once

SEEDS = int(os.environ.get("SESSIONKIT_TEST_SEEDS", "2"))


def test_a_merge_a_fast_forward_and_a_stray_commit_are_three_landings(team):
    builder = with_two_fixes(team)
    merge = land(builder, "other", "merge")
    validation = land(builder, "fix", "rebase")
    stray = direct(builder, {"src/notes.txt": "x\n"})

    audit = Audited(builder)

    assert audit.outcomes == ["gated", "gated", "bypassed"]
    assert [(landing["base"], landing["commit"]) for landing in audit.landings[:2]] == [
        (validation, stray),
        (merge, validation),
    ]


def test_the_span_that_is_proposed_holds_the_claimed_work_and_no_more(team):
    builder = with_a_fix(team)
    direct(builder, {"src/other.txt": "x\n"})  # Place 1.
    land(builder, "fix")  # The work, the claims and the validation: places 2, 3 and 4.
    repo = Repository(str(builder.path))
    mainline = Mainline(repo, resolve_range(repo))

    [span] = proposed_spans(mainline, anchor=mainline.commit_at(4), last=4)

    assert (span.first, span.last, span.is_exact) == (2, 4, True)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WAYS)
def test_a_bypass_next_to_a_landing_on_the_same_file_is_blamed_alone(team, how):
    builder = with_a_fix_of_two_commits(team)
    before = direct(builder, app(n20="twenty"))
    land(builder, "fix", how)
    after = direct(builder, app(n3="three", n20="twenty", n30="thirty"))

    audit = Audited(builder)

    assert audit.outcomes == ["bypassed", "gated", "bypassed"]
    assert audit.blamed == {before, after}


@pytest.mark.parametrize("files", [{"src/other.txt": "x\n"}, app(n3="three", n30="thirty")])
def test_a_commit_slipped_in_before_the_validation_is_blamed_alone(team, files):
    builder = with_a_fix(team)
    builder.branch("slipped", "fix~1")
    builder.acting_as("admin").commit(files)
    slipped = head(builder)
    builder.git("cherry-pick", "fix")
    publish(builder)

    audit = Audited(builder)

    assert sorted(audit.outcomes) == ["bypassed", "gated"]
    assert audit.blamed == {slipped}


@pytest.mark.slow
def test_a_bypass_that_was_taken_back_is_still_seen(team):
    builder = with_a_fix(team)
    first = direct(builder, {"src/debug.txt": "on\n"})
    second = direct(builder, {"src/debug.txt": None})
    land(builder, "fix")

    assert Audited(builder).blamed == {first, second}


@pytest.mark.slow
def test_what_a_builder_took_back_on_the_branch_is_no_bypass(team):
    builder = team.found().branch("fix")
    builder.commit({"src/debug.txt": "on\n"})
    builder.commit({"src/debug.txt": None})
    builder.commit(app(n3="three"))
    claim(builder)
    review(builder)
    publish(builder)

    assert outcomes(builder) == ["gated"]


@pytest.mark.slow
def test_review_rounds_and_an_edit_after_validation_are_one_landing(team):
    builder = with_a_claim_of_two_commits(team)
    builder.acting_as("reviewer").run("finding", "Line 4 is left as it was.", "--evidence", "src/app.txt:4")
    for lines in ({"n4": "four"}, {"n4": "four", "n5": "five"}):
        builder.commit(app(n3="three", **lines))
        builder.run("claim", f"Now spells out {len(lines) + 1} numbers.")
        review(builder)
    publish(builder)

    assert outcomes(builder) == ["gated"]


@pytest.mark.slow
def test_work_that_a_rebase_moved_behind_its_records_is_no_bypass(team):
    builder = with_a_fix(team)
    builder.branch("reordered", "main")
    builder.git("cherry-pick", "fix~1", "fix", "fix~2")
    publish(builder)

    assert outcomes(builder) == ["gated"]
    assert outcomes(builder, "HEAD~1..") == ["gated"]


@once
def with_a_stack(team):
    """The branch `stack` has a second finished stream on top of the branch `fix`."""
    builder = with_a_fix(team).branch("stack")
    builder.run("start", "execution", "--title", "Spell out nine", "--reason", "It is one line.")
    builder.commit(app(n3="three", n9="nine"))
    builder.run("claim", "Spells out nine.")
    review(builder)
    return builder


@pytest.mark.slow
@pytest.mark.parametrize(("lower_is_validated_last", "landings"), [(False, 2), (True, 1)])
def test_a_stack_lands_on_a_base_that_has_moved(team, lower_is_validated_last, landings):
    builder = with_a_stack(team)
    [lower] = [folder.name for folder in builder.records("adds-fix-*")]
    if lower_is_validated_last:
        builder.git("rebase", "-q", "--onto", "fix~1", "fix")
        builder.git("cherry-pick", "fix")
    bypass = direct(builder, app(n30="thirty"))
    land(builder, "stack")

    audit = Audited(builder)

    assert audit.blamed == {bypass}
    assert audit.outcomes == ["bypassed"] + ["gated"] * landings
    assert any(lower in landing["streams"] for landing in audit.landings)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WAYS[:3])
def test_landing_before_validation_is_one_bypass(team, how):
    builder = with_a_claim_of_two_commits(team)
    land(builder, "fix", how)

    audit = Audited(builder)

    assert (audit.outcomes, audit.newest_rules) == (["bypassed"], ["unfinished-stream"])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WAYS[:3])
def test_work_altered_after_validation_is_a_bypass(team, how):
    builder = with_a_fix(team)
    builder.branch("altered", "main")
    builder.commit(app(n3="something else"))
    builder.git("cherry-pick", "fix~1", "fix")
    land(builder, "altered", how)

    audit = Audited(builder)

    assert (audit.outcomes, audit.newest_rules) == (["bypassed"], ["stale-validation"])


@pytest.mark.slow
def test_a_stream_whose_validated_edit_of_one_file_never_landed_is_not_called_lawful(team):
    builder = team.found()
    small_fix(builder, "fix", {"src/a.txt": "a\n", "src/b.txt": "b\n"})
    builder.branch("altered", "main")
    builder.commit({"src/a.txt": "a\n"})
    builder.commit({"src/b.txt": "something else\n"})
    builder.git("cherry-pick", "fix~1", "fix")
    publish(builder)

    assert outcomes(builder) == ["bypassed"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("proof", ["a forge made the merge", "another stream landed since"])
def test_a_validation_after_the_fact_does_not_excuse_a_bypass(team, proof):
    builder = with_two_fixes(team)
    builder.git("branch", "early", "fix~1")
    if proof == "a forge made the merge":
        early = land(builder, "early", "merge", "Merge pull request #7 from builder/early")
    else:
        early = land(builder, "early", "fast-forward")
        land(builder, "other")
    builder.git("cherry-pick", "fix")
    publish(builder)

    assert [landing["commit"] for landing in Audited(builder).bypasses] == [early]


@pytest.mark.slow
def test_a_plan_that_merged_first_is_no_bypass(team):
    builder = team.found()
    builder.branch("retry")
    builder.plan()
    land(builder, "retry", "fast-forward")
    bypass = direct(builder, {"src/other.txt": "x\n"})
    builder.branch("work")
    builder.commit(app(n3="retry"))
    [stream] = builder.records("retry-uploads-*")
    builder.run("claim", "Retries an upload that timed out.", "--stream", stream.name)
    review(builder)
    publish(builder)

    audit = Audited(builder)

    assert audit.outcomes == ["exempt", "bypassed", "gated"]
    assert audit.blamed == {bypass}


@pytest.mark.slow
def test_a_pull_that_merges_keeps_the_landings_before_it_apart(team):
    builder = with_a_landed_fix(team)
    other = team.clone("other")
    other.commit({"docs/note.md": "Note\n"})
    bypass = direct(builder, {"src/other.txt": "x\n"})
    builder.push()
    other.git("pull", "-q", "--no-rebase", "--no-edit")
    publish(other)

    audit = Audited(other)

    assert audit.outcomes == ["gated", "bypassed", "exempt"]
    assert audit.blamed == {bypass}


@once
def with_a_claim_behind_main(team):
    """The branch `fix` is claimed and checked out, and another stream has landed since."""
    builder = with_a_claim_of_two_commits(team)
    small_fix(builder, "other")
    land(builder, "other", "fast-forward")
    builder.git("switch", "-q", "fix")
    return builder


@pytest.mark.slow
@pytest.mark.parametrize("subject", ["Merge branch 'main' into fix", "merge main", "Catch up"])
def test_a_branch_that_took_in_main_before_its_validation_is_no_bypass(team, subject):
    builder = with_a_claim_behind_main(team)
    builder.git("merge", "-q", "-m", subject, "main")
    review(builder)
    publish(builder)

    report = builder.run("report", "--format", "json").json

    assert {outcome for outcome, number in report["landings"].items() if number} == {"gated", "exempt"}
    assert report["landings"]["exempt"] == 1  # The commit that brought the policy.
    assert [stream["state"] for stream in report["streams"]] == ["gated", "gated"]


@pytest.mark.slow
def test_a_landing_that_a_shallow_clone_cuts_is_not_called_a_bypass(team):
    with_a_fix_of_two_commits(team).push("origin", "fix:main")

    assert team.clone("cut", "main", "--depth", "4").attempt("audit", "HEAD~1..").status == 2
    assert outcomes(team.clone("whole", "main", "--depth", "5"), "HEAD~1..") == ["gated"]


@pytest.mark.slow
def test_a_revert_in_several_commits_is_one_landing_and_half_of_one_is_a_bypass(team):
    builder = with_planned_work_landed(team)
    builder.git("branch", "half")
    builder.git("revert", "--no-edit", "HEAD~5..HEAD")
    publish(builder)
    builder.git("switch", "-q", "half")
    builder.git("revert", "--no-edit", "HEAD~2")

    assert outcomes(builder) == ["gated", "reverted"]
    assert outcomes(builder, "half") == ["gated", "bypassed"]


@pytest.mark.slow
def test_a_backport_in_several_commits_is_one_landing(team):
    builder = team.found(POLICY + "protect: [main, release/*]\n")
    builder.branch("release/1").push()
    planned(builder, "retry")
    land(builder, "retry", "fast-forward")
    builder.git("switch", "-q", "release/1")
    builder.commit({"src/x.txt": "x\n"})
    builder.git("cherry-pick", "-x", "main~3", "main~2")

    audit = Audited(builder, "release/1")

    assert audit.outcomes == ["bypassed", "gated"]
    assert len(audit.landings[0]["commits"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_mix_of_landings_blames_the_bypasses_and_nothing_else(team, seed):
    chance, builder = random.Random(seed), team.found(BOT_POLICY)
    lines = [f"line {number}" for number in chance.sample(range(2, 40, 3), 12)]
    names = [f"fix{number}" for number in range(4)]
    for name in names:
        builder.branch(name, "origin/main")
        for _ in range(chance.randint(1, 2)):
            builder.edit(lines.pop(), f"{name} {len(lines)}")
        claim(builder)
        review(builder)
    builder.git("switch", "-q", "main")
    expected, bypasses = [], set()
    for name in names:
        for outcome in chance.sample(["bypassed", "routine", "exempt"], chance.randint(0, 3)):
            expected.append(outcome)
            if outcome == "bypassed":
                builder.edit(lines.pop(), f"unreviewed {name}")
                bypasses.add(head(builder))
            else:
                direct(builder, {"deps.lock" if outcome == "routine" else "docs/a.md": name}, "bot")
        land(builder, name, chance.choice(WAYS))
        expected.append("gated")

    audit = Audited(builder)

    assert audit.outcomes == expected
    assert audit.blamed == bypasses
