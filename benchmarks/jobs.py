"""The commands that are timed."""

import json
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import SHAPES, Bench
from benchmarks.repositories import Repository
from benchmarks.timing import Job


def commit_hook_job(repo: Repository) -> Job:
    """The file that git runs, with the pull request's edits staged once more."""
    repo.edit(SHAPES[repo.path.name][2])
    return Job(repo, [repo.path / ".git/hooks/pre-commit"])


def agent_hook_job(repo: Repository, command: str) -> Job:
    event = {
        "session_id": "one",
        "cwd": str(repo.path),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    return Job(repo, [repo.sessionkit, "hook", "pre-tool", "--agent", "claude"], stdin=json.dumps(event))


def check_jsonschema_job(bench: Bench, repo: Repository, files: list[str]) -> Job:
    words: list[str | Path] = [
        bench.programs["check-jsonschema"],
        "--schemafile",
        repo.handoff_schema(),
        *files,
    ]
    return Job(repo, words, expect="ok")


def gate_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "gate"], expect="has-a-deadline passed")


def check_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "check"], expect="passes")


def brief_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "brief"], expect="Deadlines")


def start_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "start"], lambda: repo.go_to("planned"), expect="builder")


def begin_job(repo: Repository) -> Job:
    words = (repo.sessionkit, "start", "planning", "--title", "Priorities", "--reason", "The cause is known.")
    return Job(repo, words, lambda: repo.go_to("main"), expect="planner")


def claim_job(repo: Repository) -> Job:
    words = (repo.sessionkit, "claim", "Each job stops at its deadline and frees its worker.")
    return Job(repo, words, lambda: repo.go_to("built"), expect="Claimed")


def plain_status_job(repo: Repository) -> Job:
    """Two readings of git's index, for the work tree and for what is staged. Neither looks at a record."""
    return Job(repo, ["sh", "-c", "git status --porcelain src && git diff --cached --quiet src"])


def plain_commit_job(repo: Repository) -> Job:
    """Of a new file alone, as a record is committed."""

    def prepare() -> None:
        repo.go_to("main")
        (repo.path / "note").write_text("A stuck job keeps its worker.\n")

    return Job(repo, ["sh", "-c", "git add note && git commit -q --only -m 'Add a note' note"], prepare)


def cold_job(job: Job) -> Job:
    """With nothing in sessionkit's cache."""

    def prepare() -> None:
        job.before()
        job.repo.forget()

    return replace(job, before=prepare)
