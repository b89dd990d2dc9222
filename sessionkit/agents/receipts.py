"""Writes *receipts*: ledger lines that say which model an agent ran on, and how many tokens it spent."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Literal

from sessionkit.agents import memory
from sessionkit.agents.events import Event, Subagent
from sessionkit.agents.identity import context_of_caller, context_of_event
from sessionkit.agents.messages import safe_to_record
from sessionkit.agents.sessions import end_session_left_open, sessions_of
from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.transcripts import TOKEN_KINDS, TokenCounts
from sessionkit.discipline.ledger import HEADLESS, Receipt, Tokens
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git.repository import Repository
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace

_UNKNOWN: Literal["unknown"] = "unknown"
_LONGEST_COMMISSION = 100_000  # Characters. A record may not pass 1 MiB.


def record_finished_subagent(event: Event, clone: Clone, subagent: Subagent) -> None:
    """Log a subagent's receipts, and end its session if it has left that open.

    They go to its own session, else to its parent's, else to the stream alone. With no stream there are none.
    """
    repo = Repository(clone.root)
    context, parent_context = context_of_event(clone, event), context_of_caller(clone, event.conversation)
    workspace = Workspace(repo, context)
    its_own = _newest_session_of(workspace.streams, context) if context != parent_context else None
    if its_own:
        stream, session = its_own
        _log_subagents_receipts(event, subagent, Changeset(workspace, stream), session)
        if session.is_open:
            with_the_receipts = Workspace(repo, context, stream=stream.name)
            end_session_left_open(with_the_receipts, session, why="Its subagent finished with no handoff.")
        return

    workspace.actor.context = parent_context
    if its_parents := _newest_session_of(workspace.streams, parent_context, only_open=True):
        stream, session = its_parents
        _log_subagents_receipts(event, subagent, Changeset(workspace, stream), session)
    elif workspace.current:
        _log_subagents_receipts(event, subagent, Changeset(workspace, workspace.current), None)


def log_receipts_of_role(
    workspace: Workspace, session: Session, tokens_by_model: dict[str, TokenCounts], chosen_model: str
) -> None:
    """Log the receipts of an agent that `run` started. `chosen_model` stands in where its log names none.

    They hold no commission: that was the brief, which the records can tell.
    """
    changeset = Changeset(workspace, workspace.stream)
    agent_type = HEADLESS + MODES[session.mode].role
    for model, tokens in _tokens_not_yet_reported(tokens_by_model, {}):
        receipt = Receipt(agent_type=agent_type, model=_name_to_record(model or chosen_model), tokens=tokens)
        changeset.log(receipt, session)
    changeset.keep_pending()


def _newest_session_of(
    streams: Sequence[Stream], context: str, *, only_open: bool = False
) -> tuple[Stream, Session] | None:
    candidates = [
        (stream, session)
        for stream in streams
        for session in sessions_of(stream, context)
        if session.is_open or not only_open
    ]
    candidates.sort(key=lambda candidate: candidate[1].opening.at)
    return candidates[-1] if candidates else None


def _log_subagents_receipts(
    event: Event, subagent: Subagent, changeset: Changeset, session: Session | None
) -> None:
    """Log a receipt for each model on which the subagent has spent tokens since it last stopped."""
    workspace = changeset.workspace
    transcript = TOOLS[event.tool].read_transcript(event)
    spent = transcript.tokens_by_model or {subagent.model: dict.fromkeys(TOKEN_KINDS)}
    reported = KeyedFiles(workspace.repo, memory.REPORTED)
    # Subagents that have no id cannot be told apart, so each is counted from nothing.
    reported_before = reported.get(event.caller) if event.subagent_id else None
    commission, digest = _commission_to_record(workspace.policy, transcript.commission or subagent.commission)
    for model, tokens in _tokens_not_yet_reported(spent, reported_before or {}):
        receipt = Receipt(
            agent_type=_name_to_record(subagent.type),
            model=_name_to_record(model),
            tokens=tokens,
            commission=commission,
            commission_digest=digest,
        )
        changeset.log(receipt, session)
    changeset.keep_pending()
    reported.put(event.caller, spent)


def _tokens_not_yet_reported(
    spent: dict[str, TokenCounts], reported: dict[str, TokenCounts]
) -> Iterator[tuple[str, Tokens]]:
    """Yield each model with its new tokens. A resumed subagent has one transcript for all of its runs."""
    for model, counts in spent.items():
        reported_counts = reported.get(model, {})
        if counts != reported_counts:
            increases = {
                kind: _increase(reported_counts.get(kind) or 0, counts[kind]) for kind in TOKEN_KINDS
            }
            yield model, Tokens(**increases)


def _increase(before: int, now: int | None) -> int | Literal["unknown"]:
    return _UNKNOWN if now is None or now < before else now - before


def _name_to_record(name: str) -> str:
    return safe_to_record(name) or _UNKNOWN


def _commission_to_record(policy: Policy, prompt: str) -> tuple[str | None, str | None]:
    """Return the text and the digest that a receipt keeps of a subagent's prompt. Either may be None."""
    text = safe_to_record(prompt)
    if not text.strip():
        return None, None
    # The redacted text is hashed, since a digest would let a weak password in the prompt be guessed.
    digest = hashlib.sha256(text.encode()).hexdigest()
    if policy.commissions == "digest":
        return None, digest
    if len(text) > _LONGEST_COMMISSION:
        text = f"{text[:_LONGEST_COMMISSION]}\n[{len(text) - _LONGEST_COMMISSION:,} more characters]"
    return text, digest
