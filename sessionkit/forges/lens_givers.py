"""This module decides through which lenses each approval of a pull request is given.

An approval speaks for every path that its giver owns. Beyond that, it gives:

    if its text has a line `lens: NAME`, for a lens that they may give     that lens alone
    else, if some lenses list them by name                                 all of those
    else, if some lenses list a team of theirs                             one of those

So one click never stands for two points of view, unless the policy names that person for both.
"""

import re
from collections.abc import Sequence

from sessionkit.discipline.handoffs import Lens, is_an_email, is_listed
from sessionkit.discipline.policy import OwnersLens
from sessionkit.forges.forge import Review
from sessionkit.forges.history import History

_LENS_IN_A_COMMENT = r"(?im)^[\s`*]*lens\s*:\s*(\S.*?)[\s.`*]*$"


def givers_of(
    history: History, lenses: Sequence[Lens], approvals: Sequence[Review]
) -> dict[Lens, list[Review]]:
    """Return, for each lens, the approvals that are given through it, oldest first, stale or not."""
    owners = [lens for lens in lenses if isinstance(lens, OwnersLens)]
    others = [lens for lens in lenses if lens not in owners]
    lenses_of: dict[int, list[Lens]] = {}  # By the approval's id.
    in_teams: dict[str, tuple[Review, list[Lens]]] = {}  # Each person's last approval that leaves it open.
    for approval in approvals:
        lenses_of[approval.id] = [lens for lens in owners if _is_an_owner(history, approval.by, lens)]
        if stated := _stated_lenses(history, approval, others):
            lenses_of[approval.id] += stated
        elif choices := [lens for lens in others if history.forge.is_among(approval.by, lens.reviewers)]:
            in_teams[approval.by] = approval, choices

    places_left = {
        lens: lens.approvals - len({approval.by for approval in approvals if lens in lenses_of[approval.id]})
        for lens in others
    }
    # The newest come first, since they are the least likely to be stale.
    newest_first = sorted(in_teams.values(), key=lambda pair: approvals.index(pair[0]), reverse=True)
    assigned = share_out([choices for _, choices in newest_first], places_left)
    for (approval, choices), lens in zip(newest_first, assigned, strict=True):
        lenses_of[approval.id].append(lens or choices[0])
    return {lens: [approval for approval in approvals if lens in lenses_of[approval.id]] for lens in lenses}


def share_out(choices: Sequence[Sequence[Lens]], places: dict[Lens, int]) -> list[Lens | None]:
    """Return a lens for each person among their choices, or None, so that the most places are filled.

    Say that Ann may give `security` or `data`, and Bob only `security`. If Ann has taken that, Bob's turn
    moves her on to `data`.
    """
    assigned: list[Lens | None] = [None] * len(choices)

    def find_a_place(person: int, tried: set[Lens]) -> bool:
        for lens in choices[person]:
            if lens in tried:
                continue
            tried.add(lens)
            holders = [other for other, taken in enumerate(assigned) if taken == lens]
            if len(holders) < places[lens] or any(find_a_place(holder, tried) for holder in holders):
                assigned[person] = lens
                return True
        return False

    for person in range(len(choices)):
        find_a_place(person, set())
    return assigned


def _stated_lenses(history: History, approval: Review, lenses: Sequence[Lens]) -> list[Lens]:
    """Return the lens that the approval's text names or else those that list its giver by name, if any."""
    for name in re.findall(_LENS_IN_A_COMMENT, approval.text):
        named = [
            lens
            for lens in lenses
            if lens.name.casefold() == name.casefold()
            and (not lens.reviewers or history.forge.is_among(approval.by, lens.reviewers))
        ]
        if named:  # They are several where a plan repeats a lens of the policy.
            return named
    return [lens for lens in lenses if is_listed(approval.by, lens.reviewers)]


def _is_an_owner(history: History, login: str, lens: OwnersLens) -> bool:
    return history.forge.is_among(login, owners_on_the_forge(history, lens))


def owners_on_the_forge(history: History, lens: OwnersLens) -> tuple[str, ...]:
    """Return the owners as logins and teams. As on GitHub, an email stands for the account that has it."""
    names = [history.login_behind(name) if is_an_email(name) else name for name in lens.reviewers]
    return tuple(filter(None, names))
