import signal

import pytest

from tests.faults.nights import IS_FULL, SPEEDS, TALLY, draws, rounds
from tests.faults.victim import STEPS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]


@pytest.mark.parametrize(
    ("how", "short", "full"),  # each as the nights, and the signals in a night
    [
        (signal.SIGKILL, (1, 6), (50, 4)),
        (signal.SIGINT, (1, 2), (11, 4)),
        (signal.SIGTERM, (1, 2), (11, 4)),
    ],
    ids=["SIGKILL", "SIGINT", "SIGTERM"],
)
def test_a_night_that_is_stopped_again_and_again_ends_whole(night, how, short, full):
    nights, in_a_night = full if IS_FULL else short
    calls, draw = night.run(point=()).calls, draws(how.name)
    assert tuple(calls) == STEPS
    steps = draw.sample(STEPS, len(STEPS))  # dealt in turn, so that each gets its share
    for number in range(nights):
        night.go_back()
        chosen = {steps[(number * in_a_night + at) % len(steps)] for at in range(in_a_night)}
        points = [(step, draw.randint(1, calls[step]), how) for step in STEPS if step in chosen]
        for point in points:
            finished, before = night.finished_cases(), len(night.project.lines("ran"))
            ending = night.run(point=point)
            night.check_no_process_is_left()
            assert not finished & set(night.project.lines("ran")[before:]), points
            if how == signal.SIGKILL:
                assert ending.status == -how, (point, ending.errors)
            else:
                assert ending.status == 128 + how, (point, ending.errors)
                said = ending.errors.partition("interrupted\n")[2]
                assert point[0] == "start" or said.endswith("--run-id=tonight\n"), ending.errors
            seen = night.rows("SELECT benchmark FROM results WHERE run_id = 'tonight'")
            assert len(seen) in (0, len(SPEEDS)), points
            TALLY.update([how.name, f"signals in {point[0]}"])
        night.resume(points)


def test_two_processes_on_one_run_end_alike(night):
    for number in rounds(1, 10):
        night.go_back()
        endings = [end() for end in [night.begin(*night.arguments()) for _ in range(2)]]
        assert [ending.status for ending in endings] == [3, 3], endings
        assert endings[0].out == endings[1].out
        assert sorted(night.project.lines("ran")) == ["reader", "steady"]
        night.resume(number)
        TALLY["two processes, one run id"] += 1


def test_two_runs_at_once_each_end_whole(night):
    for number in rounds(1, 10):
        night.go_back()
        endings = [end() for end in [night.begin(*night.arguments(name)) for name in "ab"]]
        assert len(night.rows("SELECT id FROM changes")) == 1
        # The other one fails too only if it reaches its verdict first.
        assert sorted(ending.status for ending in endings) in ([0, 3], [3, 3]), endings
        for name in "ab":
            night.check_whole(name, number)
        TALLY["two processes, two run ids"] += 1
