"""Prints a Markdown table, and exits with 1 if a bound is missed."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import rows
from benchmarks.bench import Bench, Row
from benchmarks.environments import PEERS, installed
from benchmarks.large_inputs import large_inputs
from benchmarks.pull_requests import pull_request

GROUPS = {
    group.__name__: group
    for group in (
        *(rows.hooks, rows.gate, rows.check, rows.driver, rows.history, rows.new_clone),
        *(rows.growth, rows.bulk, large_inputs, rows.limits, rows.scale),
        pull_request,  # Last, since its server's memory counts toward every later process.
    )
}
ON_REQUEST = ("scale",)  # It takes as long as all the rest.
_COLUMNS = ("work", "time", "CPU", "memory", "against", "its time", "ratio", "bound")


def main() -> int:
    usual = [name for name in GROUPS if name not in ON_REQUEST]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "groups",
        nargs="*",
        metavar="GROUP",
        help=f"{', '.join(usual)}, or when named, {', '.join(ON_REQUEST)}",
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build there, and reuse what is there")
    parser.add_argument("--runs", type=int, default=15, metavar="N", help="for work of under a second")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"there is no group called {min(unknown)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if not hasattr(os, "wait4"):
        parser.error("measuring a process needs Linux or macOS")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        return _measure(Bench(folder, installed(folder / "tools"), args.runs), args.groups or usual)


def _measure(bench: Bench, groups: list[str]) -> int:
    git = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    print(f"{machine}; Python {platform.python_version()}; {git}; {', '.join(PEERS.values())}\n")
    print(f"| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
    measured = []
    for name in groups:
        for row in GROUPS[name](bench):
            print(f"| {' | '.join(_cells(row))} |", flush=True)
            measured.append(row)
    return 0 if all(row.holds for row in measured) else 1


def _cells(row: Row) -> list[str]:
    limits = [f"{row.bound:g}"] if row.bound else []
    limits += [f"< {row.most_seconds:g} s"] if row.most_seconds else []
    limits += [f"< {row.most_megabytes:g} MB"] if row.most_megabytes else []
    limits += [f"{count.name} {count.value} <= {count.most}" for count in row.counts]
    limits += [] if row.holds else ["**missed**"]
    ours = [_time(row.ours.seconds), _time(row.ours.cpu_seconds), f"{row.ours.megabytes:.0f} MB"]
    return [row.work, *ours, row.against, _time(row.theirs.seconds), f"{row.ratio:.2f}", " ".join(limits)]


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


sys.exit(main())
