import subprocess
import sys

SCRIPT = """
import resource, sys, numpy
from benchmark_ops.worker.operators.allocator import keep_freed_memory
if sys.argv[1] == "keep":
    keep_freed_memory()
for _ in range(3):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    outputs = [numpy.ones(1 << 18) for _ in range(4)]
    del outputs
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


def test_a_repeated_call_touches_no_new_pages():
    faults = {
        mode: int(subprocess.check_output([sys.executable, "-c", SCRIPT, mode]))
        for mode in ("keep", "default")
    }
    assert faults["keep"] < 50 < faults["default"]
