"""`--data_downloads`. Each target appears whole or not at all, and follows its source."""

import logging
import re
import shutil
import tarfile
import uuid
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchmark_ops.compat.perfzero.flags import Flags, listed
from benchmark_ops.datasets.files import unpack
from benchmark_ops.datasets.remotes import open_remote
from benchmark_ops.datasets.states import State, digest_of, remote_state
from benchmark_ops.datasets.transfers import download
from benchmark_ops.disk.folders import locked
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import scrub
from benchmark_ops.storage.folder_store import FolderStore

log = logging.getLogger(__name__)

_URL = r"(?is)(gs|s3|https?|file)://([^/\[\]]*|\[[0-9a-f:]+\](:\d+)?)(/.*)?"


def downloads_in(flags: Flags) -> list[tuple[str, Path]]:
    urls: dict[Path, str] = {}  # as in PerfZero, the first for a target wins
    for flag in ("gcs_downloads", "data_downloads"):
        for entry in listed(getattr(flags, flag)):
            url, _, target = entry.partition(";")
            url = url.removesuffix("*").rstrip("/")
            if url.startswith("gcs://"):
                url = f"gs{url.removeprefix('gcs')}"
            if not re.fullmatch(_URL, url):
                raise BadInput(f"--{flag}: {url} is not a gs, s3, http, https or file URL")
            name = target or unquote(url.partition("?")[0].rpartition("/")[2])
            urls.setdefault(Path(flags.root_data_dir, name), url)
    return [(url, target) for target, url in urls.items()]


def place(url: str, target: Path) -> None:
    """Download to the target, unless it is up to date or the user put it there."""
    mark = target.with_name(f".{target.name}.source")  # digests of the source and of our copy
    if target.exists() and not mark.exists():
        return
    try:
        state = _state_at(url)
    except (BadInput, StepFailed, OSError) as error:
        if not target.exists():
            raise
        log.warning("using %s, whose source cannot be checked: %s", target, scrub(str(error), {}))
        return
    version = digest_of(url, state.digest)[:16]

    def is_current() -> bool:
        return state.is_conclusive and target.exists() and mark.read_text().startswith(version)

    if mark.exists() and is_current():
        return
    with locked(target.with_name(f".{target.name}.lock"), f"another download of {target}"):
        if mark.exists() and is_current():
            return
        if target.exists() and not mark.read_text().endswith(_local_digest(target)):
            raise BadInput(
                f"{target} was changed after it was downloaded, and its source may be newer: "
                f"remove it to download it again, or remove {mark} to keep it"
            )
        _replace(url, version, target)
        FolderStore(target.parent).replace(mark.name, f"{version} {_local_digest(target)}".encode())


def _state_at(url: str) -> State:
    if url.startswith("file://"):
        source = Path(url.removeprefix("file://"))
        if not source.exists():
            raise BadInput(f"{url} cannot be downloaded: there is no such file")
        return State(_local_digest(source))
    if not (files := open_remote(url).files([])):
        raise StepFailed(f"there is nothing at {url}")
    return remote_state(files, folders=[])


def _local_digest(path: Path) -> str:
    """Return a digest of the name, size and time of a file, or of each file in a folder."""
    facts = []
    for file in sorted([path, *path.rglob("*")]):
        if file.is_file():
            status = file.stat()
            facts.append((str(file.relative_to(path)), status.st_size, status.st_mtime_ns))
    return digest_of(facts)


def _replace(url: str, version: str, target: Path) -> None:
    drafts = target.with_name(f".{target.name}.draft")
    draft = drafts / version  # a download resumes from it, but only that of the same version
    if not draft.exists():
        shutil.rmtree(drafts, ignore_errors=True)
    arrived = _fetch(url, draft)
    is_archive = urlsplit(url).path.endswith((".gz", ".tgz")) and arrived.is_file()
    if target.exists():
        if is_archive:
            _remove_unpacked(target)
        target.rename(drafts / f"outdated-{uuid.uuid4().hex}")
    if is_archive and (tarfile.is_tarfile(arrived) or ".tar" in arrived.suffixes):
        unpack(arrived, target.parent)
    if not target.exists():  # an archive may hold a folder of the target's name
        arrived.rename(target)
    shutil.rmtree(drafts, ignore_errors=True)


def _remove_unpacked(target: Path) -> None:
    """Remove the files that came out of an outdated archive, since the new one may lack some."""
    if not target.is_file() or not tarfile.is_tarfile(target):
        return
    folder = target.parent.resolve()
    with tarfile.open(target) as archive:
        for member in archive:
            path = folder / member.name.lstrip("/")
            if path.is_file() and path.parent.resolve().is_relative_to(folder):
                path.unlink()


def _fetch(url: str, draft: Path) -> Path:
    draft.mkdir(parents=True, exist_ok=True)
    if url.startswith("file://"):
        source = Path(url.removeprefix("file://"))
        if source.is_dir():
            return Path(shutil.copytree(source, draft, dirs_exist_ok=True))
        return Path(shutil.copyfile(source, draft / source.name))
    remote = open_remote(url)
    files = remote.files([])
    download(remote, files, draft)
    is_file = url.startswith("http") or [file.name for file in files] == [url.rpartition("/")[2]]
    return draft / files[0].name if is_file else draft
