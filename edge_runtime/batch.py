"""Predicting for many photos and folders, going on past a bad one."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.files import PARTIAL, real_path, scan_folder
from edge_runtime.image.io import is_photo_name
from edge_runtime.model import AUTO
from edge_runtime.output.result_folder import (
    RESULTS_NAME,
    Record,
    ResultFolder,
    listed_pictures,
    main_picture,
)
from edge_runtime.screener import Screener

T = TypeVar("T")

SYSTEM_PREFIXES = ("._", PARTIAL)  # Hidden files that have a photo's ending but hold none.

log = logging.getLogger("edgebayes")


@dataclass(frozen=True)
class SavedResult:
    """One photo's result in the output folder. `str` gives the line that `predict` prints."""

    photo: Path
    summary: str
    picture: Path
    record: Record

    def __str__(self) -> str:
        return f"{self.photo}: {self.summary} -> {self.picture}"


def predict_files(
    screener: Screener, sources: Sequence[Path], out: Path, workers: int = 1, **settings: Any
) -> Iterator[SavedResult | EdgeBayesError]:
    """Write each photo's pictures and record to `out`. Yield its result, or why there is none.

    `workers` photos are worked on at once; the order stays the same. `settings` go to `predict`.
    """
    screener.check(settings.get("site"), settings.get("samples", AUTO))
    results = ResultFolder(out)
    photos: dict[Path, tuple[Path, Path]] = {}  # By real path: the path as given, the output name.
    for source in sources:
        if os.path.isdir(source):  # noqa: PTH112  Path.is_dir raises if access is denied.
            found, errors = _photos_in(source, out)
            yield from errors
            named = [(path, path.relative_to(source)) for path in found]
        else:
            named = [(source, Path(source.name))]
        for path, name in named:
            photos.setdefault(real_path(path), (path, name))
    common = _common_folder(sources)

    def work(path: Path) -> tuple[str, Record, dict[str, bytes]] | EdgeBayesError:
        try:
            result = screener.predict(path, **settings)
            return str(result), result.record(), result.picture_files()
        except EdgeBayesError as error:
            return error.with_traceback(None)
        except MemoryError:
            return EdgeBayesError(f"{path}: there is not enough memory for this photo")

    paths = (path for path, _ in photos.values())
    outcomes = _side_by_side(work, paths, workers) if workers > 1 else map(work, paths)
    for (path, name), outcome in zip(photos.values(), outcomes, strict=True):
        if isinstance(outcome, EdgeBayesError):
            yield outcome
            continue
        summary, record, pictures = outcome
        shared = path
        if path.is_absolute():  # Records get passed on, and such a path can name a person.
            shared = path.relative_to(common) if common else name
        record = results.add(path, name, {"photo": str(shared)} | record, pictures, photos)
        yield SavedResult(path, summary, out / main_picture(record), record)
    results.compact()


def _photos_in(folder: Path, out: Path) -> tuple[list[Path], list[EdgeBayesError]]:
    """Return the photos and what could not be listed, and log the files that are passed over."""
    listing = scan_folder(folder)
    results_files = [path for path in listing.files if path.name == RESULTS_NAME]
    earlier_outputs = listed_pictures([out / RESULTS_NAME, *results_files])
    photos, skipped_outputs = [], 0
    for path in listing.files:
        if path.name == RESULTS_NAME or real_path(path) in earlier_outputs:
            skipped_outputs += 1
        elif is_photo_name(path):
            photos.append(path)
        else:
            log.info("Passed over %s: its ending is not a photo's", path)
    for path in listing.hidden:
        if (is_photo_name(path) or path.is_dir()) and not path.name.startswith(SYSTEM_PREFIXES):
            log.info("Passed over %s: it is hidden", path)
    if skipped_outputs:
        log.info("Passed over %d files of earlier results in %s", skipped_outputs, folder)
    errors = [EdgeBayesError(f"{error.filename}: {cause_of(error)}") for error in listing.errors]
    if not photos and not errors:
        errors.append(EdgeBayesError(f"{folder}: holds no photos"))
    return photos, errors


def _common_folder(sources: Sequence[Path]) -> Path | None:
    """Return the folder that holds all absolute sources, if paths from it hide where they lie."""
    folders = [s if os.path.isdir(s) else s.parent for s in sources if s.is_absolute()]  # noqa: PTH112
    if len({folder.anchor for folder in folders}) != 1:
        return None
    common = Path(os.path.commonpath(folders))
    return common if len(common.parts) > 2 else None  # Neither / nor the likes of /home.


def _side_by_side(work: Callable[[Path], T], paths: Iterable[Path], workers: int) -> Iterator[T]:
    """Work as `map` does, but only a few jobs ahead of the caller, so that memory is bounded."""
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    started: deque[Future[T]] = deque()
    try:
        for path in paths:
            started.append(pool.submit(work, path))
            if len(started) > workers:
                yield started.popleft().result()
        yield from (job.result() for job in started)
    finally:
        pool.shutdown(cancel_futures=True)
