"""A real Gitea on 127.0.0.1, and what people do on it."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import requests

from tests.team import Clone

PEOPLE = ("builder", "reviewer", "second", "bot", "outsider")
_PASSWORD = "only-for-tests"
_NOBODY = 65534
_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
_numbers = itertools.count(1)


def until(condition):
    """Gitea does much in the background."""
    for _ in range(300):
        with contextlib.suppress(requests.ConnectionError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise AssertionError("Gitea never got there.")


class Gitea:
    def __init__(self, url):
        self.url, self.tokens = url, {}

    @classmethod
    @contextlib.contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
            free.close()
            # It refuses to run as root, and another user may not be able to reach it where it is.
            user = Path(folder).owner() if os.getuid() else "nobody"
            who = {} if os.getuid() else {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            program = shutil.copy(shutil.which("gitea"), folder)
            Path(folder, "app.ini").write_text(_SETTINGS.format(user=user, folder=folder, port=port))
            for path in (folder, f"{folder}/app.ini") if who else ():
                os.chown(path, _NOBODY, _NOBODY)
            how = {"cwd": folder, "env": {"HOME": folder, "USER": user, "PATH": os.environ["PATH"]}, **who}
            gitea = [program, "-c", f"{folder}/app.ini"]
            lead = (
                f"admin user create --admin --username lead --email lead@example.com --password {_PASSWORD}"
            )
            for command in ("migrate", f"{lead} --must-change-password=false"):
                subprocess.run([*gitea, *command.split()], check=True, stdout=subprocess.DEVNULL, **how)
            with subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **how) as process:
                try:
                    server = cls(f"http://127.0.0.1:{port}")
                    until(lambda: requests.get(f"{server.url}/api/v1/version").ok)
                    for login in ("lead", *PEOPLE):
                        server.sign_up(login)
                    yield server
                finally:
                    process.kill()

    def sign_up(self, login):
        if login != "lead":
            account = {"email": f"{login}@example.com", "password": _PASSWORD, "must_change_password": False}
            self.do("lead", "POST", "/admin/users", username=login, **account)
        self.tokens[login] = self.token(login, "all")

    def token(self, login, *scopes):
        asked = {"name": f"token-{next(_numbers)}", "scopes": scopes}
        url = f"{self.url}/api/v1/users/{login}/tokens"
        return requests.post(url, json=asked, auth=(login, _PASSWORD)).json()["sha1"]

    def ask(self, by, method, path, **body):
        headers = {"Authorization": f"token {self.tokens[by]}"}
        return requests.request(method, f"{self.url}/api/v1{path}", json=body or None, headers=headers)

    def do(self, by, method, path, **body):
        answer = self.ask(by, method, path, **body)
        assert answer.ok, answer.text
        return answer.json() if answer.text else None


class OnGitea:
    """A repository that starts as a copy of the team's remote."""

    def __init__(self, server, team, *, is_private=False):
        self.server, self.team, self.token = server, team, server.tokens["lead"]
        name = f"app-{next(_numbers)}"
        self.url, self.path = f"{server.url}/lead/{name}", f"/repos/lead/{name}"
        server.do("lead", "POST", "/user/repos", name=name, private=is_private, default_branch="main")
        for login in PEOPLE:
            rights = "read" if login == "outsider" else "write"
            server.do("lead", "PUT", f"{self.path}/collaborators/{login}", permission=rights)
        Clone(team.remote, "lead").push("--all", self.address("lead"))
        until(lambda: not server.do("lead", "GET", self.path)["empty"])
        Clone(team.root / "builder", "builder").git("remote", "set-url", "origin", self.address("builder"))

    def address(self, login, owner="lead"):
        url = self.url.replace("/lead/", f"/{owner}/")
        return url.replace("//", f"//{login}:{self.server.tokens[login]}@") + ".git"

    def clone(self, role, *options):
        Clone(self.team.root, role).git("clone", "-q", *options, self.address("lead"), role)
        return Clone(self.team.root / role, role)

    def require(self, context):
        rule = {"rule_name": "main", "enable_status_check": True, "status_check_contexts": [context]}
        self.server.do("lead", "POST", f"{self.path}/branch_protections", enable_push=True, **rule)

    def set_access(self, login, may_write):
        rights = "write" if may_write else "read"
        self.server.do("lead", "PUT", f"{self.path}/collaborators/{login}", permission=rights)

    def push_branch(self, clone):
        """Before there is a pull request. The clone's role is the pusher."""
        clone.push(self.address(clone.role), clone.git("branch", "--show-current"))

    def pull_request(self, number):
        until(lambda: self.server.ask("lead", "GET", f"{self.path}/pulls/{number}").ok)
        return Pull(self, number, None, "lead", None)

    def open(self, clone, title="Retry a failed upload", body="It retries once.", base="main"):
        branch, owner = clone.git("branch", "--show-current"), "lead"
        if clone.role == "outsider":
            self.server.ask("outsider", "POST", f"{self.path}/forks", organization=None)
            owner = "outsider"
        clone.push(self.address(clone.role, owner), branch)
        asked = {"head": f"{owner}:{branch}", "base": base, "title": title, "body": body}
        opened = until(lambda: self.server.ask(clone.role, "POST", f"{self.path}/pulls", **asked))
        return Pull(self, opened.json()["number"], clone, owner, branch)


class Pull:
    def __init__(self, site, number, clone, owner, branch):
        self.site, self.number, self._clone, self.owner, self.branch = site, number, clone, owner, branch
        self.url, self._path = f"{site.url}/pulls/{number}", f"{site.path}/pulls/{number}"

    @property
    def head(self):
        return self._do("lead", "GET", "")["head"]["sha"]

    def push(self, clone=None):
        """The clone's role is the pusher, whatever its commits say."""
        clone, before = clone or self._clone, self._last_push()
        if self.owner != "lead" and clone.role != self.owner:
            self._do(self.owner, "PATCH", "", allow_maintainer_edit=True)
        clone.push("--force", self.site.address(clone.role, self.owner), f"HEAD:{self.branch}")
        self._settle(before)

    def update_branch(self, by=None):
        before = self._last_push()
        self._do(by or self._clone.role, "POST", "/update")
        self._settle(before)

    def approve(self, by="reviewer", text=""):
        return self._review(by, "APPROVED", text, ())

    def request_changes(self, *comments, by="reviewer", text="Not yet."):
        return self._review(by, "REQUEST_CHANGES", text, comments)

    def comment(self, *comments, by, text=""):
        """A comment on a line that has one already is a reply."""
        return self._review(by, "COMMENT", text, comments)

    def dismiss(self, review):
        self._do("lead", "POST", f"/reviews/{review}/dismissals", message="No longer.")

    def edit(self, **fields):
        self._do(self._clone.role, "PATCH", "", **fields)

    def close(self):
        self.edit(state="closed")

    def merge(self, how="merge"):
        """Returns Gitea's words if it refuses."""

        def answered():
            answer = self.site.server.ask("second", "POST", f"{self._path}/merge", Do=how)
            return "try again later" not in answer.text and [answer]

        (answer,) = until(answered)
        return None if answer.ok else answer.json()["message"]

    def status(self, context="sessionkit"):
        statuses = self.site.server.do("lead", "GET", f"{self.site.path}/commits/{self.head}/status")[
            "statuses"
        ]
        return next((each["status"] for each in statuses or () if each["context"] == context), None)

    def _review(self, by, event, text, comments):
        on_lines = [{"path": path, "new_position": line, "body": body} for path, line, body in comments]
        head = self._do(by, "GET", "")["head"]["sha"]
        return self._do(by, "POST", "/reviews", event=event, body=text, comments=on_lines, commit_id=head)[
            "id"
        ]

    def _last_push(self):
        events = self.site.server.do("lead", "GET", f"{self.site.path}/issues/{self.number}/timeline")
        return max((each["id"] for each in events or () if each["type"] == "pull_push"), default=0)

    def _settle(self, before):
        def is_there():
            refs = self.site.server.do("lead", "GET", f"{self.site.path}/git/refs/pull/{self.number}/head")
            return refs[0]["object"]["sha"] == self._do("lead", "GET", "")["head"]["sha"]

        until(lambda: self._last_push() > before and is_there())

    def _do(self, by, method, more, **body):
        return self.site.server.do(by, method, self._path + more, **body)
