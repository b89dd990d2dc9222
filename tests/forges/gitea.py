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

WRITERS = ("builder", "reviewer", "second", "bot")
_PASSWORD = "only-for-tests"
_NOBODY = 65534
# Queues in memory answer at once, while those on disk are polled with pauses of up to two seconds.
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
DISABLE_WEBHOOKS = true
[queue]
TYPE = channel
BATCH_LENGTH = 1
[indexer]
ISSUE_INDEXER_TYPE = db
[git.config]
core.hooksPath = {folder}/hooks
core.fsync = none
gc.auto = 0
maintenance.auto = false
receive.autogc = false
[packages]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
# Starting Gitea's program for a hook is most of what a push costs. So it is not started where it would do
# nothing: for Gitea's own pushes, and for the hook `update`, which only keeps people from writing refs/pull.
_HOOKS = ("pre-receive", "post-receive", "proc-receive")
_HOOK = """\
#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] && exit 0
GOGC=off GOMAXPROCS=1 exec {folder}/gitea hook --config={folder}/app.ini {name}
"""
_numbers = itertools.count(1)


def until(condition):
    """Return the condition's value as soon as it is true. Gitea does much in the background."""
    deadline, pause = time.monotonic() + 60, 0.02
    while time.monotonic() < deadline:
        with contextlib.suppress(requests.ConnectionError):
            if value := condition():
                return value
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    raise AssertionError("Gitea never got there.")


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _install(folder, port):
    """Put Gitea and its settings into the folder. Return the options with which `subprocess` starts it."""
    # It refuses to run as root, and another user may not be able to reach it where it is.
    is_root = os.getuid() == 0
    user = "nobody" if is_root else folder.owner()
    shutil.copy(shutil.which("gitea"), folder / "gitea")
    (folder / "app.ini").write_text(_SETTINGS.format(user=user, folder=folder, port=port))
    (folder / "hooks").mkdir()
    for name in _HOOKS:
        (folder / "hooks" / name).write_text(_HOOK.format(folder=folder, name=name))
        (folder / "hooks" / name).chmod(0o755)
    env = {"HOME": str(folder), "USER": user, "PATH": os.environ["PATH"], "GOGC": "400"}
    options = {"cwd": folder, "env": env, "stdout": subprocess.DEVNULL}
    if is_root:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, _NOBODY, _NOBODY)
        options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
    return options


class Gitea:
    """The server. `lead` is its administrator, and `outsider` may write to no repository but a fork."""

    def __init__(self, url):
        self.url, self.tokens = url, {}
        self._http = requests.Session()
        self._http.trust_env = False

    @classmethod
    @contextlib.contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory() as folder:
            port = _free_port()
            options = _install(Path(folder), port)
            gitea = [f"{folder}/gitea", "-c", f"{folder}/app.ini"]
            lead = f"--admin --username lead --email lead@example.com --password {_PASSWORD}"
            for command in ("migrate", f"admin user create {lead} --must-change-password=false"):
                subprocess.run([*gitea, *command.split()], check=True, **options)
            with subprocess.Popen([*gitea, "web"], **options) as process:
                try:
                    server = cls(f"http://127.0.0.1:{port}")
                    until(lambda: server._http.get(f"{server.url}/api/v1/version").ok)
                    for login in ("lead", "outsider", *WRITERS):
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
        return self._http.post(url, json=asked, auth=(login, _PASSWORD)).json()["sha1"]

    def ask(self, by, method, path, **body):
        """Return the response to a request that this user sends."""
        headers = {"Authorization": f"token {self.tokens[by]}"}
        return self._http.request(method, f"{self.url}/api/v1{path}", json=body or None, headers=headers)

    def do(self, by, method, path, **body):
        """Send a request that must succeed, and return the body of its answer."""
        answer = self.ask(by, method, path, **body)
        assert answer.ok, answer.text
        return answer.json() if answer.text else None


class OnGitea:
    """A repository that starts as a copy of the team's remote, and takes its place as the clones' origin."""

    def __init__(self, server, team, *, is_private=False, in_an_organisation=False):
        self.server, self.team, self.token, self.login = server, team, server.tokens["lead"], "lead"
        name, self.owner, home = f"app-{next(_numbers)}", "lead", "/user"
        if in_an_organisation:
            self.owner = self.organisation = f"org-{next(_numbers)}"
            home = f"/orgs/{self.owner}"
            server.do("lead", "POST", "/orgs", username=self.owner)
        self.url, self.path = f"{server.url}/{self.owner}/{name}", f"/repos/{self.owner}/{name}"
        server.do("lead", "POST", f"{home}/repos", name=name, private=is_private, default_branch="main")
        for login in WRITERS:
            self.set_access(login, True)
        Clone(team.remote, "lead").push("--all", self.address("lead"))
        until(lambda: not server.do("lead", "GET", self.path)["empty"])
        for git_folder in team.root.glob("*/.git"):
            Clone(git_folder.parent, "builder").git("remote", "set-url", "origin", self.address("builder"))

    def address(self, login, owner=None):
        """Return the address at which this user pushes to the repository, or to the owner's fork of it."""
        url = self.url.replace(f"/{self.owner}/", f"/{owner or self.owner}/")
        return url.replace("//", f"//{login}:{self.server.tokens[login]}@") + ".git"

    def clone(self, role, *options):
        Clone(self.team.root, role).git("clone", "-q", *options, self.address("lead"), role)
        return Clone(self.team.root / role, role)

    def require(self, context, approvals=0, dismisses=False, branch="main", may_push=True):
        """Protect a branch, so that a merge needs this status."""
        rule = {"rule_name": branch, "enable_status_check": True, "status_check_contexts": [context]}
        rule |= {
            "required_approvals": approvals,
            "dismiss_stale_approvals": dismisses,
            "enable_push": may_push,
        }
        self.server.ask("lead", "DELETE", f"{self.path}/branch_protections/{branch}")
        self.server.do("lead", "POST", f"{self.path}/branch_protections", **rule)

    def set_team(self, name, *members):
        teams = f"/orgs/{self.organisation}/teams"
        for team in self.server.do("lead", "GET", teams):
            if team["name"] == name:
                self.server.do("lead", "DELETE", f"/teams/{team['id']}")
        team = self.server.do("lead", "POST", teams, name=name, units_map={"repo.code": "read"})
        for login in members:
            self.server.do("lead", "PUT", f"/teams/{team['id']}/members/{login}")

    def let_a_second_pass(self):
        """Wait for the next second, since Gitea's clock counts whole ones."""
        time.sleep(1.01 - time.time() % 1)

    def set_access(self, login, may_write):
        rights = "write" if may_write else "read"
        self.server.do("lead", "PUT", f"{self.path}/collaborators/{login}", permission=rights)

    def push_branch(self, clone):
        """Push before there is a pull request. The clone's role is the pusher."""
        clone.push(self.address(clone.role), clone.git("branch", "--show-current"))

    def pull_request(self, number):
        until(lambda: self.server.ask("lead", "GET", f"{self.path}/pulls/{number}").ok)
        return Pull(self, number, None, self.owner, None)

    def open(self, clone, title="Retry a failed upload", body="It retries once.", base="main"):
        branch, owner = clone.git("branch", "--show-current"), self.owner
        if clone.role == "outsider":
            self.server.ask("outsider", "POST", f"{self.path}/forks", organization=None)
            owner = "outsider"
        clone.push(self.address(clone.role, owner), branch)
        asked = {"head": f"{owner}:{branch}", "base": base, "title": title, "body": body}
        opened = until(lambda: self.server.ask(clone.role, "POST", f"{self.path}/pulls", **asked))
        return Pull(self, opened.json()["number"], clone, owner, branch)


class Pull:
    """A pull request, with the same methods as one on the stand-in for GitHub."""

    def __init__(self, site, number, clone, owner, branch):
        self.site, self.number, self._clone, self.owner, self.branch = site, number, clone, owner, branch
        self.url, self._path = f"{site.url}/pulls/{number}", f"{site.path}/pulls/{number}"
        self._issues = f"{site.path}/issues"

    @property
    def head(self):
        return self._do("lead", "GET", "")["head"]["sha"]

    def push(self, clone=None):
        """Push the clone's HEAD by force. The clone's role is the pusher, whatever its commits say."""
        clone, before = clone or self._clone, self._last_push()
        if self.owner != self.site.owner and clone.role != self.owner:
            self._do(self.owner, "PATCH", "", allow_maintainer_edit=True)
        clone.push("--force", self.site.address(clone.role, self.owner), f"HEAD:{self.branch}")
        self._wait_for_push_after(before)

    def update_branch(self, by=None):
        before = self._last_push()
        self._do(by or self._clone.role, "POST", "/update")
        self._wait_for_push_after(before)

    def approve(self, by="reviewer", text=""):
        return self._review(by, "APPROVED", text, ())

    def request_changes(self, *comments, by="reviewer", text="Not yet."):
        return self._review(by, "REQUEST_CHANGES", text, comments)

    def comment(self, *comments, by, text=""):
        """A comment on a line that has one already is a reply."""
        return self._review(by, "COMMENT", text, comments)

    def say(self, by, text):
        """Add a comment to the conversation, and return its id."""
        return self.site.server.do(by, "POST", f"{self._issues}/{self.number}/comments", body=text)["id"]

    def reword(self, id, text):
        self.site.let_a_second_pass()
        self.site.server.do("lead", "PATCH", f"{self._issues}/comments/{id}", body=text)

    def unsay(self, id):
        self.site.server.do("lead", "DELETE", f"{self._issues}/comments/{id}")

    @property
    def issue_comments(self):
        return self.site.server.do("lead", "GET", f"{self._issues}/{self.number}/comments")

    def dismiss(self, review):
        self._do("lead", "POST", f"/reviews/{review}/dismissals", message="No longer.")

    def edit(self, **fields):
        self._do(self._clone.role, "PATCH", "", **fields)

    def close(self):
        self.edit(state="closed")

    def merge(self, how="merge"):
        """Merge, and return None. If Gitea refuses, return its words."""
        answers = []

        def is_answered():
            answers.append(self.site.server.ask("second", "POST", f"{self._path}/merge", Do=how))
            return "try again later" not in answers[-1].text

        until(is_answered)
        return None if answers[-1].ok else answers[-1].json()["message"]

    def status(self, context="sessionkit"):
        return self.whole_status(context).get("status")

    def whole_status(self, context="sessionkit"):
        combined = self.site.server.do("lead", "GET", f"{self.site.path}/commits/{self.head}/status")
        return {status["context"]: status for status in combined["statuses"] or ()}.get(context, {})

    def _review(self, by, event, text, comments):
        on_lines = [{"path": path, "new_position": line, "body": body} for path, line, body in comments]
        review = self._do(
            by, "POST", "/reviews", event=event, body=text, comments=on_lines, commit_id=self.head
        )
        return review["id"]

    def _last_push(self):
        events = self.site.server.do("lead", "GET", f"{self.site.path}/issues/{self.number}/timeline")
        return max((event["id"] for event in events or () if event["type"] == "pull_push"), default=0)

    def _wait_for_push_after(self, last_push):
        def has_ref_followed():
            refs = self.site.server.do("lead", "GET", f"{self.site.path}/git/refs/pull/{self.number}/head")
            return refs[0]["object"]["sha"] == self.head

        until(lambda: self._last_push() > last_push and has_ref_followed())

    def _do(self, by, method, more, **body):
        return self.site.server.do(by, method, self._path + more, **body)
