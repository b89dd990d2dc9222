"""Says who is reading a brief, which sessions they have open, and what they may validate."""

from functools import cached_property

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.freshness import may_validate
from sessionkit.discipline.stream import Session, Stream
from sessionkit.gate.evidence import commit_authors
from sessionkit.work.workspace import Workspace


class Reader:
    """The person or agent whom a brief is for. Unlike whoever writes records, they need no git identity.

    An *orchestrator* is the agent that the user talks to. It takes no role itself.
    """

    def __init__(self, workspace: Workspace, *, is_orchestrator: bool) -> None:
        self._workspace = workspace
        self.is_orchestrator = is_orchestrator
        self.is_agent = bool(workspace.actor.context)

    @cached_property
    def person(self) -> str:
        """The reader's email as the mailmap gives it. It is empty for a reader whom git does not know."""
        try:
            return self._workspace.person(self._workspace.actor.email)
        except SessionkitError:
            return ""

    def goes_by(self, *emails: str) -> bool:
        """Return whether any of these emails is the reader's."""
        return self.person in map(self._workspace.person, emails)

    def session_on(self, stream: Stream) -> Session | None:
        """Return the newest session that the reader has open on the stream, or None."""
        sessions = self._workspace.actor.sessions_on(stream) if self.person else []
        return sessions[-1] if sessions else None

    def may_validate(self, stream: Stream) -> bool:
        """Return whether the reader, in their present context, may validate the stream's claims."""
        return may_validate(self._facts, stream, self.person, self._workspace.actor.context)

    def may_ask_to_validate(self, stream: Stream, email: str) -> bool:
        """Return whether that person, in no agent's context, may validate the stream's claims."""
        return may_validate(self._facts, stream, email, None)

    @cached_property
    def _facts(self) -> Facts:
        """The facts as the gate would have them. On another branch, only the claims name the authors."""
        workspace = self._workspace
        facts = Facts(policy=workspace.policy, mailmap=workspace.mailmap, streams=workspace.streams)
        return replace(facts, authors=commit_authors(workspace.change, facts))
