"""Ways for work to reach main, in one clone with no hooks."""

from tests.team import PLAN, POLICY

BOT_POLICY = POLICY + "routine: [{by: [bot@example.com], paths: [deps.lock]}]\n"


def review(builder, text="Read the diff and ran it."):
    builder.acting_as("reviewer").run("accept", text)


def claim(builder, text="Handles the empty upload."):
    builder.run("claim", text, "--reason", "It is a two-line fix.")


def small_fix(builder, name, files=None):
    """A finished stream on the branch NAME: work, claims, validation."""
    builder.branch(name, "origin/main")
    builder.commit(files or {f"src/{name}.txt": f"{name}\n"}, f"Write {name}")
    claim(builder, f"Adds {name} for the uploader.")
    review(builder)


def planned(builder, name):
    """A finished stream with a plan and two commits of work."""
    builder.branch(name, "origin/main")
    builder.plan(PLAN.replace("grep -q retry src/app.txt", f"grep -q {name} src/{name}.txt"), f"Add {name}")
    builder.commit({f"src/{name}-first.txt": "first\n"}, f"Prepare {name}")
    builder.commit({f"src/{name}.txt": f"{name}\n"}, f"Write {name}")
    builder.run("claim", f"Adds {name} for the uploader.")
    review(builder)


def hotfix(builder, name):
    builder.branch(name, "origin/main")
    builder.commit({f"src/{name}.txt": f"{name}\n"}, f"Write {name}")
    claim(builder, f"Adds {name} for the uploader.")
    builder.acting_as("operator").run(
        *("override", "--collapse", "execution:validation"),
        *("--reason", "Checkout has been down since 03:00 and no reviewer is awake."),
        *("--risk", "Nobody else has read the change."),
    )


def land(builder, name, how="rebase", message=None):
    """Bring the branch into main as a maintainer would, and push. Returns the new tip."""
    maintainer = builder.acting_as("maintainer")
    if how == "rebase":
        maintainer.git("rebase", "-q", "main", name)
    if how == "update":
        builder.git("switch", "-q", name)
        builder.git("merge", "-q", "--no-edit", "main")
    maintainer.git("switch", "-q", "main")
    if how == "squash":
        maintainer.git("merge", "-q", "--squash", name)
        builder.git("commit", "-q", "-m", message or f"Squash {name}")
    elif how == "merge":
        maintainer.git("merge", "-q", "--no-ff", "-m", message or f"Merge branch '{name}'", name)
    else:
        maintainer.git("merge", "-q", "--ff-only", name)
    builder.push()
    return head(builder)


def direct(builder, files, role="admin", message="Push straight to main"):
    """Commit to main and push. Returns the commit."""
    builder.git("switch", "-q", "main")
    builder.acting_as(role).commit(files, message)
    builder.push()
    return head(builder)


def head(clone):
    return clone.git("rev-parse", "HEAD")


def audited(clone, *args):
    outcome = clone.attempt("audit", "--format", "json", *args)
    assert outcome.status in (0, 1), outcome.text
    assert (outcome.status == 1) == bool(outcome.json["counts"]["bypassed"])
    return outcome.json


def outcomes(clone, *args):
    """Oldest first, without the commit that brought the first policy."""
    landings = reversed(audited(clone, *args)["landings"])
    return [landing["outcome"] for landing in landings if landing["exemption"] != "no-policy"]


def blamed(clone, *args):
    landings = audited(clone, *args)["landings"]
    return {commit for each in landings if each["outcome"] == "bypassed" for commit in each["commits"]}
