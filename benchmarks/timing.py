"""This module times whole processes. They take turns, so that a busy moment slows every side alike."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.repositories import Repository

_BYTES_PER_MAXRSS = 1 if sys.platform == "darwin" else 1024
_OUTPUT_BYTES_READ = 20_000


@dataclass(frozen=True)
class Job:
    """A command to time. Each run calls `before` untimed, and must exit with `status` and print `expect`."""

    repo: Repository
    words: Sequence[str | Path]
    before: Callable[[], object] = lambda: None
    stdin: str = ""
    expect: str = ""
    status: int = 0


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # With its children's.
    megabytes: float  # The peak of the largest process, git's included.

    def less(self, other: "Timing") -> "Timing":
        """Return this timing with the other's times taken off. The memory stays."""
        return Timing(self.seconds - other.seconds, self.cpu_seconds - other.cpu_seconds, self.megabytes)


def side_by_side(jobs: Sequence[Job], runs: int, *, warms_up: bool = True) -> list[Timing]:
    """Run the jobs in turns, and return each one's median times and its highest peak of memory."""
    if warms_up:
        for job in jobs:
            _time_one_run(job)
    rounds = [[_time_one_run(job) for job in jobs] for _ in range(runs)]
    return [_typical(timings) for timings in zip(*rounds, strict=True)]


def alone(job: Job, runs: int = 1, *, warms_up: bool = True) -> Timing:
    """Return the timing of a job that takes turns with no other."""
    [timing] = side_by_side([job], runs, warms_up=warms_up)
    return timing


def _typical(timings: Sequence[Timing]) -> Timing:
    seconds, cpu_seconds, megabytes = zip(*timings, strict=True)
    return Timing(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes))


def _time_one_run(job: Job) -> Timing:
    job.before()
    os.sync()  # Else a command that syncs one file waits for all that was just set up.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as printed:
        stdin.write(job.stdin.encode())
        stdin.seek(0)
        began = time.perf_counter()
        process = subprocess.Popen(
            job.words, cwd=job.repo.path, env=job.repo.env, stdin=stdin, stdout=printed, stderr=printed
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        output = printed.read(_OUTPUT_BYTES_READ).decode(errors="replace")
    if process.returncode != job.status or job.expect not in output:
        raise SystemExit(f"{job.words[:4]} went wrong in {job.repo.path}:\n{output}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _BYTES_PER_MAXRSS / 1e6)
