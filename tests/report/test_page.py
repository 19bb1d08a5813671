"""The page in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from benchmark_ops.records import Change, Metric
from benchmark_ops.report.page.document import build_report
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.parquet import write_tables
from benchmark_ops.storage.rows import series_of
from benchmark_ops.storage.runs import Run
from tests.history import night, result
from tests.project import command
from tests.report import judged
from tests.report.season import HOSTILE
from tests.storage.test_stored_versions import unpack

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]


def report_of(folder, *summaries):
    store = FolderStore(folder)
    for summary in summaries:
        Run(store, "demo", summary.run_id).summaries().add(summary)
        write_tables(store, summary)
    (folder / "report.html").write_text(build_report(store))
    return (folder / "report.html").as_uri()


def timed(value, unit, environment="torch", **others):
    time = Metric(value=value, unit=unit, better="lower", role="primary", is_positive=True)
    return result("a", 1, environment, metrics={**others, "time": time})


def test_one_click_from_the_verdict_says_why(page, season):
    page.goto(season)
    expect(page.locator("h1")).to_have_text(
        "✖ 1 regression and 2 failing cases (1 new). 1 earlier regression is still open."
    )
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
    page.locator(".chart [aria-roledescription=circle]").last.click()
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
    page.goto(report_of(tmp_path, night(0, *results, result("wide", 1, metrics=wide))))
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
    expect(page.locator("h1")).to_contain_text("1 case was measured. Verdicts begin with the next")
    for name in ("Trends", "a", "UTC", "Side by side", "Two runs"):
        before = page.locator("main").inner_text()
        page.get_by_role("link", name=re.compile(rf"(^|\s){name}\b")).first.click()
        expect(page.locator("main")).not_to_have_text(before, use_inner_text=True)
        expect(page.locator("main")).not_to_contain_text(
            re.compile("undefined|NaN|null|not in this")
        )


def test_a_history_and_its_changes_are_in_the_latest_unit(page, tmp_path):
    slower = night(1, timed(1800, "us"))
    series = series_of("demo", slower.results[0], "time")
    change = Change(
        **slower.results[0].model_dump(include={"benchmark", "environment", "params"}),
        **{"id": "c", "finding": "f", "verdict": "regression", "case_id": slower.results[0].id},
        **{"found_in": "night-1", "last_good_run": "night-2", "first_bad_run": "night-1"},
        **{"series": series, "metric": "time", "unit": "us", "better": "lower"},
        **{"before": 900, "after": 1800, "ratio": 2, "repeats": [1800], "pairs": [(900, 1800)]},
        first_bad_started=slower.started,
    )
    report = report_of(
        tmp_path,
        night(4, timed(77, "cycles")),
        night(3, timed(0, "us")),
        night(2, timed(900, "us")),
        slower.model_copy(update={"changes": (change,)}),
        night(0, timed(1.8, "ms")),
    )
    page.goto(f"{report}#view=series&id={series}")
    values = page.locator("table").last.locator("td:nth-child(2)")
    expect(values).to_have_text(["1.800 ms", "1.800 ms", "0.9000 ms", "0 ms"])
    expect(page.locator(".chart .mark-symbol").first.locator("path")).to_have_count(3)
    page.get_by_label("Metric").select_option(label="time (cycles)")
    expect(values).to_have_text(["77 cycles"])
    page.goto(f"{report}#view=change&id=c")
    expect(page.locator(".tiles b")).to_have_text(["+100.0% worse", "0.9000 ms", "1.800 ms"])
    page.goto(f"{report}#view=runs&a=night-2&b=night-0")
    expect(page.locator("td").last).to_have_text("+100.0% worse")


def test_the_role_and_the_smallest_change_decide_what_is_judged(page, tmp_path):
    def case(time, others):
        return timed(
            time,
            "ms",
            restated=Metric(value=others, better="lower", role="informational"),
            memory=Metric(value=others, better="lower", role="secondary", smallest_amount=500),
            noisy=Metric(value=others, low=50, high=250, better="lower"),
            errors=Metric(value=others, better="lower"),
        )

    report = report_of(tmp_path, night(1, case(100, 100)), night(0, case(110, 200)))
    page.goto(report)
    expect(page.locator("td:nth-child(2)")).to_have_text(["time", "errors"])
    page.goto(f"{report}#view=trends")
    expect(page.locator(".tile")).to_contain_text(["time, lower"])
    page.goto(f"{report}#view=runs")
    expect(page.locator("td:nth-child(2)")).to_have_text(["errors", "time", "memory", "noisy"])
    differences = ["+100.0% worse", "+10.0% worse", "+100.0%", "+100.0%"]
    expect(page.locator("td:nth-child(5)")).to_have_text(differences)


def test_latency_is_drawn_against_throughput_in_the_order_of_the_load(page, tmp_path):
    def loaded(rate, latency, throughput):
        metrics = {
            "latency": Metric(value=latency, unit="s", better="lower"),
            "throughput": Metric(value=throughput, unit="tokens/s", role="informational"),
        }
        return result("chat", 1, metrics=metrics).model_copy(
            update={"params": {"rate": rate}, "id": f"chat-{rate}"}
        )

    loads = loaded(16, 9, 250), loaded(1, 1, 30), loaded(8, 2, 260)
    page.goto(f"{report_of(tmp_path, night(0, *loads))}#view=side")
    line = page.locator(".card", has_text="Latency against throughput").locator(".mark-line path")
    corners = re.findall(r"[ML]([\d.]+),([\d.]+)", line.get_attribute("d"))
    (x1, y1), (x8, y8), (x16, y16) = (map(float, corner) for corner in corners)
    assert x1 < x16 < x8
    assert y1 > y8 > y16


def test_side_by_side_converts_and_ties(page, tmp_path):
    sides = [timed(1.8, "ms", "a"), timed(900, "us", "b"), timed(0.91, "ms", "c")]
    report = report_of(tmp_path, night(0, *sides, timed(0.1, "cycles", "d")))
    page.goto(f"{report}#view=side")
    expect(page.locator("td:nth-child(3)")).to_have_text(["0.9000 ms", "0.9100 ms", "1.800 ms"])
    expect(page.locator("td:nth-child(5)")).to_have_text(["", "tied", "+100.0% worse"])


def test_the_software_s_curve_is_beside_the_measured_one_in_the_latest_unit(page, tmp_path):
    last = judged.case("a", 1.5, software_value=0.99)
    report = report_of(
        tmp_path,
        night(3, timed(880, "us")),
        judged.summary(2, judged.case("a", 950, "us", software_value=900)),
        judged.summary(1, judged.case("a", 1.4, software_value=0.9)),
        judged.summary(0, last, judged.case("b")),
    )
    page.goto(f"{report}#view=trends")
    expect(page.locator(".tile")).to_have_count(2)
    expect(page.locator(".spark .software")).to_have_count(1)
    page.goto(f"{report}#view=series&id={series_of('demo', last, 'time')}")
    software = ["0.9900 ms", "0.9000 ms", "0.9000 ms", "\N{EN DASH}"]
    expect(page.locator("td:nth-child(4)")).to_have_text(software)
    expect(page.locator(".legend b")).to_have_text(["● Measured", "■ Software"])
    squares = page.locator(".chart .mark-symbol").first.locator("path")
    expect(squares).to_have_count(3)
    squares.last.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(re.compile("1.500 ms.*0.9900 ms"))
    page.goto(f"{report}#view=series&id={series_of('demo', judged.case('b'), 'time')}")
    expect(page.locator(".chart .mark-line")).to_have_count(1)
    expect(page.locator("main")).not_to_contain_text("Software")


def test_coarse_series_are_counted_and_named_and_a_case_says_how_it_was_judged(page, tmp_path):
    quiet = judged.case("quiet", method="history", resolution=0.012)
    report = report_of(
        tmp_path,
        judged.summary(1, quiet, judged.coarse("noisy", 0.12)),
        judged.summary(0, quiet, judged.coarse("noisy", 0.4), judged.first("new")),
    )
    page.goto(report)
    caveat = "1 series could hide a change of up to 40%, and 1 series was not judged."
    expect(page.locator("h1")).to_have_text(f"◆ Nothing got worse in 1 of 3 series. {caveat}")
    expect(page.locator(".tiles")).to_contain_text("Judged as finely as asked1 of 3 series")
    expect(page.locator("table").first.locator("td")).to_contain_text(["noisy", "new"])
    by_pairs = "By pairs with the reference build:"
    for name, how in {
        "quiet": "By its history: a change of 1.2% or more could be seen",
        "noisy": f"{by_pairs} only a change of 40% or more could be seen, since {judged.NOISY}",
        "new": f"Not judged, since {judged.FIRST}",
    }.items():
        page.goto(f"{report}#view=case&id={judged.case(name).id}")
        expect(page.locator("td").last).to_have_text(how)
    page.goto(f"{report}#view=night&run=night-1")
    caveat = "1 series could hide a change of up to 12%."
    expect(page.locator("h1")).to_have_text(f"◆ No change was reported. {caveat}")
    page.get_by_role("link", name="noisy").click()
    expect(page.locator("td").last).to_have_text(
        f"{by_pairs} a change of 12% or more could be seen"
    )


def test_a_first_run_lists_no_coarse_series(page, tmp_path):
    page.goto(report_of(tmp_path, judged.summary(0, judged.first("a"), judged.first("b"))))
    headline = "✔ 2 cases were measured. Verdicts begin with the next run."
    expect(page.locator("h1")).to_have_text(headline)
    expect(page.locator("main")).not_to_contain_text("judged", ignore_case=True)


def test_new_series_and_the_machine_are_not_shown_as_bad_news(page, tmp_path):
    earlier = judged.summary(1, judged.case("a", software_value=100))
    results = [judged.case("a", 120, software_value=100), judged.case("b")]
    changes = [judged.change("machine", results[0]), judged.change("new_series", results[1])]
    page.goto(report_of(tmp_path, earlier, judged.summary(0, *results, changes=changes)))
    found = "1 shift of the machine and 1 case with new series"
    expect(page.locator("h1")).to_have_text(f"◆ No regression was found: {found}.")
    expect(page.locator(".finding")).to_contain_text(["neither a regression", "+ New series"])
    expect(page.locator(".bad")).to_have_count(0)
    expect(page.locator("td:nth-child(5)").first).to_have_text("+20.0%")
    page.locator(".finding h3 a").last.click()
    expect(page.locator("h1")).to_have_text("b torch")
    expect(page.locator("main")).to_contain_text("It ran on an H200")


def test_a_creep_added_up_against_the_reference_build(page, tmp_path):
    slower = judged.case("a", 120)
    creep = judged.change("regression", slower, shape="drift")
    nights = [judged.summary(1, judged.case("a")), judged.summary(0, slower, changes=[creep])]
    page.goto(report_of(tmp_path, *nights))
    expect(page.locator(".finding")).to_contain_text("compared with the reference build")
    page.locator(".finding h3 a").click()
    expect(page.locator("dt")).to_contain_text(["Added up since", "Told in"])
    expect(page.locator(".chart").last).to_contain_text("Reference build")


def test_a_store_of_0_2_0_shows_without_judgements(page, project):
    document = build_report(unpack(project, "0.2.0"))
    assert "/judgements-0" not in document
    (project.root / "report.html").write_text(document)
    page.goto((project.root / "report.html").as_uri())
    expect(page.locator(".tiles")).to_contain_text("Tested against history")
    page.get_by_role("link", name="Its trend").click()
    expect(page.locator(".chart .mark-line")).to_have_count(1)
    page.get_by_role("link", name="UTC").last.click()
    expect(page.locator("th")).to_have_text(["Metric", "Value", "95% interval", "Better"])
