"""This module sorts the files that a change edits into its tests and its code.

The policy's `tests` decides, with two exceptions:

    check.sh, new, and run by the command            is a test, unless nothing else is code
    shop/spec/app.py, with no test in that folder    is code, where `tests` is the default
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from sessionkit.discipline.commands import Command
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file, object_id
from sessionkit.discipline.outlines import outline_of
from sessionkit.discipline.patterns import is_named_by
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.runners import settings_in
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions
from sessionkit.proof.sources import Source, changes_tests_inside, is_source

_MOST_BYTES = 2**20  # A larger file is data.
_MOST_NEIGHBOURS = 50
_MAY_HOLD_CODE = r"(.*/(tests?|spec|e2e)|spec|e2e)(?=/)"  # At the top, test/ and tests/ are what they say.
_HOLDS_TESTS = (
    r"(?m)\b(def test|func Test|expect\(|assert[.(_A-Z])|#\[test|@Test"
    r"""|^\s*(it|test|describe)\b[ (]+["'`A-Z]"""
)
_NO_TEST_OF_ITS_OWN = ("conftest.py", "__init__.py")
_IS_HARMLESS = r"\s*($|#(?!\[)|//(?!go:)|import\b|from \S+ import\b)"


class Sorted(NamedTuple):
    """This holds the edits that are a change's `code`, and the paths of its `tests`."""

    code: dict[str, Fingerprint]
    tests: list[str]


class Edited(NamedTuple):
    """A source file before and after the change."""

    old: str
    new: Source

    @property
    def changes_its_own_tests(self) -> bool:
        return changes_tests_inside(self.old, self.new.text)

    @property
    def changes_only_comments(self) -> bool:
        return bool(self.old) and Source(self.new.path, self.old).code_alone == self.new.code_alone


def sort_edits(
    repo: Repository,
    policy: Policy,
    start: str,
    edits: Mapping[str, Fingerprint],
    commands: Sequence[Command],
    pinned: Collection[str] = (),
) -> Sorted:
    """Return which of the edits are code and which are tests. A `pinned` file is always a test."""
    scripts = [command.run for command in commands]

    @cache
    def has_tests(folder: str) -> bool:
        files = dict(list(versions(repo, start, folder).items())[:_MOST_NEIGHBOURS])
        files |= {path: edit.new for path, edit in edits.items() if path.startswith(f"{folder}/")}
        if any(policy.is_test(path.rpartition("/")[2]) or is_named_by(scripts, path) for path in files):
            return True
        return any(re.search(_HOLDS_TESTS, text) for text in texts_of(repo, files.values()).values())

    def is_test(path: str) -> bool:
        folder = re.match(_MAY_HOLD_CODE, path) if policy.tests == Policy().tests else None
        if path in pinned or not folder or not is_source(path) or policy.is_test(folder[0]):
            return path in pinned or policy.is_test(path)
        return has_tests(folder[0])

    tests = {path for path in edits if is_test(path)}
    others = [path for path in edits if path not in tests]
    run_by_name = {path for path in others if edits[path].old == ABSENT and is_named_by(scripts, path)}
    if any(is_source(path) for path in others if path not in run_by_name):
        tests.update(filter(is_source, run_by_name))
    # Without its .gitignore, a checkout would take its dependencies for stray files.
    code = {path: edits[path] for path in others if path not in tests and not path.endswith(".gitignore")}
    return Sorted(code, sorted(tests))


def sources_among(repo: Repository, code: Mapping[str, Fingerprint]) -> list[Edited]:
    """Return the edits to files in a programming language that are still there afterwards."""
    edits = [edit for edit in code.values() if is_regular_file(edit.new) and is_source(edit.path)]
    texts = texts_of(repo, [version for edit in edits for version in (edit.old, edit.new)])
    return [
        Edited(texts.get(edit.old, ""), Source(edit.path, texts[edit.new]))
        for edit in edits
        if edit.new in texts
    ]


def files_to_run(paths: Collection[str]) -> list[str]:
    """Return those of some tests' paths that a runner can be given. Data and fixtures are left out."""
    return [path for path in paths if is_source(path) and path.rpartition("/")[2] not in _NO_TEST_OF_ITS_OWN]


def old_tests_and_settings(
    repo: Repository, edits: Mapping[str, Fingerprint], tests: Collection[str]
) -> list[str]:
    """Return the paths of the base's tests and test settings that the change edits or removes.

    A file to which it only adds whole new tests is left out, since every old one there has run anyway.
    """
    candidates = [
        edit for path, edit in edits.items() if edit.old != ABSENT and (path in tests or settings_in(path))
    ]
    texts = texts_of(repo, [version for edit in candidates for version in (edit.old, edit.new)])
    paths = []
    for edit in candidates:
        old, new = texts.get(edit.old, ""), texts.get(edit.new, "")
        if edit.path in tests:
            is_touched = not old or not _only_adds_tests(edit.path, old, new)
        else:
            changed_lines = set(old.split("\n")) ^ set(new.split("\n"))
            is_touched = any(re.search(str(settings_in(edit.path)), line) for line in changed_lines)
        if is_touched:
            paths.append(edit.path)
    return paths


def texts_of(repo: Repository, file_versions: Collection[str]) -> dict[str, str]:
    """Return the text of each version of a file. One that is absent, huge or no plain file is left out."""
    by_blob = {version: object_id(version) for version in file_versions if is_regular_file(version)}
    contents = {blob: found.content for blob, found in repo.reader.read(set(by_blob.values()), _MOST_BYTES)}
    return {
        version: content.decode(errors="surrogateescape")
        for version, blob in by_blob.items()
        if (content := contents.get(blob)) is not None
    }


def _only_adds_tests(path: str, old: str, new: str) -> bool:
    old_names = {test.name for test in outline_of(path, old).tests}
    in_new_tests = {
        index + 1
        for test in outline_of(path, new).tests
        if test.name not in old_names
        for index in test.lines
    }
    lines = new.split("\n")
    rest = [line for number, line in enumerate(lines, 1) if number not in in_new_tests]
    before, after = (
        "".join(f"{line}\n" for line in text if not re.match(_IS_HARMLESS, line))
        for text in (old.split("\n"), rest)
    )
    return bool(old_names) and before == after
