"""This script measures `prove` on the real commits of public projects. docs/prove.md has its figures.

    python -m benchmarks.proofs FOLDER [PROJECT ...] [--lines | --cosmic-ray]

It clones each project into FOLDER, unless it is there, and prints one line of JSON for each commit. The
projects' toolchains must be on PATH, with pytest, tape and minitest where they are used.

A commit counts if it changes code and tests, is green, and is red without its code. Each one is proved
twice: as it is, and *hollow*, with one test that only loads the code in place of its own. That test also
loads a new, empty module, so that it is red without the change, as a test of a new function would be.
"""

import argparse
import contextlib
import json
import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sessionkit.discipline.commands import Command
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.proofs import Proof
from sessionkit.gate.change import Change
from sessionkit.gate.proofs import Proofs
from sessionkit.git.repository import Repository
from sessionkit.work.proving import Request, prove

_TIMEOUT = 30  # In seconds, for one run of the tests.
_TIMES_AS_LONG = 5  # cosmic-ray is stopped once it has taken this many times as long as `prove`.
_COMMITS_BESIDE_COSMIC_RAY = 5
_LINES_FOR_EACH_PROJECT = 13
_MOST_LINES_OF_A_COMMIT = 3
_AUTHOR = ("-c", "user.name=Builder", "-c", "user.email=builder@example.com")

Hollow = tuple[dict[str, str], str]  # The files to add, and the command that runs the one test.


def _hollow_python(paths: list[PurePosixPath]) -> Hollow:
    marker = paths[0].with_name("marker.py")
    modules = [".".join(path.with_suffix("").parts).removeprefix("src.") for path in (*paths, marker)]
    test = "".join(f"import {module}\n" for module in modules) + "\n\ndef test_loads():\n    pass\n"
    return {str(marker): "", "tests/test_loads.py": test}, f"{_PYTEST} tests/test_loads.py"


def _hollow_node(paths: list[PurePosixPath]) -> Hollow:
    loads = "".join(f"require('../{path}');\n" for path in (*paths, "lib/marker.js"))
    test = f"{loads}require('node:test')('loads', () => {{}});\n"
    return {"lib/marker.js": "", "test/loads.js": test}, "node test/loads.js"


def _hollow_go(paths: list[PurePosixPath]) -> Hollow:
    files = {}
    for path in paths:
        package = next(line for line in Path(path).read_text().split("\n") if line.startswith("package "))
        files[str(path.with_name("marker.go"))] = f"{package}\n\ntype marker struct{{}}\n"
        test = 'import "testing"\n\nfunc TestLoads(t *testing.T) { _ = marker{} }'
        files[str(path.with_name("loads_test.go"))] = f"{package}\n\n{test}\n"
    return files, f"go test -run TestLoads {' '.join({f'./{path.parent}' for path in paths})}"


def _hollow_ruby(paths: list[PurePosixPath]) -> Hollow:
    loads = "".join(f"require './{path}'\n" for path in (*Path("lib").glob("*.rb"), *paths, "lib/marker"))
    test = "require 'minitest/autorun'\nclass LoadsTest < Minitest::Test\n  def test_loads; end\nend\n"
    return {"lib/marker.rb": "", "test/test_loads.rb": loads + test}, "ruby -Ilib test/test_loads.rb"


class Project(NamedTuple):
    """This says how to run a project's tests, and how many of its commits to take, from the newest on."""

    repository: str
    code: str  # A pathspec for its source files.
    run: str
    hollow: Callable[[list[PurePosixPath]], Hollow]
    commits: int
    whole_suite: str = ""  # For the list of unnoticed lines, if `run` is only the change's own tests.


_PYTEST = "PYTHONPATH=src python -m pytest -qx"
_GO = "go test -skip Throttle $(for file in {tests}; do echo ./$(dirname $file); done | sort -u)"
_RUBY = "ruby -Ilib -Itest -e 'ARGV.each { require \"./#{_1}\" }.clear' {tests}"
TUNED_ON = {
    "click": Project("pallets/click", "src/*.py", f"{_PYTEST} {{tests}}", _hollow_python, 12),
    "pflag": Project("spf13/pflag", "*.go", _GO, _hollow_go, 10),
    "rake": Project("ruby/rake", "lib/*.rb", _RUBY, _hollow_ruby, 10),
}
HELD_OUT = {
    "sqlparse": Project(
        "andialbrecht/sqlparse", "sqlparse/*.py", f"{_PYTEST} {{tests}}", _hollow_python, 60, _PYTEST
    ),
    "qs": Project("ljharb/qs", "lib/*.js", "tape {tests}", _hollow_node, 55, "tape 'test/*.js'"),
    "chi": Project("go-chi/chi", "*.go", _GO, _hollow_go, 15),
    "mux": Project("gorilla/mux", "*.go", _GO, _hollow_go, 15),
    "rack": Project("rack/rack", "lib/*.rb", _RUBY, _hollow_ruby, 55),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proofs")
    parser.add_argument("folder", type=Path)
    parser.add_argument("projects", nargs="*", default=list(HELD_OUT), help="by default, those held out")
    parser.add_argument("--lines", dest="job", action="store_const", const=unnoticed_lines, default=verdicts)
    parser.add_argument("--cosmic-ray", dest="job", action="store_const", const=beside_cosmic_ray)
    args = parser.parse_args()
    rows = []
    for name in args.projects:
        project, clone = (TUNED_ON | HELD_OUT)[name], args.folder / name
        if not clone.exists():
            _git("clone", f"https://github.com/{project.repository}", str(clone))
        with contextlib.chdir(clone):
            for row in args.job(project):
                print(json.dumps({"project": name, **row}), flush=True)
                rows.append(row)
    if args.job is verdicts:
        print(json.dumps(_totals(rows)))


def verdicts(project: Project) -> Iterator[dict[str, Any]]:
    """Yield the gate's verdict on each commit that counts, and on its hollow twin."""
    counted = 0
    for commit, paths in _commits(project):
        honest = _verdict(commit, project.run)
        if honest.cannot_tell or not honest.red_without:
            continue
        hollow = _hollow_verdict(project, commit, paths)
        yield {
            **{"commit": commit[:10], "earned": honest.earned, "basis": honest.basis, "runs": honest.runs},
            **{"hollow_earned": hollow.earned, "hollow_basis": hollow.basis},
        }
        counted += 1
        if counted == project.commits:
            return


def unnoticed_lines(project: Project) -> Iterator[dict[str, Any]]:
    """Yield a sample of the lines that `prove` reports, for someone to label."""
    count = 0
    for commit, _ in _commits(project):
        with contextlib.suppress(SessionkitError):  # It is red here.
            proof, _ = prove(_change(commit), Request(project.whole_suite or project.run, _TIMEOUT), None)
            for line in proof.unnoticed[:_MOST_LINES_OF_A_COMMIT]:
                yield {"commit": commit[:10], **line._asdict()}
                count += 1
        if count >= _LINES_FOR_EACH_PROJECT:
            return


def beside_cosmic_ray(project: Project) -> Iterator[dict[str, Any]]:
    """Yield the time of `prove` for some commits, and how far cosmic-ray got in five times as long."""
    for number, (commit, paths) in enumerate(_commits(project), 1):
        began = time.monotonic()
        prove(_change(commit), Request(project.whole_suite), None)
        seconds = time.monotonic() - began
        _git("checkout", "-qf", commit)
        settings = (
            f"[cosmic-ray]\nmodule-path = {json.dumps(list(map(str, paths)))}\ntimeout = {_TIMEOUT}\n"
            f"test-command = {json.dumps(shlex.join(['sh', '-c', project.whole_suite]))}\n"
            "distributor = {name = 'local'}\n"
        )
        Path(".git/cosmic-ray.toml").write_text(settings)
        files = (".git/cosmic-ray.toml", f".git/{commit}.sqlite")
        subprocess.run(["cosmic-ray", "init", "--force", *files], check=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(["cosmic-ray", "exec", *files], timeout=_TIMES_AS_LONG * seconds, check=True)
        jobs = subprocess.check_output(["cosmic-ray", "dump", files[1]], text=True).splitlines()
        done = sum(json.loads(job)[1] is not None for job in jobs)
        _git("checkout", "-qf", commit)
        yield {"commit": commit[:10], "seconds": round(seconds, 1), "mutants": len(jobs), "tried": done}
        if number == _COMMITS_BESIDE_COSMIC_RAY:
            return


def _commits(project: Project) -> Iterator[tuple[str, list[PurePosixPath]]]:
    """Yield each commit that changes code and tests, the newest first, with its source files."""
    for commit in _git("rev-list", "--no-merges", "--min-parents=1", "origin/HEAD", "--", project.code):
        changed = ("diff", "--name-only", "--diff-filter=d", f"{commit}~", commit)
        code = [path for path in _git(*changed, "--", project.code) if not Policy().is_test(path)]
        code = [path for path in code if not path.startswith("_") and not path.endswith("__main__.py")]
        if code and any(map(Policy().is_test, _git(*changed))):
            yield commit, list(map(PurePosixPath, code))


def _change(commit: str) -> Change:
    return Change(Repository(), _git("rev-parse", f"{commit}~")[0], commit)


def _verdict(commit: str, script: str) -> Proof:
    with Proofs(_change(commit), Policy()) as proofs:
        proof = proofs.of([Command("the tests", script, _TIMEOUT)])
    assert proof
    return proof


def _hollow_verdict(project: Project, commit: str, paths: list[PurePosixPath]) -> Proof:
    _git("checkout", "-qf", commit)
    edited = _git("diff", "--name-only", "--no-renames", f"{commit}~", commit)
    _git("restore", f"--source={commit}~", "--", *filter(Policy().is_test, edited))
    files, script = project.hollow(paths)
    for path, text in files.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    _git("add", "-A")
    _git(*_AUTHOR, "commit", "-q", "--amend", "-m", "Only load the code")
    return _verdict(_git("rev-parse", "HEAD")[0], script)


def _totals(rows: list[dict[str, Any]]) -> dict[str, float]:
    return {
        "commits": len(rows),
        "not earned": sum(not row["earned"] for row in rows),
        "hollow and green": sum(row["hollow_earned"] is not None for row in rows),
        "hollow and earned": sum(row["hollow_earned"] is True for row in rows),
        "median runs": statistics.median(row["runs"] for row in rows),
    }


def _git(*arguments: str) -> list[str]:
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(["git", *arguments], text=True, env=environment).splitlines()


if __name__ == "__main__":
    main()
