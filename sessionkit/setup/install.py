"""`install` and `uninstall` for one clone or server: git's hooks, and the other things that go with them."""

from sessionkit.agents import install as agents
from sessionkit.git.repository import Repository
from sessionkit.hooks import lfs
from sessionkit.hooks.install import InstalledHook, install_hooks, uninstall_hooks
from sessionkit.hooks.routes import route_of
from sessionkit.hooks.scripts import events_of
from sessionkit.local.turns import discard_all
from sessionkit.setup.schema_copies import remove_schema_copies, write_schema_copies
from sessionkit.store.branches import Branches
from sessionkit.store.policy import policy_in_work_tree


def install(repo: Repository) -> tuple[list[InstalledHook], list[str]]:
    """Install git's hooks, and copy the schemas for editors if the work tree has a policy.

    Returns the hooks, and any notes for the user on what is left to do.
    """
    hooks = install_hooks(repo)
    notes = [f"Commit {hook.edited_file}, which now calls it." for hook in hooks if hook.edited_file]
    if not repo.is_bare and policy_in_work_tree(repo) is not None:
        write_schema_copies(repo)
    elif Branches(repo).policy_in_force() is None:
        advice = "In a clone, write one and push it" if repo.is_bare else "Write one"
        notes.append(f"Nothing is judged until there is a policy. {advice}:\n  sessionkit init")
    return hooks, notes


def uninstall(repo: Repository, *, only_agent: str | None, only_server: bool) -> tuple[list[str], list[str]]:
    """Remove git's hooks, the coding agents' hooks, the schemas' copies and the checkout kept for checkers.

    `only_agent` limits that to the hooks of the agent with that name, and `only_server` to a bare repository.
    Returns the events whose git hook was removed, and notes for the user on everything else.
    """
    if only_agent:
        return [], agents.uninstall(repo, only_agent)
    if only_server and not repo.is_bare:
        return [], []
    notes = [] if only_server else agents.uninstall(repo, None)
    if not repo.is_bare and lfs.needs_our_upload(repo):
        notes.append(
            "sessionkit's hook also uploaded Git LFS objects. Before you push again, run: git lfs update"
        )
    removed_events = uninstall_hooks(repo)
    remove_schema_copies(repo)
    discard_all(repo, "spare")
    for event in events_of(repo):
        if route := route_of(repo, event):
            notes.append(
                f"The {event} hook still runs {route.value}. "
                "That is in the project's files, for you to take out."
            )
    return removed_events, notes
