"""Comparing the change with what was claimed, reverted, has landed already or is routine."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint, is_regular_file
from sessionkit.discipline.handoffs import Plan
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.chains import Chain, Link, best_chain, is_complete
from sessionkit.gate.change import Change
from sessionkit.gate.landed import has_edit, landed_parts
from sessionkit.gate.renames import across_renames
from sessionkit.gate.routine import Routines
from sessionkit.git.trees import versions_at
from sessionkit.store.patches import measured, measured_with_renames


def cover(
    change: Change,
    policy: Policy,
    streams: Sequence[Stream],
    *,
    undone: Sequence[Stream] = (),
    routines: Routines | None = None,
    is_wary: bool = False,
) -> Coverage:
    """`streams` cover what they claim. Each of `undone` covers its inverse, if the change holds all of it.

    When `is_wary`, or the policy asks for signatures, each claim's digest must also belong to its blobs.
    """
    links = _by_path(change, policy, _links(policy, streams, undone))
    edits, chains = _chains(change, policy, links, routines)
    if is_wary or policy.signatures:
        chains |= {path: Chain((), edits[path].old) for path in _misstated(change, chains)}
    unused = _unused(links, chains)
    partly = {link.owner for link in unused if link.kind == "revert"}
    partly |= _only_detours(change, undone, chains, edits) | _gate_files_kept(change, policy, undone)
    if partly:
        wholly = [stream for stream in undone if stream.name not in partly]
        return cover(change, policy, streams, undone=wholly, routines=routines, is_wary=is_wary)

    unreached = {path for path, chain in chains.items() if chain.end != edits[path].new}
    routine = {path for path in unreached if routines and routines.cover(path)}
    loose = unreached - routine
    routine |= {path for path, chain in chains.items() if chain.uses("routine")} - loose
    unplanned = [stream.name for stream in streams if not stream.handoffs_of(Plan)]
    rest = [Fingerprint(path, chains[path].end, edit.new) for path, edit in edits.items() if path in loose]
    return Coverage(
        loose=tuple(measured_with_renames(change.repo, rest)),
        left_out=tuple(sorted(_left_out(change, [e for e in unused if e.edit.path not in loose], chains))),
        shared=_shared(change, chains),
        routine=tuple(sorted(routine)),
        reverted=tuple(stream.name for stream in undone),
        lines=sizes_of(change, unplanned, chains) if policy.small_change else {},
    )


def new_edits(change: Change, policy: Policy) -> tuple[Fingerprint, ...]:
    """Return the governed edits of a change, less those that its base has got by another way."""
    return cover(change, policy, ()).loose


def changed_since(change: Change, policy: Policy, earlier: Iterable[Fingerprint]) -> set[str]:
    """Return the governed paths at which the change does not make just these earlier edits.

    It compares them as `cover` compares claims, so a rebase, a squash or a landed parent changes no path.
    """
    links = _by_path(change, policy, [Link("claim", "", edit) for edit in earlier])
    edits, chains = _chains(change, policy, links, None)
    unreached = {path for path, chain in chains.items() if chain.end != edits[path].new}
    return unreached | {path for _, path in _left_out(change, _unused(links, chains), chains)}


def sizes_of(change: Change, names: Collection[str], chains: Mapping[str, Chain]) -> dict[str, int]:
    at_hand: dict[str, list[Fingerprint]] = {name: [] for name in names}
    stated: Counter[str] = Counter()
    for path, chain in chains.items():
        for link, step in chain.steps:
            if link.kind != "claim" or link.owner not in names:
                continue
            if is_at_hand(change, step):
                at_hand[link.owner].append(step)
            else:
                stated[link.owner] += link.edit.lines + _unaccounted(change, path, chain)
    return {
        name: stated[name] + sum(edit.lines for edit in measured_with_renames(change.repo, steps))
        for name, steps in at_hand.items()
    }


def is_at_hand(change: Change, step: Fingerprint) -> bool:
    whole = change.edits.get(step.path)
    if step == whole:
        return True
    edits = [*filter(None, [whole]), *(edit for _, edit in change.steps(step.path))]
    return {step.old, step.new} <= {version for edit in edits for version in (edit.old, edit.new)}


def _links(policy: Policy, streams: Sequence[Stream], undone: Sequence[Stream]) -> list[Link]:
    found = [Link("claim", each.name, edit) for each in streams for edit in claimed(each).values()]
    found += [
        Link("revert", stream.name, edit)
        for stream in undone
        for edit in claimed(stream).values()
        if not policy.is_gate_file(edit.path)  # Undoing a change to the gate needs a validator of its own.
    ]
    return found


def _by_path(change: Change, policy: Policy, found: list[Link]) -> dict[str, list[Link]]:
    """Return the links to governed paths, under the names that the files have now."""
    links: dict[str, list[Link]] = {}
    for link in across_renames(change, [link for link in found if policy.governs(link.edit.path)]):
        if policy.governs(link.edit.path):
            links.setdefault(link.edit.path, []).append(link)
    return links


def _chains(
    change: Change, policy: Policy, links: dict[str, list[Link]], routines: Routines | None
) -> tuple[dict[str, Fingerprint], dict[str, Chain]]:
    """Return, by path, the edit that needs explaining and the best chain of links for it."""
    edits = _edits(change, policy, links)
    _measure_ahead(change, edits, links)
    return edits, {path: _chain(change, edit, links.get(path, []), routines) for path, edit in edits.items()}


def _unused(links: dict[str, list[Link]], chains: dict[str, Chain]) -> list[Link]:
    used = {link for chain in chains.values() for link, _ in chain.steps}
    return [link for some in links.values() for link in some if link not in used]


def _edits(change: Change, policy: Policy, links: dict[str, list[Link]]) -> dict[str, Fingerprint]:
    """Also the claimed paths that end as they began, since one stream may undo what another did."""
    edits = {path: edit for path, edit in change.edits.items() if policy.governs(path)}
    unchanged = versions_at(change.repo, change.head, links.keys() - edits.keys())
    return edits | {path: Fingerprint(path, version, version) for path, version in unchanged.items()}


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
    chain = best_chain(change, edit, links) if links else Chain((), edit.old)
    if is_complete(chain, edit, links):
        return chain
    more = [Link("landed", "", each) for each in landed_parts(change, edit)]
    more += routines.links(edit.path) if routines else []
    return best_chain(change, edit, links + more) if more else chain


def _only_detours(
    change: Change, undone: Sequence[Stream], chains: dict[str, Chain], edits: dict[str, Fingerprint]
) -> set[str]:
    """Streams that a chain undoes on its way to nowhere, while the head has their edit and their records."""
    removed = (
        {folder_of(edit.path) for edit in change.record_edits if edit.new == ABSENT} if undone else set()
    )
    kept = {stream.name for stream in undone if stream.folder not in removed}
    return {
        link.owner
        for path, chain in chains.items()
        for link, _ in (chain.steps if chain.end != edits[path].new else ())
        if link.kind == "revert" and link.owner in kept and has_edit(change.repo, change.head, link.edit)
    }


def _gate_files_kept(change: Change, policy: Policy, undone: Sequence[Stream]) -> set[str]:
    """Return the names of the streams whose edit to one of the gate's own files is not exactly undone."""

    def is_undone(edit: Fingerprint) -> bool:
        now = change.edits.get(edit.path)
        if now is None:
            return False
        return measured(change.repo, [Fingerprint(edit.path, now.new, now.old)])[0].is_same_edit(edit)

    return {
        stream.name
        for stream in undone
        for edit in claimed(stream).values()
        if policy.is_gate_file(edit.path) and not is_undone(edit)
    }


def _misstated(change: Change, chains: dict[str, Chain]) -> set[str]:
    """A forged fingerprint could show the validator one edit by digest, and the gate another by id."""
    steps = [
        (link.edit.patch, step)
        for chain in chains.values()
        for link, step in chain.steps
        if link.kind == "claim" and (link.edit.old, link.edit.new) == (step.old, step.new)
        if is_regular_file(step.old) and is_regular_file(step.new) and is_at_hand(change, step)
    ]
    actual = measured(change.repo, [step for _, step in steps])
    # An older release took digests of files that are now too large to compare.
    return {
        edit.path for (stated, _), edit in zip(steps, actual, strict=True) if edit.patch not in (None, stated)
    }


def _shared(change: Change, chains: dict[str, Chain]) -> tuple[str, ...]:
    moved = [
        (link.edit, step)
        for chain in chains.values()
        for link, step in chain.steps
        if link.kind == "claim" and link.edit.old != step.old
    ]
    actual = measured(change.repo, [step for _, step in moved])
    return tuple(
        edit.path for (claim, _), edit in zip(moved, actual, strict=True) if edit.patch != claim.patch
    )


def _left_out(change: Change, unused: list[Link], chains: dict[str, Chain]) -> Iterator[tuple[str, str]]:
    """An edit is not missed where another stream made it too, in this change or on the base."""
    for link in unused:
        made = [other.edit for other, _ in chains[link.edit.path].steps if other.kind != "revert"]
        if any(map(link.edit.is_same_edit, made)):
            continue
        if change.base is None or not has_edit(change.repo, change.base, link.edit):
            yield link.owner, link.edit.path


def _unaccounted(change: Change, path: str, chain: Chain) -> int:
    """After a squash only the whole can be measured. What its parts do not own up to counts against each."""
    whole = measured(change.repo, [change.edits[path]])[0].lines if path in change.edits else 0
    return max(0, whole - sum(link.edit.lines for link, _ in chain.steps))
