"""The event that started the workflow."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.github.queue import entry_of

T = TypeVar("T")
_WAKING = ("workflow_run", "issue_comment", "schedule", "workflow_dispatch")
_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push")


class Event(Struct, frozen=True, kw_only=True):
    """A request to move `ref` so that it holds `new`. None stands for a ref that does not exist."""

    name: str
    ref: str
    new: str | None
    old: str | None = None  # Unknown for a pull request, whose `base.sha` can lag behind the branch.
    author: str | None = None  # The login of a pull request's author.
    number: int | None = None  # Of the pull request, or of the last one in a merge group.
    default_branch: str | None = None
    is_forced: bool = False
    is_from_a_fork: bool = False
    stack_base: str | None = None  # Where a pull request lands that is part of one of GitHub's own stacks.

    @property
    def branch(self) -> str | None:
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None

    @property
    def is_pull_request(self) -> bool:
        return self.name.startswith("pull_request")


class Wake(Struct, frozen=True):
    """What the judge was woken for: one pull request, those at one commit, or with neither, everything."""

    default_branch: str | None
    number: int | None = None
    head: str | None = None
    owner: str = ""  # Of the repository that holds `branch`.
    branch: str = ""
    is_a_merge_group: bool = False


def read_event(env: Mapping[str, str]) -> Event:
    """Return the change that the event brings. Raises SessionkitError if it brings none."""
    name = env.get("GITHUB_EVENT_NAME")
    if name and name not in _EVENTS:
        raise SessionkitError(
            f"A {name} event brings no change to judge. Run this step only on {', '.join(_EVENTS)}."
        )
    return _read(env, _event)


def read_wake(env: Mapping[str, str]) -> Wake:
    """Raises SessionkitError for an event whose workflow, and so whose judge, comes from a pull request."""
    name = env.get("GITHUB_EVENT_NAME")
    if name and name not in _WAKING:
        raise SessionkitError(f"Run `command: status` only on {', '.join(_WAKING)}, and not on {name}.")
    return _read(env, _wake)


def _read(env: Mapping[str, str], parse: Callable[[str, dict[str, Any]], T]) -> T:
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


def _wake(name: str, payload: dict[str, Any]) -> Wake:
    default = (payload.get("repository") or {}).get("default_branch")
    if name == "issue_comment":
        return Wake(default, number=int(payload["issue"]["number"]))
    if name != "workflow_run":
        return Wake(default)
    run = payload["workflow_run"]
    return Wake(
        default,
        head=_id(run["head_sha"]),
        owner=((run.get("head_repository") or {}).get("owner") or {}).get("login", ""),
        branch=run["head_branch"] or "",
        is_a_merge_group=run["event"] == "merge_group",
    )


def _event(name: str, payload: dict[str, Any]) -> Event:
    default = (payload.get("repository") or {}).get("default_branch")
    if name == "push":
        old, new = (None if set(payload[end]) == {"0"} else _id(payload[end]) for end in ("before", "after"))
        return Event(
            name=name,
            ref=payload["ref"],
            old=old,
            new=new,
            default_branch=default,
            is_forced=bool(payload.get("forced")),
        )
    if name == "merge_group":
        group = payload["merge_group"]
        old, new = _id(group["base_sha"]), _id(group["head_sha"])
        entry = entry_of(group.get("head_ref", ""))
        number = entry.number if entry else None
        return Event(
            name=name, ref=group["base_ref"], old=old, new=new, number=number, default_branch=default
        )
    request = payload["pull_request"]
    return Event(
        name=name,
        ref=f"refs/heads/{request['base']['ref']}",
        new=_id(request["head"]["sha"]),
        author=(request.get("user") or {}).get("login") or "ghost",
        number=int(request.get("number") or payload["number"]) if "number" in request | payload else None,
        default_branch=default,
        is_from_a_fork=_repository_of(request["head"]) != _repository_of(request["base"]),
        stack_base=request["stack"]["base"]["ref"] if request.get("stack") else None,
    )


def _repository_of(side: dict[str, Any]) -> str | None:
    return side["repo"]["full_name"] if side.get("repo") else None


def _id(value: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise ValueError(f"{value!r} is not a commit id")
    return value
