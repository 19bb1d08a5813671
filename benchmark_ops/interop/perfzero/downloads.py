"""`--data_downloads`. Each target appears whole or not at all, so one that exists is complete."""

import re
import shutil
import tarfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchmark_ops.datasets.files import unpack
from benchmark_ops.datasets.remotes import open_remote
from benchmark_ops.datasets.transfers import download
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.interop.perfzero.flags import Flags, listed
from benchmark_ops.storage.folders import locked

_URL = r"(?is)(gs|s3|https?|file)://([^/\[\]]*|\[[0-9a-f:]+\](:\d+)?)(/.*)?"


def downloads_in(flags: Flags) -> list[tuple[str, Path]]:
    found = []
    for flag in ("gcs_downloads", "data_downloads"):
        for entry in listed(flags[flag]):
            url, _, target = entry.partition(";")
            url = url.removesuffix("*").rstrip("/")
            if url.startswith("gcs://"):
                url = f"gs{url.removeprefix('gcs')}"
            if not re.fullmatch(_URL, url):
                raise BadInput(f"--{flag}: {url} is not a gs, s3, http, https or file URL")
            name = target or unquote(url.partition("?")[0].rpartition("/")[2])
            found.append((url, Path(flags["root_data_dir"], name)))
    return found


def place(url: str, target: Path) -> None:
    if target.exists():
        return
    draft = target.with_name(f".{target.name}.draft")  # a download resumes from it
    with locked(target.with_name(f".{target.name}.lock"), f"another download of {target}"):
        if target.exists():
            return
        arrived = _fetch(url, draft)
        is_archive = urlsplit(url).path.endswith((".gz", ".tgz")) and arrived.is_file()
        if is_archive and (tarfile.is_tarfile(arrived) or ".tar" in arrived.suffixes):
            unpack(arrived, target.parent)
        if not target.exists():  # an archive may hold a folder of the target's name
            arrived.rename(target)
        shutil.rmtree(draft, ignore_errors=True)


def _fetch(url: str, draft: Path) -> Path:
    draft.mkdir(exist_ok=True)
    if url.startswith("file://"):
        source = Path(url.removeprefix("file://"))
        if not source.exists():
            raise BadInput(f"{url} cannot be downloaded: there is no such file")
        if source.is_dir():
            return Path(shutil.copytree(source, draft, dirs_exist_ok=True))
        return Path(shutil.copyfile(source, draft / source.name))
    remote = open_remote(url)
    if not (files := remote.files([])):
        raise StepFailed(f"there is nothing at {url}")
    download(remote, files, draft)
    is_file = url.startswith("http") or [file.name for file in files] == [url.rpartition("/")[2]]
    return draft / files[0].name if is_file else draft
