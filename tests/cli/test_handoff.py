"""These tests cover the templates of `handoff`, its editor, and the drafts that it keeps."""

import shlex

import pytest

from tests.team import PLAN, Clone, once


@pytest.fixture
@once
def planner(team):
    clone = team.found().branch("work")
    clone.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
    return clone


def typing(clone, tmp_path, text):
    """Return the same person, with an editor that replaces the draft and keeps what it was shown."""
    (tmp_path / "my editor.sh").write_text('cp "$1" "${0%/*}/shown" && cp "${0%/*}/typed" "$1"\n')
    (tmp_path / "typed").write_text(text)
    return clone.acting_as(GIT_EDITOR=shlex.join(["sh", (tmp_path / "my editor.sh").as_posix()]))


def test_a_template_holds_the_notes_and_becomes_a_plan_when_its_todos_are_replaced(planner):
    planner.run("note", "--kind", "decision", "Retry in the client", "--why", "It knows: the deadline #1")
    planner.run("note", "--kind", "rejected", "A retry queue, because it needs a broker")
    planner.run("note", "--kind", "assumption", "A PUT can be repeated safely.")
    template = planner.run("handoff", "--template").out

    assert 'decided:\n  - what: Retry in the client\n    why: "It knows: the deadline #1"\n' in template
    assert "rejected:\n  - what: A retry queue\n    why: it needs a broker\n" in template
    assert "assumptions:\n  - A PUT can be repeated safely.\n" in template
    for todo, text in {
        "what will be done, and how": "Retry failed uploads: three times #1.",
        "what the work covers": "Retrying on timeouts",
        "paths, as in .gitignore": "src/**",
        "a command": "grep -q retry src/app.txt",
    }.items():
        template = template.replace(f"TODO: {todo}", text)
    assert planner.hand_off(template, "--format", "json").json["problems"] == []
    assert "three times #1." in planner.records("*-plan-*")[0].read_text()


def test_an_untouched_template_is_refused_line_by_line(planner):
    template = planner.run("handoff", "--template").out
    problems = planner.refused("handoff", "--file", "-", stdin=template).json["problems"]

    todos = [number for number, line in enumerate(template.splitlines(), 1) if "TODO:" in line]
    assert sorted(problem["line"] for problem in problems if problem["level"] == "error") == todos


def test_a_remediation_template_has_an_item_for_each_finding(planner):
    planner.hand_off(PLAN)
    planner.edit("line 10", "retry")
    planner.run("claim", "Uploads are retried.")
    for what in ("A 503 is not retried.", "The delay is not capped."):
        planner.acting_as("reviewer").run("finding", what, "--evidence", "Seen against a slow server.")

    template = planner.run("handoff", "--template").out
    assert template.count("- finding: F") == 2
    assert "F2: The delay is not capped." in template


def test_printing_a_template_writes_nothing(team):
    builder = team.found().branch("work")
    assert "possibilities:" in builder.run("handoff", "--template", "--title", "Retry uploads").out
    assert builder.records() == []


def test_a_rejected_draft_is_kept_and_reopened(planner, tmp_path):
    broken = PLAN.replace("deferred", "defered").replace("paths: [src/**]", "paths: []")
    problems = typing(planner, tmp_path, broken).refused("handoff").json["problems"]
    assert {problem["line"] for problem in problems} >= {6, 7}
    assert {problem["fix"] for problem in problems} == {"sessionkit handoff"}

    typing(planner, tmp_path, PLAN).run("handoff")
    assert (tmp_path / "shown").read_text() == broken
    assert list((planner.path / ".git/sessionkit/drafts").iterdir()) == []


def test_an_empty_draft_or_an_aborted_editor_writes_nothing(planner, tmp_path):
    head = planner.git("rev-parse", "HEAD")
    emptied = typing(planner, tmp_path, "# nothing\n").attempt("handoff")
    aborted = planner.acting_as(GIT_EDITOR="false").attempt("handoff")
    untouched = planner.acting_as(GIT_EDITOR="true").attempt("handoff")

    assert [outcome.status for outcome in (emptied, aborted, untouched)] == [2, 2, 2]
    assert "empty" in emptied.err and "aborted" in aborted.err and "not changed" in untouched.err
    assert (planner.git("rev-parse", "HEAD"), planner.git("status", "--porcelain")) == (head, "")


def test_without_a_terminal_no_editor_runs_and_the_draft_is_a_file(planner):
    outcome = planner.acting_as(EDITOR="touch prompted").attempt("handoff")
    [draft] = (planner.path / ".git/sessionkit/drafts").iterdir()
    assert (outcome.status, draft.name in outcome.err) == (2, True)
    assert not (planner.path / "prompted").exists()

    draft.write_text(PLAN)
    assert "Sealed the plan" in planner.run("handoff").out


def test_a_template_that_nobody_touched_is_filled_in_afresh(planner, tmp_path):
    planner.acting_as(GIT_EDITOR="false").attempt("handoff")
    planner.run("note", "--kind", "assumption", "A PUT can be repeated safely.")

    typing(planner, tmp_path, PLAN).run("handoff")
    assert "A PUT can be repeated safely." in (tmp_path / "shown").read_text()


@pytest.mark.slow
def test_a_draft_from_an_earlier_round_is_not_sealed_in_a_later_one(planner):
    planner.hand_off(PLAN)
    planner.commit({"lib/outside.txt": "retry\n"})
    claims = (
        "summary: Uploads are retried.\ndoes: [It retries a timeout.]\ndoes_not: []\nscope: The client.\n"
    )
    planner.paste(planner.refused("handoff", "--file", "-", stdin=claims).fix)
    planner.run("claim", "A timeout is tried again.")

    assert planner.attempt("handoff", "execution").status == 2
    assert len(planner.records("*-claims-*")) == 1


@pytest.mark.slow
def test_a_rejected_file_does_not_replace_what_was_typed_in_the_editor(planner, tmp_path):
    typed = PLAN.replace("deferred", "defered")
    typing(planner, tmp_path, typed).refused("handoff")
    (tmp_path / "other.yaml").write_text("deferred: []\n")
    planner.refused("handoff", "--file", tmp_path / "other.yaml")

    typing(planner, tmp_path, PLAN).run("handoff")
    assert (tmp_path / "shown").read_text() == typed


def test_a_draft_can_begin_its_own_stream(team):
    builder = team.found().branch("work")
    builder.paste(builder.refused("handoff", "--file", "-", stdin=PLAN).fix)

    [plan] = builder.records("*-plan-*")
    assert plan.parents[1].name.startswith("retry-failed-uploads")


def test_x_keys_are_kept(planner):
    planner.hand_off(PLAN + "x-ticket: 0012\n")
    assert 'x-ticket: "0012"' in planner.records("*-plan-*")[0].read_text()


def test_check_reads_a_draft_outside_any_repository(tmp_path):
    anyone = Clone(tmp_path, "planner")
    anyone.write(
        {
            "good.yaml": PLAN,
            "bad.yaml": PLAN.replace("deferred: []\n", ""),
            "thin.yaml": PLAN.replace("grep -q retry src/app.txt", "'true'"),
        }
    )

    assert anyone.run("check", "good.yaml").out == "Check passes.\n"
    assert anyone.refused("check", "bad.yaml").errors == {"invalid-record"}
    assert anyone.run("check", "thin.yaml", "--format", "json").warnings == {"thin-handoff"}
