"""The commands that hand off: `handoff`, `claim`, `accept` and `finding`."""

import argparse
import contextlib
from functools import partial

from msgspec.structs import replace

from sessionkit.cli import options
from sessionkit.cli.commands import COMMANDS
from sessionkit.cli.options import given_file
from sessionkit.cli.output import emit
from sessionkit.cli.workspace import already_done, record, request_from, workspace_for
from sessionkit.discipline.cures import verbatim
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Finding
from sessionkit.discipline.modes import MODES, Kind
from sessionkit.discipline.wording import count
from sessionkit.output.terminal import one_line
from sessionkit.output.written import unclaimed_edits, validated
from sessionkit.store import transaction
from sessionkit.store.drafts import kind_of, placed_in_draft, read_draft
from sessionkit.work.changeset import Written
from sessionkit.work.claims import claim, claim_from_commits, is_left_to_the_forge, locked_out, uncommitted
from sessionkit.work.drafts import KeptDraft, seal_draft, template_of
from sessionkit.work.fan_in import fan_in
from sessionkit.work.sessions import Request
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
    options.add_opening(parser)


def run_handoff(args: argparse.Namespace) -> int:
    workspace = workspace_for(args)
    finished = None if args.file else transaction.clear_up(workspace.repo)  # The template depends on it.
    if finished and finished.command == str(args.command_line):
        return already_done(args)
    _ = workspace.policy, workspace.actor.email  # Each says what is missing, before anyone types.
    if args.template:
        kind, template = _template(workspace, args)
        emit(args, {"kind": kind, "template": template}, template.rstrip("\n"))
        return 0
    if args.fan_in and not args.file:
        return record(args, fan_in, "Merged the parallel handoffs.")
    kind, kept, content = _draft(workspace, args)
    path = args.file if args.file not in (None, "-") else kept.path
    if args.file == "-":  # A cure that repeats the command has no stdin to read.
        args.command_line = args.command_line.without("--file").plus("--file", path)
    try:
        status = record(
            args,
            lambda workspace: _seal(workspace, args, content, path, kind),
            f"Sealed the {kind}.",
            content,
        )
    except Refused as refusal:
        problems = [
            placed_in_draft(problem, content, path, args.command_line) for problem in refusal.problems
        ]
        raise Refused(problems, f"Could not seal the {kind}. Your draft is kept.") from None
    kept.discard()
    return status


def configure_claim(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", nargs="?", type=options.text, metavar="TEXT", help="what the committed change does"
    )
    parser.add_argument(
        "--answer",
        type=_answer,
        action="append",
        default=[],
        metavar="ID=TEXT",
        help="what you changed for one of several findings",
    )
    parser.add_argument(
        "--dispute",
        type=_answer,
        action="append",
        default=[],
        metavar="ID=TEXT",
        help="why a finding is not acted on",
    )
    parser.add_argument(
        "--reviewer",
        type=options.email,
        action="append",
        default=[],
        metavar="EMAIL",
        help="whom you ask to validate it; anyone who may still can",
    )
    parser.add_argument(
        "--from-commits",
        action="store_true",
        help="record the commit messages as claims, in their authors' names",
    )
    parser.add_argument(
        "--amend",
        action="store_true",
        help="put the record into the last commit, if that is yours and not pushed",
    )
    parser.add_argument(
        "--skip",
        choices=("validation",),
        help="finish without a validator, where the policy allows it; needs --reason",
    )
    options.add_opening(parser)


def run_claim(args: argparse.Namespace) -> int:
    answers, disputes = dict(args.answer), dict(args.dispute)
    text = args.text or ("" if args.from_commits else _summed_up(answers, disputes))
    if bool(text) == args.from_commits:
        raise SessionkitError(
            "Give either the text of the claim or --from-commits. For example:",
            verbatim(COMMANDS["claim"].example),
        )
    if both := {name.upper() for name in answers} & {name.upper() for name in disputes}:
        raise SessionkitError(f"{min(both)} is both answered and disputed. Give only one of them.")

    def action(workspace: Workspace) -> Written:
        request = request_from(args, workspace.policy)
        request = replace(request, answers=answers, disputes=disputes, reviewers=tuple(args.reviewer))
        if args.amend:
            workspace.amend_if_possible()
        if args.from_commits:
            return claim_from_commits(workspace, request)
        return claim(workspace, text, request, skips_validation=bool(args.skip))

    return record(args, action, partial(_claimed, args.amend))


def configure_accept(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text",
        type=options.text,
        metavar="TEXT",
        help="what you examined; this also confirms the contract's manual checks",
    )
    options.add_opening(parser)


def run_accept(args: argparse.Namespace) -> int:
    _claim_for_the_author(args)
    return record(
        args,
        lambda workspace: validate(workspace, request_from(args, workspace.policy), args.text),
        lambda workspace, written: validated(written, 0) + unclaimed_edits(workspace, written.stream),
    )


def configure_finding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", type=options.text, metavar="TEXT", help="what is wrong")
    parser.add_argument(
        "--evidence", type=options.text, metavar="TEXT", help="how you know; --at can stand for it"
    )
    parser.add_argument("--at", type=options.text, metavar="PATH:LINE", help="the line that it is about")
    parser.add_argument(
        "--withdraw",
        type=options.text,
        action="append",
        default=[],
        metavar="ID",
        help="take back a finding of yours, with TEXT as the reason; with none left, that accepts",
    )
    parser.add_argument(
        "--disposition",
        type=str.lower,
        choices=("fix", "pivot", "accept"),
        default="fix",
        help="fix it, plan again, or live with it",
    )
    parser.add_argument(
        "--path",
        type=options.text,
        action="append",
        default=[],
        metavar="PATTERN",
        help="a path outside the plan that the fix may touch",
    )
    options.add_opening(parser)


def run_finding(args: argparse.Namespace) -> int:
    if (args.evidence or args.at) if args.withdraw else not (args.text and (args.evidence or args.at)):
        raise SessionkitError(
            "A finding needs TEXT, and --evidence or --at. --withdraw takes neither flag. For example:",
            verbatim(COMMANDS["finding"].example),
        )

    def action(workspace: Workspace) -> Written:
        request = request_from(args, workspace.policy)
        if args.withdraw:
            return validate(workspace, request, args.text or "", withdraws=args.withdraw)
        at = _line_named(workspace, args.at) if args.at else None
        finding = Finding(
            args.text, args.evidence or AT_THAT_LINE, args.disposition, paths=tuple(args.path), at=at
        )
        return validate(workspace, request, findings=[finding])

    _claim_for_the_author(args)
    return record(args, action, lambda _, written: validated(written, not args.withdraw))


def _draft(workspace: Workspace, args: argparse.Namespace) -> tuple[Kind, KeptDraft, bytes]:
    if args.file:
        content = given_file(args.file)
        kind = kind_of(content) or _template(workspace, args)[0]
        kept = KeptDraft(workspace, kind, args.lens)
        if args.file == "-" or not kept.is_from_the_editor():  # A named file is still there to fall back on.
            kept.keep(content)
    else:
        transaction.check_ready(workspace.repo)  # Before anyone has typed for nothing.
        kind, template = _template(workspace, args)
        kept = KeptDraft(workspace, kind, args.lens)
        content = kept.edited(template)
    return kind, kept, content


def _claim_for_the_author(args: argparse.Namespace) -> None:
    if workspace_for(args).policy.forge.reviews:
        with contextlib.suppress(AlreadyDone), locked(workspace_for(args)) as workspace:
            if is_left_to_the_forge(workspace):
                claim_from_commits(workspace, Request())


def _template(workspace: Workspace, args: argparse.Namespace) -> tuple[Kind, str]:
    return template_of(workspace, request_from(args, workspace.policy), is_fan_in=args.fan_in)


def _seal(workspace: Workspace, args: argparse.Namespace, content: bytes, path: str, kind: Kind) -> Written:
    request = request_from(args, workspace.policy)
    draft = read_draft(content, path, MODES[request.mode].hands_off if request.mode else kind)
    return seal_draft(workspace, request, draft, is_fan_in=args.fan_in)


def _answer(typed: str) -> tuple[str, str]:
    finding, is_split, answer = typed.partition("=")
    if not is_split:
        raise argparse.ArgumentTypeError('write it as "F1=what you did"')
    return options.text(finding), options.text(answer)


def _claimed(wants_amend: bool, workspace: Workspace, written: Written) -> str:
    edits = written.stream.changes_of(position(written.stream).claims)
    said = (
        f"Claimed {count(len(edits), 'governed file')}, {count(sum(edit.lines for edit in edits), 'line')}."
    )
    if written.stream.header.stacked_on and len(written.stream.handoffs) == 1:
        said += f" It is stacked on {written.stream.header.stacked_on}."
    if author := locked_out(workspace, written.stream):
        said += (
            f" Nobody had accepted {author}'s part, so now it takes a third person to validate. "
            "To spare them, drop this claim's commit, `accept`, and then claim again."
        )
    if wants_amend and workspace.commits and not workspace.amends:
        said += " The record has a commit of its own, since the last one is pushed, a merge or not yours."
    dirty = uncommitted(workspace)
    return f"{said} Uncommitted edits, as in {one_line(dirty[0])}, are not part of it." if dirty else said


def _summed_up(answers: dict[str, str], disputes: dict[str, str]) -> str:
    parts = [
        f"{verb} {', '.join(names)}."
        for verb, names in (("Answers", answers), ("Disputes", disputes))
        if names
    ]
    return " ".join(parts)


def _line_named(workspace: Workspace, typed: str) -> str:
    path, line = options.path_and_line(typed)
    if not line:
        raise SessionkitError(f"--at takes PATH:LINE, with lines counted from 1, and {typed} is not that.")
    return f"{options.from_root(workspace.repo, path)}:{line}"
