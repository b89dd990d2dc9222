"""This module holds the command `prove`, which shows whether a change's tests notice the change."""

import argparse
import os
import sys

from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.gate.change import Change
from sessionkit.gate.updates import commit_named, for_head, target_and_base
from sessionkit.git.repository import Repository
from sessionkit.output.progress import progress_on
from sessionkit.output.proof import proof_data, proof_text
from sessionkit.output.terminal import one_line
from sessionkit.store.branches import Branches
from sessionkit.work.proving import DEFAULT_BUDGET, Request, budget_in, prove


def configure_prove(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--base",
        metavar="REV",
        help="what the change is compared with; by default, the branch that it is for",
    )
    add("--head", metavar="REV", help="the commit to prove; by default, the work tree as it is")
    add(
        "--run",
        type=options.text,
        metavar="COMMAND",
        help="the tests; {tests} stands for the changed test files",
    )
    add("--budget", metavar="TIME", help=f"such as 45s or 10m; by default, {DEFAULT_BUDGET // 60}m")
    add("--borrow", action="append", default=[], metavar="PATTERN", help="ignored files that the tests need")


def run_prove(args: argparse.Namespace) -> int:
    """Print the answer and the unnoticed lines. Return the exit status, which is 1 if it is not earned."""
    repo = Repository()
    head = args.head or os.environ.get("PRE_COMMIT_TO_REF")  # In a push hook, that is what is being pushed.
    request = Request(args.run, budget_in(args.budget), tuple(args.borrow), takes_uncommitted=not head)
    if args.base is None:
        commit, branches = commit_named(repo, head or "HEAD"), Branches(repo)
        target, base = target_and_base(branches, commit, branches.current, keeps_last_stream=False)
        change = Change(repo, base, commit)
    else:
        target, change = args.base, for_head(repo, "merge", args.base, head or "HEAD").change(repo)
    proof, old_tests = prove(change, request, progress_on(sys.stderr, shows_every_run=True))
    text = proof_text(proof, old_tests)
    if proof.basis == "no-code" and args.base is None:
        text += one_line(f" That is as compared with {target}. For the last commit, add --base HEAD~1.")
    emit(args, proof_data(proof, old_tests), text)
    return 1 if proof.earned is False else 0
