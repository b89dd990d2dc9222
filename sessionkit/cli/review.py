"""`review`: a validation that is typed into the diff, of a branch that need not be checked out."""

import argparse
import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from sessionkit.brief.review import Review, carried_over, page_text, read_review, review_page
from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import report, workspace_for
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.wording import count
from sessionkit.output.diff import Row
from sessionkit.output.written import unclaimed_edits, validated
from sessionkit.work.changeset import Written
from sessionkit.work.claims import claim_from_commits, is_left_to_the_forge
from sessionkit.work.drafts import KeptDraft
from sessionkit.work.fan_in import fan_in
from sessionkit.work.notes import tell
from sessionkit.work.sessions import Request
from sessionkit.work.trials import trial_of
from sessionkit.work.validations import opened, validate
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
    options.add_stream(parser)
    options.add_committing(parser, may_stage=False)


def run_review(args: argparse.Namespace) -> int:
    request = Request(lens=args.lens, self_reason=args.self_reason)
    workspace, page = _page(args, request)
    if args.template:
        emit(args, {"template": page_text(page)}, page_text(page).strip("\n"))
        return 0
    kept = KeptDraft(workspace, "review", args.lens, "diff")
    review = read_review(page, kept.annotated(page_text(page), carried_over))
    if review == Review():
        kept.discard()
        raise SessionkitError("Nothing was typed, so nothing was written.")
    try:
        workspace, written = _record(args, request, page, review)
    except Refused as refusal:
        raise Refused(
            refusal.problems, f"Nothing was written. Your typing is kept, in {kept.path}."
        ) from None
    except SessionkitError as error:
        message = f"{error.message}\nYour typing is kept, in {kept.path}. To go on:"
        raise SessionkitError(message, error.cure or args.command_line) from error
    kept.discard()
    where = f" Pushed to {workspace.remote}." if isinstance(workspace, Visit) and workspace.remote else ""
    return report(args, workspace, written, _said(workspace, written, review) + where)


def _page(args: argparse.Namespace, request: Request) -> tuple[Workspace, list[Row]]:
    """Raises where the review would be refused, before anyone has typed for nothing."""
    workspace = visit(workspace_for(args), args.branch)
    _ = workspace.policy, workspace.actor.email
    if isinstance(workspace, Visit) and (args.from_commits or is_left_to_the_forge(workspace)):
        claim_from_commits(workspace, Request())
        workspace = workspace.onward()
    elif args.from_commits:
        raise SessionkitError(
            "This branch is only here. Record its claims:", Cure("sessionkit claim --from-commits")
        )
    if workspace.current is None and not workspace.edits():
        message = f"{workspace.branch} has nothing to review beyond {workspace.target}. To see what waits:"
        raise SessionkitError(message, Cure("sessionkit brief --all"))
    try:
        opened(trial_of(workspace, workspace.command), request, parallel=True)
    except Refused as refusal:
        raise Refused(
            map(_on_the_branch(args), refusal.problems), "It cannot be reviewed as it stands."
        ) from None
    return workspace, review_page(workspace, workspace.stream, shows_all=args.all)


def _on_the_branch(args: argparse.Namespace) -> Callable[[Problem], Problem]:
    advice = "Ask its author to run `sessionkit claim`, or record their commit messages as the claims:"
    fix = args.command_line.plus("--from-commits")
    return lambda each: replace(each, advice=advice, fix=fix) if each.rule == "stale-validation" else each


def _record(
    args: argparse.Namespace, request: Request, page: list[Row], review: Review
) -> tuple[Workspace, Written]:
    """On the branch as it is now, since reading takes time. Only what was shown is vouched for."""
    workspace, now = _page(args, request)
    if now != page:
        raise SessionkitError(f"{workspace.branch} has changed while you were reading, so look again.")
    with contextlib.nullcontext() if isinstance(workspace, Visit) else locked(workspace):
        if review.is_a_verdict:
            written = validate(
                workspace, request, review.examined, review.findings, review.withdraws, review.questions
            )
        else:
            said = filter(
                None, [review.examined, *(f"{each.at or 'Nit'}: {each.what}" for each in review.findings)]
            )
            written = tell(
                workspace, [*review.questions[:-1], *(Note(text=text) for text in said), review.questions[-1]]
            )
    if position(
        written.stream
    ).unmerged:  # Another reviewer was first. The author should not have to see to that.
        workspace = workspace.onward() if isinstance(workspace, Visit) else workspace_for(args)
        written = written._replace(stream=fan_in(workspace).stream)
    if isinstance(workspace, Visit):
        workspace.publish()
    return workspace, written


def _said(workspace: Workspace, written: Written, review: Review) -> str:
    asked = f"Asked {count(len(review.questions), 'question')}" if review.questions else ""
    if not review.is_a_verdict:
        return f"{asked}, and accepted nothing yet."
    said = validated(written, len(review.findings)) + unclaimed_edits(workspace, written.stream)
    return " ".join(filter(None, (said, asked and f"{asked}.")))
