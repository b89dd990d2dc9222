"""A busy team's repository, with streams in every state, as each role finds it."""

import json
import shutil
from datetime import timedelta

import pytest
from jsonschema import validate

from sessionkit.local.clock import today
from sessionkit.store.schemas import load_schema
from tests.team import POLICY

ANSWERS = ("focus", "next_action", "why_now", "constraints", "recalled", "resume")
CONSTRAINTS = """\
format: 1
constraints:
  - text: Never log a token.
  - {text: Uploads stay idempotent., paths: src/upload/**}
  - {text: Try it offline too., modes: validation}
  - {text: Migrations roll back., paths: db/**}
"""
SYNTHESIS = (
    "{summary: Two ways are open., possibilities: [Batch the writes], tensions: [], unknowns: [], frames: []}"
)


def plan(folder, **more):
    scope = {"in": [f"The {folder} folder"], "out": [], "paths": [f"{folder}/**"]}
    check = {"name": "built", "run": f"grep -rq built {folder}"}
    lists = {"assumptions": [], "deferred": [], "invalid_if": []}
    return json.dumps(
        {"summary": f"Rework {folder} in place.", "scope": scope, "done_when": [check]} | lists | more
    )


def findings(disposition, what):
    found = {"what": what, "evidence": "Seen in a trial run.", "disposition": disposition}
    return json.dumps(
        {"summary": "One thing stands out.", "examined": ["The whole change"], "findings": [found]}
    )


class Office:
    """Everyone takes turns in one work tree, each stream on a branch of its own name."""

    def __init__(self, clone):
        self.clone = clone

    def __getattr__(self, role):
        return self.clone.acting_as(role)

    def claimed(self, name, who="colleague"):
        self.clone.branch(name, "main")
        getattr(self, who).commit({f"src/{name}.txt": "built\n"})
        getattr(self, who).run("claim", f"Make {name} work as it should")

    def planned(self, name, folder, who="colleague", **more):
        self.clone.branch(name, "main")
        getattr(self, who).plan(plan(folder, **more), title=name)

    def land(self, name):
        self.clone.git("switch", "-q", "main")
        self.clone.git("merge", "-q", "--squash", name)
        self.clone.git("commit", "-q", "-m", name)
        self.clone.push("origin", "main")


def build_history(office):
    """Thirteen streams that have landed, and two that were dropped."""
    rejected = [{"what": "A retry queue", "why": "It needs a broker."}]
    office.planned("retries", "src/upload", rejected=rejected, deferred=["Resuming a partial upload"])
    office.colleague.commit({"src/upload/retry.txt": "built\n"})
    office.colleague.run("claim", "Retries are capped at five")
    office.lead.hand_off(findings("accept", "The backoff has no jitter."))
    office.land("retries")
    office.claimed("hotfix", "operator")
    reason = "Checkout is down for every customer."
    office.operator.run(
        "override", "--collapse", "execution:validation", "--reason", reason, "--risk", "Unreviewed."
    )
    office.land("hotfix")
    for number in range(11):
        office.claimed(f"chore{number}")
        office.lead.run("accept", "Read the change and ran it")
        office.land(f"chore{number}")
    for name, folder in (("chunking", "src/upload"), ("themes", "src/themes")):
        office.planned(name, folder)
        office.colleague.run("drop", "--reason", f"The vendor forbids {name}.")


def build_work_in_hand(office):
    """Fifteen streams that are under way."""
    for name, who in (("caching", office.explorer), ("search", office.colleague)):
        office.clone.branch(name, "main")
        who.run("start", "--title", f"{name} for src/upload/")
        who.run("note", "Reads outnumber writes.")
        who.run("end", "--next", "Measure the hit rate.")
    office.clone.branch("batching", "main")
    office.colleague.run("start", "--title", "batching")
    office.colleague.hand_off(SYNTHESIS)
    office.planned("quota", "src/upload", "planner")
    office.colleague.run("refuse", "--question", "Is the quota per user?")
    office.planned("schema", "db", "builder")
    office.builder.run("schedule", "--deadline", today() + timedelta(days=2))
    office.planned("billing", "src/billing", "builder")
    office.builder.run("schedule", "--waits-for", "the vendor's key")
    office.planned("export", "src/export")
    office.planned("limits", "src/upload", "author")
    office.author.run("start")
    office.author.run("note", "I doubt the boundary case.", "--kind", "assumption")
    office.author.commit({"src/upload/limit.txt": "built\n"})
    office.author.run("claim", "Uploads over the limit are refused")
    office.author.run("schedule", "--priority", "high")
    office.claimed("typo", "builder")
    for name, who in (("login", "resolver"), ("logout", "colleague"), ("paging", "colleague")):
        office.claimed(name, who)
        office.lead.run("finding", f"{name} loses the session", "--evidence", "Tried it twice.")
    office.colleague.commit({"src/paging.txt": "built again\n"})
    office.colleague.run("claim", "The session now survives")
    office.planned("sharding", "src/shard")
    office.colleague.commit({"src/shard/a.txt": "built\n"})
    office.colleague.run("claim", "Rows are sharded by user")
    office.lead.hand_off(findings("pivot", "One user fills a shard."))
    office.claimed("ready")
    office.lead.run("accept", "Read the change and ran it")
    office.clone.branch("spike", "main")
    office.colleague.run(
        "start", "execution", "--poc", "--title", "spike", "--reason", "Only a trial of the idea."
    )
    office.clone.push("--all", "origin")


def answers(person):
    data = person.run("brief", "--format", "json").json
    validate(data, load_schema("brief"))
    assert len(person.run("brief").out) <= 3200
    assert "Checkout is down" in data["resume"]["remember"][0]
    return {key: data[key] for key in ANSWERS}


def outline(found):
    focus, action = found["focus"], found["next_action"]
    return focus["title"], focus["mode"], focus["role"], action["kind"], action["command"]


def texts(items):
    return [item["text"] for item in items]


@pytest.mark.slow
def test_each_role_gets_its_six_answers_and_a_fresh_clone_gets_the_same(team):
    office = Office(team.found(POLICY, {".sessionkit/constraints.yaml": CONSTRAINTS}))
    build_history(office)
    build_work_in_hand(office)
    assert len({line["stream"] for line in office.lead.run("log", "--format", "json").json["lines"]}) == 30
    places = {
        "explorer": "caching",
        "planner": "main",
        "builder": "schema",
        "validator": "main",
        "resolver": "main",
    }

    def everyone(clone):
        found = {}
        for role, branch in places.items():
            clone.git("switch", "-q", branch)
            found[role] = answers(clone.acting_as(role))
        return found

    found = everyone(office.clone)
    explorer, planner, builder, validator, resolver = found.values()
    uploads = [
        "Dropped: chunking (The vendor forbids chunking).",
        "Rejected: A retry queue (It needs a broker).",
        "Accepted finding: The backoff has no jitter (Seen in a trial run).",
        "Deferred: Resuming a partial upload",
    ]
    general = ["Never log a token.", "Uploads stay idempotent."]

    assert outline(explorer) == (
        "caching for src/upload/",
        "exploration",
        "explorer",
        "conversational",
        "sessionkit start",
    )
    assert explorer["why_now"].startswith("It is your turn")
    assert texts(explorer["constraints"]) == ["Change no code in exploration.", *general]
    assert texts(explorer["recalled"]) == ["Note: Reads outnumber writes.", *uploads]
    assert [item["scope"] for item in explorer["recalled"]] == ["session", *["workspace"] * 4]
    assert explorer["resume"]["first"][0].endswith("next step: Measure the hit rate.")

    assert outline(planner) == (
        "quota",
        "planning",
        "planner",
        "conversational",
        "git switch quota && sessionkit start",
    )
    assert planner["why_now"].startswith("colleague@example.com refused your handoff")
    assert texts(planner["constraints"])[1:] == general
    assert texts(planner["recalled"]) == uploads
    assert planner["recalled"][1]["reason"].endswith("changed src/upload/retry.txt.")
    assert (office.clone.path / planner["recalled"][1]["source"]).is_file()
    assert planner["resume"]["first"] == ["colleague@example.com asks: Is the quota per user?"]

    assert outline(builder) == ("schema", "execution", "builder", "tool", "sessionkit start")
    assert builder["why_now"] == f"It is due on {today() + timedelta(days=2)}."
    assert texts(builder["constraints"]) == [
        "Stay inside db/**.",
        "Never log a token.",
        "Migrations roll back.",
    ]
    assert builder["recalled"] == []
    assert builder["resume"]["first"] == ["The plan from builder@example.com: Rework db in place."]

    assert outline(validator) == (
        "limits",
        "validation",
        "validator",
        "analytical",
        "sessionkit review limits",
    )
    assert validator["why_now"].startswith("author@example.com has waited since")
    assert texts(validator["constraints"])[1:] == [*general, "Try it offline too."]
    assert texts(validator["recalled"]) == uploads
    assert validator["resume"]["first"] == [
        "The claims from author@example.com: Uploads over the limit are refused"
    ]
    assert "boundary case" not in office.validator.run("brief", "--format", "json").out

    answering = 'git switch login && sessionkit claim "what you changed and why"'
    assert outline(resolver)[1:] == ("resolution", "resolver", "tool", answering)
    assert resolver["why_now"] == "lead@example.com validated it, and the findings are yours to answer."
    assert texts(resolver["constraints"]) == ["Never log a token."]
    assert resolver["recalled"] == []
    assert resolver["resume"]["first"][0] == "Finding F1 (fix): login loses the session"

    shutil.rmtree(office.clone.path / ".git/sessionkit/cache")
    assert everyone(office.clone) == found
    fresh = team.clone("newcomer")
    assert everyone(fresh) == found

    board = fresh.acting_as("lead").run("brief", "--all", "--format", "json").json["streams"]
    assert len(board) == 15
    assert {card["branch"] for card in board if card["is_your_turn"]} == {
        "origin/limits",
        "origin/typo",
        "origin/paging",
    }
    assert [card["waits_for"] for card in board if card["waits_for"]] == [["the vendor's key"]]
    page = fresh.acting_as("validator").paste(validator["next_action"]["command"] + " --template").out
    assert "Uploads over the limit are refused" in page
    fresh.acting_as("validator").paste("git switch limits && sessionkit start")
    assert "open validation session" in answers(fresh.acting_as("validator"))["why_now"]
