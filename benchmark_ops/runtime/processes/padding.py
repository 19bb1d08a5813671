"""Variables of random length, which give a paired process a heap layout of its own.

Address randomization does not move objects within the heap. A harmless edit does, and that alone
can make a loop 3% faster in every trial.
"""

import random

_VARIABLES = 16
_LONGEST = 1024  # so that some are among the allocator's small objects, and some are not


def padding() -> dict[str, str]:
    return {
        f"BENCHMARK_OPS_PADDING_{number}": "x" * random.randrange(_LONGEST)
        for number in range(_VARIABLES)
    }
