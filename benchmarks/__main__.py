"""Run the benchmark and print a Markdown table. The exit status is 1 if a bound is missed."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import rows
from benchmarks.bench import Bench, Row
from benchmarks.environments import PEERS, install_tools
from benchmarks.large_inputs import large_inputs
from benchmarks.pull_requests import pull_request

GROUPS = {
    "hooks": rows.hooks,
    "gate": rows.gate,
    "check": rows.check,
    "driver": rows.driver,
    "roles_checkout": rows.roles_checkout,
    "history": rows.history,
    "new_clone": rows.new_clone,
    "growth": rows.growth,
    "bulk": rows.bulk,
    "large_inputs": large_inputs,
    "limits": rows.limits,
    "scale": rows.scale,
    "pull_request": pull_request,  # Last, since its server's memory counts toward every later process.
}
_ONLY_WHEN_NAMED = ["scale"]  # It takes longer than all the rest.
_BY_DEFAULT = [name for name in GROUPS if name not in _ONLY_WHEN_NAMED]
_COLUMNS = ("work", "time", "CPU", "memory", "against", "its time", "ratio", "bound")


def main() -> int:
    args = _parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        bench = Bench(folder, install_tools(folder / "tools"), args.runs)
        print(f"{_conditions()}\n")
        print(f"| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
        measured = []
        for name in args.groups or _BY_DEFAULT:
            for row in GROUPS[name](bench):
                print(f"| {' | '.join(_cells(row))} |", flush=True)
                measured.append(row)
    return 0 if all(row.holds for row in measured) else 1


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "groups",
        nargs="*",
        metavar="GROUP",
        help=f"{', '.join(_BY_DEFAULT)}, or when named, {', '.join(_ONLY_WHEN_NAMED)}",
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
    return args


def _conditions() -> str:
    """Return a line that names the machine, its load, and the version of each tool."""
    git = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    return f"{machine}; Python {platform.python_version()}; {git}; {', '.join(PEERS.values())}"


def _cells(row: Row) -> list[str]:
    ours = [_time(row.ours.seconds), _time(row.ours.cpu_seconds), f"{row.ours.megabytes:.0f} MB"]
    return [row.work, *ours, row.against, _time(row.theirs.seconds), f"{row.ratio:.2f}", _bounds(row)]


def _bounds(row: Row) -> str:
    bounds = []
    if row.most_ratio:
        bounds.append(f"{row.most_ratio:g}")
    if row.most_seconds:
        bounds.append(f"< {row.most_seconds:g} s")
    if row.most_megabytes:
        bounds.append(f"< {row.most_megabytes:g} MB")
    bounds += [f"{count.name} {count.value} <= {count.most}" for count in row.counts]
    if not row.holds:
        bounds.append("**missed**")
    return " ".join(bounds)


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


sys.exit(main())
