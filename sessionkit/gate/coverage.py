"""This module compares a whole change with what was claimed, is reverted, has landed already or is routine.

It takes one governed file at a time, and looks for a chain of known edits that explains it (see `chains`).
Say that one stream claims a.py, b.py and c.py:

    file       claimed    in the change
    a.py       A --> B    A --> B         covered
    b.py       A --> B    A --> B --> C   loose, from B to C
    c.py       A --> B    unchanged       left out
    d.py                  A --> B         loose
    lib.lock              A --> B         routine, if the policy lists the file and the author of its commit

Only `assessment` calls `cover`. It decides which streams count.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import Fingerprint, is_regular_file
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Plan
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.gate.chains import Chain, Link, best_chain, is_complete
from sessionkit.gate.change import Change, inverse_of
from sessionkit.gate.landed import has_edit, landed_parts
from sessionkit.gate.renames import across_renames, moved_along
from sessionkit.gate.routine import Routines
from sessionkit.gate.sizes import uncounted_among
from sessionkit.git.history import first_changed_at
from sessionkit.git.trees import versions, versions_at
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
    """Return how the change compares with the claims of `streams`.

    A stream in `undone` covers the inverse of its claims, but only if the change undoes all of them. When
    `is_wary`, or if the policy asks for signatures, each claim's digest must also belong to its blobs.
    """
    links = _links_of(policy, streams, undone)
    for stream in streams:
        links += moved_along(change, claimed(stream).values(), partial(_was_added_since, change, stream))
    comparison = _Comparison(change, policy, links, routines)
    if is_wary or policy.signatures:
        comparison.discard_misstated_chains()
    if not_undone := _not_wholly_undone(change, policy, undone, comparison):
        wholly_undone = [stream for stream in undone if stream.name not in not_undone]
        return cover(change, policy, streams, undone=wholly_undone, routines=routines, is_wary=is_wary)

    unexplained = comparison.unexplained_edits()
    routine = {path for path in unexplained if routines and routines.is_routine_merge(path)}
    loose = {path: edit for path, edit in unexplained.items() if path not in routine}
    routine |= comparison.paths_with_routine_links() - loose.keys()
    loose_edits = tuple(measured_with_renames(change.repo, loose.values()))
    unplanned = [stream.name for stream in streams if not stream.handoffs_of(Plan)]
    sizes = comparison.sizes_of(unplanned) if policy.small_change else {}
    uncounted: frozenset[str] = frozenset()
    if 0 < policy.small_change < sum(sizes.values()) + sum(edit.lines for edit in loose_edits):
        uncounted = uncounted_among(change.repo, change.ruled_by, policy, comparison.chains)
        sizes = comparison.sizes_of(unplanned, besides=uncounted) if uncounted else sizes
    return Coverage(
        loose=loose_edits,
        left_out=tuple(sorted(comparison.left_out(besides=loose))),
        shared=comparison.paths_shared_with_base(),
        routine=tuple(sorted(routine)),
        reverted=tuple(stream.name for stream in undone),
        lines=sizes,
        uncounted=uncounted,
    )


def new_edits(change: Change, policy: Policy) -> tuple[Fingerprint, ...]:
    """Return the governed edits of a change, less those that its base has got by another way."""
    unexplained = _Comparison(change, policy, []).unexplained_edits()
    return tuple(measured_with_renames(change.repo, unexplained.values()))


def changed_since(
    change: Change, policy: Policy, earlier: Collection[Fingerprint], began_at: str | None = None
) -> set[str]:
    """Return the governed paths at which the change does not make just these earlier edits.

    It compares them as `cover` compares claims, so a rebase, a squash or a landed parent changes no path.
    `began_at` is the commit that they were made on, if that is known.
    """
    links = [Link("claim", "", edit) for edit in earlier]
    if began_at:
        links += moved_along(change, earlier, lambda path: not versions(change.repo, began_at, path))
    comparison = _Comparison(change, policy, links)
    return set(comparison.unexplained_edits()) | {path for _, path in comparison.left_out()}


class _Comparison:
    """This holds the best chain of links for each governed file that a change edits, or a link names."""

    def __init__(
        self, change: Change, policy: Policy, links: list[Link], routines: Routines | None = None
    ) -> None:
        self._change = change
        self._links = _governed_links_by_path(change, policy, links)
        self._edits = _edits_to_explain(change, policy, self._links.keys())
        self.chains = {
            path: _chain_for(change, edit, self._links.get(path, []), routines)
            for path, edit in self._edits.items()
        }

    def discard_misstated_chains(self) -> None:
        """Empty each chain with a claim whose digest does not belong to its blobs.

        A forged fingerprint could show the validator one edit by digest, and the gate another by id.
        """
        for link, step in list(self._claim_steps()):
            fits_by_versions = (link.edit.old, link.edit.new) == (step.old, step.new)
            is_between_files = is_regular_file(step.old) and is_regular_file(step.new)
            if not (fits_by_versions and is_between_files and self._change.has_versions_of(step)):
                continue
            [actual] = measured(self._change.repo, [step])
            # An older release took digests of files that are now too large to have one.
            if actual.patch not in (None, link.edit.patch):
                self.chains[step.path] = Chain((), self._edits[step.path].old)

    def unexplained_edits(self) -> dict[str, Fingerprint]:
        """Return, for each path whose chain stops short, the edit from where it stops to the head."""
        return {
            path: Fingerprint(path, self.chains[path].end, edit.new)
            for path, edit in self._edits.items()
            if self.chains[path].end != edit.new
        }

    def unused_links(self) -> list[Link]:
        used = {link for chain in self.chains.values() for link, _ in chain.steps}
        return [link for links in self._links.values() for link in links if link not in used]

    def left_out(self, besides: Collection[str] = ()) -> Iterator[tuple[str, str]]:
        """Yield the stream's name and the path of each claimed edit that the change lacks, `besides` some.

        An edit is not missed where another stream made it too, in this change or on the base.
        """
        repo, base = self._change.repo, self._change.base
        for link in self.unused_links():
            path = link.edit.path
            if path in besides or not link.is_required:
                continue
            made_here = [other.edit for other, _ in self.chains[path].steps if other.kind != "revert"]
            if any(map(link.edit.is_same_edit, made_here)):
                continue
            if base is None or not has_edit(repo, base, link.edit):
                yield link.owner, path

    def paths_with_routine_links(self) -> set[str]:
        return {path for path, chain in self.chains.items() if chain.count_of("routine")}

    def paths_shared_with_base(self) -> tuple[str, ...]:
        """Return the paths where the base has made some of a claim's hunks, and the change the rest."""
        paths = []
        for link, step in self._claim_steps():
            if link.edit.old != step.old:
                [actual] = measured(self._change.repo, [step])
                if actual.lines < link.edit.lines:
                    paths.append(actual.path)
        return tuple(paths)

    def sizes_of(self, names: Collection[str], besides: Collection[str] = ()) -> dict[str, int]:
        """Return the lines that each of these streams changes, `besides` some paths.

        They are measured if they can be, and else taken from the claims.
        """
        measurable: dict[str, list[Fingerprint]] = {name: [] for name in names}
        stated: Counter[str] = Counter()
        for link, step in self._claim_steps():
            if link.owner not in names:
                continue
            if self._change.has_versions_of(step):
                measurable[link.owner].append(step)
            elif step.path not in besides:
                stated[link.owner] += link.edit.lines + self._understated_lines(step.path)
        sizes = {}
        for name, steps in measurable.items():
            edits = measured_with_renames(self._change.repo, steps)
            sizes[name] = stated[name] + sum(edit.lines for edit in edits if edit.path not in besides)
        return sizes

    def _understated_lines(self, path: str) -> int:
        """Return by how many lines the whole edit to a file is larger than its links say.

        After a squash only the whole can be measured, so the difference counts against each of its parts.
        """
        whole_lines = 0
        if path in self._change.edits:
            [whole] = measured(self._change.repo, [self._change.edits[path]])
            whole_lines = whole.lines
        return max(0, whole_lines - sum(link.edit.lines for link, _ in self.chains[path].steps))

    def _claim_steps(self) -> Iterator[tuple[Link, Fingerprint]]:
        """Yield each claim in a chain, with the edit that it stands for in this change."""
        for chain in self.chains.values():
            for link, step in chain.steps:
                if link.kind == "claim":
                    yield link, step


def _links_of(policy: Policy, streams: Sequence[Stream], undone: Sequence[Stream]) -> list[Link]:
    claims = [Link("claim", stream.name, edit) for stream in streams for edit in claimed(stream).values()]
    reverts = [
        Link("revert", stream.name, edit)
        for stream in undone
        for edit in claimed(stream).values()
        if not policy.is_gate_file(edit.path)  # Undoing a change to the gate needs a validator of its own.
    ]
    return claims + reverts


def _was_added_since(change: Change, stream: Stream, path: str) -> bool:
    """Return whether the base got a file only after the stream had begun and was claimed."""
    repo, claims = change.repo, position(stream).claims
    began_at = repo.commit(stream.header.began_at or "")
    if not (began_at and claims and change.start) or versions(repo, began_at, path):
        return False
    return first_changed_at(repo, began_at, change.start, path) >= claims.sealed.at


def _governed_links_by_path(change: Change, policy: Policy, links: list[Link]) -> dict[str, list[Link]]:
    """Return the links to governed files, under the names that the files have now."""
    governed = [link for link in links if policy.governs(link.edit.path)]
    by_path: dict[str, list[Link]] = {}
    for link in across_renames(change, governed):
        if policy.governs(link.edit.path):
            by_path.setdefault(link.edit.path, []).append(link)
    return by_path


def _edits_to_explain(change: Change, policy: Policy, linked_paths: Iterable[str]) -> dict[str, Fingerprint]:
    """Return the governed edits by path.

    A linked path that ends as it began gets an empty edit, since one stream may undo what another did.
    """
    edits = {path: edit for path, edit in change.edits.items() if policy.governs(path)}
    unchanged = versions_at(change.repo, change.head, set(linked_paths) - edits.keys())
    return edits | {path: Fingerprint(path, version, version) for path, version in unchanged.items()}


def _chain_for(change: Change, edit: Fingerprint, links: list[Link], routines: Routines | None) -> Chain:
    """Return a file's best chain. Landed and routine edits are looked for only if the links fall short."""
    chain = best_chain(change, edit, links) if links else Chain((), edit.old)
    if is_complete(chain, edit, links):
        return chain
    more_links = [Link("landed", "", part) for part in landed_parts(change, edit)]
    if routines:
        more_links += routines.links(edit.path)
    return best_chain(change, edit, links + more_links) if more_links else chain


def _not_wholly_undone(
    change: Change, policy: Policy, undone: Sequence[Stream], comparison: _Comparison
) -> set[str]:
    """Return the names of those streams in `undone` that the change does not revert exactly."""
    if not undone:
        return set()
    names = {link.owner for link in comparison.unused_links() if link.kind == "revert"}
    names |= _undone_only_in_passing(change, undone, comparison)
    for stream in undone:
        gate_edits = [edit for edit in claimed(stream).values() if policy.is_gate_file(edit.path)]
        if not all(_undoes(change, edit) for edit in gate_edits):
            names.add(stream.name)
    return names


def _undone_only_in_passing(change: Change, undone: Sequence[Stream], comparison: _Comparison) -> set[str]:
    """Return the streams that an unfinished chain undoes, though the head has their edit and their records.

    That happens where a merge keeps both sides of a conflict: one of its parents lacks the stream's edit.
    """
    with_records = {stream.name for stream in undone if stream.folder not in change.folders_losing_records}
    names = set()
    for path in comparison.unexplained_edits():
        for link, _ in comparison.chains[path].steps:
            is_candidate = link.kind == "revert" and link.owner in with_records
            if is_candidate and has_edit(change.repo, change.head, link.edit):
                names.add(link.owner)
    return names


def _undoes(change: Change, landed_edit: Fingerprint) -> bool:
    """Return whether the change's whole edit to a file is the exact inverse of a landed one."""
    edit = change.edits.get(landed_edit.path)
    if edit is None:
        return False
    [inverse] = measured(change.repo, [inverse_of(edit)])
    return inverse.is_same_edit(landed_edit)
