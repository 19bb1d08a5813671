"""Puts ImageNet where the commands of AWS's tasks look for it."""

from pathlib import Path

from benchmark_ops.datasets.imagenet import stage_imagenet
from benchmark_ops.disk.locations import data_root
from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.schema.datasets import DatasetSource, Split, source_named

# Each file, with the split and the variant that it holds.
_Files = dict[str, tuple[Split, str]]
_Q95: _Files = {
    "~/data/train-480px-q95.rec": ("train", "imagenet-480px-q95"),
    "~/data/val-256px-q95.rec": ("val", "imagenet-256px-q95"),
}


def _imagenet1k(variant: str) -> _Files:
    return {
        "data/imagenet1k-train.rec": ("train", variant),
        "data/imagenet1k-val.rec": ("val", variant),
    }


_DATA_SETS: dict[str, _Files] = {
    "imagenet": _imagenet1k("imagenet"),
    "imagenet-256px-q90": _imagenet1k("imagenet-256px-q90"),
    "imagenet-480px-q95": _Q95,
    "imagenet-480px-256px-q95": {
        **_Q95,
        "~/data/train-256px-q95.rec": ("train", "imagenet-256px-q95"),
    },
    "imagenet-ebs": {},
}


def provide(data_set: str | None, source: str | None) -> None:
    """Stage the files from the source and link to them, except those that the user put there."""
    name = (data_set or "").lower()
    if "imagenet" not in name:
        if source:
            raise BadInput("--data-source needs --data-set with one of ImageNet's names")
        return
    if name not in _DATA_SETS:
        raise BadInput(f"--data-set: unknown data set {data_set!r}; {suggest(name, _DATA_SETS)}")
    if name == "imagenet-ebs" and (source or not Path("~/data").expanduser().is_dir()):
        raise BadInput(
            "--data-set imagenet-ebs is a copy of a bucket of AWS's, which cannot be staged: put "
            "your copy in ~/data, or use --data-set imagenet with --data-source"
        )
    for file, (split, variant) in _DATA_SETS[name].items():
        link = Path(file).expanduser()
        if link.exists() and not (source and _is_ours(link)):
            continue
        if not source:
            raise BadInput(
                f"--data-set {name}: there is no {file}. Put it there, or give your copy of "
                "ImageNet as --data-source"
            )
        spec = source_named({"imagenet": DatasetSource(source=source)}, variant, split)
        assert spec
        staged = stage_imagenet(data_root().absolute(), spec, split, "recordio", Path.cwd())
        records = next(Path(staged.path).glob("*.rec"))
        link.parent.mkdir(parents=True, exist_ok=True)
        for suffix in (".idx", ".rec"):
            path = link.with_suffix(suffix)
            if path.exists() and not path.is_symlink():
                raise BadInput(f"{path} is not the index of the staged data: remove it")
            path.unlink(missing_ok=True)
            path.symlink_to(records.with_suffix(suffix))


def _is_ours(link: Path) -> bool:
    """Return whether it leads to a staged folder, under this data root or an earlier one."""
    folder = link.resolve().parent
    return link.is_symlink() and folder.match("imagenet-*-recordio-*")
