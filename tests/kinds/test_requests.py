import json
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.load.connections import Exchange
from benchmark_ops.load.loops import poisson_arrivals
from benchmark_ops.load.rate_search import highest_rate
from benchmark_ops.load.replies import reply_in
from perf.serving import PROGRAM
from tests.pipeline.test_compare import compare


def load(name, settings="", api="chat", **params):
    server = {"command": f'{PROGRAM} "$port" record={name}.log {settings}'}
    params = {"output_tokens": 5} | params
    keys = {"requests": api, "params": params, "trials": 2, "budget": 3}
    return {"name": name, "server": server, **keys}


def values_of(result):
    return {name: metric["value"] for name, metric in result["metrics"].items()}


def given_by(project, name):
    return list(map(json.loads, project.lines(f"{name}.log")))


@pytest.mark.slow
def test_a_load_that_is_not_the_one_asked_for_fails(project):
    project.write(
        load("long", "short_every=1 missing_tokens=-9"),
        load("template", prompt_tokens=4),
        load("prefix", "ttft=0 tpot=0", prompt_tokens=40, prefix_tokens=39, requests=100),
    )
    results = project.run(exit_status=1)
    assert "it has more tokens than the 5 that were asked for" in results["long"]["cause"]
    assert "the nearest prompt has 9 tokens" in results["template"]["cause"]
    prompts = [reply["prompt"] for reply in given_by(project, "prefix")]
    assert len(set(prompts)) == len(prompts) > 200


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_comparison_sees_errors_and_is_not_misled_by_one_cold_start(project):
    benchmark = load("chat", "fail_every=$EVERY ttft=0.01 tpot=0", requests=8, max_failed="60%")
    benchmark["server"]["command"] = f"mkdir ../warm && sleep 2; {benchmark['server']['command']}"
    sides = {"old": {"env": {"EVERY": "0"}}, "new": {"env": {"EVERY": "7"}}}
    project.write(benchmark | {"trials": None, "budget": 8}, environments=sides)
    rows = {row["metric"]: row["verdict"] for row in compare(project, exit_status=3)}
    assert (rows["error_rate"], rows.get("startup_time", "same")) == ("regression", "same")


@pytest.mark.slow
def test_a_closed_loops_times_do_not_depend_on_how_many_requests_fit(project):
    """With one slot, each request but the first few waits for the three before it."""
    serial = "slots=1 ttft=0.1 tpot=0"
    project.write(load("few", serial, concurrency=4) | {"trials": 1, "budget": 1})
    values = values_of(project.run()["few"])
    assert values["requests"] == 8
    assert 0.39 < values["ttft"] < 0.5  # with the first four it would be 0.325


@pytest.mark.slow
def test_a_closed_loop_times_tokens_as_the_server_counts_them(project):
    project.write(
        load("chat", "tokens_in_a_chunk=4", concurrency=3, prompt_tokens=41, max_ttft="10ms"),
        load(
            "plain", "keep_alive=0 refuses=ignore_eos", "completions", prefix_tokens=20, model="m"
        ),
    )
    results = project.run()
    for name, streams in (("chat", 3), ("plain", 1)):
        values, replies = values_of(results[name]), given_by(project, name)
        timed = replies[-round(2 * values["requests"]) :]
        for metric in ("ttft", "tpot"):  # other tests' load only adds to what the server gave
            own = sum(reply[metric] for reply in timed) / len(timed)
            assert 0.8 * own < values[metric] < 2 * own
        assert values["throughput"] == pytest.approx(streams * 5 / values["latency"], rel=0.3)
        assert len({reply["prompt"] for reply in replies}) == len(replies)
    chat = values_of(results["chat"])
    assert (chat["prompt_tokens"], chat["goodput"], chat["errors"]) == (41, 0, 0)
    assert results["chat"]["deciding"] == ["ttft", "tpot", "throughput"]
    assert {reply["model"] for reply in given_by(project, "chat")} == {"first"}
    assert (
        len({(*it["prompt"].split()[:20], it["model"]) for it in given_by(project, "plain")}) == 1
    )


@pytest.mark.slow
def test_an_open_loop_counts_the_queue_and_what_the_server_can_bear(project):
    project.write(load("over", "slots=1 ttft=0.01", rate=100, requests=20))
    values = values_of(project.run()["over"])
    assert values["ttft"] > 0.3  # the mean wait, where 20 come in 0.2 s and each takes 0.05 s
    assert 50 < values["throughput"] < 110


@pytest.mark.slow
def test_failures_are_counted_and_fail_the_case_past_the_bound(project):
    quick = "ttft=0.001 tpot=0.001"
    project.write(
        load("allowed", f"{quick} fail_every=10", requests=20, max_failed="20%"),
        load("errors", f"{quick} fail_every=10", requests=20),
        load("short", f"{quick} short_every=10", requests=20),
        load("uncounted", "usage=0"),
    )
    results = project.run(exit_status=1)
    assert values_of(results["allowed"])["errors"] == 2
    assert "2 of 20 requests failed" in results["errors"]["cause"]
    assert "status 503" in results["errors"]["cause"]
    assert "2 with fewer than 5 tokens, such as 4" in results["short"]["cause"]
    assert "it has no `usage`" in results["uncounted"]["cause"]


@pytest.mark.slow
def test_the_highest_rate_is_below_the_servers_capacity(project):
    benchmark = load("max", "slots=1 ttft=0.01 tpot=0", rate="max", max_ttft="60ms", requests=20)
    project.write(benchmark | {"trials": 1})
    result = project.run()["max"]
    assert result["deciding"] == ["max_rate"]
    assert 10 < values_of(result)["max_rate"] < 110


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"server": None}, "needs a `server`"),
        ({"params": {"rate": 1, "concurrency": 2}}, "not both"),
        ({"params": {"rate": "max"}}, "needs `max_ttft`"),
        ({"params": {"concurency": 2}}, "did you mean 'concurrency'"),
    ],
)
def test_a_load_that_makes_no_sense_is_refused(project, change, cause):
    project.write(load("a") | change)
    assert cause in project.call("plan", project.file, exit_status=2).stderr


@given(st.floats(0.2, 5000), st.none() | st.floats(0.2, 5000))
def test_the_search_ends_just_below_the_limit(limit, earlier):
    found = highest_rate(lambda rate: rate <= limit, earlier, latency=2)
    assert limit / 1.04 <= found <= limit


def test_a_server_that_bears_nothing_has_no_rate():
    assert highest_rate(lambda rate: False, None, latency=1) is None


def test_arrivals_are_seeded_and_as_uneven_as_poissons():
    times = poisson_arrivals(50, 5000, random.Random(1))
    assert times == poisson_arrivals(50, 5000, random.Random(1))
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert times[-1] == pytest.approx(100, rel=0.01)
    assert sum(gap < 0.02 for gap in gaps) / len(gaps) == pytest.approx(0.632, abs=0.02)


@given(st.lists(st.integers(1, 300)), st.sampled_from([b"\n", b"\r\n"]))
def test_a_stream_is_read_alike_wherever_it_is_cut(cuts, line_end):
    deltas = [{"role": "assistant"}, {"reasoning_content": "é"}, {"content": "b"}, {}]
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    events.append({"usage": {"completion_tokens": 5}})
    chunks = []
    for second, event in enumerate(events, 1):
        data = b": ping" + line_end + b"data:" + json.dumps(event).encode() + line_end * 2
        ends = [0, *sorted(cut for cut in cuts if cut < len(data)), len(data)]
        chunks += [(second, data[start:end]) for start, end in pairwise(ends)]
    reply = reply_in(Exchange(b"", due=0.5, status=200, chunks=chunks))
    assert reply.times == {"ttft": 1.5, "tpot": 0.25, "latency": 4.5}
