"""This module says who is running a command, and which of a stream's open sessions are theirs."""

from functools import cached_property

from sessionkit.discipline.ledger import Closing
from sessionkit.discipline.stream import Session, Stream
from sessionkit.gate.branch import Branch
from sessionkit.git.config import identity
from sessionkit.local.clone import Clone
from sessionkit.local.sessions import local_sessions


class Actor:
    """The person who runs a command. `context` names the agent context that they act through, if any."""

    def __init__(self, branch: Branch, context: str | None) -> None:
        self._branch = branch
        self.context = context

    @cached_property
    def email(self) -> str:
        """The email that git knows them by. Raises SessionkitError if git has none."""
        return identity(self._branch.repo)

    def goes_by(self, email: str) -> bool:
        """Return whether the email is theirs, according to the base's `.mailmap`."""
        return self._branch.person(email) == self._branch.person(self.email)

    def sessions_on(self, stream: Stream) -> list[Session]:
        """Return their sessions that are open in this work tree, with the one they likeliest mean last.

        That is the newest one that their own agent context opened, or else the newest of all.
        """
        sessions = [session for session in sessions_here(self._branch.repo, stream) if self._is_in(session)]
        return sorted(
            sessions, key=lambda session: (session.opening.context == self.context, session.opening.at)
        )

    def _is_in(self, session: Session) -> bool:
        """Return whether the session is theirs. Another agent context's is not, even in their name."""
        if not any(map(self.goes_by, session.people)):
            return False
        return self.context is None or not session.contexts or self.context in session.contexts


def sessions_here(clone: Clone, stream: Stream) -> list[Session]:
    """Return the stream's sessions that are open in this work tree, whoever opened them.

    A session that someone has taken over elsewhere is among them, since it may still go on here.
    """
    marked_open = {mark.id for mark in local_sessions(clone)}
    return [
        session
        for session in stream.sessions
        if session.id in marked_open and not any(isinstance(line, Closing) for line in session.lines)
    ]
