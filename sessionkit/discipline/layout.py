"""Where things live in a repository."""

HOME = ".sessionkit"
STREAMS = f"{HOME}/streams"
POLICY_FILES = (f"{HOME}/policy.yaml", f"{HOME}/policy.yml")


def is_record(path: str) -> bool:
    return path.startswith(f"{STREAMS}/")


def folder_of(path: str) -> str:
    """The folder of the stream that a record belongs to."""
    return "/".join(path.split("/")[:4])


def name_of(folder: str) -> str:
    return folder.rpartition("/")[2]
