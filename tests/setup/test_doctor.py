import pytest

from tests.hooks.steps import hooked, script
from tests.team import POLICY


def faults(clone, level="error"):
    outcome = clone.attempt("doctor", "--format", "json")
    checks = outcome.json["checks"]
    assert outcome.status == any(check["level"] == "error" for check in checks)
    assert all(check["fix"] for check in checks if check["level"] != "ok")
    return {check["name"]: check for check in checks if check["level"] == level}


@pytest.mark.slow
def test_each_cure_leads_on_to_a_clean_bill(team):
    builder = team.found(None)
    assert set(faults(builder)) == {"pre-commit", "pre-push", "policy"}
    for name, level in [("pre-push", "error"), ("policy", "error"), *[("policy", "warning")] * 2]:
        builder.paste(faults(builder, level)[name]["fix"])
    builder.paste(faults(builder, "warning")["workflow"]["fix"])
    assert not faults(builder)
    assert not faults(builder, "warning")


def test_a_hook_that_is_there_but_cannot_run(team):
    builder = hooked(team)
    (builder.path / ".git/hooks/pre-push").chmod(0o644)
    builder.paste(faults(builder)["pre-push"]["fix"])
    assert not faults(builder)
    script(builder.path / ".git/sessionkit-hooks/run", "echo No module named pygit2 >&2; exit 1")
    fault = faults(builder)["pre-commit"]
    assert fault["message"] == "It is installed, but it fails: No module named pygit2"
    builder.paste(fault["fix"])
    assert not faults(builder)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("line", "name", "words"),
    [
        ("protekt: [main]", "policy", "policy.yaml:5"),
        ("protect: [trunk]", "branch", "No branch here matches `protect` (trunk)"),
        ("checkers: [{name: lint, run: no-such-linter src}]", "checker", "lint needs no-such-linter"),
    ],
)
def test_a_fault_in_the_policy_opens_it_in_the_editor(team, line, name, words):
    builder = hooked(team, f"{POLICY}{line}\n")
    fault = faults(builder)[name]
    assert words in fault["message"]
    (team.root / "mended").write_text(POLICY)
    builder.acting_as(GIT_EDITOR=f"cp {team.root / 'mended'}").paste(fault["fix"])
    assert not faults(builder)


def test_a_single_branch_clone_is_told_to_fetch_the_protected_branch(team):
    team.found().push("origin", "main:work")
    other = team.clone("other", "work", "--single-branch")
    other.paste(faults(other)["branch"]["fix"])
    assert "branch" not in faults(other)


def test_a_workflow_that_only_mentions_the_gate_does_not_count(team):
    builder = team.found(files={".github/workflows/ci.yml": "# - run: sessionkit gate\n"})
    assert "workflow" in faults(builder, "warning")
    builder.write({".gitlab-ci.yml": "gate:\n  script: [sessionkit gate]\n"})
    assert "workflow" in faults(builder, "ok")
