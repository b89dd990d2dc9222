"""This module builds what is measured: an imported history, with a pull request that the commands made."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.environments import CHECKOUT
from benchmarks.shapes import Shape, source_path

# The contract's check does not name `src`, because one measurement renames that folder.
_PLAN = f"""\
summary: Give every job a deadline, so that a stuck one frees its worker.
assumptions: [A job can be stopped between two items.]
scope:
  in: [A deadline for each job]
  out: [Retrying a job that ran out of time]
  paths: [src/**]
deferred: []
invalid_if: [A job must never be stopped halfway.]
done_when:
  - name: has-a-deadline
    run: grep -q 'deadline = 0' */{source_path(0).removeprefix("src/")}
"""
# A shell script that plays each role of `sessionkit run`.
AGENT = f"""\
case $SESSIONKIT_MODE in
planning) sessionkit handoff --file - <<'END'
{_PLAN}END
;;
execution) echo deadline = 0 >>{source_path(0)}; git commit -qam Deadline; sessionkit claim 'Jobs have one.';;
validation) sessionkit accept 'Read the diff, and ran a job.';;
esac
"""


class Repository:
    """A clone with hooks installed, and the `sessionkit` program that is run in it.

    Three branches hold the stages of one pull request: `planned` has its plan, `built` also has the work,
    and `finished` is validated and ready to merge.
    """

    def __init__(self, path: Path, sessionkit: Path) -> None:
        self.path, self.sessionkit = path, sessionkit
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(path.parent),
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def build(self, shape: Shape, layout: str) -> None:
        """Build the repository, unless an earlier run has done so to the end."""
        if (self.path / ".git/refs/heads/finished").exists():
            return
        shutil.rmtree(self.path, ignore_errors=True)
        self.import_history(shape, layout)
        self.run("git", "gc", "-q")
        self.run("git", "reset", "-q", "--hard")
        self.run(self.sessionkit, "install")
        self._make_pull_request(shape.changed_files)

    def import_history(self, shape: Shape, layout: str) -> None:
        """Make a repository with the finished streams on main, as if they had been fetched."""
        self.path.mkdir(parents=True)
        self.run("git", "init", "-q", "-b", "main")
        for key, value in {
            "user.name": "builder",
            "user.email": "builder@example.com",
            "gc.auto": "0",
        }.items():
            self.run("git", "config", key, value)
        self.run("git", "remote", "add", "origin", ".")
        python = self.sessionkit.with_name("python")
        writer = (
            python,
            "-m",
            "benchmarks.history",
            str(shape.finished_streams),
            str(shape.source_files),
            layout,
        )
        importer = ("git", "fast-import", "--quiet", "--done", "--force")
        with subprocess.Popen(
            importer, cwd=self.path, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as git:
            subprocess.run(writer, cwd=CHECKOUT, env=self.env, stdin=git.stdout, stdout=git.stdin, check=True)
        self.run("git", "update-ref", "-d", "refs/heads/topic")
        for branch in self.run("git", "branch", "--format=%(refname:short)").split():
            self.run("git", "fetch", "-q", "origin", branch)

    def run(self, *words: str | Path, stdin: str = "", **env: str) -> str:
        """Run a command in the clone and return its output. A failure ends the benchmark."""
        done = subprocess.run(
            words, cwd=self.path, env=self.env | env, input=stdin, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise SystemExit(f"{words} failed in {self.path}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def go_to(self, branch: str) -> None:
        """Check out a new branch at that one's tip, with nothing staged and no session open."""
        self.run("git", "switch", "-q", "--discard-changes", "--no-track", "-C", "work", branch)
        for state in ("sessions", "waiting"):
            shutil.rmtree(self.path / ".git/sessionkit" / state, ignore_errors=True)

    def empty_cache(self) -> None:
        shutil.rmtree(self.path / ".git/sessionkit/cache", ignore_errors=True)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        """Put every branch back where it was, when the `with` block ends."""
        refs = self.run("git", "for-each-ref", "--format=update %(refname) %(objectname)")
        try:
            yield
        finally:
            self.run("git", "switch", "-q", "--detach")
            self.run("git", "update-ref", "--stdin", stdin=refs)
            self.go_to("finished")

    def commit(self, subject: str) -> None:
        self.run("git", "add", "-A")
        self.run("git", "commit", "-q", "-m", subject)

    def publish(self) -> None:
        """Move main to the checked-out commit, as if that had landed."""
        for ref in ("refs/heads/main", "refs/remotes/origin/main"):
            self.run("git", "update-ref", ref, "HEAD")

    def accept(self) -> None:
        """Validate the checked-out stream, as a second person."""
        examined = "Read the diff, and ran a job past its deadline."
        self.run(self.sessionkit, "accept", examined, GIT_AUTHOR_EMAIL="reviewer@example.com")

    def records(self, pattern: str) -> list[str]:
        """Return the paths of the record files that match a pattern under the folder of streams."""
        return self.run("git", "ls-files", f".sessionkit/streams/{pattern}").split()

    def stage_edits(self, count: int) -> None:
        """Stage an edit to the first `count` source files."""
        for number in range(count):
            with open(self.path / source_path(number), "a") as file:
                file.write(f"deadline = {number}\n")
        self.run("git", "add", "src")

    def write_handoff_schema(self) -> Path:
        """Write one schema for every kind of format-1 handoff, and return its path.

        With it, check-jsonschema starts once and follows no link to another file.
        """
        schema = _schema_with_local_links("remediation")
        for kind in ("plan", "claims", "findings"):
            is_of_kind = {"properties": {"kind": {"const": kind}}}
            schema = {"if": is_of_kind, "then": _schema_with_local_links(kind), "else": schema}
        path = self.path / ".git/handoff.schema.json"
        path.write_text(json.dumps(_schema_with_local_links("common") | schema))
        return path

    def _make_pull_request(self, changed: int) -> None:
        self.go_to("main")
        self.run(
            self.sessionkit, "start", "planning", "--title", "Deadlines", "--reason", "The cause is known."
        )
        self.run(self.sessionkit, "handoff", "--file", "-", stdin=_PLAN)
        self.run("git", "branch", "planned")
        self.stage_edits(changed)
        self.run(
            "git", "commit", "-q", "-m", "Give each job a deadline", "-m", "A stuck job kept its worker."
        )
        self.run("git", "branch", "built")
        self.run(self.sessionkit, "claim", "Each job stops at its deadline and frees its worker.")
        self.accept()
        self.run("git", "branch", "finished")


def _schema_with_local_links(name: str) -> dict[str, object]:
    text = (CHECKOUT / "schemas" / f"{name}.schema.json").read_text()
    return dict(json.loads(text.replace("common.schema.json#", "#")))
