"""How many lines each stream changes. They are measured, because a record's sizes are its writer's word."""

from collections import Counter
from collections.abc import Collection, Mapping

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.gate.chains import Chain
from sessionkit.gate.change import Change
from sessionkit.store.patches import measured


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
        name: stated[name] + sum(edit.lines for edit in measured(change.repo, steps))
        for name, steps in at_hand.items()
    }


def _unaccounted(change: Change, path: str, chain: Chain) -> int:
    """After a squash only the whole can be measured. What its parts do not own up to counts against each."""
    whole = measured(change.repo, [change.edits[path]])[0].lines if path in change.edits else 0
    return max(0, whole - sum(link.edit.lines for link, _ in chain.steps))


def is_at_hand(change: Change, step: Fingerprint) -> bool:
    whole = change.edits.get(step.path)
    if step == whole:
        return True
    edits = [*filter(None, [whole]), *(edit for _, edit in change.steps(step.path))]
    return {step.old, step.new} <= {version for edit in edits for version in (edit.old, edit.new)}
