"""What `brief --verify` found."""

from collections.abc import Sequence

from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.wording import count, some_of
from sessionkit.insight.drift import Drift
from sessionkit.insight.frame import GitPosition
from sessionkit.views.plain_text import clipped, section


def verify_lines(
    faults: Sequence[tuple[str, str | None]],
    problems: Sequence[Problem],
    found: Drift | None,
    git: GitPosition,
) -> list[str]:
    """`faults` are the installation's, each with its cure."""
    errors = errors_in(problems)
    broken = [
        f"{each.rule} {each.path or ''}".rstrip() + f": {each.message}\n{each.fix}" for each in errors[:5]
    ]
    warned = f" `sessionkit check` has {count(len(problems), 'warning')}." if problems else ""
    still = (
        "Nothing has moved since the last record." if found else "No stream is in hand, so nothing has moved."
    )
    return [
        *(
            section("The installation:", [f"{text}\n{fix}" if fix else text for text, fix in faults])
            or ["The installation works."]
        ),
        *(
            section(
                f"The records have {count(len(errors), 'error')}, which `sessionkit check` lists:", broken
            )
            or [f"The records break no law.{warned}"]
        ),
        *(section("What has moved:", moves(found, git)) or [still]),
    ]


def moves(found: Drift | None, git: GitPosition) -> list[str]:
    said = list(_recorded(found)) if found else []
    if git.status.behind:
        said.append(f"{git.status.upstream} has {count(git.status.behind, 'commit')} that this branch lacks.")
    if git.behind and git.branch != git.target:
        said.append(f"{git.target} has {count(git.behind, 'commit')} that this branch lacks.")
    if files := git.status.uncommitted:
        said.append(f"Uncommitted, so in no record: {some_of(files, 10)}.")
    return said


def _recorded(found: Drift) -> list[str]:
    said, commit = [], found.recorded_head[:7]
    if found.recorded_branch and found.recorded_branch != found.branch:
        said.append(
            f"It was recorded on {found.recorded_branch}, and is now on {found.branch or 'no branch'}."
        )
    if found.history == "advanced":
        subjects = some_of([f'"{clipped(subject, 60)}"' for subject in found.commits], 3)
        said.append(f"{count(len(found.commits), 'commit')} since the last record, at {commit}: {subjects}.")
    elif found.history == "rewritten":
        said.append(f"The last record was made at {commit}, which has since been rebased or amended away.")
    elif found.history == "unknown":
        said.append(
            f"The last record was made at {commit}, which this clone lacks. It may have been rebased."
        )
    if found.files:
        said.append(f"Different since then: {some_of(found.files, 10)}.")
    if found.unclaimed:
        said.append(f"No longer as the claims describe: {some_of(found.unclaimed, 10)}.")
    return said
