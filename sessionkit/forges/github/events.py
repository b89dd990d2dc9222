"""The event that started the workflow."""

import json
import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError

_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push")
QUEUE = "gh-readonly-queue"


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

    @property
    def branch(self) -> str | None:
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None

    @property
    def is_pull_request(self) -> bool:
        return self.name.startswith("pull_request")


def read_event(env: Mapping[str, str]) -> Event:
    name, path = env.get("GITHUB_EVENT_NAME"), env.get("GITHUB_EVENT_PATH")
    if not name or not path:
        raise SessionkitError(
            "This is not a GitHub Actions job. Anywhere else, run:", Cure("sessionkit gate")
        )
    if name not in _EVENTS:
        raise SessionkitError(
            f"A {name} event brings no change to judge. Run this step only on {', '.join(_EVENTS)}."
        )
    try:
        with open(path, "rb") as file:
            return _event(name, json.load(file))
    except KeyError as error:
        raise SessionkitError(f"The {name} event in {path} has no {error}.") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise SessionkitError(f"Could not read the {name} event in {path}: {error}") from error


def finished_run(env: Mapping[str, str]) -> tuple[str, str, str]:
    """Of a `workflow_run` event: the owner, the branch and the commit of the run's head."""
    try:
        with open(env.get("GITHUB_EVENT_PATH", ""), "rb") as file:
            run = json.load(file)["workflow_run"]
        return run["head_repository"]["owner"]["login"], run["head_branch"], _id(run["head_sha"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SessionkitError(
            "`command: status` is for a workflow_run event, after a pull request's run."
        ) from error


def queued_number(ref: str) -> int | None:
    """The pull request that a branch of a merge queue stands for."""
    found = re.search(rf"(?:^|/){QUEUE}/.+/pr-(\d+)(?:-[0-9a-f]+)?$", ref)
    return int(found[1]) if found else None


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
        number = queued_number(group.get("head_ref", ""))
        return Event(
            name=name, ref=group["base_ref"], old=old, new=new, number=number, default_branch=default
        )
    request = payload["pull_request"]
    return Event(
        name=name,
        ref=f"refs/heads/{request['base']['ref']}",
        new=_id(request["head"]["sha"]),
        # With no login, nobody is matched: a commit's email is whatever its author typed.
        author=(request.get("user") or {}).get("login") or "ghost",
        number=int(request.get("number") or payload["number"]) if "number" in request | payload else None,
        default_branch=default,
    )


def _id(value: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise ValueError(f"{value!r} is not a commit id")
    return value
