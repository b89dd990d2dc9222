"""What people do with git anyway, and needs no command: backports, stacks, renames, amends and force."""

import pytest

from tests.team import APP, PLAN, POLICY, Clone, once

RELEASES = POLICY + 'wip: ["*"]\nprotect: [main, release/*]\n'
READ = "Read the diff, and ran an upload."
pytestmark = pytest.mark.usefixtures("warm_hooks")


def reviewed(builder, *flags):
    builder.run("claim", "Uploads are retried on a timeout.", *flags)
    builder.acting_as("reviewer").run("accept", READ)


@once
def fixed_on_main(team, *flags):
    builder = team.found(RELEASES)
    builder.push("origin", "main:refs/heads/release/1")
    builder.edit("line 35", "newer than the release")
    reviewed(builder)
    builder.push()
    builder.branch("fix").commit(
        {
            "src/app.txt": (builder.path / "src/app.txt").read_text().replace("line 5\n", "retry\n"),
            "src/new": "x\n",
        }
    )
    reviewed(builder, *flags)
    builder.push("origin", "HEAD:main")
    builder.git("tag", "picked", "HEAD^" if flags else "HEAD^^")
    builder.git("switch", "-q", "release/1")
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("flags", [(), ("--amend",)])
def test_a_landed_fix_is_cherry_picked_to_a_release_past_the_server(team, flags):
    builder = fixed_on_main(team, *flags)
    Clone(team.remote, "server").run("install", "--server")
    builder.git("cherry-pick", "-x", "picked")
    assert "Backport of uploads-are-retried" in builder.run("gate").out
    builder.push()
    assert builder.run("audit", "origin/release/1", "--format", "json").json["counts"]["gated"] == 1
    builder.git("revert", "--no-edit", "HEAD")
    builder.push("origin", "HEAD:refs/heads/backup")
    assert builder.gate().warnings == {"reverted-stream"}
    builder.push()


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("flags", [(), ("--amend",)])
@pytest.mark.parametrize("how", ["edited", "with more", "in part", "reverted on main", "never landed"])
def test_any_other_cherry_pick_is_refused(team, flags, how):
    builder = fixed_on_main(team, *flags)
    if how == "reverted on main":
        builder.git("switch", "-q", "fix")
        builder.commit(
            {
                "src/app.txt": (builder.path / "src/app.txt").read_text().replace("retry\n", "line 5\n"),
                "src/new": None,
            }
        )
        builder.push("origin", "HEAD:main")
        builder.git("switch", "-q", "release/1")
    if how == "never landed":
        builder.push("--force", "origin", "main:main", "fix")
    builder.git("cherry-pick", "-x", "picked")
    if how in ("edited", "with more"):
        builder.edit(*(("retry", "retry!") if how == "edited" else ("line 20", "more")))
    if how == "in part":
        builder.commit({"src/new": None})
    assert builder.gate().errors == {
        "unfinished-stream" if how == "never landed" and flags else "uncovered-change"
    }
    reviewed(builder)
    assert builder.gate().status == 0


@once
def landed_in_two_rounds(team, is_planned):
    """Each round's claims are in the commit of its work."""
    builder = team.found(RELEASES)
    builder.push("origin", "main:refs/heads/release/1")
    builder.branch("fix")
    if is_planned:
        builder.plan()
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are retried.", "--amend")
    builder.git("tag", "first")
    builder.acting_as("reviewer").run("finding", "It has no cap.", "--at", "src/app.txt:5")
    builder.edit("line 20", "cap")
    builder.run("claim", "The wait is capped.", "--amend")
    builder.git("tag", "second")
    builder.acting_as("reviewer").run("accept", READ)
    builder.push("origin", "HEAD:main")
    builder.run("install")
    return builder


@pytest.mark.slow
@pytest.mark.parametrize("is_planned", [False, True])
@pytest.mark.parametrize(
    ("branch", "command", "outcome"),
    [
        ("release/1", "cherry-pick -x first second", "gated"),
        ("main", "revert --no-edit second first", "reverted"),
    ],
)
def test_commits_that_hold_their_claims_are_picked_and_reverted_like_any(
    team, is_planned, branch, command, outcome
):
    builder = landed_in_two_rounds(team, is_planned)
    builder.git("switch", "-qC", branch, f"origin/{branch}")
    builder.git(*command.split())
    assert builder.shell("git push -q origin HEAD^:" + branch).status == 1
    builder.push()

    assert builder.run("check", "--format", "json").json["problems"] == []
    assert builder.run("brief", "--all", "--format", "json").json["streams"] == []
    assert builder.run("audit", branch, "--format", "json").json["landings"][0]["outcome"] == outcome
    builder.branch("next").edit("line 30", "more")
    reviewed(builder)
    assert builder.gate().status == 0


@once
def three_validated_hunks(team):
    builder = team.found().branch("retry")
    builder.commit({"src/app.txt": _with_retries(5, 15, 25)})
    reviewed(builder)
    return builder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base_makes", "dropped", "passes"),
    [
        ([15], None, True),
        ([5, 25], None, True),
        ([5, 15, 25], None, True),
        ([], 15, False),
        ([15], 25, False),
    ],
)
def test_a_validation_survives_the_base_making_some_of_its_hunks(team, base_makes, dropped, passes):
    builder = three_validated_hunks(team)
    builder.git("switch", "-q", "main")
    for done in range(len(base_makes) + 1):
        builder.commit({"src/app.txt": _with_retries(*base_makes[:done]).replace("line 35", "theirs")})
    builder.push()
    builder.git("rebase", "-q", "main", "retry")
    if dropped:
        builder.edit(f"retry {dropped}", f"line {dropped}")
    builder.push()

    for clone in (builder, team.clone("newcomer", "retry")):
        assert clone.gate().errors == (set() if passes else {"stale-validation"})
    if passes:
        assert "after the claims" not in builder.run("brief").out


def _with_retries(*numbers):
    return "".join(f"retry {n}\n" if n in numbers else line for n, line in enumerate(APP.splitlines(True), 1))


@once
def parent(team):
    builder = team.found(RELEASES).branch("parent")
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are retried.")
    builder.push()
    return builder


@pytest.mark.slow
def test_a_claim_on_a_branch_cut_from_a_claimed_one_begins_a_stack(team):
    builder = parent(team).branch("child")
    builder.edit("line 20", "cap")
    assert "stacked on uploads-are-retried" in builder.run("claim", "The wait is capped.").out
    builder.push()
    reviewer = team.clone("reviewer")
    assert "+retry" not in reviewer.review("child", above=READ).page
    reviewer.review("parent", above=READ)
    reviewer.git("merge", "-q", "--squash", "origin/parent")
    reviewer.git("commit", "-qm", "Retry")
    reviewer.push()

    builder.pull()
    builder.git("fetch", "-q")
    builder.git("rebase", "-q", "--onto", "origin/main", "parent")
    assert builder.gate().status == 0


@pytest.mark.parametrize("how", ["renamed", "named", "answered"])
def test_the_stream_goes_on_where_that_is_meant(team, how):
    builder = parent(team)
    name = builder.records()[0].parts[-3]
    if how == "answered":
        builder.acting_as("reviewer").run("finding", "It has no cap.", "--at", "src/app.txt:5")
    builder.git(*(("branch", "-m", "better") if how == "renamed" else ("switch", "-qc", "better")))
    builder.edit("line 20", "cap")
    flags = {"renamed": [], "named": ["--stream", name], "answered": ["--answer", "F1=It has one."]}[how]
    assert builder.run("claim", "The wait is capped.", *flags, "--format", "json").json["stream"] == name


def test_code_that_is_amended_into_a_record_commit_is_warned_of_once(team):
    builder = parent(team)
    builder.run("install")
    builder.write({"src/new": "x\n"})
    builder.git("add", "src")
    builder.git("commit", "-q", "--amend", "--no-edit")
    [warning] = builder.gate("--for", "push").json["problems"]

    assert "buried-change  src/new" in builder.shell("git push -q --force").err
    builder.edit("line 9", "more")
    assert builder.shell("git push -q").text == ""
    builder.git("reset", "-q", "--hard", "HEAD^")
    builder.paste(warning["fix"])
    assert builder.gate("--for", "push").warnings == set()


@once
def approved_on_the_remote(team):
    builder = parent(team)
    builder.run("install")
    team.clone("reviewer").review("parent", above=READ)
    return builder


@pytest.mark.slow
@pytest.mark.parametrize("has_pulled", [False, True])
def test_a_forced_push_that_drops_an_approval_says_so_and_it_can_be_brought_back(team, has_pulled):
    builder = approved_on_the_remote(team)
    if has_pulled:
        builder.pull()
    builder.git("rebase", "-q", "--force-rebase", "--ignore-date", "--signoff", "main")

    said = builder.shell("git push -q --force").err
    assert ("drops the approval of reviewer@example.com" in said) == (not has_pulled)
    if not has_pulled:
        builder.paste(said.strip().splitlines()[-1])
    assert builder.gate().status == 0


@pytest.mark.slow
def test_a_verdict_is_printed_once_and_a_late_plan_only_when_it_is_new(team):
    builder = team.found(RELEASES).branch("late")
    builder.run("install")
    Clone(team.remote, "server").run("install", "--server")
    builder.edit("line 5", "retry")
    builder.plan()
    first = builder.shell("git push -qu origin late").err
    assert (first.count("passes"), first.count("warning: late-plan")) == (1, 1)
    builder.run("claim", "Uploads are retried on a timeout.")
    assert builder.shell("git push -q").text == ""


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("operators", "who"),
    [
        ("operator@example.com", "operator@example.com"),
        ('"*"', "anyone"),
        ("", "an operator, of whom there is none,"),
    ],
)
def test_a_refused_push_to_a_protected_branch_says_who_may_override(team, operators, who):
    builder = team.found(f"format: 2\noperators: [{operators}]\n")
    builder.run("install")
    builder.edit("line 5", "retry")
    assert f"{who} may run `sessionkit override`" in builder.shell("git push").err
    assert "override" not in builder.shell("git push origin HEAD:refs/heads/other").err
    why = ["--reason", "Every card payment fails.", "--risk", "Nobody else has read it."]
    assert builder.attempt("override", "--collapse", "planning:validation", *why).status == (who != "anyone")


@once
def planned_with_a_named_test(team):
    builder = team.found().branch("retry")
    builder.plan(PLAN.replace("grep -q retry src/app.txt", "sh ./t/test_a.sh::cap"))
    return builder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("path", "is_in_scope"), [("t/test_a.sh", True), ("t/test_a.sh.bak", False), ("test_a.sh", False)]
)
def test_a_file_that_a_check_names_is_in_scope(team, path, is_in_scope):
    builder = planned_with_a_named_test(team)
    builder.commit({path: "exit 0\n"})
    assert builder.attempt("claim", "It has a test.").status == (not is_in_scope)
