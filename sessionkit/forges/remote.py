"""This module fetches a forge's branches, and the commits of its pull requests, into this clone."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.forges.api import git_signed_in
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.gate.change import Change
from sessionkit.git.history import commits_in
from sessionkit.git.refs import HEADS, REMOTES, set_default_branch
from sessionkit.git.remotes import fetch, merge_base, refs_on, remote_names, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches

# How many commits a shallow clone fetches. The gate goes deeper if a branch left its base before that.
DEPTH = 1000


class Remote:
    """A repository on a forge, and the clone `repo` of it.

    `name` is that of the git remote which leads there or, if the clone has none, the repository's address.
    """

    def __init__(self, repo: Repository, forge: Forge, name: str) -> None:
        self.repo = repo
        self.forge = forge
        self.name = name
        self._unavailable: set[str] = set()  # The commits that the forge would not give.

    @cached_property
    def is_named(self) -> bool:
        """Whether it is one of the clone's remotes. A mere address has no remote-tracking branches."""
        return self.name in remote_names(self.repo)

    def signed_in(self) -> AbstractContextManager[None]:
        """Return a context in which git has the token. No command of the project's may run in it."""
        return git_signed_in(self.forge.api.server, self.forge.api.token)

    def fetch_targets(self, pulls: Iterable[PullRequest], default: str) -> dict[str, str]:
        """Sign in, and do `fetch_branches` for the branches that these pull requests target or land on."""
        branches = [branch for pull in pulls for branch in (pull.lands_on, pull.target)]
        with self.signed_in():
            return self.fetch_branches(*branches, default=default)

    def fetch_branches(self, *wanted: str, default: str | None = None) -> dict[str, str]:
        """Fetch these branches, the default one and the protected ones. Return the tip of each, by its name.

        `default` is the default branch, where the forge has said which that is. Raises SessionkitError if a
        wanted branch does not exist.
        """
        refs = refs_on(self.repo, self.name, f"{HEADS}*")
        tips = {ref.removeprefix(HEADS): commit for ref, commit in refs.items()}
        names = list(dict.fromkeys((*wanted, default or Branches(self.repo).default)))
        for name in names:
            if name not in tips:
                raise SessionkitError(f"{self.name} has no branch {name}.")
        self._fetch_tips({name: tips[name] for name in names})
        if default and self.is_named:
            set_default_branch(self.repo, self.name, default)
        policy_file = Branches(self.repo).policy_of(*(tips[name] for name in names))
        protected = []
        if policy_file:
            protected = [
                name for name in tips if policy_file.policy.protects(name) and name != RECORDS_BRANCH
            ]
        self._fetch_tips({name: tips[name] for name in protected if name not in names})
        return {name: tips[name] for name in (*names, *protected)}

    def fetch_available(self, commits: Iterable[str]) -> list[str]:
        """Fetch the commits that this clone lacks, and return those that it then has, each once.

        A forge may have forgotten a commit that a force push replaced.
        """
        wanted = list(dict.fromkeys(commits))
        missing = [commit for commit in wanted if commit not in self._unavailable and not self._has(commit)]
        if missing:
            complaint = fetch(self.repo, self.name, missing, DEPTH)
            if complaint and len(missing) > 1:
                for commit in missing:  # One that is gone fails the whole request.
                    fetch(self.repo, self.name, [commit], DEPTH)
            self._unavailable.update(commit for commit in missing if not self._has(commit))
        return [commit for commit in wanted if commit not in self._unavailable]

    def fetch_head(self, pull: PullRequest) -> None:
        """Make sure that this clone has the pull request's head. Raises SessionkitError if it cannot."""
        if not self.fetch_available([pull.head]):  # A server may refuse to be asked for a commit by its id.
            self._unavailable.remove(pull.head)
            fetch(self.repo, self.name, [self.forge.head_ref(pull.number)], DEPTH)
        if not self._has(pull.head):
            raise SessionkitError(f"The head of {pull.url} could not be fetched from {self.name}. Try again.")

    def tip_before_merge(self, pull: PullRequest) -> str:
        """Return the target as it was just before a merge, squash, rebase or fast-forward landed the work."""
        repo, merge = self.repo, str(pull.merge)
        self.fetch_head(pull)
        if not self.fetch_available([merge]):
            raise SessionkitError(
                f"The merge of {pull.url} could not be fetched from {self.name}. Try again."
            )
        older_tip = pull.older_target_tip if self.fetch_available([pull.older_target_tip]) else None
        if merge == pull.head:  # It was a fast-forward.
            start = merge_base(repo, older_tip, merge) if older_tip else None
            return start or merge
        parent = repo.commit(f"{merge}^") or merge
        is_a_merge_commit = repo.commit(f"{merge}^2") is not None
        return parent if is_a_merge_commit else self._below_rebased_copies(pull, parent, older_tip)

    def _below_rebased_copies(self, pull: PullRequest, tip: str, older_tip: str | None) -> str:
        """Go down from `tip` past the copies of the pull request's commits. A squash has left none."""
        originals = [commit for commit in Change(self.repo, tip, pull.head).commits if not commit.is_merge]
        # A rebase keeps each commit's author and time, and may add to the last one's message.
        kept_by_a_rebase = {(commit.time, commit.email, commit.subject) for commit in originals}
        for commit in reversed(commits_in(self.repo, older_tip, tip, most=len(originals))):
            is_a_copy = commit.id == tip and (commit.time, commit.email, commit.subject) in kept_by_a_rebase
            if not is_a_copy or not commit.parents:
                break
            tip = commit.parents[0]
        return tip

    def _fetch_tips(self, tips: dict[str, str]) -> None:
        """Fetch each of these branches that is behind. A shallow clone fetches all, to get their history."""
        is_shallow = bool(shallow_edge(self.repo))
        refspecs = []
        for branch, tip in tips.items():
            if self.is_named:
                local_name = f"{REMOTES}{self.name}/{branch}"
                refspec = f"+{HEADS}{branch}:{local_name}"
            else:
                local_name = refspec = tip
            if is_shallow or self.repo.commit(local_name) != tip:
                refspecs.append(refspec)
        if refspecs and (complaint := fetch(self.repo, self.name, refspecs, DEPTH)):
            raise GitError(f"git could not fetch from {self.name}. It said:\n{complaint}")

    def _has(self, commit: str) -> bool:
        return self.repo.commit(commit) is not None
