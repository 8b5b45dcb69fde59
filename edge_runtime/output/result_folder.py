"""The folder that `predict` fills: pictures, and a line per photo in results.jsonl."""

import itertools
import json
import os
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import replacing, sweep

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
    """A photo replaces only its own earlier results; any other file keeps its name and content."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / RESULTS_NAME
        self._records = _read(self._file) if self._file.exists() else {}
        sweep(folder)
        self.compact()

    def add(
        self, name: Path, record: Record, pictures: dict[str, bytes], inputs: Container[Path]
    ) -> Record:
        """Save one photo's pictures under `name`, or `name-2` and so on if that is taken."""
        stem = name.with_name(
            os.fsencode(name.stem)[:MAX_STEM_BYTES].decode(errors="ignore") or "_"
        )
        for number in itertools.count(1):
            base = stem.as_posix() + (f"-{number}" if number > 1 else "")
            names = {kind: base + ENDINGS[kind] for kind in ENDINGS}
            record = record | {kind: names[kind] if kind in pictures else None for kind in ENDINGS}
            if self._may_write(record, pictures, inputs):
                break
        for kind, picture in pictures.items():
            with replacing(self._folder / record[kind]) as partial:
                partial.write_bytes(picture)
        earlier = self._records.get(main_picture(record), {})
        for kind in ENDINGS.keys() - pictures.keys():
            if earlier.get(kind) == names[kind]:  # This photo's, and outdated.
                (self._folder / names[kind]).unlink(missing_ok=True)
        with self._file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        self._records[main_picture(record)] = record
        return record

    def compact(self) -> None:
        """Drop the lines that later ones have replaced."""
        if self._file.exists():
            with replacing(self._file) as partial:
                lines = (json.dumps(record) + "\n" for record in self._records.values())
                partial.write_text("".join(lines), encoding="utf-8")

    def _may_write(
        self, record: Record, pictures: dict[str, bytes], inputs: Container[Path]
    ) -> bool:
        earlier = self._records.get(main_picture(record), {})
        if earlier and any(earlier.get(key) != record[key] for key in ("photo", "fingerprint")):
            return False
        for kind in filter(record.get, ENDINGS):
            path = self._folder / record[kind]
            its_own = earlier.get(kind) == record[kind] and path.resolve() not in inputs
            # A killed command can leave a picture that has no line yet.
            if os.path.lexists(path) and not its_own and not _holds(path, pictures[kind]):
                return False
        return True


def main_picture(record: Record) -> str:
    return record["heat_map"] or record["type_picture"]


def listed_pictures(files: Iterable[Path]) -> set[Path]:
    """Every picture that these results files list. Other programs' files list none."""
    pictures = set()
    for file in files:
        with suppress(EdgeBayesError, FileNotFoundError):
            names = (record[kind] for record in _read(file).values() for kind in ENDINGS)
            pictures |= {(file.parent / name).resolve() for name in names if name}
    return pictures


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _read(file: Path) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for number, line in enumerate(file.read_bytes().splitlines(keepends=True), 1):
        try:
            record = json.loads(line)
            record.setdefault("type_picture", None)
            records[main_picture(record)] = record | {kind: record[kind] for kind in ENDINGS}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            ours = records or LINE_START.startswith(line[: len(LINE_START)])
            cut_short = ours and not line.endswith(b"\n")  # By a full disk.
            if not cut_short:
                raise EdgeBayesError(
                    f"{file}: line {number} is not an edgebayes result; "
                    "move the file or choose another --out"
                ) from error
    return records
