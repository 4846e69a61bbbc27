"""The page that compares experiments, in a real browser."""

import shlex
import shutil

import pytest

import texsel
from tests.conftest import unavailable
from tests.samples import write_experiment
from texsel.tables.base import user

NASTY = "</script><b>%{x}'<img src=x onerror=alert(1)>"


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or unavailable("chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program)
        yield launched
        launched.close()


def test_choosing_sorting_and_opening(lab, folder, cli, browser):
    for name, seeds in ("first", [0, 1]), (NASTY, [2]):
        changes = {"name": name, "models__net__seed": "$seed", "sweep": {"seed": seeds}}
        texsel.populate(texsel.submit(write_experiment(folder, **changes)))
    cli("compare", "first", f"{user()}/{NASTY}")
    page, events = browser.new_context(offline=True).new_page(), []
    for event in "pageerror", "dialog", "requestfailed":
        page.on(event, lambda happened: events.append(happened))
    page.goto((folder / "compare.html").as_uri())

    def column(number):
        return page.locator(f"#numbers td:nth-child({number})").all_text_contents()

    page.wait_for_selector("#plot .legendtext")
    assert page.locator("#plot .legendtext").all_text_contents()[-1] == f"{NASTY} · net: seed=2"
    pmi = texsel.sql("SELECT pmi FROM layer_stats ORDER BY pmi DESC")["pmi"]
    for _ in range(2):
        page.get_by_role("button", name="pmi", exact=False).first.click()
    assert column(3) == [f"{each:.3f}" for each in pmi]

    page.get_by_label("net: seed=0").first.uncheck()
    page.get_by_label("act1").uncheck()
    assert column(2) == ["layer2"] * 2 and page.locator("#plot .scatterlayer .trace").count() == 2
    page.select_option("#y", "lifetime")
    assert page.text_content("#plot .ytitle") == "lifetime"

    shown = page.get_attribute("#pictures img >> nth=1", "src")
    page.select_option("#family", label="gravel")
    assert page.get_attribute("#pictures img >> nth=1", "src") != shown
    assert (
        page.locator("#pictures img").evaluate_all("all => all.map(e => e.naturalWidth)")
        == [32] * 3
    )

    page.locator("#numbers tr", has_text="seed=2").get_by_role("button").first.click()
    weights = texsel.why(NASTY)["Weights"][0]["weights_sha256"]
    assert weights in page.inner_text("dialog")
    assert weights in cli(*shlex.split(page.inner_text("dialog pre"))[1:])
    page.get_by_role("button", name="Close").click()

    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
    assert not events
