"""The callables and the commands. Each repeats its unit as often as its pace says."""

import time

from library import units
from library.pace import Pace

UNITS_IN_CALL = 500  # at the first commit; enough that rounding moves a ratio by about 0.1%


def step(case, unit):
    """Return the callable of a case."""
    pace, work = Pace(case), getattr(units, unit)()

    def call():
        for _ in range(round(UNITS_IN_CALL * pace.next_cost())):
            work()

    return call


def command(case, unit, count):
    """Do the work of a command, and print how long that took."""
    pace, work = Pace(case), getattr(units, unit)()
    started = time.perf_counter()
    for _ in range(round(count * pace.next_cost())):
        work()
    print(f"took {time.perf_counter() - started:.6f} s")
