"""A team for tests: a real bare remote, and a real clone for each person."""

import contextlib
import functools
import io
import json
import os
import shlex
import signal
import stat
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

POLICY = "format: 2\nsmall_change: 30\nexempt: [docs/**]\noperators: [operator@example.com]\n"
APP = "".join(f"line {number}\n" for number in range(1, 41))
PLAN = """\
summary: Retry failed uploads with a capped backoff.
assumptions: [The storage API treats a repeated PUT as the same upload.]
scope:
  in: [Retrying on timeouts]
  out: [Resuming a partial upload]
  paths: [src/**]
deferred: []
invalid_if: [A repeated PUT is billed twice.]
done_when:
  - {name: retries, run: grep -q retry src/app.txt}
"""
_SNAPSHOTS = {}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def errors(self):
        """The rules that refused, from JSON output."""
        return {problem["rule"] for problem in self.json["problems"] if problem["level"] == "error"}

    @property
    def warnings(self):
        return {problem["rule"] for problem in self.json["problems"] if problem["level"] == "warning"}

    @property
    def fix(self):
        return next(problem["fix"] for problem in self.json["problems"] if problem["level"] == "error")


def once(build):
    """Decorate `build(team, ...)`, which returns a clone, so that it runs once and later tests get a copy.

    It runs again for other arguments or other settings of git, and for a team whose folder is not empty.
    Only what it leaves in that folder is copied, so it must change nothing else.
    """

    @functools.wraps(build)
    def copied(team, *args, **options):
        if team.root.exists() and any(team.root.iterdir()):
            return build(team, *args, **options)
        key = build, _hashable(args), _hashable(options), _settings_of_git()
        if key in _SNAPSHOTS:
            return _SNAPSHOTS[key].restore(team.root)
        clone = build(team, *args, **options)
        _SNAPSHOTS[key] = _Snapshot(team.root, clone)
        return clone

    return copied


def is_copied_from(folder):
    """Whether `once` built something in the folder. Its copies may still name paths there."""
    return any(snapshot.root.startswith(f"{folder}{os.sep}") for snapshot in _SNAPSHOTS.values())


def editor_typing(folder, above, under):
    """A command for GIT_EDITOR. It leaves the page that it was shown in the folder."""
    typing = json.dumps([above, under, str(folder / "page")])
    return shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("editor.py")), typing])


def heed_signals():
    """For `preexec_fn`. A test run started with `&` or nohup ignores these, and would pass that on."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def _hashable(value):
    if isinstance(value, dict):
        return dict, _hashable(list(value.items()))
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


def _settings_of_git():
    variables = sorted(item for item in os.environ.items() if item[0].startswith("GIT_"))
    return (Path.home() / ".gitconfig").read_text(), *variables


class _Snapshot:
    """A team's folder, held in memory: writing it out takes a fraction of the time of `shutil.copytree`."""

    def __init__(self, root, clone):
        self.root = f"{root}{os.sep}"
        self._clone = Clone(clone.path.relative_to(root), clone.role, clone.env)
        self._entries = list(self._read(self.root))

    def restore(self, root):
        """Write the files into another folder, and return the copy of the clone that was built."""
        root.mkdir(parents=True, exist_ok=True)
        for name, about, content in self._entries:
            path = f"{root}{os.sep}{name}"
            if stat.S_ISDIR(about.st_mode):
                os.mkdir(path)
            elif stat.S_ISLNK(about.st_mode):
                os.symlink(content, path)
            else:
                with open(path, "wb", buffering=0) as file:
                    file.write(content)
                os.chmod(path, about.st_mode)
                os.utime(path, ns=(about.st_atime_ns, about.st_mtime_ns))
        for config in root.glob("*/.git/config"):
            self._move_in(config, root)
        return Clone(root / self._clone.path, self._clone.role, self._clone.env)

    def _read(self, folder):
        """Yield the name, status and content of all in the folder. A folder comes before what it holds."""
        for entry in list(os.scandir(folder)):
            name, about = entry.path.removeprefix(self.root), entry.stat(follow_symlinks=False)
            if entry.is_symlink():
                yield name, about, os.readlink(entry)
            elif entry.is_dir():
                yield name, about, None
                yield from self._read(entry)
            else:
                with open(entry, "rb", buffering=0) as file:
                    yield name, about, file.read()

    def _move_in(self, config, root):
        """Point a copied clone at the copied remote."""
        old_root = Path(self.root)
        text = config.read_bytes().replace(old_root.as_uri().encode(), root.as_uri().encode())
        config.write_bytes(
            text.replace(os.fsencode(old_root / "remote.git"), os.fsencode(root / "remote.git"))
        )
        # A copy has new inodes, which git's plumbing would take for edits.
        if config.with_name("index").exists():
            subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=config.parents[1], check=True)


@contextlib.contextmanager
def _variables(added):
    """Add to the environment, and undo every change to it afterwards. `patch.dict` takes far longer."""
    before = dict(os.environ)
    os.environ.update(added)
    try:
        yield
    finally:
        after = dict(os.environ)
        for name in after.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - after.items())


class Team:
    def __init__(self, root):
        self.root = Path(root)
        self.remote = self.root / "remote.git"

    @once
    def found(self, policy=POLICY, files=None, *, init=()):
        """Make the remote, with a policy and src/app.txt on main. Returns the builder's clone."""
        builder = self._empty_repositories(init)
        policy_file = {".sessionkit/policy.yaml": policy} if policy else {}
        builder.commit({"src/app.txt": APP, **policy_file, **(files or {})}, "Begin")
        builder.git("push", "-q", "-u", "origin", "main")
        return builder

    @once
    def _empty_repositories(self, init):
        subprocess.run(["git", "init", "-q", "--bare", *init, self.remote], check=True)
        subprocess.run(["git", "init", "-q", *init, self.root / "builder"], check=True)
        builder = Clone(self.root / "builder", "builder")
        builder.git("remote", "add", "origin", str(self.remote))
        return builder

    def clone(self, role, branch="main", *options):
        subprocess.run(
            ["git", "clone", "-q", "-b", branch, *options, self.remote.as_uri(), self.root / role], check=True
        )
        return Clone(self.root / role, role)


class Clone:
    """A work tree as one person uses it. Their email is ROLE@example.com."""

    def __init__(self, path, role, env=None):
        self.path = Path(path)
        self.role = role
        self.email = f"{role}@example.com"
        self.env = {
            **{f"GIT_{who}_NAME": role for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": self.email for who in ("AUTHOR", "COMMITTER")},
            **(env or {}),
        }

    def acting_as(self, role=None, **env):
        """The same work tree, used by someone else or with other variables."""
        return Clone(self.path, role or self.role, env)

    def shell(self, command, stdin=""):
        """Run a command line, or a list of arguments, in a real process."""
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=self.path,
            env={**os.environ, **self.env},
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    @contextlib.contextmanager
    def paused(self, words, mark):
        """Run sessionkit in a process group of its own, and give the process once the file `mark` exists."""
        with subprocess.Popen(
            ["sessionkit", *words],
            cwd=self.path,
            env=os.environ | self.env,
            start_new_session=True,
            preexec_fn=heed_signals,
        ) as command:
            while not mark.exists():
                assert command.poll() is None
                time.sleep(0.02)
            yield command

    def git(self, *args):
        outcome = self.shell(["git", *args])
        assert outcome.status == 0, outcome.text
        return outcome.out.strip()

    def attempt(self, *args, stdin=""):
        """Run sessionkit in this process, which is several times quicker than `shell`."""
        from sessionkit.cli.main import main

        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.path),
            _variables(self.env),
            patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            status = main([str(arg) for arg in args])
        return Outcome(status, out.getvalue(), err.getvalue())

    def run(self, *args, stdin=""):
        """Run sessionkit, and expect it to succeed."""
        outcome = self.attempt(*args, stdin=stdin)
        assert outcome.status == 0, outcome.text
        return outcome

    def refused(self, *args, stdin=""):
        """Run sessionkit, expect a refusal, and return it as JSON."""
        outcome = self.attempt(*args, "--format", "json", stdin=stdin)
        assert outcome.status == 1, outcome.text
        return outcome

    def paste(self, command):
        """Run a refusal's fix as it stands, and expect it to succeed."""
        words = shlex.split(command)
        is_plain = words[0] == "sessionkit" and "&&" not in words
        outcome = self.attempt(*words[1:]) if is_plain else self.shell(command)
        assert outcome.status == 0, f"{command}\n{outcome.text}"
        return outcome

    def gate(self, *args):
        outcome = self.attempt("gate", "--format", "json", *args)
        assert outcome.status in (0, 1), outcome.text
        return outcome

    def write(self, files):
        """Write each path with its text or bytes. None deletes it."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change the app"):
        self.write(files)
        self.git("--literal-pathspecs", "add", "--", *files)
        self.git("commit", "-q", "-m", message)

    def edit(self, old, new, path="src/app.txt"):
        """Commit a change to one whole line."""
        text = "\n" + (self.path / path).read_text()
        assert f"\n{old}\n" in text
        self.commit({path: text.replace(f"\n{old}\n", f"\n{new}\n", 1)[1:]}, f"Write {new}")

    def branch(self, name, start="HEAD"):
        self.git("switch", "-q", "--no-track", "-c", name, start)
        return self

    def push(self, *args):
        self.git("push", "-q", *(args or ("-u", "origin", "HEAD")))

    def pull(self):
        self.git("pull", "-q", "--rebase")

    def hand_off(self, draft, *args):
        return self.run("handoff", "--file", "-", *args, stdin=draft)

    def plan(self, draft=PLAN, title="Retry uploads"):
        self.run("start", "planning", "--title", title, "--reason", "The cause is known.")
        return self.hand_off(draft)

    def review(self, *args, above="", under=None, how="run"):
        """Run `review` with an editor that types `above` at the top, and `under` each of those lines."""
        editor = editor_typing(self.path.parent, above, under or {})
        outcome = getattr(self.acting_as(**self.env | {"GIT_EDITOR": editor}), how)("review", *args)
        page = self.path.parent / "page"
        outcome.page = page.read_text() if page.exists() else None
        page.unlink(missing_ok=True)
        return outcome

    def records(self, pattern="*.yaml"):
        return sorted((self.path / ".sessionkit/streams").rglob(pattern))
