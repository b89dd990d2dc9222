"""What tests do alike on either forge."""

import pytest

from tests.team import POLICY_2, Clone

POLICY = POLICY_2 + "forge: {reviews: true}\n"
APP = "src/app.txt"
_GITEA = pytest.param("gitea", marks=pytest.mark.slow)
on_both = pytest.mark.parametrize("found", ["github", _GITEA], indirect=True)
on_gitea = pytest.mark.parametrize("found", [_GITEA], indirect=True)


def fix(site, line=7, base="main", **words):
    """A pull request that changes one line."""
    site.builder.git("fetch", "-q")
    site.builder.branch(f"fix-{line}", f"origin/{base}").edit(f"line {line}", f"retry {line}")
    return site.open(site.builder, base=base, **words)


def ci(site):
    """The clone of whatever runs the gate. It alone has the token."""
    path = site.team.root / "ci"
    return Clone(path if path.exists() else site.clone("ci").path, "ci", {"SESSIONKIT_TOKEN": site.token})


def judged(pull, *options):
    return ci(pull.site).gate("--pull-request", pull.url, *options)


def said(outcome):
    return " ".join(
        each.get("message") or each["text"] for each in outcome.json["problems"] + outcome.json["notices"]
    )


def advance_main(site, line=30):
    """Someone else's work lands."""
    other = site.clone(f"other-{line}")
    other.edit(f"line {line}", f"moved {line}")
    other.push()
    site.builder.git("fetch", "-q")


def landed(site, line=7, how="merge", **words):
    pull = fix(site, line, **words)
    pull.approve()
    assert pull.merge(how) is None
    return pull
