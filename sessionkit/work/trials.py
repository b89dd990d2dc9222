"""Tries a step without writing anything, so that the brief never advises one that would be refused."""

import contextlib
from copy import copy

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.steps import CLAIMING, REVIEWING, Step
from sessionkit.work.claims import claim
from sessionkit.work.sessions import Request, changeset_for, mode_to_write, session_for
from sessionkit.work.validations import validate
from sessionkit.work.workspace import Workspace

# These are about the words and the key of whoever runs the command, which a trial does not have.
_UNKNOWABLE = ("thin-handoff", "unsigned-record")
_TEXT = "what the work is"  # It may come back as the title in a cure.


def trial_of(workspace: Workspace, command: Cure) -> Workspace:
    """Return a copy of the workspace in which commands are judged, and write nothing."""
    trial = copy(workspace)
    trial.is_trial, trial.command = True, command
    return trial


def obstacle_to(workspace: Workspace, step: Step, command: Cure) -> Problem | None:
    """Return the first problem for which the step would be refused here, or None if there is none.

    Only claiming, validating and opening a session are tried. `command` is the one that is advised for it.
    """
    try:
        with contextlib.suppress(SessionkitError):  # Such as nothing committed yet, which the advice covers.
            _take(trial_of(workspace, command), step)
    except Refused as refusal:
        errors = errors_in(refusal.problems)
        return next((problem for problem in errors if problem.rule not in _UNKNOWABLE), None)
    return None


def _take(trial: Workspace, step: Step) -> None:
    lens = next(iter(step.lenses), None)
    request = Request(lens=lens, answers=dict.fromkeys(step.findings, _TEXT), runs_checks=False)
    if step.kind in CLAIMING:
        claim(trial, _TEXT, request)
    elif step.kind in REVIEWING:
        validate(trial, request, _TEXT)
    elif step.kind == "open":
        changeset = changeset_for(trial, request)
        session_for(changeset, mode_to_write(changeset, request), request)
