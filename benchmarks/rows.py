"""What is measured, against what, and the most that it may take."""

import os
from collections.abc import Callable, Iterator
from itertools import product

from benchmarks.bench import LAYOUTS, Bench, Row
from benchmarks.environments import RELEASE, program
from benchmarks.jobs import (
    agent_hook_job,
    begin_job,
    brief_job,
    check_job,
    check_jsonschema_job,
    claim_job,
    cold_job,
    commit_hook_job,
    gate_job,
    plain_commit_job,
    plain_status_job,
    start_job,
)
from benchmarks.repositories import AGENT, Repository
from benchmarks.timing import Job, Timing, side_by_side

_WHOLE_HISTORY = {"audit": "gated", "report": "streams"}


def hooks(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("100-streams", "built")
    jobs = {
        "commit hook": commit_hook_job(repo),
        "agent hook, before `pytest -q`": agent_hook_job(repo, "pytest -q"),
        "agent hook, before `git commit`": agent_hook_job(
            repo, 'git add -u && git commit -m "Add a deadline"'
        ),
    }
    gitlint = Job(repo, [bench.programs["gitlint"]])
    theirs, *ours = side_by_side([gitlint, *jobs.values()], 2 * bench.runs)
    for work, timing in zip(jobs, ours, strict=True):
        yield Row(work, timing, "`gitlint`, one commit", theirs, 0.1 if work == "commit hook" else 0.25)


def gate(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("100-streams")
    peer = check_jsonschema_job(bench, repo, repo.records("*/handoffs/*-plan-*")[:1])
    theirs, *ours = side_by_side([peer, cold_job(gate_job(repo)), gate_job(repo)], 2 * bench.runs)
    for (cache, bound), timing in zip({"cold": 0.75, "warm": 0.5}.items(), ours, strict=True):
        yield Row(
            f"`gate`, one stream and 20 files, {cache}", timing, "`check-jsonschema`, one file", theirs, bound
        )


def check(bench: Bench) -> Iterator[Row]:
    repo = bench.repository("1000-handoffs", "main")
    handoffs, records = repo.records("*/handoffs/*"), repo.records("*")
    jobs = [check_jsonschema_job(bench, repo, handoffs), cold_job(check_job(repo)), check_job(repo)]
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
        "`gate`, cold": (lambda repo: cold_job(gate_job(repo)), plain_status_job),
        "`gate`, warm": (gate_job, plain_status_job),
        "`brief`": (brief_job, plain_status_job),
        "`start --title`, which commits": (begin_job, plain_commit_job),
    }
    for work, pair in works.items():
        jobs = [job_for(repo) for job_for in pair for repo in repos]
        large, small, git_large, git_small = side_by_side(jobs, bench.runs)
        yield Row(f"{work}, 10,000 streams", large, "1,000 streams", small, most_megabytes=100)
        yield Row(
            "the same, less git's own", large.less(git_large), "1,000 streams", small.less(git_small), 1.2
        )
    large, small = side_by_side(list(map(start_job, repos)), bench.runs)
    yield Row(
        "`start`, the next mode, 10,000 streams", large, "1,000 streams", small, 1.2, most_megabytes=100
    )


def new_clone(bench: Bench) -> Iterator[Row]:
    for layout, (streams, bound) in product(LAYOUTS, {1_000: 3, 10_000: 10}.items()):
        repo = bench.repository(f"{streams}-streams", layout=layout)
        for work, job in {"`brief`": brief_job(repo), "`start`": start_job(repo)}.items():
            runs = bench.runs if streams == 1_000 else bench.few_runs
            cold, warm = side_by_side([cold_job(job), job], runs, warms_up=False)
            yield Row(f"first {work}, {streams:,} streams, {layout}", cold, "warm", warm, bound)


def growth(bench: Bench) -> Iterator[Row]:
    repos = [bench.repository(f"{size}-streams", "main") for size in (1_000, 100)]
    for command, expect in {**_WHOLE_HISTORY, "check": "passes"}.items():
        jobs = [cold_job(Job(repo, [repo.sessionkit, command], expect=expect)) for repo in repos]
        ours, theirs = side_by_side(jobs, bench.few_runs, warms_up=False)
        yield Row(f"`{command}`, cold, 1,000 streams", ours, "100 streams", theirs, 11)


def scale(bench: Bench) -> Iterator[Row]:
    """0.1.0 reads only format 1, so its time there is the measure for every layout."""
    release = program(bench.folder / "tools/release", "sessionkit", RELEASE)
    repos = {layout: bench.repository("10000-streams", "main", layout) for layout in LAYOUTS}
    for command, expect in _WHOLE_HISTORY.items():
        (theirs,) = side_by_side(
            [cold_job(Job(repos["format-1"], [release, command], expect=expect))], 1, warms_up=False
        )
        for layout, repo in repos.items():
            (ours,) = side_by_side(
                [cold_job(Job(repo, [repo.sessionkit, command], expect=expect))], 1, warms_up=False
            )
            yield Row(f"`{command}`, cold, 10,000 streams, {layout}", ours, "0.1.0", theirs, 0.33, 150)
    for layout, repo in repos.items():
        repo.go_to("finished")
        (theirs,) = side_by_side([gate_job(repo)], bench.few_runs)
        with repo.restored():
            audit = Job(repo, [repo.sessionkit, "audit"], expect="gated")
            repo.go_to("main")
            repo.run(*audit.words)
            repo.land(10_010, 1_000, layout, 10_000)
            (ours,) = side_by_side([audit], 1, warms_up=False)
            assert "10,010 gated" in repo.run(*audit.words)
        yield Row(f"`audit` again, after ten landings, {layout}", ours, "`gate`", theirs, 5)


def driver(bench: Bench) -> Iterator[Row]:
    """The agent is a shell script. Its own commands, run without `run`, are what it is compared with."""
    repo = bench.repository("100-streams", "main", "format-2")
    script = repo.path / ".git/agent"
    script.write_text(AGENT)
    repo.env["PATH"] = f"{repo.sessionkit.parent}{os.pathsep}{repo.env['PATH']}"
    words = (repo.sessionkit, "run", "Give each job a deadline.", "--command", f"sh {script}")
    alone = "for m in planning execution validation; do export SESSIONKIT_MODE=$m SESSIONKIT_CONTEXT=$m; "
    alone += "[ $m != planning ] || sessionkit start planning --title Deadlines --reason 'It is known.'; "
    jobs = [
        Job(repo, words, lambda: repo.go_to("main"), expect="gate passes"),
        Job(repo, ["sh", "-ec", f"{alone}sh {script}; done"], lambda: repo.go_to("main")),
    ]
    whole, theirs = side_by_side(jobs, bench.few_runs)
    ours = Timing(*(each / 3 for each in whole.less(theirs)[:2]), whole.megabytes)
    yield Row(
        "`run`'s own time, for each of three roles", ours, "the roles' commands", theirs, most_seconds=1
    )


def bulk(bench: Bench) -> Iterator[Row]:
    usual = bench.repository("100-streams")
    sizes = {
        "5000-changed": ("5,000 files changed", "20 changed"),
        "100000-files": ("100,000 files", "1,000 files"),
    }
    works: dict[str, Callable[[Repository], Job]] = {
        "`gate`, cold": lambda repo: cold_job(gate_job(repo)),
        "`brief`": brief_job,
        "`claim`, cold": lambda repo: cold_job(claim_job(repo)),
        "commit hook": commit_hook_job,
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
