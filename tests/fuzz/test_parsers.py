"""Damaged input gives a message, or something that the store can hold: never a traceback.

Only parsing and planning happen here. For a long run, set FUZZ_EXAMPLES to a few thousand.
"""

import gzip
import io
import json
import logging
import os
import tarfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from benchmark_ops.compat.aws import flags as aws
from benchmark_ops.compat.benchmarker import flags as benchmarker
from benchmark_ops.compat.importing import entries, files
from benchmark_ops.compat.importing.joining import Joiner
from benchmark_ops.compat.p3.batch import read_tests
from benchmark_ops.compat.p3.driver import Driver
from benchmark_ops.compat.perfzero import flags as perfzero
from benchmark_ops.compat.perfzero.destinations import Destinations
from benchmark_ops.compat.perfzero.downloads import downloads_in
from benchmark_ops.compat.perfzero.old_results import metrics_of
from benchmark_ops.compat.series_file import read_series
from benchmark_ops.datasets import images, sources
from benchmark_ops.datasets.layouts import LAYOUTS
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.kinds.command.logs import json_output as json_output
from benchmark_ops.kinds.command.logs.metrics import read_metrics
from benchmark_ops.kinds.python.readings import from_reports, from_returned
from benchmark_ops.kinds.python.reports import read_reports
from benchmark_ops.records import Capture, Options, Profile, Summary
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.traces import top_kernels
from benchmark_ops.schema.datasets import DatasetSource
from benchmark_ops.stats.change_points import change_points
from benchmark_ops.storage.parquet import arrow_schema
from benchmark_ops.storage.rows import rows_of
from benchmark_ops.storage.sql import build_query
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import check_suite, load_suite
from benchmark_ops.suite.selection import key_values, select
from benchmark_ops.worker.python.returns import metrics_in
from tests.datasets import imagenet
from tests.fuzz import samples
from tests.fuzz.mutations import binaries, documents, json_files, text_files, texts

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "40"))


class Parser(NamedTuple):
    parse: Any
    sample: Any
    damage: Any
    refusal: Any = BadInput


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else as_json(content))
    return Path(name)


def as_json(data):
    return json.dumps(data).encode()


def planned(suite, options=None):
    selection = select(suite, options or Options(), "suite")
    Suite.model_validate(json.loads(selection.suite.model_dump_json(exclude_unset=True)))
    return [case.model_dump_json() for case in selection.cases]


def suite_file(content):
    return planned(load_suite(saved("suite.yaml", content)))


def overrides(values):
    pairs = key_values([f"{key}={value}" for key, value in values.items()], "--set")
    return planned(Suite.model_validate(samples.KINDS), Options(overrides=pairs))


def log(content, metrics=samples.METRICS, patterns=(r"^(\{.*\})$",)):
    benchmark = {"name": "a", "command": "a", "metrics": metrics, "json_output": list(patterns)}
    [checked] = check_suite({"name": "a", "benchmarks": [benchmark]}, str).benchmarks
    rules = {name: rule for name, rule in checked.metrics.items() if rule.reads_output}
    readings = read_metrics(io.BytesIO(content), rules)
    values, missing = readings.values, readings.missing
    assert {*readings.rule_of.values(), *missing} == rules.keys()
    printed, _ = json_output.objects_in(checked.json_output, content)
    return json.dumps([values, missing, json_output.numbers_in(printed)], allow_nan=False)


def log_patterns(pattern):
    return log(samples.LOG.encode(), {"a": {"pattern": pattern}}, [pattern])


def planned_from(translation):
    return planned(check_suite(translation.suite, translation.where))


def aws_template(content):
    flags = aws.Flags("task", saved("template.cfg", content), epochs=1, dtype="float16")
    return planned_from(aws.to_suite(flags))


def p3_tests(content):
    return Driver(read_tests([], [str(saved("tests.json", content))]), 0, 0).dump()


def perfzero_flags(flag_and_text):
    given = samples.PERFZERO_FLAGS | dict([flag_and_text])
    given["benchmark_methods"] = [given["benchmark_methods"]]
    flags = perfzero.Flags(**given, python="python3", bigquery_project_name="a")
    plan = planned_from(perfzero.to_suite(flags))
    return Destinations(flags), downloads_in(flags), plan


def benchmarker_flags(flag_and_text):
    flags = benchmarker.Flags(**samples.BENCHMARKER_FLAGS | dict([flag_and_text]))
    return planned_from(benchmarker.to_suite(flags))


def one_flag_of(flags):
    # No argument can hold a NUL, and Python passes invalid bytes on as these surrogates.
    as_argument = str.maketrans({"\0": "", "\ud800": "\udcff"})
    damaged = {
        flag: texts(text).map(lambda text: text.translate(as_argument))
        for flag, text in flags.items()
    }
    return lambda _: st.one_of([st.tuples(st.just(flag), it) for flag, it in damaged.items()])


def old_results(content, name="old.json"):
    file = saved(name, content)
    results = files.read(file) or []
    names = Joiner({file: results}, None, None, None).names_in(file, results)
    found = entries.entries_of(file, results, names, entries.Given("2020-03-04"), None)
    for entry in found:
        run = {"run_id": "a", "suite": entry.suite, "started": entry.started, "revision": 1}
        summary = Summary(**run, ad_hoc=False, labels={}, results=(entry.result,))
        for table, rows in rows_of(summary).items():
            pyarrow.Table.from_pylist(rows, arrow_schema(table))
    return found


def series(content):
    return change_points(list(read_series(str(saved("series.jsonl", content))).values()))


def trace(content):
    capture = Capture(steps=1, kernel_categories=("op",))
    kernels = top_kernels(content if isinstance(content, bytes) else as_json(content), capture)
    return Profile(kernels=kernels).model_dump_json()


def returned(value):
    as_sent = json.dumps(
        metrics_in(value if isinstance(value, dict) else {"a": value}), ensure_ascii=False
    ).encode(errors="replace")
    return storable(from_returned(json.loads(as_sent), {}))


def report(content):
    reports = read_reports(content)
    return json.dumps(reports), storable(from_reports(reports, "benchmark_a"))


def storable(readings):
    metrics = metrics_of(readings).values()
    return json.dumps(readings.labels), [metric.model_dump_json() for metric in metrics]


def image(content):
    return images.prepared("a", content, DatasetSource(resize=0.5))


def archive(name, split):
    def catalog(content):
        saved(sources.ARCHIVES["val"], imagenet.tar_of({"val_1.JPEG": JPEG}))
        Path(sources.DEVKIT).unlink(missing_ok=True)
        found = sources.catalog_of(saved(name, content).parent, split)
        return [(found.describe(number), found.read(number)) for number in range(len(found))]

    return catalog


def devkit():
    rows = numpy.array([(1, "n01"), (2, "n02")], [("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(meta := io.BytesIO(), {"synsets": rows})
    undated = b"MATLAB 5.0".ljust(116) + meta.getvalue()[116:]
    parts = {"meta.mat": undated, "ILSVRC2012_validation_ground_truth.txt": b"2\n1\n"}
    return gzip.compress(imagenet.tar_of(parts), mtime=0)


def tars(sample):
    """With its headers' checksums made right again, or nearly all damage would stop there."""

    def mended(content):
        content = bytearray(content)
        for at in range(0, len(content) - 511, 512):
            if sample[at + 257 : at + 262] == b"ustar":
                checksum = tarfile.calc_chksums(content[at : at + 512])[0]
                content[at + 148 : at + 156] = b"%06o\0 " % checksum
        return bytes(content)

    return binaries(sample).map(mended)


def converted(layout, name):
    def adopt(content):
        return LAYOUTS[layout].adopt(saved(name, content).parent)

    def sample():
        example = images.Example("a" * 100 + ".jpg", "n01", 0, b"jpeg", (1, 1))
        LAYOUTS[layout].write(Path(), "train", [example], 1)
        return Path(name).read_bytes()

    return Parser(adopt, sample, tars if layout == "webdataset" else binaries, StepFailed)


JPEG, STAGING = imagenet.picture(0, 0), (BadInput, StepFailed)
TRAIN = imagenet.tar_of({"n01.tar": imagenet.tar_of({f"{'é' * 9}/n01_1.JPEG": b"jpeg"})})
PARSERS = {
    "yaml": Parser(suite_file, samples.YAML.encode(), lambda it: text_files(it.decode())),
    "suite": Parser(suite_file, samples.SURROUNDINGS, json_files),
    **{
        f"suite-{it['name']}": Parser(suite_file, samples.KINDS | {"benchmarks": [it]}, json_files)
        for it in samples.KINDS["benchmarks"]
    },
    "set": Parser(overrides, samples.OVERRIDES, documents),
    "log": Parser(log, samples.LOG.encode(), lambda it: text_files(it.decode()), ()),
    "log-patterns": Parser(log_patterns, r"(?i)^(?:a|[b-d]{1,2})*?(\{.*\})(?=\s)$", texts),
    "aws-template": Parser(
        aws_template, samples.AWS_TEMPLATE.encode(), lambda it: text_files(it.decode())
    ),
    "p3-tests": Parser(p3_tests, samples.P3_TESTS, json_files),
    "perfzero-flags": Parser(
        perfzero_flags, ("timeout", "1h"), one_flag_of(samples.PERFZERO_FLAGS)
    ),
    "benchmarker-flags": Parser(
        benchmarker_flags, ("gpus", ""), one_flag_of(samples.BENCHMARKER_FLAGS)
    ),
    **{
        f"import-{tool}": Parser(old_results, sample, json_files)
        for tool, sample in samples.OLD_RESULTS.items()
    },
    "import-markdown": Parser(
        lambda content: old_results(content, "old.md"),
        samples.OPPERF_MARKDOWN.encode(),
        lambda it: text_files(it.decode()),
    ),
    **{
        f"import-{name}": Parser(
            partial(old_results, name=name), text.encode(), lambda it: text_files(it.decode())
        )
        for name, text in samples.TEXT_RESULTS.items()
    },
    "detect": Parser(series, samples.SERIES, json_files),
    "trace": Parser(trace, samples.TRACE, json_files, ValueError),
    "returned": Parser(returned, samples.RETURNED, documents, CaseFailed),
    "report": Parser(report, samples.REPORT, binaries, CaseFailed),
    "sql": Parser(lambda text: build_query(text, {}), samples.SQL, texts),
    "jpeg": Parser(image, JPEG, binaries, StepFailed),
    "png": Parser(image, imagenet.picture(0, 0, "P", "PNG"), binaries, StepFailed),
    "train-archive": Parser(archive(sources.ARCHIVES["train"], "train"), TRAIN, tars, STAGING),
    "devkit": Parser(archive(sources.DEVKIT, "val"), devkit, binaries, STAGING),
    "tfrecord": converted("tfrecord", "train-00000-of-00001"),
    "recordio": converted("recordio", "train.rec"),
    "webdataset": converted("webdataset", "train-000000.tar"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PARSERS)
def test_only_clear_errors_come_out(name, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.ERROR)
    parse, sample, damage, refusal = PARSERS[name]
    sample = sample() if callable(sample) else sample
    assert parse(sample)

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(damage(sample))
    def fuzz(damaged):
        with suppress(refusal):
            parse(damaged)

    fuzz()
