"""Finds a split of ImageNet in a folder: as the official archives, or as an extracted tree."""

import io
import os
import re
import tarfile
from pathlib import Path, PurePosixPath

from benchmark_ops.datasets.catalog import Catalog
from benchmark_ops.datasets.progress import Progress
from benchmark_ops.datasets.tars import DAMAGE, check_end, members
from benchmark_ops.datasets.transfers import checksum
from benchmark_ops.errors import BadInput, StepFailed

ARCHIVES = {"train": "ILSVRC2012_img_train.tar", "val": "ILSVRC2012_img_val.tar"}
DEVKIT = "ILSVRC2012_devkit_t12.tar.gz"
FULL_SIZE = {"train": 1_281_167, "val": 50_000}
# An archive of the official length must have the official MD5. Any other is taken for a subset.
OFFICIAL = {
    147_897_477_120: "1d675b47d978889d74fa0da5fadfb00e",
    6_744_924_160: "29b22e2961454d5413ddabcf34fc5622",
    2_568_145: "fa75699e90414af021442c21a62c3abf",
}
_DEVKIT_MIB = 256
_IMAGE_ENDINGS = (".jpeg", ".jpg", ".png")


def catalog_of(source: Path, split: str) -> Catalog:
    """`source` is a folder, or the split's archive."""
    folder, archive = (
        (source, source / ARCHIVES[split]) if source.is_dir() else (source.parent, source)
    )
    catalog = Catalog()
    by_id, truth = _read_devkit(folder / DEVKIT) if (folder / DEVKIT).exists() else ({}, [])
    trees = {name: _class_folders(folder / name) for name in ARCHIVES} if source.is_dir() else {}
    if archive.name != ARCHIVES[split] and archive.name in ARCHIVES.values():
        raise BadInput(f"{archive.name} is not the {split} split")
    if trees.get(split) and not archive.is_file():  # beside it, a tree may be half extracted
        for wnid in trees[split]:
            place = folder / split / wnid
            for name in sorted(filter(_is_image, os.listdir(place))):  # noqa: PTH208
                catalog.add(name, wnid, place)
    elif archive.is_file():
        _check_official(archive)
        _index_archive(
            archive, catalog, [by_id[number] for number in truth] if split == "val" else None
        )
    else:
        raise BadInput(f"{source} has neither {ARCHIVES[split]} nor {split}/WNID/ folders")
    if not len(catalog):
        raise BadInput(f"{source} has no {split} images")
    if archive.is_file() and (
        odd := [wnid for wnid in catalog.wnids if not re.fullmatch(r"n\d+", wnid)]
    ):
        raise BadInput(f"{archive} is no {split} archive: {odd[0]} is not a WordNet id")
    classes = set(by_id.values()) or {*catalog.wnids, *(w for tree in trees.values() for w in tree)}
    for wnid in set(catalog.wnids) - classes:
        raise BadInput(f"{source}: the class {wnid} is not in {DEVKIT}")
    catalog.finish(list(classes))
    return catalog


def _is_image(name: str) -> bool:
    return name.lower().endswith(_IMAGE_ENDINGS) and not name.startswith(".")


def _class_folders(split: Path) -> list[str]:
    return sorted(path.name for path in split.glob("[!.]*") if path.is_dir())


def _check_official(archive: Path) -> None:
    expected = OFFICIAL.get(archive.stat().st_size)
    if expected and (found := checksum(archive, "md5")) != expected:
        raise StepFailed(f"{archive} is damaged: its MD5 is {found}, not {expected}")


def _index_archive(archive: Path, catalog: Catalog, val_classes: list[str] | None) -> None:
    """The train archive is a tar of tars, one a class. Nothing is extracted."""
    size = archive.stat().st_size
    with archive.open("rb") as file, Progress(f"reading {archive.name}", size, "B") as progress:
        for outer in members(file, 0, size, str(archive)):
            path = PurePosixPath(outer.name)
            if path.suffix == ".tar" and not path.name.startswith("."):
                where = f"{outer.name} in {archive}"
                for inner in members(
                    file, outer.offset_data, outer.offset_data + outer.size, where
                ):
                    if _is_image(name := inner.name.rpartition("/")[2]):
                        catalog.add(name, path.stem, archive, inner.offset_data, inner.size)
            elif _is_image(path.name):
                wnid = (
                    path.name.split("_")[0]
                    if val_classes is None
                    else _val_class(path, val_classes, archive)
                )
                catalog.add(path.name, wnid, archive, outer.offset_data, outer.size)
            progress.advance(outer.size)


def _val_class(image: PurePosixPath, val_classes: list[str], archive: Path) -> str:
    if not val_classes:
        raise BadInput(f"{archive} needs {DEVKIT} beside it, which has its labels")
    number = image.stem.rpartition("_")[2]
    if not re.fullmatch(r"[0-9]{1,100}", number) or not 0 < int(number) <= len(val_classes):
        raise BadInput(f"{DEVKIT} has no label for {image.name}")
    return val_classes[int(number) - 1]


def _read_devkit(devkit: Path) -> tuple[dict[int, str], list[int]]:
    """The WordNet id of each ILSVRC id, and each validation image's ILSVRC id."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    _check_official(devkit)
    try:
        with tarfile.open(devkit) as archive:
            files, size = {}, 0
            for member in archive:
                if (size := size + member.size) > _DEVKIT_MIB << 20:
                    raise ValueError(f"it holds more than the limit of {_DEVKIT_MIB} MiB")
                if member.isfile() and (file := archive.extractfile(member)):
                    files[Path(member.name).name] = file.read()
            check_end(archive)  # first, since SciPy can crash on a damaged file
        synsets = loadmat(io.BytesIO(files["meta.mat"]), squeeze_me=True)["synsets"].reshape(-1)
        # Ids past 1,000 are WordNet's inner nodes.
        by_id = {
            int(s["ILSVRC2012_ID"]): str(s["WNID"]) for s in synsets if s["ILSVRC2012_ID"] <= 1000
        }
        truth = list(map(int, files["ILSVRC2012_validation_ground_truth.txt"].split()))
    except (*DAMAGE, MatReadError, OSError, LookupError, TypeError, ValueError) as error:
        raise StepFailed(f"{devkit} is truncated or damaged: {error!r}") from None
    for number in set(truth) - by_id.keys():
        raise StepFailed(f"{devkit} is damaged: meta.mat has no class {number}")
    return by_id, truth
