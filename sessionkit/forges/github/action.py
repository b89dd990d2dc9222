"""The Action's steps. Each returns its exit status."""

import contextlib
import os
import sys
import traceback
from collections.abc import Callable

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings, Work
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.api import credentials
from sessionkit.forges.github import runner
from sessionkit.forges.github.checkout import as_before, fetch_for, remote_of, update_for
from sessionkit.forges.github.events import Event, finished_run, read_event
from sessionkit.forges.github.forge import GitHub
from sessionkit.forges.github.reviews import as_answered, asking, this_repository
from sessionkit.forges.pull_requests import PullRequests
from sessionkit.forges.records_branch import record_missed
from sessionkit.forges.statuses import judge_pull_request
from sessionkit.gate.change import Change
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.git.trees import first_changed_line, first_different_line
from sessionkit.output.annotations import annotation, annotations
from sessionkit.output.diff import diff_rows
from sessionkit.output.progress import progress_on
from sessionkit.output.sarif import sarif
from sessionkit.output.summary import failure_summary, headline, summary
from sessionkit.output.terminal import one_line, visible
from sessionkit.output.verdict import verdict_data, verdict_text
from sessionkit.store.branches import Branches

_MOST_PROBLEMS = 50  # A job shows no more annotations than this.
_MOST_ROWS, _WIDEST = 500, 300
_FROM_THE_BASE = "sessionkit records"


def fetch_step() -> int:
    """It runs none of the project's commands, and leaves it to the next step to fail."""
    server, token = os.environ.get("GITHUB_SERVER_URL", ""), os.environ.get("SESSIONKIT_TOKEN", "")
    with runner.plain_log(), credentials(server, token):
        try:
            repo, event = _checkout(), read_event(os.environ)
            for complaint in fetch_for(repo, event):
                print(visible(complaint))
            # Deep history and a partial clone's files are fetched only when they are read, so read them now.
            with as_before(repo, event):
                if update := update_for(repo, event):
                    judge(repo, update, commands="none", actor=event.author, source=asking(repo, event))
        except Exception as error:
            print(visible(str(error) if isinstance(error, SessionkitError) else traceback.format_exc()))
    return 0


def judge_step() -> int:
    try:
        repo, event = _checkout(), read_event(os.environ)
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    with as_before(repo, event):
        try:
            update = update_for(repo, event)
            if update is None:
                return _nothing_to_judge()
            verdict = _verdict(repo, event, update)
            return _report(verdict, event, _since_reviewed(repo, update, verdict.facts))
        except SessionkitError as error:
            return _could_not_run(error, is_enforced=_is_enforced(repo, event))
        except Exception as bug:
            with runner.plain_log():
                print(visible(traceback.format_exc()))
            message = f"sessionkit hit a bug ({type(bug).__name__}). Please report it, with this step's log."
            return _could_not_run(SessionkitError(message), is_enforced=_is_enforced(repo, event))


def record_step() -> int:
    """Its job may write, so it runs none of the project's commands. Nor does the next."""

    def recording(repo: Repository) -> str:
        return record_missed(PullRequests(repo, this_repository(), remote_of(repo))).words

    return _with_the_token(recording)


def status_step() -> int:
    """After another workflow has run for a pull request, and from the default branch's own copy."""

    def posting(repo: Repository) -> str:
        forge, run = this_repository(), finished_run(os.environ)
        numbers = forge.open_at(*run) if isinstance(forge, GitHub) else []
        verdicts = [
            judge_pull_request(repo, forge, each, runs_commands=False, context=_FROM_THE_BASE)[1]
            for each in numbers
        ]
        return "\n\n".join(verdict_text(each, f"Merge into {each.target}", sys.stdout) for each in verdicts)

    return _with_the_token(posting)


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


def _with_the_token(job: Callable[[Repository], str]) -> int:
    try:
        with runner.plain_log():
            print(job(_checkout()))
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    runner.set_outputs(verdict="pass")
    return 0


def _since_reviewed(repo: Repository, update: Update, facts: Facts) -> str:
    """A diff, for whoever looked at an earlier version."""
    change, rows = Change(repo, update.base, update.head, is_direct=update.is_direct), list[str]()
    for stream in facts.active:
        seen = {digest for review in stream.handoffs_of(Findings) for digest in review.sealed.receives}
        reviewed = [work for work in stream.handoffs_of(Work) if work.digest in seen]
        loose = {edit.path for edit in facts.loose_of(stream)} | {
            path for name, path in facts.coverage.left_out if name == stream.name
        }
        if reviewed and (loose or reviewed[-1] is not position(stream).claims):
            edits = [edit for path, edit in change.edits.items() if path in loose or path in claimed(stream)]
            rows += [row.text[:_WIDEST] for row in diff_rows(change, edits, stream.changes_of(reviewed[-1]))]
    more = [f"And {len(rows) - _MOST_ROWS:,} more lines."] if rows[_MOST_ROWS:] else []
    return "\n".join(rows[:_MOST_ROWS] + more)


def _verdict(repo: Repository, event: Event, update: Update) -> Verdict:
    with runner.plain_log(), runner.files_withheld():
        verdict = judge(
            repo,
            update,
            # That event holds the repository's secrets, and the commands come from a stranger's branch.
            commands="none" if event.name == "pull_request_target" else "all",
            actor=event.author,
            source=as_answered(repo, event),
            progress=progress_on(sys.stdout),
        )
    return with_lines(repo, verdict, update.base, event.new) if update.base and event.new else verdict


def _report(verdict: Verdict, event: Event, since_reviewed: str) -> int:
    action = f"{'Push to' if event.name == 'push' else 'Merge into'} {event.branch or event.ref}"
    with runner.plain_log():
        print(one_line(headline(verdict)), verdict_text(verdict, action, sys.stdout), sep="\n\n")
    print(annotations(verdict))
    runner.add_summary(summary(verdict, since_reviewed))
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
