"""A runner for tests: the checkout and the event that GitHub would give a job, from a team's real remote."""

import contextlib
import io
import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote

from tests.team import Clone

NOTHING = "0" * 40
_ALL_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
_numbers = itertools.count(1)


@dataclass
class Ran:
    """What a job left behind."""

    status: int
    log: str
    outputs: dict
    summary: str

    @property
    def headline(self):
        return self.summary.partition("\n")[0]

    @property
    def problems(self):
        return (
            json.loads(Path(self.outputs["json"]).read_text())["problems"] if "json" in self.outputs else []
        )

    @property
    def errors(self):
        return {problem["rule"] for problem in self.problems if problem["level"] == "error"}

    @property
    def warnings(self):
        return {problem["rule"] for problem in self.problems if problem["level"] == "warning"}

    @property
    def notices(self):
        """The title and the text of each, as GitHub would keep them."""
        return notices_in("\n".join(self.commands))

    @property
    def commands(self):
        """The lines of the log that a runner would obey."""
        heard = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in re.split("[\r\n]", heard) if line.lstrip().startswith("::") or "##[" in line]


class Job:
    """A job of a workflow that the event `name` started, with its checkout."""

    def __init__(self, team, name, payload, commit, *, into, fetch=("--depth=1",)):
        """Check out as actions/checkout does: one commit by its id, under one ref."""
        self.name = name
        self.folder = team.root / f"job-{next(_numbers)}"
        self.checkout = Clone(self.folder / "project", "runner")
        self.checkout.path.mkdir(parents=True)
        self.event = self.folder / "event.json"
        default = server(team).git("symbolic-ref", "--short", "HEAD")
        self.event.write_text(json.dumps({**payload, "repository": {"default_branch": default}}))
        self.checkout.git("init", "-q")
        with open(self.checkout.path / ".git/config", "a") as config:
            config.write(f'[remote "origin"]\nurl = {team.remote.as_uri()}\nfetch = {_ALL_BRANCHES}\n')
        self.checkout.git("fetch", "-q", "--no-tags", *fetch, "origin", f"+{commit}:{into}")
        branch = into.removeprefix("refs/remotes/origin/")
        how = ("--detach",) if branch == into else ("-B", branch)
        self.checkout.git("checkout", "-q", *how, into)

    def run(self, command="gate", **env):
        """Run the Action's own steps in this process. One that runs the project's commands has no token."""
        from sessionkit.forges.github.action import STEPS

        outputs, summary, log = self.folder / "outputs", self.folder / "summary.md", io.StringIO()
        outputs.write_text("")
        summary.write_text("")
        token = {"SESSIONKIT_TOKEN": env.pop("token", "")}
        env = {
            "CI": "true",
            "GITHUB_EVENT_NAME": self.name,
            "GITHUB_EVENT_PATH": str(self.event),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(self.folder),
            "SESSIONKIT_COMMAND": command,
            **env,
        }
        with (
            contextlib.chdir(self.checkout.path),
            patch.dict(os.environ, env),
            contextlib.redirect_stdout(log),
        ):
            runs_commands = command in ("gate", "commands", "prove")
            with patch.dict(os.environ, token):
                status = STEPS["fetch" if runs_commands else command]()
            if runs_commands:
                assert status == 0
                status = STEPS[command]()
        named = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
        return Ran(status, log.getvalue(), named, summary.read_text("utf-8"))

    def act(self, *options):
        """Run the checkout's own workflows under act."""
        return run_act(self.folder, self.name, "-s", "GITHUB_TOKEN=placeholder-token", *options)


def run_act(folder, event_name, *options):
    """Run act on this machine, with no Docker. The folder has the checkout `project`, and event.json."""
    command = [
        *("act", event_name, "-e", folder / "event.json", "-P", "ubuntu-latest=-self-hosted"),
        *("--no-cache-server", "--action-offline-mode", "--action-cache-path", folder / "act", *options),
    ]
    env = {"DOCKER_HOST": f"unix://{folder}/none.sock", "ACT_DISABLE_VERSION_CHECK": "1"}
    return subprocess.run(
        command,
        cwd=folder / "project",
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def notices_in(log):
    notices = re.findall(r"::notice title=([^:\n]*)::(.*)", log)
    return [(unquote(title), unquote(text.strip())) for title, text in notices]


def server(team):
    """Return the team's remote, to run git in it as the forge does."""
    return Clone(team.remote, "github")


def merged(team, base, head):
    """Make a merge commit on the server, and return it."""
    tree = server(team).git("merge-tree", "--write-tree", base, head)
    return server(team).git("commit-tree", "-p", base, "-p", head, "-m", f"Merge {head} into {base}", tree)


def pull_request(
    team, head, base="main", *, author="builder", name="pull_request", number=1, owner="lead", **options
):
    """Return the job for a pull request. `head` is any ref of the remote: a fork's is under refs/pull/."""
    tips = server(team).git("rev-parse", base, head).split()
    payload = {
        "number": number,
        "pull_request": {
            "base": {"ref": base, "sha": server(team).git("rev-list", "--max-parents=0", base)},  # It lags.
            "head": {"ref": head, "sha": tips[1]},
            "user": {"login": author},
        },
    }
    payload["pull_request"]["base"]["repo"] = {"full_name": "lead/app"}
    payload["pull_request"]["head"]["repo"] = {"full_name": f"{owner}/app"}
    if name == "pull_request_target":
        return Job(team, name, payload, tips[0], into=f"refs/remotes/origin/{base}", **options)
    merge = merged(team, *tips)
    server(team).git("update-ref", "refs/pull/1/merge", merge)
    return Job(team, name, payload, merge, into="refs/remotes/pull/1/merge", **options)


def merge_group(team, *heads):
    """Queue these branches for main, and return the job for the last of them."""
    base = tip = server(team).git("rev-parse", "main")
    for head in heads:
        tip = merged(team, tip, head)
    queue = "gh-readonly-queue/main/pr-1"
    server(team).git("update-ref", f"refs/heads/{queue}", tip)
    payload = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": base, "head_sha": tip}}
    return Job(team, "merge_group", payload, tip, into=f"refs/remotes/origin/{queue}")


def push(team, clone, ref, source="HEAD", **options):
    """Push past every local hook, and return the job that this starts. An empty source deletes."""
    before = server(team).git("for-each-ref", "--format=%(objectname)", ref) or NOTHING
    clone.git("push", "-q", "--force", "--no-verify", "origin", f"{source}:{ref}")
    after = server(team).git("for-each-ref", "--format=%(objectname)", ref) or NOTHING
    payload = {"ref": ref, "before": before, "after": after}
    ref = ref if source else "refs/heads/main"
    commit = server(team).git("rev-parse", f"{ref}^{{commit}}")
    return Job(
        team, "push", payload, commit, into=ref.replace("refs/heads/", "refs/remotes/origin/"), **options
    )
