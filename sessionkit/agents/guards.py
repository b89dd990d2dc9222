"""Judges what an agent is about to do: skip git's hooks, push, start a subagent, or edit a file.

Each objection is the gate's own, or one that the gate would raise later. This module loads the whole gate,
so `tool_calls` imports it only when a cheaper look has not settled the matter.
"""

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from sessionkit.agents.calls import Call
from sessionkit.agents.events import Event, Reply, Subagent
from sessionkit.agents.instructions import subagent_definitions
from sessionkit.agents.lanes import remember_lanes
from sessionkit.agents.messages import problems_message
from sessionkit.agents.pushes import pushes_of
from sessionkit.agents.sessions import open_session_of
from sessionkit.agents.tools import TOOLS
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Coverage
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.modes import MODES, Mode, may_change, what_may_change_words
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules import RULES, at_policy_level, enforced
from sessionkit.discipline.rules.agents import UNLAWFUL_LANE, lane_objection, lanes_of
from sessionkit.gate.branch import Branch
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import for_ref
from sessionkit.git.repository import Repository
from sessionkit.local import last_gate
from sessionkit.local.clone import Clone
from sessionkit.local.text_files import TextFile
from sessionkit.work.workspace import Workspace

_FRONT_MATTER = re.compile(r"---\s*\n(.*?)\n---", re.DOTALL)
_NAME_OR_MODEL = re.compile(r"^(name|model): *[\"']?([^\s\"'#]+)", re.MULTILINE)
_NOTHING_HAS_RUN = "Nothing on this line has run. If its earlier commands cure this, run them alone first."


def judge_skipping_hooks(clone: Clone) -> Reply:
    """Return an objection to a git command that skips its hooks, unless the policy only warns."""
    if _policy_of(clone).only_warns:
        return Reply()
    return Reply(
        objection="Refused: this command skips git's hooks, which are how this repository checks its work.\n"
        "Run it without --no-verify or core.hooksPath. If a hook refuses, follow its cure or ask the user."
    )


def judge_push(clone: Clone, call: Call, *, runs_commands: bool, is_first_on_line: bool) -> Reply:
    """Return an objection if the gate refuses any ref that this `git push` would send."""
    repo = Repository(clone.root)
    for push in pushes_of(repo, call):
        update = for_ref(repo, push.ref, push.old, push.new, push.remote)
        if update is None:
            continue
        verdict = judge(repo, update, commands="unless-refused" if runs_commands else "none")
        if verdict.passes:
            continue
        last_gate.remember(repo, verdict, update.purpose, update.head)
        branch_or_tag = push.ref.split("/", 2)[-1]
        objection = problems_message(f"Push to {branch_or_tag} refused.", verdict.problems)
        return Reply(objection=objection if is_first_on_line else f"{objection}\n\n{_NOTHING_HAS_RUN}")
    return Reply()


def judge_subagent(clone: Clone, event: Event, subagent: Subagent) -> Reply:
    """Return an objection or a warning if the policy's `lanes` do not allow the subagent."""
    policy = _policy_of(clone)
    remember_lanes(event, clone, policy.lanes)
    lanes = lanes_of(policy)
    if lanes is None:
        return Reply()
    model = subagent.model
    if not model and not subagent.is_fork:
        model = _model_in_definition(clone, event, subagent.type)
    if not model and f"{subagent.type}.md" in subagent_definitions(policy):
        return Reply()  # It is one of ours, installed before the policy had lanes.
    message = lane_objection(lanes, "" if model == "inherit" else model, is_fork=subagent.is_fork)
    if message is None:
        return Reply()
    problem = Problem(UNLAWFUL_LANE, message, Cure("sessionkit explain", UNLAWFUL_LANE), "Why:")
    return _reply_to(policy, "Subagent", [problem]) or Reply()


def judge_edit(clone: Clone, event: Event, path: str) -> Reply | None:
    """Return an objection or a warning if the caller may not edit the file, and None if it may."""
    if is_record(path):
        message = "Records are written once, by sessionkit, and never edited."
        fix = Cure("sessionkit note", Phrase("what is right"), "--kind", "correction")
        problem = Problem("rewritten-record", message, fix, "To say something new:", path=path)
        return _reply_to(_policy_of(clone), "Edit", [problem])
    opened = open_session_of(event, clone, or_its_parents=True)
    if opened is None or not opened.workspace.policy.governs(path):
        return None
    workspace, session = opened
    if MODES[session.mode].read_only:
        problems = _problems_of_read_only_edit(session.mode, path)
    else:
        problems = _problems_of_builders_edit(workspace, path)
    return _reply_to(workspace.policy, "Edit", problems)


def _problems_of_read_only_edit(mode: Mode, path: str) -> list[Problem]:
    if may_change(mode, path):
        return []
    message = f"The {MODES[mode].role} may change {what_may_change_words(mode)}."
    advice = "Say in your handoff what should change:"
    return [Problem("read-only-mode", message, Cure("sessionkit handoff --template"), advice, path=path)]


def _problems_of_builders_edit(workspace: Workspace, path: str) -> list[Problem]:
    """Return what the rules on scope and on pinned files would say if the edit were committed."""
    as_if_edited = Coverage(loose=(Fingerprint(path, ABSENT, "edited"),))
    facts = replace(workspace.facts(workspace.stream), coverage=as_if_edited)
    problems = [*RULES["out-of-scope"].problems(facts), *RULES["contract-changed"].problems(facts)]
    return [problem for problem in problems if problem.path == path]


def _policy_of(clone: Clone) -> Policy:
    return Branch(Repository(clone.root)).policy


def _reply_to(policy: Policy, action: str, problems: list[Problem]) -> Reply | None:
    """Return an objection or a warning, as the policy rates the problems. None means that none counts."""
    problems = enforced(policy, at_policy_level(policy, problems))
    if not problems:
        return None
    if errors_in(problems):
        return Reply(objection=problems_message(f"{action} refused.", problems))
    return Reply(notice=problems_message(f"{action} allowed, with a warning.", problems))


def _model_in_definition(clone: Clone, event: Event, subagent_type: str) -> str:
    """Return the model that the subagent's definition names. It is empty if there is none."""
    for file in _definition_files(clone, event):
        front_matter = _FRONT_MATTER.match(file.text)
        fields: dict[str, str] = dict(_NAME_OR_MODEL.findall(front_matter[1])) if front_matter else {}
        if fields.get("name", file.name.removesuffix(".md")) == subagent_type:
            return fields.get("model", "")
    return ""


def _definition_files(clone: Clone, event: Event) -> Iterator[TextFile]:
    """Yield the files that define the tool's subagents, the project's before the user's."""
    definitions_folder = TOOLS[event.tool].definitions_folder
    if not definitions_folder:
        return
    for root in (clone.root, os.path.expanduser("~")):
        for folder, _, names in os.walk(os.path.join(root, definitions_folder)):
            yield from (TextFile(folder, name) for name in names if name.endswith(".md"))
