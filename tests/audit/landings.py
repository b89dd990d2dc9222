"""Ways for work to reach main, in one clone with no hooks, and an audit of what did."""

from tests.team import APP, PLAN, POLICY, once

BOT_POLICY = POLICY + "routine: [{by: [bot@example.com], paths: [deps.lock]}]\n"
WAYS = ("merge", "squash", "rebase", "update")


def app(**lines):
    """src/app.txt with some lines replaced, as in app(n3="three")."""
    text = APP
    for number, new in lines.items():
        text = text.replace(f"line {number[1:]}\n", f"{new}\n")
    return {"src/app.txt": text}


@once
def with_a_fix(team):
    """The branch `fix` spells out line 3 in one commit, and is claimed and validated."""
    builder = team.found()
    small_fix(builder, "fix", app(n3="three"))
    return builder


@once
def with_a_landed_fix(team):
    builder = with_a_fix(team)
    land(builder, "fix", "fast-forward")
    return builder


@once
def with_two_fixes(team):
    """The branch `other` is finished too, and adds a file."""
    builder = with_a_fix(team)
    small_fix(builder, "other")
    return builder


@once
def with_a_claim_of_two_commits(team):
    """The branch `fix` spells out line 3 at the second try, and is claimed."""
    builder = team.found().branch("fix")
    builder.commit(app(n3="draft"))
    builder.commit(app(n3="three"))
    claim(builder)
    return builder


@once
def with_a_fix_of_two_commits(team):
    builder = with_a_claim_of_two_commits(team)
    review(builder)
    return builder


@once
def with_planned_work_landed(team):
    """The stream `retry` has landed by a fast-forward of five commits."""
    builder = team.found()
    planned(builder, "retry")
    land(builder, "retry", "fast-forward")
    return builder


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
    """Bring the branch into main as a maintainer would, and publish that. Returns the new tip."""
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
    return publish(builder)


def direct(builder, files, role="admin", message="Push straight to main"):
    """Commit to main and publish that. Returns the commit."""
    builder.git("switch", "-q", "main")
    builder.acting_as(role).commit(files, message)
    return publish(builder)


def publish(clone):
    """Make HEAD origin/main, which is all that an audit sees of a push. Returns the commit."""
    commit = head(clone)
    clone.git("update-ref", "refs/remotes/origin/main", commit)
    return commit


def head(clone):
    return clone.git("rev-parse", "HEAD")


class Audited:
    """One run of `audit --format json`."""

    def __init__(self, clone, *args):
        outcome = clone.attempt("audit", "--format", "json", *args)
        assert outcome.status in (0, 1), outcome.text
        self.json = outcome.json
        self.landings = self.json["landings"]  # Newest first.
        self.bypasses = [landing for landing in self.landings if landing["outcome"] == "bypassed"]
        assert (outcome.status == 1) == bool(self.json["counts"]["bypassed"])

    @property
    def outcomes(self):
        """Oldest first, without the commit that brought the first policy."""
        return [landing["outcome"] for landing in self.landings[::-1] if landing["exemption"] != "no-policy"]

    @property
    def blamed(self):
        return {commit for landing in self.bypasses for commit in landing["commits"]}

    @property
    def newest_rules(self):
        """The rules that the newest landing broke."""
        return [problem["rule"] for problem in self.landings[0]["problems"]]


def outcomes(clone, *args):
    return Audited(clone, *args).outcomes
