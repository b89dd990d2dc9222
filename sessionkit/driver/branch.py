"""This module lets `run` add commits to the user's branch, whichever branch they have checked out.

New commits first go under a ref of their own, and the branch then follows by a fast-forward:

    refs/sessionkit/waiting/retry     A --- B --- C      `advance` has put C here
    refs/heads/retry                  A --- B            `deliver` moves this to C, and deletes the other

So if the user's own work is in the way, or `run` is killed in between, nothing of either is lost.
"""

from urllib.parse import quote

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, SessionkitError
from sessionkit.git.refs import HEADS, local_branch, move_ref
from sessionkit.git.repository import Repository
from sessionkit.git.transfers import fast_forward
from sessionkit.work.visits import Visit
from sessionkit.work.workspace import Workspace

_WHY = "sessionkit: run"  # For the reflog.


class InTheWay(SessionkitError):
    """The branch cannot be moved without harm to the user's own work. The cure clears the way."""


class RunBranch:
    """The branch that a `run` works on. `stream` and `command` are as for a `Workspace`."""

    def __init__(self, repo: Repository, name: str, stream: str | None, command: Cure) -> None:
        self.repo, self.name = repo, name
        self._stream, self._command = stream, command
        self._waiting_ref = f"refs/sessionkit/waiting/{quote(name, safe='')}"

    @property
    def tip(self) -> str:
        """The commit to build on: the one that waits, or else the branch's own."""
        own, waiting = self.repo.commit(HEADS + self.name), self.repo.commit(self._waiting_ref)
        if waiting and not (own and self.repo.is_ancestor(waiting, own)):
            return waiting
        if own is None:
            raise SessionkitError(f"The branch {self.name} is gone, so this has stopped.")
        return own

    def visit(self, context: str | None = None, stream: str | None = None, head: str | None = None) -> Visit:
        """Return a workspace at the tip, or at the commit `head`. It has read nothing yet."""
        home = Workspace(self.repo, context, stream=stream or self._stream, command=self._command)
        return Visit(home, None, self.name, head or self.tip)

    def advance(self, visit: Visit) -> None:
        """Keep the commits that the visit stands on or has made, until they are delivered."""
        if visit.new_tip != self.repo.commit(HEADS + self.name):
            move_ref(self.repo, self._waiting_ref, visit.new_tip, _WHY)
        visit.settle()

    def deliver(self) -> None:
        """Move the user's branch to the commits that wait, if any do. Raises InTheWay if it cannot."""
        if self.repo.commit(self._waiting_ref) is None:
            return
        tip = self.tip
        ref = local_branch(self.repo, self.name)
        if ref is None:
            move_ref(self.repo, HEADS + self.name, tip, _WHY)
        elif ref.commit != tip:
            self._fast_forward(ref.commit, tip, ref.work_tree)
        move_ref(self.repo, self._waiting_ref, None)

    def _fast_forward(self, old: str, new: str, work_tree: str) -> None:
        waits = f"The agents' work waits in {self._waiting_ref}"
        if not self.repo.is_ancestor(old, new):
            message = f"{waits}, because {self.name} has moved meanwhile. Merge the two, and go on:"
            raise InTheWay(message, Cure("git merge --no-edit", self._waiting_ref))
        if not work_tree and not (self.repo.branch() is None and self.repo.operation_in_progress()):
            move_ref(self.repo, HEADS + self.name, new, _WHY, was=old)
            return
        where = Repository(work_tree) if work_tree else self.repo
        if operation := where.operation_in_progress():
            message = f"{waits}, because your {operation} is in progress. Finish that, and go on:"
            raise InTheWay(message, Cure("git", operation, "--continue"))
        try:
            fast_forward(where, self.name, new)
        except GitError as error:
            message = f"{waits}, because it would overwrite files of yours. git said:\n{error.message}\n"
            raise InTheWay(f"{message}Set them aside, and go on:", Cure("git stash -u")) from error
