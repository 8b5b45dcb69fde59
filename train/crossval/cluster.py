"""Running a study's folds on a Dask cluster."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from convert.startup import start_tensorflow
from edge_runtime import EdgeBayesError
from train.crossval.folds import FoldResult, run_fold
from train.crossval.plan import Study


def run_on_cluster(address: str, study: Study, folds: Sequence[int]) -> Iterator[FoldResult]:
    """Run each fold on a worker. The workers need to see only DATA and the study's folder."""
    from distributed import Client, as_completed

    study.out.mkdir(parents=True, exist_ok=True)
    with (
        Client(address) as client,
        tempfile.TemporaryDirectory(prefix=".", dir=study.out) as shared,
    ):
        # Keras takes its seeds from the process, so a worker must do one fold at a time.
        if any(threads > 1 for threads in client.nthreads().values()):
            raise EdgeBayesError(f"{address}: start each worker with --nthreads 1")
        client.run(start_tensorflow)
        job = partial(run_fold, _with_copies(study, Path(shared)))
        for future in as_completed(client.map(job, folds, pure=False)):
            yield future.result()


def _with_copies(study: Study, folder: Path) -> Study:
    """Copy the files that options name into `folder`, since they may lie on this machine alone."""
    copies: dict[str, Any] = {}
    for option in ("matrix", "weights"):
        if path := getattr(study, option):
            (folder / option).mkdir()
            copies[option] = shutil.copyfile(path, folder / option / path.name)
    return replace(study, **copies)
