"""The folder that `predict` fills: pictures, and a line per photo in results.jsonl."""

import itertools
import json
import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import real_path, replacing, sweep
from edge_runtime.ownership import Outputs

Record = dict[str, Any]

RESULTS_NAME = "results.jsonl"
LINE_START = b'{"photo": "'
ENDINGS = {
    "mask": ".mask.png",
    "safety_mask": ".safety.png",
    "uncertainty": ".uncertainty.png",
    "heat_map": ".heatmap.jpg",
    "type_picture": ".type.jpg",
}
MAX_STEM_BYTES = 200  # Leaves room for a number and an ending in a 255-byte file name.


class ResultFolder:
    """A photo replaces only its own earlier results, and only while they are unedited.

    Several processes may fill one folder. Each adds a photo's pictures and its line under a lock,
    after reading the lines that the others have added.
    """

    def __init__(self, folder: Path) -> None:
        self._outputs = Outputs(folder, "predict")
        self._outputs.require_free()
        self._file = real_path(folder / RESULTS_NAME)
        self._lines: dict[str, bytes] = {}  # The latest line for each main picture.
        self._inode, self._bytes_read, self._last_line = 0, 0, b""
        if folder.is_dir():
            _read(self._file)  # Another program's file is refused before anything is written.
            with self._outputs.locked():
                sweep(folder)
                self._compact()

    def add(
        self,
        source: Path,
        name: Path,
        record: Record,
        pictures: dict[str, bytes],
        inputs: Container[Path] = (),
    ) -> Record:
        """Save the results of the photo `source` as `name`, or as `name-2` and so on.

        Return `record` with the pictures' names. None of `inputs`, by real path, is replaced.
        """
        stem = os.fsencode(name.stem)[:MAX_STEM_BYTES].decode(errors="ignore") or "_"
        identity = os.fsencode(source) + b"\0" + record["fingerprint"].encode()
        with self._outputs.locked():
            self._catch_up()
            for number in itertools.count(1):
                base = (name.parent / stem).as_posix() + (f"-{number}" if number > 1 else "")
                names = {kind: base + ENDINGS[kind] for kind in ENDINGS}
                record = record | {k: names[k] if k in pictures else None for k in ENDINGS}
                if self._may_write(record, identity, pictures, inputs):
                    break
            earlier = self._earlier(record)
            for kind in ENDINGS:
                if kind in pictures:
                    self._outputs.write(names[kind], pictures[kind])
                elif earlier.get(kind) == names[kind]:
                    self._outputs.remove(names[kind])
            self._append(record, identity)
        return record

    def compact(self) -> None:
        """Drop the lines that later ones have replaced."""
        if self._file.exists():
            with self._outputs.locked():
                self._compact()

    def _may_write(
        self, record: Record, identity: bytes, pictures: dict[str, bytes], inputs: Container[Path]
    ) -> bool:
        if line := self._lines.get(main_picture(record)):
            same_photo = self._outputs.has_noted(main_picture(record), identity)
            if not (same_photo and self._outputs.has_noted(RESULTS_NAME, line)):
                return False
        earlier = self._earlier(record)
        if earlier.get("fingerprint", record["fingerprint"]) != record["fingerprint"]:
            return False
        for kind, content in pictures.items():
            path = self._outputs.folder / record[kind]
            its_own = earlier.get(kind) == record[kind] and real_path(path) not in inputs
            if its_own and self._outputs.is_free(record[kind], content):
                continue
            # A killed command can leave a picture that has no line yet.
            if os.path.lexists(path) and not _holds(path, content):
                return False
        return True

    def _earlier(self, record: Record) -> Record:
        return json.loads(self._lines.get(main_picture(record), b"{}"))

    def _append(self, record: Record, identity: bytes) -> None:
        line = json.dumps(record).encode()
        self._outputs.note(main_picture(record), identity)
        self._outputs.note(RESULTS_NAME, line)
        if self._lines.get(main_picture(record)) != line:
            with self._file.open("ab") as file:
                file.write(line + b"\n")

    def _catch_up(self) -> None:
        """Read the lines that were added since the last call, or all if the file was rewritten."""
        if not self._file.exists():
            return
        with self._file.open("rb") as file:
            inode = os.fstat(file.fileno()).st_ino
            file.seek(self._bytes_read - len(self._last_line))
            if inode != self._inode or file.read(len(self._last_line)) != self._last_line:
                self._inode, self._bytes_read, self._last_line = inode, 0, b""
                self._lines.clear()
                file.seek(0)
            added = file.readlines()
        if not added:
            return
        if not added[-1].endswith(b"\n"):  # Another process was killed, or met a full disk.
            self._compact()
            return self._catch_up()
        self._lines |= {main_picture(record): line for line, record in _parse(self._file, added)}
        self._bytes_read += sum(map(len, added))
        self._last_line = added[-1]

    def _compact(self) -> None:
        """Rewrite the file without replaced or half-written lines. Edited lines are kept."""
        parsed = _read(self._file)
        latest = {main_picture(record): place for place, (_, record) in enumerate(parsed)}
        content = b"".join(
            line + b"\n"
            for place, (line, record) in enumerate(parsed)
            if latest[main_picture(record)] == place
            or not self._outputs.has_noted(RESULTS_NAME, line)
        )
        if self._file.exists() and content != self._file.read_bytes():
            with replacing(self._file) as partial:
                partial.write_bytes(content)


def main_picture(record: Record) -> str:
    """Return the name of the picture that shows the whole result."""
    return record["heat_map"] or record["type_picture"]


def listed_pictures(files: Iterable[Path]) -> set[Path]:
    """Return every picture that these results files list. Other programs' files list none."""
    pictures = set()
    for file in files:
        with suppress(EdgeBayesError, OSError):
            names = (record[kind] for _, record in _read(file) for kind in ENDINGS)
            pictures |= {real_path(file.parent / name) for name in names if name}
    return pictures


def _holds(path: Path, content: bytes) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size != len(content):
        return False
    return path.read_bytes() == content


def _read(file: Path) -> list[tuple[bytes, Record]]:
    if not os.path.lexists(file):
        return []
    if not file.is_file():
        raise EdgeBayesError(f"{file}: is not a file; move it or choose another --out")
    return list(_parse(file, file.read_bytes().splitlines(keepends=True)))


def _parse(file: Path, lines: list[bytes]) -> Iterator[tuple[bytes, Record]]:
    """Yield each line, without its line break, and its record. A half-written one is left out."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = {"type_picture": None} | json.loads(line)
            if not all(isinstance(record[kind] or "", str) for kind in ENDINGS):
                raise TypeError
        except (KeyError, TypeError, ValueError) as error:
            if LINE_START.startswith(line[: len(LINE_START)]) and not line.endswith(b"\n"):
                return
            raise EdgeBayesError(
                f"{file}: line {number} is not an edgebayes result; "
                "move the file or choose another --out"
            ) from error
        yield line.removesuffix(b"\n"), record
