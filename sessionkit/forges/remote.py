"""A repository on a forge as this clone sees it: fetching its branches, and the commits of pull requests."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.layout import RECORDS_BRANCH
from sessionkit.forges.api import credentials
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.gate.change import Change
from sessionkit.git.history import commits_in
from sessionkit.git.refs import HEADS, REMOTES, set_default_branch
from sessionkit.git.remotes import fetch, merge_base, refs_on, remote_names, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.store.branches import Branches

# How much history a shallow clone fetches. The gate goes deeper if a branch left its base before that.
DEPTH = 1000


class Remote:
    """`name` is that of the git remote which leads to the forge's repository, or else its address."""

    def __init__(self, repo: Repository, forge: Forge, name: str) -> None:
        self.repo, self.forge, self.name = repo, forge, name
        self._gone: set[str] = set()  # The commits that it would not give.

    def signed_in(self) -> AbstractContextManager[None]:
        """Return a context in which git has the token. No command of the project's may run in it."""
        return credentials(self.forge.api.server, self.forge.api.token)

    def fetch_branches(self, *wanted: str, default: str | None = None) -> dict[str, str]:
        """Bring these branches up to date, and the protected ones. Returns where each of them stands.

        `default` is the default branch, where the forge has said which that is.
        """
        listed = refs_on(self.repo, self.name, f"{HEADS}*")
        tips = {ref.removeprefix(HEADS): commit for ref, commit in listed.items()}
        names = list(dict.fromkeys((*wanted, default or Branches(self.repo).default)))
        if missing := [name for name in names if name not in tips]:
            raise SessionkitError(f"{self.name} has no branch {missing[0]}.")
        self._bring({name: tips[name] for name in names})
        if default and self.name in remote_names(self.repo):
            set_default_branch(self.repo, self.name, default)
        found = Branches(self.repo).policy_of(*(tips[name] for name in names))
        protected = [
            name for name in tips if found and found.policy.protects(name) and name != RECORDS_BRANCH
        ]
        self._bring({name: tips[name] for name in protected if name not in names})
        return {name: tips[name] for name in (*names, *protected)}

    def available(self, commits: Iterable[str]) -> list[str]:
        """Return those of the commits that this clone has or can fetch. A forge forgets replaced ones."""
        wanted = list(dict.fromkeys(commits))
        missing = [each for each in wanted if each not in self._gone and self.repo.commit(each) is None]
        if missing and fetch(self.repo, self.name, missing, DEPTH) and len(missing) > 1:
            for commit in missing:  # One that is gone fails the whole request.
                fetch(self.repo, self.name, [commit], DEPTH)
        self._gone.update(each for each in missing if self.repo.commit(each) is None)
        return [each for each in wanted if each not in self._gone]

    def fetch_head(self, pull: PullRequest) -> None:
        if not self.available([pull.head]):  # A server may refuse to be asked for a commit by its id.
            self._gone.remove(pull.head)
            fetch(self.repo, self.name, [self.forge.head_ref(pull.number)], DEPTH)
        if self.repo.commit(pull.head) is None:
            raise SessionkitError(f"The head of {pull.url} could not be fetched from {self.name}. Try again.")

    def before(self, pull: PullRequest) -> str:
        """Return the target as it was just before a merge, squash, rebase or fast-forward landed the work."""
        repo, merge = self.repo, str(pull.merge)
        self.fetch_head(pull)
        if not self.available([merge]):
            raise SessionkitError(
                f"The merge of {pull.url} could not be fetched from {self.name}. Try again."
            )
        left_at = pull.left_at if self.available([pull.left_at]) else None
        if merge == pull.head:
            return (left_at and merge_base(repo, left_at, merge)) or merge
        parent = repo.commit(f"{merge}^") or merge
        if repo.commit(f"{merge}^2"):
            return parent
        own = [commit for commit in Change(repo, parent, pull.head).commits if not commit.is_merge]
        # A rebase keeps each commit's author and time, and may add to the last one's message.
        copies = {(commit.time, commit.email, commit.subject) for commit in own}
        for commit in reversed(commits_in(repo, left_at, parent, most=len(own))):
            is_a_copy = commit.id == parent and (commit.time, commit.email, commit.subject) in copies
            if not is_a_copy or not commit.parents:
                break
            parent = commit.parents[0]
        return parent

    def _bring(self, tips: dict[str, str]) -> None:
        is_named, is_shallow = self.name in remote_names(self.repo), bool(shallow_edge(self.repo))
        wanted = []
        for name, tip in tips.items():
            ref = f"{REMOTES}{self.name}/{name}" if is_named else tip
            if is_shallow or self.repo.commit(ref) != tip:
                wanted.append(f"+{HEADS}{name}:{ref}" if is_named else tip)
        if wanted and (complaint := fetch(self.repo, self.name, wanted, DEPTH)):
            raise GitError(f"git could not fetch from {self.name}. It said:\n{complaint}")
