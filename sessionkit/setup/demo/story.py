"""The story that `sessionkit demo` tells: a builder and a reviewer take one bug fix through the modes.

Nothing is simulated. Each of them has a real clone with real hooks, and they share a real remote.
"""

import os
import sys
from pathlib import Path

from sessionkit.setup.demo.terminal import Terminal, narrate, print_indented

_PYTHON = f"{os.path.basename(sys.executable)} -B"
_POLICY = f"""\
format: 2
operators: [lead@example.com]
checkers:
  - {{name: tests, run: {_PYTHON} test_pages.py}}
fresh_context: {{validator: person}}
"""
_OLD_TEST = """\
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
_ROUND_UP = "\n\ndef round_up(items, size):\n    return round(items / size)\n"
_SIZE_CHECK = '    if size < 1:\n        raise ValueError("size must be at least 1")\n'


def play_demo(root: Path) -> None:
    """Make the repositories in `root`, a new or empty folder, and print the story as it happens.

    Raises SessionkitError if a command does not do what the story says.
    """
    home = root / "home"
    home.mkdir(parents=True)
    outside = Terminal(root, home)
    builder = Terminal(root / "builder", home)
    reviewer = Terminal(root / "reviewer", home)
    _set_up(outside, builder, reviewer)
    narrate("A pager drops its last page. Two people fix it, with real hooks and a real remote.")
    _explore_and_plan(builder)
    _build(builder)
    _validate(builder, reviewer)
    _land(builder)


def _set_up(outside: Terminal, builder: Terminal, reviewer: Terminal) -> None:
    outside.run_unseen("git init -q --bare -b main remote.git")
    outside.write("synthesis.yaml", _SYNTHESIS)
    outside.write("plan.yaml", _PLAN)
    for name, person in (("builder", builder), ("reviewer", reviewer)):
        outside.run_unseen(f"git init -q -b main {name}")
        person.run_unseen(f"git config user.name {name}", f"git config user.email {name}@example.com")
        person.run_unseen("git remote add origin ../remote.git")
    builder.write(".sessionkit/policy.yaml", _POLICY)
    builder.write("pages.py", _pages_module("items // size"))
    builder.write("test_pages.py", _OLD_TEST)
    builder.run_unseen("git add .", "git commit -qm Begin", "git push -qu origin main")
    builder.run_unseen("sessionkit install", "git switch -qc fix")
    reviewer.run_unseen("git pull -q origin main", "sessionkit install")


def _explore_and_plan(builder: Terminal) -> None:
    builder.show('sessionkit handoff --title "Show the last page" --file ../synthesis.yaml', most_lines=1)
    narrate("The cause is known. The builder writes a test and pushes, with no plan.")
    builder.commit("test_last_page.py", _NEW_TEST, "Test the last page")
    builder.show("git push -qu origin fix", refused_by="missing-handoff")
    narrate("The plan says what may change, and which command must pass when the work is done.")
    print_indented(_PLAN.splitlines())
    builder.show("sessionkit handoff --file ../plan.yaml", most_lines=1)


def _build(builder: Terminal) -> None:
    narrate("The first try breaks another test.")
    builder.commit("pages.py", _pages_module("items // size + 1"), "Add a page")
    builder.show("git push -qu origin fix", refused_by="checker-red")
    narrate("The second adds a function, and gets to green with a test that only imports it.")
    builder.write("pages.py", _pages_module("round_up(items, size)") + _ROUND_UP)
    builder.commit("test_last_page.py", "from pages import round_up\n", "Make the tests pass")
    builder.show("sessionkit done", refused_by="unearned-done")
    narrate("With the test made real again, the third is right.")
    builder.write("test_last_page.py", _NEW_TEST)
    builder.commit("pages.py", _pages_module("-(-items // size)"), "Round up")
    builder.show('sessionkit claim "pages() rounds up, so a partly filled page counts."', most_lines=1)
    builder.run_unseen("git push -qu origin fix")


def _validate(builder: Terminal, reviewer: Terminal) -> None:
    narrate(
        "A second person finds a fault. It is fixed, and validated afresh. (Pushes and pulls are not shown.)"
    )
    reviewer.run_unseen("git fetch -q", "git switch -q fix")
    finding = 'sessionkit finding "A size of 0 crashes." --evidence "pages(5, 0) raises ZeroDivisionError."'
    reviewer.show(finding, most_lines=1)
    _send_commits(sender=reviewer, receiver=builder)
    builder.commit("pages.py", _pages_module("-(-items // size)", _SIZE_CHECK), "Refuse a size below 1")
    builder.show('sessionkit claim "A size below 1 raises ValueError."', most_lines=1)
    _send_commits(sender=builder, receiver=reviewer)
    reviewer.show('sessionkit accept "Read the diff, and tried sizes 0, 1 and 10."', most_lines=1)
    _send_commits(sender=reviewer, receiver=builder)


def _land(builder: Terminal) -> None:
    narrate("A validation does not survive an edit, however small.")
    builder.commit("pages.py", _pages_module("-(-items // size) or 1", _SIZE_CHECK), "One more thing")
    builder.show("git push -q origin HEAD:main", refused_by="stale-validation")
    narrate("It does survive a squash or a rebase. Without that edit, the fix lands.")
    builder.show("git reset -q --hard HEAD~")
    builder.show("git reset -q --soft main")
    builder.show('git commit -qm "Show the last page"')
    builder.show("git push origin HEAD:main")


def _send_commits(*, sender: Terminal, receiver: Terminal) -> None:
    sender.run_unseen("git push -q")
    receiver.run_unseen("git pull -q")


def _pages_module(expression: str, first_lines: str = "") -> str:
    """Return the text of pages.py, whose one function runs `first_lines` and returns `expression`."""
    return f"def pages(items, size):\n{first_lines}    return {expression}\n"
