"""A private repository: git's own HTTP backend on loopback, behind the check that GitHub makes."""

import os
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.runner import pull_request, server
from tests.team import POLICY, once

TOKEN = "placeholder-token"
HEADER = f"basic {b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"


@pytest.fixture
def private(team, monkeypatch):
    """The server's address."""

    class Backend(BaseHTTPRequestHandler):
        def answer(self):
            if self.headers.get_all("Authorization") != [HEADER]:
                self.send_error(403)
                return
            path, _, query = self.path.partition("?")
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(team.root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_GET = do_POST = answer

        def log_message(self, *args):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@once
def team_with_a_validation(team):
    # The checker is green only while the token, in either spelling, is out of its reach.
    secret = f"-e {TOKEN[:-1]}[n] -e {HEADER[6:30]}[{HEADER[30]}]"
    builder = team.found(POLICY + f"checkers: [{{name: blind, run: 'set -f; ! env | grep {secret}'}}]\n")
    builder.branch("fix").edit("line 7", "retry")
    builder.run("claim", "Retry a failed upload once.")
    builder.acting_as("reviewer").run("accept", "Read the diff and ran the upload.")
    builder.push()
    server(team).git("config", "uploadpack.allowFilter", "true")
    return builder


@pytest.fixture
def job_at(team, private):
    team_with_a_validation(team)

    def job(**options):
        made = pull_request(team, "fix", **options)
        made.checkout.git("remote", "set-url", "origin", f"{private}/remote.git")
        return made

    return job


def test_the_token_fetches_and_is_then_gone(job_at, private):
    job = job_at()
    assert job.run(GITHUB_SERVER_URL=private).status == 2
    ran = job.run(GITHUB_SERVER_URL=private, token=TOKEN)
    assert ran.status == 0, ran.log
    kept = (job.checkout.path / ".git/config").read_text() + ran.log
    assert TOKEN not in kept and HEADER not in kept


def test_the_token_goes_only_to_the_workflows_own_server(job_at, private):
    assert job_at().run(GITHUB_SERVER_URL=f"{private}/elsewhere", token=TOKEN).status == 2


@pytest.mark.slow
def test_credentials_that_the_checkout_kept_are_not_sent_twice(job_at, private):
    job = job_at()
    job.checkout.git("config", f"http.{private}/.extraheader", f"AUTHORIZATION: {HEADER}")
    assert job.run(GITHUB_SERVER_URL=private, token=TOKEN).status == 0


@pytest.mark.slow
def test_a_partial_clone_gets_its_files_while_there_is_a_token(job_at, private):
    ran = job_at(fetch=("--depth=1", "--filter=blob:none")).run(GITHUB_SERVER_URL=private, token=TOKEN)
    assert ran.status == 0, ran.log
