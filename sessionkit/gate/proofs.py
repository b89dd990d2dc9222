"""This module asks two things about a change's tests: do they fail without it, and does it weaken them?

A test that passes without the work shows nothing about that work. So a *proof* runs the commands on a
checkout that has the change's tests, and none of its code:

    file                  start    head    in the proof
    src/retry.py          A        B       A              the work is taken out
    tests/test_retry.py   absent   T       T              the test stays, and should now fail
    src/other.py          C        D       D              another stream's work stays
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from sessionkit.checks.commands import last_results, run_commands
from sessionkit.checks.process import Progress
from sessionkit.checks.search_paths import is_installed_as_copy
from sessionkit.discipline.contracts import contract_in_force
from sessionkit.discipline.facts import Command, Facts, Proof, Result
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file, object_id
from sessionkit.discipline.patterns import is_named_by
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.commands import WEAKENED
from sessionkit.discipline.runners import changes_tests_inside, runner_of, settings_in
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.weakenings import Weakening, weakenings_in
from sessionkit.gate.change import Change
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache, version_of

_ONLY_TESTS_CHANGED = "no code changed, so it is the tests themselves that made it pass"
_MOST_BYTES = 2**20  # A larger file is data.
_FILES_AT_ONCE = 20


def prove(
    change: Change,
    facts: Facts,
    stream: Stream | None,
    commands: Sequence[Command],
    *,
    uncommitted: Mapping[str, Fingerprint] | None = None,
    progress: Progress | None = None,
    runs: bool = True,
) -> Proof | None:
    """Run the commands with the change's tests but without the stream's work, and return how they ended.

    With no stream, all the work is taken out. `uncommitted` edits count as a part of the change. Unless it
    `runs`, the proof holds only results that are remembered. The result is None if there is nothing to run
    or to take out, or if the stream's work cannot be separated from another's.
    """
    if not commands or not change.start:
        return None
    repo, policy = change.repo, facts.policy
    edits = {**change.edits, **(uncommitted or {})}
    others_paths = _paths_claimed_by_others(facts, stream)
    work = _work_to_take_out(facts, stream, edits, others_paths)
    if not any(map(policy.is_under_test, work)):
        if stream and any(map(policy.is_test, edits)):
            return Proof(tuple(Result(command, "passed") for command in commands), _ONLY_TESTS_CHANGED)
        return None
    if any(path in others_paths and not change.has_versions_of(edit) for path, edit in work.items()):
        return None  # A squash has left no version with only the other stream's edit.

    without_work = {path: work[path].old if path in work else edit.new for path, edit in edits.items()}
    on_top_of_start = {path: version for path, version in without_work.items() if version != edits[path].old}
    if runs:
        results = run_commands(
            repo,
            commands,
            commit=change.start,
            plus=on_top_of_start,
            setup=policy.setup,
            remember="all",
            progress=progress,
        )
    else:
        results = tuple(last_results(repo, commands, change.start, policy.setup, on_top_of_start).values())
    if not results:
        return None
    all_passed = all(result.is_green for result in results)
    return Proof(results, _doubt(repo, list(work.values()), commands, all_passed))


def weakenings_of(repo: Repository, policy: Policy, edits: Iterable[Fingerprint]) -> tuple[Weakening, ...]:
    """Return the ways in which the edits remove, skip or hollow out tests, or none if that rule is off."""
    if dict(policy.rules).get(WEAKENED) == "off":
        return ()
    all_edits = list(edits)
    texts = _old_and_new_texts(repo, [edit for edit in all_edits if bears_on_tests(edit.path)])
    if not texts:
        return ()
    changes_code = any(policy.is_under_test(edit.path) for edit in all_edits)
    return tuple(weakenings_in(texts, is_tests_alone=not changes_code))


def bears_on_tests(path: str) -> bool:
    """Return whether a file may hold tests of a known runner, or that runner's settings."""
    return bool(runner_of(path) or settings_in(path))


def _paths_claimed_by_others(facts: Facts, stream: Stream | None) -> set[str]:
    if stream is None:
        return set()
    return {path for other in facts.active if other.name != stream.name for path in claimed(other)}


def _work_to_take_out(
    facts: Facts, stream: Stream | None, edits: dict[str, Fingerprint], others_paths: set[str]
) -> dict[str, Fingerprint]:
    """Return, by path, the edits that are neither to tests or pinned files nor another stream's."""
    pinned_paths: set[str] = set()
    streams_edits: dict[str, Fingerprint] = {}
    if stream:
        streams_edits = {edit.path: edit for edit in facts.loose_of(stream)} | claimed(stream)
        if contract := contract_in_force(stream):
            pinned_paths = {pin.path for pin in contract.pinned}
    work = {}
    for path, edit in edits.items():
        if path in pinned_paths or facts.policy.is_test(path):
            continue
        if path not in others_paths:
            work[path] = edit
        elif path in streams_edits:
            work[path] = streams_edits[path]
    return work


def _doubt(repo: Repository, work: Sequence[Fingerprint], commands: Sequence[Command], passed: bool) -> str:
    """Return why the proof shows little, or "" if it is sound.

    Honest work might pass without its code, and a hollow test might fail only because its file is missing.
    """
    command_lines = [command.run for command in commands]
    suspects = work if passed else [edit for edit in work if edit.old == ABSENT]
    named_by_a_command = (edit.path for edit in suspects if is_named_by(command_lines, edit.path))
    if path := next(named_by_a_command, None) or _first_with_tests_inside(repo, work):
        return f"{path} went with the change, and may hold the tests themselves"
    if passed and is_installed_as_copy(repo):
        return "the project is installed as a copy, which the tests may have used"
    return ""


def _first_with_tests_inside(repo: Repository, edits: Sequence[Fingerprint]) -> str:
    """Return the first source file whose edit changes tests inside it, or an empty string."""
    cache = Cache(repo, "inner-tests", version_of("discipline/runners.py"))
    key = sha256(ascii([(edit.path, edit.old, edit.new) for edit in edits]).encode()).hexdigest()
    path = cache.get(key)
    if path is None:
        path = _search_for_tests_inside(repo, edits)
        cache.put(key, path)
    return str(path)


def _search_for_tests_inside(repo: Repository, edits: Sequence[Fingerprint]) -> str:
    for first in range(0, len(edits), _FILES_AT_ONCE):
        texts = _old_and_new_texts(repo, edits[first : first + _FILES_AT_ONCE])
        for path, (old, new) in texts.items():
            if changes_tests_inside(old, new):
                return path
    return ""


def _old_and_new_texts(repo: Repository, edits: Sequence[Fingerprint]) -> dict[str, tuple[str, str]]:
    """Return each file's text before and after its edit. An absent file is empty, and a huge one left out."""
    versions = {version for edit in edits for version in (edit.old, edit.new)}
    blobs = {object_id(version) for version in versions if is_regular_file(version)}
    contents = {blob: git_object.content for blob, git_object in repo.reader.read(blobs, _MOST_BYTES)}
    texts = {}
    for edit in edits:
        old, new = contents.get(object_id(edit.old), b""), contents.get(object_id(edit.new), b"")
        if old is not None and new is not None:
            texts[edit.path] = old.decode(errors="replace"), new.decode(errors="replace")
    return texts
