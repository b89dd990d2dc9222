"""The person who runs a command, and the agent context that they act through."""

from functools import cached_property

from sessionkit.discipline.ledger import Closing
from sessionkit.discipline.stream import Session, Stream
from sessionkit.gate.branch import Branch
from sessionkit.git.config import identity
from sessionkit.local.clone import Clone
from sessionkit.local.sessions import local_sessions


class Actor:
    def __init__(self, branch: Branch, context: str | None) -> None:
        self._branch = branch
        self.context = context

    @cached_property
    def email(self) -> str:
        """Raises SessionkitError where git does not know them."""
        return identity(self._branch.repo)

    def goes_by(self, email: str) -> bool:
        return self._branch.person(email) == self._branch.person(self.email)

    def sessions_on(self, stream: Stream) -> list[Session]:
        """Their open ones, likeliest last. Another agent context's is not theirs, even in their name."""
        mine = [
            session
            for session in sessions_here(self._branch.repo, stream)
            if any(map(self.goes_by, session.people))
            and (self.context is None or not session.contexts or self.context in session.contexts)
        ]
        return sorted(mine, key=lambda session: (session.opening.context == self.context, session.opening.at))


def sessions_here(clone: Clone, stream: Stream) -> list[Session]:
    """Anyone's that are open in this work tree. One that was taken over elsewhere may go on."""
    here = {local.id for local in local_sessions(clone)}
    return [
        session
        for session in stream.sessions
        if session.id in here and not any(isinstance(line, Closing) for line in session.lines)
    ]
