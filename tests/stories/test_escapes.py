"""Whatever a record or a command says is shown by every command, and obeyed by no terminal."""

import json
import re

import pytest

from tests.team import POLICY

# Clears the screen, sets the title, returns the cursor, and turns the line around.
NASTY = "\x1b[2J\x1b]0;title\x07\rover\x9b31m\u202e"
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
READING = [
    *(["brief", *flags] for flags in ([], ["--full"], ["--all"], ["--verify"])),
    *([command] for command in ("log", "audit", "report", "doctor", "done", "check", "gate", "schedule")),
    ["gate", "--format", "github"],
    ["why", "src/app.txt"],
    ["why", "src/app.txt:1"],
    ["handoff", "--template"],
]


def said(text):
    return f"{text} {NASTY} and so on"


def plan():
    return json.dumps(
        {
            "summary": said("Retry failed uploads"),
            **{key: [said(f"It is {key}")] for key in ("assumptions", "deferred", "invalid_if", "tentative")},
            "scope": {"in": [said("Retrying")], "out": [said("Resuming")], "paths": ["src/**", "a\x1b[2Jb"]},
            "rejected": [{"what": said("A queue"), "why": said("It needs a broker")}],
            "done_when": [
                {"name": "retries", "run": f"echo '{NASTY}'; grep -q retry src/app.txt"},
                {"name": "reads-well", "manual": said("The log line is clear")},
            ],
        }
    )


@pytest.mark.slow
def test_no_command_passes_an_escape_on(team):
    checker = json.dumps([{"name": "loud", "run": f"echo '{NASTY}'; ! grep -q broken src/app.txt"}])
    builder = team.found(f"{POLICY}checkers: {checker}\n").branch("retry")
    reviewer, operator = builder.acting_as("reviewer"), builder.acting_as("operator")
    shown = set()

    def run(clone, *words, stdin="", status=(0,)):
        outcome = clone.attempt(*words, stdin=stdin)
        assert outcome.status in status, outcome.text
        assert "hit a bug" not in outcome.text
        assert not OBEYED.search(outcome.text), (words, [*filter(OBEYED.search, outcome.text.split("\n"))])
        shown.update(words[:1] if "[2J" in outcome.text else ())

    def read_everything():
        for words in READING:
            run(builder, *words, status=(0, 1, 2))

    run(builder, "start", "planning", "--title", said("Retry"), "--reason", said("The cause is known"))
    run(builder, "note", said("A queue"), "--kind", "rejected", "--why", said("It needs a broker"))
    run(builder, "handoff", "--file", "-", stdin=plan().replace("summary", "sum\\u001b[2Jmary"), status=(1,))
    run(builder, "handoff", "--file", "-", stdin=plan())
    run(builder, "start", "--lens", said("speed"))
    run(builder, "schedule", "--waits-for", said("a key"))
    run(builder, "widen", "lib/**", "--reason", said("The limit is a setting"))
    run(builder, "note", said("Halfway"))
    builder.commit({"src/app.txt": "broken\n", f"x{NASTY}.txt": "stray\n"}, said("Break"))
    read_everything()
    run(builder, "end", "--next", said("Cap it"))
    builder.commit({"src/app.txt": "retry\n", f"x{NASTY}.txt": None, f"src/{NASTY}": "new\n"}, said("Mend"))
    run(builder, "claim", said("Uploads are retried"))
    run(reviewer, "start")
    run(reviewer, "finding", said("No cap"), "--evidence", said("Line 1 loops"))
    run(builder, "start")
    read_everything()
    run(builder, "claim", said("It is capped by the caller"))
    run(reviewer, "refuse", "--question", said("Which caller?"))
    run(builder, "start")
    run(builder, "claim", said("The uploader caps it"))
    risks = ("--risk", said("The check is not run"), "--reason", said("Checkout fails for every card"))
    run(operator, "override", "--waive", "loud", *risks)
    run(reviewer, "accept", said("Read the diff"))
    builder.push("origin", "HEAD:main")
    builder.commit({"src/app.txt": "again\n"})
    run(builder, "start", "planning", "--title", "Again", "--reason", "The cause is known.")
    run(builder, "drop", "--reason", said("It is not needed"))
    read_everything()
    assert shown >= {"start", "handoff", "brief", "log", "why", "audit", "gate", "done", "schedule"}
