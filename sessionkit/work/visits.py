"""Adding records to a branch that is not checked out, and pushing them."""

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.git.commits import commit_files, in_their_style
from sessionkit.git.refs import HEADS, is_branch_name, move_ref
from sessionkit.git.remotes import fetch_for_user, push
from sessionkit.local.journal import Transaction
from sessionkit.store import transaction
from sessionkit.store.branches import Branches
from sessionkit.work.workspace import Workspace

_BOARD = Cure("sessionkit brief --all")


class Visit(Workspace):
    """The branch as it is at `head`. A command's records become a commit on top of that, for `publish`."""

    def __init__(self, home: Workspace, remote: str | None, branch: str, head: str) -> None:
        super().__init__(home.repo, home.actor.context, stream=home.named, command=home.command)
        self.remote, self.branch, self.head = remote, branch, head
        self.found_at = self.made = head
        self._carried: list[Transaction] = []

    @property
    def record_edits(self) -> list[Fingerprint]:
        return self.change.record_edits

    def carry_out(self, records: Transaction) -> None:
        self.made = commit_files(
            self.repo, self.head, records.files, in_their_style(self.repo, records.message)
        )
        self._carried.append(records)

    def onward(self) -> "Visit":
        """For a second command, on top of what the first one made."""
        visit = Visit(self, self.remote, str(self.branch), self.made)
        visit.found_at, visit._carried = self.found_at, self._carried
        return visit

    def publish(self) -> None:
        """Raises GitError where the branch has moved, or the push is refused."""
        if self.remote:
            push(self.repo, self.remote, self.made, str(self.branch))
        else:
            move_ref(self.repo, f"{HEADS}{self.branch}", self.made, "sessionkit: review", self.found_at)
        for records in self._carried:
            transaction.settle(self.repo, records)


def visit(home: Workspace, name: str | None) -> Workspace:
    """The branch as its remote has it now. One that no remote has is taken from this clone."""
    repo, branches = home.repo, Branches(home.repo)
    typed = name or branches.current
    if typed is None:
        raise SessionkitError("HEAD is detached, so name the branch. To see what waits:", _BOARD)
    branch, named = branches.branch_in(typed), typed.removeprefix("refs/remotes/").partition("/")[0]
    remotes = [named] if branch != typed and named in branches.remotes else _likeliest_first(branches)
    for remote in remotes if is_branch_name(repo, branch) else ():
        if head := fetch_for_user(repo, remote, branch):
            # Against a target that is behind, the diff would hold other people's landed work.
            target = Visit(home, remote, branch, head).target
            fetch_for_user(repo, branches.home_of(target) or remote, target)
            return Visit(home, remote, branch, head)
    local = next((ref for ref in branches.refs if ref.full_name == HEADS + branch), None)
    if local is None:
        raise SessionkitError(f"There is no branch {typed}, here or on a remote. To see what waits:", _BOARD)
    if local.is_current:
        return Workspace(repo, home.actor.context, stream=home.named, command=home.command)
    if local.work_tree:
        message = f"No remote has {branch}, and it is checked out elsewhere. Review it there:"
        raise SessionkitError(message, Cure("cd", local.work_tree).then(home.command))
    return Visit(home, None, branch, local.commit)


def push_branch(workspace: Workspace) -> str:
    """Push the checked-out branch under its own name. Returns the remote."""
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
    """Where the checked-out branch is pushed."""
    homes = [ref.remote for ref in workspace.branches.refs if ref.remote and ref.branch == workspace.branch]
    return min(_likeliest_first(workspace.branches), key=lambda each: each not in homes, default=None)


def _likeliest_first(branches: Branches) -> list[str]:
    """People push their branches to their own fork, and not to its upstream."""
    return sorted(branches.remotes, key=lambda remote: remote != "origin")
