"""Which branch a change is headed for, and where that branch stands."""

from functools import cached_property

from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.policy import Policy
from sessionkit.gate.fetching import fetch_branch, merge_base
from sessionkit.store.git import Repository, decode
from sessionkit.store.policies import PolicyFile, policy_at, policy_in_work_tree
from sessionkit.store.streams import read_streams
from sessionkit.store.trees import differences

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
        known = [] if self.repo.is_bare else (self.repo.ask("remote") or "").split()
        order = ["upstream", self._pushed_to, "origin"]
        return sorted(known, key=lambda name: order.index(name) if name in order else len(order))

    @cached_property
    def default(self) -> str:
        named = [
            self._heads.get(f"refs/remotes/{remote}/HEAD", "").removeprefix(f"refs/remotes/{remote}/")
            for remote in self.remotes
        ]
        named += [self.repo.branch() or ""] if self.repo.is_bare else []
        for name in (*named, *_USUAL_DEFAULTS):
            found = self.policy_of(self.tip(name))
            if found:
                # A clone's idea of the default is only what was checked out where it came from.
                protected = (
                    [] if found.problems or found.policy.protects(name) else self.protected(found.policy)
                )
                return protected[0] if protected else name
        own = policy_at(self.repo, self.repo.commit("HEAD")) or (
            None if self.repo.is_bare else policy_in_work_tree(self.repo)
        )
        listed = [name for name in own.policy.protect if not set(name) & set("*?[")] if own else []
        existing = (name for name in (*listed, *named, *_USUAL_DEFAULTS) if self.tip(name))
        return next(existing, None) or next(iter(listed), None) or self.repo.branch() or _USUAL_DEFAULTS[0]

    @property
    def policy_file(self) -> PolicyFile | None:
        """The default branch's."""
        return self.policy_of(self.tip(self.default))

    def policy_of(self, commit: str | None) -> PolicyFile | None:
        if commit not in self._policies:
            self._policies[commit] = policy_at(self.repo, commit)
        return self._policies[commit]

    def tip(self, branch: str) -> str | None:
        """Where the team has the branch, or else where this clone has it."""
        return self.shared_tip(branch) or self._commits.get(f"refs/heads/{branch}")

    def shared_tip(self, branch: str) -> str | None:
        if self.repo.is_bare:
            return self._commits.get(f"refs/heads/{branch}")
        tips = list(dict.fromkeys(self.tips_on_remotes(branch).values()))
        # A fork and its upstream are fetched at different times, and the newer one knows more.
        return next(
            (tip for tip in tips[1:2] if self.repo.is_ancestor(tips[0], tip)), tips[0] if tips else None
        )

    def tips_on_remotes(self, branch: str) -> dict[str, str]:
        refs = {remote: f"refs/remotes/{remote}/{branch}" for remote in self.remotes}
        return {remote: self._commits[ref] for remote, ref in refs.items() if ref in self._commits}

    def fetched_tip(self, branch: str) -> str | None:
        """As `tip`, in a single-branch clone too. None only where the branch exists nowhere."""
        if self.tip(branch) is None and self.remotes:
            fetch_branch(self.repo, self.remotes[0], branch)
            self._read_refs()
        return self.tip(branch)

    @property
    def names(self) -> list[str]:
        prefixes = ["refs/heads/", *(f"refs/remotes/{remote}/" for remote in self.remotes)]
        return sorted(
            {ref.removeprefix(each) for ref in self._commits for each in prefixes if ref.startswith(each)}
        )

    def protected(self, policy: Policy) -> list[str]:
        """The protected branches that exist."""
        return [name for name in self.names if policy.protects(name)]

    def target_of(self, policy: Policy, head: str, branch: str | None) -> str:
        """The protected branch that the head is nearest to, or a nearer one that its streams name."""
        if branch and policy.protects(branch):
            return branch
        nearest = self.nearest(policy, head)
        named = [
            name
            for name in self._named_by_streams(nearest, head)
            if name not in (nearest, branch) and self.tip(name)
        ]
        return min([*named, nearest], key=lambda name: self._distance(head, name)) if named else nearest

    def nearest(self, policy: Policy, head: str, besides: str | None = None) -> str:
        others = [name for name in self.protected(policy) if name not in (self.default, besides)]
        if not others or not self.tip(self.default):
            return others[0] if others else self.default
        least, distances = self._distance(head, self.default, *others), {}
        for name in (self.default, *others):
            distances[name] = self._distance(head, name)
            if distances[name] == least:
                break
        return min(distances, key=lambda name: distances[name])

    def _named_by_streams(self, target: str, head: str) -> list[str]:
        tip = self.tip(target)
        start = merge_base(self.repo, tip, head) if tip else None
        edits = differences(self.repo, start, head, STREAMS) if start else []
        headers = {edit.path: edit.new for edit in edits if edit.path.endswith("/stream.yaml")}
        return sorted({stream.header.target for stream in read_streams(self.repo, headers)})

    def _distance(self, head: str, *branches: str) -> int:
        known = "".join(f"^{self.tip(name)}\n" for name in branches if self.tip(name))
        return int(self.repo.run("rev-list", "--count", "--stdin", head, stdin=known.encode()))

    def _read_refs(self) -> None:
        fields = "--format=%(refname) %(objectname) %(symref)"
        rows = [
            row.split(" ")
            for row in decode(self.repo.run("for-each-ref", fields, "refs/heads", "refs/remotes")).split(
                "\n"
            )[:-1]
        ]
        self._commits = {ref: commit for ref, commit, points_to in rows if not points_to}
        self._heads = {ref: points_to for ref, _, points_to in rows if points_to}
