"""What a pull request has been: its content now, at each push, and when each reviewer looked."""

import re
from functools import cached_property

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.policy import Policy
from sessionkit.forges.forge import PullRequest, Push, Review
from sessionkit.forges.remote import Remote
from sessionkit.gate.change import Change
from sessionkit.gate.coverage import new_edits
from sessionkit.git.history import last_commit_by
from sessionkit.store.branches import Branches

# The address that a forge gives a user who keeps their own private.
_PRIVATE_EMAIL = re.compile(r"(?:\d+\+)?([^@]+)@(?:users\.)?noreply\..+")


class History:
    """One pull request, compared with `base`. Each part is asked for when it is first needed."""

    def __init__(
        self, remote: Remote, pull: PullRequest, base: str | None, policy: Policy, ruled_by: str | None
    ) -> None:
        remote.fetch_head(pull)
        self.remote, self.repo, self.forge = remote, remote.repo, remote.forge
        self.pull, self.policy = pull, policy
        self.change = Change(self.repo, base, pull.head, ruled_by=ruled_by)
        self._seen: dict[tuple[str, str | None], Change | None] = {}
        self._logins: dict[str, str | None] = {}

    @cached_property
    def other_tips(self) -> list[str]:
        """Where the other protected branches stand. What they hold has been judged on its way there."""
        tips = self._branches.protected_tips(self.policy, besides=self.pull.target)
        if merge := self.pull.merge:  # A branch that has since taken this very work says nothing about it.
            tips = [tip for tip in tips if not self.repo.is_ancestor(merge, tip)]
        return [*tips, self.pull.head] if self.is_a_release else tips

    @property
    def is_a_release(self) -> bool:
        return not self.pull.is_from_a_fork and self.policy.protects(self.pull.branch)

    @cached_property
    def pushes(self) -> list[Push]:
        """The pushes that led to the head, oldest first. A protected branch's are no part of its story."""
        return [] if self.is_a_release else self.forge.pushes(self.pull)

    @cached_property
    def heads(self) -> list[str]:
        """The commits at which it has stood, oldest first, as far as the forge still has them."""
        return self.remote.available(push.head for push in self.pushes)

    @cached_property
    def heads_since_opening(self) -> list[str]:
        """Those of `heads` that it has had as a pull request. A branch may have had other work before."""
        before = [push.head for push in self.pushes if push.at < self.pull.opened_at]
        since = [push.head for push in self.pushes if push.at >= self.pull.opened_at]
        return [head for head in self.heads if head in (*before[-1:], *since)]

    @cached_property
    def lower_tips(self) -> list[str]:
        """Where the branches that it is or was stacked on have stood."""
        targets = dict.fromkeys([*self.forge.earlier_targets(self.pull), self.pull.target])
        lower = [target for target in targets if not self._only_moves_on(target)]
        tips = {tip for target in lower for tip in self._tips_of(target, self.pull.opened_at)}
        return self.remote.available(sorted(tips))

    def edits_in(self, change: Change) -> tuple[Fingerprint, ...]:
        """Return the governed edits of a change, less those that its base has got by another way."""
        return new_edits(change, self.policy)

    def seen_by(self, review: Review) -> Change | None:
        """Return the change that the reviewer was shown, or None where that cannot be established."""
        if review.seen is None:
            return None
        key = review.seen, review.earlier_target
        if key not in self._seen:
            tips = self._tips_compared_with(review.earlier_target, review.seen)
            is_known = tips is not None and self.remote.available([review.seen])
            is_now = review.seen == self.pull.head
            whole = (
                self.change if is_now or not is_known else Change(self.repo, self.change.base, review.seen)
            )
            self._seen[key] = whole.beyond(tips or ()) if is_known else None
        return self._seen[key]

    def login_behind(self, email: str) -> str | None:
        """Return whose an email is. Anyone can type one, so this may only ever rule someone out."""
        if private := _PRIVATE_EMAIL.fullmatch(email):
            return private[1]
        if email not in self._logins:
            tips = filter(None, (self.pull.head, self.change.base))
            commit = last_commit_by(self.repo, email, tips)
            self._logins[email] = self.forge.author_of(commit) if commit else None
        return self._logins[email]

    def _tips_compared_with(self, earlier_target: str | None, seen: str) -> list[str] | None:
        """Return commits that a reviewer was not shown, since the target held them. None if that is unknown.

        A protected branch only moves on. Any other may have lost a commit, or have been deleted, so every
        commit counts at which it has stood since the pull request first had the head that was `seen`.
        """
        target = earlier_target or self.pull.target
        if self._only_moves_on(target):
            if target == self.pull.target:
                return []
            tip = self._branches.shared_tip(target)
            return [tip] if tip else None
        pushed_at = min((push.at for push in self.pushes if push.head == seen), default="")
        logged = self._tips_of(target, max(self.pull.opened_at, pushed_at))
        tips = self.remote.available(sorted(logged))
        is_whole = bool(tips) and len(tips) == len(logged)
        return tips if is_whole or target == self.pull.target else None

    def _tips_of(self, branch: str, since: str) -> set[str]:
        """Return where the branch stood at that time, and wherever it has stood since."""
        pull = self.pull
        pushes = self.forge.pushes_to(branch, pull.opened_at)
        if pull.merged_at:  # Its own merge was a push there too.
            pushes = [push for push in pushes if push.at < pull.merged_at and push.head != pull.merge]
        before = [push.head for push in pushes if push.at < since]
        later = [commit for push in pushes if push.at >= since for commit in (push.head, push.before)]
        return {*before[-1:], *filter(None, later)}

    def _only_moves_on(self, branch: str) -> bool:
        return self.policy.protects(branch) or branch == self.pull.default_branch

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self.repo)
