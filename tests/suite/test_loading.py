import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.errors import BadInput
from benchmark_ops.schema.yaml_file import YamlFile
from benchmark_ops.suite.definition import json_schema
from benchmark_ops.suite.loading import BUILTIN, find_suite, load_suite

CLEAN = """\
name: demo
environments:
  dev: {python: python3, env: {THREADS: 2}}
benchmarks:
  - name: café
    environment: dev
    command: |
      echo one
      echo two
    params: {country: no, rate: 1e-3, day: 2027-01-02, url: gs://bucket/x}
    matrix: {size: [1, 2]}
    metrics:
      speed: {pattern: 'Speed: ([\\d.]+)', reduce: mean, better: higher}
    timeout: 1h30m
    tolerance: 5%
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        file = tmp_path / "suite.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_suite(file)

    return load


def test_values_follow_yaml_1_2(load):
    [benchmark] = load(CLEAN).benchmarks
    assert benchmark.params == {
        "country": "no",
        "rate": 0.001,
        "day": "2027-01-02",
        "url": "gs://bucket/x",
    }
    assert (benchmark.timeout, benchmark.tolerance) == (5400, 0.05)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        f"\n\n---\n# comment\n{CLEAN}\n\n---\n",
        CLEAN.rstrip(),
        CLEAN.replace("mean", "Mean").replace("higher", "HIGHER").replace("1h30m", "90 MIN"),
        CLEAN + "    owner:\n",
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("timeout:", "timeuot:", 14, "unknown key 'timeuot'; did you mean 'timeout'?"),
        ("benchmarks:", "Benchmarks:", 4, "did you mean 'benchmarks'?"),
        ("tolerance: 5%", "timeout: 1s", 15, "duplicate key 'timeout', first on line 14"),
        ("    tolerance: 5%", "  - {name: café, command: x}", 15, "duplicate benchmark name"),
        ("([\\d.]+)", "([\\d.]+", 13, "bad pattern"),
        ("Speed:", "(Speed):", 13, "has 2 groups"),
        (
            "environment: dev",
            "environment: deb",
            6,
            "unknown environment 'deb'; did you mean 'dev'?",
        ),
        ("reduce: mean", "reduce: avg", 13, "mean, median"),
        ("1h30m", "soon", 14, "not a duration"),
        ("1h30m", "0s", 14, "greater than 0"),
        ("[1, 2]", "[]", 11, "at least 1 item"),
        ("[1, 2]", "[1, 1]", 11, "listed twice"),
        ("[1, 2]", "[1], exclude: [{size: 1}]", 11, "leaves no combination"),
        ("[1, 2]", "[1], exclude: [{sise: 1}]", 11, "only the matrix's params"),
        ("[1, 2]", "[1, 2], exclude: [{size: 3}]", 11, "no combination has these values"),
        ("country:", "api_key:", 10, "pass a secret in an environment variable"),
        ("name: demo", "name: demo\nschedule: every night", 2, "not a cron expression"),
        ("Speed:", "(?:x{3000}){3000}", 13, "limit of 100 times"),
        ("country:", "a-b:", 10, "cannot be a variable's name"),
        ("country: no", "country: 1e999", 10, "params.country"),
        ("python: python3", "packages: [], python_version: 3.10", 3, "put this in quotes"),
        ("python: python3", "packages: ['-e .']", 3, "no options"),
        ("gs://", "https://me:hunter22@", 10, "params are published"),
        ("    environment", "\tenvironment", 6, "invalid YAML"),
        ("tolerance: 5%", "model: resnet50", 5, "exactly one of"),
        ("tolerance: 5%", "owner: !!python/object:os.system x", 15, "tags are not supported"),
        ("tolerance: 5%", "owner: &a [*a]", 15, "has no finished &a"),
        ("tolerance: 5%", "quarantine: {owner: a, reason: b, until: 1/2/27}", 15, "YYYY-MM-DD"),
        ("tolerance: 5%", "trials: true", 15, "valid integer"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(load, old, new, line, cause):
    with pytest.raises(BadInput) as error:
        load(CLEAN.replace(old, new))
    assert f"suite.yaml:{line}: " in str(error.value)
    assert cause in str(error.value)
    assert "hunter22" not in str(error.value)


def test_a_model_refuses_a_param_that_it_would_ignore(load):
    suite = "name: s\nenvironments: {t: {framework: pytorch}}\nbenchmarks:\n"
    with pytest.raises(BadInput, match=r":7: .*did you mean 'batch_size'"):
        load(f"{suite}- name: m\n  model: resnet50\n  environment: t\n  params: {{batchsize: 2}}")


def test_another_encoding_is_named(load):
    with pytest.raises(BadInput, match=r":5: not UTF-8"):
        load(CLEAN.encode("latin-1"))


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("#" * (2 << 20), "1 MiB"),
        ("[" * 100, "20 levels"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50)), "20 levels"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "250,000",
        ),
        (f"a: &a {'x' * 500_000}\nb: [{'*a,' * 1000}]", "16 MiB"),
        (
            CLEAN.replace("size: [1, 2]", ",".join(f"a{n}: [1, 2]" for n in range(60))),
            "100,000 cases",
        ),
        (
            CLEAN.replace(
                "[1, 2]", f"{list(range(10_000))}, include: {[{'n': n} for n in range(200)]}"
            ),
            "1,000,000 combinations",
        ),
    ],
    ids=["size", "depth", "alias depth", "alias values", "alias bytes", "cases", "rules"],
)
def test_limits(load, content, limit):
    with pytest.raises(BadInput, match=f"limit of .*{limit}"):
        load(content)


def test_anchors_merge_and_own_keys_win(load):
    suite = load("name: s\nbenchmarks:\n- &a {name: a, command: x, trials: 2}\n- {name: b, <<: *a}")
    assert [(b.name, b.trials) for b in suite.benchmarks] == [("a", 2), ("b", 2)]


SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
WORDS = st.text(st.characters(max_codepoint=0xD7FF), max_size=20).filter(lambda text: text != "<<")


@given(st.dictionaries(WORDS, st.recursive(SCALARS | WORDS, st.lists, max_leaves=10)))
def test_json_reads_as_itself(tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "data.json"
    file.write_text(json.dumps(data))
    assert YamlFile(file).data == data


@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 30),
    st.text("{}[]:,&*!|>'\"-#\n \t<01ae.~%", max_size=6),
)
def test_any_edit_loads_or_gets_a_clear_error(tmp_path_factory, at, length, text):
    file = tmp_path_factory.getbasetemp() / "edited.yaml"
    file.write_text(CLEAN[:at] + text + CLEAN[at + length :])
    try:
        assert load_suite(file).benchmarks
    except BadInput as error:
        assert str(error).startswith(f"{file}:")


def test_the_json_schema_agrees_with_the_loader(tmp_path):
    validator = jsonschema.Draft202012Validator(json_schema())
    (tmp_path / "clean.yaml").write_text(CLEAN)
    for file in [tmp_path / "clean.yaml", *BUILTIN.glob("*.yaml")]:
        assert load_suite(file)
        validator.validate(YamlFile(file).data)
    assert not validator.is_valid({"name": "s", "benchmarks": [{"name": "b", "comand": "x"}]})


def test_a_missing_suite_suggests_a_built_in_one():
    with pytest.raises(BadInput, match="did you mean 'smoke'"):
        find_suite("smok")
