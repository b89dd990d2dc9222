"""This module describes each command that is timed, as a `Job` in one of the benchmark's repositories."""

import json
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.repositories import Repository
from benchmarks.shapes import SHAPES
from benchmarks.timing import Job


def commit_hook_job(repo: Repository) -> Job:
    """Stage the pull request's edits once more, and return the job that runs git's pre-commit hook."""
    repo.stage_edits(SHAPES[repo.path.name].changed_files)
    return Job(repo, [repo.path / ".git/hooks/pre-commit"])


def agent_hook_job(repo: Repository, command: str) -> Job:
    """Return the job of the hook that Claude Code calls before it runs this shell command."""
    event = {
        "session_id": "one",
        "cwd": str(repo.path),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    return Job(repo, [repo.sessionkit, "hook", "pre-tool", "--agent", "claude"], stdin=json.dumps(event))


def check_jsonschema_job(bench: Bench, repo: Repository, files: list[str]) -> Job:
    """Return the job in which check-jsonschema validates these format-1 handoffs."""
    program, schema = bench.programs["check-jsonschema"], repo.write_handoff_schema()
    return Job(repo, [program, "--schemafile", schema, *files], expect="ok")


def gate_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "gate"], expect="has-a-deadline passed")


def check_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "check"], expect="passes")


def brief_job(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "brief"], expect="Deadlines")


def start_execution_job(repo: Repository) -> Job:
    """Return the job that opens the next mode of a planned stream, which commits nothing."""
    return Job(repo, [repo.sessionkit, "start"], before=lambda: repo.go_to("planned"), expect="builder")


def start_stream_job(repo: Repository) -> Job:
    """Return the job that begins a new stream, which commits its header."""
    words = (repo.sessionkit, "start", "planning", "--title", "Priorities", "--reason", "The cause is known.")
    return Job(repo, words, before=lambda: repo.go_to("main"), expect="planner")


def claim_job(repo: Repository) -> Job:
    words = (repo.sessionkit, "claim", "Each job stops at its deadline and frees its worker.")
    return Job(repo, words, before=lambda: repo.go_to("built"), expect="Claimed")


def plain_status_job(repo: Repository) -> Job:
    """Return git's own part of a gate or a brief: it reads the index twice, and looks at no record."""
    return Job(repo, ["sh", "-c", "git status --porcelain src && git diff --cached --quiet src"])


def plain_commit_job(repo: Repository) -> Job:
    """Return git's own part of committing a record: it commits one new file, and nothing else."""

    def prepare() -> None:
        repo.go_to("main")
        (repo.path / "note").write_text("A stuck job keeps its worker.\n")

    return Job(
        repo, ["sh", "-c", "git add note && git commit -q --only -m 'Add a note' note"], before=prepare
    )


def cold_job(job: Job) -> Job:
    """Return the same job, but with sessionkit's cache emptied before each run."""

    def prepare() -> None:
        job.before()
        job.repo.empty_cache()

    return replace(job, before=prepare)
