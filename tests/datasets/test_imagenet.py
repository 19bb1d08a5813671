import errno
import json
from pathlib import Path

import pytest
from PIL import Image

from benchmark_ops.datasets import sources, states
from benchmark_ops.datasets.imagenet import stage_imagenet
from benchmark_ops.datasets.layouts import LAYOUTS, folder
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.schema.datasets import DatasetSource, source_named
from tests.datasets.imagenet import EXPECTED, IMAGES, WNIDS, tar_of, write_archives, write_tree
from tests.project import command, run_script, wait_for

TRAIN = sources.ARCHIVES["train"]


@pytest.fixture
def stage(tmp_path):
    def stage(source, split="train", layout="folder", **variant):
        spec = DatasetSource(source=source and str(source), **variant)
        return stage_imagenet(tmp_path / "staged", spec, split, layout, tmp_path)

    return stage


@pytest.fixture
def archives(tmp_path):
    return write_archives(tmp_path / "archives")


def pictures(dataset):
    return [Image.open(file) for file in Path(dataset.path).glob("*/*")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "environment"),
    [("folder", "zoos"), ("webdataset", "zoos"), ("tfrecord", "tensorflow"), ("recordio", "mxnet")],
)
def test_the_frameworks_own_reader_finds_every_image_once_with_its_label(
    stage, archives, tmp_path, layout, environment
):
    staged = [
        stage(archives, "train", layout),
        stage(archives, "val", layout),
        stage(write_tree(tmp_path / "tree"), "train", layout),
    ]
    if layout != "folder":
        staged.append(stage(staged[0].path, "train", layout))  # already converted
    printed = run_script(
        environment, Path(__file__).with_name("readers.py"), layout, *(it.path for it in staged)
    )
    assert json.loads(printed.splitlines()[-1]) == [list(map(list, EXPECTED))] * len(staged)
    assert {(it.images, it.subset, it.generated) for it in staged} == {(12, True, False)}


def test_odd_files_become_plain_jpegs_and_the_rest_are_untouched(stage, archives):
    dataset = stage(archives)
    assert {(image.format, image.mode) for image in pictures(dataset)} == {
        ("JPEG", "RGB"),
        ("JPEG", "L"),
    }
    assert Path(dataset.path, WNIDS[0], f"{WNIDS[0]}_0.JPEG").read_bytes() == IMAGES[0][1]


def test_variants(stage, archives):
    assert {image.height for image in pictures(stage(archives, shorter_side=16))} == {16}
    assert {image.height for image in pictures(stage(archives, resize=3))} == {96}
    staged = [stage(archives, copies=copies) for copies in (0.25, 1, 2.5)]
    assert [(dataset.images, len(pictures(dataset))) for dataset in staged] == [
        (3, 3),
        (12, 12),
        (30, 30),
    ]
    assert len({dataset.digest for dataset in staged}) == 3
    named = [source_named({}, "imagenet-480px-256px-q95", split) for split in ("train", "val")]
    assert [(spec.shorter_side, spec.quality) for spec in named] == [(480, 95), (256, 95)]


def test_classes_are_shuffled_across_shards(stage, archives):
    first = Path(
        stage(archives, layout="webdataset", copies=8).path, "train-000000.tar"
    ).read_bytes()
    assert all(wnid.encode() in first for wnid in WNIDS)


def test_it_is_staged_once_until_the_source_changes(stage, tmp_path):
    tree = write_tree(tmp_path / "tree")
    first = stage(tree)
    written = Path(first.path).stat().st_mtime_ns
    assert (stage(tree), Path(first.path).stat().st_mtime_ns) == (first, written)
    (tree / "train" / WNIDS[0] / "more.jpg").write_bytes(IMAGES[0][1])
    second = stage(tree)
    assert (second.images, second.digest == first.digest) == (13, False)
    tree.rename(tmp_path / "moved")
    assert stage(tree) == second
    assert stage(tmp_path / "moved").digest == second.digest


def test_the_stand_in_has_real_sized_jpegs_and_says_what_it_is(stage):
    dataset = stage(None, images=8)
    assert (dataset.generated, len(pictures(dataset))) == (True, 8)
    assert 70_000 < dataset.size / 8 < 150_000


def test_every_cut_of_an_archive_is_named(stage, archives):
    whole = (archives / TRAIN).read_bytes()
    for length in range(0, len(whole.rstrip(b"\0")), 768):
        (archives / TRAIN).write_bytes(whole[:length])
        with pytest.raises(StepFailed, match=f"{TRAIN} is truncated"):
            stage(archives)


@pytest.mark.parametrize("content", [b"not an image", IMAGES[3][1][:-9]], ids=["text", "cut"])
def test_an_undecodable_image_is_named(stage, tmp_path, content):
    with pytest.raises(StepFailed, match=f"{WNIDS[0]}_3.JPEG cannot be decoded"):
        stage(write_archives(tmp_path / "archives", IMAGES | {3: (0, content)}))
    assert not list(tmp_path.glob("staged/[!.]*"))


def test_other_faults_of_a_source(stage, archives, monkeypatch):
    monkeypatch.setitem(sources.OFFICIAL, (archives / TRAIN).stat().st_size, "0" * 32)
    with pytest.raises(StepFailed, match=r"is damaged: its MD5"):
        stage(archives)
    (archives / TRAIN).write_bytes(tar_of({"../../n01_1.JPEG": IMAGES[0][1]}))
    with pytest.raises(StepFailed, match="points outside"):
        stage(archives)
    (archives / sources.DEVKIT).unlink()
    with pytest.raises(BadInput, match="which has its labels"):
        stage(archives, "val")


@pytest.mark.parametrize("layout", ["tfrecord", "recordio"])
def test_a_converted_split_that_was_cut_is_refused(stage, archives, layout):
    converted = Path(stage(archives, layout=layout).path)
    file = max(converted.glob("train*"), key=lambda file: file.stat().st_size)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(StepFailed, match=f"{file.name} is truncated"):
        stage(converted, layout=layout)


def test_a_converted_split_with_a_shard_missing_is_refused(stage, archives):
    converted = Path(stage(archives, layout="tfrecord").path)
    next(converted.glob("train-00003-*")).unlink()
    with pytest.raises(StepFailed, match="has 7 of the shards"):
        stage(converted, layout="tfrecord")


def test_one_split_is_not_taken_for_the_other_nor_half_a_tree_for_its_archive(stage, archives):
    with pytest.raises(BadInput, match="is not the val split"):
        stage(archives / TRAIN, "val")
    (archives / "train" / WNIDS[0]).mkdir(parents=True)
    (archives / "train" / WNIDS[0] / "a.JPEG").write_bytes(IMAGES[0][1])
    assert stage(archives).images == 12


def test_an_image_that_is_overwritten_is_staged_again_and_a_note_is_not(stage, tmp_path):
    first = stage(tree := write_tree(tmp_path / "tree"))
    (tree / "notes.txt").touch()
    assert stage(tree) == first
    next(tree.glob("train/*/*_0.JPEG")).write_bytes(IMAGES[3][1] + b" ")
    assert stage(tree).digest != first.digest


def test_every_image_is_watched_and_an_unmarked_copy_is_kept(stage, tmp_path, monkeypatch):
    monkeypatch.setattr(states, "_IMAGES_IN_FIRST_NAME", 2)
    first = stage(tree := write_tree(tmp_path / "tree"))
    mark = next(tmp_path.glob("staged/.*.current"))
    name = first.path.rpartition("-")[0] + states.local_state(tree).first_suffix
    Path(first.path).rename(name)  # as 0.2.0 left it
    mark.unlink()
    with monkeypatch.context() as patch:
        patch.delattr(folder, "write")
        assert stage(tree).path == name
    mark.unlink()
    max(tree.glob("train/*/*")).write_bytes(IMAGES[3][1] + b" ")
    assert stage(tree).digest != first.digest


@pytest.mark.slow
def test_nothing_is_staged_for_a_case_that_is_skipped(project):
    project.variables["BENCHMARK_OPS_DATA_ROOT"] = str(project.root / "data")
    project.write(command("b", "true", params={"data": "imagenet"}, resources={"gpus": 64}))
    assert project.run()["b"]["status"] == "skipped"
    assert not (project.root / "data").exists()


def test_a_full_disk_leaves_nothing_that_passes_for_complete(stage, archives, monkeypatch):
    def fill(target, *_):
        (target / "half").touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(folder, "write", fill)
        stage(archives)
    assert len(pictures(stage(archives))) == 12


@pytest.mark.slow
def test_a_killed_stager_and_then_two_at_once(project):
    root = project.root / "data"
    arguments = [
        "stage",
        "imagenet",
        "--images",
        150,
        "--layout",
        "tfrecord",
        "--data-root",
        root,
        "--json",
    ]
    killed = project.spawn(*arguments)
    wait_for(lambda: list(root.glob(".*draft*/train-*")))
    killed.kill()
    killed.communicate()
    assert not list(root.glob("[!.]*"))
    first, second = (
        json.loads(run.communicate()[0]) for run in [project.spawn(*arguments) for _ in range(2)]
    )
    assert first == second
    assert LAYOUTS["tfrecord"].adopt(Path(first["path"])) == first["images"] == 150
    assert not list(root.glob(".*draft*"))
