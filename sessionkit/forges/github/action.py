"""The Action's two steps. Each returns its exit status."""

import contextlib
import os
import sys
import traceback

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.github import runner
from sessionkit.forges.github.checkout import as_before, credentials, fetch_for, update_for
from sessionkit.forges.github.events import Event, read_event
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.git.trees import first_changed_line, first_different_line
from sessionkit.output.annotations import annotation, annotations
from sessionkit.output.progress import progress_on
from sessionkit.output.sarif import sarif
from sessionkit.output.summary import failure_summary, headline, summary
from sessionkit.output.terminal import one_line, visible
from sessionkit.output.verdict import verdict_data, verdict_text
from sessionkit.store.branches import Branches

_MOST_PROBLEMS = 50  # A job shows no more annotations than this.


def fetch_step() -> int:
    """It runs none of the project's commands, and leaves every failure for the next step to report."""
    server, token = os.environ.get("GITHUB_SERVER_URL", ""), os.environ.get("SESSIONKIT_TOKEN", "")
    with runner.plain_log(), credentials(server, token), contextlib.suppress(Exception):
        repo, event = _checkout(), read_event(os.environ)
        for complaint in fetch_for(repo, event):
            print(visible(complaint))
        # Deep history and a partial clone's files are fetched only when they are read, so read them now.
        with as_before(repo, event):
            if update := update_for(repo, event):
                judge(repo, update, commands="none", actor=event.author)
    return 0


def judge_step() -> int:
    try:
        repo, event = _checkout(), read_event(os.environ)
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    with as_before(repo, event):
        try:
            update = update_for(repo, event)
            return _report(_verdict(repo, event, update), event) if update else _nothing_to_judge()
        except SessionkitError as error:
            return _could_not_run(error, is_enforced=_is_enforced(repo, event))
        except Exception as bug:
            with runner.plain_log():
                print(visible(traceback.format_exc()))
            message = f"sessionkit hit a bug ({type(bug).__name__}). Please report it, with this step's log."
            return _could_not_run(SessionkitError(message), is_enforced=_is_enforced(repo, event))


def with_lines(repo: Repository, verdict: Verdict, base: str, head: str) -> Verdict:
    """Each gets the first line of the edit that it is about, as `head` numbers it."""
    changed = set(verdict.facts.changed)
    unplaced = [each for each in verdict.problems if each.path in changed and not each.line]
    lines = {each: _line_of(repo, verdict, each, base, head) for each in unplaced[:_MOST_PROBLEMS]}
    placed = (replace(each, line=lines.get(each, each.line)) for each in verdict.problems)
    return replace(verdict, problems=tuple(placed))


def _checkout() -> Repository:
    try:
        return Repository()
    except SessionkitError as error:
        if error.fix is None:
            raise
        message = (
            f"{os.getcwd()} is not a git checkout. Run actions/checkout first, on a runner that has git."
        )
        raise SessionkitError(message) from error


def _verdict(repo: Repository, event: Event, update: Update) -> Verdict:
    with runner.plain_log(), runner.files_withheld():
        verdict = judge(
            repo,
            update,
            # That event holds the repository's secrets, and the commands come from a stranger's branch.
            commands="none" if event.name == "pull_request_target" else "all",
            actor=event.author,
            progress=progress_on(sys.stdout),
        )
    return with_lines(repo, verdict, update.base, event.new) if update.base and event.new else verdict


def _report(verdict: Verdict, event: Event) -> int:
    action = f"{'Push to' if event.name == 'push' else 'Merge into'} {event.branch or event.ref}"
    with runner.plain_log():
        print(one_line(headline(verdict)), verdict_text(verdict, action, sys.stdout), sep="\n\n")
    print(annotations(verdict))
    runner.add_summary(summary(verdict))
    runner.set_outputs(
        verdict="pass" if verdict.passes else "refuse",
        json=runner.saved({"format": 1, **verdict_data(verdict)}, ".json"),
        sarif=runner.saved(sarif(verdict), ".sarif"),
    )
    return 0 if verdict.passes else 1


def _nothing_to_judge() -> int:
    print("This push brings nothing to judge.")
    runner.add_summary("## ✅ Passed: this push brings nothing to judge\n")
    runner.set_outputs(verdict="pass")
    return 0


def _could_not_run(error: SessionkitError, *, is_enforced: bool) -> int:
    message = f"{error.message}\n  {error.fix}" if error.fix else error.message
    print(annotation("error" if is_enforced else "warning", message, title="The gate could not run"))
    runner.add_summary(failure_summary(error))
    runner.set_outputs(verdict="error")
    return 2 if is_enforced else 0


def _is_enforced(repo: Repository, event: Event) -> bool:
    """Only a policy that the change cannot have written may say that it is not."""
    with contextlib.suppress(SessionkitError):
        branches = Branches(repo)
        names = filter(None, (event.branch if event.name != "push" else None, event.default_branch))
        found = branches.policy_of(*map(branches.shared_tip, names))
        return not (found and found.policy.only_warns)
    return True


def _line_of(repo: Repository, verdict: Verdict, problem: Problem, base: str, head: str) -> int | None:
    path = problem.path or ""
    if problem.rule != "stale-validation":
        return first_changed_line(repo, base, head, path)
    # Only what came after the validation, and only if the trial merge left the file as the head has it.
    edit = next((each for each in verdict.facts.coverage.loose if each.path == path), None)
    if not edit or not is_regular_file(edit.old) or repo.object_id(f"{head}:{path}") != object_id(edit.new):
        return None
    return first_different_line(repo, object_id(edit.old), object_id(edit.new))
