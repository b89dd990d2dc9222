"""The repositories that are measured: an imported history, and a pull request made by the commands."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.environments import CHECKOUT
from benchmarks.layout import source_path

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
    run: grep -q deadline */{source_path(0).partition("/")[2]}
"""
AGENT = f"""\
case $SESSIONKIT_MODE in
planning) sessionkit handoff --file - <<'END'
{_PLAN}END
;;
execution) echo deadline = 1 >>{source_path(0)}; git commit -qam Deadline; sessionkit claim 'Jobs have one.';;
validation) sessionkit accept 'Read the diff, and ran a job.';;
esac
"""


class Repository:
    """A clone with hooks installed. `planned` has a sealed plan, and `finished` is ready to merge."""

    def __init__(self, path: Path, sessionkit: Path) -> None:
        self.path, self.sessionkit = path, sessionkit
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(path.parent),
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def build(self, streams: int, files: int, changed: int, layout: str) -> None:
        if (self.path / ".git/refs/heads/finished").exists():
            return
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir(parents=True)
        self.run("git", "init", "-q", "-b", "main")
        for setting in ("user.name builder", "user.email builder@example.com", "gc.auto 0"):
            self.run("git", "config", *setting.split())
        self.run("git", "remote", "add", "origin", ".")
        self.land(streams, files, layout)
        self.run("git", "gc", "-q")
        self.run("git", "reset", "-q", "--hard")
        self.run(self.sessionkit, "install")
        self._pull_request(changed)

    def run(self, *words: str | Path, stdin: str = "", **env: str) -> str:
        done = subprocess.run(
            words, cwd=self.path, env=self.env | env, input=stdin, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise SystemExit(f"{words} failed in {self.path}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def go_to(self, branch: str) -> None:
        """Be on a new branch at that one's tip, with nothing staged and no session open."""
        self.run("git", "switch", "-q", "--discard-changes", "--no-track", "-C", "work", branch)
        for state in ("sessions", "waiting"):
            shutil.rmtree(self.path / ".git/sessionkit" / state, ignore_errors=True)

    def forget(self) -> None:
        shutil.rmtree(self.path / ".git/sessionkit/cache", ignore_errors=True)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        """Afterwards the branches are where they were."""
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
        """As if what is checked out had landed."""
        for ref in ("refs/heads/main", "refs/remotes/origin/main"):
            self.run("git", "update-ref", ref, "HEAD")

    def accept(self) -> None:
        examined = "Read the diff, and ran a job past its deadline."
        self.run(self.sessionkit, "accept", examined, GIT_AUTHOR_EMAIL="reviewer@example.com")

    def records(self, pattern: str) -> list[str]:
        return self.run("git", "ls-files", f".sessionkit/streams/{pattern}").split()

    def edit(self, count: int) -> None:
        """Stage an edit to the first `count` source files."""
        for number in range(count):
            with open(self.path / source_path(number), "a") as file:
                file.write(f"deadline = {number}\n")
        self.run("git", "add", "src")

    def handoff_schema(self) -> Path:
        """One file for all the kinds, so that check-jsonschema starts once and follows no link to another."""
        schemas = {
            name: json.loads(text.replace("common.schema.json#", "#"))
            for name in ("common", "plan", "claims", "findings", "remediation")
            for text in [(CHECKOUT / "schemas" / f"{name}.schema.json").read_text()]
        }
        common, schema = schemas.pop("common"), schemas.pop("remediation")
        for kind, own in schemas.items():
            schema = {"if": {"properties": {"kind": {"const": kind}}}, "then": own, "else": schema}
        path = self.path / ".git/handoff.schema.json"
        path.write_text(json.dumps(common | schema))
        return path

    def land(self, streams: int, files: int, layout: str, first: int = 0) -> None:
        """The streams from `first` on, as if fetched."""
        writer = (
            self.sessionkit.with_name("python"),
            "-m",
            "benchmarks.history",
            *map(str, (streams, files, layout, first)),
        )
        env = self.env | {"MAIN": self.run("git", "rev-parse", "main").strip() if first else ""}
        importer = ("git", "fast-import", "--quiet", "--done", "--force")
        with subprocess.Popen(
            importer, cwd=self.path, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as git:
            subprocess.run(writer, cwd=CHECKOUT, env=env, stdin=git.stdout, stdout=git.stdin, check=True)
        self.run("git", "update-ref", "-d", "refs/heads/topic")
        for branch in self.run(
            "git", "branch", "--format=%(refname:short)", "--list", "main", "*/records"
        ).split():
            self.run("git", "fetch", "-q", "origin", branch)

    def _pull_request(self, changed: int) -> None:
        self.go_to("main")
        self.run(
            self.sessionkit, "start", "planning", "--title", "Deadlines", "--reason", "The cause is known."
        )
        self.run(self.sessionkit, "handoff", "--file", "-", stdin=_PLAN)
        self.run("git", "branch", "planned")
        self.edit(changed)
        self.run(
            "git", "commit", "-q", "-m", "Give each job a deadline", "-m", "A stuck job kept its worker."
        )
        self.run("git", "branch", "built")
        self.run(self.sessionkit, "claim", "Each job stops at its deadline and frees its worker.")
        self.accept()
        self.run("git", "branch", "finished")
