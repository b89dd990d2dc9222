"""A stand-in for GitHub's API on 127.0.0.1, in front of a team's real remote, and what people do on it."""

import json
import re
import threading
import time
import traceback
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.forges.github.description import executed, fitted
from tests.runner import NOTHING, merged, server

WRITERS = ("lead", "builder", "reviewer", "second", "bot", "helper[bot]")
REPOSITORY = "lead/app"
TOKENS_LOGIN = "github-actions[bot]"
_ANY_REPOSITORY = "/repos/{owner}/{repo}"
_STATUS_OF = {"POST": 201, "DELETE": 204}
_EMPTY = {"GET": [], "POST": {}, "PATCH": {}, "DELETE": None}


def user(login):
    return login and {"login": login, "id": 7, "type": "Bot" if login.endswith("[bot]") else "User"}


def finished_run(pull, event="pull_request_review"):
    """The payload of the workflow_run event that follows a pull request's run."""
    run = {"event": event, "head_sha": pull.head, "head_branch": pull.branch}
    return {"workflow_run": run | {"head_repository": {"owner": {"login": pull.owner}}}}


def _repository(owner):
    return {"full_name": f"{owner}/app", "default_branch": "main"}


class OnGitHub(HTTPServer):
    """`interfere` sees each request's path first, and may answer it with a status, a body and headers."""

    def __init__(self, team):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.team, self.git, self.token = team, server(team).git, "placeholder-token-0123456789"
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/lead/app"
        self.pulls, self.runs, self.statuses, self.requests, self.faults = {}, [], [], [], []
        self.jobs, self.activity, self.writers = [], [], set(WRITERS)
        self.conversations, self.edited, self.teams, self.rules = {}, set(), {}, []
        self.login, self.organisation, self.classic_protection = TOKENS_LOGIN, "lead", None
        self.has_workflows = self.shows_a_forks_activity = True
        self.interfere, self._clock = lambda path: None, time.time()
        with open(team.remote / "config", "a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant = true\n")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def job_environment(self):
        api = {"GITHUB_SERVER_URL": self.root, "GITHUB_API_URL": f"{self.root}/api/v3"}
        return {**api, "GITHUB_REPOSITORY": REPOSITORY}

    def clone(self, role, *options):
        return self.team.clone(role, "main", *options)

    def open(self, clone, title="Retry a failed upload", body="It retries once.", base="main"):
        number = len(self.pulls) + 1
        self.pulls[number] = Pull(self, number, clone, title=title, body=body, base=base)
        return self.pulls[number]

    def push_branch(self, clone):
        """Push before there is a pull request. The clone's role is the pusher."""
        branch = clone.git("branch", "--show-current")
        clone.push("origin", branch)
        self.log_push(REPOSITORY, branch, clone.git("rev-parse", "HEAD"), clone.role)

    def let_a_second_pass(self):
        self.tick()

    def set_access(self, login, may_write):
        (self.writers.add if may_write else self.writers.discard)(login)

    def set_team(self, name, *members):
        self.teams[name] = members

    def require(self, context, approvals=0, dismisses=False):
        """Protect main with a ruleset, so that a merge needs this status."""
        checks = {
            "required_status_checks": [{"context": context}],
            "strict_required_status_checks_policy": False,
        }
        reviews = {"required_approving_review_count": approvals, "dismiss_stale_reviews_on_push": dismisses}
        self.rules = [
            {"type": "required_status_checks", "parameters": checks},
            {"type": "pull_request", "parameters": reviews},
        ]

    def report(self, commit, conclusion, *notices, app="github-actions"):
        """The commands' job has ended or, with no conclusion, begun. A notice is a title and a text."""
        job = {"id": len(self.jobs), "name": "sessionkit commands", "head_sha": commit, "app": {"slug": app}}
        job |= {"conclusion": conclusion, "completed_at": conclusion and self.tick()}
        self.jobs.append((job, [{"title": title, "message": text} for title, text in notices]))

    def log_push(self, repository, branch, head, by):
        ref = f"refs/heads/{branch}"
        earlier = self._activity_of(repository, ref)
        before = earlier[-1]["after"] if earlier else NOTHING
        if before != head:
            row = {"ref": ref, "before": before, "after": head, "timestamp": self.tick(), "actor": user(by)}
            row["activity_type"] = "push" if earlier else "branch_creation"
            self.activity.append((repository, row))

    def log_other_pushes(self):
        """Log as the lead's whatever was pushed with git alone, past the stand-in."""
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        for branch, head in map(str.split, listed.splitlines()):
            self.log_push(REPOSITORY, branch, head, "lead")

    def tick(self):
        """Return the time of a new event, which is five seconds after the last."""
        self._clock += 5
        return datetime.fromtimestamp(self._clock, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def answer(self, method, path, query, sent):
        """Return the route as GitHub's description spells it, the status and the body."""
        routes = {
            "GET ": lambda: _repository("lead"),
            "GET /pulls": lambda: self._listed_pulls(query),
            "GET /issues/{issue_number}/comments": lambda number: self.pulls[int(number)].issue_comments,
            "POST /issues/{issue_number}/comments": lambda number: self.conversations[
                self.pulls[int(number)].say(self.login, sent["body"])
            ][1],
            "PATCH /issues/comments/{comment_id}": lambda id: self.conversations[int(id)][0].reword(
                int(id), sent["body"]
            ),
            "DELETE /issues/comments/{comment_id}": lambda id: self.conversations[int(id)][0].unsay(int(id)),
            "GET /collaborators": lambda: [user(login) for login in sorted(self.writers)],
            "GET /rules/branches/{branch}": lambda branch: self.rules,
            "GET /branches/{branch}": lambda branch: {
                "protection": self.classic_protection or {"enabled": False}
            },
            "GET /pulls/{pull_number}": lambda number: self.pulls[int(number)].whole,
            "GET /pulls/{pull_number}/reviews": lambda number: self.pulls[int(number)].reviews,
            "GET /pulls/{pull_number}/comments": lambda number: self.pulls[int(number)].comments,
            "GET /commits/{ref}": lambda commit: {"author": self._author_of(commit)},
            "GET /commits/{commit_sha}/pulls": lambda commit: [
                pull.listed for pull in self.pulls.values() if commit in pull.landed
            ],
            "GET /commits/{ref}/status": lambda commit: {"statuses": self._statuses(commit)},
            "GET /commits/{ref}/check-runs": lambda commit: {
                "check_runs": [
                    job
                    for job, _ in self.jobs
                    if (job["head_sha"], job["name"]) == (commit, query["check_name"])
                ]
            },
            "GET /check-runs/{check_run_id}/annotations": lambda job: self.jobs[int(job)][1],
            "GET /collaborators/{username}/permission": lambda login: {
                "permission": "write" if unquote(login) in self.writers else "read"
            },
            "GET /actions/runs": lambda: {"workflow_runs": self._runs(query)},
            "POST /statuses/{sha}": lambda commit: self.statuses.append(
                {"commit": commit, "updated_at": self.tick(), **sent}
            ),
        }
        if asked := re.fullmatch("/api/v3/repos/(.+)/activity", path):
            if asked[1] != REPOSITORY and not self.shows_a_forks_activity:
                return (
                    f"{_ANY_REPOSITORY}/activity",
                    403,
                    {"message": "Resource not accessible by integration"},
                )
            return f"{_ANY_REPOSITORY}/activity", 200, self._activity_of(asked[1], query["ref"])[::-1]
        for name, respond in routes.items():
            verb, route = name.split(" ")
            pattern = f"/api/v3/repos/{REPOSITORY}" + re.sub(r"{\w+}", "([^/]+)", route)
            if verb == method and (asked := re.fullmatch(pattern, path)):
                return (
                    _ANY_REPOSITORY + route,
                    _STATUS_OF.get(verb, 200),
                    respond(*asked.groups()) or _EMPTY[verb],
                )
        if asked := re.fullmatch("/api/v3/orgs/lead/teams/(.+)/members", path):
            route, members = "/orgs/{org}/teams/{team_slug}/members", self.teams.get(asked[1])
            return (
                (route, 200, list(map(user, members))) if members else (route, 404, {"message": "Not Found"})
            )
        return _ANY_REPOSITORY, 404, {"message": "Not Found"}

    def answer_in_graphql(self, question):
        variables = question["variables"]
        if "number" in variables:
            return self.pulls[variables["number"]].history(question)
        if "id" in variables:
            data = {"node": {"lastEditedAt": self.tick() if variables["id"] in self.edited else None}}
            root = {"node": data["node"] | {"__typename": variables["id"].split()[0]}}
        else:
            data = root = {"viewer": {"login": self.login}}
        return executed(question, root) or {"data": data}

    def _listed_pulls(self, query):
        pulls = [pull for pull in self.pulls.values() if pull.state == query["state"]]
        if query.get("sort") == "updated":
            pulls.sort(key=lambda pull: pull.updated, reverse=True)
        return [pull.listed for pull in pulls if query.get("head") in (None, f"{pull.owner}:{pull.branch}")]

    def _activity_of(self, repository, ref):
        return [row for place, row in self.activity if (place, row["ref"]) == (repository, ref)]

    def _author_of(self, commit):
        login = self.git("log", "-1", "--format=%ae", commit).removesuffix("@example.com")
        return user(login) if login in (*WRITERS, "outsider") else None

    def _statuses(self, commit):
        newest = {status["context"]: status for status in self.statuses if status["commit"] == commit}
        return [{key: status[key] for key in status.keys() - {"commit"}} for status in newest.values()]

    def _runs(self, query):
        asked = {"event": "event", "head_sha": "head_sha", "branch": "head_branch"}
        return [
            run for run in self.runs if all(run[asked[key]] == query[key] for key in query.keys() & asked)
        ]


class Pull:
    """A pull request, with the same methods as one on Gitea."""

    def __init__(self, site, number, clone, **fields):
        self.site, self.number, self.url, self.fields = site, number, f"{site.url}/pull/{number}", fields
        self._clone, self.branch, self.author = clone, clone.git("branch", "--show-current"), clone.role
        self.owner = "lead" if clone.role in WRITERS else clone.role
        self.reviews, self.comments, self.retargets, self.forced, self.landed = [], [], [], [], []
        self.head = self.merged_at = self.stack = None
        self.state = "open"
        self.push()
        self.opened = self.updated

    def push(self, clone=None):
        """Push the clone's HEAD by force. The clone's role is the pusher, whatever its commits say."""
        clone = clone or self._clone
        refspecs = [f"+HEAD:{ref}" for ref in self._refs]
        # The remote is given by its path, so that the clone learns of the branch no more than by a fetch.
        report = clone.git("push", "--porcelain", str(self.site.team.remote), *refspecs)
        self._moved(clone.role, is_forced=f"+\tHEAD:{self._refs[0]}\t" in report)

    def update_branch(self, by=None):
        merge = merged(self.site.team, self.head, self.fields["base"])
        for ref in self._refs:
            self.site.git("update-ref", ref, merge)
        self._moved(by or self.author, is_forced=False)

    def approve(self, by="reviewer", text=""):
        return self._review(by, "APPROVED", text, ())

    def request_changes(self, *comments, by="reviewer", text="Not yet."):
        return self._review(by, "CHANGES_REQUESTED", text, comments)

    def comment(self, *comments, by, text=""):
        """A comment on a line that has one already is a reply."""
        return self._review(by, "COMMENTED", text, comments)

    def say(self, by, text):
        """Add a comment to the conversation, and return its id."""
        id = len(self.site.conversations) + 1
        self.updated = self.site.tick()
        comment = {"id": id, "node_id": f"IssueComment {id}", "user": user(by), "body": text}
        comment |= {"created_at": self.updated, "updated_at": self.updated}
        self.site.conversations[id] = self, comment | {"html_url": f"{self.url}#issuecomment-{id}"}
        return id

    def reword(self, id, text):
        self.updated = self.site.tick()
        self.site.conversations[id][1].update(body=text, updated_at=self.updated)
        self.site.edited.add(f"IssueComment {id}")

    def unsay(self, id):
        """Delete a comment, which leaves no sign on the pull request."""
        self.site.conversations[id] = None, None

    @property
    def issue_comments(self):
        return [comment for pull, comment in self.site.conversations.values() if pull is self]

    def dismiss(self, review):
        self.reviews[review - 1]["state"] = "DISMISSED"
        self._happen("pull_request_review", "lead")

    def edit(self, **fields):
        self.site.log_other_pushes()
        self._happen("pull_request", self.author)
        if "base" in fields:
            self.retargets.append({"createdAt": self.updated, "previousRefName": self.fields["base"]})
        self.fields |= fields

    def close(self):
        self.state = "closed"
        self._happen("pull_request", self.author)

    def merge(self, how="merge"):
        git, base = self.site.git, self.fields["base"]
        self._target_tip = tip = git("rev-parse", base)
        if how == "rebase":
            hand = self.site.clone(f"github-{self.number}")
            hand.git("fetch", "-q", "origin", self.head)
            hand.git("rebase", "-q", "--force-rebase", tip, self.head)
            hand.push("origin", f"HEAD:{base}")
        else:
            if how == "merge":
                subject = f"Merge pull request #{self.number} from {self.owner}/{self.branch}"
                options = ("-p", self.head, "-m", subject)
            else:
                options = ("-m", f"{self.fields['title']} (#{self.number})")
            tree = git("merge-tree", "--write-tree", tip, self.head)
            git("update-ref", f"refs/heads/{base}", git("commit-tree", "-p", tip, *options, tree))
        self.landed = git("rev-list", "--topo-order", f"{tip}..{base}").split()
        self.merged_at = self.updated = self.site.tick()
        self.state = "closed"

    def status(self, context="sessionkit"):
        return self.whole_status(context).get("state")

    def whole_status(self, context="sessionkit"):
        statuses = [status for status in self.site.statuses if status["commit"] == self.head]
        return {status["context"]: status for status in statuses}.get(context, {})

    @property
    def listed(self):
        return {
            "number": self.number,
            "title": self.fields["title"],
            "body": self.fields["body"] or None,
            "user": user(self.author),
            "state": self.state,
            "base": {"ref": self.fields["base"], "sha": self._target_tip, "repo": _repository("lead")},
            "head": {"ref": self.branch, "sha": self.head, "repo": _repository(self.owner)},
            "stack": self.stack and {"base": {"ref": self.stack, "sha": self._target_tip}},
            "created_at": self.opened,
            "updated_at": self.updated,
            "merged_at": self.merged_at,
            "merge_commit_sha": self.landed[0] if self.landed else "f" * 40,  # Before that, the trial merge.
        }

    @property
    def whole(self):
        return self.listed | {
            "merged_by": user("second" if self.landed else None),
            "comments": len(self.issue_comments),
        }

    def history(self, question):
        events = {
            "BASE_REF_CHANGED_EVENT": [
                {"__typename": "BaseRefChangedEvent", **retarget} for retarget in self.retargets
            ],
            "HEAD_REF_FORCE_PUSHED_EVENT": self.forced,
        }

        def items(_, itemTypes, last):
            return {"nodes": events[itemTypes[0]], "pageInfo": {"hasPreviousPage": False}}

        targets = [retarget | {"earlierTarget": retarget["previousRefName"]} for retarget in self.retargets]
        plain = {
            "targets": {"nodes": targets, "pageInfo": {"hasPreviousPage": False}},
            "forced": {"nodes": self.forced},
        }
        root = {"repository": {"pullRequest": {"timelineItems": items}}}
        return executed(question, root) or {"data": {"repository": {"pullRequest": plain}}}

    @property
    def _refs(self):
        """The refs that hold its head. A fork's branch is not in this repository."""
        head_ref = f"refs/pull/{self.number}/head"
        return [head_ref, f"refs/heads/{self.branch}"] if self.owner == "lead" else [head_ref]

    def _moved(self, by, *, is_forced):
        before = self.head
        head, self._target_tip = self.site.git("rev-parse", self._refs[0], self.fields["base"]).split()
        self.head = head
        self.site.log_push(f"{self.owner}/app", self.branch, head, by)
        self._happen("pull_request", by)
        if is_forced:
            ends = {"beforeCommit": {"oid": before}, "afterCommit": {"oid": head}}
            actor = {"__typename": "User", "login": by}
            self.forced.append(
                {"__typename": "HeadRefForcePushedEvent", "createdAt": self.updated, "actor": actor, **ends}
            )
        for review in self.reviews:  # GitHub is reported to do this after a rebase. Here it always does.
            review["commit_id"] = head if review["state"] == "APPROVED" else review["commit_id"]

    def _happen(self, event, by):
        self.updated = self.site.tick()
        run = {"id": len(self.site.runs), "event": event, "status": "completed", "created_at": self.updated}
        run |= {"head_sha": self.head, "head_branch": self.branch, "actor": user(by or "ghost")}
        run["head_repository"] = {"full_name": f"{self.owner}/app"}
        if self.site.has_workflows:
            self.site.runs.append(run)

    def _review(self, by, state, text, comments):
        if self.fields["base"] != "main":
            self.site.log_other_pushes()
        self._happen("pull_request_review", by)
        review = {"id": len(self.reviews) + 1, "user": user(by), "state": state, "body": text}
        self.reviews.append(review | {"commit_id": self.head, "submitted_at": self.updated})
        paths = {path for path, _, _ in comments}
        lines_of = {path: self.site.git("show", f"{self.head}:{path}").split("\n") for path in paths}
        for path, line, body in comments:
            place = {"path": path, "original_line": line}
            first = next((earlier for earlier in self.comments if place.items() <= earlier.items()), None)
            quoted = lines_of[path][line - 1]
            comment = {
                "id": len(self.comments) + 1,
                "user": user(by or "ghost"),
                "body": body,
                "side": "RIGHT",
                "node_id": f"PullRequestReviewComment {len(self.comments) + 1}",
                "created_at": self.updated,
                "updated_at": self.updated,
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
        content = b"" if status == 204 else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def _answer(self):
        site, url, headers = self.server, urlsplit(self.path), {}
        query = dict(parse_qsl(url.query))
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        if self.headers["Authorization"] != f"Bearer {site.token}":
            return (
                401,
                fitted("GET", _ANY_REPOSITORY, {}, None, 401, {"message": "Bad credentials"}),
                {},
            )
        if url.path == "/api/graphql":
            return 200, site.answer_in_graphql(sent), {}
        route, status, body = site.answer(self.command, url.path, query, sent)
        assert status == 404 or self.headers["X-GitHub-Api-Version"] == "2022-11-28"
        under = next(
            (key for key in ("workflow_runs", "statuses", "check_runs") if key in (body or ())), None
        )
        listed = body[under] if under else body
        if isinstance(listed, list):
            cursor = "after" if route.endswith("/activity") else "page"  # That list has no numbered pages.
            size, page = min(100, int(query.get("per_page", 30))), int(query.get(cursor, 1))
            on_this_page = listed[(page - 1) * size : page * size]
            body = {under: on_this_page, "total_count": len(listed)} if under else on_this_page
            if listed[page * size :]:
                following = urlencode({**query, cursor: page + 1})
                headers = {"Link": f'<{site.root}{url.path}?{following}>; rel="next"'}
        return status, fitted(self.command, route, query, sent, status, body), headers

    def log_message(self, *_):
        pass
