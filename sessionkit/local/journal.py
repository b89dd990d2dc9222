"""What a command set out to commit. It stays in the git directory until that is done or undone."""

import json
import os
from dataclasses import asdict, field
from typing import Any

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.frozen import frozen
from sessionkit.git.repository import Repository
from sessionkit.local.files import remove, write_whole


@frozen(kw_only=True)
class Transaction:
    """New files by path, and what becomes true in the git directory once they are committed."""

    files: dict[str, str]
    message: str
    command: str
    given: str = ""  # What else tells one run of the command from another: who ran it, and on which draft.
    commits: bool = True  # Otherwise the files are only staged.
    stream: str = ""
    released: list[str] = field(default_factory=list)  # The ids of waiting lines that the files hold.
    closes: list[str] = field(default_factory=list)
    opens: list[dict[str, Any]] = field(default_factory=list)


def begin(repo: Repository, transaction: Transaction) -> None:
    write_whole(_path(repo), json.dumps(asdict(transaction)).encode())


def unfinished(repo: Repository) -> Transaction | None:
    """The transaction that is under way, or was cut short."""
    try:
        with open(_path(repo), "rb") as file:
            return Transaction(**json.load(file))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        message = f"{_path(repo)} should describe an unfinished command, and is damaged. Move it away, then:"
        raise SessionkitError(message, "sessionkit check") from error


def close(repo: Repository) -> None:
    remove(_path(repo))


def _path(repo: Repository) -> str:
    return os.path.join(repo.work_tree_state_dir, "journal.json")
