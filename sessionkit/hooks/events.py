"""What the commit, push and receive hooks do, whether git runs them or pre-commit and prek do."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TextIO

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import STREAMS, is_record
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.discipline.wording import some_of
from sessionkit.gate.judge import judge
from sessionkit.gate.uncommitted import judge_records, judge_staged
from sessionkit.gate.updates import Update, for_head, for_ref
from sessionkit.git.config import setting
from sessionkit.git.history import commit_ids
from sessionkit.git.refs import HEADS, TAGS, branch_refs
from sessionkit.git.remotes import refs_on, remote_names, upload_lfs
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.hooks import lfs
from sessionkit.hooks.routes import Route, route_of
from sessionkit.local import last_gate
from sessionkit.output.progress import progress_on
from sessionkit.output.terminal import one_line, visible
from sessionkit.output.verdict import verdict_text
from sessionkit.store.branches import Branches


def pre_commit(repo: Repository, context: str | None) -> int:
    """`context` is the agent's that commits, if it is one."""
    return unless_only_warning(repo, None, lambda: answer(judge_staged(repo, context), "Commit", sys.stderr))


class PushedRef(Struct, frozen=True):
    name: str
    old: str | None
    new: str | None
    source: str = ""  # What the pusher called it.

    @property
    def action(self) -> str:
        name = one_line(self.name.removeprefix(HEADS).replace(TAGS, "tag ", 1))
        if self.new is None:
            return f"Deletion of {name}"
        return f"Push of {name}" if self.name.startswith(TAGS) else f"Push to {name}"


def pre_push(repo: Repository, arguments: Sequence[str], lines: str) -> int:
    """`arguments` are the remote's name and its address."""
    refs = [
        PushedRef(name, _object(old), _object(new), source)
        for source, new, name, old in _fields(lines, 4, "pre-push")
    ]
    status = judge_push(repo, arguments[0] if arguments else None, refs)
    return status or (upload_lfs(repo, arguments, lines) if refs and lfs.is_shut_out(repo) else 0)


def pre_receive(repo: Repository, lines: str) -> int:
    refs = [
        PushedRef(name, _object(old), _object(new)) for old, new, name in _fields(lines, 3, "pre-receive")
    ]
    return _each(repo, None, refs, is_server=True)


def judge_push(repo: Repository, remote: str | None, refs: Sequence[PushedRef]) -> int:
    return _each(repo, _known_remote(repo, remote), refs, is_server=False)


def framework_check(repo: Repository) -> int:
    """Outside a commit, as with `pre-commit run --all-files` in CI, where nothing is staged."""
    return answer(judge_records(repo), "Check", sys.stderr)


def framework_gate(repo: Repository) -> int:
    name, source, remote = (_told(each) for each in ("REMOTE_BRANCH", "LOCAL_BRANCH", "REMOTE_NAME"))
    if not name:  # Run by hand.
        return answer(judge(repo, for_head(repo, "push"), commands="unless-refused"), "Push", sys.stderr)
    if route_of(repo, "pre-push") not in (None, Route.FRAMEWORK):
        return 0  # Our own hook has this push too, and it sees every ref.

    def judging() -> int:
        new = repo.commit(_told("TO_REF") or source)
        return judge_push(repo, remote, [PushedRef(name, _remote_value(repo, remote, name), new, source)])

    status = unless_only_warning(repo, remote, judging)
    if status == 0:
        print(
            f"Judged only {name}. To have every ref of a push judged:\n  sessionkit install", file=sys.stderr
        )
    return status


def answer(verdict: Verdict, action: str, stream: TextIO) -> int:
    """A hook with nothing to say says nothing."""
    if verdict.problems or verdict.notices:
        print(verdict_text(verdict, action, stream).rstrip("\n"), file=stream)
    return 0 if verdict.passes else 1


def unless_only_warning(repo: Repository, remote: str | None, judging: Callable[[], int]) -> int:
    """A gate that cannot judge blocks, except under `enforce: warn`, which promises to block nothing."""
    try:
        return judging()
    except Exception as error:
        file = Branches(repo, remote).policy_in_force()
        if file is None or not file.policy.only_warns:
            raise
        fix = f"\n  {error.fix}" if isinstance(error, SessionkitError) and error.fix else ""
        print(visible(f"sessionkit could not judge this, and only warns: {error}{fix}"), file=sys.stderr)
        return 0


def _each(repo: Repository, remote: str | None, refs: Sequence[PushedRef], *, is_server: bool) -> int:
    statuses = [
        unless_only_warning(repo, remote, partial(_judge, repo, remote, ref, is_server))
        for ref in _without_landing_tags(repo, remote, refs)
    ]
    return max(statuses, default=0)


def _judge(repo: Repository, remote: str | None, ref: PushedRef, is_server: bool) -> int:
    update = for_ref(repo, ref.name, ref.old, ref.new, remote)
    if update is None:
        if not ref.name.startswith((HEADS, TAGS)) and Branches(repo, remote).policy_in_force():
            print(one_line(f"sessionkit does not judge {ref.name}: it is no branch or tag."), file=sys.stderr)
        return 0
    if is_server:
        verdict = judge(repo, update, commands="none")
    else:
        verdict = judge(repo, update, commands="unless-refused", progress=progress_on(sys.stderr))
        last_gate.remember(repo, verdict, update.purpose, update.head)
        verdict = _cured_on_its_branch(repo, ref, verdict)
    if verdict.would_refuse:
        return answer(_with_way_out(update, verdict), ref.action, sys.stderr)
    if not is_server:
        return answer(_news_in(repo, update, verdict), ref.action, sys.stderr)
    # The pusher's own hook has said the rest. Someone who has none must still hear of these.
    lost = [problem.message for problem in verdict.problems if problem.rule == "lost-approval"]
    for text in (
        *lost,
        *(notice.text for notice in verdict.notices if notice.kind == "gate" and not notice.stream),
    ):
        print(one_line(text), file=sys.stderr)
    return 0


def _with_way_out(update: Update, verdict: Verdict) -> Verdict:
    """Whoever is refused at night should not have to find the manual."""
    operators = verdict.facts.policy.operators
    if update.purpose != "merge" or update.deletes or verdict.passes:
        return verdict
    who = "anyone" if "*" in operators else some_of(operators, 5) or "an operator, of whom there is none,"
    notice = Notice("gate", f"In an emergency, {who} may run `sessionkit override`.")
    return replace(verdict, notices=(*verdict.notices, notice))


def _news_in(repo: Repository, update: Update, verdict: Verdict) -> Verdict:
    """Without what was said of the same records when they were first pushed."""
    if update.previous is None or not (verdict.problems or verdict.notices):
        return verdict
    pushed = {edit.path for edit in differences(repo, update.previous, update.head, STREAMS)}
    begun = {each.name for each in verdict.facts.streams if each.header.file in pushed}
    problems = (each for each in verdict.problems if each.path in pushed or not is_record(each.path or ""))
    notices = (each for each in verdict.notices if each.kind not in ("skip", "poc") or each.stream in begun)
    return replace(verdict, problems=tuple(problems), notices=tuple(notices))


def _without_landing_tags(repo: Repository, remote: str | None, refs: Sequence[PushedRef]) -> list[PushedRef]:
    """Less the tags of what has landed. One that lands with this push stands or falls with its branch."""
    commits = {ref: repo.commit(ref.new) for ref in refs if ref.name.startswith(TAGS) and ref.new}
    branches = Branches(repo, remote) if commits else None
    file = branches.policy_in_force() if branches else None
    if not (branches and file):
        return list(refs)
    pushed = (
        ref
        for ref in refs
        if ref.name.startswith(HEADS) and file.policy.protects(ref.name.removeprefix(HEADS))
    )
    tips = [*branches.protected_tips(file.policy), *(ref.new for ref in pushed if ref.new)]
    beyond = set(commit_ids(repo, filter(None, commits.values()), tips))
    return [ref for ref in refs if ref not in commits or commits[ref] in beyond]


def _cured_on_its_branch(repo: Repository, ref: PushedRef, verdict: Verdict) -> Verdict:
    """Cures act on the branch that is checked out, which need not be the one that is pushed."""
    branch = ref.source.removeprefix(HEADS)
    if not verdict.problems or branch == ref.source or branch == repo.branch():
        return verdict
    there = next((each.work_tree for each in branch_refs(repo) if each.full_name == ref.source), None)
    go = Cure("cd", there) if there else Cure("git switch", branch)
    return replace(verdict, problems=tuple(replace(p, fix=go.then(p.fix)) for p in verdict.problems))


def _known_remote(repo: Repository, given: str | None) -> str | None:
    """Git names the remote by its address when the pusher did."""
    names = remote_names(repo) if given else []
    if given in names:
        return given
    return next((name for name in names if setting(repo, f"remote.{name}.url") == given), given)


def _fields(lines: str, number: int, event: str) -> Iterator[list[str]]:
    for line in filter(str.strip, lines.split("\n")):
        fields = line.rstrip("\r").rsplit(" ", number - 1)  # A source such as HEAD@{1 day ago} has spaces.
        ids = fields[1::2] if number == 4 else fields[:2]
        if len(fields) != number or any(not each or each.strip("0123456789abcdef") for each in ids):
            raise SessionkitError(
                f"This is not a line that git gives a {event} hook: {line[:200]}\nTo run the gate by hand:",
                Cure("sessionkit gate"),
            )
        yield fields


def _object(name: str) -> str | None:
    return name if name.strip("0") else None


def _told(name: str) -> str:
    return os.environ.get(f"PRE_COMMIT_{name}", "")


def _remote_value(repo: Repository, remote: str, name: str) -> str | None:
    """FROM_REF is the remote's value only at times. At others it is the last commit of any pushed branch."""
    return refs_on(repo, _told("REMOTE_URL") or remote, name).get(name)
