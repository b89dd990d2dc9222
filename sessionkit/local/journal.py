"""Notes what a command has set out to commit, so that the next can clear up if it is cut short.

Committing records takes several steps, and a command may be killed after any of them. `store.transaction`
takes the steps, and this module keeps the note. For `sessionkit claim`:

    step                                        after a kill here, the next command
    1. `begin` writes the journal               removes the journal
    2. the records are written and staged       unstages and removes the files that the journal names
    3. `git commit`                             finds them in HEAD, and takes step 4 itself
    4. sessions and pending lines are updated   takes step 4 again, which does no harm
    5. `close` removes the journal              has nothing to do

`restore` keeps a note of the same kind, about the records that it is putting back.
"""

import json
from typing import Any

from msgspec import Struct, to_builtins

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, write_whole

_JOURNAL, _REPAIR = "journal.json", "repair.json"


class Transaction(Struct, frozen=True, kw_only=True):
    """The records that one command commits, and what becomes true in the git directory once it has."""

    files: dict[str, str]  # The text of each new file, by its path.
    message: str  # The commit's.
    command: str  # What the user ran.
    given: str = ""  # What else tells one run of the command from another: who ran it, and on which draft.
    commits: bool = True  # Otherwise the files are only staged.
    amends: str | None = None  # The commit that they go into, in place of one of their own.
    stream: str = ""  # The stream that the `released` lines belong to.
    released: list[str] = []  # The ids of the pending lines that the files hold.
    closes: list[str] = []  # The ids of the sessions that end.
    opens: list[dict[str, Any]] = []  # The fields of a `LocalSession`, for each session that begins.


def begin(clone: Clone, transaction: Transaction) -> None:
    """Write the journal. Call this before any of the transaction's files is written."""
    write_whole(clone.state(_JOURNAL), json.dumps(to_builtins(transaction)).encode())


def unfinished(clone: Clone) -> Transaction | None:
    """Return the transaction that is under way or was cut short, or None if there is none.

    Raises SessionkitError if the journal is damaged.
    """
    path = clone.state(_JOURNAL)
    try:
        with open(path, "rb") as file:
            return Transaction(**json.load(file))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        raise SessionkitError(
            f"{path} should describe an unfinished command, and is damaged. Move it away, then:",
            Cure("sessionkit check"),
        ) from error


def close(clone: Clone) -> None:
    """Remove the journal, once its transaction is wholly done or wholly undone."""
    remove(clone.state(_JOURNAL))


def begin_repair(clone: Clone, head: str, changes: dict[str, str]) -> None:
    """Note the version that each path is about to be given, on top of the commit `head`."""
    write_whole(clone.state(_REPAIR), json.dumps({head: changes}).encode())


def unfinished_repair(clone: Clone, head: str) -> dict[str, str]:
    """Return the changes of a repair of this commit that was cut short. They are empty if there was none.

    After such a repair the work tree may look sound while the commit is not.
    """
    try:
        with open(clone.state(_REPAIR), "rb") as file:
            return dict(json.load(file)[head])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def close_repair(clone: Clone) -> None:
    """Remove the note of a repair, once it is done."""
    remove(clone.state(_REPAIR))
