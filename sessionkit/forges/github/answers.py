"""This module gives the Action's `command: gate` the forge's word, although its step holds no token.

The step before has the token. It judges once, which asks the forge, and saves the answers in a file. The step
that runs the project's commands then judges from that file alone.
"""

import json
import os
from pathlib import Path

from msgspec import convert, to_builtins
from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts, ForgeFacts
from sessionkit.discipline.handoffs import is_listed
from sessionkit.discipline.policy import Policy
from sessionkit.forges.api import Answer
from sessionkit.forges.github.checkout import this_remote
from sessionkit.forges.github.events import Event
from sessionkit.forges.github.queue import pulls_in_group
from sessionkit.forges.pull_requests import source_of, source_of_merged
from sessionkit.forges.remote import Remote
from sessionkit.gate.change import Change
from sessionkit.gate.judge import Source
from sessionkit.git.repository import Repository


def source_that_saves_answers(repo: Repository, event: Event) -> Source:
    """Return a source that asks the forge, and leaves its answers for the next step."""

    def source(change: Change, facts: Facts) -> Facts:
        if not _needs_the_forge(event, facts.policy):
            return _as_with_git_alone(event, facts)
        remote = this_remote(repo)
        try:
            return _source_for(remote, event)(change, facts)
        finally:
            _answers_file().write_text(json.dumps(to_builtins(remote.forge.api.answers)))

    _answers_file().unlink(missing_ok=True)
    return source


def source_from_saved_answers(repo: Repository, event: Event) -> Source:
    """Return a source that knows only the saved answers. It raises SessionkitError if it needs another."""

    def source(change: Change, facts: Facts) -> Facts:
        if not _needs_the_forge(event, facts.policy):
            return _as_with_git_alone(event, facts)
        remote = this_remote(repo)
        remote.forge.api.is_offline = True
        if _answers_file().exists():
            remote.forge.api.answers = convert(json.loads(_answers_file().read_text()), dict[str, Answer])
        return _source_for(remote, event)(change, facts)

    return source


def _needs_the_forge(event: Event, policy: Policy) -> bool:
    is_by_a_routine_bot = any(is_listed(event.author or "", routine.by) for routine in policy.routine)
    return policy.forge.reviews or event.is_from_a_fork or is_by_a_routine_bot


def _as_with_git_alone(event: Event, facts: Facts) -> Facts:
    """Return the facts as they are, except that no commit's author makes a pull request routine."""
    if not event.is_pull_request:
        return facts
    return replace(facts, forge=ForgeFacts(is_pull_request=True, routine=()))


def _source_for(remote: Remote, event: Event) -> Source:
    if event.name == "push":
        return source_of_merged(remote)
    if event.number is None:
        raise SessionkitError(f"The {event.name} event names no pull request.")
    if event.name == "merge_group":
        return source_of(remote, *pulls_in_group(remote, event.number, str(event.new)))
    pull = remote.forge.pull_request(event.number)
    if (pull.head, pull.target) != (event.new, event.branch):
        raise SessionkitError(
            f"{pull.url} has moved on since this run began. The run of its newest commit counts."
        )
    return source_of(remote, pull)


def _answers_file() -> Path:
    return Path(os.environ.get("RUNNER_TEMP", "."), "sessionkit-forge.json")
