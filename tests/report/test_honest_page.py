"""The page never says more, or less, than the data does. In real Chromium."""

import re
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from benchmark_ops.airflow.routes import trends_app
from benchmark_ops.pipeline.triage import Triage
from benchmark_ops.records import Metric
from benchmark_ops.report.page.document import build_report
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.order import Begun, RunOrder, run_name
from tests.airflow.test_routes import Visitor
from tests.history import night, result
from tests.report import judged
from tests.report.test_page import report_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]


def rebuilt(folder, **options):
    file = folder / "rebuilt.html"
    file.write_text(build_report(FolderStore(folder), **options))
    return file.as_uri()


def two_metrics(throughput, latency):
    metrics = {
        "throughput": Metric(value=throughput, better="higher", role="primary"),
        "latency": Metric(value=latency, unit="s", better="lower", smallest_share=0.03),
    }
    return result("a", 1, metrics=metrics)


def regressed(folder, *later, **change):
    """Return a report whose night-0 found a regression, and which has these runs after it."""
    bad = judged.case("a", 120)
    found = judged.summary(0, bad, changes=[judged.change("regression", bad, **change)])
    return report_of(folder, judged.summary(1, judged.case("a")), found, *later)


def test_every_metric_that_moved_is_shown_though_its_case_has_since_failed(page, tmp_path):
    nights = night(2, two_metrics(1000, 1)), night(1, two_metrics(1003, 1.998))
    report = report_of(tmp_path, *nights, night(0, result("a", None)))
    page.goto(f"{report}#view=runs&a=night-2&b=night-1")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("latency.*99.8% worse"))
    page.goto(f"{report}#view=night&run=night-1")
    expect(page.locator("td:nth-child(2)")).to_have_text(["throughput", "latency"])


def test_a_night_that_was_killed_is_named(page, tmp_path):
    report_of(tmp_path, judged.summary(2, judged.case("a")), judged.summary(1, judged.case("a")))
    now = datetime.now(UTC)
    begun = Begun(run_id="killed", started=now, ad_hoc=False, suite_file="/my suite.yaml")
    RunOrder(FolderStore(tmp_path), "demo").take_place(run_name("demo", "killed", now), begun)
    page.goto(rebuilt(tmp_path))
    expect(page.locator("h1")).to_contain_text(re.compile("^◆ The run of .* has not finished"))
    resuming = f"benchmark-ops run '/my suite.yaml' --run-id killed --store {tmp_path}"
    expect(page.locator("code")).to_have_text(resuming)


def test_open_regressions_stay_in_the_headline_after_a_partial_run(page, tmp_path):
    regressed(tmp_path, judged.summary(-1, judged.case("b"), is_partial=True))
    for runs in (400, 1):
        page.goto("about:blank")
        page.goto(rebuilt(tmp_path, runs=runs))
        headline = "✖ 1 earlier regression is still open. In a partial run of 1 case: Nothing"
        expect(page.locator("h1")).to_contain_text(headline)
        expect(page.get_by_role("heading", name="Still open", exact=True)).to_be_visible()


def test_a_click_on_a_trend_opens_the_nearest_night(page, tmp_path):
    report = report_of(tmp_path, *(night(ago, result("a", 100)) for ago in range(5)))
    page.goto(f"{report}#view=trends")
    page.locator(".tile").click()
    line = page.locator(".mark-line path").first.bounding_box()
    page.mouse.click(line["x"] + 0.7 * line["width"], line["y"] + line["height"] / 2)
    expect(page).to_have_url(re.compile("view=case.*run=night-1$"))


def test_side_by_side_leaves_nothing_out(page, tmp_path):
    def scaled(environment, hosts, value):
        return result("net", value, environment, {"hosts": hosts}, model="net")

    cases = [scaled(f"e{n}", hosts, 10 * hosts) for n in range(8) for hosts in (1, 2)]
    cases += [scaled("late", 1, None), scaled("late", 2, 20), scaled("late", 4, 30)]
    page.goto(f"{report_of(tmp_path, night(0, *cases))}#view=side")
    expect(page.locator(".legend > span")).to_have_count(9)
    expect(page.locator("main")).to_contain_text("the ideal, from hosts=2 for late")
    expect(page.get_by_role("row", name="late · hosts=1")).to_contain_text("crashed")


def test_cold_is_set_against_warm_also_if_each_has_its_own_data(page, tmp_path):
    cold = result("net", 50, params={"cache": "cold", "data": "large"})
    warm = result("net", 100, params={"cache": "warm", "data": "small"})
    page.goto(f"{report_of(tmp_path, night(0, cold, warm))}#view=side")
    row = page.get_by_role("row", name="cold on large, warm on small")
    expect(row).to_contain_text("\u221250.0% worse")


def test_a_negative_metrics_change_and_interval_have_one_sign(page, tmp_path):
    numbers = {"before": -100, "after": -130, "ratio": 1.3, "low": 1.29, "high": 1.31}
    report = regressed(tmp_path, better="higher", **numbers)
    page.goto(f"{report}#view=change&id=regression-a")
    expect(page.locator(".tiles")).to_contain_text(
        "\u221230.0% worse95% interval \u221231.0% to \u221229.0%"
    )


def test_what_was_decided_or_quarantined_does_not_look_live(page, tmp_path):
    bad, aside = judged.case("a", 120), result("b", None, quarantine="ana: flaky")
    found = judged.summary(0, bad, aside, changes=[judged.change("regression", bad)])
    report_of(tmp_path, judged.summary(1, judged.case("a")), found)
    triage = Triage(FolderStore(tmp_path), "demo", "ada")
    triage.accept(triage.open_changes([]), "worth <b>it</b>")
    triage.note("night-0", "new driver")
    id = triage.exclude("night-1", "cold room")
    page.goto(rebuilt(tmp_path))
    headline = "✔ Accepted: 1 regression. In quarantine: 1 failing case."
    expect(page.locator("h1")).to_have_text(headline)
    expect(page.locator("main")).to_contain_text("new driver")
    expect(page.locator("main .bad")).to_have_count(0)
    page.locator(".finding h3 a").click()
    expect(page.get_by_role("row", name="Accepted")).to_contain_text("worth <b>it</b>ada")
    page.get_by_role("link", name="Decisions").click()
    undoing = f"benchmark-ops undo demo {id} --store {tmp_path}"
    expect(page.get_by_role("row", name="cold room")).to_contain_text(undoing)


def test_the_buttons_of_a_served_page_decide_and_undo(browser, tmp_path):
    regressed(tmp_path)
    app = trends_app(FolderStore(tmp_path), Visitor, "/login")
    client, page = TestClient(app, headers={"user": "ada"}), browser.new_page()

    def serve(route, it):
        answer = client.request(it.method, it.url, content=it.post_data, headers=it.headers)
        kind = answer.headers["Content-Type"]
        route.fulfill(status=answer.status_code, body=answer.content, content_type=kind)

    page.route("**", serve)
    page.goto("http://127.0.0.1/#view=change&id=regression-a")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_have_text("It was not stored: a reason cannot be empty.")
    page.get_by_label("Reason").fill("a backup ran")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".badge").first).to_have_text("Regression, dismissed")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("main")).to_contain_text("Undone by ada")
    page.get_by_role("button", name="Accept").click()
    expect(page.locator(".badge").first).to_have_text("Regression, accepted")
    page.close()


def test_nothing_is_off_the_screen_or_overprinted_on_a_phone(page, season):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(season)
    page.locator(".finding h3 a").click()
    card = page.locator(".card", has_text="The confirming measurements")
    labels = card.locator(".role-axis-label").first.locator("text")
    expect(labels).to_have_count(4)
    boxes = [label.bounding_box() for label in labels.all()]
    assert all(a["x"] + a["width"] <= b["x"] for a, b in pairwise(boxes))
    for view in ("night", "side", "runs"):
        page.goto(f"{season}#view={view}")
        expect(page.locator("[aria-current=page]")).to_have_attribute("href", re.compile(view))
        expect(page.locator("main[aria-busy]")).to_have_count(0)
        edges = page.locator("td, .legend > *, nav a").evaluate_all(
            "all => all.map(it => it.getBoundingClientRect().right)"
        )
        assert max(edges) <= 390


def test_search_knows_frameworks_metrics_and_whole_params(page, tmp_path):
    cases = [
        two_metrics(1, 1).model_copy(update={"id": f"{size}", "params": {"batch_size": size}})
        for size in (1, 16)
    ]
    cases.append(result("b", 1, "e", framework="pytorch"))
    report = report_of(tmp_path, night(0, *cases))
    page.goto(f"{report}#view=trends")
    for words, count in (("pytorch", 1), ("latency", 2), ("batch_size=1", 1), ("batch_size=", 2)):
        page.get_by_label("Search").fill(words)
        expect(page.locator(".tile")).to_have_count(count)


def test_back_keeps_what_was_shown_and_two_runs_names_its_runs(page, tmp_path):
    cases = [result(f"case {number}", 1) for number in range(30)]
    page.goto(report_of(tmp_path, night(1, *cases), night(0, *cases)))
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("link", name="case 29").click()
    expect(page.locator("h1")).to_contain_text("case 29")
    page.go_back()
    expect(page.get_by_role("link", name="case 28")).to_be_in_viewport()
    page.get_by_role("link", name="Two runs").click()
    expect(page).to_have_url(re.compile("a=night-1&b=night-0"))
