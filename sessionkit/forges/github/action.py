"""This module holds the steps of the GitHub Action. Each returns its exit status.

No step both holds the token and runs the project's commands. The Action's input `command` picks the steps:

    gate        `fetch_step` with the token, then `gate_step` without: the whole verdict
    commands    `fetch_step` with the token, then `commands_step` without: the checkers and the contracts
    prove       `fetch_step` with the token, then `prove_step` without: whether the tests notice the change
    status      `status_step` with the token: the reviews and the commands' result, set as a status
    record      `record_step` with the token: what has been merged goes to the records branch
"""

import contextlib
import os
import sys
import traceback
from collections.abc import Callable

from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import problems_in
from sessionkit.discipline.rules.commands import UNEARNED
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.forges.api import git_signed_in
from sessionkit.forges.cases import CONFLICT
from sessionkit.forges.github import runner
from sessionkit.forges.github.answers import source_from_saved_answers, source_that_saves_answers
from sessionkit.forges.github.checkout import branch_put_back, fetch_for, this_remote, update_for
from sessionkit.forges.github.events import Event, read_event, read_wake_up
from sessionkit.forges.github.judge import Judge
from sessionkit.forges.github.lines import diff_since_review, with_line_numbers
from sessionkit.forges.pull_requests import source_without_a_forge
from sessionkit.forges.records_branch import record_missed
from sessionkit.forges.results import RESULT_NAME, DueCommands, result_line
from sessionkit.gate.commands import commands_due, with_results
from sessionkit.gate.judge import Source, judge
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.output.annotations import annotation, annotations, unnoticed_annotations
from sessionkit.output.progress import progress_on
from sessionkit.output.proof import proof_data, proof_summary, proof_text
from sessionkit.output.sarif import sarif
from sessionkit.output.summary import MOST_BYTES, commands_summary, failure_summary, headline, summary
from sessionkit.output.terminal import one_line, visible
from sessionkit.output.verdict import verdict_data, verdict_text
from sessionkit.store.branches import Branches
from sessionkit.work.proving import Request, budget_in, prove

# The commands' job reports what they showed, and what a reviewer should see beside the changed lines.
_RULES_ON_COMMANDS = ("checker-red", "contract-red", UNEARNED)
_RULES_FOR_THE_REVIEWER = ("weakened-tests", "gate-changed")
_LISTING_SECONDS = 60  # For this long a proof looks for lines that no test notices.
_PASSED, _REFUSED, _COULD_NOT_RUN = 0, 1, 2


def fetch_step() -> int:
    """Fetch, with the token, all that the next step reads. It always passes, and leaves that step to fail."""
    server, token = os.environ.get("GITHUB_SERVER_URL", ""), os.environ.get("SESSIONKIT_TOKEN", "")
    with runner.plain_log(), git_signed_in(server, token):
        try:
            _fetch(_checkout(), read_event(os.environ))
        except SessionkitError as error:
            print(visible(str(error)))
        except Exception:
            print(visible(traceback.format_exc()))
    return _PASSED


def gate_step() -> int:
    """Give the whole verdict as the job's own result."""
    return _on_the_event(_give_whole_verdict)


def commands_step() -> int:
    """Run the checkers and the contracts, and leave their result for the judge."""
    return _on_the_event(_run_commands)


def prove_step() -> int:
    """Show whether the pull request's tests notice it. That needs no policy."""
    return _on_the_event(_prove)


def status_step() -> int:
    """Judge, and set the statuses. Its job may write, so it runs none of the project's commands."""
    return _with_the_token(_set_statuses)


def record_step() -> int:
    """Record what has been merged. Its job may write, so it runs none of the project's commands."""
    return _with_the_token(lambda repo: print(record_missed(this_remote(repo)).words))


STEPS = {
    "fetch": fetch_step,
    "gate": gate_step,
    "commands": commands_step,
    "prove": prove_step,
    "status": status_step,
    "record": record_step,
}


def _fetch(repo: Repository, event: Event) -> None:
    for complaint in fetch_for(repo, event):
        print(visible(complaint))
    # Deep history and a partial clone's files are fetched only when they are read, which judging does.
    with branch_put_back(repo, event):
        update = update_for(repo, event)
        if update is None:
            return
        if os.environ.get("SESSIONKIT_COMMAND") == "prove":
            _ = update.change(repo).edits
            return
        if os.environ.get("SESSIONKIT_COMMAND") == "commands":
            source = _source_for_commands(event, update)
        else:
            source = source_that_saves_answers(repo, event)
        judge(repo, update, commands="none", source=source)


def _on_the_event(step: Callable[[Repository, Event, Update], int]) -> int:
    """Run a step on the change that the event brings, and report any failure as "could not run"."""
    try:
        repo, event = _checkout(), read_event(os.environ)
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    with branch_put_back(repo, event):
        try:
            update = update_for(repo, event)
            return step(repo, event, update) if update else _nothing_to_judge()
        except SessionkitError as error:
            return _could_not_run(error, is_enforced=_is_enforced(repo, event))
        except Exception as bug:
            with runner.plain_log():
                print(visible(traceback.format_exc()))
            message = f"sessionkit hit a bug ({type(bug).__name__}). Please report it, with this step's log."
            return _could_not_run(SessionkitError(message), is_enforced=_is_enforced(repo, event))


def _give_whole_verdict(repo: Repository, event: Event, update: Update) -> int:
    with runner.plain_log(), runner.files_withheld():
        verdict = judge(
            repo,
            update,
            # That event holds the repository's secrets, and the commands come from a stranger's branch.
            commands="none" if event.name == "pull_request_target" else "all",
            source=source_from_saved_answers(repo, event),
            progress=progress_on(sys.stdout),
            listing_seconds=_LISTING_SECONDS,
        )
    verdict = with_line_numbers(repo, verdict, update)
    destination = event.branch or event.ref
    action = f"Push to {destination}" if event.name == "push" else f"Merge into {destination}"
    with runner.plain_log():
        print(one_line(headline(verdict)), verdict_text(verdict, action, sys.stdout), sep="\n\n")
    return _report(verdict, summary(verdict, diff_since_review(repo, update, verdict.facts)))


def _run_commands(repo: Repository, event: Event, update: Update) -> int:
    _check_that_it_holds_no_secrets(event, "commands")
    change = update.change(repo)
    source = _source_for_commands(event, update)
    facts = judge(repo, update, commands="none", change=change, source=source).facts
    due = DueCommands(update.target, facts, commands_due(repo, update, facts))
    line = ""
    if due.commands:
        if event.is_pull_request and update.trial_merge is None:
            raise SessionkitError(CONFLICT)
        with runner.plain_log(), runner.files_withheld():
            facts = with_results(
                change,
                update,
                facts,
                list(due.commands),
                progress_on(sys.stdout),
                listing_seconds=_LISTING_SECONDS,
            )
        ran_on_a_merge = update.trial_merge not in (None, update.head)
        base = repo.commit(f"{update.trial_merge}^") if ran_on_a_merge else change.start
        line = result_line(due, facts, base or update.head)
        # It comes first, since a runner keeps only a step's first ten notices.
        print(annotation("notice", line, title=RESULT_NAME))
    verdict = _on_commands_alone(verdict_on(facts, update.target))
    verdict = with_line_numbers(repo, verdict, update)
    with runner.plain_log():
        print(verdict_text(verdict, "The commands' half of the verdict", sys.stdout))
    status = _report(verdict, commands_summary(verdict))
    if line:  # Gitea keeps no notices, so its judge takes the last such line of the log.
        print(one_line(f"{RESULT_NAME}: {line}"))
    return status


def _prove(repo: Repository, event: Event, update: Update) -> int:
    _check_that_it_holds_no_secrets(event, "prove")
    request = Request(os.environ.get("SESSIONKIT_RUN"), budget_in(os.environ.get("SESSIONKIT_BUDGET")))
    with runner.plain_log(), runner.files_withheld():
        proof, old_tests = prove(update.change(repo), request, progress_on(sys.stdout, shows_every_run=True))
        print(proof_text(proof, old_tests))
    print("\n".join(unnoticed_annotations(proof.unnoticed)))
    runner.add_summary(proof_summary(proof, old_tests))
    data = runner.save_json({"format": 1, **proof_data(proof, old_tests)}, ".json")
    runner.set_outputs(verdict="refuse" if proof.earned is False else "pass", json=data)
    return _REFUSED if proof.earned is False else _PASSED


def _check_that_it_holds_no_secrets(event: Event, command: str) -> None:
    if event.name not in ("pull_request", "merge_group"):
        raise SessionkitError(
            f"Run `command: {command}` only on pull_request and merge_group, which hold no secrets."
        )


def _source_for_commands(event: Event, update: Update) -> Source:
    return source_without_a_forge(update.target, is_from_a_fork=event.is_from_a_fork)


def _on_commands_alone(whole: Verdict) -> Verdict:
    """Return the verdict without all that depends on reviews, which is for the judge to say."""

    def is_about_commands(problem: Problem) -> bool:
        return problem.rule in _RULES_ON_COMMANDS and not problem.calls_for("confirm")

    problems = [problem for problem in whole.problems if is_about_commands(problem)]
    problems += [
        replace(problem, level="warning")
        for problem in whole.problems
        if problem.rule in _RULES_FOR_THE_REVIEWER
    ]
    # The rules are asked again, since `enforce: warn` has made warnings of the verdict's own errors.
    is_red = any(map(is_about_commands, errors_in(problems_in(whole.facts))))
    notices = tuple(notice for notice in whole.notices if notice.kind == "proof")
    return replace(whole, problems=tuple(problems), notices=notices, would_refuse=is_red)


def _with_the_token(job: Callable[[Repository], None]) -> int:
    """Run a job that holds the token, and report any expected failure as "could not run"."""
    try:
        with runner.plain_log():
            job(_checkout())
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    runner.set_outputs(verdict="pass")
    return _PASSED


def _set_statuses(repo: Repository) -> None:
    wake_up = read_wake_up(os.environ)
    remote = this_remote(repo)
    judge = Judge(remote, wake_up.default_branch or Branches(repo).default, wake_up)
    judge.set_statuses()
    for complaint in dict.fromkeys(judge.poster.complaints):
        print(one_line(complaint))
    pages, size = [], 0
    for number, (case, verdict) in judge.judged.items():
        print(verdict_text(verdict, f"Merge of #{number} into {verdict.target}", sys.stdout), end="\n\n")
        with remote.signed_in():
            page = summary(verdict, diff_since_review(repo, case.update, verdict.facts))
        if len(judge.judged) > 1:
            page = f"# Pull request {number}\n\n{page}"
        size_of_page = len(f"{page}\n".encode())
        if size + size_of_page <= MOST_BYTES:
            pages.append(page)
            size += size_of_page
    runner.add_summary("\n".join(pages))
    if judge.errors:
        raise SessionkitError("\n".join(dict.fromkeys(error.message for error in judge.errors)))


def _checkout() -> Repository:
    try:
        return Repository()
    except SessionkitError as error:
        if error.fix is None:
            raise
        # Its cure is for someone at a terminal.
        message = (
            f"{os.getcwd()} is not a git checkout. Run actions/checkout first, on a runner that has git."
        )
        raise SessionkitError(message) from error


def _report(verdict: Verdict, page: str) -> int:
    """Give the runner the verdict as annotations, as the summary and as outputs. Return the exit status."""
    print(annotations(verdict))
    runner.add_summary(page)
    runner.set_outputs(
        verdict="pass" if verdict.passes else "refuse",
        json=runner.save_json({"format": 1, **verdict_data(verdict)}, ".json"),
        sarif=runner.save_json(sarif(verdict), ".sarif"),
    )
    return _PASSED if verdict.passes else _REFUSED


def _nothing_to_judge() -> int:
    print("This push brings nothing to judge.")
    runner.add_summary("## ✅ Passed: this push brings nothing to judge\n")
    runner.set_outputs(verdict="pass")
    return _PASSED


def _could_not_run(error: SessionkitError, *, is_enforced: bool) -> int:
    message = f"{error.message}\n  {error.fix}" if error.fix else error.message
    print(annotation("error" if is_enforced else "warning", message, title="The gate could not run"))
    runner.add_summary(failure_summary(error))
    runner.set_outputs(verdict="error")
    return _COULD_NOT_RUN if is_enforced else _PASSED


def _is_enforced(repo: Repository, event: Event) -> bool:
    """Return whether a failure fails the job. Only a policy that the change did not write may say no."""
    target = None if event.name == "push" else event.branch
    with contextlib.suppress(SessionkitError):
        branches = Branches(repo)
        tips = [branches.shared_tip(name) for name in (target, event.default_branch) if name]
        policy_file = branches.policy_of(*tips)
        return policy_file is None or not policy_file.policy.only_warns
    return True
