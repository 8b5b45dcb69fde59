"""Predicting for many photos and folders, going on past a bad one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import list_photos
from edge_runtime.output.record import describe, render
from edge_runtime.output.result_folder import RESULTS_NAME, Record, ResultFolder, listed_pictures
from edge_runtime.screener import Screener

T = TypeVar("T")


def predict_files(
    screener: Screener, sources: Sequence[Path], out: Path, workers: int = 1, **settings: Any
) -> Iterator[Record | EdgeBayesError]:
    """Write each photo's pictures and record to `out`. Yield the record, or why there is none.

    `workers` photos are worked on at once; the order stays the same. `settings` go to `predict`.
    """
    screener.check(settings.get("site"), settings["samples"])
    results = ResultFolder(out)
    photos: dict[Path, tuple[Path, Path]] = {}
    for source in sources:
        if source.is_dir():
            earlier_outputs = listed_pictures([out / RESULTS_NAME, *source.rglob(RESULTS_NAME)])
            found = [path for path in list_photos(source) if path.resolve() not in earlier_outputs]
            if not found:
                yield EdgeBayesError(f"{source}: holds no photos")
            named = [(path, path.relative_to(source)) for path in found]
        else:
            named = [(source, Path(source.name))]
        for path, name in named:
            photos.setdefault(path.resolve(), (path, name))

    synthetic = any(model.metadata.synthetic for model in screener.models)

    def work(path: Path) -> tuple[Record, dict[str, bytes]] | EdgeBayesError:
        try:
            result = screener.predict(path, **settings)
        except EdgeBayesError as error:
            return error
        return describe(path, result, settings["seed"], synthetic), render(result, synthetic)

    paths = (path for path, _ in photos.values())
    outcomes = _side_by_side(work, paths, workers) if workers > 1 else map(work, paths)
    for (_, name), outcome in zip(photos.values(), outcomes, strict=True):
        if isinstance(outcome, EdgeBayesError):
            yield outcome
        else:
            yield results.add(name, *outcome, inputs=photos.keys())
    results.compact()


def _side_by_side(work: Callable[[Path], T], paths: Iterable[Path], workers: int) -> Iterator[T]:
    """As `map`, but only a few jobs ahead of the caller, so that memory stays the same."""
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
