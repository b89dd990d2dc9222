import pytest

from tests.hooks.steps import hooked, script
from tests.team import POLICY

pytestmark = pytest.mark.usefixtures("warm_hooks")


def faults(clone, level="error"):
    """What `doctor` reports at this level, by name."""
    outcome = clone.attempt("doctor", "--format", "json")
    checks = outcome.json["checks"]
    assert outcome.status == any(check["level"] == "error" for check in checks)
    assert all(check["fix"] for check in checks if check["level"] != "ok")
    return {check["name"]: check for check in checks if check["level"] == level}


@pytest.mark.slow
def test_each_cure_leads_on_to_a_clean_bill(team):
    builder = team.found(None)
    assert set(faults(builder)) == {"pre-commit", "pre-push", "policy"}
    builder.paste(faults(builder)["pre-push"]["fix"])
    builder.paste(faults(builder)["policy"]["fix"])
    builder.paste(faults(builder, "warning")["policy"]["fix"])  # Commit it.
    builder.paste(faults(builder, "warning")["policy"]["fix"])  # Push it.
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


@pytest.fixture
def with_husky(team):
    """A clone in which git reaches the hooks through husky 8, which points it at the scripts themselves."""
    builder = team.found()
    builder.git("config", "core.hooksPath", ".husky")
    for event in ("pre-commit", "pre-push"):
        script(builder.path / ".husky" / event, f'sh "$sessionkit_run" {event} "$@" # sessionkit-hooks/run')
    builder.run("install")
    return builder


def test_a_variable_that_turns_husky_off_is_to_be_unset(with_husky):
    fault = faults(with_husky.acting_as(HUSKY="0"))["pre-push"]
    assert (fault["message"], fault["fix"]) == (
        "HUSKY=0 turns sessionkit's pre-push hook off.",
        "unset HUSKY",
    )


def test_a_start_up_file_that_turns_husky_off_is_opened_in_the_editor(team, with_husky):
    settings = team.root / "my settings"
    script(settings / "husky/init.sh", "export HUSKY=0")
    builder = with_husky.acting_as(XDG_CONFIG_HOME=str(settings), GIT_EDITOR="cp /dev/null")
    builder.paste(faults(builder)["pre-push"]["fix"])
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
