"""This module measures what it costs to judge a pull request, on the tests' stand-in for GitHub."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import Bench, Count, Row
from benchmarks.jobs import cold_job, gate_job
from benchmarks.repositories import Repository
from benchmarks.timing import Job, side_by_side
from tests import runner
from tests.forges.github.stand_in import OnGitHub, Pull, finished_run
from tests.forges.sites import PERSON, counting_checker
from tests.team import Team

MOST_REQUESTS = 15
MOST_SECONDS = 1  # This holds for an ordinary pull request. A release has no bound on its time.
EARLIER_PULL_REQUESTS = 200
OPEN_PULL_REQUESTS = 100
MOST_REQUESTS_IF_UNCHANGED = 10


def pull_request(bench: Bench) -> Iterator[Row]:
    """Time the judging that follows an Approve, and count its requests and the commands that it runs."""
    for name, open_pull_request, most_seconds in [
        ("two rounds", _after_two_rounds, MOST_SECONDS),
        (f"a release of {EARLIER_PULL_REQUESTS}", _release, None),
    ]:
        with _Site.founded(bench) as site:
            pull = open_pull_request(site)
            hosts = {"`gate --pull-request`": site.any_ci(pull), "the Action's judge": site.judge(pull)}
            pull.approve()
            for host, job in hosts.items():
                yield site.measured(f"{host}, {name}", job, most_seconds)
    with _Site.founded(bench) as site:
        job = site.sweep(OPEN_PULL_REQUESTS)
        yield site.measured(f"`gate --open`, {OPEN_PULL_REQUESTS} unchanged", job, None, is_a_sweep=True)


def _after_two_rounds(site: "_Site") -> Pull:
    """Open a pull request that gets a request for changes, a fix and a rewording."""
    builder = site.builder
    builder.branch("fix").edit("line 7", "retry")
    pull = site.github.open(builder)
    pull.request_changes(("src/app.txt", 7, "Cap the retries."))
    builder.edit("retry", "retry twice")
    pull.push()
    builder.git("commit", "-q", "--amend", "-m", "Retry twice")
    pull.push()
    return pull


def _release(site: "_Site") -> Pull:
    """Land many approved pull requests on `develop`, and open one from there into `main`."""
    builder = site.builder
    builder.push("origin", "main:develop")
    for number in range(EARLIER_PULL_REQUESTS):
        builder.branch(f"part-{number}", "origin/develop").commit({f"src/part-{number}.txt": "retry\n" * 10})
        part = site.github.open(builder, base="develop")
        part.approve()
        part.merge("squash")
        builder.git("fetch", "-q", "origin", "develop")
    return site.github.open(builder.branch("develop", "origin/develop"), "Release")


class _Site:
    """A team on the stand-in, whose one checker counts its runs."""

    def __init__(self, bench: Bench, usual: Repository, team: Team) -> None:
        self._bench, self._usual, self._team = bench, usual, team
        checker, self._runs = counting_checker(team)
        self.builder = team.found(PERSON + "protect: [main, develop]\n" + checker)
        self.github = OnGitHub(team)

    @classmethod
    @contextlib.contextmanager
    def founded(cls, bench: Bench) -> Iterator["_Site"]:
        """Give a new site in a temporary home, so that none of the user's git settings apply."""
        usual = bench.repository("100-streams")
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, usual.env, clear=True):
            os.environ["HOME"] = home
            Path(home, ".gitconfig").write_text("[init]\ndefaultBranch = main\n")
            site = cls(bench, usual, Team(Path(home)))
            with site.github:
                try:
                    yield site
                finally:
                    site.github.shutdown()

    def any_ci(self, pull: Pull) -> Job:
        """Return the job that judges in any CI. It has been run once, so the commands' result is there."""
        clone = self._with_the_token(self.github.clone("ci").path)
        words = [clone.sessionkit, "gate", "--pull-request", pull.url, "--post-status"]
        side_by_side([Job(clone, words, status=1)], 1, warms_up=False)
        return Job(clone, words, expect="passes")

    def sweep(self, open_count: int) -> Job:
        """Return the job that judges all of so many new pull requests. It has been run once."""
        for number in range(open_count):
            self.builder.branch(f"part-{number}", "origin/main").commit({f"src/part-{number}.txt": "retry\n"})
            self.github.open(self.builder).approve()
        clone = self._with_the_token(self.github.clone("ci").path)
        words = [clone.sessionkit, "gate", "--open", self.github.url, "--post-status"]
        side_by_side([Job(clone, words, expect=f"Judged {open_count} ")], 1, warms_up=False)
        return Job(clone, words, expect="Judged 0 ")

    def judge(self, pull: Pull) -> Job:
        """Return the job of the judge's workflow. The commands' workflow has left its result."""
        github = self.github
        commands = runner.pull_request(self._team, f"refs/pull/{pull.number}/head")
        ran = commands.run("commands", token=github.token, **github.job_environment)
        github.report(pull.head, "success", *ran.notices)
        main = github.git("rev-parse", "main")
        woken = runner.Job(
            self._team, "workflow_run", finished_run(pull), main, into="refs/remotes/origin/main"
        )
        clone = self._with_the_token(woken.checkout.path)
        clone.env |= {"GITHUB_EVENT_NAME": woken.name, "GITHUB_EVENT_PATH": str(woken.event)}
        clone.env |= github.job_environment
        python = clone.sessionkit.with_name("python")
        return Job(clone, [python, "-m", "sessionkit.forges.github", "status"], expect="passes")

    def measured(self, work: str, job: Job, most_seconds: float | None, *, is_a_sweep: bool = False) -> Row:
        """Time the job beside a plain gate, and return its row, with its counts of requests and commands."""
        requests_of_each_run = []
        checker_runs_before, statuses_before = self._runs(), len(self.github.statuses)

        def count_requests() -> None:
            requests_of_each_run.append(len(self.github.requests))
            self.github.requests.clear()

        self.github.requests.clear()
        jobs = [cold_job(replace(job, before=count_requests)), cold_job(gate_job(self._usual))]
        ours, theirs = side_by_side(jobs, self._bench.runs)
        count_requests()  # No later run has counted those of the last.
        most_requests = MOST_REQUESTS_IF_UNCHANGED if is_a_sweep else MOST_REQUESTS
        counts = [
            Count("requests", max(requests_of_each_run), most_requests),
            Count("commands", self._runs() - checker_runs_before, 0),
        ]
        if is_a_sweep:
            counts.append(Count("posts", len(self.github.statuses) - statuses_before, 0))
        return Row(work, ours, "`gate`, cold", theirs, most_seconds=most_seconds, counts=tuple(counts))

    def _with_the_token(self, path: Path) -> Repository:
        clone = Repository(path, self._bench.programs["sessionkit"])
        clone.env["SESSIONKIT_TOKEN"] = self.github.token
        return clone
