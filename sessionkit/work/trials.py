"""This module tries a step without writing anything, so that nobody is advised one that would be refused."""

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
_RULES_A_TRIAL_CANNOT_JUDGE = ("thin-handoff", "unsigned-record")
_STAND_IN_TEXT = "what the work is"  # It may come back as the title in a cure.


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
        _try_step(trial_of(workspace, command), step)
    except SessionkitError:
        return None  # It may be that nothing is committed yet, which the advice covers.
    except Refused as refusal:
        errors = errors_in(refusal.problems)
        return next((problem for problem in errors if problem.rule not in _RULES_A_TRIAL_CANNOT_JUDGE), None)
    return None


def _try_step(trial: Workspace, step: Step) -> None:
    lens = step.lenses[0] if step.lenses else None
    request = Request(lens=lens, answers=dict.fromkeys(step.findings, _STAND_IN_TEXT), runs_checks=False)
    if step.kind in CLAIMING:
        claim(trial, _STAND_IN_TEXT, request)
    elif step.kind in REVIEWING:
        validate(trial, request, _STAND_IN_TEXT)
    elif step.kind == "open":
        changeset = changeset_for(trial, request)
        session_for(changeset, mode_to_write(changeset, request), request)
