"""The words that the field uses in metrics' names, by what they tell."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIMES = _words(
    "time times latency latencies duration elapsed runtime walltime wallclock ttft tpot itl tbt "
    "ttfb ttlt rtt e2el"
)
# Times too, but a sound benchmark may have none of them.
WAITS = _words("wait waiting stall stalled pause delay lag overhead jitter idle gc queue blocked")
RATES = _words("throughput goodput speed bandwidth fps qps rps tps ips iops tput tflops gflops")
QUALITIES = _words(
    "acc accuracy f1 em top1 top5 recall auc auroc bleu rouge miou iou ndcg mrr psnr ssim dice "
    "speedup efficiency mfu"
)
LOSSES = _words("loss perplexity ppl error err wer cer mse rmse mae mape nll fid")
COSTS = _words("memory mem rss vram footprint energy joules cost dollars usd")
# Less is better, also as a rate.
MISHAPS = _words(
    "errors errs failure failures fail fails failed fault faults miss misses missed drops dropped "
    "lost retry retries retransmits retransmissions timeout timeouts stalls ooms crashes "
    "exceptions rejected rejections aborts aborted evictions preemptions collisions conflicts "
    "violations leak leaks leaked restarts warnings 4xx 5xx"
)
# As a rate, these may be work that was done or work that was wasted.
SIDE_EFFECTS = _words(
    "alloc allocs allocation allocations allocated switches interrupts syscalls collections "
    "wakeups swap swaps spills recompiles recompilations migrations offered arrival arrivals"
)
# After a quality or a rate, these are what was lost of it.
FALLS = _words("drop degradation decrease regression gap penalty slowdown")
# After the thing measured, these make it something else, as in `loss_scale` and `latency_delta`.
OTHER_HEADS = _words(
    "scale count code weight delta diff difference change gain improvement reduction increase "
    "ratio offset skew drift id index seed stamp timestamp interval utilization util "
    "read written processed transferred sent received"
)
# Wherever they stand, these make it a setting, a spread, or something of which more is better.
DISQUALIFIERS = _words(
    "std stddev stdev sd variance var cv iqr sem stderr limit target threshold budget slo "
    "neg negative inverse inv free available remaining saved savings headroom capacity uptime "
    "mtbf lifetime life between timestamp"
)
# With `time`, these make it a reading of the clock.
MOMENTS = _words("start end begin finish started ended finished current unix posix")
# What follows these only says under which conditions, as in `time_to_accuracy`.
CONDITIONS = _words("to at for with without under until vs versus on after before")
