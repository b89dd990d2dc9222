"""`wip` in the policy: unfinished work can be backed up, and still cannot merge."""

import pytest

from tests.team import POLICY, Clone, once

LARGE = {"src/large.txt": "line\n" * 36}
pytestmark = pytest.mark.usefixtures("warm_hooks")


@once
def with_server_hook(team, policy):
    builder = team.found(policy)
    Clone(team.remote, "server").run("install", "--server")
    return builder


@pytest.mark.parametrize(
    ("wip", "branch", "is_taken"),
    [('["*"]', "work", True), ("wip/*", "wip/a", True), ("wip/*", "work", False), ('["*"]', "main", False)],
)
def test_someone_without_the_tool_pushes_unclaimed_work_past_the_server(team, wip, branch, is_taken):
    builder = with_server_hook(team, f"{POLICY}wip: {wip}\n")
    builder.commit(LARGE)
    pushed = builder.shell(f"git push origin HEAD:refs/heads/{branch}")
    assert (pushed.status == 0, "uncovered-change" in pushed.err) == (is_taken, not is_taken)


def test_work_beyond_the_plan_may_be_pushed_and_not_merged(team):
    builder = team.found(POLICY + 'wip: ["*"]\n').branch("retry")
    builder.plan()
    builder.commit({"elsewhere.txt": "new\n"})
    assert builder.gate("--for", "push").status == builder.gate("--for", "push", "--base", "main").status == 0
    assert builder.gate().errors == {"out-of-scope", "unfinished-stream"}


def test_push_checkers_and_records_are_still_judged(team):
    builder = team.found(POLICY + 'wip: ["*"]\ncheckers: [{name: lint, run: test ! -e bad}]\n').branch("work")
    builder.commit({"bad": "", ".sessionkit/streams/stray": ""})
    assert builder.gate("--for", "push").errors == {"checker-red", "invalid-record"}


@pytest.mark.parametrize(("operators", "status"), [('["*"]', 0), ("[operator@example.com]", 1)])
def test_a_star_makes_anyone_an_operator(team, operators, status):
    builder = team.found(f"format: 2\noperators: {operators}\n").branch("fix")
    builder.commit(LARGE)
    why = ("--reason", "Checkout fails for every card.", "--risk", "Nobody else has read it.")
    assert builder.attempt("override", "--collapse", "planning:validation", *why).status == status
