import pytest

from tests.brief.stages import planned
from tests.team import once


def behind(clone, place):
    """Return the titles of the streams behind a place, and the subjects of its commits that have none."""
    answer = clone.run("why", place, "--format", "json").json
    titles = [stream["title"] for stream in answer["streams"]]
    return titles, [commit["subject"] for commit in answer["commits_without_stream"]]


def finish(builder, title):
    builder.run("claim", title)
    builder.acting_as("reviewer").run("accept", "Read it and ran it")


def land(builder, branch, how):
    if how == "rebase":
        builder.git("switch", "-q", branch)
        builder.git("rebase", "-q", "main")
    builder.git("switch", "-q", "main")
    builder.git("merge", "-q", {"squash": "--squash", "merge": "--no-ff", "rebase": "--ff-only"}[how], branch)
    if how == "squash":
        builder.git("commit", "-qm", branch)
    builder.push("origin", "main")


@once
def two_finished_branches(team):
    builder = team.found()
    builder.branch("top", "main").edit("line 2", "two")
    builder.edit("line 5", "five")
    finish(builder, "Change the top")
    builder.branch("bottom", "main").edit("line 30", "thirty")
    builder.edit("line 35", "thirty-five")
    finish(builder, "Change the bottom")
    return builder


def test_a_line_is_traced_through_a_squash(team):
    builder = two_finished_branches(team)
    land(builder, "top", "squash")
    assert behind(builder, "src/app.txt:5") == (["Change the top"], ["Begin"])
    assert behind(builder, "src/app.txt:6") == ([], ["Begin"])


@pytest.mark.slow
@pytest.mark.parametrize("how", ["squash", "merge", "rebase"])
def test_a_line_is_traced_through_any_landing_and_a_rename_in_a_fresh_clone(team, how):
    builder = two_finished_branches(team)
    land(builder, "top", how)
    builder.edit("line 20", "bypass")
    land(builder, "bottom", how)
    builder.branch("again", "main").edit("two", "deux")
    finish(builder, "Translate a line")
    land(builder, "again", how)
    builder.branch("move", "main").git("mv", "src/app.txt", "src/né w.txt")
    builder.git("commit", "-qm", "Move")
    finish(builder, "Move the app")
    land(builder, "move", how)

    reader = team.clone("reader")
    assert behind(reader, "src/né w.txt:2") == (["Translate a line", "Change the top"], ["Begin"])
    assert behind(reader, "src/né w.txt:30") == (["Change the bottom"], ["Begin"])
    assert behind(reader, "src/né w.txt:20") == ([], ["Write bypass", "Begin"])
    titles = behind(reader, "src/né w.txt")[0]
    assert sorted(titles) == ["Change the bottom", "Change the top", "Move the app", "Translate a line"]
    assert "when the file was src/app.txt" in reader.run("why", "src/né w.txt").out
    reader.write({"src/né w.txt": "new\n" + (reader.path / "src/né w.txt").read_text()})
    assert behind(reader, "src/né w.txt:31:7")[0] == ["Change the bottom"]
    assert "not committed yet" in reader.run("why", "src/né w.txt:1").out


@pytest.mark.slow
def test_why_gives_a_streams_reasons_from_any_folder_and_explains_bad_places(team):
    builder = planned(team)
    builder.run("start")
    builder.run("note", "A queue", "--kind", "rejected", "--why", "It needs a broker.")
    builder.edit("line 1", "retry")
    finish(builder, "It retries")
    inside = builder.acting_as()
    inside.path = builder.path / "src"
    for place in ("app.txt", "./app.txt:1", ".", "../src/", builder.path):
        shown = inside.run("why", place).out
        assert "Rejected: A queue (It needs a broker)." in shown
        assert "Assumed: The storage API" in shown
    assert "No stream has claimed" in builder.run("why", ".sessionkit/policy.yaml").out
    wrong = {
        "ap.txt": "There is no ap.txt",
        "app.txt:99": "only 40 lines",
        "app.txt:0": "from 1",
        "../..": "outside",
    }
    for place, words in wrong.items():
        outcome = inside.attempt("why", place)
        assert (outcome.status, words in outcome.err) == (2, True), outcome.text
