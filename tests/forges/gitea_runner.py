"""A runner for Gitea's Actions. It takes the jobs that the server hands out, and plays each with act."""

import base64
import itertools
import json
import re
import time

import requests

from tests.runner import run_act
from tests.team import Clone

_numbers = itertools.count(1)


class Runner:
    """It speaks the protocol of Gitea's own runner, in JSON."""

    def __init__(self, site):
        self._site, self._http = site, requests.Session()
        self._http.trust_env = False
        token = site.server.do("lead", "POST", f"{site.path}/actions/runners/registration-token")["token"]
        known_as = self._call("Register", name="tests", token=token, labels=["ubuntu-latest"])["runner"]
        self._http.headers.update({"x-runner-uuid": known_as["uuid"], "x-runner-token": known_as["token"]})

    def run_all(self, *, plays=True):
        """Run every job, and return their workflows' names. Unless it `plays`, each just passes."""
        names = []
        while task := self._next_task():
            workflow = base64.b64decode(task["workflowPayload"]).decode()
            result, log = self._play(task["context"], workflow) if plays else ("SUCCESS", [])
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            rows = [{"time": now, "content": line} for line in log or ["No output."]]
            self._call("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)
            self._call("UpdateTask", state={"id": task["id"], "result": f"RESULT_{result}", "stoppedAt": now})
            if result != "SKIPPED":
                names.append(re.match(r"name: sessionkit (\w+)", workflow)[1])
            assert result != "FAILURE" or names[-1] == "commands", "\n".join(log)
        return names

    def _next_task(self):
        for _ in range(5):  # The server makes its runs in the background.
            if task := self._call("FetchTask", tasksVersion="0").get("task"):
                return task
            time.sleep(0.1)
        return None

    def _play(self, context, workflow):
        site = self._site
        folder = site.team.root / f"gitea-job-{next(_numbers)}"
        checkout = Clone(folder / "project", "runner")
        checkout.path.mkdir(parents=True)
        checkout.git("init", "-q")
        checkout.git("remote", "add", "origin", site.url)
        # act stands in for actions/checkout only where it is given no `ref`.
        workflow, refs = re.subn(r" +ref: .*default_branch.*\n", "", workflow)
        workflow = re.sub(r'(timeout-minutes: )"(\d+)"', r"\1\2", workflow)  # Gitea quotes that number.
        checkout.git("fetch", "-q", "--depth=1", "origin", f"{'main' if refs else context['sha']}:refs/job")
        checkout.git("checkout", "-q", "--detach", "FETCH_HEAD")
        (folder / "workflow.yml").write_text(workflow)
        (folder / "event.json").write_text(json.dumps(context["event"]))
        variables = {
            "GITHUB_SERVER_URL": context["server_url"],
            "GITHUB_API_URL": context["api_url"],
            "GITHUB_REPOSITORY": context["repository"],
        }
        options = [word for item in variables.items() for word in ("--env", "=".join(item))]
        options += ["-W", folder / "workflow.yml", "-s", f"GITHUB_TOKEN={context['token']}"]
        done = run_act(folder, context["event_name"], *options)
        log = re.findall(r"(?m)^\[[^\]]*\] +\| (.*)", done.stdout)
        if done.returncode:
            return "FAILURE", log or [done.stdout]
        return "SUCCESS" if "Job succeeded" in done.stdout else "SKIPPED", log

    def _call(self, method, **body):
        url = f"{self._site.server.url}/api/actions/runner.v1.RunnerService/{method}"
        answer = self._http.post(url, json=body)
        assert answer.ok, answer.text
        return answer.json()
