"""What a command set out to commit. It stays in the git directory until that is done or undone."""

import json
from typing import Any

from msgspec import Struct, to_builtins

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.local.clone import Clone
from sessionkit.local.files import remove, write_whole

_JOURNAL, _REPAIR = "journal.json", "repair.json"


class Transaction(Struct, frozen=True, kw_only=True):
    """New files by path, and what becomes true in the git directory once they are committed."""

    files: dict[str, str]
    message: str
    command: str
    given: str = ""  # What else tells one run of the command from another: who ran it, and on which draft.
    commits: bool = True  # Otherwise the files are only staged.
    amends: str | None = None  # The commit that they go into, in place of one of their own.
    stream: str = ""
    released: list[str] = []  # The ids of pending lines that the files hold.
    closes: list[str] = []
    opens: list[dict[str, Any]] = []


def begin(clone: Clone, transaction: Transaction) -> None:
    write_whole(clone.state(_JOURNAL), json.dumps(to_builtins(transaction)).encode())


def unfinished(clone: Clone) -> Transaction | None:
    """The transaction that is under way, or was cut short."""
    try:
        with open(clone.state(_JOURNAL), "rb") as file:
            return Transaction(**json.load(file))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        message = f"{clone.state(_JOURNAL)} should describe an unfinished command, and is damaged."
        raise SessionkitError(f"{message} Move it away, then:", Cure("sessionkit check")) from error


def close(clone: Clone) -> None:
    remove(clone.state(_JOURNAL))


def begin_repair(clone: Clone, head: str, changes: dict[str, str]) -> None:
    write_whole(clone.state(_REPAIR), json.dumps({head: changes}).encode())


def unfinished_repair(clone: Clone, head: str) -> dict[str, str]:
    """A repair of this commit that was cut short. The work tree may look sound while the commit is not."""
    try:
        with open(clone.state(_REPAIR), "rb") as file:
            return dict(json.load(file)[head])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def close_repair(clone: Clone) -> None:
    remove(clone.state(_REPAIR))
