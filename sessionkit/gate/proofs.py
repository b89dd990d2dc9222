"""What a change does to the tests: whether they fail without it, and whether it weakens them."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from sessionkit.checks.commands import last_results, run_commands
from sessionkit.checks.process import Progress
from sessionkit.checks.search_paths import is_installed_whole
from sessionkit.discipline.facts import Command, Facts, Proof, Result
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file, object_id
from sessionkit.discipline.patterns import is_named_by
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.commands import WEAKENED
from sessionkit.discipline.runners import changes_tests_inside, runner_of, settings_in
from sessionkit.discipline.scope import claimed, contract_in_force
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.weakenings import Weakening, weakenings_in
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import is_at_hand
from sessionkit.git.repository import Repository
from sessionkit.local.cache import Cache, version_of

_TESTS_ALONE = "no code changed, so it is the tests themselves that made it pass"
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
    """The commands on the change's tests, without the rest of the stream's work or, with none, of anyone's.

    None where that cannot be tried. Unless it `runs`, it holds only what has been run before.
    """
    if not (commands and change.start):
        return None
    repo, policy, edits = change.repo, facts.policy, {**change.edits, **(uncommitted or {})}
    contract = contract_in_force(stream) if stream else None
    pins = {pin.path for pin in contract.pinned} if contract else set()
    others = {path for each in facts.active if stream and each.name != stream.name for path in claimed(each)}
    own = {edit.path: edit for edit in facts.loose_of(stream)} | claimed(stream) if stream else {}
    rest = {
        path: own[path] if path in others else edit
        for path, edit in edits.items()
        if (path in own or path not in others) and path not in pins and not policy.is_test(path)
    }
    if not any(map(policy.is_under_test, rest)):
        is_untried = stream and any(map(policy.is_test, edits))
        return Proof(tuple(Result(each, "passed") for each in commands), _TESTS_ALONE) if is_untried else None
    if any(path in others and not is_at_hand(change, edit) for path, edit in rest.items()):
        return None  # A squash has left no version with only the other stream's edit.
    kept = {path: rest[path].old if path in rest else edit.new for path, edit in edits.items()}
    kept = {path: version for path, version in kept.items() if version != edits[path].old}
    if runs:
        results = run_commands(
            repo,
            commands,
            commit=change.start,
            plus=kept,
            setup=policy.setup,
            remember="all",
            progress=progress,
        )
    else:
        results = tuple(last_results(repo, commands, change.start, policy.setup, kept).values())
    is_green = all(each.is_green for each in results)
    return Proof(results, _doubt(repo, list(rest.values()), commands, is_green)) if results else None


def weakenings_of(repo: Repository, policy: Policy, edits: Iterable[Fingerprint]) -> tuple[Weakening, ...]:
    if dict(policy.rules).get(WEAKENED) == "off":
        return ()
    listed = list(edits)
    texts = _texts(repo, [edit for edit in listed if bears_on_tests(edit.path)])
    if not texts:
        return ()
    return tuple(weakenings_in(texts, is_tests_alone=not any(policy.is_under_test(e.path) for e in listed)))


def bears_on_tests(path: str) -> bool:
    return bool(runner_of(path) or settings_in(path))


def _doubt(repo: Repository, rest: Sequence[Fingerprint], commands: Sequence[Command], is_green: bool) -> str:
    """Why honest work might pass even so, or a hollow test might fail."""
    runs = [each.run for each in commands]
    named = (edit.path for edit in rest if (is_green or edit.old == ABSENT) and is_named_by(runs, edit.path))
    if path := next(named, None) or _with_tests_inside(repo, rest):
        return f"{path} went with the change, and may hold the tests themselves"
    is_copy = is_green and is_installed_whole(repo)
    return "the project is installed as a copy, which the tests may have used" if is_copy else ""


def _with_tests_inside(repo: Repository, edits: Sequence[Fingerprint]) -> str:
    """The first path whose edit is to tests in a source file, or nothing."""
    kept = Cache(repo, "inner-tests", version_of("discipline/runners.py"))
    key = sha256(ascii([(edit.path, edit.old, edit.new) for edit in edits]).encode()).hexdigest()
    if (path := kept.get(key)) is None:
        starts = range(0, len(edits), _FILES_AT_ONCE)
        texts = (each for at in starts for each in _texts(repo, edits[at : at + _FILES_AT_ONCE]).items())
        kept.put(key, path := next((name for name, pair in texts if changes_tests_inside(*pair)), ""))
    return str(path)


def _texts(repo: Repository, edits: Sequence[Fingerprint]) -> dict[str, tuple[str, str]]:
    blobs = {object_id(each) for edit in edits for each in (edit.old, edit.new) if is_regular_file(each)}
    contents = {name: found.content for name, found in repo.reader.read(blobs, _MOST_BYTES)}
    pairs = {
        edit.path: [contents.get(object_id(each), b"") for each in (edit.old, edit.new)] for edit in edits
    }
    return {
        path: (old.decode(errors="replace"), new.decode(errors="replace"))
        for path, (old, new) in pairs.items()
        if old is not None and new is not None
    }
