"""This module gathers what people still have to do on a pull request, for its status and its comment."""

from sessionkit.discipline.facts import Outstanding, WantedLens
from sessionkit.forges.approvals import Approvals
from sessionkit.forges.trust import Trust
from sessionkit.forges.wording import person
from sessionkit.output.diff import diff_rows, short_diff

_MOST_ROWS_OF_A_DIFF = 100


def outstanding_on(trust: Trust, *, has_an_empty_plan: bool) -> Outstanding:
    """Return what the reviews and the comments leave open. Call it after the commands have all been read."""
    approvals = trust.approvals
    lenses = [
        WantedLens(
            lens,
            tuple(sorted(filter(lens.covers, trust.paths_to_review))),
            approvals.missing_for(lens),
            approvals.is_the_opener_sole_owner(lens),
        )
        for lens in approvals.through
        if approvals.missing_for(lens)
    ]
    is_short_of_approvals = (approvals.missing or lenses) and not approvals.commands.override
    surprises = [remark for login, remark in approvals.remarks.items() if login in approvals.surprised]
    return Outstanding(
        approvals=approvals.missing,
        lenses=tuple(lenses),
        stale_approvers=tuple(person(review.by) for review in approvals.stale),
        diff_since_approval=_diff_since_the_oldest_stale(approvals),
        would_an_accept_help=approvals.would_an_accept_help,
        has_an_empty_plan=has_an_empty_plan,
        answers=(*(surprises if is_short_of_approvals else ()), *approvals.commands.remarks),
        has_commands=approvals.commands.are_any,
    )


def _diff_since_the_oldest_stale(approvals: Approvals) -> str:
    history = approvals.history
    shown = history.seen_by(approvals.stale[0]) if approvals.stale else None
    if shown is None:
        return ""
    changed_paths = approvals.seen.paths_changed_since(approvals.stale[0]) or set()
    now = [edit for edit in history.edits_in(history.change) if edit.path in changed_paths]
    then = [edit for edit in history.edits_in(shown) if edit.path in changed_paths]
    return short_diff(diff_rows(history.change, now, then), _MOST_ROWS_OF_A_DIFF)
