import pytest

from tests.audit.landings import (
    claim,
    direct,
    hotfix,
    land,
    planned,
    publish,
    review,
    small_fix,
    with_a_landed_fix,
    with_planned_work_landed,
)
from tests.team import PLAN, POLICY


@pytest.fixture
def at(monkeypatch):
    """Sets the time, in hours after a midnight, for records and commits."""

    def set_to(hour):
        text = f"2026-03-04T{hour:02}:00:00Z"
        monkeypatch.setattr("sessionkit.work.workspace.now", lambda: text)
        monkeypatch.setenv("GIT_COMMITTER_DATE", text)

    return set_to


def figures(clone, *args):
    return clone.run("report", "--format", "json", *args).json


@pytest.mark.slow
def test_one_stream_from_plan_to_merge(team, at):
    builder = team.found()
    reviewer = builder.acting_as("reviewer")
    builder.branch("retry")
    at(1)
    builder.plan()
    reviewer.run("refuse", "--question", "Which errors count?", "--question", "How many tries?")
    at(2)
    answers = "answers:\n" + "".join(
        f"  - question: {question}\n    answer: Timeouts only, five times.\n"
        for question in ("Which errors count?", "How many tries?")
    )
    builder.hand_off(PLAN + answers)
    at(4)
    builder.run("start")
    builder.run("note", "Asked the storage team about limits.", "--kind", "consultation")
    builder.edit("line 3", "retry")
    at(5)
    builder.run("claim", "Retries an upload that timed out.")
    at(6)
    reviewer.run("note", "Is the delay capped anywhere?", "--kind", "question")
    at(8)
    reviewer.run("finding", "The delay is not capped.", "--evidence", "src/app.txt:3")
    builder.edit("line 4", "cap")
    at(9)
    builder.run("claim", "Caps the delay at one minute.")
    at(16)
    review(builder)
    at(20)
    land(builder, "retry", "merge")

    found = figures(builder)

    waits = {wait["for"]: wait["waiting"] for wait in found["waits"] if wait["waiting"]["count"]}
    assert {stage: (wait["count"], wait["median_seconds"] / 3600) for stage, wait in waits.items()} == {
        "execution": (1, 2),
        "validation": (2, 5),
        "resolution": (1, 1),
        "landing": (1, 4),
    }
    assert [list(transition.values()) for transition in found["transitions"]] == [
        ["planning", "execution", 2, 1, 2, 1],
        ["execution", "validation", 1, 0, 1, 0],
        ["validation", "resolution", 1, 0, 0, 0],
        ["resolution", "validation", 1, 0, 0, 0],
    ]
    assert found["validation"] == {
        "objected": {"count": 1, "of": 1},
        "findings": {"fix": 1, "pivot": 0, "accept": 0},
        "rounds": [{"rounds": 2, "streams": 1}],
        "self_validated": [],
    }
    commits = builder.git("log", "--no-merges", "--format=%s").splitlines()
    assert found["cost"]["record_commits"] == {"count": len(commits) - 3, "of": len(commits)}
    text = builder.run("report").out
    assert "for validation: median 5 h, longest 7 h (2 waits)" in text
    assert "planning to execution: 1 of 2 refused, 2 questions, 1 consultation" in text
    assert text.count("Too few to compare") == 2
    assert "%" not in text


@pytest.mark.slow
def test_exceptions_rework_and_open_streams(team):
    builder = team.found(POLICY + "poc_paths: [spikes/**]\n")
    planned(builder, "retry")
    land(builder, "retry", "squash")
    first = builder.records("add-retry-*")[0].name
    small_fix(builder, "typo")
    builder.git("revert", "--no-edit", land(builder, "typo", "squash"))
    publish(builder)
    hotfix(builder, "outage")
    land(builder, "outage")
    builder.branch("spike")
    builder.run("start", "execution", "--poc", "--title", "Try a queue", "--reason", "It is an experiment.")
    builder.commit({"spikes/queue.txt": "queue\n"})
    builder.run("claim", "Shows that a queue keeps up.")
    review(builder)
    land(builder, "spike")
    bypass = direct(builder, {"src/x.txt": "x\n"})
    builder.branch("again")
    builder.run("start", "execution", "--from", first, "--title", "Retry more", "--reason", "It is one line.")
    builder.commit({"src/retry.txt": "retry more\n"})
    claim(builder)

    found = figures(builder)

    states = sorted((stream["state"], stream["reverted"]) for stream in found["streams"])
    assert states == [
        ("gated", False),
        ("gated", False),
        ("gated", True),
        ("open", False),
        ("overridden", False),
    ]
    assert [(wait["stream"][:10], wait["for"]) for wait in found["waiting_now"]] == [
        ("retry-more", "validation")
    ]
    assert [override["awaits_review"] for override in found["overrides"]] == [True]
    assert [name[:11] for name in found["proofs_of_concept"]] == ["try-a-queue"]
    assert [landing["commit"] for landing in found["bypasses"]] == [bypass]
    assert sorted(len(skip["modes"]) for skip in found["skips"]) == [1, 2, 2, 2, 2]
    comparison = found["comparison"]
    assert [
        (cohort["streams"], cohort["objected"]["of"], cohort["followed_up"], cohort["reverted"])
        for cohort in (comparison["gated"], comparison["skipped_or_overridden"])
    ] == [(1, 1, 1, 0), (2, 1, 0, 1)]
    assert (comparison["objected"], comparison["reworked"]) == ("too-few", "too-few")
    in_range = figures(builder, "origin/main~1..")
    assert (in_range["streams"], len(in_range["overrides"])) == ([], 1)


@pytest.mark.slow
def test_unplanned_work_is_gated_and_is_compared_with_planned_work(team):
    builder = with_planned_work_landed(team)
    small_fix(builder, "typo")
    land(builder, "typo", "squash")

    found = figures(builder)

    assert found["landings"]["gated"] == 2
    assert [stream["state"] for stream in found["streams"]] == ["gated", "gated"]
    comparison = found["comparison"]
    assert (comparison["gated"]["streams"], comparison["skipped_or_overridden"]["streams"]) == (1, 1)


@pytest.mark.slow
def test_a_stream_counts_as_it_was_written_after_a_revert_takes_its_records_out_one_by_one(team):
    builder = with_planned_work_landed(team)
    builder.git("revert", "--no-edit", "HEAD~5..HEAD")
    publish(builder)

    found = figures(builder, "--html", "report.html", "HEAD~5..")

    assert [(stream["rounds"], stream["reverted"]) for stream in found["streams"]] == [(1, True)]
    assert "Read the diff and ran it." in (builder.path / "report.html").read_text()


def test_a_small_fix_is_one_wait_one_round_and_two_commits_of_records(team):
    found = figures(with_a_landed_fix(team))

    assert [wait["for"] for wait in found["waits"] if wait["waiting"]["count"]] == ["validation"]
    assert found["validation"]["rounds"] == [{"rounds": 1, "streams": 1}]
    assert found["cost"]["record_commits"] == {"count": 2, "of": 4}
    assert found["comparison"]["skipped_or_overridden"]["streams"] == 1


def test_since_leaves_out_earlier_and_unlanded_streams(team):
    builder = with_a_landed_fix(team)
    builder.branch("open").commit({"src/x.txt": "x\n"})
    claim(builder)

    assert [stream["state"] for stream in figures(builder, "--since", "yesterday")["streams"]] == ["gated"]
    assert figures(builder, "--since", "2999-01-01")["streams"] == []


def test_a_new_repository_has_a_report(team):
    builder = team.found()

    assert "Streams       None yet." in builder.run("report", "--html", "report.html").out
    assert "No stream yet." in (builder.path / "report.html").read_text()


def test_a_page_that_cannot_be_written_is_an_error(team):
    outcome = team.found().attempt("report", "--html", "missing/report.html")

    assert outcome.status == 2
    assert "cannot be written to missing/report.html" in outcome.err


def test_a_damaged_stream_is_named_and_left_out(team):
    builder = team.found()
    direct(builder, {".sessionkit/streams/2026-03/broken-abc123/stream.yaml": "title: [\n"})

    found = figures(builder, "--html", "report.html")

    assert (found["streams"], found["unreadable_streams"]) == ([], ["broken-abc123"])
    assert [landing["problems"][0]["rule"] for landing in found["bypasses"]] == ["invalid-record"]
