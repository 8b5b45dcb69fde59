"""Listing and reading files, and writing so that an interruption leaves the old or the new."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edge_runtime.errors import EdgeBayesError

PARTIAL = ".partial-"
MAX_TEXT_BYTES = 250_000_000


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path with the same ending; it becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{os.urandom(6).hex()}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)  # A full disk names no file.
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose files move to the new or empty `folder` on success."""
    require_empty(folder)
    folder = folder.resolve()
    partial = folder.with_name(f"{PARTIAL}{os.urandom(6).hex()}")
    partial.mkdir(parents=True)
    try:
        yield partial
        if folder.exists():  # It may be the working directory, so it stays.
            for path in partial.iterdir():
                path.rename(folder / path.name)
        else:
            partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def require_empty(folder: Path) -> None:
    """Raise unless `folder` is missing or holds only hidden files."""
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise EdgeBayesError(f"{folder}: already holds other files; choose another --out")


def sweep(folder: Path) -> None:
    """Remove what a killed command left half written."""
    for path in folder.glob(f"{PARTIAL}*"):
        if path.is_file():
            path.unlink(missing_ok=True)


def real_path(path: Path) -> Path:
    """Return the absolute path with links followed. Unlike `Path.resolve`, it takes a link loop."""
    return Path(os.path.realpath(path))


class Listing(NamedTuple):
    """What lies in a folder and below it, sorted."""

    files: list[Path]
    hidden: list[Path]
    """The files and folders whose names start with a dot. Such folders are not entered."""
    errors: list[OSError]
    """One for each folder that could not be read."""


def scan_folder(folder: Path) -> Listing:
    """List `folder` and its subfolders, following each linked folder once."""
    listing, visited = Listing([], [], []), set()
    for parent, folders, names in os.walk(folder, onerror=listing.errors.append, followlinks=True):
        if (real := real_path(Path(parent))) in visited:  # A link back into the tree.
            folders.clear()
            continue
        visited.add(real)
        listing.files.extend(Path(parent, name) for name in names if not name.startswith("."))
        listing.hidden.extend(Path(parent, n) for n in folders + names if n.startswith("."))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
    return Listing(sorted(listing.files), sorted(listing.hidden), listing.errors)


def list_files(folder: Path) -> list[Path]:
    """Return the files in `folder` and below it, sorted. Hidden ones are passed over."""
    listing = scan_folder(folder)
    if listing.errors:
        raise listing.errors[0]
    return listing.files


def read_bytes(path: Path) -> bytes:
    """Return the content of a table or an annotation file, up to a limit."""
    if path.exists() and not path.is_file():  # Reading a pipe would wait for ever.
        raise EdgeBayesError(f"{path}: is not a regular file")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise EdgeBayesError(f"{path}: is past the limit of {MAX_TEXT_BYTES // 10**6} MB; split it")
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        advice = '"CSV UTF-8"' if path.suffix.lower() == ".csv" else "UTF-8"
        raise EdgeBayesError(f"{path}: not UTF-8 text; save it as {advice}") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def set_hash(hashes: Iterable[str]) -> str:
    """Return one hash for several, whatever their order."""
    return hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()
