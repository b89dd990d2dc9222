"""This module says what is measured, against what, and within which bounds.

Each public function is one group of the benchmark, and yields its rows of the table.
"""

import os
import shutil
import signal
from collections.abc import Callable, Iterator

from benchmarks.bench import Bench, Row
from benchmarks.jobs import (
    agent_hook_job,
    brief_job,
    check_job,
    check_jsonschema_job,
    claim_job,
    cold_job,
    commit_hook_job,
    gate_job,
    plain_commit_job,
    plain_status_job,
    start_execution_job,
    start_stream_job,
)
from benchmarks.repositories import AGENT, Repository
from benchmarks.shapes import LAYOUTS
from benchmarks.timing import Job, Timing, side_by_side

_JobFor = Callable[[Repository], Job]
# The commands that read the whole history, each with a word that it must print.
_READS_ALL = {"audit": "gated", "report": "streams", "check": "passes"}
_FILES_IN_NODE_MODULES = 10_000
_ROLES = ("planning", "execution", "validation")


def hooks(bench: Bench) -> Iterator[Row]:
    """Time the hooks that run on every commit and on every tool call, beside gitlint."""
    repo = bench.repository("100-streams", "built")
    jobs = [
        Job(repo, [bench.programs["gitlint"]]),
        commit_hook_job(repo),
        agent_hook_job(repo, "pytest -q"),
        agent_hook_job(repo, 'git add -u && git commit -m "Add a deadline"'),
    ]
    gitlint, commit_hook, before_tests, before_commit = side_by_side(jobs, 2 * bench.runs)
    against = "`gitlint`, one commit"
    yield Row("commit hook", commit_hook, against, gitlint, most_ratio=0.1)
    yield Row("agent hook, before `pytest -q`", before_tests, against, gitlint, most_ratio=0.25)
    yield Row("agent hook, before `git commit`", before_commit, against, gitlint, most_ratio=0.25)


def gate(bench: Bench) -> Iterator[Row]:
    """Time the gate on a usual pull request, beside check-jsonschema on one handoff."""
    repo = bench.repository("100-streams")
    oldest_plan = min(repo.records("*/handoffs/*-plan-*"))
    jobs = [check_jsonschema_job(bench, repo, [oldest_plan]), cold_job(gate_job(repo)), gate_job(repo)]
    theirs, cold, warm = side_by_side(jobs, 2 * bench.runs)
    work, against = "`gate`, one stream and 20 files", "`check-jsonschema`, one file"
    yield Row(f"{work}, cold", cold, against, theirs, most_ratio=0.75)
    yield Row(f"{work}, warm", warm, against, theirs, most_ratio=0.5)


def check(bench: Bench) -> Iterator[Row]:
    """Time `check` on all the records, beside check-jsonschema on the handoffs. The ratios are per file."""
    repo = bench.repository("1000-handoffs", "main")
    handoffs, records = repo.records("*/handoffs/*"), repo.records("*")
    jobs = [check_jsonschema_job(bench, repo, handoffs), cold_job(check_job(repo)), check_job(repo)]
    theirs, cold, warm = side_by_side(jobs, bench.few_runs)
    work = f"`check`, for each of {len(records):,} records"
    against = f"`check-jsonschema`, {len(handoffs):,} handoffs"
    scale = len(handoffs) / len(records)
    yield Row(f"{work}, cold", cold, against, theirs, most_ratio=0.5, scale=scale)
    yield Row(f"{work}, warm", warm, against, theirs, most_ratio=0.1, scale=scale)


def history(bench: Bench) -> Iterator[Row]:
    """Time the everyday commands at 10,000 streams and at 1,000. Only git's own part may grow."""
    repos = [bench.repository("10000-streams"), bench.repository("1000-streams")]
    against = "1,000 streams"
    works: dict[str, tuple[_JobFor, _JobFor]] = {
        "`gate`, cold": (lambda repo: cold_job(gate_job(repo)), plain_status_job),
        "`gate`, warm": (gate_job, plain_status_job),
        "`brief`": (brief_job, plain_status_job),
        "`start --title`, which commits": (start_stream_job, plain_commit_job),
    }
    for work, (ours, gits_part) in works.items():
        jobs = [*map(ours, repos), *map(gits_part, repos)]
        large, small, git_large, git_small = side_by_side(jobs, bench.runs)
        yield Row(f"{work}, 10,000 streams", large, against, small, most_megabytes=100)
        yield Row(
            "the same, less git's own", large.less(git_large), against, small.less(git_small), most_ratio=1.2
        )
    large, small = side_by_side([start_execution_job(repo) for repo in repos], bench.runs)
    yield Row(
        "`start`, the next mode, 10,000 streams", large, against, small, most_ratio=1.2, most_megabytes=100
    )


def new_clone(bench: Bench) -> Iterator[Row]:
    """Time the first `brief` and `start` in a clone, which build an index, beside later ones."""
    for layout in LAYOUTS:
        for streams, runs, most_ratio in ((1_000, bench.runs, 3), (10_000, bench.few_runs, 10)):
            repo = bench.repository(f"{streams}-streams", layout=layout)
            for work, job in {"`brief`": brief_job(repo), "`start`": start_execution_job(repo)}.items():
                cold, warm = side_by_side([cold_job(job), job], runs, warms_up=False)
                yield Row(f"first {work}, {streams:,} streams, {layout}", cold, "warm", warm, most_ratio)


def growth(bench: Bench) -> Iterator[Row]:
    """Time the commands that read the whole history, at 1,000 streams and at 100. They may grow with it."""
    repos = [bench.repository("1000-streams", "main"), bench.repository("100-streams", "main")]
    for command in _READS_ALL:
        jobs = [_whole_history_job(repo, command) for repo in repos]
        large, small = side_by_side(jobs, bench.few_runs, warms_up=False)
        yield Row(f"`{command}`, cold, 1,000 streams", large, "100 streams", small, most_ratio=11)


def scale(bench: Bench) -> Iterator[Row]:
    """Run `audit` and `report` once at 10,000 streams, and once at 1,000. Only their memory has a bound."""
    for layout in LAYOUTS:
        repos = [bench.repository(shape, "main", layout) for shape in ("10000-streams", "1000-streams")]
        for command in ("audit", "report"):
            jobs = [_whole_history_job(repo, command) for repo in repos]
            large, small = side_by_side(jobs, runs=1, warms_up=False)
            work = f"`{command}`, cold, 10,000 streams, {layout}"
            yield Row(work, large, "1,000 streams", small, most_megabytes=150)


def driver(bench: Bench) -> Iterator[Row]:
    """Time what `run` adds to its roles. The agent is a shell script, which is also timed without `run`."""
    repo = bench.repository("100-streams", "main", "format-2")
    repo.env["XDG_STATE_HOME"] = str(bench.folder / "state")
    script = repo.path / ".git/agent"
    script.write_text(AGENT)
    repo.env["PATH"] = f"{repo.sessionkit.parent}{os.pathsep}{repo.env['PATH']}"
    with_run = (repo.sessionkit, "run", "Give each job a deadline.", "--command", f"sh {script}")
    by_hand = f"""
        for mode in {" ".join(_ROLES)}; do
            export SESSIONKIT_MODE=$mode SESSIONKIT_CONTEXT=$mode
            [ $mode != planning ] || sessionkit start planning --title Deadlines --reason 'It is known.'
            sh {script}
        done
    """
    jobs = [
        Job(repo, with_run, before=lambda: repo.go_to("main"), expect="gate passes"),
        Job(repo, ["sh", "-ec", by_hand], before=lambda: repo.go_to("main")),
    ]
    whole, roles = side_by_side(jobs, bench.few_runs)
    added = whole.less(roles)
    per_role = Timing(added.seconds / len(_ROLES), added.cpu_seconds / len(_ROLES), added.megabytes)
    yield Row(
        "`run`'s own time, for each of three roles", per_role, "the roles' commands", roles, most_seconds=1
    )


def roles_checkout(bench: Bench) -> Iterator[Row]:
    """Time `run` until its first agent starts, which then kills it, with and without much to lend."""
    large, usual = (bench.repository(shape, "main", "format-2") for shape in ("10000-files", "100-streams"))
    (large.path / ".git/info/exclude").write_text("node_modules/\n")
    for number in range(_FILES_IN_NODE_MODULES):
        file = large.path / f"node_modules/package{number // 20}/lib/file{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("module.exports = {};\n" * 200)

    def job_in(repo: Repository) -> Job:
        def begin_again() -> None:
            shutil.rmtree(bench.folder / "state", ignore_errors=True)
            repo.go_to("main")

        repo.env["XDG_STATE_HOME"] = str(bench.folder / "state")
        words = (repo.sessionkit, "run", "Give each job a deadline.", "--command", "kill -9 $PPID")
        return Job(repo, words, before=begin_again, status=-signal.SIGKILL)

    ours, theirs = side_by_side([job_in(large), job_in(usual)], bench.few_runs)
    work = (
        f"`run` until a role has its checkout, 10,000 files and {_FILES_IN_NODE_MODULES:,} in `node_modules`"
    )
    yield Row(work, ours, "1,000 files", theirs, most_seconds=3)


def bulk(bench: Bench) -> Iterator[Row]:
    """Time a very large change and a very large tree, beside usual ones. These rows have no bound."""
    usual = bench.repository("100-streams")
    sizes = {
        "5000-changed": ("5,000 files changed", "20 changed"),
        "100000-files": ("100,000 files", "1,000 files"),
    }
    works: dict[str, _JobFor] = {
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
            ours, theirs = side_by_side([job_for(repo) for repo in repos], bench.few_runs)
            yield Row(f"{work}, {size}", ours, against, theirs)


def limits(bench: Bench) -> Iterator[Row]:
    """Time how `check` refuses a policy that is over one of the limits on YAML."""
    repo = bench.repository("100-streams")
    # Each list names the one before it nine times.
    aliases = "".join(f"&n{level + 1} [{f'*n{level}, ' * 9}], " for level in range(30))
    over_a_limit = {
        "a file of 2 MB": ("#" * 2_000_000, "1 MiB"),
        "nesting 1,000,000 deep": ("x-a: " + "[" * 1_000_000, "32 levels"),
        "400,000 nodes": (f"x-a: [{'a,' * 400_000}]", "100,000 nodes"),
        "300,000 empty lists": (f"x-a: [{'[],' * 300_000}]", "100,000 nodes"),
        "an alias bomb": (f"x-a: [&n0 ha, {aliases}]", "100,000 nodes"),
    }

    def checking(name: str, text: str, expect: str, status: int) -> Job:
        path = repo.path / f".git/policy-{name}.yaml"
        path.write_text(f"format: 1\n{text}")
        return Job(repo, (repo.sessionkit, "check", path), expect=expect, status=status)

    jobs = [checking("valid", "", "passes", status=0)]
    for number, (text, complaint) in enumerate(over_a_limit.values()):
        jobs.append(checking(str(number), text, complaint, status=1))
    valid, *refused = side_by_side(jobs, bench.runs)
    for name, timing in zip(over_a_limit, refused, strict=True):
        yield Row(
            f"`check` refuses {name}", timing, "a valid policy", valid, most_megabytes=200, most_seconds=1
        )


def _whole_history_job(repo: Repository, command: str) -> Job:
    return cold_job(Job(repo, [repo.sessionkit, command], expect=_READS_ALL[command]))
