"""`edgebayes.crossval`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from convert.startup import start_tensorflow
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataKeywords, DataOptions
from edge_runtime.errors import OptionError
from edge_runtime.model import MAX_SAMPLES, within
from edgebayes.api.paths import PathLike, optional_path
from train.crossval.plan import MAX_FOLDS, Settings, Study, usual_variants
from train.models.registry import DEFAULT_MODEL
from train.recipe import make_recipe, stated_task

log = logging.getLogger("edgebayes")


@dataclass(frozen=True)
class CrossValidation:
    """The results of the folds that are finished. It stands for the study's folder."""

    folder: Path
    failures: list[str]
    """Why a variant was left out of the tables, for each one that was."""
    tables: dict[str, Any] = field(repr=False)
    """By title and then by row, each measure's mean and standard deviation over the folds."""
    markdown: str = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        return self.markdown.rstrip()

    def _repr_markdown_(self) -> str:
        return self.markdown


def crossval(
    data: PathLike,
    out: PathLike,
    *,
    folds: int = 10,
    fold: int | None = None,
    variant: str | Sequence[str] = (),
    model: str = DEFAULT_MODEL,
    task: str | None = None,
    plausible: PathLike | None = None,
    scheduler: str | None = None,
    size: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    samples: int = 100,
    seed: int = 0,
    from_scratch: bool = False,
    weights: PathLike | None = None,
    **data_options: Unpack[DataKeywords],
) -> CrossValidation:
    """Compare models by cross-validation, as the papers do. Repeat the call to resume it.

    Args:
        data: The folder of photos with their outlines or labels.
        out: The folder for the study.
        folds: How many folds the patients are divided into.
        fold: The only fold to do, counted from 0.
        variant: The only variants to do.
        model: The classifier that the variants "prior-N" train.
        scheduler: The address of a Dask scheduler to run the folds on.
        samples: How many Monte Carlo samples each scored photo gets.

    The other arguments are those of `train`.

    Example:
        print(edgebayes.crossval("photos", out="study", folds=5, variant=["full", "mobile"]))
    """
    options, folder = DataOptions.from_keywords(**data_options), Path(out)
    dataset = read_dataset(
        Path(data), stated_task(task, model, site_prior=bool(plausible)), options
    )
    dataset.keep_apart(folder)
    dataset.log_remarks()
    recipe = make_recipe(
        model, task=dataset.task, size=size, epochs=epochs, minutes=minutes, seed=seed
    )
    settings = Settings(
        task=recipe.task,
        model=model,
        size=recipe.size,
        epochs=recipe.epochs,
        minutes=minutes,
        seed=recipe.seed,
        from_scratch=from_scratch,
        folds=within("--folds", folds, 2, MAX_FOLDS),
        samples=within("--samples", samples, 1, MAX_SAMPLES),
    )
    usual = usual_variants(recipe.task, prior=bool(plausible))
    variants = [variant] if isinstance(variant, str) else list(variant) or usual
    if others := sorted(set(variants) - set(usual)):
        raise OptionError(f"{others[0]} does not fit here; choose from {', '.join(usual)}")
    chosen = range(folds) if fold is None else [within("--fold", fold, 0, folds - 1)]
    study = Study(
        data=Path(data).absolute(),
        data_options=options,
        out=folder.absolute(),
        settings=settings,
        variants=variants,
        matrix=optional_path(plausible),
        weights=optional_path(weights),
    )

    start_tensorflow()
    from train.crossval.cluster import run_on_cluster
    from train.crossval.folds import run_fold
    from train.crossval.tables import require_free_tables, write_tables

    require_free_tables(folder)
    failures = []
    for finished, failed in (
        run_on_cluster(scheduler, study, chosen)
        if scheduler
        else (run_fold(study, number) for number in chosen)
    ):
        log.info("Fold %d is finished", finished)
        tables, markdown = write_tables(folder, settings)
        failures += failed
    return CrossValidation(folder, failures, tables, markdown)
