import base64
import html
import json
import random
import shlex
from types import SimpleNamespace
from urllib.parse import quote, quote_plus

import pytest

from benchmark_ops.cluster.endings import diagnose
from benchmark_ops.redaction import (
    comparable_variables,
    last_part,
    recorded_variables,
    scrub,
    shortened,
    without_credentials,
)
from benchmark_ops.runtime.processes import output
from benchmark_ops.runtime.processes.failures import CaseFailed, check_reply
from tests.project import command

SECRET = "hush-a1b2  c3d4/e5f6"
ESCAPES = [
    str,
    json.dumps,
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    repr,
    ascii,
    lambda text: repr(text.encode()),
    quote,
    quote_plus,
    shlex.quote,
    html.escape,
]


@pytest.fixture
def known(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)


def test_a_secret_is_removed_however_it_was_escaped():
    generator = random.Random(14)
    for _ in range(400):
        odd = generator.choices("\"'\\/&<>%+ @:$\tüß€😀", k=generator.randint(1, 5))
        secret = f"hush{''.join(odd)}mum"
        first, second = generator.choices(ESCAPES, k=2)
        text = second(first(f"before {secret} after"))
        safe = scrub(text, {"PASSWORD": secret})
        assert ("hush" in safe, "mum" in safe, "after" in safe) == (False, False, True), text


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
@pytest.mark.parametrize("secret", ["hunter2?>", "long-secret-" * 9])
def test_a_secret_is_removed_from_base64(user, secret):
    encoded = base64.b64encode(f"{user}{secret}".encode()).decode()
    left = scrub(encoded, {"PASSWORD": secret}).split("[withheld]")
    assert len(left) == 2
    assert len(left[0]) <= len(user) * 4 / 3 + 1
    assert len(left[1].rstrip("=")) <= 1


def test_a_secret_is_removed_when_colours_split_it():
    text = "a \x1b[1mhush\x1b[0m-\x1b[36m1234\x1b[0m b"
    assert scrub(text, {"TOKEN": "hush-1234"}) == "a \x1b[1m[withheld]\x1b[0m b"


@pytest.mark.parametrize(
    "text",
    [
        "postgres://<u:hush/x>@127.0.0.1/d",
        "postgres://<u:12/hush@x#'y>@db.example.org:5432/d",
        "redis://<:hush?/x>@cache/0",
        "https://<me@example.org:hush/x>@example.org/",
        "git+https://<u:hush>@example.org/a/b.git@main",
        "https://<hush>@example.org/a?sig=<hush>&b=1",
        "host=db password=<hush> port=5",
        "host=db password='<hush hush>' port=5",
        "Server=db;Uid=u;Pwd=<hush>;AccountKey=<hush+/==>;",
        "{'Authorization': 'Bearer <hush.hush>'}",
        "git+ssh://git@example.org:a/b.git@main",
        "https://example.org:8443/a/b@v1.beta docker://registry:5000/a@sha256:12",
        '{"url":"http://db:80","mail":"me@example.org"}',
        "PWD=/home time_per_token=0.5 bos_token=x api_key=None",
        "password: <hush>\nuser: me",
        "db_password: <hush1,x> # old",
        '{"api_key": "<hush hush>", "token":"<hush1234>", "n": 1}',
        '{\\"apiKey\\": \\"<hush>\\"}',
        "curl -H 'X-Api-Key: <hushhush>' -H 'PRIVATE-TOKEN: <hush-1234>'",
        "aws_secret_access_key = <hush/1234>",
        "run --token <hush1234> --password <hush> --api-key '<hush>' --token=<hush1234>",
        "true; MY_TOKEN=<hush1234> DB_PASS='<hush1234>' run",
        '{"password": "<h\\"u\'sh>"}\npassword: <hu\\sh12>',
        "the secret password: <hush1234>",
    ],
)
def test_credentials_are_told_by_their_place(text):
    given = text.replace("<", "").replace(">", "")
    expected = text
    while "<" in expected:
        expected = expected[: expected.index("<")] + "[withheld]" + expected.partition(">")[2]
    assert without_credentials(given) == without_credentials(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "tokens: 512, bos_token: <s>, key: value, token: Hello!, next_token: word123",
        "key: model.layers.0.weight ms/token: 12.5ms first_token=123456 pass: forward2",
        '{"eos_token": "</s>", "api_key": null, "key": "resnet50_v1", "token": 123456}',
        "password: must be longer\nhash_password: 0.53\nthe secret: love\nPassword: \nnext",
        "usage: run --api-key API_KEY --token TOKEN --no-password mydb --key layer1.weight",
        'run --token "$T" --password ${P} --ssh-key ~/.ssh/id_ed25519 --max-token 100000',
        'password = args.password; x = {"api_key": os.environ["K1"]}',
        "PWD=/home/me2/work SORT_KEY=length_v2 some-token==1.0.0rc1",
    ],
)
def test_ordinary_output_is_left_whole(text):
    assert without_credentials(text) == text


def test_the_path_of_a_secret_is_no_secret():
    variables = {"HF_TOKEN_PATH": "/run/hf/token", "WEBHOOK_PATH": "/services/hush"}
    assert scrub("/run/hf/token /services/hush", variables) == "/run/hf/token [withheld]"


@pytest.mark.parametrize("value", ["db://u:hush a/b@db/x", "host=db password='hush a/b'"])
def test_the_password_inside_a_variable_is_removed_alone_too(value):
    assert scrub("tried hush a/b.", {"DATABASE": value}) == "tried [withheld]."


@pytest.mark.usefixtures("known")
@pytest.mark.parametrize("kept", range(5, len(SECRET), 5))
@pytest.mark.parametrize("filler", ["x", "\n"])
def test_no_cut_leaves_a_part_of_a_secret(kept, filler, monkeypatch):
    def at_start(length):
        return filler * (length - kept) + SECRET

    def at_end(length):
        return SECRET + filler * (length - kept)

    monkeypatch.setattr(output, "LOG_BYTES", 20_000)
    log = output.Log()
    log.write((at_start(10_000) + at_end(10_000)).encode())
    texts = [log.text(), shortened(at_start(60), 60), last_part(at_end(60), 60)]
    for printed in (at_start(1000), at_end(4096), at_end(output._RECENT_BYTES)):
        stream = output.Stream(output.Log(), None)
        stream.feed(printed.encode())
        texts += stream.last_lines()
    with pytest.raises(CaseFailed) as failure:
        check_reply({"error": at_start(1000)})
    state = {"terminated": {"exitCode": 1, "message": at_end(2048)[-2048:]}}
    status = {"containerStatuses": [{"name": "base", "state": state}]}
    ending = diagnose({"metadata": {"name": "p"}, "spec": {}, "status": status})
    left = " ".join([*texts, str(failure.value), ending.cause])
    assert ("hush" in left, "e5f6" in left) == (False, False)


def test_only_variables_that_affect_speed_are_recorded(monkeypatch):
    names = ["TF_VAR_db", "TF_CLI_ARGS", "CUDA_LICENCE", "TF_ENABLE_ONEDNN_OPTS", "JAX_PLATFORMS"]
    for name in names:
        monkeypatch.setenv(name, "1")
    recorded = recorded_variables({"OWN": "2"})
    assert recorded.keys() & {*names, "OWN"} == {"TF_ENABLE_ONEDNN_OPTS", "JAX_PLATFORMS", "OWN"}


def test_a_change_in_what_is_recorded_is_no_difference():
    same = {"TF_DECLARED": "1", "DB": "password=hush"}
    then = SimpleNamespace(
        records_by_name=False, variables=same | {"TF_VAR_db": "hush", "OMP_NUM_THREADS": "1"}
    )
    now = SimpleNamespace(
        records_by_name=True, variables=same | {"JAX_PLATFORMS": "cpu", "OMP_NUM_THREADS": "2"}
    )
    safe = same | {"DB": "password=[withheld]"}
    assert comparable_variables(then, now) == (
        safe | {"OMP_NUM_THREADS": "1"},
        safe | {"OMP_NUM_THREADS": "2"},
    )
    assert "TF_VAR_db" not in comparable_variables(then, then)[0]


def test_secrets_reach_the_command_but_neither_the_store_nor_a_message(project):
    project.variables |= {"MY_API_KEY": "hush-ambient", "MIRROR": "https://me:hush-url@example.org"}
    script = "echo $HF_TOKEN | tee seen >&2; : https://me:hush-inline@example.org; env; false"
    key = "hush-first-line\n" + "hush-is-long" * 200
    project.write(
        command("leaky", script, environment="own"),
        command("part", 'echo "$SSH_KEY" >&2; false', environment="own"),
        command("index", "true", environment="private"),
        environments={
            "own": {
                "env": {"HF_TOKEN": "hush-suite", "ARGS": "--token hush-suite", "SSH_KEY": key}
            },
            "private": {"packages": ["x"], "index": "http://me:hush-index@127.0.0.1:1/simple"},
        },
    )
    project.variables |= {"UV_OFFLINE": "1"}
    done = project.call("run", project.file, "--json", exit_status=1)
    assert project.lines("seen") == ["hush-suite"]
    stored = b"".join(file.read_bytes() for file in project.store.rglob("*") if file.is_file())
    assert b"MY_API_KEY=[withheld]" in stored
    assert "hush-" not in stored.decode(errors="replace") + done.stdout + done.stderr


@pytest.mark.slow
def test_labels_are_screened_wherever_they_come_from(project):
    (project.folder / "own.py").write_text(
        "def run():\n"
        "    print('hush-returned')\n"
        "    return {'api_key': 'hush-returned', 'bos_token': '<start>', 'n': 1}\n"
    )
    hooks = [{"command": "echo hush-hook", "label": "github_token"}]
    project.write(
        {"name": "own", "python": "own.run", "trials": 1, "before": hooks},
        labels={"password": "hush-suite"},
    )
    result = project.run("--label", "remote=https://ci:hush/url@127.0.0.1/r.git")["own"]
    assert result["labels"] == {
        **dict.fromkeys(["password", "github_token", "api_key"], "[withheld]"),
        "remote": "https://[withheld]@127.0.0.1/r.git",
        "bos_token": "<start>",
    }
    stored = b"".join(file.read_bytes() for file in project.store.rglob("*") if file.is_file())
    assert b"hush-returned" not in stored
    assert b"hush-suite" not in stored
