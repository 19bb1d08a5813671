import io
import json

import numpy as np
import pytest

from benchmark_ops.cli.detect import detect
from benchmark_ops.compat import series_file
from benchmark_ops.errors import BadInput

STEP = json.dumps({"id": "é", "values": [1] * 10 + [None] + [2.5] * 10, "changes": [3]})
FOUND = {"id": "é", "changes": [11]}


def test_the_command_prints_a_line_for_each_series(project, tmp_path):
    file = tmp_path / "series.jsonl"
    file.write_text(f'{STEP}\n{{"id": 7, "values": []}}')
    lines = project.call("detect", str(file)).stdout.splitlines()
    assert list(map(json.loads, lines)) == [FOUND, {"id": 7, "changes": []}]


def test_standard_input_as_windows_writes_it(monkeypatch, capsys):
    data = f"{STEP}\r\n\r\n  \r\n".encode("utf-8-sig")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    detect("-")
    assert json.loads(capsys.readouterr().out) == FOUND


def test_nan_is_a_gap_too(tmp_path):
    file = tmp_path / "series.jsonl"
    file.write_text('{"id": "a", "values": [1, NaN, null]}')
    assert np.isnan(series_file.read_series(str(file))["a"]).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"id,values", "not JSON"),
        (b"[1, 2]", "not an object"),
        (b'{"values": []}', 'no "id"'),
        (b'{"id": "b"}', 'no "values"'),
        (b'{"id": null, "values": []}', '"id" must be text or a whole number, not null'),
        (b'{"id": "b", "values": 1}', '"values" must be a list'),
        (b'{"id": "b", "values": [1, "1,5"]}', 'values[1] must be a number or null, not "1,5"'),
        (b'{"id": "b", "values": [true]}', "values[0] must be a number"),
        (b'{"id": "b", "values": [1e999]}', "values[0] is infinite"),
        (b'{"id": "\xe9", "values": []}', "not UTF-8"),
        (STEP.encode(), "on an earlier line too"),
        (b'{"id": "b", "values": [' + b"1," * 30 + b"1]}", "31 values; a series can have 30"),
        (b" " * 1001, "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_the_file_line_and_cause(tmp_path, capsys, monkeypatch, line, cause):
    monkeypatch.setattr(series_file, "MOST_SERIES_POINTS", 30)
    monkeypatch.setattr(series_file, "MOST_LINE_BYTES", 1000)
    file = tmp_path / "series.jsonl"
    file.write_bytes(STEP.encode() + b"\n\n" + line)
    with pytest.raises(BadInput) as error:
        detect(str(file))
    assert str(error.value).startswith(f"{file}, line 3: ")
    assert cause in str(error.value)
    assert not capsys.readouterr().out


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.jsonl: cannot read it"):
        detect(str(tmp_path / "absent.jsonl"))
