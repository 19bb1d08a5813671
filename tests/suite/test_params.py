import pytest

from benchmark_ops.errors import BadInput
from benchmark_ops.records import Options
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.suite.cases import make_case
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import load_suite
from benchmark_ops.suite.selection import select
from benchmark_ops.suite.withholding import storable


@pytest.fixture
def chosen(tmp_path):
    """Selects from a benchmark's stored suite, as a pod does."""

    def choose(keys, kind="command: run $other", **overrides):
        file = tmp_path / "suite.yaml"
        file.write_text(f"{{name: s, benchmarks: [{{name: b, {kind}, {keys}}}]}}")
        stored = Suite.model_validate(storable(load_suite(file)))
        return select(stored, Options(overrides=overrides), file)

    return choose


def variables(selection):
    benchmark = selection.suite.benchmarks[0]
    return [CaseSetup(benchmark, case, pool=None).variables() for case in selection.cases]


@pytest.mark.parametrize("text", ["3.10", "1e-3", "007", "0x10", "1.0", "+5", "True", ".5", "12"])
def test_a_command_gets_a_param_as_it_was_typed(chosen, text):
    assert variables(chosen(f"params: {{x: {text}}}")) == [{"x": text}]
    assert variables(chosen(f"matrix: {{x: [9, {text}]}}")) == [{"x": "9"}, {"x": text}]
    assert variables(chosen(f"matrix: {{include: [{{x: {text}}}]}}")) == [{"x": text}]
    assert variables(chosen("params: {x: 9.0}", x=text, other=text)) == [{"x": text, "other": text}]


def test_a_list_or_a_mapping_is_json_with_the_same_spellings(chosen):
    selection = chosen("params: {x: [3.10, {lr: 1e-3, id: 007}, .5, True, 'a', null]}")
    assert variables(selection) == [
        {"x": '[3.10, {"lr": 1e-3, "id": "007"}, 0.5, true, "a", null]'}
    ]


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ("py: [3.1, 3.10]", ["3.1", "3.10"]),
        ("py: [3.1, 3.10], exclude: [{py: 3.1}]", ["3.10"]),
        ("py: [3.1, 3.10], exclude: [{py: 3.10}]", ["3.1"]),
        ("py: [3.1, 3.10], include: [{py: 3.10, x: a}]", ["3.1", "3.10 a"]),
        ("py: [3.1], include: [{py: 3.10}]", ["3.1", "3.10"]),
        ("include: [{py: 3.10}, {py: 3.1}]", ["3.10", "3.1"]),
        ("include: [{py: 3.10, x: a}, {py: 3.1, x: b}]", ["3.10 a", "3.1 b"]),
        ("lr: [1e-3, 1e-2], exclude: [{lr: 0.001}]", ["1e-2"]),
        ("py: [[3.1], [3.10]]", ["[3.1]", "[3.10]"]),
    ],
)
def test_spellings_in_a_matrix(chosen, matrix, expected):
    cases = variables(chosen(f"matrix: {{{matrix}}}"))
    assert [" ".join(case.values()) for case in cases] == expected


def test_set_replaces_only_its_own_spelling(chosen):
    rules = "matrix: {include: [{py: 3.10, lr: 1e-3}]}"
    assert variables(chosen(rules, lr="0.001")) == [{"py": "3.10", "lr": "0.001"}]
    excluding = "matrix: {py: [3.1, 3.10], os: [a, b], exclude: [{py: 3.1, os: a}]}"
    assert sorted(case["os"] for case in variables(chosen(excluding, py="3.10"))) == ["a", "b"]


@pytest.mark.parametrize("kind", ["command: run", "python: my.function"])
def test_a_case_keeps_its_numbers_and_so_its_id(chosen, kind):
    [case] = chosen("params: {lr: 1e-3}, matrix: {dropout: [0.10]}", kind).cases
    assert case.params == {"lr": 0.001, "dropout": 0.1}
    assert case.id == make_case("b", "default", {"lr": 0.001, "dropout": 0.1}).id


def test_a_function_cannot_be_given_one_number_twice(chosen):
    with pytest.raises(BadInput, match="listed twice"):
        chosen("matrix: {py: [3.1, 3.10]}", "python: my.function")


def test_variables_and_labels_are_as_typed_and_plain_suites_gain_no_key(tmp_path):
    file = tmp_path / "suite.yaml"
    benchmarks = "benchmarks: [{name: b, command: run, params: {n: 1}, labels: {build: 0042}}]"
    file.write_text(f"name: s\nenvironments: {{e: {{env: {{ID: 007}}}}}}\n{benchmarks}")
    assert storable(load_suite(file)) == {
        "name": "s",
        "environments": {"e": {"env": {"ID": "007"}}},
        "benchmarks": [
            {"name": "b", "command": "run", "params": {"n": 1}, "labels": {"build": "0042"}}
        ],
    }
