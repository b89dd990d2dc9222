"""One table of cases, put to every host: each must refuse by the same rules."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests import runner
from tests.forges.github.stand_in import OnGitHub
from tests.histories import validate
from tests.team import PLAN, POLICY, Clone, once

MAIN, BRANCH = "refs/heads/main", "refs/heads/work"
PRE_COMMIT_CONFIG = ".git/pre-commit.yaml"
POLICY_FILE = ".sessionkit/policy.yaml"
RULES = f"""{POLICY}\
checkers: [{{name: tests, run: "! grep -q bug src/app.txt"}}]
routine: [{{by: [bot], paths: [VERSION]}}]
"""
NEED_COMMANDS = {"checker-red", "contract-red"}
pytestmark = pytest.mark.usefixtures("warm_hooks")


@once
def on_a_branch(team):
    return team.found(RULES).branch("work")


@once
def unclaimed(team):
    builder = on_a_branch(team)
    builder.edit("line 7", "retry")
    return builder


@once
def claimed(team):
    builder = unclaimed(team)
    builder.run("claim", "Retry a failed upload once.")
    return builder


@once
def validated(team):
    builder = claimed(team)
    builder.acting_as("reviewer").run("accept", "Read the diff and ran the upload.")
    return builder


def with_findings(team):
    builder = claimed(team)
    builder.acting_as("reviewer").run("finding", "The retry has no cap.", "--evidence", "It looped on a 503.")
    return builder


def edited_after_validation(team):
    builder = validated(team)
    builder.edit("line 30", "later")
    return builder


def rebased_and_squashed(team):
    builder = validated(team)
    builder.git("switch", "-q", "main")
    builder.edit("line 30", "someone else's")
    builder.push()
    builder.git("switch", "-q", "work")
    builder.git("rebase", "-q", "main")
    builder.git("reset", "-q", "--soft", "main")
    builder.git("commit", "-qm", "Squashed")
    return builder


def reverted(team):
    builder = validated(team)
    builder.push("origin", "HEAD:main")
    builder.git("revert", "--no-commit", "main..HEAD")
    builder.git("commit", "-qm", "Revert")
    return builder


def with_a_red_checker(team):
    builder = on_a_branch(team)
    builder.edit("line 9", "bug")
    builder.edit("line 7", "retry")
    validate(builder)
    return builder


def with_a_red_contract(team):
    builder = on_a_branch(team)
    builder.plan(PLAN.replace("grep -q retry src/app.txt", "test ! -e docs/broken"))
    builder.edit("line 7", "retry")
    validate(builder)
    builder.commit({"docs/broken": ""})
    return builder


def with_a_broken_record(team):
    builder = validated(team)
    builder.commit({str(builder.records("*findings*")[0].relative_to(builder.path)): "format: [\n"})
    return builder


def overridden(team):
    builder = claimed(team)
    builder.acting_as("operator").run(
        *("override", "--collapse", "execution:validation"),
        *("--reason", "Uploads have been failing in production since noon."),
        *("--risk", "A retry storm could overload storage."),
    )
    return builder


def exempt(team):
    builder = on_a_branch(team)
    builder.commit({"docs/guide.md": "Words.\n"})
    return builder


def routine(team):
    builder = on_a_branch(team)
    builder.acting_as("bot").commit({"VERSION": "2\n"})
    return builder


def with_a_weaker_policy(team):
    builder = on_a_branch(team)
    builder.commit({POLICY_FILE: "format: 1\nenforce: warn\nprotect: [other]\ngovern: []\n"})
    return builder


def unclaimed_under_warn(team):
    builder = on_a_branch(team)
    builder.commit({POLICY_FILE: RULES + "enforce: warn\n"})
    builder.push("origin", "HEAD:main")
    builder.edit("line 7", "retry")
    return builder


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


@pytest.fixture(scope="module")
def with_pre_commit(tmp_path_factory, hook_client):
    """A repository where pre-commit has installed the published hooks, which here start warm."""
    folder = tmp_path_factory.mktemp("pre-commit")
    published = YAML(typ="safe").load(Path(__file__).parents[2] / ".pre-commit-hooks.yaml")
    hooks = [
        {**hook, "language": "system", "entry": hook["entry"].replace("sessionkit", str(hook_client), 1)}
        for hook in published
        if hook["id"] != "sessionkit-prove"  # It gives no verdict of the gate's.
    ]
    config = folder / PRE_COMMIT_CONFIG
    config.parent.mkdir()
    config.write_text(json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    # A fixture of a module runs before a test has an environment of its own.
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    install = [sys.executable, "-m", "pre_commit", "install", "-t", "pre-push", "-c", config]
    for command in (["git", "init", "-q"], install):
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return folder


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("prepare", "ref", "rules"), CASES, ids=[f"{case[0].__name__}-{case[1].split('/')[2]}" for case in CASES]
)
def test_every_host_gives_the_same_verdict(team, with_pre_commit, prepare, ref, rules):
    builder = prepare(team)
    answers = {
        "pre-push": by_the_hook(builder, ref),
        "pre-commit": by_pre_commit(builder, ref, with_pre_commit),
        "pre-receive": by_the_server(team, builder, ref),
    }
    if ref == MAIN:
        builder.push("origin", "work")
        answers["pull_request"] = on_a_pull_request(team, builder)
        answers["merge_group"] = by_the_action(runner.merge_group(team, "work"))
    answers["push"] = by_the_action(runner.push(team, builder, ref))
    # The server hook runs no commands. That is the only difference that is allowed.
    assert answers == {**dict.fromkeys(answers, rules), "pre-receive": rules - NEED_COMMANDS}


def by_the_hook(builder, ref):
    clone = copy_of(builder, "hooked")
    clone.run("install")
    return refusals(clone.shell(["git", "push", "--dry-run", "origin", f"HEAD:{ref}"]))


def by_pre_commit(builder, ref, installed):
    clone = copy_of(builder, "framework")
    for name in (PRE_COMMIT_CONFIG, ".git/hooks/pre-push"):
        shutil.copy(installed / name, clone.path / name)
    outcome = clone.shell(["git", "push", "--dry-run", "origin", f"HEAD:{ref}"])
    assert "sessionkit gate..." in outcome.text
    return refusals(outcome)


def by_the_server(team, builder, ref):
    gated = Clone(shutil.copytree(team.remote, team.root / "gated.git"), "operator")
    gated.run("install", "--server")
    return refusals(builder.shell(["git", "push", "--no-verify", gated.path, f"HEAD:{ref}"]))


def on_a_pull_request(team, builder):
    """The last commit's author opens it. Only a bot's makes the Action ask the forge who pushed."""
    author = builder.git("log", "-1", "--format=%an")
    job = runner.pull_request(team, "work", author=author)
    if author != "bot":
        return by_the_action(job)
    with OnGitHub(team) as site, contextlib.ExitStack() as stack:
        stack.callback(site.shutdown)
        site.open(builder.acting_as(author))
        return by_the_action(job, token=site.token, **site.job_environment)


def by_the_action(job, **env):
    ran = job.run(**env)
    assert ran.status == (1 if ran.errors else 0), ran.log
    return ran.errors


def copy_of(clone, name):
    return Clone(shutil.copytree(clone.path, clone.path.parent / name), clone.role)


def refusals(outcome):
    rules = set(re.findall(r"^(?:remote: )?  ([a-z]+(?:-[a-z]+)+)(?:  |\s*$)", outcome.text, re.MULTILINE))
    assert bool(outcome.status) == bool(rules), outcome.text
    return rules
