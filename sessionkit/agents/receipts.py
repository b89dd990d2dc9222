"""A subagent has finished: its line in the ledger."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from sessionkit.agents import identity
from sessionkit.agents.events import Event, Subagent
from sessionkit.agents.identity import context_of
from sessionkit.agents.reports import for_the_record
from sessionkit.agents.sessions import OpenSession, cushion
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.base import TOKEN_KINDS, Account, Counts
from sessionkit.discipline.ledger import HEADLESS, Receipt, Tokens
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.repository import Repository
from sessionkit.local.agents import Shelf
from sessionkit.local.clone import Clone
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace

_UNKNOWN: Literal["unknown"] = "unknown"
_LONGEST_COMMISSION = 100_000  # Characters. A record may not pass 1 MiB.


def settle(event: Event, clone: Clone, subagent: Subagent) -> None:
    """The receipt goes to the subagent's own session, else to its parent's, else to the stream alone."""
    repo = Repository(clone.root)
    own, parent = identity.context(clone, event), context_of(clone, event.session)
    workspace = Workspace(repo, own)
    stream, session = _session_of(workspace.streams, own) if own != parent else (None, None)
    if session is None:
        workspace.actor.context = parent
        stream, session = _session_of(workspace.streams, parent, only_open=True)
    stream = stream or workspace.current
    if stream is None:
        return
    account = TOOLS[event.tool].account(event)
    reported = Shelf(clone, "reported")
    earlier = (reported.get(event.caller) if event.subagent_id else None) or {}
    spent = account.by_model or {subagent.model: dict.fromkeys(TOKEN_KINDS)}
    kept = _commission(workspace.policy, account.commission or subagent.commission)
    changeset = Changeset(workspace, stream)
    for model, tokens in _not_yet_reported(spent, earlier):
        kind, model = for_the_record(subagent.type) or _UNKNOWN, for_the_record(model) or _UNKNOWN
        changeset.log(Receipt(agent_type=kind, model=model, tokens=tokens, **kept), session)
    changeset.keep_pending()
    reported.put(event.caller, spent)
    if session and session.is_open and workspace.actor.context != parent:
        cushion(
            OpenSession(Workspace(repo, own, stream=stream.name), session),
            "Its subagent finished with no handoff.",
        )


def log_run(workspace: Workspace, session: Session, account: Account, model: str) -> None:
    """For an agent that `run` started. Its commission was the brief, which the records can tell."""
    changeset, kind = Changeset(workspace, workspace.stream), HEADLESS + MODES[session.mode].role
    for name, tokens in _not_yet_reported(account.by_model, {}):
        changeset.log(
            Receipt(agent_type=kind, model=for_the_record(name or model) or _UNKNOWN, tokens=tokens), session
        )
    changeset.keep_pending()


def _session_of(
    streams: Sequence[Stream], context: str, *, only_open: bool = False
) -> tuple[Stream | None, Session | None]:
    joined = [
        (stream, session)
        for stream in streams
        for session in stream.sessions
        if context in session.contexts and (session.is_open or not only_open)
    ]
    return max(reversed(joined), key=lambda pair: pair[1].opening.at, default=(None, None))


def _not_yet_reported(spent: dict[str, Counts], earlier: dict[str, Counts]) -> Iterator[tuple[str, Tokens]]:
    """A subagent that is resumed stops again, with one transcript for both runs."""
    for model, counts in spent.items():
        before = earlier.get(model, {})
        if counts != before:
            more = {kind: _since(before.get(kind), counts[kind]) for kind in TOKEN_KINDS}
            yield model, Tokens(**more)


def _since(before: int | None, now: int | None) -> int | Literal["unknown"]:
    return _UNKNOWN if now is None or now < (before or 0) else now - (before or 0)


def _commission(policy: Policy, prompt: str) -> dict[str, Any]:
    text = for_the_record(prompt)
    if not text.strip():
        return {}
    # Of the redacted text: a digest would let a weak password in it be guessed.
    digest = {"commission_digest": hashlib.sha256(text.encode()).hexdigest()}
    if len(text) > _LONGEST_COMMISSION:
        text = f"{text[:_LONGEST_COMMISSION]}\n[{len(text) - _LONGEST_COMMISSION:,} more characters]"
    return digest if policy.commissions == "digest" else {"commission": text, **digest}
