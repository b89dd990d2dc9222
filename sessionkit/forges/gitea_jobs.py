"""This module finds what a job of Gitea's or Forgejo's Actions reported, which is only in the job's log.

A job's own status says that it passed, but not for which target or commands, and a fork's job may post
nothing. So the job ends its log with a line such as `sessionkit commands: Passed, tested with base 1a2b...`.
"""

import re
from typing import Any

from msgspec import Struct

from sessionkit.forges.api import PAGE_SIZE
from sessionkit.forges.forge import Forge, Status

_MOST_RUNS = 10  # Of the newest on one commit.


class _Run(Struct):
    id: int
    # Gitea and Forgejo have different names for each of these two.
    head_sha: str = ""
    commit_sha: str = ""
    path: str = ""
    workflow_id: str = ""


class _Job(Struct):
    id: int
    name: str
    status: str
    conclusion: str = ""  # Forgejo gives that as the status.
    head_sha: str = ""


def reports_in_logs(forge: Forge, commit: str, job: str, woken_by: int | None) -> list[Status]:
    """Return what `Forge.job_reports` does. Each report is dated as the job's own status is."""
    own_statuses = [status for status in forge.statuses(commit) if f"/ {job} (" in status.name]
    if not own_statuses:
        return []
    newest = max(own_statuses, key=lambda status: status.at)
    reports = []
    if newest.state == "pending" and not newest.text.startswith("Blocked"):  # That one waits to be allowed.
        reports.append(Status(job, "pending", text="", at=""))
    for run in _runs_on(forge, commit, job, woken_by):
        for row in _jobs_of(forge, run):
            outcome = row.conclusion or row.status
            if row.name == job and row.head_sha in ("", commit) and outcome in ("success", "failure"):
                text = _last_report(forge, row)
                reports.append(Status(job, outcome if text else "error", text, newest.at))
    if not reports and newest.state == "failure":
        reports.append(Status(job, "error", text="", at=newest.at))
    return reports


def _runs_on(forge: Forge, commit: str, job: str, woken_by: int | None) -> list[int]:
    """Return the ids of the runs that may have the job, oldest first.

    Gitea 1.25 lists runs only to the repository's owner. Then just the run that woke the judge is known.
    """
    path = f"{forge.path}/actions/runs"
    if forge.api.is_refused(path, 403, 404, head_sha=commit, **PAGE_SIZE):
        return [woken_by] if woken_by else []
    runs = next(forge.api.pages(path, list[_Run], "workflow_runs", head_sha=commit))
    file_name = job.replace(" ", "-")
    ids = [
        run.id
        for run in runs
        if commit in (run.head_sha, run.commit_sha)
        and (file_name in run.path + run.workflow_id or run.id == woken_by)
    ]
    return sorted(ids)[-_MOST_RUNS:]


def _jobs_of(forge: Forge, run: int) -> list[_Job]:
    path = f"{forge.path}/actions/runs/{run}/jobs"
    answer: Any = forge.api.get(path, object)
    listed = answer.get("jobs", {}) if isinstance(answer, dict) else answer  # Forgejo gives a bare list.
    return forge.api.typed(path, [] if listed is None else listed, list[_Job])


def _last_report(forge: Forge, job: _Job) -> str:
    """Return the text of the last such line in the job's log, or nothing. Commands print before it."""
    log = forge.api.find(f"{forge.path}/actions/jobs/{job.id}/logs", str, 404) or ""
    lines: list[str] = re.findall(rf"(?m)^\S+Z {re.escape(job.name)}: (.*?)\r?$", log)
    return lines[-1] if lines else ""
