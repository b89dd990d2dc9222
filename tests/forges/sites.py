"""What tests do alike on either forge."""

import json
import shutil

import pytest

from tests.team import POLICY as WITH_GIT_ALONE
from tests.team import Clone

POLICY = WITH_GIT_ALONE + "forge: {reviews: true}\n"
PERSON = POLICY + "fresh_context: {validator: person}\n"
APP = "src/app.txt"
LARGE = {"src/large.txt": "retry\n" * 40, APP: "retry\n"}
_GITEA = pytest.param("gitea", marks=pytest.mark.slow)
on_both = pytest.mark.parametrize("host", ["github", _GITEA], indirect=True)
on_gitea = pytest.mark.parametrize("host", [_GITEA], indirect=True)


def fix(site, line=7, base="main", **words):
    """Open a pull request that changes one line of the base, as the builder last fetched it."""
    site.builder.branch(f"fix-{line}", f"origin/{base}").edit(f"line {line}", f"retry {line}")
    return site.open(site.builder, base=base, **words)


def forked(site, files=None):
    """Return a stranger's clone, on a branch with a change that they have not pushed yet."""
    stranger = site.clone("outsider").branch("fix")
    stranger.commit(files) if files else stranger.edit("line 7", "retry")
    return stranger


def typing(clone, name):
    """Return the same person at the same keyboard, with someone else's email in git."""
    return clone.acting_as(**{f"GIT_{who}_EMAIL": f"{name}@example.com" for who in ("AUTHOR", "COMMITTER")})


def counting_checker(team, run="true"):
    """Return a policy's lines for a checker, and a function that says how often it has run."""
    marks = team.root / "runs"
    lines = f"checkers: [{{name: tests, run: {json.dumps(f'echo >> {marks}; {run}')}}}]\n"
    return lines, lambda: len(marks.read_text()) if marks.exists() else 0


def ci(site):
    """Return the clone of whatever runs the gate. It alone has the token."""
    path = site.team.root / "ci"
    return Clone(path if path.exists() else site.clone("ci").path, "ci", {"SESSIONKIT_TOKEN": site.token})


def judged(pull, *options):
    return ci(pull.site).gate("--pull-request", pull.url, *options)


def judged_anew(pull, *options):
    """Do as `judged` does, in a clone that has seen nothing before."""
    shutil.rmtree(pull.site.team.root / "ci", ignore_errors=True)
    return judged(pull, *options)


def said(outcome):
    """Return the text of a verdict's problems and notices."""
    remarks = outcome.json["problems"] + outcome.json["notices"]
    return " ".join(remark.get("message") or remark["text"] for remark in remarks)


def advance_main(site, line=30):
    """Land someone else's work on main, and have the builder fetch it."""
    other = site.clone(f"other-{line}")
    other.edit(f"line {line}", f"moved {line}")
    other.push()
    site.builder.git("fetch", "-q")


def landed(site, line=7, how="merge", **words):
    """Open, approve and merge a pull request, and return it."""
    pull = fix(site, line, **words)
    pull.approve()
    assert pull.merge(how) is None
    site.builder.git("fetch", "-q")
    return pull


def posted(pull):
    """Judge and post, and return the status's state and its sentence."""
    judged(pull, "--post-status")
    return pull.status(), pull.whole_status()["description"]


def our_comment(pull):
    """Return the text of the one comment that the token's user has written, or None."""
    ours = [comment for comment in pull.issue_comments if comment["user"]["login"] == pull.site.login]
    assert len(ours) <= 1
    return ours[0]["body"] if ours else None
