"""Notices when an agent that has no session changes governed files, and tells it to claim them.

What was already unclaimed when the conversation began is the user's, and is not held against the agent.
"""

import hashlib
import os

from sessionkit.agents import memory
from sessionkit.agents.events import Event, Reply
from sessionkit.agents.identity import MODE_VARIABLE
from sessionkit.agents.messages import safe_to_record
from sessionkit.discipline.advice import CLAIM
from sessionkit.discipline.wording import some_of
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import content_mark, uncommitted_paths
from sessionkit.local.agents import KeyedFiles
from sessionkit.local.clone import Clone
from sessionkit.output.terminal import one_line
from sessionkit.work.workspace import Workspace

_MOST_PATHS_NAMED = 5


def remember_unclaimed_files(event: Event, repo: Repository) -> None:
    """Remember which files are unclaimed at the start of the event's conversation."""
    files = _unclaimed_files(Workspace(repo, None))
    KeyedFiles(repo, memory.UNCLAIMED).put(event.conversation, {"at_start": files})


def judge_stop_without_session(event: Event, clone: Clone) -> Reply:
    """Return an objection if the agent has left a governed file changed and unclaimed, once for each file.

    Where the policy only warns, the reply is a notice instead.
    """
    repo = Repository(clone.root)
    was_started_for_a_role = MODE_VARIABLE in os.environ
    if was_started_for_a_role or not repo.commit("HEAD") or repo.operation_in_progress():
        return Reply()
    workspace, store = Workspace(repo, None), KeyedFiles(clone, memory.UNCLAIMED)
    if workspace.policy.forge.reviews:  # A pull request will stand for the claims.
        return Reply()
    remembered = store.get(event.conversation) or {}
    at_start, already_told = remembered.get("at_start", {}), remembered.get("told", [])
    changed = [path for path, digest in _unclaimed_files(workspace).items() if at_start.get(path) != digest]
    store.put(event.conversation, {"at_start": at_start, "told": changed})
    if set(changed) <= set(already_told):
        return Reply()

    paths = some_of(changed, _MOST_PATHS_NAMED)
    message = safe_to_record(one_line(f"{paths} changed, and no claims describe that."))
    if workspace.policy.only_warns:
        return Reply(notice=f"sessionkit: {message}")
    advice = "If the work is finished, get `sessionkit done` to pass, commit it on a branch, and then:"
    way_out = "If it is unfinished, or not yours, tell the user so and stop."
    return Reply(objection=f"{message}\n{advice}\n  {CLAIM}\n{way_out}")


def _unclaimed_files(workspace: Workspace) -> dict[str, str]:
    """Return the governed files whose change no claims describe, each with a digest of its content."""
    repo = workspace.repo
    committed = [edit.path for edit in workspace.coverage_of(None).loose]
    uncommitted = [path for path in uncommitted_paths(repo, "all") if workspace.policy.governs(path)]
    return {path: _digest_of(repo, path) for path in (*committed, *uncommitted)}


def _digest_of(repo: Repository, path: str) -> str:
    try:
        return hashlib.sha256(content_mark(repo.file(path))).hexdigest()
    except OSError:  # It has been deleted, or cannot be read.
        return ""
