"""Clears up after a `run` that was killed, so that the next one goes on from what its roles had written."""

import contextlib
import os

from sessionkit.agents.identity import is_spawned
from sessionkit.agents.launch import clear_up_after_kill
from sessionkit.agents.presence import Presence
from sessionkit.agents.sessions import open_sessions
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import MODES
from sessionkit.driver.checkouts import Checkout
from sessionkit.git.refs import HEADS
from sessionkit.git.repository import Repository
from sessionkit.local.clone import locate
from sessionkit.work.workspace import Workspace


def recover(home: Workspace) -> None:
    """End the processes and sessions that an earlier `run` left, and bring back its checkouts' records."""
    for checkout in Checkout.left_behind(home.repo):
        _recover_checkout(home, checkout)
    presence = Presence(home.repo)
    for workspace, session in open_sessions(home.repo, None):
        for context in session.contexts:
            if is_spawned(context) and presence.why_gone(context):
                clear_up_after_kill(home.repo, workspace.stream.name, context)


def _recover_checkout(home: Workspace, checkout: Checkout) -> None:
    """Bring back what was written in the checkout and discard it, unless it belongs to another branch."""
    if locate(checkout.root) and os.path.isdir(checkout.root):
        repo = Repository(checkout.root)
        branch = repo.branch()
        if branch == home.branch:
            with contextlib.suppress(Refused):  # The branch has gone another way since.
                _bring_back_roles(home, checkout, repo)
        elif branch and home.repo.commit(HEADS + branch):
            return  # It waits for a `run` on its own branch.
    checkout.discard()


def _bring_back_roles(home: Workspace, checkout: Checkout, repo: Repository) -> None:
    """Find the role that the checkout was made for by its session, which is the last of its stream."""
    for stream in Workspace(repo, None).streams:
        openings = stream.lines_of(Opening)
        if not openings:
            continue
        context, mode = openings[-1].context, openings[-1].mode
        if context and is_spawned(context) and mode and MODES[mode].read_only:
            clear_up_after_kill(repo, stream.name, context)
            checkout.bring_back(Workspace(repo, context, stream=stream.name), context, home.command)
