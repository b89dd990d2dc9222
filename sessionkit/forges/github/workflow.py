"""This module writes the three workflows of `init --github` and `init --gitea`.

*Commands* runs a pull request's code, with no secrets. The *witness* does nothing, but its run wakes the
third. The *judge* comes from the default branch, sets the status, and records what has been merged. Their
texts are in `github_workflow.py` and `gitea_workflow.py`.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.owners import Dialect
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github import gitea_workflow, github_workflow
from sessionkit.forges.github.source import GITHUBS_HOME, chosen_action, vendor, vendored_in
from sessionkit.forges.github.superseded import is_as_written, older_workflows
from sessionkit.forges.github.toolchains import CHECKOUT, as_steps_of_a_job, job_steps
from sessionkit.git.repository import Repository

_ON_GITHUB = "https://github.com/"  # Elsewhere, a bare OWNER/REPO may mean one on that server.


class Workflows(NamedTuple):
    """The paths of the three workflows."""

    commands: str
    witness: str
    judge: str


class Installed(NamedTuple):
    """What `write_workflows` did."""

    home: str  # The forge's folder, such as .github.
    paths: list[str]  # These were written or removed, and are for the caller to stage.
    notes: list[str]  # These are lines for the user.

    @property
    def has_new_workflows(self) -> bool:
        return any(path in self.paths for path in workflows_in(self.home))


def workflows_in(home: str) -> Workflows:
    """Return the paths that the workflows have in a forge's folder."""
    return Workflows(*(f"{home}/workflows/sessionkit-{name}.yml" for name in Workflows._fields))


def write_workflows(
    repo: Repository, policy: Policy, action: str | None = None, forge: Dialect = "github"
) -> Installed:
    """Write the workflows that are missing, and remove those of an older release that nobody has edited.

    A vendored Action is brought up to date. `action` is OWNER/REPO@REF or `vendored`. Raises SessionkitError
    when it is neither, or when a write fails.
    """
    root = Path(repo.root)
    home = GITHUBS_HOME if forge == "github" else gitea_workflow.home_of_workflows(root)
    uses = chosen_action(_action_in_use(root, home) if action is None else action, home)
    try:
        installed = _write_missing(root, home, workflow_texts(root, policy, uses, forge, home), uses)
        _remove_older(root, policy, installed)
    except OSError as error:
        raise SessionkitError(f"Could not write {error.filename}: {error.strerror}.") from error
    if installed.has_new_workflows:
        texts = github_workflow if forge == "github" else gitea_workflow
        installed.notes.extend(texts.notes_on_settings(policy))
        if not policy.only_warns and not policy.forge.reviews:
            installed.notes.append(
                "Open pull requests will turn red until each has a validated stream. "
                "To roll out without blocking anyone, put `enforce: warn` in the policy."
            )
    if not policy.forge.reviews:
        installed.notes.append("For an Approve to count, add `forge: {reviews: true}` to the policy.")
    return installed


def workflow_texts(
    root: Path, policy: Policy, uses: str, forge: Dialect = "github", home: str = GITHUBS_HOME
) -> dict[str, str]:
    """Return the text of each workflow by its path. `uses` is where they get the Action."""
    texts = github_workflow if forge == "github" else gitea_workflow
    if forge != "github" and not uses.startswith("./"):
        uses = _ON_GITHUB + uses
    steps = [*job_steps(root, policy), f"- uses: {uses}\n  with:\n    command: commands\n"]
    paths = workflows_in(home)
    return {
        paths.commands: texts.COMMANDS_TEXT.format(steps=as_steps_of_a_job(steps)),
        paths.witness: texts.WITNESS_TEXT,
        paths.judge: texts.JUDGE_TEXT.format(push=_push_trigger(policy), checkout=CHECKOUT, uses=uses),
    }


def missing_workflows(root: Path, home: str) -> list[str]:
    """Return the paths of those of the three workflows that the repository lacks."""
    return [path for path in workflows_in(home) if not (root / path).exists()]


def _action_in_use(root: Path, home: str) -> str | None:
    """Return the Action of the workflows that are there. A published one of an older release will not do."""
    texts = "".join(_text_or_empty(root / path) for path in workflows_in(home))
    older_texts = "".join(_text_or_empty(root / path) for path in older_workflows(root))
    if f"./{vendored_in(home)}" in texts + older_texts:
        return "vendored"
    action = rf"(?:{re.escape(_ON_GITHUB)})?([\w.-]+/[\w./-]+@[\w./+-]+)"
    step_with_a_command = re.search(rf"uses: *{action}.*\n +with:\n +command:", texts)
    return step_with_a_command[1] if step_with_a_command else None


def _write_missing(root: Path, home: str, texts: dict[str, str], uses: str) -> Installed:
    missing, workflows = missing_workflows(root, home), workflows_in(home)
    copied = vendor(root, home) if uses.startswith("./") else []
    for path in missing:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(texts[path].encode())
    notes = [f"Wrote {path}." if path in missing else f"Kept {path} as it is." for path in workflows]
    if copied:
        notes.append(f"Their Action is a copy of this sessionkit, in {vendored_in(home)}.")
    for path in (workflows.commands, workflows.judge):
        if uses not in _text_or_empty(root / path):
            notes.append(f"To change the Action in {path}, make it `uses: {uses}`.")
    return Installed(home, [*missing, *copied], notes)


def _remove_older(root: Path, policy: Policy, installed: Installed) -> None:
    """Remove an older release's workflows that nobody has edited, and add to `installed` what was done."""
    older = older_workflows(root)
    for path in older:
        if is_as_written(root, policy, path):
            (root / path).unlink()
            installed.paths.append(path)
            installed.notes.append(f"Removed {path}, which these replace.")
        else:
            installed.notes.append(
                f"Kept {path}, since it was edited. These replace it: move your edits over, and delete it."
            )
    if older:
        installed.notes.append(
            "The judge runs only from the default branch, so it cannot pass the pull request that brings it. "
            "An administrator has to merge that one."
        )


def _push_trigger(policy: Policy) -> str:
    """Return the YAML that starts the judge's workflow on a push to a protected branch."""
    branches = json.dumps([_branch_filter(pattern) for pattern in policy.protect], ensure_ascii=False)
    return f"  push:\n    branches: {branches}\n" if policy.protect else ""


def _branch_filter(pattern: str) -> str:
    """Return a filter for at least the pattern's branches.

    To GitHub, `*` stops at a slash, and `?`, `+` and `!` have other meanings.
    """
    return re.sub(r"(?:\[[^\]]+\]|[*?+!\[\]])+", "**", pattern)


def _text_or_empty(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
