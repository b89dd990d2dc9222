"""This script takes the README's picture: our comment on a pull request, as a real Gitea shows it.

Run it as `python -m scripts.picture`, with the tests' environment, and with gitea and chromium on PATH.
"""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import CHROMIUM, OFFLINE
from tests.forges.gitea import Gitea, OnGitea
from tests.forges.sites import judged
from tests.team import Team

PICTURE = Path(__file__).resolve().parents[1] / "docs/comment.png"
POLICY = "format: 2\nsmall_change: 120\nforge: {reviews: true}\noperators: ['@lead']\n"
ACCOUNT = "sessionkit"


def main() -> None:
    """Open a pull request that is too large to go without a plan, judge it, and save the picture."""
    with tempfile.TemporaryDirectory() as home, Gitea.running() as server:
        os.environ.update(HOME=home, GIT_CONFIG_NOSYSTEM="1")
        Path(home, ".gitconfig").write_text("[init]\ndefaultBranch = main\n")
        team = Team(home)
        builder = team.found(POLICY)
        site = OnGitea(server, team)
        server.sign_up(ACCOUNT)
        site.set_access(ACCOUNT, True)
        site.token = server.tokens[ACCOUNT]
        builder.branch("resume").commit({"src/resume.txt": "resume\n" * 214})
        pull = site.open(builder, "Resume an upload")
        judged(pull, "--post-status")
        _photograph(pull.whole_status()["target_url"])


def _photograph(address_of_the_comment: str) -> None:
    address, _, anchor = address_of_the_comment.partition("#")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.goto(address)
        page.locator(f"#{anchor} .content").first.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
