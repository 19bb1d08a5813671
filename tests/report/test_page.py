"""The page in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from benchmark_ops.records import Metric
from benchmark_ops.report.page.document import build_report
from benchmark_ops.storage.parquet import write_tables
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import FolderStore
from tests.history import night, result
from tests.project import command
from tests.report.season import HOSTILE, write_season

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    folder = tmp_path_factory.mktemp("season")
    write_season(store := FolderStore(folder), nights=35)
    (folder / "report.html").write_text(build_report(store))
    return (folder / "report.html").as_uri()


@pytest.fixture
def page(browser):
    """Any console error, and any request for more than the file itself, fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda it: it.url.startswith(("file:", "blob:")) or faults.append(it.url))
    yield page
    expect(page.locator("main[aria-busy]")).to_have_count(0)
    page.close()
    assert faults == []


def test_one_click_from_the_verdict_says_why(page, season):
    page.goto(season)
    expect(page.locator("h1")).to_have_text("✖ 1 regression and 2 failing cases (1 new).")
    expect(page.locator(".finding")).to_contain_text("2 more changes with the same cause")
    expect(page.locator("main")).to_contain_text("CUDA out of memory")
    page.locator(".finding h3 a").click()
    expect(page.locator(".tiles")).to_contain_text("\u221212.0% worse")
    expect(page.get_by_role("row", name="nvidia-cudnn")).to_contain_text("9.199.20")
    expect(page.get_by_role("row", name="sm90_xmma")).to_contain_text("+5.45 ms")
    expect(page.locator(".chart svg")).to_have_count(2)


def test_from_the_grid_to_a_series_to_a_point_s_run_by_a_link_that_can_be_shared(page, season):
    page.goto(season)
    page.get_by_role("link", name="Trends").click()
    expect(page.locator(".tile")).to_have_count(27)
    page.get_by_label("Framework").select_option("pytorch")
    expect(page.locator(".tile")).to_have_count(14)
    page.get_by_label("Search").press_sequentially("ROBERTA", delay=20)
    expect(page.locator(".tile")).to_have_count(1)
    page.reload()
    expect(page.locator(".tile")).to_have_count(1)
    page.locator(".tile").press("Enter")
    expect(page.locator(".chart")).to_contain_text("\u22127.0%")
    page.locator(".chart .mark-symbol").first.locator("path").last.click()
    expect(page.locator(".chart svg")).to_have_count(6)
    assert "run=night-0" in page.url
    expect(page.locator("main")).to_contain_text("warm-up, left out")


def test_side_by_side_and_two_runs(page, season):
    page.goto(f"{season}#view=side")
    expect(page.get_by_role("heading", name="By batch size")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text("batch_size=256 · precision=bf16")
    page.get_by_label("Model").select_option("storage")
    expect(page.locator("main")).to_contain_text("Dashed: the ideal")
    expect(page.get_by_role("heading", name="Cold against warm")).to_be_visible()
    page.get_by_role("button", name="Theme").click()
    page.get_by_role("link", name="Two runs").click()
    expect(page.locator("tbody tr").first).to_contain_text("worse")
    page.goto(f"{season}#view=case&id=gone")
    expect(page.locator("h1")).to_have_text("That is not in this report")


def test_names_params_causes_and_logs_stay_text(page, season):
    page.goto(season)
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator("h1")).to_contain_text(HOSTILE)
    expect(page.locator("pre")).to_have_text(f"[trial 1]\n{HOSTILE}")
    page.goto(f"{season}#view=trends&q=onerror")
    page.locator(".tile").click()
    page.locator(".chart .mark-symbol").last.locator("path").last.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0


def test_numbers_survive_packing_whatever_their_size(page, tmp_path):
    values = {"tiny": 1.234e-60, "huge": 9.876e60, "negative": -12.34, "plain": 1234.6}
    wide = {"throughput": Metric(value=217.03, low=0, high=616.04, unit="samples/s")}
    results = [result(name, value) for name, value in values.items()]
    summary = night(0, *results, result("wide", 1, metrics=wide))
    Run(store := FolderStore(tmp_path), "demo", summary.run_id).summaries().add(summary)
    write_tables(store, summary)
    (tmp_path / "report.html").write_text(build_report(store))
    page.goto((tmp_path / "report.html").as_uri())
    texts = ["1.234e\u221260", "9.876e+60", "\u221212.34", "1,235", "217.0"]
    expect(page.locator("td:nth-child(3)")).to_have_text([f"{it} samples/s" for it in texts])
    expect(page.locator("td").last).to_have_text("0 to 616.0")


def test_no_run_and_a_first_run_look_intended(page, project):
    project.call("report")
    page.goto((project.root / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("No runs yet")
    project.write(command("a", "echo hello"))
    project.run()
    project.call("report")
    page.reload()
    expect(page.locator("h1")).to_contain_text("1 case was measured. Verdicts begin once")
    for name in ("Trends", "a", "UTC", "Side by side", "Two runs"):
        before = page.locator("main").inner_text()
        page.get_by_role("link", name=re.compile(rf"(^|\s){name}\b")).first.click()
        expect(page.locator("main")).not_to_have_text(before, use_inner_text=True)
        expect(page.locator("main")).not_to_contain_text(
            re.compile("undefined|NaN|null|not in this")
        )
