"""This module holds the command `review`: a validation that is typed into the diff, in git's editor.

The branch need not be checked out. The command fetches it, shows its diff as a *page*, records what was typed
there, and pushes. Typing is kept until it has been recorded.
"""

import argparse
import contextlib

from msgspec.structs import replace

from sessionkit.brief.review import Review, carried_over, page_text, read_review, review_page
from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import report_written, workspace_for
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.wording import count
from sessionkit.output.diff import Row
from sessionkit.output.terminal import clipped
from sessionkit.output.written import uncommitted_edit_warning, validation_headline
from sessionkit.work.changeset import Written
from sessionkit.work.claims import claim_from_commits, is_left_to_the_forge
from sessionkit.work.drafts import KeptDraft
from sessionkit.work.fan_in import fan_in
from sessionkit.work.notes import commit_notes
from sessionkit.work.sessions import Request
from sessionkit.work.trials import trial_of
from sessionkit.work.validations import HOW_TO_GET_CLAIMS, open_validation, validate
from sessionkit.work.visits import Visit, visit
from sessionkit.work.workspace import Workspace, locked


def configure_review(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("branch", nargs="?", metavar="BRANCH", help="by default, the one that is checked out")
    add("--all", action="store_true", help="show the whole change, and not only what is new to you")
    add("--template", action="store_true", help="print what the editor would show, and write nothing")
    add(
        "--from-commits",
        action="store_true",
        help="first record the commit messages as their authors' claims",
    )
    add("--lens", type=options.text, metavar="NAME", help="this review's angle")
    add(
        "--self", dest="self_reason", type=options.text, metavar="REASON", help="why you review your own work"
    )
    options.add_stream_flag(parser)
    options.add_commit_flags(parser, may_stage=False)


def run_review(args: argparse.Namespace) -> int:
    """Show the page, record and publish what was typed into it, and return the exit status."""
    request = Request(lens=args.lens, self_reason=args.self_reason)
    workspace, page = _fetch_page(args, request)
    text = page_text(page)
    if args.template:
        emit(args, {"template": text}, text.strip("\n"))
        return 0
    kept = KeptDraft(workspace, "review", args.lens, extension="diff")
    review = read_review(page, kept.edit_review(text, carried_over))
    if not (review.examined or review.findings or review.withdraws or review.questions or review.doubts):
        kept.discard()
        raise SessionkitError("Nothing was typed, so nothing was written.")
    _check_that_it_is_meant(review, kept.path, args.command_line)
    try:
        workspace, written = _record_and_publish(args, request, page, review)
    except Refused as refusal:
        headline = f"Nothing was written. Your typing is kept, in {kept.path}."
        raise Refused(refusal.problems, headline) from None
    except SessionkitError as error:
        message = f"{error.message}\nYour typing is kept, in {kept.path}. To go on:"
        raise SessionkitError(message, error.cure or args.command_line) from error
    kept.discard()
    return report_written(args, workspace, written, _headline(workspace, written, review))


def _check_that_it_is_meant(review: Review, path: str, again: Cure) -> None:
    """Raise SessionkitError if the review would accept the change, and its author may not mean that."""
    if review.objects or (review.questions and not review.withdraws):
        return
    kept = f"Your typing is kept, in {path}."
    if review.must_look_again:
        message = f"The change is no longer what you read, so nothing was accepted. {kept} Look again,"
        raise SessionkitError(f"{message} and delete the line that asks you to:", again)
    if review.doubts:
        message = f"This may be a finding, so nothing was accepted: {clipped(review.doubts[0], 200)}\n{kept}"
        advice = "Begin that line with `fix:` if it is one, or with `ok:` if it only says what you examined."
        raise SessionkitError(f"{message} {advice} Then:", again)


def _fetch_page(args: argparse.Namespace, request: Request) -> tuple[Workspace, list[Row]]:
    """Return a workspace on the branch as it is now, and the page that shows its change.

    Raises if the review would be refused, so that nobody types for nothing.
    """
    workspace = visit(workspace_for(args), args.branch)
    workspace.check_policy_and_identity()
    if isinstance(workspace, Visit) and (args.from_commits or is_left_to_the_forge(workspace)):
        claim_from_commits(workspace, Request())
        workspace = workspace.for_next_command()
    elif args.from_commits:
        raise SessionkitError(
            "This branch is only here. Record its claims:", Cure("sessionkit claim --from-commits")
        )
    if workspace.current is None and not workspace.edits():
        message = f"{workspace.branch} has nothing to review beyond {workspace.target}. To see what waits:"
        raise SessionkitError(message, Cure("sessionkit brief --all"))
    _check_reviewable(workspace, request)
    return workspace, review_page(workspace, workspace.stream, shows_all=args.all)


def _check_reviewable(workspace: Workspace, request: Request) -> None:
    try:
        open_validation(trial_of(workspace, workspace.command), request, parallel=True)
    except Refused as refusal:
        # The usual cure for unclaimed edits is the author's, and needs the branch checked out.
        fix = workspace.command.plus("--from-commits")
        problems = [
            replace(problem, advice=HOW_TO_GET_CLAIMS, fix=fix)
            if problem.rule == "stale-validation"
            else problem
            for problem in refusal.problems
        ]
        raise Refused(problems, "It cannot be reviewed as it stands.") from None


def _record_and_publish(
    args: argparse.Namespace, request: Request, page_shown: list[Row], review: Review
) -> tuple[Workspace, Written]:
    """Record the review on the branch as it is now, unless that has changed since the page was shown."""
    workspace, page_now = _fetch_page(args, request)
    if page_now != page_shown:
        raise SessionkitError(f"{workspace.branch} has changed while you were reading, so look again.")
    # A visit touches neither the index nor the work tree, so it needs no lock.
    with contextlib.nullcontext() if isinstance(workspace, Visit) else locked(workspace):
        if review.is_a_verdict:
            written = validate(
                workspace, request, review.examined, review.findings, review.withdraws, review.questions
            )
        else:
            written = commit_notes(workspace, _as_notes(review))
    # If another reviewer was first, the author should not have to merge the two reviews.
    if position(written.stream).unmerged:
        workspace = workspace.for_next_command() if isinstance(workspace, Visit) else workspace_for(args)
        written = written._replace(stream=fan_in(workspace).stream)
    if isinstance(workspace, Visit):
        workspace.publish()
    return workspace, written


def _as_notes(review: Review) -> list[Note]:
    """Return a review that only asks questions as notes. The last is a question for the author."""
    remarks = [review.examined] if review.examined else []
    remarks += [f"{finding.at or 'Nit'}: {finding.what}" for finding in review.findings]
    *first_questions, last_question = review.questions
    return [*first_questions, *(Note(text=remark) for remark in remarks), last_question]


def _headline(workspace: Workspace, written: Written, review: Review) -> str:
    asked = f"Asked {count(len(review.questions), 'question')}"
    if review.is_a_verdict:
        sentences = [
            validation_headline(written, len(review.findings))
            + uncommitted_edit_warning(workspace, written.stream)
        ]
        if review.questions:
            sentences.append(f"{asked}.")
    else:
        sentences = [f"{asked}, and accepted nothing yet."]
    if isinstance(workspace, Visit) and workspace.remote:
        sentences.append(f"Pushed to {workspace.remote}.")
    return " ".join(sentences)
