"""Comparing the change with what was claimed, reverted or is routine."""

from collections.abc import Iterable, Sequence

from sessionkit.discipline.case import Coverage
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file
from sessionkit.discipline.handoffs import Plan
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.chains import Chain, Link, best_chain
from sessionkit.gate.change import Change
from sessionkit.gate.routine import Routines
from sessionkit.store.commits import commits_of
from sessionkit.store.patches import measured
from sessionkit.store.trees import versions

_COMMITS_SEARCHED = 200


def cover(
    change: Change,
    policy: Policy,
    streams: Sequence[Stream],
    *,
    undone: Sequence[Stream] = (),
    routines: Routines | None = None,
) -> Coverage:
    """`streams` cover what they claim. Each of `undone` covers its inverse, if the change holds all of that."""
    links = _links(policy, streams, undone)
    edits = _edits(change, policy, links)
    _measure_ahead(change, edits, links)
    chains = {path: _chain(change, edit, links.get(path, []), routines) for path, edit in edits.items()}
    used = {link for chain in chains.values() for link, _ in chain.steps}
    partly = {
        link.owner for each in links.values() for link in each if link.kind == "revert" and link not in used
    }
    if partly:
        return cover(
            change,
            policy,
            streams,
            undone=[each for each in undone if each.name not in partly],
            routines=routines,
        )

    unreached = [path for path, chain in chains.items() if chain.end != edits[path].new]
    routine = {path for path in unreached if routines and routines.cover(path)}
    loose = [
        Fingerprint(path, chains[path].end, edits[path].new) for path in unreached if path not in routine
    ]
    routine |= {link.edit.path for link in used if link.kind == "routine"}
    unused = [
        link
        for path in links.keys() - {edit.path for edit in loose}
        for link in links[path]
        if link not in used
    ]
    return Coverage(
        loose=tuple(measured(change.repo, loose)),
        left_out=tuple(
            sorted((link.owner, link.edit.path) for link in unused if not _base_has(change, link.edit))
        ),
        routine=tuple(sorted(routine)),
        reverted=tuple(stream.name for stream in undone),
        lines=_sizes(change, streams, chains.values()) if policy.small_change else {},
    )


def _links(policy: Policy, streams: Sequence[Stream], undone: Sequence[Stream]) -> dict[str, list[Link]]:
    found = [Link("claim", each.name, edit) for each in streams for edit in claimed(each).values()]
    found += [Link("revert", each.name, edit) for each in undone for edit in claimed(each).values()]
    links: dict[str, list[Link]] = {}
    for link in found:
        if policy.governs(link.edit.path):
            links.setdefault(link.edit.path, []).append(link)
    return links


def _edits(change: Change, policy: Policy, links: dict[str, list[Link]]) -> dict[str, Fingerprint]:
    """Also the claimed paths that end as they began, since one stream may undo what another did."""
    edits = {path: edit for path, edit in change.edits.items() if policy.governs(path)}
    unchanged = [path for path in links if path not in edits]
    now = versions_of(change, change.head, unchanged)
    return edits | {
        path: Fingerprint(path, now.get(path, ABSENT), now.get(path, ABSENT)) for path in unchanged
    }


def _measure_ahead(change: Change, edits: dict[str, Fingerprint], links: dict[str, list[Link]]) -> None:
    """Fill the cache in a few calls, where the chains would ask git for one path at a time."""
    moved = [
        edit
        for path, edit in edits.items()
        if edit.old != edit.new
        and any(link.edit.patch and link.edit.old != edit.old for link in links.get(path, ()))
    ]
    measured(change.repo, moved)


def _chain(change: Change, edit: Fingerprint, links: list[Link], routines: Routines | None) -> Chain:
    if not links:
        return Chain((), edit.old)
    chain = best_chain(change, edit, links)
    more = (
        routines.links(edit.path)
        if routines and (chain.end != edit.new or len(chain.steps) < len(links))
        else []
    )
    return best_chain(change, edit, links + more) if more else chain


def _base_has(change: Change, edit: Fingerprint) -> bool:
    """Whether someone else has already landed the same edit, and nobody has taken it back."""
    if change.base is None:
        return False
    if versions_of(change, change.base, [edit.path]).get(edit.path, ABSENT) == edit.new:
        return True
    if not (is_regular_file(edit.new) and _is_plain(edit.path)):
        return False
    commits = commits_of(change.repo, f"--max-count={_COMMITS_SEARCHED}", change.base, under=(edit.path,))
    steps = [step for commit in commits for step in commit.edits if step.path == edit.path]
    made = measured(change.repo, steps)
    undone = measured(change.repo, [Fingerprint(step.path, step.new, step.old) for step in steps])
    story = [
        forth.is_same_edit(edit)
        for forth, back in zip(made, undone, strict=True)
        if forth.is_same_edit(edit) or back.is_same_edit(edit)
    ]
    return bool(story) and story[-1]


def _sizes(change: Change, streams: Sequence[Stream], chains: Iterable[Chain]) -> dict[str, int]:
    """Measured here, because the sizes in a record are its writer's word."""
    steps: dict[str, list[Fingerprint]] = {each.name: [] for each in streams if not each.handoffs_of(Plan)}
    for chain in chains:
        for link, step in chain.steps:
            if link.kind == "claim" and link.owner in steps:
                steps[link.owner].append(
                    step if _is_at_hand(change, step) else change.edits.get(step.path, step)
                )
    return {
        name: sum(
            edit.lines
            for edit in measured(change.repo, [each for each in edits if _is_at_hand(change, each)])
        )
        for name, edits in steps.items()
    }


def _is_at_hand(change: Change, step: Fingerprint) -> bool:
    if step == change.edits.get(step.path):
        return True
    held = {version for _, edit in change.steps(step.path) for version in (edit.old, edit.new)}
    return {step.old, step.new} <= held


def versions_of(change: Change, commit: str, paths: list[str]) -> dict[str, str]:
    plain = list(filter(_is_plain, paths))
    return versions(change.repo, commit, *plain) if plain else {}


def _is_plain(path: str) -> bool:
    """A record's path is anyone's text, and only one that a tree could hold may be put to git."""
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))
