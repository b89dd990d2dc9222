"""This module names the places where sessionkit's files live in a repository.

A record's path has the form `.sessionkit/streams/MONTH/STREAM/...`.
"""

HOME = ".sessionkit"
STREAMS = f"{HOME}/streams"
POLICY_FILES = (f"{HOME}/policy.yaml", f"{HOME}/policy.yml")
RECORD_COMMIT = "chore(sessionkit): "  # How the subject of a commit of records begins.
SPAWNED = "run:"  # How the name of an agent context begins if sessionkit started the agent.
RECORDS_BRANCH = "sessionkit/records"  # Where merged pull requests are recorded.
CHECKED = f"{HOME}/checked"  # On that branch, how far each protected one was searched for such merges.
_PARTS_IN_A_STREAMS_FOLDER = 4  # Those are the two of STREAMS, the month and the stream's name.


def is_record(path: str) -> bool:
    """Return whether the path is in the folder of streams. The policy is not."""
    return path.startswith(f"{STREAMS}/")


def folder_of(path: str) -> str:
    """Return the folder of the stream that a record belongs to."""
    return "/".join(path.split("/", _PARTS_IN_A_STREAMS_FOLDER)[:_PARTS_IN_A_STREAMS_FOLDER])


def name_of(folder: str) -> str:
    """Return the name of the stream that is kept in this folder."""
    return folder.rpartition("/")[2]


def is_findings(path: str) -> bool:
    """Return whether the path is a findings handoff's. The name tells, so the file need not be read."""
    return is_record(path) and "/handoffs/" in path and "-findings-" in path.rpartition("/")[2]
