"""The push hooks: `pre-push` in a clone, and `pre-receive` on a server. They judge each ref of a push.

A clone also runs the policy's commands, and a server never does. Each public function prints what it finds,
and returns the hook's exit status: 0 lets the push through, and anything else stops all of it.
"""

import os
import sys
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from sessionkit.discipline.advice import COMMAND_WORD, ON_A_NEW_BRANCH
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.handoffs import is_an_email
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.discipline.wording import some_of
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update, for_head, for_ref
from sessionkit.git.config import setting
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import HEADS, TAGS, branch_refs
from sessionkit.git.remotes import refs_on, remote_names, upload_lfs
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.hooks import lfs
from sessionkit.hooks.answers import answer, run_or_warn
from sessionkit.hooks.pushed_refs import PushedRef, parse_pushed_refs
from sessionkit.hooks.routes import Route, route_of
from sessionkit.local import last_gate
from sessionkit.output.progress import progress_on
from sessionkit.output.terminal import one_line
from sessionkit.store.branches import Branches

_MOST_OPERATORS_NAMED = 5
_NOTICES_SAID_ONCE = ("skip", "poc")  # They tell how a stream began, which no later push changes.


def pre_push(repo: Repository, arguments: Sequence[str], hook_input: str) -> int:
    """Judge a push from this clone. If it passes, upload the Git LFS objects that no other hook will.

    `arguments` and `hook_input` are what git gave the hook: the remote's name and address, and the refs.
    """
    refs = parse_pushed_refs("pre-push", hook_input)
    remote = _remote_name(repo, arguments[0]) if arguments else None
    status = _judge_refs(repo, remote, refs, is_server=False)
    if status == 0 and refs and lfs.needs_our_upload(repo):
        return upload_lfs(repo, arguments, hook_input)
    return status


def pre_receive(repo: Repository, hook_input: str) -> int:
    """Judge a push that this server is receiving. `hook_input` holds the refs, as git gave them."""
    return _judge_refs(repo, None, parse_pushed_refs("pre-receive", hook_input), is_server=True)


def pre_push_from_framework(repo: Repository) -> int:
    """Judge a push for pre-commit or prek, which describe only one of its refs, in environment variables."""
    ref_name, remote = _framework_variable("REMOTE_BRANCH"), _framework_variable("REMOTE_NAME")
    if not ref_name:  # Someone ran the hook by hand, and nothing is being pushed.
        return answer(judge(repo, for_head(repo, "push"), commands="unless-refused"), "Push")
    if route_of(repo, "pre-push") not in (None, Route.FRAMEWORK):
        return 0  # Our own hook has this push too, and it sees every ref.
    status = run_or_warn(repo, remote, partial(_judge_framework_ref, repo, remote, ref_name))
    if status == 0:
        advice = f"Judged only {ref_name}. To have every ref of a push judged:\n  sessionkit install"
        print(advice, file=sys.stderr)
    return status


def _judge_framework_ref(repo: Repository, remote: str, ref_name: str) -> int:
    source = _framework_variable("LOCAL_BRANCH")
    new = repo.commit(_framework_variable("TO_REF") or source)
    # PRE_COMMIT_FROM_REF is not always the remote's value: it may be the last commit of any pushed branch.
    old = refs_on(repo, _framework_variable("REMOTE_URL") or remote, ref_name).get(ref_name)
    ref = PushedRef(ref_name, old, new, source)
    return _judge_refs(repo, _remote_name(repo, remote), [ref], is_server=False)


def _framework_variable(name: str) -> str:
    return os.environ.get(f"PRE_COMMIT_{name}", "")


def _remote_name(repo: Repository, name_or_address: str) -> str:
    """Return the name of the remote that the pusher meant. An address that no remote has is kept as it is."""
    if not name_or_address:
        return name_or_address
    names = remote_names(repo)
    if name_or_address in names:
        return name_or_address
    for name in names:
        if setting(repo, f"remote.{name}.url") == name_or_address:
            return name
    return name_or_address


def _judge_refs(repo: Repository, remote: str | None, refs: Sequence[PushedRef], *, is_server: bool) -> int:
    """Judge every ref, even after one is refused, and return the worst exit status."""
    statuses = [
        run_or_warn(repo, remote, partial(_judge_ref, repo, remote, ref, is_server=is_server))
        for ref in _without_tags_of_landed_work(repo, remote, refs)
    ]
    return max(statuses, default=0)


def _without_tags_of_landed_work(
    repo: Repository, remote: str | None, refs: Sequence[PushedRef]
) -> list[PushedRef]:
    """Return the refs, less the tags that point into a protected branch or at no commit.

    A commit that lands with this same push counts, since its tag stands or falls with the branch.
    """
    tagged_commits = {ref: repo.commit(ref.new) for ref in refs if ref.name.startswith(TAGS) and ref.new}
    if not tagged_commits:
        return list(refs)
    branches = Branches(repo, remote)
    policy_file = branches.policy_in_force()
    if policy_file is None:
        return list(refs)
    policy = policy_file.policy
    protected_tips = branches.protected_tips(policy)
    for ref in refs:
        if ref.new and ref.name.startswith(HEADS) and policy.protects(ref.name.removeprefix(HEADS)):
            protected_tips.append(ref.new)
    unlanded = set(commit_ids(repo, filter(None, tagged_commits.values()), protected_tips))
    return [ref for ref in refs if ref not in tagged_commits or tagged_commits[ref] in unlanded]


def _judge_ref(repo: Repository, remote: str | None, ref: PushedRef, *, is_server: bool) -> int:
    update = for_ref(repo, ref.name, ref.old, ref.new, remote)
    if update is not None:
        return _judge_on_server(repo, ref, update) if is_server else _judge_in_clone(repo, ref, update)
    if not ref.name.startswith((HEADS, TAGS)) and Branches(repo, remote).policy_in_force():
        print(one_line(f"sessionkit does not judge {ref.name}: it is no branch or tag."), file=sys.stderr)
    return 0


def _judge_in_clone(repo: Repository, ref: PushedRef, update: Update) -> int:
    verdict = judge(repo, update, commands="unless-refused", progress=progress_on(sys.stderr))
    last_gate.remember(repo, verdict, update.purpose, update.head)
    verdict = _with_cures_on_pushed_branch(repo, ref, _with_a_branch_to_open_it_from(ref, verdict))
    if verdict.would_refuse:
        return answer(_with_override_hint(update, verdict), ref.action)
    return answer(_without_repeated_warnings(repo, update, verdict), ref.action)


def _judge_on_server(repo: Repository, ref: PushedRef, update: Update) -> int:
    verdict = judge(repo, update, commands="none")
    if verdict.would_refuse:
        verdict = _with_a_branch_to_open_it_from(ref, verdict)
        return answer(_with_override_hint(update, verdict), ref.action)
    # The pusher's own hook has given the other warnings. Someone who has no hook must still hear of these.
    for problem in verdict.problems:
        if problem.rule == "lost-approval":
            print(one_line(problem.message), file=sys.stderr)
    for notice in verdict.notices:
        if notice.kind == "gate" and not notice.stream:
            print(one_line(notice.text), file=sys.stderr)
    return 0


def _with_a_branch_to_open_it_from(ref: PushedRef, verdict: Verdict) -> Verdict:
    """Return the verdict with a new branch in each cure that opens a pull request, if the work has none."""
    if ref.source.startswith(HEADS) and not verdict.facts.policy.protects(ref.source.removeprefix(HEADS)):
        return verdict
    problems = tuple(
        replace(problem, fix=ON_A_NEW_BRANCH.then(problem.fix))
        if problem.calls_for("pull-request")
        else problem
        for problem in verdict.problems
    )
    return replace(verdict, problems=problems)


def _with_cures_on_pushed_branch(repo: Repository, ref: PushedRef, verdict: Verdict) -> Verdict:
    """Return the verdict with each cure first going to the pushed branch, if another is checked out."""
    if not verdict.problems or not ref.source.startswith(HEADS):
        return verdict
    branch = ref.source.removeprefix(HEADS)
    if branch == repo.branch():
        return verdict
    work_trees = {local.full_name: local.work_tree for local in branch_refs(repo)}
    work_tree = work_trees.get(ref.source)
    go_there = Cure("cd", work_tree) if work_tree else Cure("git switch", branch)
    problems = tuple(replace(problem, fix=go_there.then(problem.fix)) for problem in verdict.problems)
    return replace(verdict, problems=problems)


def _with_override_hint(update: Update, verdict: Verdict) -> Verdict:
    """Add to a refused merge who may override it, so that nobody needs the manual in an emergency."""
    if update.purpose != "merge" or update.deletes or verdict.passes:
        return verdict
    operators = verdict.facts.policy.operators
    if "*" in operators:
        who = "anyone"
    elif operators:
        who = some_of(operators, _MOST_OPERATORS_NAMED)
    else:
        who = "an operator, of whom there is none,"
    how = "run `sessionkit override`"
    if verdict.facts.policy.forge.reviews and not all(map(is_an_email, operators)):
        how = f"write `{COMMAND_WORD} override REASON` on the pull request"
    hint = Notice("gate", f"In an emergency, {who} may {how}.")
    return replace(verdict, notices=(*verdict.notices, hint))


def _without_repeated_warnings(repo: Repository, update: Update, verdict: Verdict) -> Verdict:
    """Return a passing verdict, less what it says of records that an earlier push already brought."""
    if update.previous is None or not (verdict.problems or verdict.notices):
        return verdict
    new_records = {edit.path for edit in differences(repo, update.previous, update.head, STREAMS)}
    new_streams = {stream.name for stream in verdict.facts.streams if stream.header.file in new_records}
    problems = tuple(
        problem
        for problem in verdict.problems
        if problem.path in new_records or not is_record(problem.path or "")
    )
    notices = tuple(
        notice
        for notice in verdict.notices
        if notice.stream in new_streams or notice.kind not in _NOTICES_SAID_ONCE
    )
    return replace(verdict, problems=problems, notices=notices)
