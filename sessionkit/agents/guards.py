"""Objections to a tool call. Each is the gate's own, or one that the gate would raise later."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.agents.calls import Call, split
from sessionkit.agents.events import Event, Reply, Subagent
from sessionkit.agents.instructions import definitions
from sessionkit.agents.reports import problems_said
from sessionkit.agents.sessions import open_session_of
from sessionkit.agents.tool_calls import remember_lanes
from sessionkit.agents.tools import TOOLS
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.modes import MODES, allowance, may_change
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import RULES, at_policy_level, enforced
from sessionkit.discipline.rules.agents import UNLAWFUL_LANE, lane_objection, lanes_of
from sessionkit.gate.branch import Branch
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_ref
from sessionkit.git.config import setting
from sessionkit.git.refs import HEADS, TAGS, full_ref, push_destination, refs_under
from sessionkit.git.repository import Repository
from sessionkit.local import last_gate
from sessionkit.local.agents import UNKNOWN
from sessionkit.local.clone import Clone
from sessionkit.local.text_files import TextFile

_HEADER = re.compile(r"---\s*\n(.*?)\n---", re.DOTALL)


def skipped_hooks(clone: Clone) -> Reply:
    if Branch(Repository(clone.root)).policy.only_warns:
        return Reply()
    return Reply(
        objection="Refused: this command skips git's hooks, which are how this repository checks its work.\n"
        "Run it without --no-verify or core.hooksPath. If a hook refuses, follow its cure or ask the user."
    )


def push(clone: Clone, call: Call, *, runs_commands: bool, is_first: bool) -> Reply:
    repo = Repository(clone.root)
    for each in pushes_of(repo, call):
        update = for_ref(repo, each.ref, each.old, each.new, each.remote)
        if update is None:
            continue
        verdict = judge(repo, update, commands="unless-refused" if runs_commands else "none")
        if not verdict.passes:
            last_gate.remember(repo, verdict, update.purpose, update.head)
            text = problems_said(f"Push to {each.ref.split('/', 2)[-1]} refused.", verdict.problems)
            caveat = (
                "\n\nNothing on this line has run. If its earlier commands cure this, run them alone first."
            )
            return Reply(objection=text + ("" if is_first else caveat))
    return Reply()


def lane(clone: Clone, event: Event, subagent: Subagent) -> Reply:
    policy = Branch(Repository(clone.root)).policy
    remember_lanes(event, clone, policy.lanes)
    if (lanes := lanes_of(policy)) is None:
        return Reply()
    model = subagent.model or ("" if subagent.is_fork else _defined_model(clone, event, subagent.type))
    if not model and f"{subagent.type}.md" in definitions(policy):  # Ours, from before the policy had lanes.
        return Reply()
    wrong = lane_objection(lanes, "" if model == "inherit" else model, is_fork=subagent.is_fork)
    if wrong is None:
        return Reply()
    problem = Problem(UNLAWFUL_LANE, wrong, Cure("sessionkit explain", UNLAWFUL_LANE), "Why:")
    return _reply(policy, "Subagent", [problem]) or Reply()


def edit(clone: Clone, event: Event, path: str) -> Reply | None:
    """None when there is nothing to say."""
    if is_record(path):
        message = "Records are written once, by sessionkit, and never edited."
        fix = Cure("sessionkit note", Phrase("what is right"), "--kind", "correction")
        problem = Problem("rewritten-record", message, fix, "To say something new:", path=path)
        return _reply(Branch(Repository(clone.root)).policy, "Edit", [problem])
    opened = open_session_of(event, clone, or_parents=True)
    if opened is None or not opened.workspace.policy.governs(path):
        return None
    workspace, session = opened
    facts = workspace.facts(workspace.stream)
    if not MODES[session.mode].read_only:
        facts = replace(facts, coverage=Coverage(loose=(Fingerprint(path, ABSENT, "edited"),)))
        found = [
            problem
            for name in ("out-of-scope", "contract-changed")
            for problem in RULES[name].problems(facts)
        ]
        return _reply(workspace.policy, "Edit", [problem for problem in found if problem.path == path])
    if may_change(session.mode, path):
        return None
    message = f"The {MODES[session.mode].role} may change {allowance(session.mode)}."
    advice = "Say in your handoff what should change:"
    problem = Problem("read-only-mode", message, Cure("sessionkit handoff --template"), advice, path=path)
    return _reply(workspace.policy, "Edit", [problem])


class Push(NamedTuple):
    """`old` is what this clone last saw of the ref. `remote` is None for a URL or a path."""

    remote: str | None
    ref: str
    old: str | None
    new: str


def pushes_of(repo: Repository, call: Call) -> Iterator[Push]:
    options, operands = split(call)
    branch = repo.branch()
    named = operands[0] if operands and UNKNOWN not in operands[0] else _default_remote(repo, branch)
    remote = named if setting(repo, f"remote.{named}.url") else None
    specs = [word for word in operands[1:] if word != "tag"]
    whole = [HEADS] if {"--all", "--branches", "--mirror"} & set(options) else []
    whole += [TAGS] if {"--tags", "--mirror"} & set(options) else []
    specs += refs_under(repo, *whole) if whole else []
    for spec in specs or ([] if whole else [_default_spec(repo, named, branch)]):
        # A name that only the shell can tell is, nearly always, the current branch's.
        source, _, target = ("HEAD" if UNKNOWN in side else side for side in spec.lstrip("+").partition(":"))
        new = repo.commit(source) if source else None
        ref = _target_ref(repo, source, target) if new else None
        if new and ref:
            seen = remote and ref.startswith(HEADS)
            old = repo.commit(f"refs/remotes/{remote}/{ref.removeprefix(HEADS)}") if seen else None
            if old != new:
                yield Push(remote, ref, old, new)


def _reply(policy: Policy, action: str, problems: list[Problem]) -> Reply | None:
    problems = enforced(policy, at_policy_level(policy, problems))
    if errors_in(problems):
        return Reply(objection=problems_said(f"{action} refused.", problems))
    return Reply(notice=problems_said(f"{action} allowed, with a warning.", problems)) if problems else None


def _defined_model(clone: Clone, event: Event, kind: str) -> str:
    """The model in the header of the subagent's definition, the project's before the user's."""
    folder = TOOLS[event.tool].definitions_folder
    for root in (clone.root, os.path.expanduser("~")) if folder else ():
        for parent, _, names in os.walk(os.path.join(root, folder)):
            for name in (name for name in names if name.endswith(".md")):
                header = _HEADER.match(TextFile(parent, name).text)
                said = dict(
                    re.findall(r"^(name|model): *[\"']?([^\s\"'#]+)", header[1] if header else "", re.M)
                )
                if said.get("name", name.removesuffix(".md")) == kind:
                    return str(said.get("model", ""))
    return ""


def _default_remote(repo: Repository, branch: str | None) -> str:
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return next(filter(None, (setting(repo, key) for key in keys)), "origin")


def _default_spec(repo: Repository, remote: str, branch: str | None) -> str:
    prefix = f"refs/remotes/{remote}/"
    tracked = push_destination(repo, branch) if branch else ""
    return f"HEAD:{tracked.removeprefix(prefix)}" if tracked.startswith(prefix) else "HEAD"


def _target_ref(repo: Repository, source: str, target: str) -> str | None:
    if target.startswith("refs/"):
        return target
    own = full_ref(repo, source)
    if target not in ("", "HEAD"):
        return (TAGS if own.startswith(TAGS) else HEADS) + target
    return own if own.startswith((HEADS, TAGS)) else None
