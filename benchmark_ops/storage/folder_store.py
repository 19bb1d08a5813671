"""The store in a folder."""

import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from benchmark_ops.errors import BadInput, Unavailable
from benchmark_ops.schema.fields import from_home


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

    def _write(self, key: str, content: bytes, publish: Callable[[Path, Path], None]) -> bool:
        """Write a draft and `publish` it under the key. Return false if the key was taken."""
        path = self._root / key
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            publish(draft, path)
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
            for parent, _, names in os.walk(self._root / folder, onerror=_raise_unless_absent)
            for name in names
            if not name.startswith(".")
        )

    def sizes(self, folder: str) -> dict[str, int]:
        return {key: (self._root / key).stat().st_size for key in self.keys(folder)}

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def local_files(self, keys: list[str]) -> list[Path]:
        return [self._root / key for key in keys]


def _raise_unless_absent(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise Unavailable(f"{error.filename}: {error.strerror}")
