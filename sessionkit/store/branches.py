"""This module answers questions about a repository's branches.

Which is the default one? Where does the team have a branch? Which branch is a change headed for, and whose
policy is in force for it?
"""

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
_WILDCARDS = frozenset("*?[")


class Branches:
    """This is a snapshot of a repository's local and remote-tracking branches, renewed when it fetches.

    A branch is named without its remote, as in `main`, and a tip is a commit id. `refs` has every branch's
    ref but that of the records branch. `remote` is the remote that is being pushed to, if any.
    """

    def __init__(self, repo: Repository, remote: str | None = None) -> None:
        self.repo = repo
        self._pushed_to = remote
        self._policy_by_commit: dict[str | None, PolicyFile | None] = {}
        self._read_refs()

    # Names

    @cached_property
    def remotes(self) -> list[str]:
        """Return the remotes' names, with the likeliest home of the protected branches first."""
        preferred = ["upstream", "origin", self._pushed_to]  # A fork's work lands in its upstream.

        def rank(remote: str) -> int:
            return preferred.index(remote) if remote in preferred else len(preferred)

        return sorted(self._refspecs, key=rank)

    @property
    def names(self) -> list[str]:
        """Return the name of every branch that exists here or on a remote, sorted."""
        prefixes = ["refs/heads/", *(f"refs/remotes/{remote}/" for remote in self.remotes)]
        names = set()
        for prefix in prefixes:
            names |= {ref.removeprefix(prefix) for ref in self._commit_by_ref if ref.startswith(prefix)}
        return sorted(names)

    @property
    def current(self) -> str | None:
        """Return the branch that is checked out, or None if HEAD is detached."""
        for ref in self.refs:
            if ref.is_current:
                return ref.name
        return self.repo.branch()  # A branch with no commit yet has no ref.

    @cached_property
    def default(self) -> str:
        """Return the default branch: the first likely one that has a policy, or else the best guess."""
        for name in self._likely_defaults:
            policy_file = self.policy_of(self.tip(name))
            if policy_file is None:
                continue
            if policy_file.problems or policy_file.policy.protects(name):
                return name
            # A remote's HEAD may be just what was checked out there, so the policy knows better.
            protected = self.protected(policy_file.policy)
            return protected[0] if protected else name
        return self._default_before_any_policy_lands()

    def branch_in(self, revision: str) -> str:
        """Return the branch that a ref names: `main` for `origin/main`, `refs/heads/main` and the like."""
        name = revision.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        remote, _, branch = name.partition("/")
        return branch if remote in self.remotes else name

    def protected(self, policy: Policy) -> list[str]:
        """Return the names of the protected branches that exist."""
        return [name for name in self.names if policy.protects(name)]

    # Tips

    def tip(self, branch: str) -> str | None:
        """Return the branch's tip as the team has it, or else as this clone has it, or else None."""
        return self.shared_tip(branch) or self._local_tip(branch)

    def shared_tip(self, branch: str) -> str | None:
        """Return the branch's tip as the team has it, as last fetched, or None if no remote has it.

        A bare repository is the team's own, so there this is the local tip.
        """
        if self.repo.is_bare:
            return self._local_tip(branch)
        home = self.home_of(branch)
        return self._commit_by_ref[f"refs/remotes/{home}/{branch}"] if home else None

    def home_of(self, branch: str) -> str | None:
        """Return the remote on which work lands in this branch, or None if no remote has the branch."""
        tips = self._tips_by_remote(branch)
        if len(set(tips.values())) > 1:
            # An upstream that has no policy is another team's business.
            for remote, tip in tips.items():
                if self.policy_of(tip):
                    return remote
        return next(iter(tips), None)

    def protected_tips(self, policy: Policy, besides: str | None = None) -> list[str]:
        """Return the tips of the protected branches as the team has them, except the branch `besides`."""
        tips = (self.shared_tip(name) for name in self.protected(policy) if name != besides)
        return [tip for tip in tips if tip]

    @property
    def records_tip(self) -> str | None:
        """Return the tip of the branch where merged pull requests are recorded, as last fetched, or None."""
        for remote in self.remotes:
            if remote in self._records_tip_by_remote:
                return self._records_tip_by_remote[remote]
        return self._records_tip_by_remote.get(None)

    # Policies

    def policy_in_force(self, *bases: str | None, proposed: str | None = None) -> PolicyFile | None:
        """Return the policy that judges a change, or None if there is none anywhere.

        It is that of the first base which has one, or else the default branch's, so that no change picks its
        own judge. Only where none of those has one yet does the policy in the commit `proposed` count.
        """
        return self.policy_of(*bases) or self.policy_of(self.tip(self.default), proposed)

    def policy_inherited(self, target: str, head: str) -> PolicyFile | None:
        """Return the default branch's policy, for a target that has none of its own.

        The result is None if the target is the default branch, or if `head` is what gave that its policy.
        """
        default_tip = self.tip(self.default)
        if self.branch_in(target) == self.default or default_tip is None:
            return None
        if self.repo.is_ancestor(head, default_tip) and self.policy_of(head):
            return None
        return self.policy_of(default_tip)

    def policy_of(self, *commits: str | None) -> PolicyFile | None:
        """Return the policy in the first of these commits that has one, or None."""
        for commit in commits:
            if commit not in self._policy_by_commit:
                self._policy_by_commit[commit] = policy_at(self.repo, commit)
            if self._policy_by_commit[commit]:
                return self._policy_by_commit[commit]
        return None

    # Targets

    def target_of(self, policy: Policy, head: str, branch: str | None) -> str:
        """Return the branch that the work at `head`, on `branch`, is headed for.

        A protected branch is its own target. Otherwise it is the nearest protected branch, unless the work's
        own streams name a target that is at least as near.
        """
        if branch and policy.protects(branch):
            return branch
        protected = self.protected(policy)
        candidates = [name for name in protected if self.shared_tip(name)] or protected
        # Where two are equally near, the one that the branch was made to track wins.
        tracked = self.branch_in(self._upstream_by_ref.get(f"refs/heads/{branch}", ""))
        preferred = [tracked] if tracked in candidates else []
        nearest = self.nearest(head, [*preferred, self.default, *candidates])
        named = [name for name in self._targets_in_streams(nearest, head) if name not in (nearest, branch)]
        return self.nearest(head, [*preferred, *named, nearest])

    def nearest(self, head: str, names: list[str]) -> str:
        """Return the branch that lacks the fewest of the head's commits. In a tie, the earlier name wins.

        Branches that do not exist are passed over. If none exists, the result is the first name.
        """
        tips = {name: tip for name in names if (tip := self.tip(name))}
        if len(tips) < 2:
            return next(iter(tips), names[0])
        if shallow_edge(self.repo):
            # Commits that are cut off cannot be counted. Looking for a merge base fetches them.
            for tip in tips.values():
                merge_base(self.repo, tip, head)
        least_possible = count_commits(self.repo, head, list(tips.values()))
        distances = {}
        for name, tip in tips.items():
            distances[name] = count_commits(self.repo, head, [tip])
            if distances[name] == least_possible:
                break
        return min(distances, key=lambda name: distances[name])

    # Fetching

    def fetched_tip(self, branch: str) -> str | None:
        """Return the branch's tip, as `tip` does, but first fetch it if this clone may have left it out.

        The result is None only if the branch exists nowhere.
        """
        home = self.home_of(branch)
        if home is None:
            if self.remotes and (self.tip(branch) is None or self._may_lack_branches):
                self._fetch(self.remotes[0], branch)
        elif home == "upstream":
            tips = self._tips_by_remote(branch)
            # A fork that is ahead has been synced since upstream was fetched, or has commits of its own.
            if not self.repo.is_ancestor(tips.get("origin", tips[home]), tips[home]):
                self._try_to_fetch(home, branch)
        return self.tip(branch)

    def refresh(self, branch: str) -> None:
        """Try to fetch a branch that the clone's own `git fetch` would never bring up to date."""
        home = self.home_of(branch)
        if home is None:
            return
        is_followed = any("*" in refspec or f"/{branch}:" in refspec for refspec in self._refspecs[home])
        if not is_followed:
            self._try_to_fetch(home, branch)

    def fetch_protected(self) -> None:
        """Fetch the default branch and the branches that it protects, if this clone has left them out.

        A clone of one branch must not take that branch's word for what is protected.
        """
        if not self._may_lack_branches or any(self.shared_tip(name) for name in self._likely_defaults):
            return
        remote = self.remotes[0]
        default, names = branches_on(self.repo, remote)
        default = default or next((name for name in _USUAL_DEFAULTS if name in names), None)
        if default is None:
            return
        self._fetch(remote, default)
        if policy_file := self.policy_of(self.shared_tip(default)):
            for name in names:
                if policy_file.policy.protects(name) and not self.shared_tip(name):
                    self._fetch(remote, name)
        set_default_branch(self.repo, remote, default)
        self._read_refs()

    # Helpers

    @property
    def _likely_defaults(self) -> list[str]:
        """Return the branches that the remotes' HEADs name, and then the usual names."""
        if self.repo.is_bare:
            return [self.repo.branch() or "", *_USUAL_DEFAULTS]
        heads = (self._target_by_symbolic_ref.get(f"refs/remotes/{name}/HEAD", "") for name in self.remotes)
        return [*map(self.branch_in, heads), *_USUAL_DEFAULTS]

    def _default_before_any_policy_lands(self) -> str:
        """Guess the default branch, with the help of the policy that is being proposed here."""
        proposed = policy_at(self.repo, self.repo.commit("HEAD"))
        if proposed is None and not self.repo.is_bare:
            proposed = policy_in_work_tree(self.repo)
        patterns = proposed.policy.protect if proposed else ()
        protected_names = [pattern for pattern in patterns if _WILDCARDS.isdisjoint(pattern)]
        for name in (*protected_names, *self._likely_defaults):
            if self.tip(name):
                return name
        if protected_names:
            return protected_names[0]
        return self.repo.branch() or _USUAL_DEFAULTS[0]

    def _targets_in_streams(self, branch: str, head: str) -> list[str]:
        """Return the targets in the headers of the streams that the head adds to this branch."""
        tip = self.tip(branch)
        base = merge_base(self.repo, tip, head) if tip else None
        edits = whole_change(self.repo, base, head) if base else []
        added = {edit.path: edit.new for edit in edits if is_record(edit.path) and edit.new != ABSENT}
        headers = (stream.header for stream in read_streams(self.repo, added))
        return sorted({header.target for header in headers if header.file})

    def _local_tip(self, branch: str) -> str | None:
        return self._commit_by_ref.get(f"refs/heads/{branch}")

    def _tips_by_remote(self, branch: str) -> dict[str, str]:
        tips = {remote: self._commit_by_ref.get(f"refs/remotes/{remote}/{branch}") for remote in self.remotes}
        return {remote: tip for remote, tip in tips.items() if tip}

    @property
    def _may_lack_branches(self) -> bool:
        """Return whether this is a shallow clone, or one that follows only some branches of its remote."""
        if not self.remotes:
            return False
        follows_all = any("*" in refspec for refspec in self._refspecs[self.remotes[0]])
        return not follows_all or bool(shallow_edge(self.repo))

    @cached_property
    def _refspecs(self) -> dict[str, list[str]]:
        """Return what `git fetch` asks each remote for."""
        return {} if self.repo.is_bare else refspecs_of(self.repo)

    def _fetch(self, remote: str, branch: str) -> None:
        fetch_branch(self.repo, remote, branch)
        self._read_refs()

    def _try_to_fetch(self, remote: str, branch: str) -> None:
        with contextlib.suppress(SessionkitError):
            self._fetch(remote, branch)

    def _read_refs(self) -> None:
        refs = branch_refs(self.repo)
        self.refs = [ref for ref in refs if ref.branch != RECORDS_BRANCH]  # That branch holds no work.
        self._records_tip_by_remote = {ref.remote: ref.commit for ref in refs if ref.branch == RECORDS_BRANCH}
        self._commit_by_ref = {ref.full_name: ref.commit for ref in self.refs if not ref.points_to}
        self._target_by_symbolic_ref = {ref.full_name: ref.points_to for ref in self.refs if ref.points_to}
        self._upstream_by_ref = {ref.full_name: ref.upstream for ref in self.refs if ref.upstream}
        vars(self).pop("default", None)  # The cached property must be worked out again.
