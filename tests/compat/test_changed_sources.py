"""The other tools' data follows its source, and never replaces what the user put there."""

import io
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from benchmark_ops.compat.aws.imagenet import provide
from benchmark_ops.compat.perfzero.downloads import place
from benchmark_ops.errors import BadInput


def test_imagenets_links_follow_the_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHMARK_OPS_DATA_ROOT", str(tmp_path / "root"))
    own = Path("data/imagenet1k-val.rec")
    own.parent.mkdir()
    own.write_text("mine")
    for side in (40, 50):
        Path(f"source{side}/train/n01440764").mkdir(parents=True)
        Image.new("RGB", (side, side)).save(f"source{side}/train/n01440764/a.JPEG")
        provide("imagenet", f"source{side}")
        record = Path("data/imagenet1k-train.rec").read_bytes()
        assert Image.open(io.BytesIO(record[32:])).size == (side, side)
    assert own.read_text() == "mine"


def test_a_download_follows_its_source(tmp_path):
    source, target = tmp_path / "a.tar.gz", tmp_path / "data/a.tar.gz"
    for name in ("old", "newer"):
        with tarfile.open(source, "w:gz") as archive:
            archive.addfile(tarfile.TarInfo(f"set/{name}"))
        place(f"file://{source}", target)
        assert [file.name for file in (tmp_path / "data/set").iterdir()] == [name]
    placed = target.stat().st_ino
    place(f"file://{source}", target)
    source.unlink()
    place(f"file://{source}", target)
    assert target.stat().st_ino == placed


def test_a_download_never_replaces_the_users_file(tmp_path):
    source, own, edited = tmp_path / "source", tmp_path / "own", tmp_path / "edited"
    source.write_text("one")
    own.write_text("mine")
    place(f"file://{source}", own)
    place(f"file://{source}", edited)
    edited.write_text("mine")
    source.write_text("another")
    with pytest.raises(BadInput, match="changed after it was downloaded"):
        place(f"file://{source}", edited)
    assert own.read_text() == edited.read_text() == "mine"
