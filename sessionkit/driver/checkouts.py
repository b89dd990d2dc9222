"""This module gives a role of `run` a checkout of its own, so that its mistakes cannot reach the user.

The checkout has its own refs, settings, hooks and caches, and copies of what it is lent. It lies in the
user's folder for programs' state, and not in the temporary one, so that a builder's work outlasts a restart:

    ~/.local/state/sessionkit/sessionkit-x1y2/
        checkout/project/     where the role works
        loan.json             which session it was made for. Without this, nothing is taken back.
        index                 a copy of its first index, with which its edits are found quickly
"""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Self

from msgspec import DecodeError, Struct, json

from sessionkit.checks.places import checked_out, checkout_in
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.modes import Mode
from sessionkit.git.checkout import lend_branch
from sessionkit.git.index import forward_commit_hooks
from sessionkit.git.repository import Repository
from sessionkit.git.transfers import apply_uncommitted
from sessionkit.git.work_tree import work_tree_of
from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, write_whole
from sessionkit.local.sessions import local_sessions, mark_as_roles_checkout, mark_closed, mark_open
from sessionkit.local.turns import discard_folder, listed_folders, new_folder

_LIST_OF_CHECKOUTS = "roles"  # Its name in `.git/sessionkit`.
_COPIED_STATE = ("waiting", "agents", "passed")  # Pending lines, what hooks know, and results to reuse.


class Loan(Struct, frozen=True, kw_only=True):
    """This says for which session a checkout was made, and at which commit of which branch."""

    branch: str
    base: str
    stream: str
    session: str
    mode: Mode
    context: str

    @property
    def kind_of_work(self) -> str:
        """A name for what this role and its later tries work on. A builder and a resolver share one."""
        return f"{self.stream}/{'execution' if self.mode == 'resolution' else self.mode}"

    @property
    def unfinished_ref(self) -> str:
        """The ref of a commit with the edits that an earlier try left uncommitted."""
        return unfinished_ref(self.kind_of_work)


class Checkout:
    """One role's checkout. It outlives a `run` that is killed, so that the next can take its work back."""

    def __init__(self, home: Repository, folder: str) -> None:
        self._home = home
        self._folder = folder
        self._loan_file = Path(folder, "loan.json")
        self.root = checkout_in(folder, home.root)
        self.index = os.path.join(folder, "index")

    @classmethod
    def new(cls, home: Repository) -> Self:
        """Return an empty checkout for the user's repository, for `fill` to fill."""
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        parent = os.path.join(state, "sessionkit")
        try:
            os.makedirs(parent, exist_ok=True)
            return cls(home, new_folder(home, _LIST_OF_CHECKOUTS, parent))
        except OSError as error:
            message = f"Could not make a checkout in {parent}: {error}. Set XDG_STATE_HOME to another folder."
            raise SessionkitError(message) from error

    @classmethod
    def left_behind(cls, home: Repository) -> list[Self]:
        """Return the checkouts that were made for the user's repository, and never discarded."""
        return [cls(home, folder) for folder in listed_folders(home, _LIST_OF_CHECKOUTS)]

    @property
    def loan(self) -> Loan | None:
        """What it was made for, or None if it was never ready for a role."""
        with contextlib.suppress(OSError, DecodeError):
            return json.decode(self._loan_file.read_bytes(), type=Loan)
        return None

    def fill(self, loan: Loan, borrow: tuple[str, ...], env: dict[str, str]) -> dict[str, str]:
        """Check the commit out, move the open session here, and return `env` as programs need it here."""
        home = self._home
        marks = [mark for mark in local_sessions(home) if mark.id == loan.session]
        mark_closed(home, loan.session)  # Or the user's own commits would count as the role's.
        place = checked_out(
            home, work_tree_of(home), loan.base, self._folder, env, borrow=borrow, lends_copies=True
        )
        tree = place.tree
        lend_branch(tree, loan.branch, loan.base)
        shutil.copy2(os.path.join(tree.git_dir, "index"), self.index)
        if unfinished := home.commit(loan.unfinished_ref):
            apply_uncommitted(tree, unfinished)
        forward_commit_hooks(home, os.path.join(tree.git_dir, "hooks"))
        clone = Clone(self.root, tree.git_dir, tree.git_dir)
        for name in _COPIED_STATE:
            with contextlib.suppress(FileNotFoundError, shutil.Error):
                shutil.copytree(home.state(name), clone.state(name))
        mark_as_roles_checkout(clone)
        for mark in marks:
            mark_open(clone, mark)
        write_whole(str(self._loan_file), json.encode(loan))
        # Without its .git, git would go on to any repository that holds the user's home folder.
        return place.env | {"GIT_CEILING_DIRECTORIES": os.path.dirname(self.root), "PWD": self.root}

    def repository(self) -> Repository | None:
        """Return the checkout's own repository, or None if the role has destroyed that."""
        with contextlib.suppress(SessionkitError):
            repo = Repository(self.root)
            return repo if repo.git_dir == os.path.join(self.root, ".git") and not repo.is_bare else None
        return None

    def discard(self) -> None:
        """Delete the checkout, with everything in it."""
        remove(str(self._loan_file))  # What a kill leaves of the rest must not pass for the role's work.
        discard_folder(self._home, _LIST_OF_CHECKOUTS, self._folder)


def unfinished_ref(kind_of_work: str) -> str:
    """Return the ref that keeps the uncommitted edits of a `Loan.kind_of_work`."""
    return f"refs/sessionkit/unfinished/{kind_of_work}"
