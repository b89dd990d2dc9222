"""This module tells what a pull request has been: its content now, at each push, and at each review.

A reviewer is shown the head as compared with the target of that time. In a stack that leaves something out:

    main --- L (the branch `lower`) --- U (the head)

An approval that was given while the target was `lower` is of U alone. If the target then becomes main before
L has landed, the change is L and U, and `seen_by` still gives only U for that review.
"""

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
from sessionkit.store.owners import as_its_forge_reads_it

# The address that a forge gives a user who keeps their own private.
_PRIVATE_EMAIL = re.compile(r"(?:\d+\+)?(?P<login>[^@]+)@(?:users\.)?noreply\..+")


class History:
    """The past of one pull request. `change` is its head as compared with `base`.

    `ruled_by` is the commit that the policy comes from, where that is not the base. Each part is asked of git
    or the forge when it is first needed.
    """

    def __init__(
        self, remote: Remote, pull: PullRequest, base: str | None, policy: Policy, ruled_by: str | None
    ) -> None:
        remote.fetch_head(pull)
        self.remote = remote
        self.repo = remote.repo
        self.forge = remote.forge
        self.pull = pull
        self.policy = as_its_forge_reads_it(self.repo, ruled_by or base, policy, self.forge.dialect)
        self.change = Change(self.repo, base, pull.head, ruled_by=ruled_by)
        self._changes_at = {pull.head: self.change}
        self._changes_seen: dict[tuple[str, str | None, str], Change | None] = {}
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
        """Whether the pull request comes from a protected branch, as from `develop` into `main`."""
        return not self.pull.is_from_a_fork and self.policy.protects(self.pull.branch)

    @cached_property
    def pushes(self) -> list[Push]:
        """The pushes that led to the head, oldest first. A release has none: they were judged before."""
        return [] if self.is_a_release else self.forge.pushes(self.pull)

    @cached_property
    def heads(self) -> list[str]:
        """The commits at which its branch has stood, oldest first, as far as the forge still has them."""
        return self.remote.fetch_available(push.head for push in self.pushes)

    @cached_property
    def heads_since_opening(self) -> list[str]:
        """The `heads` that it has had as a pull request. Its branch may have had other work before."""
        since_opening = {push.head for push in self.pushes if push.at >= self.pull.opened_at}
        before_opening = [push.head for push in self.pushes if push.at < self.pull.opened_at]
        if before_opening:
            since_opening.add(before_opening[-1])  # It was opened at this one.
        return [head for head in self.heads if head in since_opening]

    @cached_property
    def lower_tips(self) -> list[str]:
        """The commits at which the branches that it is or was stacked on have stood."""
        targets = dict.fromkeys([*self.forge.earlier_targets(self.pull), self.pull.target])
        lower_branches = [target for target in targets if not self._is_never_rewritten(target)]
        tips = {tip for branch in lower_branches for tip in self._tips_since(branch, self.pull.opened_at)}
        return self.remote.fetch_available(sorted(tips))

    def change_at(self, head: str) -> Change:
        """Return the change with one of its heads, as compared with the present base."""
        if head not in self._changes_at:
            self._changes_at[head] = Change(self.repo, self.change.base, head)
        return self._changes_at[head]

    def edits_in(self, change: Change) -> tuple[Fingerprint, ...]:
        """Return the governed edits of a change, less those that its base has got by another way."""
        return new_edits(change, self.policy)

    def seen_by(self, review: Review) -> Change | None:
        """Return the change that the reviewer was shown, or None where that cannot be established."""
        if review.head_seen is None:
            return None
        key = review.head_seen, review.earlier_target, review.last_head_seen or review.head_seen
        if key not in self._changes_seen:
            self._changes_seen[key] = self._change_shown(*key)
        return self._changes_seen[key]

    def login_behind(self, email: str) -> str | None:
        """Return the login that has this email, or None if the forge does not know one.

        Anyone can type an email into a commit or a record, so there the answer may only rule someone out.
        """
        if private := _PRIVATE_EMAIL.fullmatch(email):
            return private["login"]
        if email not in self._logins:
            tips = filter(None, (self.pull.head, self.change.base))
            commit = last_commit_by(self.repo, email, tips)
            self._logins[email] = self.forge.author_of(commit) if commit else None
        return self._logins[email]

    def _change_shown(self, reviewed_head: str, earlier_target: str | None, head: str) -> Change | None:
        """Return the change at `head`, less what the target held when `reviewed_head` was shown."""
        target_tips = self._tips_compared_with(earlier_target or self.pull.target, reviewed_head)
        if target_tips is None or not self.remote.fetch_available([head]):
            return None
        return self.change_at(head).beyond(target_tips)

    def _tips_compared_with(self, target: str, head: str) -> list[str] | None:
        """Return commits that a reviewer was not shown, since the target held them. None if that is unknown.

        A protected branch only moves on. Any other may have lost a commit, or have been deleted, so every
        commit counts at which it has stood since the pull request first had this head.
        """
        is_still_the_target = target == self.pull.target
        if self._is_never_rewritten(target):
            if is_still_the_target:
                return []
            tip = self._branches.shared_tip(target)
            return [tip] if tip else None
        first_pushed_at = min((push.at for push in self.pushes if push.head == head), default="")
        logged = self._tips_since(target, max(self.pull.opened_at, first_pushed_at))
        available = self.remote.fetch_available(sorted(logged))
        are_all_known = bool(available) and len(available) == len(logged)
        return available if are_all_known or is_still_the_target else None

    def _tips_since(self, branch: str, since: str) -> set[str]:
        """Return where the branch stood at that time, and wherever it has stood since."""
        pull = self.pull
        pushes = self.forge.pushes_to(branch, pull.opened_at)
        if pull.merged_at:  # Its own merge was a push there too.
            pushes = [push for push in pushes if push.at < pull.merged_at and push.head != pull.merge]
        later = [push for push in pushes if push.at >= since]
        tips = {push.head for push in later} | {push.before for push in later if push.before}
        earlier = [push for push in pushes if push.at < since]
        if earlier:
            tips.add(earlier[-1].head)
        return tips

    def _is_never_rewritten(self, branch: str) -> bool:
        return self.policy.protects(branch) or branch == self.pull.default_branch

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self.repo)
