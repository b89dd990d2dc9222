"""The Action's steps. Each returns its exit status."""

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
from sessionkit.forges.api import credentials
from sessionkit.forges.cases import CONFLICT
from sessionkit.forges.github import runner
from sessionkit.forges.github.answers import as_answered, asking
from sessionkit.forges.github.checkout import as_before, fetch_for, this_remote, update_for
from sessionkit.forges.github.events import Event, read_event, read_wake
from sessionkit.forges.github.judge import Judge
from sessionkit.forges.github.lines import since_reviewed, with_lines
from sessionkit.forges.pull_requests import source_without_a_forge
from sessionkit.forges.records_branch import record_missed
from sessionkit.forges.results import COMMANDS, Due, line_for
from sessionkit.gate.commands import commands_due, with_results
from sessionkit.gate.judge import Source, judge
from sessionkit.gate.updates import Update
from sessionkit.git.repository import Repository
from sessionkit.output.annotations import annotation, annotations
from sessionkit.output.progress import progress_on
from sessionkit.output.sarif import sarif
from sessionkit.output.summary import MOST_BYTES, commands_summary, failure_summary, headline, summary
from sessionkit.output.terminal import one_line, visible
from sessionkit.output.verdict import verdict_data, verdict_text
from sessionkit.store.branches import Branches

# What the commands' job reports: what they showed, and what a reviewer should see beside the changed lines.
_ABOUT_COMMANDS = ("checker-red", "contract-red", UNEARNED)
_FOR_THE_REVIEWER = ("weakened-tests", "gate-changed")


def fetch_step() -> int:
    """Fetch, with the token, all that the next step reads. That step has none, and is left to fail."""
    server, token = os.environ.get("GITHUB_SERVER_URL", ""), os.environ.get("SESSIONKIT_TOKEN", "")
    with runner.plain_log(), credentials(server, token):
        try:
            repo, event = _checkout(), read_event(os.environ)
            for complaint in fetch_for(repo, event):
                print(visible(complaint))
            # Deep history and a partial clone's files are fetched only when they are read, so read them now.
            with as_before(repo, event):
                if update := update_for(repo, event):
                    is_half = os.environ.get("SESSIONKIT_COMMAND") == "commands"
                    source = _without_a_forge(event, update) if is_half else asking(repo, event)
                    judge(repo, update, commands="none", source=source)
        except Exception as error:
            print(visible(str(error) if isinstance(error, SessionkitError) else traceback.format_exc()))
    return 0


def gate_step() -> int:
    """Give the whole verdict as the job's own result."""
    return _on_the_event(_gate)


def commands_step() -> int:
    """Run the checkers and the contracts, and leave their result for the judge."""
    return _on_the_event(_commands)


def status_step() -> int:
    """Judge, and set the statuses. Its job may write, so it runs none of the project's commands."""

    def judging(repo: Repository) -> None:
        wake, remote = read_wake(os.environ), this_remote(repo)
        judge = Judge(remote, wake.default_branch or Branches(repo).default)
        judge.answer(wake)
        pages = []
        for number, (case, verdict) in judge.judged.items():
            print(verdict_text(verdict, f"Merge of #{number} into {verdict.target}", sys.stdout), end="\n\n")
            with remote.signed_in():
                page = summary(verdict, since_reviewed(repo, case.update, verdict.facts))
            pages.append(f"# Pull request {number}\n\n{page}" if len(judge.judged) > 1 else page)
            if sum(len(each.encode()) + 1 for each in pages) > MOST_BYTES:
                pages.pop()
        runner.add_summary("\n".join(pages))
        if judge.errors:
            raise SessionkitError("\n".join(dict.fromkeys(error.message for error in judge.errors)))

    return _with_the_token(judging)


def record_step() -> int:
    """Record what has been merged. Its job may write, so it runs none of the project's commands."""
    return _with_the_token(lambda repo: print(record_missed(this_remote(repo)).words))


STEPS = {
    "fetch": fetch_step,
    "gate": gate_step,
    "commands": commands_step,
    "status": status_step,
    "record": record_step,
}


def _on_the_event(step: Callable[[Repository, Event, Update], int]) -> int:
    try:
        repo, event = _checkout(), read_event(os.environ)
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    with as_before(repo, event):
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


def _gate(repo: Repository, event: Event, update: Update) -> int:
    with runner.plain_log(), runner.files_withheld():
        verdict = judge(
            repo,
            update,
            # That event holds the repository's secrets, and the commands come from a stranger's branch.
            commands="none" if event.name == "pull_request_target" else "all",
            source=as_answered(repo, event),
            progress=progress_on(sys.stdout),
        )
    verdict = with_lines(repo, verdict, update)
    action = f"{'Push to' if event.name == 'push' else 'Merge into'} {event.branch or event.ref}"
    with runner.plain_log():
        print(one_line(headline(verdict)), verdict_text(verdict, action, sys.stdout), sep="\n\n")
    return _report(verdict, summary(verdict, since_reviewed(repo, update, verdict.facts)))


def _commands(repo: Repository, event: Event, update: Update) -> int:
    if event.name not in ("pull_request", "merge_group"):
        raise SessionkitError(
            "Run `command: commands` only on pull_request and merge_group, which hold no secrets."
        )
    change = update.change(repo)
    facts = judge(repo, update, commands="none", change=change, source=_without_a_forge(event, update)).facts
    due = Due(update.target, facts, commands_due(repo, update, facts))
    if due.commands:
        if event.is_pull_request and update.trial_merge is None:
            raise SessionkitError(CONFLICT.format(target=update.target))
        with runner.plain_log(), runner.files_withheld():
            facts = with_results(change, update, facts, list(due.commands), progress_on(sys.stdout))
        is_a_merge = update.trial_merge not in (None, update.head)
        base = repo.commit(f"{update.trial_merge}^") if is_a_merge else change.start
        # It comes first, since a runner keeps only ten notices of a step.
        print(annotation("notice", line_for(due, facts, base or update.head), title=COMMANDS))
    verdict = with_lines(repo, _on_commands_alone(verdict_on(facts, update.target)), update)
    with runner.plain_log():
        print(verdict_text(verdict, "The commands' half of the verdict", sys.stdout))
    return _report(verdict, commands_summary(verdict))


def _without_a_forge(event: Event, update: Update) -> Source:
    return source_without_a_forge(update.target, is_from_a_fork=event.is_from_a_fork)


def _on_commands_alone(whole: Verdict) -> Verdict:
    """Return the verdict without all that depends on reviews, which is for the judge to say."""

    def is_about_commands(problem: Problem) -> bool:
        return problem.rule in _ABOUT_COMMANDS and not problem.calls_for("confirm")

    warnings = (replace(each, level="warning") for each in whole.problems if each.rule in _FOR_THE_REVIEWER)
    problems = (*filter(is_about_commands, whole.problems), *warnings)
    is_red = any(map(is_about_commands, errors_in(problems_in(whole.facts))))
    notices = tuple(notice for notice in whole.notices if notice.kind == "proof")
    return replace(whole, problems=problems, notices=notices, would_refuse=is_red)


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


def _with_the_token(job: Callable[[Repository], None]) -> int:
    try:
        with runner.plain_log():
            job(_checkout())
    except SessionkitError as error:
        return _could_not_run(error, is_enforced=True)
    runner.set_outputs(verdict="pass")
    return 0


def _report(verdict: Verdict, page: str) -> int:
    print(annotations(verdict))
    runner.add_summary(page)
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
