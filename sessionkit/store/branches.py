"""The branches of a repository: which one a change is headed for, and whose policy is in force."""

import contextlib
from functools import cached_property

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.layout import RECORDS_BRANCH, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.git.history import count_commits
from sessionkit.git.refs import branch_refs, set_default_branch
from sessionkit.git.remotes import branches_on, fetch_branch, merge_base, refspecs_of, shallow_edge
from sessionkit.git.repository import Repository
from sessionkit.git.trees import whole_change
from sessionkit.store.policy import PolicyFile, policy_at, policy_in_work_tree
from sessionkit.store.streams import read_streams

_USUAL_DEFAULTS = ("main", "master", "trunk")


class Branches:
    """The branches as this repository knows them. `remote` is the one being pushed to."""

    def __init__(self, repo: Repository, remote: str | None = None) -> None:
        self.repo = repo
        self._pushed_to = remote
        self._policies: dict[str | None, PolicyFile | None] = {}
        self._read_refs()

    @cached_property
    def remotes(self) -> list[str]:
        """Likeliest home of the protected branches first: a fork's is its upstream."""
        order = ["upstream", "origin", self._pushed_to]
        return sorted(self._refspecs, key=lambda name: order.index(name) if name in order else len(order))

    @cached_property
    def default(self) -> str:
        for name in (*self._named_defaults, *_USUAL_DEFAULTS):
            if found := self.policy_of(self.tip(name)):
                # A clone's idea of the default is only what was checked out where it came from.
                is_sure = found.problems or found.policy.protects(name)
                return name if is_sure else next(iter(self.protected(found.policy)), name)
        own = policy_at(self.repo, self.repo.commit("HEAD"))
        own = own or (None if self.repo.is_bare else policy_in_work_tree(self.repo))
        listed = [name for name in own.policy.protect if not set(name) & set("*?[")] if own else []
        existing = (name for name in (*listed, *self._named_defaults, *_USUAL_DEFAULTS) if self.tip(name))
        return next(existing, None) or next(iter(listed), None) or self.repo.branch() or _USUAL_DEFAULTS[0]

    @property
    def current(self) -> str | None:
        """The branch that is checked out. The refs know it, unless it has no commit yet."""
        return next((ref.name for ref in self.refs if ref.is_current), None) or self.repo.branch()

    @property
    def records_tip(self) -> str | None:
        """Of the branch where merged pull requests are recorded, as last fetched."""
        return next(filter(None, map(self._of_records.get, (*self.remotes, None))), None)

    def policy_in_force(self, *bases: str | None, proposed: str | None = None) -> PolicyFile | None:
        """That of the first base which has one, or else the default branch's: no change picks its own judge.

        Only where none of them has one yet does that of the commit `proposed` count.
        """
        return self.policy_of(*bases) or self.policy_of(self.tip(self.default), proposed)

    def policy_inherited(self, target: str, head: str) -> PolicyFile | None:
        """For a target that has none: the default branch's, unless it is this very head that gave it one."""
        tip = self.tip(self.default)
        if self.branch_in(target) == self.default or tip is None:
            return None
        return None if self.repo.is_ancestor(head, tip) and self.policy_of(head) else self.policy_of(tip)

    def policy_of(self, *commits: str | None) -> PolicyFile | None:
        for commit in commits:
            if commit not in self._policies:
                self._policies[commit] = policy_at(self.repo, commit)
            if self._policies[commit]:
                return self._policies[commit]
        return None

    def tip(self, branch: str) -> str | None:
        """Where the team has the branch, or else where this clone has it."""
        return self.shared_tip(branch) or self._commits.get(f"refs/heads/{branch}")

    def shared_tip(self, branch: str) -> str | None:
        if self.repo.is_bare:
            return self._commits.get(f"refs/heads/{branch}")
        home = self.home_of(branch)
        return self._commits[f"refs/remotes/{home}/{branch}"] if home else None

    def home_of(self, branch: str) -> str | None:
        """The remote where the branch lands. An upstream that has no policy is another team's business."""
        tips = self._tips_on_remotes(branch)
        homes = list(tips)
        if len(set(tips.values())) > 1:
            homes = [home for home in homes if self.policy_of(tips[home])] or homes
        return homes[0] if homes else None

    def fetched_tip(self, branch: str) -> str | None:
        """As `tip`, in a single-branch clone too. None only where the branch exists nowhere."""
        tips, home = self._tips_on_remotes(branch), self.home_of(branch)
        if home is None and self.remotes and (self.tip(branch) is None or self._is_narrow):
            self._fetch(self.remotes[0], branch)
        elif home == "upstream" and not self.repo.is_ancestor(tips.get("origin", tips[home]), tips[home]):
            # A fork that is ahead has been synced since upstream was fetched, or has commits of its own.
            with contextlib.suppress(SessionkitError):
                self._fetch(home, branch)
        return self.tip(branch)

    def refresh(self, branch: str) -> None:
        """Try to fetch a branch that the clone's own `git fetch` would never bring up to date."""
        home = self.home_of(branch)
        if home and not any("*" in each or f"/{branch}:" in each for each in self._refspecs[home]):
            with contextlib.suppress(SessionkitError):
                self._fetch(home, branch)

    def fetch_protected(self) -> None:
        """A clone of one branch must not take that branch's word for what is protected."""
        if not self._is_narrow or any(map(self.shared_tip, (*self._named_defaults, *_USUAL_DEFAULTS))):
            return
        remote = self.remotes[0]
        default, names = branches_on(self.repo, remote)
        default = default or next((name for name in _USUAL_DEFAULTS if name in names), None)
        if default is None:
            return
        self._fetch(remote, default)
        found = self.policy_of(self.shared_tip(default))
        for name in names:
            if found and found.policy.protects(name) and not self.shared_tip(name):
                self._fetch(remote, name)
        set_default_branch(self.repo, remote, default)
        self._read_refs()

    @property
    def names(self) -> list[str]:
        prefixes = ["refs/heads/", *(f"refs/remotes/{remote}/" for remote in self.remotes)]
        return sorted(
            {ref.removeprefix(each) for ref in self._commits for each in prefixes if ref.startswith(each)}
        )

    def branch_in(self, revision: str) -> str:
        """`main` for `origin/main`, and for either in full."""
        name = revision.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        remote, _, branch = name.partition("/")
        return branch if remote in self.remotes else name

    def protected(self, policy: Policy) -> list[str]:
        """The protected branches that exist."""
        return [name for name in self.names if policy.protects(name)]

    def protected_tips(self, policy: Policy, besides: str | None = None) -> list[str]:
        """Where the team has them."""
        return [tip for name in self.protected(policy) if name != besides if (tip := self.shared_tip(name))]

    def target_of(self, policy: Policy, head: str, branch: str | None) -> str:
        """The protected branch that the head is nearest to, or a nearer one that its streams name."""
        if branch and policy.protects(branch):
            return branch
        # Where two are equally near, the one that the branch was made to track comes first.
        tracked = self.branch_in(self._tracked.get(f"refs/heads/{branch}", ""))
        protected = self.protected(policy)
        protected = list(filter(self.shared_tip, protected)) or protected
        first = [tracked] if tracked in protected else []
        nearest = self.nearest(head, [*first, self.default, *protected])
        named = [name for name in self._named_by_streams(nearest, head) if name not in (nearest, branch)]
        return self.nearest(head, [*first, *named, nearest])

    def nearest(self, head: str, names: list[str]) -> str:
        """Of those that exist, the first that lacks fewest of the head's commits."""
        existing = [name for name in dict.fromkeys(names) if self.tip(name)]
        if len(existing) < 2:
            return (existing or names)[0]
        for name in existing if shallow_edge(self.repo) else ():
            merge_base(self.repo, self.tip(name) or head, head)  # Commits that are cut off cannot be counted.
        least, distances = self._distance(head, *existing), {}
        for name in existing:
            distances[name] = self._distance(head, name)
            if distances[name] == least:
                break
        return min(distances, key=lambda name: distances[name])

    def _named_by_streams(self, target: str, head: str) -> list[str]:
        tip = self.tip(target)
        start = merge_base(self.repo, tip, head) if tip else None
        edits = whole_change(self.repo, start, head) if start else []
        added = {edit.path: edit.new for edit in edits if is_record(edit.path) and edit.new != ABSENT}
        return sorted({each.header.target for each in read_streams(self.repo, added) if each.header.file})

    def _distance(self, head: str, *branches: str) -> int:
        return count_commits(self.repo, head, filter(None, map(self.tip, branches)))

    def _tips_on_remotes(self, branch: str) -> dict[str, str]:
        refs = {remote: f"refs/remotes/{remote}/{branch}" for remote in self.remotes}
        return {remote: self._commits[ref] for remote, ref in refs.items() if ref in self._commits}

    @property
    def _named_defaults(self) -> list[str]:
        if self.repo.is_bare:
            return [self.repo.branch() or ""]
        return [self.branch_in(self._heads.get(f"refs/remotes/{each}/HEAD", "")) for each in self.remotes]

    @property
    def _is_narrow(self) -> bool:
        """Whether the clone has left out branches that its remote may have."""
        if not self.remotes:
            return False
        follows_all = any("*" in refspec for refspec in self._refspecs[self.remotes[0]])
        return not follows_all or bool(shallow_edge(self.repo))

    @cached_property
    def _refspecs(self) -> dict[str, list[str]]:
        return {} if self.repo.is_bare else refspecs_of(self.repo)

    def _fetch(self, remote: str, branch: str) -> None:
        fetch_branch(self.repo, remote, branch)
        self._read_refs()

    def _read_refs(self) -> None:
        refs = branch_refs(self.repo)
        self.refs = [ref for ref in refs if ref.branch != RECORDS_BRANCH]  # It holds no work.
        self._of_records = {ref.remote: ref.commit for ref in refs if ref.branch == RECORDS_BRANCH}
        self._commits = {ref.full_name: ref.commit for ref in self.refs if not ref.points_to}
        self._heads = {ref.full_name: ref.points_to for ref in self.refs if ref.points_to}
        self._tracked = {ref.full_name: ref.upstream for ref in self.refs if ref.upstream}
        vars(self).pop("default", None)
