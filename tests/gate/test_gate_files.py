"""A change to a workflow that calls the gate is pointed out, on every forge."""

WORKFLOWS = {
    ".gitea/workflows/sessionkit.yml": "on: pull_request\n",
    ".forgejo/workflows/checks.yml": "run: sessionkit gate\n",
    ".github/workflows/checks.yml": "run: sessionkit gate\n",
}
UNRELATED = {".gitea/workflows/pages.yml": "run: make pages\n"}


def test_an_edit_to_a_workflow_that_names_the_gate_gives_a_warning(team):
    builder = team.found(files=WORKFLOWS | UNRELATED).branch("work")
    builder.commit(dict.fromkeys(WORKFLOWS | UNRELATED, "run: 'true'\n"))
    problems = builder.gate().json["problems"]
    assert {problem["path"] for problem in problems if problem["rule"] == "gate-changed"} == set(WORKFLOWS)
