from benchmark_ops.report.query_results import print_table
from benchmark_ops.storage import sql
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.parquet import write_tables
from benchmark_ops.storage.warehouse import open_warehouse
from tests.report.judged import case, summary


def test_a_trend_shows_the_software_s_curve_only_for_a_series_that_has_one(tmp_path, capsys):
    store = FolderStore(tmp_path)
    for days_ago, value, software in [(2, 100, 100), (1, 150, 100), (0, 110, 110)]:
        write_tables(store, summary(days_ago, case("a", value, software_value=software), case("b")))
    print_table(open_warehouse(store).query(sql.build_query("trend", {})), "trend", "")
    with_curve, without = capsys.readouterr().out.split("demo: b")
    lines = with_curve.strip().splitlines()
    assert lines[0] == "demo: a [torch] time  ▁█▂  software ▁▁█"
    assert lines[-2].split()[2:] == ["150.0", "ms", "+50.0%", "night-1", "100.0", "ms"]
    assert "software" not in without
