"""The store: named files, each written once, whole or not at all."""

import json
import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from benchmark_ops.disk.locations import default_store
from benchmark_ops.errors import BadInput, Unavailable
from benchmark_ops.records import FORMAT
from benchmark_ops.schema.fields import from_home


class Store(Protocol):
    address: str

    def create(self, key: str, content: bytes) -> bool:
        """Returns false, and changes nothing, if `key` exists."""

    def replace(self, key: str, content: bytes) -> None:
        """Only for a damaged file. Unlike deleting it first, this leaves no moment without one."""

    def read(self, key: str) -> bytes:
        """Raises `FileNotFoundError` if `key` does not exist."""

    def read_all(self, keys: list[str]) -> Iterable[bytes]: ...

    def exists(self, key: str) -> bool: ...

    def keys(self, folder: str) -> list[str]:
        """Every key below `folder`, sorted."""

    def sizes(self, folder: str) -> dict[str, int]:
        """The same, each with its bytes."""

    def delete(self, key: str) -> None:
        """For `prune`. It need not exist."""

    def local_files(self, keys: list[str]) -> list[Path]:
        """The files on this machine's disk, for readers that need a path."""


def open_store(address: str | None = None) -> Store:
    store = _at(address or default_store())
    for key in store.keys("formats"):
        with suppress(ValueError, KeyError, TypeError):  # a damaged mark: each file has its own
            check_format(json.loads(store.read(key))["format"], store.address)
    return store


def mark_format(store: Store) -> None:
    """Each version leaves its mark before it writes, so that an older one keeps out altogether."""
    store.create(f"formats/{FORMAT}.json", json.dumps({"format": FORMAT}).encode())


def check_format(version: int, where: object) -> None:
    if version > FORMAT:
        cause = f"has format {version}, and this benchmark-ops reads up to {FORMAT}"
        raise BadInput(f"{where} {cause}: upgrade it")


def _at(address: str) -> Store:
    if address.startswith("gs://"):
        from benchmark_ops.storage.gcs_store import GCSStore

        return GCSStore(address)
    if "://" in address:
        raise BadInput("a store is a folder or gs://BUCKET/PREFIX")
    return FolderStore(Path(address))


def _unless_absent(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise Unavailable(f"{error.filename}: {error.strerror}")


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = from_home(root).resolve()
        self.address = str(self._root)
        if self._root.is_file():
            raise BadInput(f"{root}: a store is a folder, and this is a file")

    def create(self, key: str, content: bytes) -> bool:
        # Unlike a rename, a link fails if the name is taken.
        return not self.exists(key) and self._write(key, content, os.link)

    def replace(self, key: str, content: bytes) -> None:
        self._write(key, content, os.replace)

    def _write(self, key: str, content: bytes, name: Callable[[Path, Path], None]) -> bool:
        path = self._root / key
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            name(draft, path)
        except OSError as error:
            if isinstance(error, FileExistsError) and path.exists():
                return False
            raise Unavailable(f"{self.address}: cannot write {key}: {error.strerror}") from None
        finally:
            with suppress(OSError):
                draft.unlink()
        return True

    def read(self, key: str) -> bytes:
        return (self._root / key).read_bytes()

    def read_all(self, keys: list[str]) -> Iterable[bytes]:
        return map(self.read, keys)

    def exists(self, key: str) -> bool:
        return (self._root / key).exists()

    def keys(self, folder: str) -> list[str]:
        return sorted(
            f"{parent.removeprefix(self.address).lstrip('/')}/{name}"
            for parent, _, names in os.walk(self._root / folder, onerror=_unless_absent)
            for name in names
            if not name.startswith(".")
        )

    def sizes(self, folder: str) -> dict[str, int]:
        return {key: (self._root / key).stat().st_size for key in self.keys(folder)}

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def local_files(self, keys: list[str]) -> list[Path]:
        return [self._root / key for key in keys]
