"""`sessionkit check`."""

import argparse
import os
from dataclasses import replace

from sessionkit.cli import verdicts
from sessionkit.cli.given_files import given_file, located
from sessionkit.cli.options import VERDICT_FORMATS
from sessionkit.cli.paths import from_root
from sessionkit.discipline.case import Case
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.layout import HOME, POLICY_FILES, STREAMS, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.quality import flaws_of_draft
from sessionkit.discipline.verdict import Verdict
from sessionkit.store.documents import read_document
from sessionkit.store.drafts import kind_of, read_draft, schema_of_loose
from sessionkit.store.git import Repository
from sessionkit.store.guidance import guidance_problems, guidance_schema
from sessionkit.store.policies import policy_from

EXAMPLE = "sessionkit check plan.yaml"
FORMATS = VERDICT_FORMATS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a draft, a policy or records; by default, all of .sessionkit/",
    )


def run(args: argparse.Namespace) -> int:
    places = {name: _in_repository(name) for name in args.files}
    is_all = not places or any(place in ("", HOME, STREAMS) for place in places.values())
    records = tuple(place for place in places.values() if place and is_record(place))
    verdict = Verdict(case=Case(policy=Policy()), problems=())
    loose = [
        problem
        for name, place in places.items()
        if place not in ("", HOME, STREAMS, *records)
        for problem in _file_problems(name, place)
    ]
    if is_all or records:
        from sessionkit.gate.records import judge_records  # A draft or a policy needs none of the gate.

        repo = Repository()
        verdict = judge_records(repo, () if is_all else records)
        loose += guidance_problems(repo) if is_all else []
    # Someone who asks whether a file is valid wants the answer, whatever `enforce` says.
    problems = [
        replace(each, level="error") if each.rule == "invalid-record" else each for each in verdict.problems
    ]
    return verdicts.show(
        args, replace(verdict, problems=tuple(dict.fromkeys((*problems, *loose))), notices=()), "Check"
    )


def _in_repository(name: str) -> str | None:
    """The path from the root, for what is ours. A draft needs no repository."""
    if HOME not in os.path.abspath(name).split(os.sep) and not os.path.isdir(name):
        return None
    try:
        return from_root(Repository(), name)
    except SessionkitError:
        return None


def _file_problems(name: str, place: str | None) -> list[Problem]:
    if place and place.startswith(f"{HOME}/") and os.path.islink(name):
        message = "This must be a regular file, not a link."
        return [Problem("invalid-record", message, "sessionkit check", "Replace it, then:", path=place)]
    content = given_file(name)
    schema = (
        "policy" if place in POLICY_FILES else guidance_schema(place or "") or schema_of_loose(name, content)
    )
    kind = kind_of(content)
    if schema or kind is None:
        document = read_document(content, name, schema or "policy")
        return list(policy_from(document, name).problems if schema in (None, "policy") else document.problems)
    try:
        draft = read_draft(content, name, kind)
    except Refused as refusal:
        return list(refusal.problems)
    flaws = (
        Problem("thin-handoff", message, "sessionkit explain thin-handoff", "Why that matters:", level)
        for level, message in flaws_of_draft(draft)
    )
    return [located(problem, content, name, "") for problem in flaws]
