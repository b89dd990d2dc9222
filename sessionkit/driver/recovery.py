"""This module ends what a role leaves open, also after a `run` that was killed."""

import contextlib

from sessionkit.agents.identity import is_spawned
from sessionkit.agents.launch import end_processes_of
from sessionkit.agents.presence import Presence
from sessionkit.agents.sessions import sessions_of
from sessionkit.discipline.errors import Refused
from sessionkit.driver.branch import RunBranch
from sessionkit.driver.checkouts import Checkout
from sessionkit.driver.takings import Taking
from sessionkit.work.endings import end_abandoned_session


def recover(branch: RunBranch) -> None:
    """Take back the work in the checkouts that an earlier `run` left, and end its processes and sessions."""
    for checkout in Checkout.left_behind(branch.repo):
        loan = checkout.loan
        if loan and loan.branch != branch.name:
            continue  # It waits for a `run` on its own branch.
        if loan:
            end_processes_of(loan.context)
            if any(stream.name == loan.stream for stream in branch.visit().streams):
                with contextlib.suppress(
                    Refused
                ):  # The branch's records are broken, which the loop will say.
                    Taking(branch, checkout, loan).take_back()
        checkout.discard()
    presence = Presence(branch.repo)
    for stream in branch.visit().streams:
        contexts = {context for session in stream.sessions if session.is_open for context in session.contexts}
        for context in filter(is_spawned, contexts):
            if presence.why_gone(context):
                end_processes_of(context)
                end_open_sessions(branch, stream.name, context, "was killed")


def end_open_sessions(branch: RunBranch, stream: str, context: str, ending: str) -> None:
    """End the sessions that a role has left open. `ending` says how its process ended, after "it"."""
    for session in sessions_of(branch.visit(context, stream).stream, context):
        if session.is_open:
            why = f"Its process {ending}, and left no handoff."
            end_abandoned_session(branch.visit(context, stream), session, why)
