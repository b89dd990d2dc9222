"""This module decides what the records that a pull request commits are worth.

Anyone can type any email into a record. So a validation or an override is *unproven*, and the fold leaves it
out, unless a signature or the forge shows who gave it.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.handoffs import Findings, Lens, Work
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.ledger import Override
from sessionkit.discipline.lenses import is_through, lenses_of
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.trees import differences
from sessionkit.store.signatures import verified_digests


def carried_folders(change: Change, other_tips: Iterable[str]) -> frozenset[str]:
    """Return the folders of the streams that only come or go with landed work, and are not the change's own.

    A revert only removes records. A release or a backport brings records that another protected branch has,
    and `other_tips` are where those branches stand.
    """
    paths = {edit.path for edit in change.record_edits}
    if not paths:
        return frozenset()
    touched = {folder_of(path) for path in paths}
    written_to = {folder_of(edit.path) for edit in change.record_edits if edit.new != ABSENT}
    carried = touched - written_to
    for tip in other_tips:
        differing_paths = {edit.path for edit in differences(change.repo, tip, change.head, STREAMS)}
        carried |= touched - {folder_of(path) for path in differing_paths & paths}
    return frozenset(carried)


def signed_for_this_change(
    change: Change, policy: Policy, streams: Iterable[Stream], other_tips: Sequence[str]
) -> frozenset[str]:
    """Return the digests of the signed records, less those of streams that have landed before.

    A signature outlives its change. Anyone could bring back what was reverted, and its approval with it.
    """
    if not policy.signatures:
        return frozenset()
    protected_tips = [change.base, *other_tips] if change.base else list(other_tips)
    signed: set[str] = set()
    for stream in streams:
        verified = verified_digests(change.repo, change.ruled_by, policy, [stream])
        files = [review.file for review in stream.handoffs_of(Findings) if review.digest in verified]
        files += [line.file for line in stream.lines_of(Override) if line.digest in verified and line.file]
        if files and commit_ids(change.repo, protected_tips, under=files, most=1):
            continue  # A protected branch has held one of its approvals.
        signed |= verified
    return frozenset(signed)


def with_only_signed_approvals(stream: Stream, signed: frozenset[str]) -> Stream:
    """Return the stream with each unsigned override, validation and skip of validation marked as unproven."""
    unproven = {override.digest for override in stream.lines_of(Override)}
    unproven |= {review.digest for review in stream.handoffs_of(Findings)}
    for work in stream.handoffs_of(Work):
        if "validation" in stream.session_of(work).opening.skips and work.digest not in signed:
            unproven.add(work.sealed.opening)
    return replace(stream, unproven=frozenset(unproven - signed))


def with_validations_believed(
    stream: Stream, policy: Policy, signed: frozenset[str], is_lens_proven: Callable[[Lens], bool]
) -> Stream:
    """Return the stream with its unsigned overrides marked as unproven, and its validations taken on trust.

    The exception is an unsigned validation through a required lens for which `is_lens_proven` says no.
    """
    unproven = {override.digest for override in stream.lines_of(Override)}
    for review in stream.handoffs_of(Findings):
        lens_name = stream.session_of(review).lens
        lenses = [
            lens
            for lens in lenses_of(policy, stream)
            if lens.name.casefold() == lens_name or is_through(stream, review, lens)
        ]
        if not all(map(is_lens_proven, lenses)):
            unproven.add(review.digest)
    return replace(stream, unproven=frozenset(unproven - signed))


def taken_at_its_word(stream: Stream) -> Stream:
    """Return the stream as git alone would read it, with no record marked as unproven."""
    return replace(stream, unproven=frozenset())
