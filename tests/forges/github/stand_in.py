"""A stand-in for GitHub's API on 127.0.0.1, in front of a team's real remote, and what people do on it."""

import json
import re
import threading
import time
import traceback
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.forges.github.description import executed, fitted
from tests.runner import merged, server

WRITERS = ("lead", "builder", "reviewer", "second", "helper[bot]")
_EVENTS = {
    "title": ("RENAMED_TITLE_EVENT", "RenamedTitleEvent", "titles"),
    "base": ("BASE_REF_CHANGED_EVENT", "BaseRefChangedEvent", "targets"),
    "forced": ("HEAD_REF_FORCE_PUSHED_EVENT", "HeadRefForcePushedEvent", "forced"),
}


def user(login):
    return login and {"login": login, "id": 7, "type": "Bot" if login.endswith("[bot]") else "User"}


class OnGitHub(HTTPServer):
    """`interfere` sees each request's path first, and may answer it with a status, a body and headers."""

    def __init__(self, team):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.team, self.git, self.token = team, server(team).git, "placeholder-token-0123456789"
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/lead/app"
        self.pulls, self.runs, self.statuses, self.requests, self.faults = {}, [], [], [], []
        self.has_workflows, self.interfere, self._clock = True, lambda path: None, time.time()
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def job_environment(self):
        api = {"GITHUB_SERVER_URL": self.root, "GITHUB_API_URL": f"{self.root}/api/v3"}
        return {**api, "GITHUB_REPOSITORY": "lead/app"}

    def clone(self, role, *options):
        return self.team.clone(role, "main", *options)

    def open(self, clone, title="Retry a failed upload", body="It retries once.", base="main"):
        number = len(self.pulls) + 1
        self.pulls[number] = Pull(self, number, clone, title=title, body=body, base=base)
        return self.pulls[number]

    def tick(self):
        self._clock += 5
        return datetime.fromtimestamp(self._clock, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def answer(self, method, path, query, sent):
        """The route, as GitHub's description spells it, the status and the body."""
        routes = {
            "GET /pulls": lambda: [
                each.listed
                for each in self.pulls.values()
                if not each.landed and query["head"] == f"{each.owner}:{each.branch}"
            ],
            "GET /pulls/{pull_number}": lambda number: self.pulls[int(number)].whole,
            "GET /pulls/{pull_number}/reviews": lambda number: self.pulls[int(number)].reviews,
            "GET /pulls/{pull_number}/comments": lambda number: self.pulls[int(number)].comments,
            "GET /pulls/{pull_number}/commits": lambda number: self.pulls[int(number)].commits,
            "GET /commits/{commit_sha}/pulls": lambda commit: [
                each.listed for each in self.pulls.values() if commit in each.landed
            ],
            "GET /collaborators/{username}/permission": lambda login: {
                "permission": "write" if login in WRITERS else "read"
            },
            "GET /actions/runs": lambda: {"workflow_runs": self._runs(query)},
            "GET /actions/workflows/{workflow_id}/runs": lambda _: {"workflow_runs": self._runs(query)},
            "GET /actions/runs/{run_id}": lambda run: self.runs[int(run)],
            "POST /actions/runs/{run_id}/cancel": lambda run: self.runs[int(run)].update(status="completed"),
            "POST /actions/runs/{run_id}/rerun": lambda run: self.runs[int(run)].update(status="queued"),
            "POST /statuses/{sha}": lambda commit: self.statuses.append({"commit": commit, **sent}),
        }
        for name, respond in routes.items():
            verb, route = name.split()
            pattern = "/api/v3/repos/lead/app" + re.sub(r"{\w+}", "([^/]+)", route)
            if verb == method and (found := re.fullmatch(pattern, path)):
                status = 200 if verb == "GET" else 202 if route.endswith("cancel") else 201
                body = respond(*found.groups())
                return "/repos/{owner}/{repo}" + route, status, {} if body is None else body
        return "/repos/{owner}/{repo}", 404, {"message": "Not Found"}

    def _runs(self, query):
        asked = {"event": "event", "head_sha": "head_sha", "branch": "head_branch"}
        return [
            run for run in self.runs if all(run[asked[key]] == query[key] for key in query.keys() & asked)
        ]


class Pull:
    def __init__(self, site, number, clone, **fields):
        self.site, self.number, self.url, self.fields = site, number, f"{site.url}/pull/{number}", fields
        self._clone, self.branch, self.author = clone, clone.git("branch", "--show-current"), clone.role
        self.owner = "lead" if clone.role in WRITERS else clone.role
        self.reviews, self.comments, self.events, self.landed = [], [], [], []
        self.head = self.described = self.merged_at = None
        self.opened = site.tick()
        self.push()

    def push(self, clone=None):
        clone = clone or self._clone
        clone.push("--force", "origin", f"HEAD:refs/pull/{self.number}/head")
        self._move(clone.git("rev-parse", "HEAD"))

    def update_branch(self):
        self._move(merged(self.site.team, self.head, self.fields["base"]))

    def approve(self, by="reviewer", text=""):
        return self._review(by, "APPROVED", text, ())

    def request_changes(self, *comments, by="reviewer", text="Not yet."):
        return self._review(by, "CHANGES_REQUESTED", text, comments)

    def comment(self, *comments, by, text=""):
        """A comment on a line that has one already is a reply."""
        return self._review(by, "COMMENTED", text, comments)

    def dismiss(self, review):
        self.reviews[review - 1]["state"] = "DISMISSED"
        self._happen("pull_request_review", "lead")

    def edit(self, **fields):
        self.fields |= fields
        self._happen("pull_request", self.author)
        self.described = self.updated if "body" in fields else self.described
        self.events += [(name, {"createdAt": self.updated}) for name in fields if name != "body"]

    def merge(self, how="merge"):
        git, base = self.site.git, self.fields["base"]
        self._left_at = tip = git("rev-parse", base)
        if how == "rebase":
            hand = self.site.clone(f"github-{self.number}")
            hand.git("fetch", "-q", "origin", self.head)
            hand.git("rebase", "-q", "--force-rebase", tip, self.head)
            hand.push("origin", f"HEAD:{base}")
        else:
            merge = (
                "-p",
                self.head,
                "-m",
                f"Merge pull request #{self.number} from {self.owner}/{self.branch}",
            )
            own = merge if how == "merge" else ("-m", f"{self.fields['title']} (#{self.number})")
            tree = git("merge-tree", "--write-tree", tip, self.head)
            git("update-ref", f"refs/heads/{base}", git("commit-tree", "-p", tip, *own, tree))
        self.landed = git("rev-list", "--topo-order", f"{tip}..{base}").split()
        self.merged_at = self.updated = self.site.tick()

    def status(self, context="sessionkit"):
        own = [
            each for each in self.site.statuses if (each["commit"], each["context"]) == (self.head, context)
        ]
        return own[-1]["state"] if own else None

    @property
    def listed(self):
        return {
            "number": self.number,
            "title": self.fields["title"],
            "body": self.fields["body"] or None,
            "user": user(self.author),
            "base": {"ref": self.fields["base"], "sha": self._left_at},
            "head": {"ref": self.branch, "sha": self.head},
            "created_at": self.opened,
            "updated_at": self.updated,
            "merged_at": self.merged_at,
            "merge_commit_sha": self.landed[0] if self.landed else "f" * 40,  # Before that, the trial merge.
        }

    @property
    def whole(self):
        return self.listed | {"merged_by": user("second" if self.landed else None)}

    @property
    def commits(self):
        rows = self.site.git("log", "--format=%H %ae", f"{self._left_at}..{self.head}").splitlines()
        return [
            {"sha": sha, "commit": {"author": {"email": email}}, "author": user(email.partition("@")[0])}
            for sha, email in map(str.split, rows)
        ]

    def history(self, question):
        def items(_, itemTypes, last):
            own = [(_EVENTS[name], event) for name, event in self.events if _EVENTS[name][0] in itemTypes]
            return {"nodes": [{"__typename": kind[1], **event} for kind, event in own[-last:]]}

        edited = {"lastEditedAt": self.described}
        plain = edited | {alias: items(None, [kind], 100) for kind, _, alias in _EVENTS.values()}
        root = {"repository": {"pullRequest": edited | {"timelineItems": items}}}
        return executed(question, root) or {"data": {"repository": {"pullRequest": plain}}}

    def _move(self, head):
        git, before, self.head = self.site.git, self.head, head
        for ref in (f"refs/pull/{self.number}/head", f"refs/heads/{self.branch}")[
            : 1 + (self.owner == "lead")
        ]:
            git("update-ref", ref, head)
        self._left_at = git("rev-parse", self.fields["base"])
        self._happen("pull_request", self.author)
        if before and git("merge-base", before, head) != before:
            self.events.append(("forced", {"createdAt": self.updated, "afterCommit": {"oid": head}}))
        for review in self.reviews:  # GitHub is reported to do this after a rebase. Here it always does.
            review["commit_id"] = head if review["state"] == "APPROVED" else review["commit_id"]

    def _happen(self, event, by):
        self.updated = self.site.tick()
        run = {"id": len(self.site.runs), "event": event, "status": "completed", "created_at": self.updated}
        run |= {"head_sha": self.head, "head_branch": self.branch, "actor": user(by or "ghost")}
        self.site.runs += [run] * self.site.has_workflows

    def _review(self, by, state, text, comments):
        self._happen("pull_request_review", by)
        review = {"id": len(self.reviews) + 1, "user": user(by), "state": state, "body": text}
        self.reviews.append(review | {"commit_id": self.head, "submitted_at": self.updated})
        for path, line, body in comments:
            place = {"path": path, "original_line": line}
            first = next((each for each in self.comments if place.items() <= each.items()), None)
            quoted = self.site.git("show", f"{self.head}:{path}").split("\n")[line - 1]
            comment = {
                "id": len(self.comments) + 1,
                "user": user(by or "ghost"),
                "body": body,
                "side": "RIGHT",
            }
            comment |= {"diff_hunk": f"@@ -{line},0 +{line},1 @@\n+{quoted}", "original_commit_id": self.head}
            comment |= {"in_reply_to_id": first["id"]} if first and state == "COMMENTED" else {}
            self.comments.append(comment | place | {"pull_request_review_id": review["id"]})
        return review["id"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        try:
            status, body, headers = self.server.interfere(self.path) or self._answer()
        except Exception:
            self.server.faults.append(traceback.format_exc())
            status, body, headers = 500, {}, {}
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def _answer(self):
        site, url, headers = self.server, urlsplit(self.path), {}
        query = dict(parse_qsl(url.query))
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        if self.headers["Authorization"] != f"Bearer {site.token}":
            return (
                401,
                fitted("GET", "/repos/{owner}/{repo}", {}, None, 401, {"message": "Bad credentials"}),
                {},
            )
        if url.path == "/api/graphql":
            return 200, site.pulls[sent["variables"]["number"]].history(sent), {}
        route, status, body = site.answer(self.command, url.path, query, sent)
        listed = body if isinstance(body, list) else body.get("workflow_runs")
        if listed is not None:
            size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
            some = listed[(page - 1) * size : page * size]
            body = some if listed is body else {"workflow_runs": some, "total_count": len(listed)}
            headers = (
                {"Link": f'<{site.root}{url.path}?page={page + 1}>; rel="next"'}
                if listed[page * size :]
                else {}
            )
        return status, fitted(self.command, route, query, sent, status, body), headers

    def log_message(self, *_):
        pass
