"""The pod's side of each step."""

import os

from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline.execution.pools import pool_for
from benchmark_ops.pipeline.execution.suite_folder import suite_folder
from benchmark_ops.pipeline.resolve import find_pin
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.pipeline.steps import RESOLVE, STEPS, Step
from benchmark_ops.runtime.distributed.pod_hosts import PodHosts, follow
from benchmark_ops.storage.runs import Run


def run_step(run: Run, name: str, item: str) -> None:
    step = STEPS.get(name)
    if not step or not step.in_pod:
        raise BadInput(f"this benchmark-ops has no step {name!r}: upgrade the image")
    if step is RESOLVE:
        # A pod cannot know its own digest, so its task adds that and stores the pin.
        pin = find_pin(selection_of(run), item, suite_folder(run), in_pod=True)
        run.write(f"found/{os.environ['BENCHMARK_OPS_POD']}.json", pin)
    elif not step.items:
        step.call(run)
    elif "BENCHMARK_OPS_GROUP_HOSTS" in os.environ:
        _in_group(step, run, int(item))
    else:
        step.call(run, int(item), hosts=PodHosts.alone())


def _in_group(step: Step, run: Run, shard: int) -> None:
    hosts, leader, address, token, patience = (
        os.environ[f"BENCHMARK_OPS_GROUP_{name}"]
        for name in ("HOSTS", "LEADER", "ADDRESS", "TOKEN", "PATIENCE")
    )
    if number := int(os.environ["JOB_COMPLETION_INDEX"]):
        with pool_for(run, shard) as pool:
            follow(pool, leader, token, number, float(patience))
    else:
        step.call(run, shard, hosts=PodHosts.gather(address, token, int(hosts), float(patience)))
