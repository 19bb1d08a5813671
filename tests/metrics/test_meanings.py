import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.metrics.meanings import direction_of, meaning_of

HIGHER = """
throughput tokens_per_s tokens_per_sec tokensPerSecond exp_per_second images/s img/sec val_acc
accuracy_top_1 top1 top_5 f1 exact_match speed qps fps goodput requests_per_second tflops bleu
samples_per_joule tokens_per_gpu_per_sec bytes_read_per_sec throughput_at_100ms gb_per_s speedup
memory_bandwidth train_samples_per_second eval/accuracy mb_per_sec
latency_lstm_ptb_Inference_Request_Throughput
"""
LOWER = """
ttft tpot itl ttft_p99
end_to_end_latency e2e_latency cold_start_time startup_time ms_per_step p99_ms
sec_per_iter s/it latency_us train_loss eval/loss perplexity wer word_error_rate error_rate
errors_per_sec failures_per_second dropped_frames_per_sec cache_misses_per_sec page_faults/s
retries_per_s accuracy_drop throughput_loss speed_degradation time_to_accuracy time_to_first_token
time_per_output_token accuracy_eval_time peak_memory rss_mb model_size_bytes train_runtime
elapsed_seconds joules_per_token cost_per_hour inference_p50 code_gen_time total_time duration
throughput_lstm_ptb_Inference_Request_aggregate_report_99_line
"""
NEITHER = """
start_time end_time step_timestamp uptime loss_scale throughput_std latency_stddev time_limit
error_count exit_code neg_log_loss latency_reduction loss_drop time_saved_ms free_memory_mb
memory_utilization heap batch_size learning_rate epoch iters s latency_delta_ms target_throughput
context_switches_per_sec allocations_per_sec time_between_failures bytes_read accuracy_diff
"""


@pytest.mark.parametrize(
    ("names", "better"), [(HIGHER, "higher"), (LOWER, "lower"), (NEITHER, None)], ids=range(3)
)
def test_the_names_of_the_field(names, better):
    assert {name: direction_of(name) for name in names.split()} == dict.fromkeys(
        names.split(), better
    )


@pytest.mark.parametrize(
    ("name", "unit", "better"),
    [
        ("speed", "ms", "lower"),
        ("speed", "s/it", "lower"),
        ("latency", "it/s", "higher"),
        ("p50", "usec", "lower"),
        ("heap", "MiB", "lower"),
        ("copy", "GB/s", "higher"),
        ("x", "tokens per second", "higher"),
        ("x", "errors/s", "lower"),
        ("errors", "1/s", "lower"),
        ("x", "tokens/J", "higher"),
        ("accuracy", "%", "higher"),
        ("throughput_std", "images/s", None),
        ("start_time", "s", None),
        ("free", "GiB", None),
        ("power", "W", None),
    ],
)
def test_the_unit_comes_first(name, unit, better):
    assert direction_of(name, unit) == better


def test_only_times_and_speeds_that_cannot_be_zero_are_called_so():
    names = ["latency", "tokens_per_s", "queue_time", "gc_ms", "errors_per_sec", "loss", "acc"]
    expected = ["time", "speed", "cost", "cost", "cost", "cost", "quality"]
    assert [meaning_of(name).quantity for name in names] == expected


@given(st.text("per_/ sm1Tto", max_size=12), st.none() | st.text("per/ sB", max_size=6))
def test_letter_case_aside_any_text_has_an_answer(name, unit):
    assert direction_of(name, unit) in ("higher", "lower", None)
    assert direction_of(f"{name}_std", unit) is None
