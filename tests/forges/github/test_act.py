"""action.yml itself, run by act. Each run installs sessionkit, so these need a package index."""

import json
import re
import shutil
from pathlib import Path

import pytest

from sessionkit.discipline.policy import ForgePolicy, Policy
from sessionkit.forges.github.source import vendor, vendored_in
from sessionkit.forges.github.workflow import workflows_in, write_workflows
from sessionkit.git.repository import Repository
from tests.forges import sites
from tests.forges.github.stand_in import finished_run
from tests.runner import Job, merge_group, notices_in, pull_request, push
from tests.team import POLICY

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("act"), reason="act is not on PATH")]

PROJECT = Path(__file__).parents[3]
VENDORED = vendored_in(".github")
COMMANDS, WITNESS, JUDGE = workflows_in(".github")
# Green only with the project's Python, and without the token.
CHECKERS = """\
checkers:
  - {name: python, run: 'test "$(command -v python)" = "$EXPECTED_PYTHON"'}
  - {name: blind, run: 'test -z "$SESSIONKIT_TOKEN"'}
"""
AFTERWARDS = """\
        id: gate
      - if: always()
        env:
          VERDICT: ${{ steps.gate.outputs.verdict }}
          JSON: ${{ steps.gate.outputs.json }}
          SARIF: ${{ steps.gate.outputs.sarif }}
        run: echo "afterwards $VERDICT $(grep -c '"verdict"' "$JSON") $(grep -c '"runs"' "$SARIF")"
"""


def adopted(team, more=""):
    """Return the clone of a team with a claimed fix, and with the one job of 0.2.0 for the whole verdict."""
    builder = team.found(POLICY + CHECKERS)
    files = {path: (builder.path / path).read_bytes() for path in vendor(builder.path)}
    workflow = (PROJECT / "tests/fixtures/workflows-0.2.0/sessionkit.yml").read_text() + more
    # Nothing in the checkout may stand in for a module that the Action runs.
    decoys = {f"{name}.py": "raise SystemExit(9)\n" for name in ("pip", "venv", "sessionkit", "ensurepip")}
    builder.commit({**files, ".github/workflows/sessionkit.yml": workflow, **decoys})
    builder.push()
    builder.branch("fix").edit("line 7", "retry")
    builder.run("claim", "Retry a failed upload once.")
    builder.push()
    return builder


def act(job, *options):
    return job.act("--env", f"EXPECTED_PYTHON={shutil.which('python')}", *options)


@pytest.mark.usefixtures("one_installation")
def test_a_refusal_fails_the_job_and_still_has_outputs(team):
    builder = adopted(team, AFTERWARDS)
    done = act(push(team, builder, "refs/heads/main"))
    assert done.returncode == 1, done.stdout
    assert re.search("::error title=unfinished-stream::.* is waiting for a validator", done.stdout)
    assert "afterwards refuse 1 1" in done.stdout


def test_the_action_installs_from_its_own_repository(team):
    builder = adopted(team, AFTERWARDS)
    builder.acting_as("reviewer").run("accept", "Read the diff and ran the upload.")
    builder.push()
    job = merge_group(team, "fix")
    # act reaches a published action over the network, so the source tree takes the vendored copy's place.
    home = job.checkout.path / VENDORED
    shutil.rmtree(home)
    for folder in ("sessionkit", "schemas"):
        shutil.copytree(PROJECT / folder, home / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, home)
    done = act(job)
    assert done.returncode == 0, done.stdout
    assert "afterwards pass 1 1" in done.stdout


def test_a_python_that_does_not_fit_is_named(team):
    adopted(team, "        with:\n          python: 'false'\n")
    done = act(pull_request(team, "fix"))
    assert done.returncode == 1
    assert "Found no Python 3.11 or later" in done.stdout


@pytest.mark.usefixtures("one_installation")
def test_the_three_workflows_take_a_forks_pull_request_from_its_opening_to_its_record(found, team):
    checker, runs = sites.counting_checker(team, 'test -z "$SESSIONKIT_TOKEN"')
    site = found(sites.PERSON + checker)
    builder, options = site.builder, ["-s", f"GITHUB_TOKEN={site.token}"]
    options += [word for item in site.job_environment.items() for word in ("--env", "=".join(item))]
    policy = Policy(forge=ForgePolicy(reviews=True))
    paths = write_workflows(Repository(str(builder.path)), policy, "vendored").paths
    # act stands in for actions/checkout only where it is given no `ref`.
    (builder.path / JUDGE).write_text(re.sub(r" +ref: .*\n", "", (builder.path / JUDGE).read_text()))
    builder.commit({path: (builder.path / path).read_bytes() for path in paths})
    builder.push()

    def jobs_of(job, workflow):
        done = job.act(*options, "-W", workflow)
        assert done.returncode == 0, done.stdout
        return re.findall(r"/(sessionkit \w+) *\].*Job succeeded", done.stdout), done.stdout

    def on_main(event, payload):
        return Job(team, event, payload, site.git("rev-parse", "main"), into="refs/remotes/origin/main")

    def on_the_pull_request(action):
        job = pull_request(team, "refs/pull/1/head", author="outsider", owner="outsider")
        job.event.write_text(json.dumps(json.loads(job.event.read_text()) | {"action": action}))
        return job

    def judge_after(event):
        assert jobs_of(on_main("workflow_run", finished_run(pull, event)), JUDGE)[0] == ["sessionkit judge"]

    pull = site.open(sites.forked(site))
    assert jobs_of(on_the_pull_request("opened"), WITNESS)[0] == ["sessionkit witness"]
    jobs, log = jobs_of(on_the_pull_request("opened"), COMMANDS)
    assert (jobs, runs()) == (["sessionkit commands"], 1)
    site.report(pull.head, "success", *notices_in(log))
    judge_after("pull_request")
    assert pull.status() == "pending"

    pull.edit(title="Retry once")
    assert jobs_of(on_the_pull_request("edited"), COMMANDS)[0] == []
    pull.approve()
    assert jobs_of(on_main("pull_request_review", {"action": "submitted"}), WITNESS)[0] == [
        "sessionkit witness"
    ]
    judge_after("pull_request_review")
    assert (pull.status(), runs()) == ("success", 1)

    pull.merge()
    assert jobs_of(on_main("push", {"ref": "refs/heads/main"}), JUDGE)[0] == ["sessionkit record"]
    assert pull.url in site.clone("reader").run("why", "src/app.txt:7").out
