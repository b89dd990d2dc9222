"""`sessionkit handoff`."""

import argparse
import shlex
from dataclasses import replace

from sessionkit.cli import options, recording
from sessionkit.cli.drafting import KeptDraft
from sessionkit.cli.given_files import given_file, located
from sessionkit.cli.output import emit
from sessionkit.cli.parsing import without
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.modes import MODE_OF, MODES, Kind
from sessionkit.store import transaction
from sessionkit.store.drafts import kind_of, read_draft
from sessionkit.store.git import Repository
from sessionkit.work import fan_in
from sessionkit.work.desk import Desk
from sessionkit.work.opening import mode_to_write, session_for, writing_for
from sessionkit.work.sealing import hand_off
from sessionkit.work.templates import rendered, template_for
from sessionkit.work.writing import Written

EXAMPLE = "sessionkit handoff --template > plan.yaml && sessionkit handoff --file plan.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", metavar="MODE", help="with no session open, the mode to open")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", metavar="FILE", help="read the handoff from a file, or with -, from stdin")
    source.add_argument(
        "--template", action="store_true", help="print the filled-in template, and write nothing"
    )
    parser.add_argument("--fan-in", action="store_true", help="merge the parallel handoffs of one mode")
    options.add_opening(parser)


def run(args: argparse.Namespace) -> int:
    desk = Desk(Repository(), stream=args.stream, command=args.command_line)
    finished = None if args.file else transaction.clear_up(desk.repo)  # The template depends on it.
    if finished and finished.command == args.command_line:
        return recording.already_done(args)
    _ = desk.policy, desk.me  # Each says what is missing, before anyone types.
    if args.template:
        kind, template = _template(desk, args)
        emit(args, {"kind": kind, "template": template}, template.rstrip("\n"))
        return 0
    if args.fan_in and not args.file:
        return recording.write(args, fan_in.fan_in, "Merged the parallel handoffs.")
    kind, kept, content = _draft(desk, args)
    path = args.file if args.file not in (None, "-") else kept.path
    if args.file == "-":  # A cure that repeats the command has no stdin to read.
        args.command_line = shlex.join([*without(shlex.split(args.command_line), "--file"), "--file", path])
    try:
        status = recording.write(
            args, lambda desk: _seal(desk, args, content, path, kind), f"Sealed the {kind}.", content
        )
    except Refused as refusal:
        problems = [located(problem, content, path, args.command_line) for problem in refusal.problems]
        raise Refused(problems, f"The {kind} was not sealed. Your draft is kept.") from None
    kept.discard()
    return status


def _draft(desk: Desk, args: argparse.Namespace) -> tuple[Kind, KeptDraft, bytes]:
    if args.file:
        content = given_file(args.file)
        kind = kind_of(content) or _template(desk, args)[0]
        kept = KeptDraft(desk, kind, args.lens)
        if args.file == "-" or not kept.is_from_the_editor():  # A named file is still there to fall back on.
            kept.keep(content)
    else:
        transaction.check_ready(desk.repo)  # Before anyone has typed for nothing.
        kind, template = _template(desk, args)
        kept = KeptDraft(desk, kind, args.lens)
        content = kept.edited(template)
    return kind, kept, content


def _template(desk: Desk, args: argparse.Namespace) -> tuple[Kind, str]:
    if args.fan_in:
        merge = fan_in.merged(desk)
        return merge.kind, rendered(merge, f"The merged {merge.kind} of: {desk.stream.header.title}")
    # Nothing here is stored, so the checks need not run.
    request = replace(recording.request_from(args, desk.policy), runs_checks=False)
    writing = writing_for(desk, request)
    session = session_for(writing, mode_to_write(writing, request), request)
    return MODES[session.mode].hands_off, template_for(writing, session)


def _seal(desk: Desk, args: argparse.Namespace, content: bytes, path: str, kind: Kind) -> Written:
    request = recording.request_from(args, desk.policy)
    mode = request.mode or MODE_OF[kind]
    draft = read_draft(content, path, MODES[mode].hands_off)
    if args.fan_in:
        return fan_in.fan_in(desk, draft, request.progress)
    writing = writing_for(
        desk, request, draft.summary if mode in ("exploration", "planning", "execution") else None
    )
    parallel = isinstance(draft, Findings) and draft.objects
    return hand_off(writing, session_for(writing, mode, request, parallel=parallel), draft, request.progress)
