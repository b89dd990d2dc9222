"""This module lets a command add records to a branch that is not checked out, and pushes branches.

`review` works so: it fetches the branch, commits on top of it without touching the work tree, and pushes.
"""

import contextlib

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.git.commits import commit_files, styled_message
from sessionkit.git.refs import HEADS, is_branch_name, local_branch, move_ref
from sessionkit.git.remotes import fetch_for_user, push
from sessionkit.git.transfers import fast_forward
from sessionkit.local.journal import Transaction
from sessionkit.store import transaction
from sessionkit.store.branches import Branches
from sessionkit.work.workspace import Workspace

_SHOW_THE_BOARD = Cure("sessionkit brief --all")


class Visit(Workspace):
    """A workspace on a branch that is not checked out, as it is at the commit `head`.

    A command's records become a commit on top of that, which no branch has until `publish`. `home` is the
    caller's own workspace, and `remote` is None for a branch that only this clone has.
    """

    def __init__(self, home: Workspace, remote: str | None, branch: str, head: str) -> None:
        super().__init__(home.repo, home.actor.context, stream=home.named, command=home.command)
        self.remote, self.branch, self.head = remote, branch, head
        self._original_tip = head
        self.new_tip = head  # The commit that it has made, once it has.
        self._unpublished: list[Transaction] = []

    @property
    def record_edits(self) -> list[Fingerprint]:
        """The branch's committed edits to records. What is staged belongs to another branch."""
        return self.change.record_edits

    def carry_out(self, records: Transaction) -> None:
        """Make a commit of the records on top of `head`, without moving any branch."""
        message = styled_message(self.repo, records.message, self.branch)
        self.new_tip = commit_files(self.repo, self.head, records.files, message)
        self._unpublished.append(records)

    def for_next_command(self, head: str | None = None) -> "Visit":
        """Return a visit that will publish this one's commit too. It stands on that, or on a later `head`."""
        visit = Visit(self, self.remote, str(self.branch), head or self.new_tip)
        visit._original_tip, visit._unpublished = self._original_tip, self._unpublished
        return visit

    def publish(self) -> None:
        """Push the new commits, or move a local branch to them.

        Raises GitError if the branch has moved meanwhile, or the push is refused.
        """
        if self.remote:
            push(self.repo, self.remote, self.new_tip, str(self.branch))
            self._bring_the_local_branch_along()
        else:
            ref = f"{HEADS}{self.branch}"
            move_ref(self.repo, ref, self.new_tip, "sessionkit: review", self._original_tip)
        self.settle()

    def _bring_the_local_branch_along(self) -> None:
        """Move this clone's branch too, if it was up to date, or merging it would leave the review out."""
        ref = local_branch(self.repo, str(self.branch))
        if ref is None or ref.commit != self._original_tip or self.repo.operation_in_progress():
            return
        with contextlib.suppress(GitError):  # It is pushed, and a pull does the same.
            if ref.is_current:
                fast_forward(self.repo, str(self.branch), self.new_tip)
            elif not ref.work_tree:
                move_ref(self.repo, ref.full_name, self.new_tip, "sessionkit: review", self._original_tip)

    def settle(self) -> None:
        """Bring the clone's pending lines and marks up to date, now that a ref has the new commits."""
        for records in self._unpublished:
            transaction.update_clone(self.repo, records)


def visit(home: Workspace, name: str | None) -> Workspace:
    """Return a workspace on the named branch, or else the checked-out one, as its remote has it now.

    A branch that no remote has is taken from this clone. If that one is checked out, the result is an
    ordinary workspace, and otherwise a `Visit`. Raises SessionkitError if there is no such branch.
    """
    branches = Branches(home.repo)
    typed = name or branches.current
    if typed is None:
        raise SessionkitError("HEAD is detached, so name the branch. To see what waits:", _SHOW_THE_BOARD)
    return _visit_on_a_remote(home, branches, typed) or _visit_in_this_clone(home, branches, typed)


def push_branch(workspace: Workspace) -> str:
    """Push the workspace's branch under its own name, and return the name of the remote.

    Raises SessionkitError if there is no remote, or the push fails.
    """
    remote, branch = remote_of(workspace), str(workspace.branch)
    if remote is None:
        raise SessionkitError("It is committed, and there is no remote to push it to.")
    try:
        push(workspace.repo, remote, HEADS + branch, branch)
    except GitError as error:
        again = Cure("git pull --rebase", remote, branch).then(Cure("git push", remote, branch))
        raise SessionkitError(f"It is committed. {error.message}\nIf the branch has moved:", again) from error
    return remote


def remote_of(workspace: Workspace) -> str | None:
    """Return the remote to push the checked-out branch to, or None if there is no remote.

    One that has the branch already is preferred.
    """
    remotes = _origin_first(workspace.branches)
    having_it = {ref.remote for ref in workspace.branches.refs if ref.branch == workspace.branch}
    for remote in remotes:
        if remote in having_it:
            return remote
    return remotes[0] if remotes else None


def _visit_on_a_remote(home: Workspace, branches: Branches, typed: str) -> Visit | None:
    """Fetch the branch and its target, and return a visit. Return None if no remote has the branch."""
    branch = branches.branch_in(typed)
    first_part = typed.removeprefix("refs/remotes/").partition("/")[0]
    names_its_remote = branch != typed and first_part in branches.remotes
    remotes = [first_part] if names_its_remote else _origin_first(branches)
    if not is_branch_name(home.repo, branch):
        return None
    for remote in remotes:
        if head := fetch_for_user(home.repo, remote, branch):
            # Against a target that is behind, the diff would hold other people's landed work.
            target = Visit(home, remote, branch, head).target
            fetch_for_user(home.repo, branches.home_of(target) or remote, target)
            return Visit(home, remote, branch, head)  # A new one, which sees the fetched target.
    return None


def _visit_in_this_clone(home: Workspace, branches: Branches, typed: str) -> Workspace:
    branch = branches.branch_in(typed)
    ref = next((ref for ref in branches.refs if ref.full_name == HEADS + branch), None)
    if ref is None:
        message = f"There is no branch {typed}, here or on a remote. To see what waits:"
        raise SessionkitError(message, _SHOW_THE_BOARD)
    if ref.is_current:
        return Workspace(home.repo, home.actor.context, stream=home.named, command=home.command)
    if ref.work_tree:
        message = f"No remote has {branch}, and it is checked out elsewhere. Review it there:"
        raise SessionkitError(message, Cure("cd", ref.work_tree).then(home.command))
    return Visit(home, None, branch, ref.commit)


def _origin_first(branches: Branches) -> list[str]:
    """Return the remotes with origin first: people push to their fork, and not to its upstream."""
    return sorted(branches.remotes, key=lambda remote: remote != "origin")
