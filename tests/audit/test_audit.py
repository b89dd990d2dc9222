"""What `audit` calls each landing, and which landings it looks at."""

import pytest

from sessionkit.audit import rulings
from sessionkit.audit.mainline import Mainline
from sessionkit.audit.past_changes import ClaimIndex
from sessionkit.audit.ranges import resolve_range
from sessionkit.git.repository import Repository
from tests.audit.landings import (
    BOT_POLICY,
    Audited,
    app,
    direct,
    hotfix,
    land,
    outcomes,
    planned,
    publish,
    review,
    small_fix,
    with_a_landed_fix,
    with_planned_work_landed,
    with_two_fixes,
)
from tests.team import PLAN, POLICY, Clone


def on_day(clone, time, files):
    """Commit to main with this commit time, and publish that."""
    clone.acting_as("admin", GIT_COMMITTER_DATE=time).commit(files)
    return publish(clone)


def test_each_kind_of_landing_is_named(team):
    builder = team.found(BOT_POLICY)
    planned(builder, "retry")
    merge = land(builder, "retry", "merge")
    small_fix(builder, "typo")
    land(builder, "typo", "fast-forward")
    hotfix(builder, "outage")
    land(builder, "outage", "squash")
    direct(builder, {"deps.lock": "1.2\n"}, "bot")
    builder.git("revert", "--no-edit", "-m", "1", merge)
    direct(builder, {"docs/guide.md": "Guide\n"})
    bypass = direct(builder, {"deps.lock": "1.3\n"})

    audit = Audited(builder)

    assert audit.outcomes == ["gated", "gated", "overridden", "routine", "reverted", "exempt", "bypassed"]
    newest, _, revert, _, _, typo, retry, _ = audit.landings
    assert (newest["commits"], newest["by"]) == ([bypass], ["admin@example.com"])
    assert [(problem["rule"], problem["path"]) for problem in newest["problems"]] == [
        ("uncovered-change", "deps.lock")
    ]
    assert (retry["by"], retry["commit"]) == (["maintainer@example.com"], merge)
    assert retry["authors"] == ["builder@example.com"]
    assert revert["reverted"] == retry["streams"]
    assert (typo["by"], len(typo["commits"])) == (["builder@example.com"], 3)
    assert (retry["skipped"], typo["skipped"]) == (["exploration"], ["exploration", "planning"])


def test_the_text_says_who_when_and_why(team):
    builder = team.found()
    admin = builder.acting_as("admin", GIT_COMMITTER_DATE="2026-03-04T05:06:07+02:00")
    admin.commit({"src/x.txt": "x\n"}, "Quick \x1b[2Jfix")
    commit = publish(builder)[:10]

    outcome = builder.attempt("audit", "HEAD~1..")

    assert outcome.status == 1
    assert outcome.out == (
        f"bypassed    {commit}  2026-03-04 03:06Z  admin@example.com  Quick \\x1b[2Jfix\n"
        "            uncovered-change: src/x.txt was changed, and no stream covers it.\n"
        "\n"
        "1 landing on main (HEAD~1..): 1 bypassed.\n"
    )


def test_validated_work_with_no_plan_is_reviewed_in_the_text_and_gated_in_json(team):
    builder = with_a_landed_fix(team)

    assert "1 reviewed, 1 exempt. No bypass." in builder.run("audit").out
    counts = Audited(builder).json["counts"]
    assert (counts["gated"], counts["skipped"]) == (1, 0)


@pytest.mark.slow
def test_another_protected_branch_is_mentioned_and_audited_by_name(team):
    builder = team.found(POLICY + "protect: [main, release/*]\n")
    builder.branch("release/1").push()
    small_fix(builder, "fix")
    land(builder, "fix", "fast-forward")
    builder.git("switch", "-q", "release/1")
    builder.git("cherry-pick", "main~3..main")
    builder.commit({"src/x.txt": "x\n"})
    builder.push()

    assert "Also protected, and audited when named: release/1" in builder.run("audit").out
    assert outcomes(builder, "origin/release/1") == ["gated", "bypassed"]


def test_a_revert_that_keeps_the_records_is_known_from_any_range(team):
    builder = with_a_landed_fix(team)
    builder.git("revert", "--no-edit", "HEAD~2")
    publish(builder)

    assert outcomes(builder) == ["gated", "reverted"]
    assert outcomes(builder, "HEAD~1..") == ["reverted"]


def test_the_claim_index_gives_the_streams_that_had_claimed_a_path_by_then(team):
    builder = with_two_fixes(team)
    land(builder, "fix", "squash")
    land(builder, "other", "squash")
    direct(builder, {"docs/a.md": "a\n"})
    repo = Repository(str(builder.path))
    index = ClaimIndex(Mainline(repo, resolve_range(repo)))

    def claimants(place, *paths):
        return [stream.header.title.split()[1] for stream in index.claimants_before(place, paths)]

    assert claimants(1, "src/app.txt") == []
    assert claimants(2, "src/app.txt", "src/other.txt") == ["fix"]
    assert claimants(3, "src/other.txt") == ["other"]


@pytest.mark.slow
def test_each_landing_is_judged_by_the_policy_of_its_day(team):
    builder = team.found()
    direct(builder, {"docs/a.md": "a\n"})
    small_fix(builder, "stricter", {".sessionkit/policy.yaml": "format: 1\n"})
    land(builder, "stricter", "fast-forward")
    builder.commit({"docs/b.md": "b\n"})
    builder.commit({".sessionkit/policy.yaml": "format: 1\nexempt: ['**']\n", "src/x.txt": "x\n"})
    direct(builder, {"src/y.txt": "y\n"})

    assert outcomes(builder) == ["exempt", "gated", "bypassed", "bypassed", "exempt"]


def test_history_before_the_first_policy_is_not_judged(team):
    builder = team.found(policy=None)
    direct(builder, {"src/a.txt": "a\n"})
    assert "No policy has landed on main" in builder.attempt("audit").err
    direct(builder, {".sessionkit/policy.yaml": POLICY, "src/b.txt": "b\n"})

    audit = Audited(builder)

    assert audit.json["commits_before_policy"] == 2
    [first] = audit.landings
    assert (first["outcome"], first["exemption"]) == ("exempt", "no-policy")


def test_removing_the_policy_or_editing_a_landed_record_is_the_bypass(team):
    builder = with_a_landed_fix(team)
    [record] = builder.records("*-claims-*.yaml")
    path = str(record.relative_to(builder.path))
    edited = direct(builder, {path: record.read_text().replace("Adds", "Drops")})
    removed = direct(builder, {".sessionkit/policy.yaml": None})
    direct(builder, {"src/x.txt": "x\n"})

    assert Audited(builder).blamed == {edited, removed}


@pytest.mark.parametrize("setting", ["enforce: warn", "rules: {uncovered-change: warning}"])
def test_what_the_policy_only_warned_of_is_listed_and_is_no_bypass(team, setting):
    builder = team.found(f"{POLICY}{setting}\n")
    direct(builder, {"src/x.txt": "x\n"})

    audit = Audited(builder)

    assert (audit.outcomes, audit.newest_rules) == (["warned"], ["uncovered-change"])


def test_what_looks_like_a_pull_request_is_unrecorded_until_the_forge_is_asked(team):
    builder = team.found(POLICY + "forge: {reviews: true}\n")
    direct(builder, {"src/x.txt": "x\n"}, message="Add x (#7)")

    text = builder.run("audit").out

    assert "1 exempt, 1 unrecorded. No bypass." in text
    assert "sessionkit record --missed" in text


def test_what_an_older_release_let_through_as_exempt_is_warned_of_and_is_no_bypass(team):
    builder = team.found()
    builder.commit({"docs/conf.py": "project = 1\n"})
    direct(builder, {"docs/conf.py": "project = 2\n", "src/new.txt": "new\n"})

    assert outcomes(builder) == ["warned", "bypassed"]


@pytest.mark.slow
def test_a_range_that_cuts_a_landing_shows_it_whole(team):
    builder = with_planned_work_landed(team)

    assert outcomes(builder, "HEAD~3..HEAD~2") == ["gated"]
    assert outcomes(builder, "HEAD..") == []


def test_a_range_leaves_out_the_landings_on_either_side(team):
    builder = with_two_fixes(team)
    bypass = direct(builder, {"src/x.txt": "x\n"})
    land(builder, "fix")

    assert outcomes(builder, f"{bypass}..") == ["gated"]
    assert outcomes(builder, bypass) == ["bypassed"]


def test_since_judges_only_the_landings_from_that_day_on_in_utc(team, monkeypatch):
    builder = team.found()
    on_day(builder, "2090-03-04T01:59:59+02:00", {"src/old.txt": "x\n"})
    first = on_day(builder, "2090-03-04T00:00:00Z", {"docs/a.md": "a\n"})
    second = on_day(builder, "2090-03-05T00:00:00Z", {"docs/b.md": "b\n"})
    judged, judge = [], rulings.judge

    def counting(repo, update, **options):
        judged.append(update.head)
        return judge(repo, update, **options)

    monkeypatch.setattr(rulings, "judge", counting)

    audit = Audited(builder, "--since", "2090-03-04")

    assert judged == [landing["commit"] for landing in audit.landings] == [second, first]
    assert audit.json["since"] == "2090-03-04"
    text = builder.run("audit", "HEAD~1", "--since", "2090-03-04").out
    assert text.endswith("1 landing on main (HEAD~1, since 2090-03-04): 1 exempt. No bypass.\n")


@pytest.mark.slow
def test_since_goes_by_the_last_commit_of_each_landing_whatever_their_order(team):
    builder = with_two_fixes(team)
    builder.git("switch", "-q", "fix")
    builder.acting_as(GIT_COMMITTER_DATE="2090-03-04T12:00:00Z").git("commit", "-q", "--amend", "--no-edit")
    land(builder, "fix", "fast-forward")
    on_day(builder, "2090-03-01T12:00:00Z", {"src/slow-clock.txt": "x\n"})
    on_day(builder, "2090-03-05T12:00:00Z", {"docs/a.md": "a\n"})

    audit = Audited(builder, "--since", "2090-03-04")

    assert audit.outcomes == ["gated", "exempt"]
    assert len(audit.landings[1]["commits"]) == 3


@pytest.mark.parametrize(("command", "typed"), [("audit", "last week"), ("report", "2026-02-30")])
def test_a_bad_day_is_named(tmp_path, command, typed):
    outcome = Clone(tmp_path, "reader").attempt(command, "--since", typed)

    assert outcome.status == 2
    assert f"{typed!r} is not a day" in outcome.err


def test_a_wrong_range_is_named(team):
    builder = team.found()
    for typed in ("nowhere", "nowhere..main", "main...main", "HEAD:src"):
        outcome = builder.attempt("audit", typed)

        assert outcome.status == 2
        assert typed.partition("..")[0] in outcome.err
        assert "A range is REV" in outcome.err


def test_only_what_reached_the_remote_is_audited(team):
    builder = team.found()
    builder.commit({"src/x.txt": "x\n"})

    assert outcomes(builder) == []
    assert outcomes(builder, "main") == ["bypassed"]


@pytest.mark.slow
def test_an_override_is_listed_until_someone_else_reviews_it(team):
    builder = team.found()
    hotfix(builder, "outage")
    [before_landing] = Audited(builder).json["awaiting_review"]
    land(builder, "outage", "squash")
    direct(builder, {"docs/a.md": "a\n"})

    assert Audited(builder, "HEAD~1..").json["awaiting_review"] == [before_landing]
    command = builder.run("audit").out.partition("Someone else runs: ")[2].splitlines()[0]
    builder.acting_as("reviewer").paste(command)
    publish(builder)
    audit = Audited(builder)
    assert audit.json["awaiting_review"] == []
    assert audit.outcomes == ["overridden", "exempt", "exempt"]


@pytest.mark.slow
def test_no_command_is_run(team, tmp_path):
    mark = tmp_path / "ran"
    builder = team.found(f"{POLICY}checkers: [{{name: tests, run: touch {mark}}}]\n")
    builder.branch("retry")
    builder.plan(PLAN.replace("grep -q retry src/app.txt", f"touch {mark}"))
    builder.commit(app(n3="retry"))
    builder.run("claim", "Retries an upload that timed out.")
    review(builder)
    land(builder, "retry", "fast-forward")
    mark.unlink(missing_ok=True)

    assert outcomes(builder) == ["gated"]
    builder.run("report")
    assert not mark.exists()


def test_a_path_that_is_not_utf_8_is_audited(team):
    builder = team.found()
    builder.commit({"src/caf\udce9.txt": "x\n"})
    direct(builder, {"docs/a.md": "a\n"})

    assert outcomes(builder) == ["bypassed", "exempt"]


@pytest.mark.slow
def test_a_shallow_clone_is_not_passed_and_a_bare_one_is_audited(team):
    builder = team.found()
    builder.commit({"src/x.txt": "x\n"})
    builder.acting_as(GIT_COMMITTER_DATE="2090-03-04T12:00:00Z").commit({"docs/a.md": "a\n"})
    builder.push()
    shallow = team.clone("shallow", "main", "--depth", "2")

    outcome = shallow.attempt("audit")

    assert outcome.status == 2
    assert "git fetch --unshallow" in outcome.err
    assert outcomes(shallow, "HEAD~1..") == outcomes(shallow, "--since", "2090-03-04") == ["exempt"]
    assert outcomes(Clone(team.remote, "server")) == ["bypassed", "exempt"]
