"""Checks that `run` can do its work here, and gives a new request a branch, before any agent is paid for."""

from functools import reduce

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.git.refs import switch_to_new
from sessionkit.store.policy import policy_at
from sessionkit.store.transaction import check_ready
from sessionkit.work.streams import stream_name, title_from
from sessionkit.work.visits import remote_of
from sessionkit.work.workspace import Workspace


def check_can_run(workspace: Workspace) -> None:
    """Raise SessionkitError unless there is a user, and a policy that has landed on the target branch.

    The change that brings the first policy passes the gate unchecked, so agents' work must not be part of it.
    """
    _ = workspace.policy, workspace.actor.email  # Each raises if it is missing.
    if workspace.branches.policy_in_force(workspace.branches.tip(workspace.target)):
        return
    commands = []
    if not policy_at(workspace.repo, workspace.repo.commit("HEAD")):
        commands.append(Cure("git commit -m", "chore: add sessionkit"))
    if remote := remote_of(workspace):
        commands.append(Cure("git push", remote, f"HEAD:{workspace.target}"))
    raise SessionkitError(
        f"The policy has not landed on {workspace.target}, so the gate would check nothing. Land it first:",
        reduce(Cure.then, commands) if commands else delivery_command(workspace),
    )


def check_can_begin(workspace: Workspace) -> None:
    """Raise SessionkitError if other work is under way here: a stream, or one of git's operations."""
    stream = workspace.current
    if stream and not position(stream).is_finished:
        message = f"{stream.name} is under way here. Give new work another branch, or resume it:"
        raise SessionkitError(message, workspace.command)
    check_ready(workspace.repo)


def switch_to_branch_for(workspace: Workspace, request: str) -> str:
    """Switch to a new branch that is named after the request, and return its name."""
    with_random_suffix = stream_name(title_from(request))
    plain = with_random_suffix.rpartition("-")[0]
    taken = {name.partition("/")[0] for name in workspace.branches.names}  # Git refuses `a` beside `a/b`.
    branch = with_random_suffix if plain in taken or workspace.policy.protects(plain) else plain
    switch_to_new(workspace.repo, branch)
    return branch


def delivery_command(workspace: Workspace) -> Cure:
    """Return the command that pushes the branch or, where there is no remote, merges it here."""
    remote, branch = remote_of(workspace), str(workspace.branch)
    if remote is None:
        return Cure("git switch", workspace.target).then(Cure("git merge", branch))
    return Cure("git push -u", remote, branch)
