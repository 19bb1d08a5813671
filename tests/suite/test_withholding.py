import json

import pytest

from benchmark_ops.errors import BadInput
from benchmark_ops.records import Options
from benchmark_ops.redaction import scrub
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import check_suite
from benchmark_ops.suite.selection import select
from benchmark_ops.suite.withholding import storable, storable_options


def suite_with(variables=None, **keys):
    environments = {"default": {"env": variables or {}}}
    benchmark = {"name": "b", "command": "run $x", **keys}
    return {"name": "s", "environments": environments, "benchmarks": [benchmark]}


@pytest.mark.parametrize(
    "keys",
    [
        {"params": {"config": {"hf_token": "hush"}}},
        {"params": {"github_token": "hush-1234"}},
        {"params": {"servers": [{"login": {"apiKey": "hush"}}]}},
        {"params": {"database": "host=db password=hush"}},
        {"params": {"database": ["postgres://u:hush/x@db/d"]}},
        {"params": {"flags": "--with hush-from-the-suite"}},
        {"matrix": {"config": [{"password": "hush"}]}},
        {"matrix": {"include": [{"config": {"client-secret": "hush"}}]}},
    ],
)
def test_a_secret_in_a_param_is_refused_but_a_stored_one_opens(keys):
    data = suite_with({"HF_TOKEN": "hush-from-the-suite"}, **keys)
    with pytest.raises(BadInput, match="params are published") as refusal:
        check_suite(data, str)
    assert "hush" not in str(refusal.value)
    assert Suite.model_validate(data).name == "s"


def test_ordinary_params_are_not_secrets():
    names = {"bos_token": "<|endoftext|>", "sort_key": "length_in_tokens_v2", "pass": "forward"}
    params = names | {"max_tokens": 8, "config": names | {"use_auth_token": True, "key": "text"}}
    assert check_suite(suite_with(params=params), str).benchmarks[0].params == params


def test_set_is_screened_too():
    suite = check_suite(suite_with(), str)
    with pytest.raises(BadInput, match="--set x: params are published"):
        select(suite, Options(overrides={"x": "redis://:hush@db"}), "file")


def test_labels_are_withheld_like_variables():
    labels = {"api-key": "hush-label", "note": "as hush-label", "eos_token": "</s>", "team": "perf"}
    safe = labels | {"api-key": "[withheld]", "note": "as [withheld]"}
    stored = storable(check_suite(suite_with(labels=labels) | {"labels": labels}, str))
    assert stored["labels"] == stored["benchmarks"][0]["labels"] == safe
    assert storable_options(Options(labels=labels)).labels == safe


def test_a_command_that_only_names_a_secret_is_stored_whole():
    script = 'psql "password=$PW" --api-key="${KEY}" secret=$(cat f)'
    metrics = {"n": {"pattern": "password=.* took (.*)"}}
    stored = storable(check_suite(suite_with(command=script, metrics=metrics), str))
    assert "withheld" not in json.dumps(stored)


def test_a_refusal_does_not_show_the_start_of_a_secret():
    with pytest.raises(BadInput) as refusal:
        check_suite(suite_with({"API_KEY": ["hush" * 30]}, owner={"password": "hush" * 30}), str)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "secret", "param"),
    [
        ("DB_PASSWORD", "Tr0ub4dor3x", "-p {}"),
        ("DB_PASSWORD", "s3cret", "{}"),
        ("DB_PASSWORD", "swordfish", "-h db -p{}"),
        ("SSHPASS", "Tr0ub4dor3x", "login {}"),
    ],
)
def test_a_short_secret_in_a_param_is_refused_by_its_variable(name, secret, param, monkeypatch):
    monkeypatch.setenv(name, secret)
    with pytest.raises(BadInput, match=f"the secret in {name}") as refusal:
        check_suite(suite_with(params={"args": param.format(secret)}), str)
    assert secret not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "postgres"),
        ("DB_PASSWORD", "123456"),
        ("KEY_DTYPE", "bfloat16"),
        ("TOKENIZERS_PARALLELISM", "Disabled2day"),
        *[
            (name, "/home/me2/benchmarks/nightly")
            for name in ("PWD", "OLDPWD", "SSH_AUTH_SOCK", "TLS_KEY_PATH", "HF_TOKEN_FILE")
        ],
        ("SSH_KEY", __file__),
    ],
)
def test_a_param_may_equal_what_is_no_secret_or_is_one_by_chance(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    params = {"x": value, "y": f"{value}/data"}
    assert check_suite(suite_with(params=params), str).benchmarks[0].params == params


def test_secrets_in_flags_and_inline_variables_are_neither_stored_nor_shown():
    data = suite_with({"OPTS": "--token hush1flag"}, command="true; MY_TOKEN=hush2inline run")
    assert "hush" not in json.dumps(storable(check_suite(data, str)))
    assert scrub("got hush1flag, hush2inline", {}) == "got [withheld], [withheld]"
