"""Training, converting and scoring each variant on each fold, as independent, resumable jobs."""

import itertools
import warnings
from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.evaluation.tasks import make_scorer
from convert.errors import CheckFailed
from convert.export import export_run
from convert.run_folder import network_named
from edge_runtime import EdgeBayesError
from edge_runtime.errors import refuse
from edge_runtime.files import write_json
from edge_runtime.model_file import SEGMENTATION
from edge_runtime.screener import open_model
from train.crossval.plan import VARIANTS, Settings, Study, Variant, scores_path, settle_plan
from train.data.audit import audit_data
from train.data.dataset import PhotoSet
from train.job import Job
from train.recipe import Recipe, make_recipe
from train.trainer import train_run

FoldResult = tuple[int, list[str]]
"""The fold, and why any of its variants could not be converted."""


def run_fold(study: Study, fold: int) -> FoldResult:
    """Do what is left to do of one fold."""
    out, settings = study.out, study.settings
    found = audit_data(
        study.data, settings.size, settings.task, study.matrix, study.data_options, splits=False
    )
    refuse(found.problems["train"])
    photos = found.training
    digest = photos.digest() + (repr(found.plausible) if study.matrix else "")
    fold_of, run_format = settle_plan(out, settings, digest, partial(assign_folds, photos))
    tested = np.array([fold_of[name] == fold for name in photos.names])
    examples = list(itertools.compress(photos.examples, tested))
    failures = []
    for name in study.variants:
        scores, variant = scores_path(out, fold, name), VARIANTS[name]
        if scores.exists():
            continue
        recipe = _recipe(variant, settings, run_format)
        folder = scores.parent.parent / "runs" / variant.run_name
        model = scores.with_name("model.tflite")
        left_out = np.flatnonzero(tested).tolist()
        job = Job(photos, recipe, found.plausible, left_out, weights=study.weights)
        run = train_run(job, folder)
        try:
            if not model.exists():
                # A study reports a weak variant's scores rather than refusing it.
                options = {"student": False, "allow_trivial": True}
                export_run(folder, run, model, variant.precision, None, **options)
        except CheckFailed as error:
            failures.append(f"{name} is left out of the tables: {error}")
            continue
        patients = photos.groups[tested].tolist()
        scorer = make_scorer(open_model(model), samples=settings.samples, seed=settings.seed)
        evaluation = scorer.score(examples, patients)
        write_json(scores, {"bytes": model.stat().st_size, **evaluation.summary})
    return fold, failures


def _recipe(variant: Variant, settings: Settings, run_format: int) -> Recipe:
    return make_recipe(
        network_named(variant.model or settings.model, run_format),
        task=settings.task,
        size=settings.size,
        dropout_in=variant.dropout_in,
        from_scratch=settings.from_scratch,
        epochs=settings.epochs,
        minutes=settings.minutes,
        seed=settings.seed,
        prior_weight=variant.prior_weight,
    )


def assign_folds(photos: PhotoSet, settings: Settings) -> dict[str, int]:
    """Give each photo a fold. Patients stay whole, and the classes are spread evenly."""
    with_lesion = (photos.classes == 0) | (photos.task != SEGMENTATION)
    classes = with_lesion if photos.task == SEGMENTATION else photos.classes
    patients = len(np.unique(photos.groups[with_lesion]))
    if patients < max(settings.folds, 4):
        raise EdgeBayesError(
            f"{photos.folder}: lesions from {patients} patients are too few "
            f"for {settings.folds} folds"
        )
    splitter = StratifiedGroupKFold(settings.folds, shuffle=True, random_state=settings.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns when a class has fewer photos than folds.
        splits = list(splitter.split(classes, classes, photos.groups))
    return {photos.names[index]: fold for fold, (_, test) in enumerate(splits) for index in test}
