import contextlib
import json
import os
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from sessionkit.audit.audit import audit_range
from sessionkit.audit.html.page import report_page
from sessionkit.audit.metrics import Cohort, report_on
from sessionkit.audit.ranges import resolve_range
from sessionkit.audit.statistics import Share
from sessionkit.discipline.ledger import Receipt, Tokens
from sessionkit.git.repository import Repository
from sessionkit.work.notes import log_line
from sessionkit.work.workspace import Workspace
from tests.audit.landings import direct, hotfix, land, review
from tests.team import PLAN, once

MARKUP = "</script></details><img src=x onerror=\"document.title='run'\"> &amp; 日本語 " + "w" * 90


@once
def with_markup_everywhere(team):
    """A history in which people typed markup wherever they could."""
    builder = team.found()
    builder.branch("retry")
    builder.plan(PLAN.replace("Retrying on timeouts", json.dumps(MARKUP)), MARKUP)
    builder.run("start")
    with contextlib.chdir(builder.path), patch.dict(os.environ, builder.env):
        tokens = Tokens(input=1200, output=34567, cache_read=0, cache_write="unknown")
        log_line(Workspace(Repository(), None), Receipt(agent_type="explorer", model=MARKUP, tokens=tokens))
    builder.edit("line 3", "retry")
    builder.run("claim", MARKUP)
    builder.acting_as("reviewer").run("finding", MARKUP, "--evidence", f"src/app.txt:3 {MARKUP}")
    builder.edit("line 4", "cap")
    builder.run("claim", "Caps the delay at one minute.")
    review(builder)
    land(builder, "retry", "merge")
    hotfix(builder, "outage")
    land(builder, "outage")
    direct(builder, {"src/x.txt": "x\n"}, message=MARKUP)
    builder.run("report", "--html", "report.html")
    return builder


def visit(browser, path, **options):
    tab = browser.new_page(**options)
    tab.requests, tab.complaints = [], []
    tab.on("request", lambda request: tab.requests.append(request.url))
    tab.on("console", lambda message: tab.complaints.append(message.text))
    tab.on("pageerror", lambda error: tab.complaints.append(str(error)))
    tab.goto(path.as_uri())
    return tab


def open_everything(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def worst_contrast(tab):
    """WCAG's ratio, for the least legible text on its nearest solid background."""
    return tab.evaluate(
        """() => {
            const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(each => each / 255)
                .map(each => each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4)
                .reduce((sum, each, place) => sum + each * [0.2126, 0.7152, 0.0722][place], 0.05);
            const behind = node => getComputedStyle(node).backgroundColor.startsWith('rgb(')
                ? getComputedStyle(node).backgroundColor : behind(node.parentElement);
            return Math.min(...[...document.body.querySelectorAll('*')].map(node => {
                const ratio = light(getComputedStyle(node).color) / light(behind(node));
                return node.textContent.trim() ? Math.max(ratio, 1 / ratio) : 21;
            }));
        }"""
    )


@pytest.mark.slow
def test_the_page_keeps_text_as_text_loads_nothing_and_fits_each_screen(browser, team):
    path, backgrounds = with_markup_everywhere(team).path / "report.html", set()
    for scheme, width in (("light", 1200), ("dark", 720), ("dark", 320)):
        tab = visit(browser, path, color_scheme=scheme, viewport={"width": width, "height": 800})
        open_everything(tab)

        assert (tab.requests, tab.complaints) == ([path.as_uri()], [])
        assert tab.locator("img").count() == 0
        for section in ("validation", "exceptions", "agents", "streams"):
            assert MARKUP in tab.inner_text(f"#{section}")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert worst_contrast(tab) >= 4.5
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    assert tab.locator(".tiles a").all_text_contents() == [
        "4 landings",
        "2 streams",
        "1 bypass",
        "1 override to review",
    ]
    assert tab.locator("#agents td").all_text_contents()[:5] == ["1", "1,200", "34,567", "0", "unknown"]


@pytest.mark.slow
def test_a_handoff_is_reached_by_keyboard_and_without_scripts(browser, team):
    path = with_markup_everywhere(team).path / "report.html"
    tab = visit(browser, path)
    assumption = tab.get_by_text("The storage API treats a repeated PUT")
    assert not assumption.is_visible()

    for _ in range(40):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.matches('#validation a')"):
            break
    tab.keyboard.press("Enter")
    tab.wait_for_selector(".stream[open] > summary:focus")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")

    assert assumption.is_visible()
    tab.get_by_label("Find a stream").fill("CHECKOUT has been down")
    assert tab.inner_text("#matches") == "1 of 2 match."
    assert not assumption.is_visible()

    tab = visit(browser, path, java_script_enabled=False)
    tab.locator(".stream > summary", has_text="日本語").press("Enter")
    tab.locator(".handoff > summary", has_text="Plan").press("Enter")
    assert tab.get_by_text("The storage API treats a repeated PUT").is_visible()
    assert not tab.get_by_label("Find a stream").is_visible()


@pytest.mark.slow
def test_the_comparison_is_drawn_to_scale_and_only_of_enough(browser, team, tmp_path):
    repo = Repository(str(team.found().path))
    report = report_on(audit_range(repo, resolve_range(repo)), datetime.now(UTC))
    planned = Cohort(40, objected=Share(19, 19), followed_up=2, reverted=0, reworked=Share(2, 40))
    others = Cohort(40, objected=Share(0, 19), followed_up=30, reverted=0, reworked=Share(30, 40))
    path = tmp_path / "report.html"
    path.write_text(report_page(replace(report, planned=planned, others=others)), "utf-8")

    tab = visit(browser, path)

    assert tab.locator(".conclusion").all_text_contents() == [
        "Too few to compare: each side needs 20.",
        "More often in unplanned, unreviewed or overridden streams.",
    ]
    track = tab.locator("#comparison .track").last.bounding_box()
    dots = [dot.bounding_box() for dot in tab.locator("#comparison .dot").all()]
    places = [(dot["x"] + dot["width"] / 2 - track["x"]) / track["width"] for dot in dots]
    assert places == pytest.approx([0.05, 0.75], abs=0.005)
