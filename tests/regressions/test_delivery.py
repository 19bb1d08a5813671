"""Each address gets each change once, whichever run found it."""

from collections import defaultdict
from datetime import timedelta

import pytest

from benchmark_ops.digests import short_digest
from benchmark_ops.notifications import notify
from benchmark_ops.pipeline.publish import publish_stored
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.warehouse import open_warehouse
from tests.regressions.nights import case, timed

SLOW = timed(200)
ONCE = [["regression"]]


class Post:
    """Takes the messages in place of Apprise, except those to the address `wrong`."""

    def __init__(self, monkeypatch):
        self.got = defaultdict(list)
        self._monkeypatch = monkeypatch
        monkeypatch.setattr(notify, "_send", self._send)

    def use(self, addresses):
        self._monkeypatch.setenv(notify.ADDRESSES, addresses)

    def _send(self, address, _suite, changes, _follow_ups):
        if address == "wrong":
            return "did not take the message"
        self.got[address].append([change.verdict for change in changes])
        return None


@pytest.fixture
def post(nights, monkeypatch):
    nights.steady(timed(100))
    return Post(monkeypatch)


@pytest.mark.parametrize("address", ["team", ""])
def test_a_run_that_stopped_before_its_verdict_leaves_it_to_the_next(nights, post, address):
    post.use(address)
    nights.publish(SLOW)
    assert [nights.run(SLOW), nights.run(SLOW)] == [3, 0]
    assert post.got[address] == (ONCE if address else [])


@pytest.mark.parametrize("own_address", ["", "me"])
@pytest.mark.parametrize(("only", "has_joined"), [((), True), (("a",), True), (("a",), False)])
def test_a_run_by_hand_does_not_take_the_nightlys_alert(
    nights, post, own_address, only, has_joined
):
    post.use("team" if has_joined else "")
    nights.run(timed(100))
    post.use(own_address)
    assert nights.run(SLOW, only=only) == 3
    post.use("team")
    assert [nights.run(SLOW), nights.run(SLOW)] == [3, 0]
    assert post.got["team"] == ONCE


@pytest.mark.parametrize("beside", ["", "mail"])
def test_a_corrected_address_gets_what_the_wrong_one_did_not_and_its_successor_does_not(
    nights, post, beside
):
    post.use(f"wrong {beside}")
    assert [nights.run(SLOW), nights.run(SLOW)] == [3, 1]
    for address in ("right", "rotated"):
        post.use(f"{address} {beside}")
        assert nights.run(SLOW) == 0
    assert post.got == {name: ONCE for name in ("right", beside) if name}


def test_added_addresses_get_only_what_comes_after(nights, post):
    post.use("team mail")
    nights.run(SLOW)
    post.use("team mail added")
    assert [nights.run(SLOW), nights.run(timed(100))] == [0, 0]
    both = [["regression"], ["recovered"]]
    assert post.got == {"team": both, "mail": both, "added": [["recovered"]]}


@pytest.mark.parametrize(("days", "sent"), [(13, [["regression", "new_failure"]]), (15, ONCE)])
def test_only_what_is_still_open_is_sent_after_two_weeks(nights, post, days, sent):
    nights.run(SLOW, case("failed", "b"))
    nights.now += timedelta(days=days - 1)
    post.use("team")
    nights.run(SLOW)
    assert post.got == {"team": sent}


@pytest.mark.parametrize("days_off", [365, -365])
def test_what_a_run_with_a_wrong_clock_found_is_sent_once(nights, post, days_off):
    nights.publish(case("failed"), days_off=days_off)
    post.use("team")
    nights.run(case("failed"))
    nights.run(case("failed"))
    assert post.got == {"team": [["new_failure"]]}


@pytest.mark.parametrize(
    ("files", "sent"),
    [([".json", ".json.sent"], []), ([".json"], [["regression", "new_failure"]]), ([], ONCE)],
)
def test_an_earlier_versions_marks_are_kept_to_and_its_history_is_not_sent(
    nights, post, files, sent
):
    for value in (50, 50, 25, 25):
        nights.publish(timed(value), takes_place=False)
    summary = nights.publish(SLOW, case("failed", "b"), takes_place=False)
    for suffix in files:
        key = f"messages/demo/{short_digest('team')}/{publication_id(summary)}{suffix}"
        nights.store.create(key, b"")
    post.use("team")
    assert [nights.run(SLOW), nights.run(SLOW)] == [0, 0]
    assert post.got["team"] == sent


def test_two_runs_at_once_send_one_message(nights, post):
    post.use("team")
    runs = [nights.begin(SLOW), nights.begin(SLOW)]
    assert [nights.finish(run) for run in runs] == [3, 0]
    assert post.got == {"team": ONCE}


def test_publishing_a_stopped_run_does_not_tell_its_change_again(nights, post):
    summarize(nights.begin(SLOW))
    [change] = nights.publish(SLOW).changes
    assert publish_stored(nights.store, open_warehouse(nights.store), None) == 1
    assert nights.still_open() == [change]
