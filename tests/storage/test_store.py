from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmark_ops.disk.folders import build_once
from benchmark_ops.errors import BadInput, StepFailed, Unavailable
from benchmark_ops.records import Pin
from benchmark_ops.storage.runs import Attempts, read_record
from benchmark_ops.storage.store import open_store


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path))


def test_of_many_writers_exactly_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: store.create("a/b", bytes([n]) * 100_000), range(8)))
    assert won.count(True) == 1
    assert store.read("a/b") == bytes([won.index(True)]) * 100_000
    assert store.keys("a") == ["a/b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"format": 99}', "has format 99.*upgrade"), (b'{"format": 1, "en', "is damaged")],
)
def test_a_file_that_cannot_be_read_is_named(store, content, cause):
    store.create("a/pin.json", content)
    with pytest.raises((BadInput, StepFailed), match=f"a/pin.json {cause}"):
        read_record(store, "a/pin.json", Pin)


def test_a_damaged_attempt_is_pending_and_the_one_before_does_not_stand_in(store):
    Attempts(store, "a", Pin).add(Pin(environment="old"))
    store.create("a/000002.json", b'{"format": 1, "en')
    attempts = Attempts(store, "a", Pin)
    assert (attempts.latest, attempts.is_pending, attempts.next) == (None, True, 3)


def test_whole_json_of_another_shape_is_not_taken_for_a_truncated_file(store):
    Attempts(store, "a", Pin, has_spares=True).add(Pin(environment="e"))
    store.replace("a/000001.json", other := b'{"format": 1}')
    with pytest.raises(StepFailed, match="Field required"):
        Attempts(store, "a", Pin)
    assert store.read("a/000001.json") == other


def test_a_folder_that_cannot_be_listed_does_not_pass_for_empty(store, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert store.keys("absent") == []
    with pytest.raises(Unavailable, match="loop"):
        store.keys("loop")


def test_a_failed_build_leaves_nothing_that_passes_for_complete(tmp_path):
    def half(draft):
        (draft / "half").touch()
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        build_once(tmp_path / "built", half)
    build_once(tmp_path / "built", lambda draft: (draft / "whole").touch())
    assert [file.name for file in (tmp_path / "built").iterdir()] == ["whole"]
