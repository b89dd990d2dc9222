"""`sessionkit init`, which gives a repository its first policy, its hooks and, if asked, a forge's workflows.

It stages what it writes, and leaves the commit to the user. It never replaces a policy, and is safe to
repeat.
"""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import GitError, Refused, SessionkitError
from sessionkit.discipline.handoffs import is_an_email
from sessionkit.discipline.layout import HOME, POLICY_FILES
from sessionkit.discipline.owners import Dialect
from sessionkit.discipline.policy import ForgePolicy, Policy
from sessionkit.forges.github.source import chosen_action
from sessionkit.forges.github.workflow import write_workflows
from sessionkit.git import index
from sessionkit.git.config import identity, is_on
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import untracked_among
from sessionkit.hooks.install import InstalledHook, install_hooks
from sessionkit.local.files import write_whole
from sessionkit.output.terminal import one_line
from sessionkit.setup.policy_summary import describe_policy, with_checkers_tried
from sessionkit.setup.policy_text import policy_text
from sessionkit.setup.proposal import propose_policy, recent_authors, recent_change_sizes
from sessionkit.setup.schema_copies import write_schema_copies
from sessionkit.setup.template import offer_template
from sessionkit.store.branches import Branches
from sessionkit.store.policy import PolicyFile, policy_at, policy_in_work_tree
from sessionkit.store.transaction import check_inside

_NEW_POLICY_FILE = POLICY_FILES[0]
_ATTRIBUTES_FILE = f"{HOME}/.gitattributes"
_ATTRIBUTES = """\
# Folded in the diffs of pull requests, so that reviewers read only people's words.
streams/**/ledger/* linguist-generated gitlab-generated
streams/**/ledger/*-notes-* -linguist-generated -gitlab-generated
streams/**/changes/* linguist-generated gitlab-generated
streams/**/stream.yaml linguist-generated gitlab-generated
"""
_ATTRIBUTES_OF_RELEASE_0_1 = """\
# Collapsed in the diffs of pull requests, so that reviewers read the handoffs.
streams/**/ledger/* linguist-generated gitlab-generated
"""
_OPERATOR = re.compile(r"[^@\s,<>]+@[^@\s,<>]+|@[\w.-]+(/[\w.-]+)?")  # An email, a login or a team.
_MOST_AUTHORS_SHOWN = 8


class InitResult(NamedTuple):
    """What `init` did, and what the user should do next."""

    staged: list[str]  # The paths that it staged.
    hooks: list[InstalledHook]
    report: list[str]  # Lines of text about the policy and the workflows.
    advice: str  # The sentence that introduces `next_command`.
    next_command: Cure


class _PolicyStep(NamedTuple):
    """The policy that was written or kept, with the paths to stage for it and the lines that tell of it."""

    policy: Policy
    paths: list[str]
    report: list[str]


def init(
    repo: Repository,
    operators: list[str],
    *,
    can_ask: bool,
    forge: Dialect | None,
    action: str | None,
    with_hooks: bool,
) -> InitResult:
    """Set the repository up, and return what was done.

    `operators` are for a new policy. If there are none and `can_ask`, a team is asked at the terminal.
    `forge` adds its workflows, and `action` says where they get the Action. That alone means GitHub.

    Raises SessionkitError if the repository is in no state for it, and Refused if its policy is not valid.
    """
    _check_repository(repo)
    existing = _existing_policy(repo)
    if action is not None:
        chosen_action(action)  # It raises for a wrong one, while nothing has been written.
        forge = forge or "github"

    if existing:
        policy, paths, report = _keep_policy(repo, existing, operators)
    else:
        policy, paths, report = _create_policy(repo, operators, can_ask=can_ask, is_on_a_forge=bool(forge))
    # A first run that was cut short, or a person, may have written these and not staged them.
    paths += untracked_among(repo, existing.path if existing else _NEW_POLICY_FILE, _ATTRIBUTES_FILE)
    write_schema_copies(repo)
    is_judge_new = False
    if forge:
        workflows = write_workflows(repo, policy, action, forge)
        is_judge_new = workflows.has_new_workflows
        paths += workflows.paths
        if is_judge_new and policy.forge.reviews:
            template, note = offer_template(repo, workflows.home, policy)
            paths += template
            report.append(note)
        report += workflows.notes
        if is_judge_new and policy.forge.reviews and all(map(is_an_email, policy.operators)):
            report.append(
                "To override in a comment, add your @login or an @org/team to the policy's operators."
            )
    hooks = install_hooks(repo) if with_hooks else []
    paths += [hook.edited_file for hook in hooks if hook.edited_file]

    if not paths:
        return InitResult(paths, hooks, report, "To see whether everything works:", Cure("sessionkit doctor"))
    _stage(repo, paths)
    is_new = existing is None
    advice = _advice_to_commit(is_new_policy=is_new, is_judge_new=is_judge_new)
    return InitResult(paths, hooks, report, advice, _commit_command(repo, paths, is_new_policy=is_new))


def _check_repository(repo: Repository) -> None:
    """Raise SessionkitError if no policy could be written and committed here."""
    if repo.is_bare:
        raise SessionkitError(
            "This repository has no work tree to put a policy in. To gate the pushes that it receives:",
            Cure("sessionkit install --server"),
        )
    if operation := repo.operation_in_progress():
        raise SessionkitError(
            f"A {operation} is in progress, and the policy would be part of it. Finish or abort it first:",
            Cure("git", operation, "--continue"),
        )
    check_inside(repo, _NEW_POLICY_FILE)
    if os.path.isfile(os.path.join(repo.root, HOME)):
        raise SessionkitError(
            f"{HOME} is a file, and a folder must go there.", Cure("mv", HOME, f"{HOME}.old")
        )


def _existing_policy(repo: Repository) -> PolicyFile | None:
    """Return the work tree's policy, or None if the repository has none.

    Raises Refused if it is invalid, and SessionkitError if there is one that this work tree lacks.
    """
    if policy_file := policy_in_work_tree(repo):
        if policy_file.problems:
            headline = "The policy that is here is not valid, so nothing was changed."
            raise Refused(policy_file.problems, headline)
        return policy_file
    if committed := policy_at(repo, repo.commit("HEAD")):
        if is_on(repo, "core.sparseCheckout"):
            restore = Cure("git sparse-checkout add", HOME)
        else:
            restore = Cure("git restore --source=HEAD --staged --worktree", f":/{committed.path}")
        raise SessionkitError(
            f"{committed.path} is committed, and missing from the work tree. Bring it back:", restore
        )
    branches = Branches(repo)
    if branches.policy_in_force():
        raise SessionkitError(
            f"{branches.default} has a policy already, and it governs this branch too. To get the hooks:",
            Cure("sessionkit install"),
        )
    return None


def _keep_policy(repo: Repository, existing: PolicyFile, operators: list[str]) -> _PolicyStep:
    """Leave the policy as it is, and update a .gitattributes of release 0.1.0 that nobody has edited."""
    report = [f"Kept {existing.path} as it is."]
    if operators:
        report.append("To change its operators, edit it.")
    paths = []
    attributes = Path(repo.root, _ATTRIBUTES_FILE)
    if attributes.is_file() and attributes.read_text("utf-8", "replace") == _ATTRIBUTES_OF_RELEASE_0_1:
        _write(repo, _ATTRIBUTES_FILE, _ATTRIBUTES)
        paths.append(_ATTRIBUTES_FILE)
    return _PolicyStep(existing.policy, paths, report)


def _create_policy(
    repo: Repository, given_operators: list[str], *, can_ask: bool, is_on_a_forge: bool
) -> _PolicyStep:
    """Propose a policy, try its checkers, and write and stage it."""
    change_sizes = recent_change_sizes(repo)
    authors = recent_authors(repo)
    is_team = len(authors) > 1
    operators = _choose_operators(repo, given_operators, authors, should_ask=is_team and can_ask)
    policy = propose_policy(repo, Branches(repo).default, operators, change_sizes, is_team=is_team)
    policy = replace(policy, forge=ForgePolicy(reviews=is_on_a_forge))
    policy, trials = with_checkers_tried(repo, policy)
    paths = _write_and_stage_policy(repo, policy)
    summary = describe_policy(policy, change_sizes) + trials
    return _PolicyStep(policy, paths, [f"Wrote {_NEW_POLICY_FILE}:", *summary, ""])


def _choose_operators(
    repo: Repository, given: list[str], authors: list[str], *, should_ask: bool
) -> list[str]:
    """Return the operators in lower case: those given, else those typed, else the user's own email."""
    users_email = identity(repo)
    for operator in given:
        if not _OPERATOR.fullmatch(operator):
            raise SessionkitError(
                f"An operator is an email, @login or @org/team, and {operator!r} is none. For example:",
                Cure("sessionkit init --operator", users_email),
            )
    emails = given
    if not emails and should_ask:
        emails = _ask_for_operators(users_email, authors)
    return [email.lower() for email in emails or [users_email]]


def _ask_for_operators(users_email: str, authors: list[str]) -> list[str]:
    """Return the emails that the user types. There are none if they take the default."""
    print(f"Recent authors: {one_line(', '.join(authors[:_MOST_AUTHORS_SHOWN]))}")
    while True:
        try:
            answer = input(f"Who may override the gate in an emergency? Emails [{one_line(users_email)}]: ")
        except EOFError:
            return []
        emails = answer.replace(",", " ").split()
        if all(_OPERATOR.fullmatch(email) for email in emails):
            return emails
        print("Give emails or @logins, with spaces or commas between them.")


def _write_and_stage_policy(repo: Repository, policy: Policy) -> list[str]:
    """Write and stage the policy and any missing .gitattributes, or leave neither. Returns their paths."""
    needs_attributes = not os.path.lexists(os.path.join(repo.root, _ATTRIBUTES_FILE))
    paths = [_NEW_POLICY_FILE, _ATTRIBUTES_FILE] if needs_attributes else [_NEW_POLICY_FILE]
    try:
        # The policy goes last, because a run that finds one does not come here again.
        if needs_attributes:
            _write(repo, _ATTRIBUTES_FILE, _ATTRIBUTES)
        _write(repo, _NEW_POLICY_FILE, policy_text(policy))
        _stage(repo, paths)
    except BaseException:
        for path in paths:
            Path(repo.root, path).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            Path(repo.root, HOME).rmdir()
        raise
    return paths


def _write(repo: Repository, path: str, text: str) -> None:
    write_whole(os.path.join(repo.root, path), text.encode(), is_only_writer=True)


def _stage(repo: Repository, paths: list[str]) -> None:
    try:
        index.add(repo, paths)
    except GitError as error:
        raise SessionkitError(f"{error.message}\nPut that right, then:", Cure("sessionkit init")) from error


def _advice_to_commit(*, is_new_policy: bool, is_judge_new: bool) -> str:
    if not is_new_policy:
        return "Commit what is staged:"
    if is_judge_new:  # That workflow gates everyone's pull requests.
        return "Look it over, commit it and push it. Nobody else needs to install anything."
    return "Look it over, commit it and push it. Each other clone then runs `sessionkit install`."


def _commit_command(repo: Repository, paths: list[str], *, is_new_policy: bool) -> Cure:
    """Return the command that commits these paths, and nothing else that the user had staged."""
    message = "chore: add a sessionkit policy" if is_new_policy else "chore: set up sessionkit"
    command = Cure("git commit -m", Phrase(message))
    if set(index.staged_paths(repo)) <= set(paths):
        return command
    paths_from_current_folder = [os.path.relpath(os.path.join(repo.root, path)) for path in paths]
    return command.plus("--", *paths_from_current_folder)
