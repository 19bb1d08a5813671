"""Clocks that go on while a user's test has frozen or replaced those of `time`."""

import time
from functools import partial

# Wrapped, since freezegun replaces every module's references to the functions themselves.
now = partial(time.perf_counter)
cpu_seconds = partial(time.process_time)
