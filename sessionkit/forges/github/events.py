"""This module reads the event that started a GitHub workflow, from the file that the runner names.

The steps that judge one change get an `Event`. The judge, which sets statuses, gets a `WakeUp`.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.forge import DELETED_USER
from sessionkit.forges.github.queue import queue_entry_of

T = TypeVar("T")
Payload = dict[str, Any]
_EVENTS_WITH_A_CHANGE = ("pull_request", "pull_request_target", "merge_group", "push")
_EVENTS_FOR_THE_JUDGE = ("workflow_run", "issue_comment", "schedule", "workflow_dispatch")
_RUNS_FOR_A_COMMENT = ("issue_comment", "pull_request_comment")  # The second is Gitea's word.


class Event(Struct, frozen=True, kw_only=True):
    """A request to move `ref` from `old` so that it holds `new`. None means that the ref is absent."""

    name: str
    ref: str
    new: str | None
    old: str | None = None  # It is unknown for a pull request, whose `base.sha` can lag behind the branch.
    author: str | None = None  # The login of a pull request's author.
    number: int | None = None  # The pull request's number, or that of the last one in a merge group.
    default_branch: str | None = None
    is_forced: bool = False
    is_from_a_fork: bool = False
    stack_base: str | None = None  # Where a pull request lands that is part of one of GitHub's own stacks.

    @property
    def branch(self) -> str | None:
        """The name of the branch that `ref` is, or None for a tag."""
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None

    @property
    def is_pull_request(self) -> bool:
        return self.name.startswith("pull_request")


class WakeUp(Struct, frozen=True):
    """What the judge was started for: one pull request, those at one commit, or with neither, everything."""

    default_branch: str | None
    number: int | None = None
    head: str | None = None
    owner: str = ""  # The owner of the repository that holds `branch`.
    branch: str = ""  # The branch whose tip was `head`.
    is_a_merge_group: bool = False
    run: int | None = None  # The id of the run whose end has woken the judge.


def read_event(env: Mapping[str, str]) -> Event:
    """Return the change that the event brings. Raises SessionkitError if it brings none."""
    name = env.get("GITHUB_EVENT_NAME")
    if name and name not in _EVENTS_WITH_A_CHANGE:
        raise SessionkitError(
            f"A {name} event brings no change to judge. "
            f"Run this step only on {', '.join(_EVENTS_WITH_A_CHANGE)}."
        )
    return _read(env, _event_from)


def read_wake_up(env: Mapping[str, str]) -> WakeUp:
    """Return what the judge is to look at.

    Raises SessionkitError for an event whose workflow, and so whose judge, could come from a pull request.
    """
    name = env.get("GITHUB_EVENT_NAME")
    if name and name not in _EVENTS_FOR_THE_JUDGE:
        raise SessionkitError(
            f"Run `command: status` only on {', '.join(_EVENTS_FOR_THE_JUDGE)}, and not on {name}."
        )
    return _read(env, _wake_up_from)


def _read(env: Mapping[str, str], parse: Callable[[str, Payload], T]) -> T:
    name, path = env.get("GITHUB_EVENT_NAME"), env.get("GITHUB_EVENT_PATH")
    if not name or not path:
        raise SessionkitError(
            "This is not a GitHub Actions job. Anywhere else, run:", Cure("sessionkit gate")
        )
    try:
        with open(path, "rb") as file:
            return parse(name, json.load(file))
    except KeyError as error:
        raise SessionkitError(f"The {name} event in {path} has no {error}.") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise SessionkitError(f"Could not read the {name} event in {path}: {error}") from error


def _wake_up_from(name: str, payload: Payload) -> WakeUp:
    default_branch = _default_branch(payload)
    if name == "issue_comment":
        return WakeUp(default_branch, number=int(payload["issue"]["number"]))
    if name != "workflow_run":
        return WakeUp(default_branch)
    run = payload["workflow_run"]
    if run["event"] in _RUNS_FOR_A_COMMENT:  # Such a run names neither a pull request nor its commit.
        return WakeUp(default_branch)
    owner = _optional(_optional(run, "head_repository"), "owner")
    return WakeUp(
        default_branch,
        head=_commit_id(run["head_sha"]),
        owner=owner.get("login", ""),
        branch=run.get("head_branch") or "",
        is_a_merge_group=run["event"] == "merge_group",
        run=int(run["id"]) if "id" in run else None,
    )


def _event_from(name: str, payload: Payload) -> Event:
    default_branch = _default_branch(payload)
    if name == "push":
        return Event(
            name=name,
            old=_pushed_commit(payload["before"]),
            new=_pushed_commit(payload["after"]),
            ref=payload["ref"],
            default_branch=default_branch,
            is_forced=bool(payload.get("forced")),
        )
    if name == "merge_group":
        group = payload["merge_group"]
        entry = queue_entry_of(group.get("head_ref", ""))
        return Event(
            name=name,
            old=_commit_id(group["base_sha"]),
            new=_commit_id(group["head_sha"]),
            ref=group["base_ref"],
            number=entry.number if entry else None,
            default_branch=default_branch,
        )
    pull = payload["pull_request"]
    has_a_number = "number" in pull or "number" in payload
    return Event(
        name=name,
        ref=f"refs/heads/{pull['base']['ref']}",
        new=_commit_id(pull["head"]["sha"]),
        author=_optional(pull, "user").get("login") or DELETED_USER,
        number=int(pull.get("number") or payload["number"]) if has_a_number else None,
        default_branch=default_branch,
        is_from_a_fork=_repository_of(pull["head"]) != _repository_of(pull["base"]),
        stack_base=pull["stack"]["base"]["ref"] if pull.get("stack") else None,
    )


def _optional(payload: Payload, key: str) -> Payload:
    """Return the object under the key, or an empty one if it is missing or null."""
    return payload.get(key) or {}


def _default_branch(payload: Payload) -> str | None:
    return _optional(payload, "repository").get("default_branch")


def _repository_of(head_or_base: Payload) -> str | None:
    return head_or_base["repo"]["full_name"] if head_or_base.get("repo") else None


def _pushed_commit(value: str) -> str | None:
    """Return one end of a push. It is all zeros where the ref did not exist, or no longer does."""
    return None if set(value) == {"0"} else _commit_id(value)


def _commit_id(value: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise ValueError(f"{value!r} is not a commit id")
    return value
