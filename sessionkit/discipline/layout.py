"""Where things live in a repository."""

HOME = ".sessionkit"
STREAMS = f"{HOME}/streams"
POLICY_FILES = (f"{HOME}/policy.yaml", f"{HOME}/policy.yml")
RECORD_COMMIT = "chore(sessionkit): "  # How the subject of a commit of records begins.
SPAWNED = "run:"  # How the name of a context begins that is a process of ours.
RECORDS_BRANCH = "sessionkit/records"  # Where merged pull requests are recorded.
CHECKED = f"{HOME}/checked"  # On that branch: how far each protected one has been searched for them.


def is_record(path: str) -> bool:
    return path.startswith(f"{STREAMS}/")


def folder_of(path: str) -> str:
    """The folder of the stream that a record belongs to."""
    return "/".join(path.split("/", 4)[:4])


def name_of(folder: str) -> str:
    return folder.rpartition("/")[2]


def is_findings(path: str) -> bool:
    """By its name alone, so that history can be searched without reading each record."""
    return is_record(path) and "/handoffs/" in path and "-findings-" in path.rpartition("/")[2]
