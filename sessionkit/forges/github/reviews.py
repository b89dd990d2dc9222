"""The forge's part in the Action's verdict. One step asks, with the token. The next has its answers."""

import json
import os
from pathlib import Path

from msgspec import convert, to_builtins

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.forges.addresses import repository_at
from sessionkit.forges.api import Answer
from sessionkit.forges.forge import Forge
from sessionkit.forges.github.checkout import remote_of
from sessionkit.forges.github.events import Event, queued_number
from sessionkit.forges.pull_requests import PullRequests
from sessionkit.gate.change import Change
from sessionkit.gate.judge import Source
from sessionkit.git.history import commit_ids
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches


def asking(repo: Repository, event: Event) -> Source:
    def source(change: Change, facts: Facts) -> Facts:
        forge = this_repository()
        try:
            return _source(repo, event, forge)(change, facts)
        finally:
            _answers().write_text(json.dumps(to_builtins(forge.api.answers)))

    _answers().unlink(missing_ok=True)
    return source


def as_answered(repo: Repository, event: Event) -> Source:
    def source(change: Change, facts: Facts) -> Facts:
        forge = this_repository()
        forge.api.is_offline = True
        if _answers().exists():
            forge.api.answers = convert(json.loads(_answers().read_text()), dict[str, Answer])
        return _source(repo, event, forge)(change, facts)

    return source


def this_repository() -> Forge:
    server, name = (os.environ.get(f"GITHUB_{each}", "") for each in ("SERVER_URL", "REPOSITORY"))
    return repository_at(f"{server.rstrip('/')}/{name}")


def _source(repo: Repository, event: Event, forge: Forge) -> Source:
    pulls = PullRequests(repo, forge, remote_of(repo))
    if event.name == "push":
        return pulls.source()
    if event.number is None:
        raise SessionkitError(f"The {event.name} event names no pull request.")
    pull = forge.pull_request(event.number)
    if event.is_pull_request and (pull.head, pull.target) != (event.new, event.branch):
        raise SessionkitError(
            f"{pull.url} has moved on since this run began. The run of its newest commit counts."
        )
    group = commit_ids(repo, [str(event.new)], filter(None, [Branches(repo).shared_tip(pull.target)]))
    queued = (queued_number(ref.name) for ref in Branches(repo).refs if ref.commit in group)
    earlier = sorted(set(filter(None, queued)) - {pull.number}) if event.name == "merge_group" else []
    return pulls.source(*map(forge.pull_request, earlier), pull)


def _answers() -> Path:
    return Path(os.environ.get("RUNNER_TEMP", "."), "sessionkit-forge.json")
