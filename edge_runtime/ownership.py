"""Writing a command's output files without replacing anything that belongs to the user.

A hidden list in the output folder holds the hash of each file that a command has written there. A
file is replaced or removed only if the same command wrote exactly its present content.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.files import file_hash, replacing

LIST_NAME = ".edgebayes-outputs"


class Outputs:
    """The files that `command` writes in `folder`, named by their paths relative to it.

    Example:
        outputs = Outputs(out, "evaluate")
        outputs.require_free("report.html")  # Refuses before the long work starts.
        outputs.write("report.html", page)
    """

    def __init__(self, folder: Path, command: str) -> None:
        self.folder = folder
        self._command = command
        self._entries: set[bytes] = set()
        self._bytes_read = 0

    def require_free(self, *names: str) -> None:
        """Raise if writing any of `names` would replace a file of the user's. Writes nothing."""
        if os.path.lexists(self.folder) and not self.folder.is_dir():
            raise EdgeBayesError(f"{self.folder}: is not a folder; choose another --out")
        refuse(
            [
                f"{self.folder / name}: was not written by `edgebayes {self._command}`, or has "
                "been edited since; move it or choose another --out"
                for name in names
                if not self.is_free(name)
            ]
        )

    def is_free(self, name: str, content: bytes | None = None) -> bool:
        """Return whether `name` is missing, is this command's own, or already holds `content`."""
        path = self.folder / name
        if not os.path.lexists(path):
            return True
        if path.is_symlink() or not path.is_file():
            return False
        digest = file_hash(path)
        return self._is_listed(name, digest) or (content is not None and digest == _hash(content))

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a hidden path with the same ending, which becomes `name` if the block succeeds."""
        path = self.folder / name
        with replacing(path) as partial:
            yield partial
            digest = file_hash(partial)
            if not (path.is_file() and not path.is_symlink() and file_hash(path) == digest):
                self.require_free(name)
            # Listed first, so that a kill at any moment leaves a file that is known to be ours.
            self._list(name, digest)

    def write(self, name: str, content: str | bytes) -> Path:
        """Write `content`, text as UTF-8, and return the file's path."""
        if isinstance(content, str):
            content = content.encode(errors="replace")
        with self.writing(name) as partial:
            partial.write_bytes(content)
        return self.folder / name

    def remove(self, name: str) -> None:
        """Remove an outdated output. A file of the user's stays."""
        if self.is_free(name):
            (self.folder / name).unlink(missing_ok=True)

    def note(self, name: str, content: bytes) -> None:
        """List `content` under `name` without writing it, as for one line of a shared file."""
        self._list(name, _hash(content))

    def has_noted(self, name: str, content: bytes) -> bool:
        """Return whether `note` was called with these arguments, by any process."""
        return self._is_listed(name, _hash(content))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out of their own `locked` blocks. A kill releases the lock."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / LIST_NAME).open("ab") as file:
            _lock(file.fileno())
            yield

    def _is_listed(self, name: str, digest: str) -> bool:
        entry = self._entry(name, digest)
        if entry not in self._entries:  # Another process may have added it.
            with suppress(FileNotFoundError), (self.folder / LIST_NAME).open("rb") as file:
                file.seek(self._bytes_read)
                added = file.read()
                self._entries.update(added.splitlines())
                self._bytes_read += added.rfind(b"\n") + 1
        return entry in self._entries

    def _list(self, name: str, digest: str) -> None:
        if not self._is_listed(name, digest):
            with (self.folder / LIST_NAME).open("ab") as file:
                # The line break comes first, in case a full disk has cut the last entry short.
                file.write(b"\n" + self._entry(name, digest))

    def _entry(self, name: str, digest: str) -> bytes:
        return json.dumps([self._command, name, digest]).encode()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)  # A locked byte cannot be read.
        msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
