"""Reviewing with git alone: `review`, findings on lines, answers, questions and suggestions."""

import pytest

from tests.team import APP, POLICY, Clone, once

PEOPLE = POLICY + 'wip: ["*"]\nfresh_context: {validator: person}\n'
READ = "Read the diff, and ran an upload."
COMMENTS = {"+retry": "This retries for ever.", "+cap 60": "- Sixty what?\n- Name the unit."}
pytestmark = pytest.mark.usefixtures("warm_hooks")


@once
def claimed(team, policy=PEOPLE):
    builder = team.found(policy).branch("retry")
    builder.edit("line 5", "retry")
    builder.edit("line 30", "cap 60")
    builder.run("claim", "Uploads are retried on a timeout.", "--amend")
    builder.push()
    team.clone("reviewer").run("install")
    return builder


@once
def commented(team, policy=PEOPLE):
    """The reviewer has made one finding, on line 5, and the builder has pulled it."""
    builder, reviewer = both(team, policy)
    reviewer.review("retry", under={"+retry": "This retries for ever."})
    builder.pull()
    return builder


def both(team, policy=PEOPLE, start=claimed):
    """Return the builder and the reviewer, each in their own clone."""
    return start(team, policy), Clone(team.root / "reviewer", "reviewer")


def findings_of(clone):
    clone.pull()
    return clone.run("start", "--format", "json").json["brief"]["findings"]


def test_a_review_with_nothing_found_accepts_and_leaves_the_checkout_alone(team):
    builder, reviewer = both(team)
    reviewer.write({"src/app.txt": "mine\n", "staged": "mine\n"})
    reviewer.git("add", "staged")
    before = reviewer.git("status", "--porcelain", "--branch"), reviewer.git("for-each-ref", "refs/heads")

    outcome = reviewer.review("retry", above=READ)

    assert "Uploads are retried on a timeout." in outcome.page and "\n-line 5\n+retry\n" in outcome.page
    assert ".sessionkit" not in outcome.page
    assert (
        reviewer.git("status", "--porcelain", "--branch"),
        reviewer.git("for-each-ref", "refs/heads"),
    ) == before
    assert reviewer.paste(outcome.out.splitlines()[-1]).out.startswith("Merge into main passes.")
    builder.pull()
    assert builder.git("log", "-1", "--format=%ae %s") == "reviewer@example.com chore(sessionkit): accept"


def test_with_nothing_typed_it_stops(team):
    builder, reviewer = both(team)
    assert "Nothing was typed" in reviewer.review("retry", above="# A remark.\n", how="attempt").err
    assert builder.git("ls-remote", "origin", "retry").startswith(builder.git("rev-parse", "HEAD"))


@pytest.mark.slow
def test_comments_are_one_commit_and_are_answered_in_one_command(team):
    builder, reviewer = both(team)
    reviewer.review("origin/retry", under=COMMENTS | {"-line 30": "nit: This line was clearer."})

    assert [(each["at"], each["quote"], each["what"]) for each in findings_of(builder)] == [
        ("src/app.txt:5", "retry", "This retries for ever."),
        ("src/app.txt:30", "cap 60", "- Sixty what?\n- Name the unit."),
    ]
    assert builder.git("log", "-1", "--format=%s") == "chore(sessionkit): 3 findings"
    assert "This retries for ever. At src/app.txt:5 | retry" in builder.run("status").out
    builder.edit("retry", "retry 3")
    builder.run("claim", "--answer", "F1=It gives up after three.", "--dispute", "F3=All times are seconds.")
    builder.push()

    page = reviewer.review("retry", above=READ).page
    assert "builder@example.com changed it: It gives up after three." in page
    assert "builder@example.com did not change it: All times are seconds." in page
    assert "\n-retry\n+retry 3\n" in page and "+cap 60" not in page
    assert reviewer.gate("--head", "origin/retry").status == 0
    assert len(builder.records()) == 3


@pytest.mark.slow
@pytest.mark.parametrize("how", ["rebase", "squash", "merge", "rebase, seen from a new clone"])
def test_the_diff_since_the_last_look_holds_nothing_of_the_base(team, how):
    builder, reviewer = both(team, start=commented)
    builder.git("switch", "-q", "main")
    builder.edit("line 7", "landed meanwhile")
    builder.push()
    builder.git("switch", "-q", "retry")
    builder.git("merge" if how == "merge" else "rebase", "-q", "main")
    builder.edit("retry", "retry 3")
    if how == "squash":
        builder.git("reset", "-q", "--soft", "main")
        builder.git("commit", "-qm", "Retry")
    builder.run("claim", "It gives up after three.")
    builder.push("--force")
    if "new clone" in how:
        reviewer = Clone(team.clone("again").path, "reviewer")

    page = reviewer.run("review", "retry", "--template").out
    assert [line for line in page.splitlines() if line[:1] in "+-" and "app.txt" not in line] == [
        "-retry",
        "+retry 3",
    ]
    assert "+cap 60" in reviewer.run("review", "retry", "--template", "--all").out


@pytest.mark.slow
@pytest.mark.parametrize("is_disputed", [False, True])
def test_a_fresh_agent_gets_only_the_remediation_and_what_is_disputed(team, is_disputed):
    builder, reviewer = both(team, start=commented)
    builder.edit("line 20", "deadline")
    builder.run("claim", "--dispute" if is_disputed else "--answer", "F1=The caller has a deadline.")
    builder.push()
    reviewer.git("fetch", "-q")
    reviewer.git("switch", "-q", "retry")

    for command in (["review", "--template"], ["start"]):
        for_agent = reviewer.acting_as(SESSIONKIT_CONTEXT="fresh").run(*command).out
        assert "The caller has a deadline." in for_agent and ("for ever" in for_agent) == is_disputed
    assert "for ever" in reviewer.run("start").out


@pytest.mark.slow
def test_a_refused_push_loses_no_typing(team):
    builder, reviewer = both(team)
    hook = team.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho closed for repairs\nexit 1\n")
    hook.chmod(0o755)
    failed = reviewer.review("retry", under=COMMENTS, how="attempt")
    assert failed.status == 2 and "closed for repairs" in failed.err and "typing is kept" in failed.err

    hook.unlink()
    builder.commit({"src/app.txt": "new top\n" + (builder.path / "src/app.txt").read_text()})
    builder.run("claim", "It has a new first line.")
    builder.push()
    assert "\n+retry\nThis retries for ever.\n" in reviewer.review("retry").page
    assert [each["at"] for each in findings_of(builder)] == ["src/app.txt:6", "src/app.txt:31"]


@pytest.mark.slow
def test_what_is_pushed_while_the_editor_is_open_is_not_accepted(team):
    builder, reviewer = both(team)
    builder.edit("line 9", "unseen")
    builder.run("claim", "One more line changes.")
    editor = f"git -C '{builder.path}' push -q && sed -i '1s/^/{READ}/'"

    outcome = reviewer.acting_as(GIT_EDITOR=editor).attempt("review", "retry")

    assert outcome.status == 2 and "has changed while you were reading" in outcome.err
    assert reviewer.gate("--head", "origin/retry").errors == {"unfinished-stream"}
    for _ in range(2):  # An editor that returns at once has shown nobody the new edit.
        again = reviewer.review("retry", how="attempt")
        assert again.status == 2 and READ in again.page and "+unseen" in again.page
    assert "Accepted" in reviewer.acting_as(GIT_EDITOR="sed -i /^LOOK/d").run("review", "retry").out


def test_the_author_is_refused_before_typing(team):
    builder, _ = both(team)
    outcome = builder.review("retry", above=READ, how="refused")
    assert (outcome.errors, outcome.page) == ({"session-not-fresh"}, None)


@pytest.mark.slow
@pytest.mark.parametrize("is_claimed", [False, True])
def test_work_that_its_author_has_not_claimed_is_reviewed_from_its_commits(team, is_claimed):
    builder, reviewer = both(team)
    builder.branch("other", "retry" if is_claimed else "main").edit("line 20", "unclaimed")
    builder.push("origin", "HEAD:retry" if is_claimed else "HEAD:other")
    branch = "retry" if is_claimed else "other"

    assert reviewer.review(branch, how="refused").fix == f"sessionkit review {branch} --from-commits"
    assert "+unclaimed" in reviewer.review(branch, "--from-commits", above=READ).page
    assert reviewer.gate("--head", f"origin/{branch}").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("checked_out", ["retry", "main"])
def test_a_branch_that_no_remote_has_is_reviewed_in_place(team, checked_out):
    builder, _ = both(team)
    builder.git("branch", "-m", "retry", "local")
    builder.git("switch", "-q", "local" if checked_out == "retry" else "main")
    builder.acting_as("reviewer").review("local", above=READ)
    assert (builder.gate("--head", "local").status, builder.git("status", "--porcelain")) == (0, "")


@pytest.mark.slow
def test_a_policy_of_format_1_gets_findings_on_lines_too(team):
    builder, _ = both(team, POLICY.replace("format: 2", "format: 1"), start=commented)
    assert [finding["at"] for finding in findings_of(builder)] == ["src/app.txt:5"]


@pytest.mark.parametrize(
    ("at", "status"), [("app.txt:40", 0), ("app.txt:41", 1), ("gone.txt:1", 1), ("app.txt", 2)]
)
def test_a_finding_is_at_a_line_that_exists(team, at, status):
    builder, _ = both(team)
    inside = Clone(builder.path / "src", "reviewer")
    assert inside.attempt("finding", "It ends too soon.", "--at", at).status == status
    assert ("at: src/app.txt:40" in builder.records()[-1].read_text()) == (status == 0)


def test_a_line_that_holds_a_credential_is_not_quoted(team):
    builder, _ = both(team)
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    builder.edit("line 1", token)
    builder.run("claim", "It signs in.")
    builder.acting_as("reviewer").run("finding", "This must not be committed.", "--at", "src/app.txt:1")
    assert token not in builder.records()[-1].read_text()


@pytest.mark.slow
def test_only_its_finder_withdraws_a_finding_and_the_last_one_accepts(team):
    builder, reviewer = both(team)
    reviewer.review("retry", under=COMMENTS)
    builder.pull()
    why = "The caller has a deadline."
    assert builder.acting_as("other").refused("finding", why, "--withdraw", "F1").errors == {"invalid-record"}

    assert "Withdrew F1. Pushed" in reviewer.review("retry", above="withdraw F1").out
    builder.pull()
    assert [each["message"][:2] for each in builder.gate().json["problems"] if "answer" in each["rule"]] == [
        "F2"
    ]
    assert (
        "Withdrew F2. Accepted." in builder.acting_as("reviewer").run("finding", why, "--withdraw", "f2").out
    )
    assert builder.gate().status == 0
    assert builder.git("log", "-1", "--format=%s") == "chore(sessionkit): withdraw 1 finding, accept"


@pytest.mark.slow
def test_a_question_reaches_the_other_side_and_accepts_nothing(team):
    builder, reviewer = both(team)
    reviewer.review("retry", above=READ, under={"+cap 60": "question: Is that seconds?"})
    builder.pull()

    brief = builder.run("brief", "--format", "json").json
    assert "reviewer@example.com asks: src/app.txt:30: Is that seconds?" in brief["resume"]["first"]
    assert builder.gate().errors == {"unfinished-stream"}
    builder.paste(brief["next_action"]["command"].replace("your answer", "Yes, seconds."))
    assert "builder@example.com says: Yes, seconds." in reviewer.review("retry", above=READ).page


@pytest.mark.slow
@pytest.mark.parametrize("order", ["accept first", "edit first"])
def test_a_suggestion_needs_no_third_person(team, order):
    builder, _ = both(team)
    reviewer = builder.acting_as("reviewer")
    if order == "accept first":
        reviewer.run("accept", READ)
    reviewer.edit("retry", "Retry")
    if order == "edit first":
        assert (
            "sessionkit claim"
            in reviewer.paste(reviewer.run("brief", "--format", "json").json["next_action"]["command"]).out
        )
    assert builder.gate().errors == {"stale-validation"}
    reviewer.run("claim", "It begins with a capital.")

    assert reviewer.refused("accept", READ).errors == {"session-not-fresh"}
    assert builder.run("brief", "--format", "json").json["focus"]["turn"] == [builder.email]
    builder.push()
    assert "\n-retry\n+Retry\n" in builder.review(above="Read the one letter.").page
    assert builder.run("status", "--format", "json").json["focus"]["state"] == "is finished"
    builder.pull()
    assert builder.gate().status == 0
    builder.git("switch", "-q", "main")
    builder.edit("line 12", "moved on")
    builder.push()
    builder.git("rebase", "-q", "main", "retry")
    assert builder.gate().status == 0


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("how", ["never accepted", "an edit on top", "an edit slipped under", "another lens"])
@pytest.mark.parametrize("policy", [PEOPLE, POLICY], ids=["person", "session"])
def test_nobody_validates_their_own_edit(team, how, policy):
    builder, _ = both(team, policy)
    reviewer = builder.acting_as("reviewer")
    if how != "never accepted":
        reviewer.run("accept", READ)
    if how == "an edit on top":
        builder.edit("line 20", "unreviewed")
    if how == "an edit slipped under":
        builder.edit("line 20", "unreviewed")
        builder.git("commit", "-q", "--amend", "-m", "fixup! Write retry")
        builder.git("-c", "sequence.editor=:", "rebase", "-qi", "--autosquash", "main")
    reviewer.edit("retry", "Retry")
    said = reviewer.run("claim", "It begins with a capital.").out

    lens = ["--lens", "security"] if how == "another lens" else []
    assert builder.refused("accept", READ, *lens).errors == {"session-not-fresh"}
    assert ("third person" in said) == (how == "never accepted" and policy == PEOPLE)


@pytest.mark.slow
def test_only_the_reviewer_who_is_asked_is_told_that_it_is_their_turn(team):
    builder, reviewer = both(team)
    builder.run("claim", "Uploads are retried.", "--reviewer", "Reviewer <Reviewer@example.com>")
    builder.push()
    other = team.clone("other")
    reviewer.git("fetch", "-q")

    [card] = reviewer.run("status", "--all", "--format", "json").json["streams"]
    assert (card["author"], card["reviewers"], card["branch"], card["age_days"], card["is_your_turn"]) == (
        *(builder.email, [reviewer.email], "origin/retry", 0, True),
    )
    assert (
        "by builder@example.com, for review by reviewer@example.com, on origin/retry"
        in other.run("brief", "--all").out
    )
    assert "our turn" not in other.run("brief", "--all").out + other.run("brief").out
    assert (
        reviewer.run("brief", "--format", "json").json["next_action"]["command"] == "sessionkit review retry"
    )
    other.review("retry", above=READ)
    assert other.gate("--head", "origin/retry").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("landing", ["--no-ff", "--squash"])
def test_why_leads_with_what_was_said_at_the_line(team, landing):
    builder, reviewer = both(team)
    reviewer.review("retry", under={"+retry": "This retries for ever.", "+cap 60": "nit: Name the unit."})
    builder.pull()
    builder.edit("retry", "retry 3")
    builder.edit("line 1", "one\ntwo\nthree")
    builder.run("claim", "It gives up after three.")
    builder.acting_as("reviewer").run("accept", READ)
    builder.git("switch", "-q", "main")
    builder.git("merge", "-q", landing, "retry")
    builder.git("commit", "-q", "--allow-empty", "-m", "Retry")
    builder.push("origin", "main", ":retry")
    reader = team.clone("reader")

    text = reader.run("why", "src/app.txt:7").out
    assert (
        text.index("This retries for ever.") < text.index("It gives up after three.") < text.index("Behind ")
    )
    assert "Name the unit." not in text
    assert [
        each["what"] for each in reader.run("why", "src/app.txt:32", "--format", "json").json["findings"]
    ] == ["Name the unit."]


@pytest.mark.slow
def test_report_counts_each_finding_once_and_audit_calls_reviewed_work_reviewed(team):
    builder, _ = both(team)
    for line in (1, 2, 3):
        builder.acting_as("reviewer").run("finding", f"Line {line} is wrong.", "--at", f"src/app.txt:{line}")
    builder.run("claim", *(f"--dispute=F{number}=It is as before." for number in (1, 2, 3)))
    builder.acting_as("reviewer").run("accept", READ)
    builder.push("origin", "HEAD:main")

    assert "Findings: 3 fix," in builder.run("report").out
    assert (
        "1 reviewed" in builder.run("audit").out
        and "skipped" not in builder.run("audit").out + builder.run("report").out
    )
    assert builder.run("audit", "--format", "json").json["counts"]["gated"] == 1


@pytest.mark.slow
def test_the_diff_shows_renames_modes_binaries_and_hostile_text_as_text(team):
    builder = team.found(PEOPLE, {"src/old.txt": APP + "old\n", "run": "x\n", "gone": "bye\n"}).branch("odd")
    (builder.path / "run").chmod(0o755)
    files = {"src/old.txt": None, "src/new.txt": APP + "new\n", "run": "x\n", "gone": None, "logo": b"\0\1"}
    builder.commit(
        files | {".gitattributes": "* -diff\n", "odd\nname": b"\x1b[2J\xff", "docs/a.md": "Words.\n"}
    )
    builder.run("claim", "Files move about.")
    builder.push()

    under = {"-bye": "This is still used.", "+\\x1b[2J\\xff": "What is this?"}
    page = team.clone("reviewer").review("odd", under=under).page
    for shown in (
        "a/src/old.txt b/src/new.txt",
        "-old\n+new",
        "new mode 100755",
        "Binary files differ",
        "+Words.",
    ):
        assert shown in page
    assert "line 3\n" not in page
    assert [each["evidence"] for each in findings_of(builder)] == ["Seen in gone.", "Seen in odd\\x0aname."]


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "status"), [("I still disagree.", 1), ("withdraw F1", 0)])
def test_a_disputed_finding_is_raised_again_or_withdrawn_where_it_is_shown(team, typed, status):
    builder, reviewer = both(team, start=commented)
    builder.run("claim", "--dispute", "F1=The caller has a deadline.")
    builder.push()

    assert (
        "\n+retry\n" in reviewer.review("retry", under={"#   - F1 (fix): This retries for ever.": typed}).page
    )
    verdict = reviewer.gate("--head", "origin/retry")
    assert (verdict.status, "F1 at src/app.txt:5" in verdict.out) == (status, bool(status))


@pytest.mark.slow
def test_withdrawing_an_answered_finding_accepts_no_edit_unseen(team):
    builder, _ = both(team)
    builder.acting_as("reviewer").run("finding", "It has no cap.", "--at", "src/app.txt:5")
    builder.edit("retry", "retry 3")
    builder.run("claim", "It gives up after three.")
    assert builder.acting_as("reviewer").refused("finding", "--withdraw", "F1").errors == {"invalid-record"}


@pytest.mark.slow
@pytest.mark.parametrize("typed", [{"above": READ}, {"under": {"+cap 60": "Name the unit."}}])
def test_a_second_reviewer_leaves_the_author_one_list_to_answer(team, typed):
    builder, _ = both(team, start=commented)
    team.clone("other").review("retry", **typed)
    builder.pull()

    names = [each["id"] for each in findings_of(builder)]
    assert names == (["F1"] if "above" in typed else ["F1", "F2"])
    builder.run("claim", *(f"--dispute={name}=It is as it was before." for name in names))


@pytest.mark.slow
def test_a_rename_since_the_last_look_shows_only_its_edit(team):
    builder, reviewer = both(team)
    reviewer.review("retry", under={"+retry": "The file has the wrong name."})
    builder.pull()
    builder.git("mv", "src/app.txt", "src/upload.txt")
    builder.git("commit", "-qm", "Rename it")
    builder.edit("line 9", "slipped in", "src/upload.txt")
    builder.run("claim", "It has a better name.")
    builder.push()

    page = reviewer.run("review", "retry", "--template").out
    assert [line for line in page.splitlines() if line[:1] in "+-"][2:] == ["-line 9", "+slipped in"]


def test_what_may_be_a_finding_accepts_nothing_and_is_kept(team):
    builder, reviewer = both(team)
    doubt = reviewer.review("retry", above="- the count goes below zero", how="attempt")
    assert doubt.status == 2 and "`fix:`" in doubt.err
    reviewer.acting_as(GIT_EDITOR="sed -i 's/^- the count/fix: the count/'").run("review", "retry")
    assert [finding["what"] for finding in findings_of(builder)] == ["the count goes below zero"]
