"""One table of cases, put to every host: each must refuse by the same rules."""

import json
import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests import runner
from tests.team import PLAN, POLICY, Clone

MAIN, BRANCH = "refs/heads/main", "refs/heads/work"
POLICY_FILE = ".sessionkit/policy.yaml"
RULES = f"""{POLICY}\
checkers: [{{name: tests, run: "! grep -q bug src/app.txt"}}]
routine: [{{by: [releaser], paths: [VERSION]}}]
"""
NEED_COMMANDS = {"checker-red", "contract-red"}


def unclaimed(builder):
    builder.edit("line 7", "retry")


def claimed(builder):
    unclaimed(builder)
    builder.run("claim", "Retry a failed upload once.")


def validated(builder):
    claimed(builder)
    builder.acting_as("reviewer").run("accept", "Read the diff and ran the upload.")


def with_findings(builder):
    claimed(builder)
    builder.acting_as("reviewer").run("finding", "The retry has no cap.", "--evidence", "It looped on a 503.")


def edited_after_validation(builder):
    validated(builder)
    builder.edit("line 30", "later")


def rebased_and_squashed(builder):
    validated(builder)
    builder.git("switch", "-q", "main")
    builder.edit("line 30", "someone else's")
    builder.push()
    builder.git("switch", "-q", "work")
    builder.git("rebase", "-q", "main")
    builder.git("reset", "-q", "--soft", "main")
    builder.git("commit", "-qm", "Squashed")


def reverted(builder):
    validated(builder)
    builder.push("origin", "HEAD:main")
    builder.git("revert", "--no-commit", "main..HEAD")
    builder.git("commit", "-qm", "Revert")


def with_a_red_checker(builder):
    builder.edit("line 9", "bug")
    validated(builder)


def with_a_red_contract(builder):
    builder.plan(PLAN.replace("grep -q retry src/app.txt", "test ! -e docs/broken"))
    validated(builder)
    builder.commit({"docs/broken": ""})


def with_a_broken_record(builder):
    validated(builder)
    builder.commit({str(builder.records("*findings*")[0].relative_to(builder.path)): "format: [\n"})


def overridden(builder):
    claimed(builder)
    builder.acting_as("operator").run(
        *("override", "--collapse", "execution:validation"),
        *("--reason", "Uploads have been failing in production since noon."),
        *("--risk", "A retry storm could overload storage."),
    )


def exempt(builder):
    builder.commit({"docs/guide.md": "Words.\n"})


def routine(builder):
    builder.acting_as("releaser").commit({"VERSION": "2\n"})


def with_a_weaker_policy(builder):
    builder.commit({POLICY_FILE: "format: 1\nenforce: warn\nprotect: [other]\ngovern: []\n"})


def unclaimed_under_warn(builder):
    builder.commit({POLICY_FILE: RULES + "enforce: warn\n"})
    builder.push("origin", "HEAD:main")
    unclaimed(builder)


CASES = [
    (unclaimed, MAIN, {"uncovered-change"}),
    (unclaimed, BRANCH, {"uncovered-change"}),
    (unclaimed, "refs/tags/v1", {"uncovered-change"}),
    (claimed, MAIN, {"unfinished-stream"}),
    (claimed, BRANCH, set()),
    (validated, MAIN, set()),
    (with_findings, MAIN, {"unfinished-stream", "unanswered-finding"}),
    (edited_after_validation, MAIN, {"stale-validation"}),
    (rebased_and_squashed, MAIN, set()),
    (reverted, MAIN, set()),
    (with_a_red_checker, MAIN, {"checker-red"}),
    (with_a_red_contract, MAIN, {"contract-red"}),
    (with_a_broken_record, MAIN, {"invalid-record"}),
    (overridden, MAIN, set()),
    (exempt, MAIN, set()),
    (routine, MAIN, set()),
    (with_a_weaker_policy, MAIN, {"uncovered-change"}),
    (unclaimed_under_warn, MAIN, set()),
]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("prepare", "ref", "rules"), CASES, ids=[f"{case[0].__name__}-{case[1].split('/')[2]}" for case in CASES]
)
def test_every_host_gives_the_same_verdict(team, prepare, ref, rules):
    builder = team.found(RULES).branch("work")
    prepare(builder)
    answers = {
        "pre-push": by_the_hook(builder, ref),
        "pre-commit": by_pre_commit(builder, ref),
        "pre-receive": by_the_server(team, builder, ref),
    }
    if ref == MAIN:
        builder.push("origin", "work")
        author = builder.git("log", "-1", "--format=%an")
        answers["pull_request"] = by_the_action(runner.pull_request(team, "work", author=author))
        answers["merge_group"] = by_the_action(runner.merge_group(team, "work"))
    answers["push"] = by_the_action(runner.push(team, builder, ref))
    # The server hook runs no commands. That is the only difference that is allowed.
    assert answers == {**dict.fromkeys(answers, rules), "pre-receive": rules - NEED_COMMANDS}


def by_the_hook(builder, ref):
    clone = copy_of(builder, "hooked")
    clone.run("install")
    return refusals(clone.shell(["git", "push", "--dry-run", "origin", f"HEAD:{ref}"]))


def by_pre_commit(builder, ref):
    """The published hook, from the environment that the tests run in."""
    clone = copy_of(builder, "framework")
    hooks = YAML(typ="safe").load(Path(__file__).parents[2] / ".pre-commit-hooks.yaml")
    local = [{**hook, "language": "system"} for hook in hooks]
    config = clone.path.parent / "pre-commit.yaml"
    config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": local}]}))
    assert clone.shell(["pre-commit", "install", "-t", "pre-push", "-c", config]).status == 0
    outcome = clone.shell(["git", "push", "--dry-run", "origin", f"HEAD:{ref}"])
    assert "sessionkit gate..." in outcome.text
    return refusals(outcome)


def by_the_server(team, builder, ref):
    gated = Clone(shutil.copytree(team.remote, team.root / "gated.git"), "operator")
    gated.run("install", "--server")
    return refusals(builder.shell(["git", "push", "--no-verify", gated.path, f"HEAD:{ref}"]))


def by_the_action(job):
    ran = job.run()
    assert ran.status == (1 if ran.errors else 0), ran.log
    return ran.errors


def copy_of(clone, name):
    return Clone(shutil.copytree(clone.path, clone.path.parent / name), clone.role)


def refusals(outcome):
    rules = set(re.findall(r"^(?:remote: )?  ([a-z]+(?:-[a-z]+)+)(?:  |\s*$)", outcome.text, re.MULTILINE))
    assert bool(outcome.status) == bool(rules), outcome.text
    return rules
