"""How much work each call of a case does in this commit."""

import os

from library import helpers  # noqa: F401  (so that the harmless edits are to code that is loaded)
from library.costs import COSTS, STALL_PERIOD, UNLUCKY_PERIOD


class Pace:
    def __init__(self, case):
        self._steady, self._stall, self._unlucky = COSTS[case]
        self._calls = 0
        self._draw_luck()
        os.register_at_fork(after_in_child=self._draw_luck)

    def next_cost(self):
        """Return the next call's work, as a multiple of the first commit's."""
        self._calls += 1
        cost = self._steady
        if self._is_unlucky:
            cost += self._unlucky * UNLUCKY_PERIOD
        if self._calls % STALL_PERIOD == 0:
            cost += self._stall * STALL_PERIOD
        return cost

    def _draw_luck(self):
        self._is_unlucky = int.from_bytes(os.urandom(4), "big") % UNLUCKY_PERIOD == 0
