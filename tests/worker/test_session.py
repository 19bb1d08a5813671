import itertools
from types import SimpleNamespace

import pytest

from benchmark_ops.worker.stepping import Session


def test_a_step_whose_loss_is_not_finite_fails():
    session = Session.__new__(Session)
    session._workload, session._batches = (
        SimpleNamespace(step=lambda: float("nan")),
        itertools.repeat(()),
    )
    with pytest.raises(ArithmeticError, match="the loss is nan"):
        session.steps(1)
