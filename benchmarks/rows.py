"""What is measured, against what, and the most that it may take."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.repositories import Repository
from benchmarks.timing import Job, Timing, long_and_short, side_by_side
from tests.forges.github.stand_in import OnGitHub
from tests.team import POLICY_2, Team

# Finished streams, source files, and files that the pull request changes.
SHAPES = {
    "100-streams": (100, 1_000, 20),
    "1000-handoffs": (250, 1_000, 20),
    "1000-streams": (1_000, 1_000, 20),
    "10000-streams": (10_000, 1_000, 20),
    "5000-changed": (100, 5_000, 5_000),
    "100000-files": (100, 100_000, 20),
}


class Row(NamedTuple):
    work: str
    ours: Timing
    against: str
    theirs: Timing
    bound: float | None = None
    most_megabytes: float | None = None
    most_seconds: float | None = None
    scale: float = 1  # Turns a ratio of whole runs into one for each file.

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.theirs.seconds * self.scale

    @property
    def holds(self) -> bool:
        is_small = self.most_megabytes is None or self.ours.megabytes < self.most_megabytes
        is_quick = self.most_seconds is None or self.ours.seconds < self.most_seconds
        return is_small and is_quick and (self.bound is None or self.ratio <= self.bound)


class Bench:
    def __init__(self, folder: Path, programs: dict[str, Path], runs: int) -> None:
        self.folder, self.programs, self.runs = folder, programs, runs

    def repository(self, shape: str, branch: str = "finished", layout: str = "format-1") -> Repository:
        repo = Repository(self.folder / layout / shape, self.programs["sessionkit"])
        repo.build(*SHAPES[shape], layout)
        repo.go_to(branch)
        return repo

    @property
    def few_runs(self) -> int:
        """For work that takes seconds."""
        return max(1, self.runs // 5)


def hooks(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("100-streams", "built")
    jobs = {
        "commit hook": _commit_hook(repo),
        "agent hook, before `pytest -q`": _agent_hook(repo, "pytest -q"),
        "agent hook, before `git commit`": _agent_hook(repo, 'git add -u && git commit -m "Add a deadline"'),
    }
    gitlint = Job(repo, [bench.programs["gitlint"]])
    theirs, *ours = side_by_side([gitlint, *jobs.values()], 2 * bench.runs)
    for work, timing in zip(jobs, ours, strict=True):
        yield Row(work, timing, "`gitlint`, one commit", theirs, 0.1 if work == "commit hook" else 0.25)


def gate(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("100-streams")
    peer = _check_jsonschema(bench, repo, repo.records("*/handoffs/*-plan-*")[:1])
    theirs, *ours = side_by_side([peer, _cold(_gate(repo)), _gate(repo)], bench.runs)
    for (cache, bound), timing in zip({"cold": 0.75, "warm": 0.5}.items(), ours, strict=True):
        yield Row(
            f"`gate`, one stream and 20 files, {cache}", timing, "`check-jsonschema`, one file", theirs, bound
        )


def pull_request(bench: Bench) -> Iterator[Row]:
    """On the tests' stand-in for GitHub: a request for changes, a fix, an approval and a rewording."""
    repo, sessionkit = bench.repository("100-streams"), bench.programs["sessionkit"]
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, repo.env, clear=True):
        team = Team(folder)
        builder = team.found(POLICY_2 + "forge: {reviews: true}\n", init=("-b", "main"))
        site = OnGitHub(team)
        builder.branch("fix").edit("line 7", "retry")
        pull = site.open(builder)
        pull.request_changes(("src/app.txt", 7, "Cap the retries."))
        builder.edit("retry", "retry twice")
        pull.push()
        pull.approve()
        builder.git("commit", "-q", "--amend", "-m", "Retry twice")
        pull.push()
        clone = Repository(builder.path, sessionkit)
        clone.env["SESSIONKIT_TOKEN"] = site.token
        job = Job(clone, [sessionkit, "gate", "--pull-request", pull.url, "--post-status"], expect="passes")
        ours, theirs = side_by_side([_cold(job), _cold(_gate(repo))], bench.runs)
    yield Row("`gate --pull-request`, two rounds, cold", ours, "`gate`, cold", theirs, most_seconds=1)


def check(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("1000-handoffs", "main")
    handoffs, records = repo.records("*/handoffs/*"), repo.records("*")
    jobs = [_check_jsonschema(bench, repo, handoffs), _cold(_check(repo)), _check(repo)]
    theirs, cold, warm = side_by_side(jobs, bench.few_runs)
    work, against = (
        f"`check`, for each of {len(records):,} records",
        f"`check-jsonschema`, {len(handoffs):,} handoffs",
    )
    scale = len(handoffs) / len(records)
    yield Row(f"{work}, cold", cold, against, theirs, 0.5, scale=scale)
    yield Row(f"{work}, warm", warm, against, theirs, 0.1, scale=scale)


def history(bench: Bench) -> Iterator[Row]:
    repos = [bench.repository(shape) for shape in ("10000-streams", "1000-streams")]
    works: dict[str, tuple[Callable[[Repository], Job], Callable[[Repository], Job]]] = {
        "`gate`, cold": (lambda repo: _cold(_gate(repo)), _plain_status),
        "`gate`, warm": (_gate, _plain_status),
        "`brief`": (_brief, _plain_status),
        "`start --title`, which commits": (_begin, _plain_commit),
    }
    for work, pair in works.items():
        jobs = [job_for(repo) for job_for in pair for repo in repos]
        if pair[0] is _brief:  # The first one builds the index that a cold gate has thrown away.
            large, small = side_by_side(jobs[:2], 1, warms_up=False)
            yield Row("`brief`, cold, 10,000 streams", large, "1,000 streams", small)
        large, small, git_large, git_small = side_by_side(jobs, bench.runs)
        yield Row(f"{work}, 10,000 streams", large, "1,000 streams", small, most_megabytes=100)
        yield Row(
            "the same, less git's own", large.less(git_large), "1,000 streams", small.less(git_small), 1.2
        )
    large, small = side_by_side(list(map(_start, repos)), bench.runs)
    yield Row(
        "`start`, the next mode, 10,000 streams", large, "1,000 streams", small, 1.2, most_megabytes=100
    )


def growth(bench: Bench) -> Iterator[Row]:
    return _tenfold(bench, 100, lambda jobs: side_by_side(jobs, bench.few_runs, warms_up=False))


def scale(bench: Bench) -> Iterator[Row]:
    return _tenfold(bench, 1_000, lambda jobs: long_and_short(*jobs))


def bulk(bench: Bench) -> Iterator[Row]:
    usual = bench.repository("100-streams")
    sizes = {
        "5000-changed": ("5,000 files changed", "20 changed"),
        "100000-files": ("100,000 files", "1,000 files"),
    }
    works: dict[str, Callable[[Repository], Job]] = {
        "`gate`, cold": lambda repo: _cold(_gate(repo)),
        "`brief`": _brief,
        "`claim`, cold": lambda repo: _cold(_claim(repo)),
        "commit hook": _commit_hook,
    }
    for shape, (size, against) in sizes.items():
        repos = [bench.repository(shape), usual]
        for work, job_for in works.items():
            for repo in repos:
                repo.go_to("finished")
            ours, theirs = side_by_side(list(map(job_for, repos)), bench.few_runs)
            yield Row(f"{work}, {size}", ours, against, theirs)


def limits(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("100-streams")
    bomb = "".join(f"&n{level + 1} [{f'*n{level}, ' * 9}], " for level in range(30))
    files = {
        "a valid policy": ("", "passes"),
        "a file of 2 MB": ("#" * 2_000_000, "1 MiB"),
        "nesting 1,000,000 deep": ("x-a: " + "[" * 1_000_000, "32 levels"),
        "400,000 nodes": (f"x-a: [{'a,' * 400_000}]", "100,000 nodes"),
        "300,000 empty lists": (f"x-a: [{'[],' * 300_000}]", "100,000 nodes"),
        "an alias bomb": (f"x-a: [&n0 ha, {bomb}]", "100,000 nodes"),
    }
    jobs = []
    for number, (text, expect) in enumerate(files.values()):
        path = repo.path / f".git/policy-{number}.yaml"
        path.write_text(f"format: 1\n{text}")
        jobs.append(Job(repo, (repo.sessionkit, "check", path), expect=expect, status=int(bool(text))))
    valid, *refused = side_by_side(jobs, bench.runs)
    for name, timing in zip(list(files)[1:], refused, strict=True):
        yield Row(
            f"`check` refuses {name}", timing, "a valid policy", valid, most_megabytes=200, most_seconds=1
        )


GROUPS = {
    group.__name__: group
    for group in (hooks, gate, pull_request, check, history, growth, bulk, limits, scale)
}
ON_REQUEST = ("scale",)  # It takes as long as all the rest.


def _tenfold(bench: Bench, streams: int, measure: Callable[[list[Job]], list[Timing]]) -> Iterator[Row]:
    repos = [bench.repository(f"{size}-streams", "main") for size in (10 * streams, streams)]
    for command, expect in (("audit", "gated"), ("report", "streams"), ("check", "passes")):
        jobs = [_cold(Job(repo, [repo.sessionkit, command], expect=expect)) for repo in repos]
        ours, theirs = measure(jobs)
        yield Row(f"`{command}`, cold, {10 * streams:,} streams", ours, f"{streams:,} streams", theirs, 11)


def _commit_hook(repo: Repository) -> Job:
    """The file that git runs, with the pull request's edits staged once more."""
    repo.edit(SHAPES[repo.path.name][2])
    return Job(repo, [repo.path / ".git/hooks/pre-commit"])


def _agent_hook(repo: Repository, command: str) -> Job:
    event = {
        "session_id": "one",
        "cwd": str(repo.path),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    return Job(repo, [repo.sessionkit, "hook", "pre-tool", "--agent", "claude"], stdin=json.dumps(event))


def _check_jsonschema(bench: Bench, repo: Repository, files: list[str]) -> Job:
    words: list[str | Path] = [
        bench.programs["check-jsonschema"],
        "--schemafile",
        repo.handoff_schema(),
        *files,
    ]
    return Job(repo, words, expect="ok")


def _gate(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "gate"], expect="has-a-deadline passed")


def _check(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "check"], expect="passes")


def _brief(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "brief"], expect="Deadlines")


def _start(repo: Repository) -> Job:
    return Job(repo, [repo.sessionkit, "start"], lambda: repo.go_to("planned"), expect="builder")


def _begin(repo: Repository) -> Job:
    words = (repo.sessionkit, "start", "planning", "--title", "Priorities", "--reason", "The cause is known.")
    return Job(repo, words, lambda: repo.go_to("main"), expect="planner")


def _claim(repo: Repository) -> Job:
    words = (repo.sessionkit, "claim", "Each job stops at its deadline and frees its worker.")
    return Job(repo, words, lambda: repo.go_to("built"), expect="Claimed")


def _plain_status(repo: Repository) -> Job:
    """Two readings of git's index, for the work tree and for what is staged. Neither looks at a record."""
    return Job(repo, ["sh", "-c", "git status --porcelain src && git diff --cached --quiet src"])


def _plain_commit(repo: Repository) -> Job:
    """Of a new file alone, as a record is committed."""

    def prepare() -> None:
        repo.go_to("main")
        (repo.path / "note").write_text("A stuck job keeps its worker.\n")

    return Job(repo, ["sh", "-c", "git add note && git commit -q --only -m 'Add a note' note"], prepare)


def _cold(job: Job) -> Job:
    """With nothing in sessionkit's cache."""

    def prepare() -> None:
        job.before()
        job.repo.forget()

    return replace(job, before=prepare)
