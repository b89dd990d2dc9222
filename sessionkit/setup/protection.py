"""Asks the forge how each protected branch is protected there, and says what `doctor` would change."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sessionkit.discipline.cures import Cure, verbatim
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import is_a_team, is_an_email
from sessionkit.discipline.policy import Policy
from sessionkit.forges.addresses import repository_of_clone
from sessionkit.forges.forge import Forge, Protection
from sessionkit.forges.statuses import status_name_under
from sessionkit.git.environment import TOKEN
from sessionkit.git.repository import Repository
from sessionkit.setup.diagnosis import Diagnosis
from sessionkit.store.branches import Branches
from sessionkit.store.owners import with_owners

_AGAIN = Cure("sessionkit doctor")
_MOST_BRANCHES = 10


def diagnose_the_forge(repo: Repository, policy: Policy, branches: Branches) -> Iterator[Diagnosis]:
    """Yield what is right or wrong with the forge's side of a team that works by pull request."""
    if policy.operators and all(map(is_an_email, policy.operators)):
        message = (
            "No operator can override in a comment, since all are emails. Add an @login or @org/team to "
            "`operators` in the policy, and then check again:"
        )
        yield Diagnosis("operators", "warning", message, _AGAIN)
    if not os.environ.get(TOKEN):
        message = "The branches' protection on the forge was not read. With a token that may read it:"
        yield Diagnosis("protection", "warning", message, verbatim(f"{TOKEN}=YOUR_TOKEN sessionkit doctor"))
        return
    try:
        forge = repository_of_clone(repo)
        default = forge.default_branch()
        existing = [name for name in branches.protected(policy) if branches.shared_tip(name)]
        for branch in existing[:_MOST_BRANCHES]:
            status = status_name_under(policy.protect, branch, default)
            yield from _diagnose_protection(forge, policy, branch, status, forge.protection_of(branch))
    except SessionkitError as error:
        yield Diagnosis("protection", "warning", f"The forge could not be asked. {error.message}", _AGAIN)
        return
    if tip := branches.shared_tip(default):
        yield from _diagnose_people(forge, with_owners(repo, tip, policy, forge.dialect))


def _diagnose_protection(
    forge: Forge, policy: Policy, branch: str, status: str, protection: Protection
) -> list[Diagnosis]:
    where = f"At {forge.api.server}/{forge.name}/{forge.protection_page},"
    faults = []
    if not any(fnmatchcase(status, required) or status == required for required in protection.statuses):
        message = (
            f"{branch} can be merged into while the gate refuses. {where} require the status `{status}`."
        )
        faults.append(Diagnosis("protection", "warning" if policy.only_warns else "error", message, _AGAIN))
    if protection.approvals == 0:
        message = (
            f"{branch} needs no approval on the forge, and any writer can post a green status. {where} "
            "require one, unless overrides and routine updates have to merge without."
        )
        faults.append(Diagnosis("protection", "warning", message, _AGAIN))
    if protection.dismisses_stale_approvals:
        message = f"On {branch}, a rebase loses its approvals. {where} turn off the dismissal of stale ones."
        faults.append(Diagnosis("protection", "warning", message, _AGAIN))
    if faults:
        return faults
    is_all_known = None not in (protection.approvals, protection.dismisses_stale_approvals)
    rest = "" if is_all_known else " Only an administrator's token is shown its other settings."
    return [Diagnosis("protection", "ok", f"{branch} requires the status `{status}`.{rest}")]


def _diagnose_people(forge: Forge, policy: Policy) -> Iterator[Diagnosis]:
    """Yield an error for each line of CODEOWNERS that cannot be read, and a warning for each such team."""
    if owners := policy.owners:
        for number, cause in owners.unreadable:
            place = f"{owners.path}:{number}" if number else owners.path
            yield Diagnosis("owners", "error", f"{place}: {cause}", _AGAIN)
    for team in sorted(filter(is_a_team, policy.everyone_named)):
        try:
            forge.members_of(team.removeprefix("@"))
        except SessionkitError as error:
            yield Diagnosis("team", "warning", error.message, _AGAIN)
