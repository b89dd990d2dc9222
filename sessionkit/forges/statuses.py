"""Judging a pull request by its address, and telling the forge the verdict."""

import contextlib
from typing import Literal

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.forges.addresses import remote_for
from sessionkit.forges.api import credentials
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.forges.pull_requests import DEPTH, PullRequests
from sessionkit.gate.judge import judge
from sessionkit.gate.updates import Update
from sessionkit.git.refs import HEADS, REMOTES
from sessionkit.git.remotes import fetch, refs_on, remote_names, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.output.summary import plain_headline
from sessionkit.store.branches import Branches

CONTEXT = "sessionkit"


def judge_pull_request(
    repo: Repository,
    forge: Forge,
    number: int,
    *,
    runs_commands: bool = True,
    context: str | None = None,
    progress: Progress | None = None,
) -> tuple[Update, Verdict]:
    """With a `context`, that commit status is set. Where no verdict can be had, it is set to an error."""
    pull = forge.pull_request(number)
    try:
        pulls = PullRequests(repo, forge, remote_for(repo, forge, pull))
        update = _update_for(pulls, pull)
        commands: Literal["all", "none"] = "all" if runs_commands else "none"
        verdict = judge(
            repo, update, commands=commands, actor=pull.author, progress=progress, source=pulls.source(pull)
        )
        again = Cure("sessionkit gate --pull-request", pull.url, *["--post-status"] * bool(context))
        _check_unmoved(forge, pull, again)
    except SessionkitError as error:
        with contextlib.suppress(SessionkitError):
            if context:
                forge.set_status(pull.head, context, "error", f"The gate could not run: {error.message}")
        raise
    if not verdict.facts.policy.forge.reviews and verdict.facts.purpose:
        remark = Notice(
            "gate", f"Reviews on the forge do not count: the policy on {pull.target} lacks forge.reviews."
        )
        verdict = replace(verdict, notices=(*verdict.notices, remark))
    if context:
        bare = again.without("--post-status")
        problems = (replace(each, fix=again) if each.fix == bare else each for each in verdict.problems)
        verdict = replace(verdict, problems=tuple(problems))
        # A status belongs to the commit, so one that was earned elsewhere must not open a protected branch.
        name = context if verdict.facts.policy.protects(pull.target) else f"{context} into {pull.target}"
        forge.set_status(pull.head, name, "success" if verdict.passes else "failure", plain_headline(verdict))
    return update, verdict


def fetch_protected(repo: Repository, remote: str, target: str | None) -> dict[str, str]:
    """Bring the protected branches up to date, and the target. Returns where each of them stands."""
    heads = {ref.removeprefix(HEADS): commit for ref, commit in refs_on(repo, remote, f"{HEADS}*").items()}

    def bring(names: list[str]) -> None:
        is_named = remote in remote_names(repo)
        refs = {name: f"{REMOTES}{remote}/{name}" if is_named else heads[name] for name in names}
        due = [name for name in names if repo.commit(refs[name]) != heads[name] or shallow_edge(repo)]
        wanted = [f"+{HEADS}{name}:{refs[name]}" if is_named else heads[name] for name in due]
        if complaint := fetch(repo, remote, wanted, DEPTH) if due else None:
            raise GitError(f"git could not fetch from {remote}. It said:\n{complaint}")

    first = target or Branches(repo).default
    if first not in heads:
        raise SessionkitError(f"{remote} has no branch {first}.")
    bring([first])
    found = Branches(repo).policy_in_force(heads[first])
    names = [
        first,
        *(name for name in heads if found and found.policy.protects(name) and name != RECORDS_BRANCH),
    ]
    bring(names[1:])
    return {name: heads[name] for name in names}


def _update_for(pulls: PullRequests, pull: PullRequest) -> Update:
    api = pulls.forge.api
    with credentials(api.server, api.token):
        base = fetch_protected(pulls.repo, pulls.remote, pull.target)[pull.target]
        if pull.merge:
            return Update("merge", pull.merge, pulls.before(pull), pull.target, is_direct=True)
        pulls.need_head(pull)
    return Update("merge", pull.head, base, pull.target)


def _check_unmoved(forge: Forge, pull: PullRequest, again: Cure) -> None:
    """Commands take time. A verdict on what is no longer so would overwrite that of a newer run."""
    known, forge.api.answers = forge.api.answers, {}
    now = forge.pull_request(pull.number)
    is_same = now == pull
    if (
        not is_same and replace(now, updated_at=pull.updated_at, left_at=pull.left_at) == pull
    ):  # Perhaps only a comment.
        reviews = _decisions(forge, now)
        forge.api.answers = known
        is_same = reviews == _decisions(forge, pull)
    if not is_same:
        raise SessionkitError(f"{pull.url} changed while it was being judged. Judge it again:", again)


def _decisions(forge: Forge, pull: PullRequest) -> list[tuple[int, bool]]:
    return [(each.id, each.is_dismissed) for each in forge.reviews(pull) if each.verdict != "comment"]
