"""A small valid input for each parser, with as many of its features as fit."""

import json
import struct

POD = {
    "node_selector": {"pool": "gpu"},
    "tolerations": [{"key": "gpu"}],
    "service_account": "bench",
    "volumes": {"data": {"mount_path": "/data", "read_only": True, "nfs": {"path": "/"}}},
    "secrets": {"TOKEN": "hub/token"},
    "deadline": "2h",
    "override": {"spec": {}},
}
METRICS = {
    "speed": {"pattern": r"speed (\S+)", "reduce": "p90", "skip": 1, "scale": 2, "unit": "x/s"},
    "span": {"pattern": r"end=(\d+)", "since": r"start=(\d+)", "ranks": "divide", "min": 0},
    "loss": {"json_key": "train.loss.0", "better": "lower", "max": 9, "reduce": "last"},
    "power": {"column": "power.draw", "amid_text": True},
    "ready": {"policy": "mxnet.throughput"},
}
SURROUNDINGS = {
    "name": "all",
    "schedule": "0 2 * * 1-5",
    "labels": {"team": "a"},
    "pod": POD,
    "confirm_budget": "1h30m",
    "uploads": "mine.upload",
    "environments": {
        "built": {
            "framework": "pytorch",
            "packages": ["torch>=2"],
            "index": "https://index.invalid/simple",
            "prerelease": True,
            "python_version": "3.11",
            "when": "sys_platform == 'linux' and python_version ~= '3.11'",
            "image": "torch:1",
            "env": {"A": "b"},
            "machines": ["one"],
            "repositories": {"code": {"url": "code.git", "branch": "main", "commit": "abcd"}},
            "python_path": ["code"],
        },
        "own": {"python": "python3"},
    },
    "datasets": {
        "part": {"source": "in", "layout": "tfrecord", "shorter_side": 64, "copies": 0.5},
        "made": {"images": 8, "resize": 0.5, "quality": 90, "mounts": ["/a"]},
        "file": {"url": "a.tgz", "checksum": "md5:ab", "unpack": True},
    },
    "benchmarks": [{"name": "a", "command": "true"}],
}
BENCHMARKS = {
    "command": {
        "command": "echo $size $n",
        "params": {"size": 1, "hosts": 1, "data": "imagenet-64px-q90", "split": "val"},
        "matrix": {"n": [1, 2], "m": ["a"], "include": [{"n": 3}], "exclude": [{"n": 2}]},
        "metrics": METRICS,
        "json_output": [r"^(\{.*\})$"],
        "resources": {"gpus": 1, "gpu_type": "h100", "cpu": "500m", "memory": "1Gi"},
        "before": ["sync", {"command": "date", "label": "day", "variable": "DAY"}],
        "after": "sync",
        "monitors": {"top": {"command": "top", "stop": "true"}},
        "transcripts": "out",
        "quarantine": {"owner": "me", "reason": "flaky", "until": "2030-01-31"},
        **{"trials": 2, "tolerance": "2%", "budget": "30s", "timeout": 60, "version": 2},
        **{"owner": "me", "labels": {"a": 1}},
    },
    "model": {
        "model": "conv2d",
        "params": {"shape": "3x8x8", "filters": 4, "kernel_size": 3, "stride": 1, "padding": 0},
        "matrix": {"batch_size": ["fast", 3], "device": ["gpu:0"], "precision": ["bf16"]},
        "steps": 3,
    },
    "operators": {
        "operators": ["dot", "su*"],
        "inputs": [{"lhs": [2, 2], "rhs": [2, 2]}, {"data": [4], "axis": 0}],
        "params": {"dtype": "float16", "warmup": 0, "runs": 5, "threads": 1},
    },
    "python": {
        "python": "mine.Benchmarks.filter:benchmark_(a|b)",
        "metrics": {"top1": {"min": 0.5}},
        "perfzero": {
            "methods": ["benchmark_a", "filter:b+"],
            "class_type": "tf_benchmark",
            "profiler_windows": "1:2,5",
            **dict.fromkeys(["root_data_dir", "tpu", "output_dir", "execution_id"], "x"),
            "scratch_url": "gs://x/y",
        },
    },
}
KINDS = {
    "name": "kinds",
    "environments": {"default": {"framework": "pytorch"}},
    "benchmarks": [{"name": name} | keys for name, keys in BENCHMARKS.items()],
}
YAML = """\
%YAML 1.2
---
name: "y\\u0061ml"  # a comment
benchmarks:
  - &first
    name: !!str a
    command: |
      echo $n
    params: {n: 0x1f, m: [1.5e3, ~, 'it''s']}
  - <<: [*first]
    name: b
"""
OVERRIDES = {"size": "2", "shape": "3x9x9", "batch_size": "8", "trials": "3", "budget": "1m"}
OVERRIDES |= {"tolerance": "5%", "data": "imagenet", "dtype": "int8", "stride": "2", "n": "1"}

LOG = """\
start=1 speed 1.5\r\x1b[1mspeed 2e3\x1b[0m speed 4 end=9
{"train": {"loss": [0.5, 1]}, "n": 2, "text": "a\\"b"}
index, power.draw [W]
0, 71.5 W
Speed: 12.5 samples/sec
"""
SERIES = {"id": "a", "values": [1.0, None, 1.1, 1, 1, 1, 1, 1, 2, 2, 2.1, 2, 2, 2]}
TRACE = {
    "traceEvents": [
        {"ph": "X", "cat": "op", "name": "outer", "ts": 0, "dur": 9.5, "pid": 1, "tid": 1},
        {"ph": "B", "cat": "op", "name": "inner", "ts": 1, "pid": 1, "tid": 1},
        {"ph": "E", "cat": "op", "name": "inner", "ts": 3, "pid": 1, "tid": 1},
        {"ph": "M", "name": "process_name"},
    ]
}
RETURNED = {
    "wall_time": 1.5,
    "note": "text",
    "latency": [0.5, 1.5],
    "top1": {"value": 0.7, "unit": "%", "better": "higher", "min": 0.5, "max": 1},
}
SQL = """WITH a AS (SELECT name, value, DATE_TRUNC(DATE(started), WEEK) AS week FROM `metrics`
WHERE started > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 7 DAY) AND name LIKE 'x%')
SELECT name, APPROX_QUANTILES(value, 2)[OFFSET(1)], CAST(1 AS INT64), JSON_VALUE('{}', '$.a')
FROM a, UNNEST([1, 2]) AS n GROUP BY 1 QUALIFY RANK() OVER (ORDER BY name) = 1 LIMIT 5"""


def _field(number, value):
    if isinstance(value, float):
        return bytes([number << 3 | 1]) + struct.pack("<d", value)
    return bytes([number << 3 | 2, len(value)]) + value


REPORT = _field(
    1,
    _field(1, b"Bench.benchmark_a")
    + _field(4, 1.5)
    + _field(6, _field(1, b"note") + _field(2, _field(2, b"text")))
    + _field(7, _field(1, b"top1") + _field(2, 0.7) + _field(3, _field(1, 0.5))),
)

AWS_TEMPLATE = r"""[task]
patterns = ['speed (\d+\.\d+)', 'cost=[0-9.]+']
metrics = ['speed', 'time']
compute_method = ['average', 'total']
command_to_execute = train --epochs 3 --gpus 0,1 --dtype float32
num_gpus = 2
"""
P3_TEST = {
    "test": "simple",
    "record_as_test": "copy",
    "n": 3,
    "nodes": ["a", "b"],
    "_password": "hunter2hunter2",
    "command_template": ["copy", "%(n)03d", "%(day)s", "%(_password)s", "100%%"],
    "command_shell": False,
    "command_env": {"A": "b"},
    "command_timeout_sec": 5,
    "pre_commands": [{"command_template": "date +%s", "key": "day"}],
    "json_regex": [r"^(\{.*\})$"],
    "max_test_attempts": 2,
    "storage_type": "isilon",
    "result_filename": "%(test_uuid)s.json",
    "record_result_post_command": "ls %(result_filename)s",
    "metrics_group:all": {
        "host_names_key": "nodes",
        "agents": {"top %(hostname)s": {"start_cmd": "top %(hostname)s", "stop_cmd": "true"}},
    },
}
P3_TESTS = [{"_COMMON_FILE_CONFIG": True, "size": 1}, P3_TEST]
PERFZERO_FLAGS = {
    "benchmark_methods": "mine.Bench.benchmark_a,mine.Other.filter:a{1,2}",
    "benchmark_class_type": "tf_benchmark",
    "perfzero_constructor_args": '{"n": [1, "a"]}',
    "git_repos": "https://git.invalid/code.git;main;abcd",
    "python_path": "code/src,other",
    "data_downloads": "https://data.invalid/a.tgz;b/c,gcs://b/x/*",
    "tpu_parameters": '{"name": "a", "using_prestarted_tpu": "true"}',
    "profiler_enabled_time": "1:2,5",
    "output_gcs_url": "gs://b1/x",
    "bigquery_dataset_table_name": "set.table",
    "result_upload_methods": "mine.upload",
    "timeout": "24h",
    **dict.fromkeys(["workspace", "root_data_dir", "execution_id", "platform_name"], "x"),
}
BENCHMARKER_FLAGS = {
    "problem": "conv2d",
    "framework": "torch,tensorflow",
    "mode": "inference",
    "batch_size": "2",
    "problem_size": "(8, 3, 9, 9)",
    "gpus": "0,1",
    "backend": "native",
    "precision": "high",
}

_PERFZERO_SUMMARY = {
    "execution_timestamp": 1583316000.5,
    "benchmark_result": {
        "name": "mine.Bench.benchmark_a",
        "succeeded": True,
        "wall_time": 1.5,
        "metrics": [{"name": "top1", "value": 0.7, "min_value": 0.5}],
        "extras": [{"name": "note", "value": "text"}],
    },
    "benchmark_info": {"execution_label": "a", "flags": {"perfzero_constructor_args": '{"n": 1}'}},
    "ml_framework_info": {"version": "2.1"},
    "system_info": {"hostname": "a", "accelerator_count": 1, "accelerator_model": "V100"},
}
_BENCH = {"name": "BM_a", "value": 2.5, "unit": "ns/iter"}
_ACTION = {
    "lastUpdate": 1,
    "entries": {
        "chart": [
            {"commit": {"id": "c"}, "date": 1583280000000, "tool": tool, "benches": [_BENCH]}
            for tool in ("pytest", "googlecpp", "customBiggerIsBetter")
        ]
    },
}
TEXT_RESULTS = {
    "t.csv": 'date,benchmark,metric,value,unit,params\n2020-03-04,a,time,1.5,ms,"a=1,b=c"\n',
    "t.jsonl": '{"date": "2020-03-04", "benchmark": "a", "metric": "b", "value": 1, "params": {}}',
    "data.js": f"window.BENCHMARK_DATA = {json.dumps(_ACTION)};",
}
OLD_RESULTS = {
    "github-action-benchmark": _ACTION,
    "asv": {
        "commit_hash": "abc",
        "date": 1583280000000,
        "env_name": "py",
        "params": {"machine": "m", "cpu": "Xeon", "num_cpu": "8"},
        "result_columns": ["result", "params", "version"],
        "results": {"a.time_b": [[1.5, None], [["1", "2"]], "v"], "a.mem_c": [[8], []]},
    },
    "pytest-benchmark": {
        "machine_info": {"node": "m", "python_version": "3.9.1", "cpu": {"count": 2, "brand": "X"}},
        "commit_info": {"id": "abcdef1", "dirty": True},
        "datetime": "2020-03-04T10:00:00",
        "benchmarks": [{"fullname": "a::b", "extra_info": {"n": 1}, "stats": {"mean": 0.5}}],
    },
    "google-benchmark": {
        "context": {"date": "2020-03-04 10:00:00", "num_cpus": 2, "caches": [{"size": 1024}]},
        "benchmarks": [
            {"name": "a", "real_time": 1.5, "cpu_time": 1, "time_unit": "us", "n": 2, "label": "b"},
            {"name": "b", "run_name": "b", "error_occurred": True, "error_message": "no"},
        ],
    },
    "perfzero": _PERFZERO_SUMMARY,
    "perfzero-table": [
        {key: json.dumps(value) for key, value in _PERFZERO_SUMMARY.items()}
        | {"execution_timestamp": "2020-03-04 10:00:00.5 UTC"}
    ],
    "aws": {"mx.task.uptime_in_seconds.a": 9.5, "mx.task.speed.a": 2},
    "opperf": {
        "dot": [
            {
                "inputs": {"lhs": [2, 2], "transpose_a": False, "axis": []},
                "avg_time_forward_dot": 1.5,
                "max_storage_mem_alloc_gpu/0": 4.0,
                **{"hardware": "Chip", "version": "torch 2.1", "dtype": "int8", "device": "cpu"},
                **{"status": "ok", "cause": None, "run_id": "a"},
            }
        ]
    },
    "benchmarker": {
        "framework": "torch",
        "framework_full": "PyTorch-1.8",
        "problem": {"name": "conv2d", "precision": "FP32", "size": [8, 3, 9, 9], "stride": 2},
        "platform": {"cpu": {"brand": "Chip"}, "gpus": [{"brand": "V100"}], "host": "a"},
        "power": {"joules_total": 5},
        **{"gpus": [0], "mode": "training", "nb_epoch": 2, "batch_size": 4, "cnt_classes": 10},
        **{"start_time": "20.03.04_10.00.00", "time_total": 1.5, "channels_first": True},
    },
    "p3": [
        P3_TEST
        | {"test_uuid": "a", "test_batch_uuid": "b", "utc_begin": "2020-03-04T10:00:00"}
        | {"elapsed_sec": 1.5, "exit_code": 0, "error": False, "output": '{"speed": 2}', "day": "1"}
    ],
}
OPPERF_MARKDOWN = """\
# Runtime Features
1. MXNet - v1.5
2. dtype : float32

| Operator | Inputs | Max Mem Usage (Storage) (Bytes) | Avg Forward Time (ms) |
| :---: | :---: | :---: | :---: |
| abs | {'data': (8, 2), 'b': <NDArray 3x4 @cpu(0)>, 'c': 'a\\|b'} | --- | 1.5 |
"""
