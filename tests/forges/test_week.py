"""A team's week on a real Gitea, with its branches protected. Only the maintainer's clone has sessionkit."""

import csv
import io

from tests.forges.sites import APP, ci, fix, forked, on_gitea, our_comment
from tests.team import APP as TEXT

POLICY = """\
format: 2
protect: [main, develop]
small_change: 30
checkers: [{name: tests, run: '! grep -q alarm src/app.txt'}]
fresh_context: {validator: person}
forge: {reviews: true}
operators: ['@second']
codeowners: true
lenses: [{name: money, paths: [pay/], approvals: 2, reviewers: [reviewer, second, lead]}]
routine: [{by: [bot], paths: [deps.lock]}]
"""
FILES = {"CODEOWNERS": "pay/.* @second\n", "pay/charge.txt": TEXT, "deps.lock": "one\n"}
FEATURE = "src/resume.txt"
PLAN = "### plan\r\nKeep the offset of each part.\r\n\r\n### Rejected\r\n- A queue: no broker"


class Week:
    def __init__(self, site):
        self.site, self.builder = site, site.builder
        self.builder.push("origin", "main:develop")
        site.require("sessionkit", may_push=False)
        site.require("sessionkit into develop", branch="develop", may_push=False)

    def cron(self):
        """Do what the maintainer's scheduled job does."""
        ci(self.site).run("gate", "--open", "--post-status")

    def held(self, pull, sentence):
        self.cron()
        assert sentence in pull.whole_status()["description"] and "status checks" in pull.merge()

    def merged(self, pull, how="merge"):
        self.cron()
        assert pull.merge(how) is None
        self.builder.git("fetch", "-q")

    def a_strangers_typo(self):
        pull = self.site.open(forked(self.site), "Fix a typo")
        self.held(pull, "Waiting for an approval.")
        pull.approve()
        self.merged(pull, "squash")
        assert pull.issue_comments == []

    def a_large_feature(self):
        self.builder.branch("resume", "origin/main").commit({FEATURE: TEXT})
        pull = self.site.open(self.builder, "Resume uploads")
        self.held(pull, 'Add a "Plan" section')
        pull.edit(body=PLAN)
        pull.request_changes((FEATURE, 3, "The offset can overflow."))
        self.held(pull, "@reviewer requested changes.")
        self.builder.edit("line 3", "cap the offset", FEATURE)
        pull.push()
        pull.comment((FEATURE, 3, "Capped."), by="builder")
        pull.approve()
        self.merged(pull)
        assert "Approved by" in our_comment(pull)

    def two_approvals_and_an_owner(self):
        self.builder.branch("charge", "origin/main").edit("line 5", "charge once", "pay/charge.txt")
        pull = self.site.open(self.builder, "Charge once")
        pull.approve()
        pull.approve("lead")
        self.held(pull, "Waiting for @second to approve, as an owner")
        pull.approve("second")
        self.builder.edit("line 12", "log the charge")
        pull.push()
        self.held(pull, "needs a new approval")
        pull.approve()
        self.merged(pull)

    def a_bots_update(self):
        bot = self.builder.acting_as("bot").branch("bump", "origin/main")
        bot.commit({"deps.lock": "two\n"})
        self.merged(self.site.open(bot, "Bump a dependency"), "squash")

    def a_stack_of_two_and_its_release(self):
        lower = fix(self.site, 20, base="develop", title="Lower")
        self.builder.branch("upper").commit({"src/upper.txt": "upper\n" * 30})
        upper = self.site.open(self.builder, "Upper", base=lower.branch)
        lower.approve()
        upper.approve()
        self.merged(lower)
        upper.edit(base="develop")
        self.merged(upper)
        release = self.site.open(self.builder.branch("develop", "origin/develop"), "Release")
        self.held(release, "Waiting for an approval.")
        release.approve()
        self.merged(release)

    def a_revert(self):
        self.builder.branch("revert", "origin/main").git("revert", "--no-edit", "-m1", "HEAD")
        pull = self.site.open(self.builder, "Take the release back")
        self.held(pull, "Waiting for an approval.")
        pull.approve()
        self.merged(pull)

    def a_hotfix(self):
        pull = fix(self.site, 35, title="Stop the outage")
        self.site.let_a_second_pass()
        pull.say("second", "/sessionkit override Every upload has failed since 03:00.")
        self.merged(pull)
        return pull


@on_gitea
def test_a_week_in_which_only_the_maintainer_runs_sessionkit(found):
    site = found(POLICY, FILES)
    week = Week(site)
    week.a_strangers_typo()
    week.a_large_feature()
    week.two_approvals_and_an_owner()
    week.a_bots_update()
    week.a_stack_of_two_and_its_release()
    week.a_revert()
    hotfix = week.a_hotfix()
    ci(site).run("record", "--missed")
    assert "1 override to review" in site.clone("that-night").run("audit").out
    hotfix.say("reviewer", "/sessionkit reviewed")
    week.cron()
    ci(site).run("record", "--missed")
    assert "/sessionkit reviewed" not in our_comment(hotfix)

    reader = site.clone("reader")
    reader.git("remote", "set-url", "origin", "/nowhere")
    why = reader.run("why", f"{FEATURE}:3").out
    for words in ("Keep the offset", "no broker", "can overflow", "Capped.", "Approved by @reviewer."):
        assert words in why
    assert "Stop the outage" in reader.run("why", f"{APP}:35").out
    _, *rows = csv.DictReader(io.StringIO(reader.run("audit", "--format", "csv").out))
    assert [(row["outcome"], row["opened_by"], sorted(row["approvers"].split(", "))) for row in rows] == [
        ("gated", "outsider", ["reviewer"]),
        ("gated", "builder", ["reviewer"]),
        ("gated", "builder", ["lead", "reviewer", "second"]),
        ("routine", "", [""]),
        ("gated", "builder", ["reviewer"]),
        ("gated", "builder", ["reviewer"]),
        ("overridden", "builder", [""]),
    ]
    assert (rows[-1]["override_by"], rows[-1]["override_reviewed"]) == ("second", "yes")
    assert {row["checks"] for row in rows} == {"tests"}
