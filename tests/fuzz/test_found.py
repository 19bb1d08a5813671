"""Faults that long runs found, which the short run is unlikely to meet again."""

import io
import json
import struct
import tarfile
import time
import zipfile

import pytest

from benchmark_ops.datasets import sources
from benchmark_ops.datasets.files import file_task, unpack
from benchmark_ops.datasets.layouts import tfrecord
from benchmark_ops.datasets.staged import stage_once
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.kinds.python.readings import from_reports, from_returned
from benchmark_ops.kinds.python.reports import read_reports
from benchmark_ops.records import Options
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.schema.datasets import DatasetSource
from benchmark_ops.suite.loading import check_suite, find_suite
from benchmark_ops.suite.selection import select
from tests.datasets.imagenet import write_archives
from tests.fuzz import samples
from tests.fuzz.test_parsers import old_results


def test_a_number_can_be_set_in_place_of_a_sweep():
    options = Options(only=("model",), overrides={"batch_size": "8"})
    [case] = select(check_suite(samples.KINDS, str), options, "").cases
    assert case.params["batch_size"] == 8


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"json_output": ["(?V0)(?V1)a"]}, "bad pattern"),
        ({"json_output": [r"\R{100001}"]}, "limit of 100,000"),
        ({"params": {"a": ["\udcff"]}}, "surrogates"),
        ({"params": {"a": "x" * 70_000}, "matrix": {"n": list(range(1000))}}, "64 MiB"),
    ],
)
def test_suites(keys, cause):
    with pytest.raises(BadInput, match=cause):
        check_suite({"name": "a", "benchmarks": [{"name": "a", "command": "a"} | keys]}, str)


def test_the_home_of_no_user_is_a_missing_file(tmp_path):
    with pytest.raises(BadInput, match="no such suite file"):
        find_suite("~no-such-user/suite.yaml")
    with pytest.raises((BadInput, OSError), match="no-such-user"):
        stage_once(tmp_path, file_task(DatasetSource(url="~no-such-user/a"), tmp_path))


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("system_info", {"accelerator_count": 2**63}, "row 2: system_info.accelerator_count: "),
        ("system_info", {"logical_cpu_count": 1, "cpu_model": "\ud800"}, "Unicode"),
        ("benchmark_result", {"name": "a.B.c"}, "row 2: benchmark_result: `succeeded` is missing"),
        ("benchmark_info", "{cut", "row 2: benchmark_info: "),
    ],
)
def test_perfzeros_faults_have_a_place(tmp_path, monkeypatch, part, value, cause):
    monkeypatch.chdir(tmp_path)
    sound, file = samples.OLD_RESULTS["perfzero"], tmp_path / "old.json"
    file.write_text(json.dumps([sound, sound | {part: value}]))
    with pytest.raises(BadInput, match=cause):
        old_results(file.read_bytes())


@pytest.mark.parametrize(
    "content",
    [samples.REPORT[:-3], samples.REPORT.replace(b"note", b"n\xffte"), b"\x0a\x00"],
    ids=["cut", "not UTF-8", "nameless"],
)
def test_a_damaged_report_is_its_cases_failure(content):
    with pytest.raises(CaseFailed, match="report_benchmark"):
        read_reports(content)


def test_a_value_that_is_a_dict():
    with pytest.raises(CaseFailed, match="'a': `value` should be a number"):
        from_returned({"a": {"value": {}}}, {})


def test_one_name_reported_in_each_step_of_a_loop():
    started = time.process_time()
    with pytest.raises(CaseFailed, match="10,000 metrics"):
        from_reports([{"name": "a.b", "metrics": [{"name": "loss", "value": 1.0}] * 10_001}], "b")
    assert time.process_time() - started < 20  # not the cube of their number


@pytest.mark.parametrize(
    ("kind", "size"), [(tarfile.REGTYPE, -(2**80)), (tarfile.GNUTYPE_LONGNAME, 2**80)]
)
def test_a_tar_header_with_an_impossible_size(tmp_path, kind, size):
    member = tarfile.TarInfo("n01_1.JPEG")
    member.type, member.size = kind, size
    (tmp_path / "a.tar").write_bytes(member.tobuf(tarfile.GNU_FORMAT) + bytes(2048))
    with pytest.raises(StepFailed, match=r"a\.tar"):
        sources.catalog_of(tmp_path / "a.tar", "train")


def test_a_devkit_is_checked_to_its_end(tmp_path):
    devkit = write_archives(tmp_path) / sources.DEVKIT
    devkit.write_bytes(devkit.read_bytes()[:-8] + bytes(8))
    with pytest.raises(StepFailed, match="CRC"):
        sources.catalog_of(tmp_path, "val")


def test_a_record_longer_than_any_file(tmp_path):
    length = struct.pack("<Q", 2**64 - 1)
    (tmp_path / "train-0-of-1").write_bytes(length + tfrecord._masked_crc(length))
    with pytest.raises(StepFailed, match="truncated"):
        tfrecord.adopt(tmp_path)


def test_a_zip_file_with_a_password(tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a", "text")
        archive.infolist()[0].flag_bits |= 1
    (tmp_path / "a.zip").write_bytes(content.getvalue())
    with pytest.raises(StepFailed, match="password"):
        unpack(tmp_path / "a.zip", tmp_path / "out")
