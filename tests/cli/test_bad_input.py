"""Bad input gets one clear message and no traceback, and leaves nothing half written."""

import pytest

import sessionkit
from tests.team import PLAN, Clone, once

WRITERS = [
    ("start", "--title", "Retry"),
    ("note", "A thought."),
    ("handoff", "--template"),
    ("claim", "It retries."),
    ("accept", "Read it."),
    ("finding", "It is wrong.", "--evidence", "Line 3."),
    ("widen", "lib", "--reason", "It is needed."),
    ("end",),
    ("drop", "--reason", "Not needed."),
    ("restore",),
]
READERS = [("gate",), ("check",), ("done",), ("log",), ("brief",)]


def fails(clone, command, *sayings, status=2):
    outcome = clone.attempt(*command)
    assert outcome.status == status, (command, outcome.text)
    assert "hit a bug" not in outcome.text, (command, outcome.text)
    for saying in sayings:
        assert saying in outcome.text, (command, outcome.text)


@pytest.fixture
@once
def planner(team):
    clone = team.found().branch("work")
    clone.plan()
    return clone


@pytest.fixture
@once
def in_conflict_with_other(team):
    clone = team.found().branch("other")
    clone.edit("line 3", "drei")
    clone.branch("work", "main").edit("line 3", "three")
    return clone


def test_outside_a_repository(tmp_path):
    for command in WRITERS + READERS:
        fails(Clone(tmp_path, "builder"), command, "is not in a git repository")
    assert list(tmp_path.iterdir()) == []


def test_with_no_policy(team):
    builder = team.found(policy=None)
    for command in [*WRITERS, ("gate",), ("check",), ("done",)]:
        fails(builder, command, "sessionkit init")
    assert builder.git("status", "--porcelain") == ""


def test_with_no_commits(tmp_path):
    builder = Clone(tmp_path, "builder")
    builder.git("init", "-q")
    builder.write({".sessionkit/policy.yaml": "format: 2\n"})
    for command in [*WRITERS, ("gate",), ("done",)]:
        fails(builder, command, "no commits yet")
    assert builder.run("check").out == "Check passes.\n"


def test_with_no_identity(planner):
    planner.env = {}
    for command in WRITERS:
        fails(planner, command, "git config user.name")
    assert planner.git("status", "--porcelain") == ""
    assert planner.attempt("gate").status == 0


def test_a_detached_head_can_be_judged_and_is_not_written_to(team):
    builder = team.found().branch("work")
    builder.edit("line 3", "three")
    builder.git("switch", "-q", "--detach")

    assert builder.gate().errors == {"uncovered-change"}
    outcome = builder.attempt("claim", "It is spelled out.", "--format", "json")
    assert (outcome.status, builder.records()) == (2, [])
    builder.paste(outcome.json["error"]["fix"])
    builder.run("claim", "It is spelled out.")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_in_the_middle_of_an_operation(in_conflict_with_other, operation):
    builder = in_conflict_with_other
    assert builder.shell(["git", operation, "other"]).status != 0

    for command in (
        ("claim", "It is spelled out."),
        ("start", "--title", "Spell"),
        ("handoff", "--title", "Spell"),
    ):
        fails(builder, command, f"A {operation} is in progress")
    assert builder.records() == []


def test_conflict_markers_in_a_record(planner):
    [plan] = planner.records("*-plan-*")
    planner.commit(
        {str(plan.relative_to(planner.path)): "summary: a\n<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n"}
    )

    for command in (("gate",), ("check",), ("claim", "It retries."), ("start",)):
        fails(planner, command, f"{plan.name}:2", "conflict", status=1)


def test_a_record_of_a_newer_format(planner):
    [plan] = planner.records("*-plan-*")
    newer = plan.read_text().replace("format: 2", "format: 3\nnew: x")
    planner.commit({str(plan.relative_to(planner.path)): newer})

    for command in (("gate",), ("check",), ("claim", "It retries.")):
        problem = planner.refused(*command).json["problems"][0]
        assert "a newer sessionkit wrote this in format 3" in problem["message"]
    assert planner.attempt("restore").status == 2
    assert "format: 3" in plan.read_text()


def test_an_invalid_policy_names_every_error_at_once(team):
    builder = team.found("format: 2\nprotec: [main]\nsmall_change: lots\n")

    for command in (("check",), ("start", "--title", "Retry")):
        problems = builder.refused(*command).json["problems"]
        assert [(problem["path"], problem["line"]) for problem in problems] == [
            (".sessionkit/policy.yaml", line) for line in (2, 3)
        ]


def test_wrong_usage(team):
    builder = team.found().branch("work")
    fails(builder, ("claim",), "Give either")
    fails(builder, ("claim", "  "), "it is empty")
    fails(builder, ("clam", "x"), "Did you mean claim?")
    fails(builder, ("start", "coding", "--title", "x"), "coding is not a mode")
    fails(builder, ("start",), "--title")
    fails(builder, ("gate", "--base", "nowhere"), "nowhere is not a commit")
    fails(builder, ("note", "x", "--stream", "../../x"), "No one stream")
    fails(builder, ("handoff", "--file", "missing.yaml"), "missing.yaml cannot be read")
    fails(builder, ("explain", "stale"), "sessionkit explain stale-validation")
    assert (
        builder.attempt("gate", "--bogus", "--format", "json").json["error"]["fix"]
        == "sessionkit gate --help"
    )


def test_uncommitted_work_is_not_claimed_by_mistake(team):
    builder = team.found().branch("work")
    fails(builder, ("claim", "It retries."), "nothing to claim")
    builder.write({"src/app.txt": "retry\n"})
    fails(builder, ("claim", "It retries."), "src/app.txt is not")
    assert builder.records() == []


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "title", ["アップロードを再試行する", "no", "1.10", "a: b # c", "-x 'y' \"z\" $(w)\n\x1b[31m", "x" * 300]
)
def test_a_title_stays_as_typed(team, title):
    builder = team.found().branch("work")
    outcome = builder.run("start", "planning", f"--title={title}", "--reason", "The cause is known.")
    builder.hand_off(PLAN)

    assert "\x1b" not in outcome.text
    assert [stream.title for stream in sessionkit.read_streams(builder.path)] == [title]
