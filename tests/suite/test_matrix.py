import itertools

from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.schema.matrix import Grid, Matrix


def combinations(**matrix):
    return Grid(Matrix.model_validate(matrix)).combinations()


def test_include_adds_to_what_it_fits_and_else_stands_alone():
    assert combinations(
        size=[1, 2],
        mode=["a", "b"],
        include=[{"tag": "x"}, {"tag": "y", "mode": "a"}, {"size": 3}, {"size": 3, "mode": "a"}],
    ) == [
        {"size": 1, "mode": "a", "tag": "y"},
        {"size": 1, "mode": "b", "tag": "x"},
        {"size": 2, "mode": "a", "tag": "y"},
        {"size": 2, "mode": "b", "tag": "x"},
        {"size": 3},
        {"size": 3, "mode": "a"},
    ]


def test_include_alone_lists_the_cases():
    assert combinations(include=[{"a": 1}, {"a": 2}]) == [{"a": 1}, {"a": 2}]


def test_true_is_not_one():
    assert combinations(a=[1, True], exclude=[{"a": True}]) == [{"a": 1}]


VALUES = st.lists(st.integers(0, 3), min_size=1, unique=True)


def rules(keys):
    return st.lists(
        st.dictionaries(st.sampled_from(keys), st.integers(0, 4), min_size=1), max_size=4
    )


@given(VALUES, VALUES, rules("abc"), rules("ab"))
def test_agrees_with_trying_every_rule_on_every_combination(a, b, include, exclude):
    exclude = [rule for rule in exclude if rule.get("a", a[0]) in a and rule.get("b", b[0]) in b]
    cells = [{"a": x, "b": y} for x, y in itertools.product(a, b)]
    cells = [cell for cell in cells if not any(rule.items() <= cell.items() for rule in exclude)]
    added = []
    for rule in include:
        fitting = [
            cell for cell in cells if all(rule.get(key, cell[key]) == cell[key] for key in "ab")
        ]
        for cell in fitting:
            cell.update(rule)
        added += [] if fitting else [rule]
    assert combinations(a=a, b=b, include=include, exclude=exclude) == cells + added
