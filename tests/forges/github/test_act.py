"""action.yml itself, run by act. Each run installs sessionkit, so these need a package index."""

import re
import shutil
from pathlib import Path

import pytest

from sessionkit.discipline.policy import ForgePolicy, Policy
from sessionkit.forges.github.source import VENDORED
from sessionkit.forges.github.workflow import WORKFLOW, write_workflow
from sessionkit.git.repository import Repository
from tests.forges import sites
from tests.runner import Job, merge_group, pull_request, push
from tests.team import POLICY

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("act"), reason="act is not on PATH")]

PROJECT = Path(__file__).parents[3]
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
    builder = team.found(POLICY + CHECKERS)
    paths = write_workflow(Repository(str(builder.path)), Policy(), "vendored").paths
    files = {path: (builder.path / path).read_bytes() for path in paths}
    # Nothing in the checkout may stand in for a module that the Action runs.
    decoys = {f"{name}.py": "raise SystemExit(9)\n" for name in ("pip", "venv", "sessionkit", "ensurepip")}
    builder.commit({**files, WORKFLOW: files[WORKFLOW] + more.encode(), **decoys})
    builder.push()
    builder.branch("fix").edit("line 7", "retry")
    builder.run("claim", "Retry a failed upload once.")
    builder.push()
    return builder


def act(job, *options):
    return job.act("--env", f"EXPECTED_PYTHON={shutil.which('python')}", *options)


def test_the_workflow_works_as_written(team):
    builder = adopted(team)
    builder.acting_as("reviewer").run("accept", "Read the diff and ran the upload.")
    builder.push()
    done = act(pull_request(team, "fix"))
    assert done.returncode == 0, done.stdout
    assert "Passed: validated by reviewer@example.com" in done.stdout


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


def test_the_workflows_for_reviews_take_a_pull_request_to_its_record(found):
    site = found(sites.POLICY)
    builder, options = site.builder, ["-s", f"GITHUB_TOKEN={site.token}"]
    options += [word for item in site.job_environment.items() for word in ("--env", "=".join(item))]
    paths = write_workflow(
        Repository(str(builder.path)), Policy(forge=ForgePolicy(reviews=True)), "vendored"
    ).paths
    # act stands in for actions/checkout only where it is given no `ref`.
    recording = builder.path / ".github/workflows/sessionkit-record.yml"
    recording.write_text(re.sub(r" +ref: .*\n", "", recording.read_text()))
    builder.commit({path: (builder.path / path).read_bytes() for path in paths})
    builder.push()
    pull = sites.fix(site)
    pull.approve()

    def run(event, payload, workflow):
        job = Job(site.team, event, payload, site.git("rev-parse", "main"), into="refs/remotes/origin/main")
        done = job.act(*options, "-W", f".github/workflows/sessionkit-{workflow}.yml")
        assert done.returncode == 0 and "Job succeeded" in done.stdout, done.stdout

    run("pull_request_review", {"action": "submitted"}, "review")
    run("workflow_run", {"workflow_run": {"head_sha": pull.head}}, "again")
    assert site.runs[0]["status"] == "queued"
    done = pull_request(site.team, pull.branch).act(*options)
    assert done.returncode == 0 and "validated by @reviewer" in done.stdout, done.stdout
    pull.merge()
    run("workflow_dispatch", {}, "record")
    assert pull.url in site.clone("reader").run("why", "src/app.txt:7").out
