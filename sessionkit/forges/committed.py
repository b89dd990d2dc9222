"""What the records that a pull request commits are worth. Anyone can type any email into them."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.freshness import lenses_of
from sessionkit.discipline.handoffs import Findings, Lens, Work
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.trees import differences
from sessionkit.store.signatures import verified_digests


def carried_folders(change: Change, other_tips: Iterable[str]) -> frozenset[str]:
    """Return the folders of the streams that only come or go with landed work, and are not the change's own.

    A release or a backport brings records that another protected branch has. A revert only removes records.
    """
    paths = {edit.path for edit in change.record_edits}
    written = {folder_of(edit.path) for edit in change.record_edits if edit.new != ABSENT}
    carried = set(map(folder_of, paths)) - written
    for tip in other_tips if paths else ():
        differing = {edit.path for edit in differences(change.repo, tip, change.head, STREAMS)} & paths
        carried |= set(map(folder_of, paths)) - set(map(folder_of, differing))
    return frozenset(carried)


def signed_for_this_change(
    change: Change, policy: Policy, streams: Iterable[Stream], other_tips: Sequence[str]
) -> frozenset[str]:
    """Return the digests of the signed records, less those of streams that have landed before.

    A signature outlives its change. Anyone could bring back what was reverted, and its approval with it.
    """
    tips, signed = [*filter(None, [change.base]), *other_tips], set[str]()
    for stream in streams if policy.signatures else ():
        own = verified_digests(change.repo, change.ruled_by, policy, [stream])
        files = [each.file for each in stream.handoffs_of(Findings) if each.digest in own]
        files += [each.file for each in stream.lines_of(Override) if each.digest in own and each.file]
        if not files or not commit_ids(change.repo, tips, under=files, most=1):
            signed |= own
    return frozenset(signed)


def with_unproven_set_aside(
    stream: Stream, policy: Policy, signed: frozenset[str], is_believed: Callable[[Lens], bool] | None
) -> Stream:
    """Return the stream with its unsigned overrides and validations marked as unproven.

    With `is_believed`, unsigned validations count, except those through a required lens for which it says no.
    """
    unproven = {override.digest for override in stream.lines_of(Override)}
    for review in stream.handoffs_of(Findings):
        name = stream.session_of(review).lens
        lenses = [lens for lens in lenses_of(policy, stream) if lens.name.casefold() == name]
        if is_believed is None or not all(map(is_believed, lenses)):
            unproven.add(review.digest)
    for work in stream.handoffs_of(Work):
        skips_validation = "validation" in stream.session_of(work).opening.skips
        if skips_validation and is_believed is None and work.digest not in signed:
            unproven.add(work.sealed.opening)
    return replace(stream, unproven=frozenset(unproven - signed))
