"""Recovers the user's own environment, to which git and hook managers add before they run a hook."""

import os
import sys

TOKEN = "SESSIONKIT_TOKEN"  # The variable that holds a forge's token. No checker is given it.

# What `git rev-parse --local-env-vars` lists, and what git adds for hooks. With GIT_DIR left in,
# a test's `git init` in some other folder would make the real repository bare.
_FROM_GIT = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX", "EXEC_PATH"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "SHALLOW_FILE"),
        *("GRAFT_FILE", "NO_REPLACE_OBJECTS", "REPLACE_REF_BASE", "INTERNAL_SUPER_PREFIX"),
        *("CONFIG", "CONFIG_COUNT", "CONFIG_PARAMETERS", "EDITOR", "REFLOG_ACTION"),
        *("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)
_FROM_PRE_COMMIT = frozenset(
    f"PRE_COMMIT{suffix}"
    for suffix in (
        *("", "_FROM_REF", "_TO_REF", "_ORIGIN", "_SOURCE", "_RUNNING_LEGACY"),
        *("_LOCAL_BRANCH", "_REMOTE_BRANCH", "_REMOTE_NAME", "_REMOTE_URL"),
    )
)
_DROPPED = _FROM_GIT | _FROM_PRE_COMMIT | {TOKEN}
# The files that pre-commit and prek leave in a virtual environment that they made.
_HOOK_VENV_MARKS = (".install_state_v2", ".prek-hook.json")


def users_environment() -> dict[str, str]:
    """Return this process's environment, without the token and what git or a hook manager added."""
    env = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    added_folders = []
    if git_programs := os.environ.get("GIT_EXEC_PATH"):
        added_folders.append(git_programs)
    if _is_in_hook_managers_venv():
        env.pop("VIRTUAL_ENV", None)
        added_folders += [os.path.join(sys.prefix, "bin"), os.path.join(sys.prefix, "Scripts")]
    if added_folders and "PATH" in env:
        env["PATH"] = _path_without(env["PATH"], added_folders)
    return env


def settings_added(*settings: tuple[str, str]) -> dict[str, str]:
    """Return the variables that give git these keys and values, after any that the environment gives it."""
    already_given = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {}
    for number, (key, value) in enumerate(settings, start=already_given):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    variables["GIT_CONFIG_COUNT"] = str(already_given + len(settings))
    return variables


def _is_in_hook_managers_venv() -> bool:
    return any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in _HOOK_VENV_MARKS)


def _path_without(search_path: str, folders: list[str]) -> str:
    unwanted = {os.path.realpath(folder) for folder in folders}
    entries = search_path.split(os.pathsep)
    return os.pathsep.join(entry for entry in entries if os.path.realpath(entry) not in unwanted)
