import json
import random
import shlex
import shutil
import sys
from unittest.mock import ANY

import pytest

from sessionkit.audit.trail import PastChange, Trail
from sessionkit.gate.change import Change
from sessionkit.git.repository import Repository
from tests.audit.landings import (
    BOT_POLICY,
    audited,
    blamed,
    claim,
    direct,
    head,
    hotfix,
    land,
    outcomes,
    planned,
    review,
    small_fix,
)
from tests.team import APP, PLAN, POLICY

WAYS = ("merge", "squash", "rebase", "update")


def app(**lines):
    """src/app.txt with some lines replaced, as in app(n3="three")."""
    text = APP
    for number, new in lines.items():
        text = text.replace(f"line {number[1:]}\n", f"{new}\n")
    return {"src/app.txt": text}


def test_each_kind_of_landing_is_named(team):
    builder = team.found(BOT_POLICY)
    planned(builder, "retry")
    merge = land(builder, "retry", "merge")
    small_fix(builder, "typo")
    land(builder, "typo")
    hotfix(builder, "outage")
    land(builder, "outage", "squash")
    direct(builder, {"deps.lock": "1.2\n"}, "bot")
    builder.git("revert", "--no-edit", "-m", "1", merge)
    direct(builder, {"docs/guide.md": "Guide\n"})
    bypass = direct(builder, {"deps.lock": "1.3\n"})

    assert outcomes(builder) == [
        "gated",
        "skipped",
        "overridden",
        "routine",
        "reverted",
        "exempt",
        "bypassed",
    ]
    newest, _, revert, _, _, typo, retry, _ = audited(builder)["landings"]
    assert (newest["commits"], newest["by"]) == ([bypass], ["admin@example.com"])
    assert [(each["rule"], each["path"]) for each in newest["problems"]] == [
        ("uncovered-change", "deps.lock")
    ]
    assert (retry["by"], retry["commit"]) == (["maintainer@example.com"], merge)
    assert retry["authors"] == ["builder@example.com"]
    assert revert["reverted"] == retry["streams"]
    assert (typo["by"], len(typo["commits"])) == (["builder@example.com"], 3)
    assert typo["skipped"] == ["exploration", "planning"]


def test_the_text_says_who_when_and_why(team):
    builder = team.found()
    admin = builder.acting_as("admin", GIT_COMMITTER_DATE="2026-03-04T05:06:07+02:00")
    admin.commit({"src/x.txt": "x\n"}, "Quick \x1b[2Jfix")
    builder.push()
    commit = head(builder)[:10]

    outcome = builder.attempt("audit", "HEAD~1..")

    assert outcome.status == 1
    assert outcome.out == (
        f"bypassed    {commit}  2026-03-04 03:06Z  admin@example.com  Quick \\x1b[2Jfix\n"
        "            uncovered-change: src/x.txt was changed, and no stream covers it.\n"
        "\n"
        "1 landing on main (HEAD~1..): 1 bypassed.\n"
    )


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WAYS)
def test_a_bypass_next_to_a_landing_on_the_same_file_is_blamed_alone(team, how):
    builder = team.found()
    builder.branch("fix")
    builder.commit(app(n3="draft"))
    builder.commit(app(n3="three"))
    claim(builder)
    review(builder)
    before = direct(builder, app(n20="twenty"))
    land(builder, "fix", how)
    after = direct(builder, app(n3="three", n20="twenty", n30="thirty"))

    assert outcomes(builder) == ["bypassed", "skipped", "bypassed"]
    assert blamed(builder) == {before, after}


@pytest.mark.parametrize("files", [{"src/other.txt": "x\n"}, app(n3="three", n30="thirty")])
def test_a_commit_slipped_in_before_the_validation_is_blamed_alone(team, files):
    builder = team.found()
    small_fix(builder, "fix", app(n3="three"))
    builder.git("reset", "-q", "--hard", "HEAD~1")
    validation = builder.git("rev-parse", "ORIG_HEAD")
    builder.acting_as("admin").commit(files)
    slipped = head(builder)
    builder.git("cherry-pick", validation)
    land(builder, "fix")

    assert sorted(outcomes(builder)) == ["bypassed", "skipped"]
    assert blamed(builder) == {slipped}


def test_a_bypass_that_was_taken_back_is_still_seen(team):
    builder = team.found()
    first = direct(builder, {"src/debug.txt": "on\n"})
    second = direct(builder, {"src/debug.txt": None})
    small_fix(builder, "fix")
    land(builder, "fix")

    assert blamed(builder) == {first, second}


def test_what_a_builder_took_back_on_the_branch_is_no_bypass(team):
    builder = team.found()
    builder.branch("fix")
    builder.commit({"src/debug.txt": "on\n"})
    builder.commit({"src/debug.txt": None})
    builder.commit(app(n3="three"))
    claim(builder)
    review(builder)
    land(builder, "fix")

    assert outcomes(builder) == ["skipped"]


def test_review_rounds_and_an_edit_after_validation_are_one_landing(team):
    builder = team.found()
    builder.branch("fix")
    builder.commit(app(n3="three"))
    claim(builder)
    builder.acting_as("reviewer").run("finding", "Line 4 is left as it was.", "--evidence", "src/app.txt:4")
    for lines in ({"n4": "four"}, {"n4": "four", "n5": "five"}):
        builder.commit(app(n3="three", **lines))
        builder.run("claim", f"Now spells out {len(lines) + 1} numbers.")
        review(builder)
    land(builder, "fix")

    assert outcomes(builder) == ["skipped"]


def test_work_that_a_rebase_moved_behind_its_records_is_no_bypass(team):
    builder = team.found()
    small_fix(builder, "fix")
    builder.branch("reordered", "main")
    builder.git("cherry-pick", "fix~1", "fix", "fix~2")
    land(builder, "reordered")

    assert outcomes(builder) == ["skipped"]
    assert outcomes(builder, "HEAD~1..") == ["skipped"]


@pytest.mark.slow
@pytest.mark.parametrize("lower_is_validated_last", [False, True])
def test_a_stack_lands_on_a_base_that_has_moved(team, lower_is_validated_last):
    builder = team.found()
    builder.branch("stack")
    builder.commit(app(n3="three"))
    claim(builder, "Spells out three.")
    lower = builder.records("stream.yaml")[0].parent.name
    review(builder)
    validation = head(builder)
    builder.run("start", "execution", "--title", "Spell out nine", "--reason", "It is one line.")
    builder.commit(app(n3="three", n9="nine"))
    builder.run("claim", "Spells out nine.")
    review(builder)
    if lower_is_validated_last:
        builder.git("rebase", "-q", "--onto", f"{validation}~1", validation)
        builder.git("cherry-pick", validation)
    bypass = direct(builder, app(n30="thirty"))
    land(builder, "stack")

    assert blamed(builder) == {bypass}
    assert outcomes(builder) == ["bypassed", "skipped", "skipped"][: 2 if lower_is_validated_last else 3]
    assert any(lower in each["streams"] for each in audited(builder)["landings"])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WAYS[:3])
def test_landing_before_validation_is_one_bypass(team, how):
    builder = team.found()
    builder.branch("fix")
    builder.commit(app(n3="three"))
    builder.commit(app(n3="three", n4="four"))
    claim(builder)
    land(builder, "fix", how)

    assert outcomes(builder) == ["bypassed"]
    assert [each["rule"] for each in audited(builder)["landings"][0]["problems"]] == ["unfinished-stream"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", WAYS[:3])
def test_work_altered_after_validation_is_a_bypass(team, how):
    builder = team.found()
    small_fix(builder, "fix", app(n3="three"))
    builder.branch("altered", "main")
    builder.commit(app(n3="something else"))
    builder.git("cherry-pick", "fix~1", "fix")
    land(builder, "altered", how)

    assert outcomes(builder) == ["bypassed"]
    assert [each["rule"] for each in audited(builder)["landings"][0]["problems"]] == ["stale-validation"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("proof", ["a forge made the merge", "another stream landed since"])
def test_a_validation_after_the_fact_does_not_excuse_a_bypass(team, proof):
    builder = team.found()
    small_fix(builder, "other")
    small_fix(builder, "fix")
    builder.git("branch", "early", "fix~1")
    if proof == "a forge made the merge":
        early = land(builder, "early", "merge", "Merge pull request #7 from builder/early")
    else:
        early = land(builder, "early")
        land(builder, "other")
    builder.git("cherry-pick", "fix")
    builder.push()

    assert [each["commit"] for each in audited(builder)["landings"] if each["outcome"] == "bypassed"] == [
        early
    ]


def test_a_plan_that_merged_first_is_no_bypass(team):
    builder = team.found()
    builder.branch("retry")
    builder.plan()
    land(builder, "retry")
    bypass = direct(builder, {"src/other.txt": "x\n"})
    builder.branch("work")
    builder.commit(app(n3="retry"))
    stream = builder.records("stream.yaml")[0].parent.name
    builder.run("claim", "Retries an upload that timed out.", "--stream", stream)
    review(builder)
    land(builder, "work")

    assert outcomes(builder) == ["exempt", "bypassed", "gated"]
    assert blamed(builder) == {bypass}


def test_a_pull_that_merges_keeps_the_landings_before_it_apart(team):
    builder = team.found()
    other = team.clone("other")
    other.commit({"docs/note.md": "Note\n"})
    small_fix(builder, "fix")
    land(builder, "fix")
    bypass = direct(builder, {"src/other.txt": "x\n"})
    other.git("pull", "-q", "--no-rebase", "--no-edit")
    other.push()

    assert outcomes(other) == ["skipped", "bypassed", "exempt"]
    assert blamed(other) == {bypass}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("subject", ["Merge branch 'main' into fix", "merge main", "Catch up"])
def test_a_branch_that_took_in_main_before_its_validation_is_no_bypass(team, subject):
    builder = team.found()
    builder.branch("fix")
    builder.commit(app(n3="three"))
    claim(builder)
    small_fix(builder, "other")
    land(builder, "other")
    builder.git("switch", "-q", "fix")
    builder.git("merge", "-q", "-m", subject, "main")
    review(builder)
    land(builder, "fix", "fast-forward")

    assert set(outcomes(builder)) == {"skipped"}
    assert [each["state"] for each in builder.run("report", "--format", "json").json["streams"]] == [
        "skipped"
    ] * 2


def test_another_protected_branch_is_mentioned_and_audited_by_name(team):
    builder = team.found(POLICY + "protect: [main, release/*]\n")
    builder.branch("release/1").push()
    small_fix(builder, "fix")
    land(builder, "fix")
    builder.git("switch", "-q", "release/1")
    builder.git("cherry-pick", "main~3..main")
    builder.commit({"src/x.txt": "x\n"})
    builder.push()

    assert "Also protected, and audited when named: release/1" in builder.run("audit").out
    assert outcomes(builder, "origin/release/1") == ["skipped", "bypassed"]


def test_a_landing_that_a_shallow_clone_cuts_is_not_called_a_bypass(team):
    builder = team.found()
    builder.branch("fix")
    builder.commit(app(n3="draft"))
    builder.commit(app(n3="three"))
    claim(builder)
    review(builder)
    land(builder, "fix")

    assert team.clone("cut", "main", "--depth", "4").attempt("audit", "HEAD~1..").status == 2
    assert outcomes(team.clone("whole", "main", "--depth", "5"), "HEAD~1..") == ["skipped"]


def test_a_revert_in_several_commits_is_one_landing_and_half_of_one_is_a_bypass(team):
    builder = team.found()
    start = head(builder)
    planned(builder, "retry")
    land(builder, "retry")
    builder.git("branch", "half")
    builder.git("revert", "--no-edit", f"{start}..HEAD")
    builder.push()
    builder.git("switch", "-q", "half")
    builder.git("revert", "--no-edit", "HEAD~2")

    assert outcomes(builder) == ["gated", "reverted"]
    assert outcomes(builder, "half") == ["gated", "bypassed"]


def test_a_revert_that_keeps_the_records_is_known_from_any_range(team):
    builder = team.found()
    small_fix(builder, "fix")
    land(builder, "fix")
    builder.git("revert", "--no-edit", "HEAD~2")
    builder.push()

    assert outcomes(builder) == ["skipped", "reverted"]
    assert outcomes(builder, "HEAD~1..") == ["reverted"]


def test_each_landing_is_judged_by_the_policy_of_its_day(team):
    builder = team.found()
    direct(builder, {"docs/a.md": "a\n"})
    small_fix(builder, "stricter", {".sessionkit/policy.yaml": "format: 1\n"})
    land(builder, "stricter")
    direct(builder, {"docs/b.md": "b\n"})
    direct(builder, {".sessionkit/policy.yaml": "format: 1\nexempt: ['**']\n", "src/x.txt": "x\n"})
    direct(builder, {"src/y.txt": "y\n"})

    assert outcomes(builder) == ["exempt", "skipped", "bypassed", "bypassed", "exempt"]


def test_history_before_the_first_policy_is_not_judged(team):
    builder = team.found(policy=None)
    direct(builder, {"src/a.txt": "a\n"})
    assert "No policy has landed on main" in builder.attempt("audit").err
    direct(builder, {".sessionkit/policy.yaml": POLICY, "src/b.txt": "b\n"})

    found = audited(builder)

    assert found["commits_before_policy"] == 2
    assert [(each["outcome"], each["exemption"]) for each in found["landings"]] == [("exempt", "no-policy")]


def test_removing_the_policy_or_editing_a_landed_record_is_the_bypass(team):
    builder = team.found()
    small_fix(builder, "fix")
    land(builder, "fix")
    [record] = builder.records("*-claims-*.yaml")
    edited = direct(
        builder, {str(record.relative_to(builder.path)): record.read_text().replace("Adds", "Drops")}
    )
    removed = direct(builder, {".sessionkit/policy.yaml": None})
    direct(builder, {"src/x.txt": "x\n"})

    assert blamed(builder) == {edited, removed}


@pytest.mark.parametrize("setting", ["enforce: warn", "rules: {uncovered-change: warning}"])
def test_what_the_policy_only_warned_of_is_listed_and_is_no_bypass(team, setting):
    builder = team.found(f"{POLICY}{setting}\n")
    direct(builder, {"src/x.txt": "x\n"})

    newest = audited(builder)["landings"][0]

    assert (newest["outcome"], newest["problems"][0]["rule"]) == ("warned", "uncovered-change")


def test_a_range_that_cuts_a_landing_shows_it_whole(team):
    builder = team.found()
    bypass = direct(builder, {"src/x.txt": "x\n"})
    planned(builder, "retry")
    land(builder, "retry")

    assert outcomes(builder, "HEAD~3..HEAD~2") == ["gated"]
    assert outcomes(builder, f"{bypass}..") == ["gated"]
    assert outcomes(builder, bypass) == ["bypassed"]
    assert outcomes(builder, "HEAD..") == []


def test_only_what_reached_the_remote_is_audited(team):
    builder = team.found()
    builder.commit({"src/x.txt": "x\n"})

    assert outcomes(builder) == []
    assert outcomes(builder, "main") == ["bypassed"]


def test_an_override_is_listed_until_someone_else_reviews_it(team):
    builder = team.found()
    hotfix(builder, "outage")
    [before_landing] = audited(builder)["awaiting_review"]
    land(builder, "outage", "squash")
    direct(builder, {"docs/a.md": "a\n"})

    assert audited(builder, "HEAD~1..")["awaiting_review"] == [before_landing]
    command = builder.run("audit").out.partition("Someone else runs: ")[2].splitlines()[0]
    builder.acting_as("reviewer").paste(command)
    builder.push()
    assert audited(builder)["awaiting_review"] == []
    assert outcomes(builder) == ["overridden", "exempt", "exempt"]


def test_no_command_is_run(team, tmp_path):
    mark = tmp_path / "ran"
    builder = team.found(f"{POLICY}checkers: [{{name: tests, run: touch {mark}}}]\n")
    builder.branch("retry")
    builder.plan(PLAN.replace("grep -q retry src/app.txt", f"touch {mark}"))
    builder.commit(app(n3="retry"))
    builder.run("claim", "Retries an upload that timed out.")
    review(builder)
    land(builder, "retry")
    mark.unlink(missing_ok=True)

    assert outcomes(builder) == ["gated"]
    builder.run("report")
    assert not mark.exists()


def test_a_path_that_is_not_utf_8_is_audited_alike_the_second_time(team):
    builder = team.found()
    direct(builder, {"src/caf\udce9.txt": "x\n"})
    direct(builder, {"docs/a.md": "a\n"})
    assert audited(builder) == audited(builder)
    assert outcomes(builder) == ["bypassed", "exempt"]


def test_a_shallow_clone_is_not_passed_and_a_bare_one_is_audited(team):
    builder = team.found()
    direct(builder, {"src/x.txt": "x\n"})
    direct(builder, {"docs/a.md": "a\n"})
    shallow = team.clone("shallow", "main", "--depth", "2")

    outcome = shallow.attempt("audit")

    assert outcome.status == 2
    assert "git fetch --unshallow" in outcome.err
    assert outcomes(shallow, "HEAD~1..") == ["exempt"]
    assert outcomes(type(builder)(team.remote, "server")) == ["bypassed", "exempt"]


@pytest.mark.parametrize("span", ["nowhere", "nowhere..main", "main...main", "HEAD:src"])
def test_a_wrong_range_is_named(team, span):
    outcome = team.found().attempt("audit", span)

    assert outcome.status == 2
    assert span.partition("..")[0] in outcome.err
    assert "A range is REV" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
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
        expected.append("skipped")
        assert outcomes(builder) == expected  # Each goes on from the audit before.

    cold = audited(builder)

    assert outcomes(builder) == expected
    assert blamed(builder) == bypasses
    assert audited(builder) == cold
    report = builder.run("report", "--format", "json").json
    for stretch, cores in ((1, 2), (2, 2), (3, 2), (2, 1)):
        assert in_parts(builder, "audit", stretch, cores) == cold
        assert in_parts(builder, "report", stretch, cores) == report | {"generated_at": ANY}


def in_parts(clone, command, stretch, cores):
    """With no cache, and a history that is long for its stretches. A test's own process may not fork."""
    shutil.rmtree(clone.path / ".git/sessionkit/cache")
    script = (
        "import os, sys; from sessionkit.audit import trail; from sessionkit.cli.main import main; "
        f"trail._STRETCH = trail._LAST_STRETCH = {stretch}; os.sched_getaffinity = lambda _: range({cores}); "
        "sys.exit(main())"
    )
    return json.loads(clone.shell(shlex.join([sys.executable, "-c", script, command, "--format=json"])).out)


def test_the_trail_tells_the_gate_what_git_would(team):
    builder = team.found(files={".mailmap": "<builder@example.com> <old@example.com>\n"})
    planned(builder, "retry")
    small_fix(builder, "fix", app(n3="three"))
    land(builder, "retry")
    land(builder, "fix", "merge")
    builder.git("revert", "--no-edit", "-m", "1", "HEAD")
    builder.push()
    trail = Trail(Repository(str(builder.path)), None)

    def told(change):
        commits = sorted(change.commits, key=lambda commit: commit.id)
        return change.differences, commits, change.base_policy(), change.base_mailmap(), change.base_records()

    for start in range(1, len(trail.steps)):
        for end in (start + 1, len(trail.steps)):
            past = PastChange(trail, trail.links(start, end - 1))
            assert told(past) == told(Change(trail.repo, past.base, past.head, is_direct=True))


def test_what_an_older_release_let_through_as_exempt_is_warned_of_and_is_no_bypass(team):
    builder = team.found()
    direct(builder, {"docs/conf.py": "project = 1\n"})
    direct(builder, {"docs/conf.py": "project = 2\n", "src/new.txt": "new\n"})
    assert outcomes(builder) == ["warned", "bypassed"]
