"""The demo: two people take one bug fix through the modes, in clones that see none of the user's settings."""

import os
import shlex
import site
import subprocess
import sys
from pathlib import Path

from sessionkit.discipline.errors import SessionkitError
from sessionkit.hooks.scripts import launcher_words
from sessionkit.output.terminal import paint

_PYTHON = f"{os.path.basename(sys.executable)} -B"
_POLICY = f"""\
format: 2
operators: [lead@example.com]
checkers:
  - {{name: tests, run: {_PYTHON} test_pages.py}}
fresh_context: {{validator: person}}
"""
_TEST = """\
from pages import pages

if pages(20, 10) != 2:
    raise SystemExit(f"20 items fill 2 pages, not {pages(20, 10)}")
"""
_NEW_TEST = """\
from pages import pages

if pages(21, 10) != 3:
    raise SystemExit(f"21 items fill 3 pages, not {pages(21, 10)}")
"""
_SYNTHESIS = """\
summary: pages() rounds down, so a last page that is not full is never shown.
possibilities: [Round up in pages(), Add a page in each caller]
tensions: []
unknowns: []
frames: []
"""
_PLAN = f"""\
summary: Round up in pages(), so that no caller has to change.
assumptions: [No caller already adds a page.]
scope: {{in: [The page count], out: [Page sizes], paths: [pages.py]}}
deferred: []
invalid_if: [A caller relies on rounding down.]
done_when:
  - {{name: last-page, run: {_PYTHON} test_last_page.py}}
"""
_GUARD = '    if size < 1:\n        raise ValueError("size must be at least 1")\n'
_KEPT = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TMPDIR", "TEMP", "TMP", "LD_LIBRARY_PATH", "APPDATA")


class Stage:
    def __init__(self, root: Path) -> None:
        self.root = root
        (root / "home").mkdir(parents=True)
        self._env = {name: os.environ[name] for name in _KEPT if name in os.environ} | {
            "HOME": str(root / "home"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LC_ALL": "C",
            "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath),
            "PYTHONUSERBASE": site.getuserbase(),  # The new home would hide a `pip install --user`.
        }

    def say(self, text: str) -> None:
        print(f"\n{paint(f'# {text}', 'bold', sys.stdout)}", flush=True)

    def show(
        self, who: str, command: str, *, refused_for: str | None = None, lines: int | None = None
    ) -> None:
        """Run a command for real and print what it says. The demo stops if the story goes wrong."""
        done = self._run(who, command)
        print(f"{paint(f'{who}$', 'dim', sys.stdout)} {command}")
        said = [line for line in done.stdout.splitlines() if not line.startswith("error: failed to push")]
        print("".join(f"  {line}".rstrip() + "\n" for line in said[:lines]), end="", flush=True)
        if bool(done.returncode) != bool(refused_for) or (refused_for or "") not in done.stdout:
            raise _went_wrong(command, done.stdout)

    def quietly(self, who: str, *commands: str) -> None:
        for command in commands:
            done = self._run(who, command)
            if done.returncode:
                raise _went_wrong(command, done.stdout)

    def write(self, who: str, path: str, text: str) -> None:
        file = self.root / who / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def commit(self, who: str, path: str, text: str, message: str) -> None:
        self.write(who, path, text)
        self.quietly(who, "git add .")
        self.show(who, f'git commit -qm "{message}"')

    def _run(self, who: str, command: str) -> subprocess.CompletedProcess[str]:
        program, *words = shlex.split(command)
        return subprocess.run(
            [*(launcher_words() if program == "sessionkit" else [program]), *words],
            cwd=self.root / who,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )


def play(stage: Stage) -> None:
    _set_up(stage)
    stage.say("A pager drops its last page. Two people fix it, with real hooks and a real remote.")
    _explore_and_plan(stage)
    _build(stage)
    _validate(stage)
    _land(stage)


def _set_up(stage: Stage) -> None:
    stage.quietly("", "git init -q --bare -b main remote.git")
    for who in ("builder", "reviewer"):
        stage.quietly("", f"git init -q -b main {who}")
        stage.quietly(who, f"git config user.name {who}", f"git config user.email {who}@example.com")
        stage.quietly(who, "git remote add origin ../remote.git")
    stage.write("builder", ".sessionkit/policy.yaml", _POLICY)
    stage.write("builder", "pages.py", _pages("items // size"))
    stage.write("builder", "test_pages.py", _TEST)
    stage.quietly("builder", "git add .", "git commit -qm Begin", "git push -qu origin main")
    stage.quietly("builder", "sessionkit install", "git switch -qc fix")
    stage.quietly("reviewer", "git pull -q origin main", "sessionkit install")


def _explore_and_plan(stage: Stage) -> None:
    stage.write("", "synthesis.yaml", _SYNTHESIS)
    stage.write("", "plan.yaml", _PLAN)
    stage.show("builder", 'sessionkit handoff --title "Show the last page" --file ../synthesis.yaml', lines=1)
    stage.say("The cause is known. The builder writes a test and pushes, with no plan.")
    stage.commit("builder", "test_last_page.py", _NEW_TEST, "Test the last page")
    stage.show("builder", "git push -qu origin fix", refused_for="missing-handoff")
    stage.say("The plan says what may change, and which command must pass when the work is done.")
    print("".join(f"  {line}\n" for line in _PLAN.splitlines()), end="")
    stage.show("builder", "sessionkit handoff --file ../plan.yaml", lines=1)


def _build(stage: Stage) -> None:
    stage.say("The first try breaks another test.")
    stage.commit("builder", "pages.py", _pages("items // size + 1"), "Add a page")
    stage.show("builder", "git push -qu origin fix", refused_for="checker-red")
    stage.say("The second gets to green by emptying the new test.")
    stage.write("builder", "pages.py", _pages("round(items / size)"))
    stage.commit("builder", "test_last_page.py", "pass\n", "Make the tests pass")
    stage.show("builder", "sessionkit done", refused_for="unearned-done")
    stage.say("With the test made real again, the third is right.")
    stage.write("builder", "test_last_page.py", _NEW_TEST)
    stage.commit("builder", "pages.py", _pages("-(-items // size)"), "Round up")
    stage.show("builder", 'sessionkit claim "pages() rounds up, so a partly filled page counts."', lines=1)
    stage.quietly("builder", "git push -qu origin fix")


def _validate(stage: Stage) -> None:
    stage.say(
        "A second person finds a fault. It is fixed, and validated afresh. (Pushes and pulls are not shown.)"
    )
    stage.quietly("reviewer", "git fetch -q", "git switch -q fix")
    finding = 'sessionkit finding "A size of 0 crashes." --evidence "pages(5, 0) raises ZeroDivisionError."'
    stage.show("reviewer", finding, lines=1)
    _pass_over(stage, "reviewer", "builder")
    stage.commit("builder", "pages.py", _pages("-(-items // size)", _GUARD), "Refuse a size below 1")
    stage.show("builder", 'sessionkit claim "A size below 1 raises ValueError."', lines=1)
    _pass_over(stage, "builder", "reviewer")
    stage.show("reviewer", 'sessionkit accept "Read the diff, and tried sizes 0, 1 and 10."', lines=1)
    _pass_over(stage, "reviewer", "builder")


def _land(stage: Stage) -> None:
    stage.say("A validation does not survive an edit, however small.")
    stage.commit("builder", "pages.py", _pages("-(-items // size) or 1", _GUARD), "One more thing")
    stage.show("builder", "git push -q origin HEAD:main", refused_for="stale-validation")
    stage.say("It does survive a squash or a rebase. Without that edit, the fix lands.")
    stage.show("builder", "git reset -q --hard HEAD~")
    stage.show("builder", "git reset -q --soft main")
    stage.show("builder", 'git commit -qm "Show the last page"')
    stage.show("builder", "git push origin HEAD:main")


def _pass_over(stage: Stage, sender: str, receiver: str) -> None:
    stage.quietly(sender, "git push -q")
    stage.quietly(receiver, "git pull -q")


def _pages(count: str, guard: str = "") -> str:
    return f"def pages(items, size):\n{guard}    return {count}\n"


def _went_wrong(command: str, output: str) -> SessionkitError:
    return SessionkitError(f"The demo did not go as it should at: {command}\n{output.rstrip()}")
