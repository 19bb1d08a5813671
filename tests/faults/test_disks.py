"""Each disk is a small tmpfs, or a read-only view, in a mount namespace of the command's own."""

import signal
import subprocess

import pytest

from tests.faults.nights import TALLY, draws, only_in_full, rounds
from tests.project import command

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]

# The folder's files move to a tmpfs with $2 pages to spare, and afterwards back.
NEARLY_FULL = """
folder=$1 pages=$2; shift 2
mkdir -p "$folder"; mv "$folder" "$folder.real"; mkdir "$folder"
mount -t tmpfs -o size=4m none "$folder"; cp -a "$folder.real/." "$folder"
head -c $((($(stat -f -c %a "$folder") - pages) * $(stat -f -c %S "$folder"))) /dev/zero \
    > "$folder/.filler"
status=0; "$@" || status=$?
rm "$folder/.filler"; cp -a "$folder/." "$folder.real"; umount -l "$folder"
rmdir "$folder"; mv "$folder.real" "$folder"; exit $status
"""
READ_ONLY = 'mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"; shift; exec "$@"'


@pytest.fixture(autouse=True)
def _namespaces():
    if subprocess.run(["sh", "-c", "unshare -Urm true"], capture_output=True).returncode:
        pytest.skip("a small disk needs Linux's user namespaces")


def call(project, arguments, script, *given):
    before = ["unshare", "-Urm", "sh", "-ec", script, "sh", *given]
    process = project.spawn(*arguments, before=before)
    errors = process.communicate(timeout=600)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


def test_a_store_that_fills_up_stops_the_run_until_there_is_room(night):
    draw = draws("full store")
    for _ in rounds(1, 15):
        night.go_back()
        pages = draw.randint(2, 24)
        status, said = call(
            night.project, night.arguments(), NEARLY_FULL, night.project.store, pages
        )
        assert (status, "No space left" in said) == (1, True), said
        night.resume(pages)
        TALLY["full store"] += 1


def test_a_data_set_with_no_room_leaves_its_case_for_later_and_the_others_run(night):
    night.go_back()
    status, said = call(
        night.project, night.arguments(), NEARLY_FULL, night.project.root / "data", 0
    )
    assert (status, night.finished_cases()) == (3, {"slower", "steady"}), said
    assert night.run().status == 3
    night.check_whole("tonight", "full data root")
    TALLY["full data root"] += 1


@pytest.mark.parametrize("writer", ["seq 100000", 'seq 100000 > "$TMPDIR/own" 2>&-'])
def test_a_case_does_not_fail_for_a_full_temporary_folder(project, writer):
    project.variables["TMPDIR"] = scratch = str(project.root / "scratch")
    metrics = {"n": {"pattern": r"n=(\d+)"}}
    project.write(command("loud", f"{writer} && echo n=1", metrics=metrics))
    status, said = call(project, ["run", project.file, "--run-id", "r"], NEARLY_FULL, scratch, 8)
    assert (status, "No space left" in said, "--run-id=r" in said) == (1, True, True), said
    assert project.run("--run-id", "r")["loud"]["attempt"] == 1
    TALLY["full temporary folder"] += 1


def test_a_read_only_store_stops_the_run_until_it_takes_writes(night):
    steps = draws("read-only").sample(["plan", "stage", "measure", "summarize", "detect"], 5)
    for number in rounds(1, 5):
        night.go_back()
        night.run(point=(steps[number], 1, signal.SIGKILL))
        status, said = call(night.project, night.arguments(), READ_ONLY, night.project.store)
        assert (status, "Read-only" in said, "--run-id=tonight" in said) == (1, True, True), said
        night.resume(steps[number])
        TALLY["read-only store"] += 1


@only_in_full
def test_a_damaged_table_is_read_even_where_it_cannot_be_written_again(night):
    night.project.variables["BENCHMARK_OPS_CACHE"] = str(night.project.root / "cache")
    (file := min(night.project.store.glob("tables/metrics/demo/*"))).write_bytes(b"PAR1")
    status, said = call(night.project, ["query", "trend"], READ_ONLY, night.project.store)
    assert (status, file.read_bytes()) == (0, b"PAR1"), said
    TALLY["read-only store"] += 1


def test_a_checkout_that_does_not_fit_is_made_when_there_is_room(project):
    """Git gives no error number, and its words follow the locale."""
    repository = project.root / "repository"
    repository.mkdir()
    (repository / "large").write_bytes(b"x" * (5 << 20))  # zeros would make a sparse file
    git = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for arguments in (["init"], ["add", "large"], ["commit", "-m", "Add a file"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    environments = {"default": {"repositories": {"code": {"url": str(repository)}}}}
    project.write(command("case", "true"), environments=environments)
    cache = project.root / "cache"
    project.variables |= {"BENCHMARK_OPS_CACHE": str(cache), "LANGUAGE": "de", "LC_ALL": "C.UTF-8"}
    status, said = call(project, ["run", project.file, "--run-id", "r"], NEARLY_FULL, cache, 600)
    assert (status, "[Errno 28]" in said, "--run-id=r" in said) == (1, True, True), said
    assert project.run("--run-id", "r")["case"]["status"] == "ok"
    TALLY["full cache"] += 1
