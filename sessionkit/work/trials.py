"""Trying a command without writing, so that the brief never advises one that would be refused."""

import contextlib
from copy import copy
from itertools import pairwise

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.work.claims import claim
from sessionkit.work.sessions import Request, changeset_for, mode_to_write, session_for
from sessionkit.work.validations import validate
from sessionkit.work.workspace import Workspace

# These are about the words and the key of whoever runs the command, which a trial does not have.
_UNKNOWABLE = ("thin-handoff", "unsigned-record")
_TEXT = "what the work is"  # It may come back as the title in a cure.


def trial_of(workspace: Workspace, command: Cure) -> Workspace:
    """The same workspace, in which nothing is written."""
    trial = copy(workspace)
    trial.is_trial, trial.command = True, command
    return trial


def obstacle_to(workspace: Workspace, command: Cure) -> Problem | None:
    """The first reason for which `claim`, `accept` or `start` would be refused here."""
    trial, flags = trial_of(workspace, command), list(pairwise(command.words))
    request = Request(
        lens=dict(flags).get("--lens"),
        answers={value.partition("=")[0]: _TEXT for flag, value in flags if flag == "--answer"},
        runs_checks=False,
    )
    try:
        with contextlib.suppress(SessionkitError):  # Such as nothing committed yet, which the advice covers.
            if command.runs("claim"):
                claim(trial, _TEXT, request)
            elif command.runs("accept"):
                validate(trial, request, _TEXT)
            elif command.runs("start") and workspace.current and "--title" not in command.words:
                changeset = changeset_for(trial, request)
                session_for(changeset, mode_to_write(changeset, request), request)
    except Refused as refusal:
        return next((each for each in errors_in(refusal.problems) if each.rule not in _UNKNOWABLE), None)
    return None
