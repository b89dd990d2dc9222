"""This module holds the commands that hand off: `handoff`, and the one-line `claim`, `accept` and `finding`.

Each `configure_NAME` declares a command's arguments. Each `run_NAME` has the `work` package write the
handoff, prints the result with the next step, and returns the exit status.
"""

import argparse
import contextlib
from functools import partial

from msgspec.structs import replace

from sessionkit.cli import options
from sessionkit.cli.commands import COMMANDS
from sessionkit.cli.options import STDIN
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import report_already_done, request_from, workspace_for, write_and_report
from sessionkit.discipline.cures import verbatim
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Finding
from sessionkit.discipline.modes import MODES, Kind
from sessionkit.discipline.wording import count
from sessionkit.git.repository import Repository
from sessionkit.output.terminal import one_line
from sessionkit.output.written import uncommitted_edit_warning, validation_headline
from sessionkit.store import transaction
from sessionkit.store.drafts import kind_of, placed_in_draft, read_draft
from sessionkit.work.changeset import Written
from sessionkit.work.claims import (
    author_joined_unreviewed,
    claim,
    claim_from_commits,
    is_left_to_the_forge,
    uncommitted_governed_paths,
)
from sessionkit.work.drafts import KeptDraft, seal_draft
from sessionkit.work.fan_in import fan_in
from sessionkit.work.sessions import Request
from sessionkit.work.templates import fan_in_template, handoff_template
from sessionkit.work.validations import validate
from sessionkit.work.workspace import AlreadyDone, Workspace, locked


def configure_handoff(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", metavar="MODE", help="with no session open, the mode to open")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", metavar="FILE", help="read the handoff from a file, or with -, from stdin")
    source.add_argument(
        "--template", action="store_true", help="print the filled-in template, and write nothing"
    )
    parser.add_argument("--fan-in", action="store_true", help="merge the parallel handoffs of one mode")
    options.add_session_flags(parser)


def run_handoff(args: argparse.Namespace) -> int:
    """Seal a handoff from a file or the editor, merge parallel ones, or only print the template."""
    workspace = workspace_for(args)
    if not args.file:  # The template depends on whether a command that was cut short made its commit.
        recovered = transaction.clear_up(workspace.repo)
        if recovered and recovered.command == str(args.command_line):
            return report_already_done(args)
    workspace.check_policy_and_identity()
    if args.template:
        kind, template = _template(workspace, args)
        emit(args, {"kind": kind, "template": template}, template.rstrip("\n"))
        return 0
    if args.fan_in and not args.file:
        return write_and_report(args, fan_in, "Merged the parallel handoffs.")
    get_draft = _draft_from_file if args.file else _draft_from_editor
    kind, kept, content = get_draft(workspace, args)
    status = _seal_and_report(args, kind, kept, content)
    kept.discard()
    return status


def configure_claim(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="?", type=options.text, metavar="TEXT", help="what the committed change does")
    for flag, meaning in (
        ("--answer", "what you changed for one of several findings"),
        ("--dispute", "why a finding is not acted on"),
    ):
        add(flag, type=_id_and_text, action="append", default=[], metavar="ID=TEXT", help=meaning)
    add(
        "--reviewer",
        type=options.email,
        action="append",
        default=[],
        metavar="EMAIL",
        help="whom you ask to validate it; anyone who may still can",
    )
    add(
        "--from-commits",
        action="store_true",
        help="record the commit messages as claims, in their authors' names",
    )
    add(
        "--amend",
        action="store_true",
        help="put the record into the last commit, if that is yours and not pushed",
    )
    add(
        "--skip",
        choices=("validation",),
        help="finish without a validator, where the policy allows it; needs --reason",
    )
    options.add_session_flags(parser)


def run_claim(args: argparse.Namespace) -> int:
    """Claim the committed work, or answer findings, from one line of text or from the commits' messages."""
    answers, disputes = dict(args.answer), dict(args.dispute)
    text = "" if args.from_commits else args.text or _summary_of_replies(answers, disputes)
    gave_both = args.from_commits and args.text
    gave_neither = not args.from_commits and not text
    if gave_both or gave_neither:
        raise SessionkitError(
            "Give either the text of the claim or --from-commits. For example:",
            verbatim(COMMANDS["claim"].example),
        )
    if in_both := {name.upper() for name in answers} & {name.upper() for name in disputes}:
        raise SessionkitError(f"{min(in_both)} is both answered and disputed. Give only one of them.")

    def write(workspace: Workspace) -> Written:
        request = request_from(args, workspace.policy)
        request = replace(request, answers=answers, disputes=disputes, reviewers=tuple(args.reviewer))
        if args.amend:
            workspace.amend_if_possible()
        if args.from_commits:
            return claim_from_commits(workspace, request)
        return claim(workspace, text, request, skips_validation=bool(args.skip))

    return write_and_report(args, write, partial(_claim_headline, wants_amend=args.amend))


def configure_accept(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        type=options.text,
        metavar="TEXT",
        help="what you examined; this also confirms the contract's manual checks",
    )
    options.add_session_flags(parser)


def run_accept(args: argparse.Namespace) -> int:
    """Record a validation that found nothing."""

    def write(workspace: Workspace) -> Written:
        return validate(workspace, request_from(args, workspace.policy), args.text)

    def headline(workspace: Workspace, written: Written) -> str:
        return validation_headline(written, 0) + uncommitted_edit_warning(workspace, written.stream)

    _claim_for_an_author_who_need_not(args)
    return write_and_report(args, write, headline)


def configure_finding(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="?", type=options.text, metavar="TEXT", help="what is wrong")
    add("--evidence", type=options.text, metavar="TEXT", help="how you know; --at can stand for it")
    add("--at", type=options.text, metavar="PATH:LINE", help="the line that it is about")
    add(
        "--withdraw",
        type=options.text,
        action="append",
        default=[],
        metavar="ID",
        help="take back a finding of yours, with TEXT as the reason; with none left, that accepts",
    )
    add(
        "--disposition",
        type=str.lower,
        choices=("fix", "pivot", "accept"),
        default="fix",
        help="fix it, plan again, or live with it",
    )
    add(
        "--path",
        type=options.text,
        action="append",
        default=[],
        metavar="PATTERN",
        help="a path outside the plan that the fix may touch",
    )
    options.add_session_flags(parser)


def run_finding(args: argparse.Namespace) -> int:
    """Record a validation with one finding, or one that withdraws findings of the caller's."""
    has_evidence = bool(args.evidence or args.at)
    is_a_finding = not args.withdraw and args.text and has_evidence
    is_a_withdrawal = args.withdraw and not has_evidence
    if not is_a_finding and not is_a_withdrawal:
        raise SessionkitError(
            "A finding needs TEXT, and --evidence or --at. --withdraw takes neither flag. For example:",
            verbatim(COMMANDS["finding"].example),
        )

    def write(workspace: Workspace) -> Written:
        request = request_from(args, workspace.policy)
        if is_a_withdrawal:
            return validate(workspace, request, args.text or "", withdraws=args.withdraw)
        return validate(workspace, request, findings=[_finding_asked_for(args, workspace.repo)])

    def headline(workspace: Workspace, written: Written) -> str:
        return validation_headline(written, 1 if is_a_finding else 0)

    _claim_for_an_author_who_need_not(args)
    return write_and_report(args, write, headline)


def _template(workspace: Workspace, args: argparse.Namespace) -> tuple[Kind, str]:
    request = request_from(args, workspace.policy)
    return fan_in_template(workspace) if args.fan_in else handoff_template(workspace, request)


def _draft_from_file(workspace: Workspace, args: argparse.Namespace) -> tuple[Kind, KeptDraft, bytes]:
    content = options.read_given_file(args.file)
    kind = kind_of(content)
    if kind is None:
        kind, _ = _template(workspace, args)
    kept = KeptDraft(workspace, kind, args.lens)
    # A named file is still there if it is refused, so it need not displace what was typed in the editor.
    if args.file == STDIN or not kept.is_typed_into_a_template():
        kept.keep(content)
    return kind, kept, content


def _draft_from_editor(workspace: Workspace, args: argparse.Namespace) -> tuple[Kind, KeptDraft, bytes]:
    transaction.check_ready(workspace.repo)  # Before anyone has typed for nothing.
    kind, template = _template(workspace, args)
    kept = KeptDraft(workspace, kind, args.lens)
    return kind, kept, kept.edit_handoff(template)


def _seal_and_report(args: argparse.Namespace, kind: Kind, kept: KeptDraft, content: bytes) -> int:
    """Seal the draft, and return the exit status. A refusal points at the lines of the draft's file."""
    path = args.file or kept.path
    if args.file == STDIN:  # A cure that repeats the command has no stdin to read.
        path = kept.path
        args.command_line = args.command_line.without("--file").plus("--file", path)

    def write(workspace: Workspace) -> Written:
        request = request_from(args, workspace.policy)
        draft = read_draft(content, path, MODES[request.mode].hands_off if request.mode else kind)
        if args.fan_in:
            return fan_in(workspace, draft, request.progress)
        return seal_draft(workspace, request, draft)

    try:
        return write_and_report(args, write, f"Sealed the {kind}.", content)
    except Refused as refusal:
        problems = [
            placed_in_draft(problem, content, path, args.command_line) for problem in refusal.problems
        ]
        raise Refused(problems, f"Could not seal the {kind}. Your draft is kept.") from None


def _id_and_text(typed: str) -> tuple[str, str]:
    finding, equals_sign, text = typed.partition("=")
    if not equals_sign:
        raise argparse.ArgumentTypeError('write it as "F1=what you did"')
    return options.text(finding), options.text(text)


def _summary_of_replies(answers: dict[str, str], disputes: dict[str, str]) -> str:
    """Return a text such as "Answers F1, F2. Disputes F3.", which is empty if there are no replies."""
    sentences = []
    if answers:
        sentences.append(f"Answers {', '.join(answers)}.")
    if disputes:
        sentences.append(f"Disputes {', '.join(disputes)}.")
    return " ".join(sentences)


def _claim_headline(workspace: Workspace, written: Written, *, wants_amend: bool) -> str:
    stream = written.stream
    edits = stream.changes_of(position(stream).claims)
    changed_lines = sum(edit.lines for edit in edits)
    sentences = [f"Claimed {count(len(edits), 'governed file')}, {count(changed_lines, 'line')}."]
    if stream.header.stacked_on and len(stream.handoffs) == 1:
        sentences.append(f"It is stacked on {stream.header.stacked_on}.")
    if author := author_joined_unreviewed(workspace, stream):
        sentences.append(
            f"Nobody had accepted {author}'s part, so now it takes a third person to validate. "
            "To spare them, drop this claim's commit, `accept`, and then claim again."
        )
    if wants_amend and workspace.commits and not workspace.amends:
        sentences.append(
            "The record has a commit of its own, since the last one is pushed, a merge or not yours."
        )
    if paths := uncommitted_governed_paths(workspace):
        sentences.append(f"Uncommitted edits, as in {one_line(paths[0])}, are not part of it.")
    return " ".join(sentences)


def _claim_for_an_author_who_need_not(args: argparse.Namespace) -> None:
    """Record the commits' messages as their author's claims, where the policy lets authors go without."""
    if not workspace_for(args).policy.forge.reviews:
        return
    with contextlib.suppress(AlreadyDone), locked(workspace_for(args)) as workspace:
        if is_left_to_the_forge(workspace):
            claim_from_commits(workspace, Request())


def _finding_asked_for(args: argparse.Namespace, repo: Repository) -> Finding:
    place = None
    if args.at:
        path, line = options.path_and_line(args.at)
        if not line:
            message = f"--at takes PATH:LINE, with lines counted from 1, and {args.at} is not that."
            raise SessionkitError(message)
        place = f"{options.from_root(repo, path)}:{line}"
    evidence = args.evidence or AT_THAT_LINE
    return Finding(args.text, evidence, args.disposition, paths=tuple(args.path), at=place)
