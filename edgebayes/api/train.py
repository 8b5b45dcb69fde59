"""`edgebayes.train`."""

import logging
import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Unpack

from benchmarks.evaluation.training_photos import identify_split
from convert.run_folder import RUN_NAME, Run, read_run
from convert.startup import start_tensorflow
from edge_runtime.data.dataset import Dataset, read_dataset
from edge_runtime.data.groups import Identity
from edge_runtime.data.options import DataKeywords, DataOptions
from edge_runtime.errors import OptionError, refuse
from edgebayes.api.paths import PathLike, optional_path
from train.earlier_run import EarlierRun
from train.models.registry import DEFAULT_MODEL
from train.recipe import PLACEMENTS, PRIOR_WEIGHT, make_recipe, stated_task

log = logging.getLogger("edgebayes")


@dataclass(frozen=True)
class TrainedRun:
    """A finished run. It stands for its folder wherever a path is expected."""

    folder: Path
    measure: str
    """"dice", pooled over the held-out photos, or "accuracy"."""
    score: float
    """That measure for the model that was kept."""
    record: Run = field(repr=False)
    """The content of run.json, with the `recipe` and the `history`."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        run = self.record
        return (
            f"{self.folder} is finished: {self.measure.replace('dice', 'Dice')} {self.score:.3f} "
            f"on {len(run.held_out)} held-out {'synthetic photos' if run.synthetic else 'photos'}, "
            f"at epoch {run.best['epoch']:.0f} of {run.history[-1]['epoch']:.0f}.\n"
            f"Next: edgebayes convert {shlex.quote(str(self.folder))} --out model.tflite"
        )


def train(
    data: PathLike,
    out: PathLike,
    *,
    unlabelled: PathLike | Sequence[PathLike] = (),
    from_: PathLike | None = None,
    holdout: float | None = None,
    model: str | None = None,
    task: str | None = None,
    size: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    dropout_in: str | None = None,
    plausible: PathLike | None = None,
    prior_weight: float | None = None,
    from_scratch: bool = False,
    weights: PathLike | None = None,
    teacher_weights: PathLike | None = None,
    **data_options: Unpack[DataKeywords],
) -> TrainedRun:
    """Train a segmenter or a classifier on labelled photos. Repeat the call to resume it.

    Args:
        data: The folder of photos with their outlines or labels.
        out: The run folder to write.
        unlabelled: Folders of photos without labels, which a teacher labels for training.
        from_: An earlier run to continue from. It sets the defaults for the network.
        holdout: The share of the patients that select and calibrate the model; by default 0.15.
        model: The network, such as "full" or "efficientnet-b0"; by default "mobile".
        task: "segmentation" or "classification", where `data` would serve both.
        size: The side of the network's input in pixels, a multiple of 32.
        epochs: How many passes to make over the photos.
        minutes: The time into which the whole learning-rate schedule must fit.
        seed: Sets the held-out patients, the first weights, the crops and the dropout.
        dropout_in: A segmenter's paths with dropout: "both", "contracting", "expansive" or "none".
        plausible: A table of which labels can occur at which anatomical site.
        prior_weight: The weight of the penalty on implausible labels.
        from_scratch: Whether the network starts from random weights, not pretrained ones.
        weights: A copy of the encoder's pretrained weights, in place of the download.
        teacher_weights: The same for the teacher.
        **data_options: How to read `data`, as for `check`.

    Example:
        run = edgebayes.train("photos", out="run", unlabelled="more-photos")
        edgebayes.convert(run, out="model.tflite")
    """
    if prior_weight and not plausible:
        raise OptionError("--prior-weight needs --plausible")
    if prior_weight is None:
        prior_weight = PRIOR_WEIGHT if plausible else 0.0
    folders = (
        [Path(unlabelled)]
        if isinstance(unlabelled, str | os.PathLike)
        else list(map(Path, unlabelled))
    )
    start = None if from_ is None else EarlierRun.open(Path(from_))
    if start:
        earlier = start.run.recipe
        model, task, size = (
            model or earlier["model"],
            task or earlier["task"],
            size or earlier["size"],
        )
        from_scratch = from_scratch or not earlier["pretrained"]
        if not dropout_in and earlier["dropout_in"] in PLACEMENTS:
            dropout_in = earlier["dropout_in"]
    model = model or DEFAULT_MODEL
    task = stated_task(task, model, site_prior=bool(plausible))
    folder = Path(out)
    dataset = read_dataset(data, task, _options(data_options, Path(data), folders, folder))
    dataset.keep_apart(folder)
    recipe = make_recipe(
        model,
        task=dataset.task,
        size=size,
        dropout_in=dropout_in,
        from_scratch=from_scratch,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
        holdout=holdout,
        prior_weight=prior_weight,
    )
    if start:
        start.require_network(recipe)
    if weights and (start or not recipe.pretrained):
        raise OptionError("--weights is for pretrained models, without --from-scratch or --from")
    if teacher_weights and not folders:
        raise OptionError("--teacher-weights needs --unlabelled")

    start_tensorflow()
    from train.data.audit import audit_data, under_headings
    from train.data.check import describe_groups
    from train.data.unlabelled import load_unlabelled
    from train.job import Job
    from train.trainer import train_run

    audit = audit_data(dataset, recipe.size, recipe.task, optional_path(plausible), dataset.options)
    refuse(audit.problems["train"])
    for line in under_headings(audit.remarks()):
        log.info(line)
    elsewhere = {f"Problems in {split}/": lines for split, lines in audit.problems.items() if lines}
    for heading, lines in (elsewhere | audit.warnings()).items():
        log.warning("\n".join(under_headings({heading: lines})))
    log.info("Training on %s", describe_groups(audit.training))
    job = Job(
        audit.training,
        recipe,
        plausible=audit.plausible,
        unlabelled=load_unlabelled(folders, recipe.size, dataset.options) if folders else None,
        test_photos=_test_photos(dataset) if folders else (),
        start=start,
        weights=optional_path(weights),
        teacher_weights=optional_path(teacher_weights),
    )
    run = train_run(job, folder)
    return TrainedRun(folder, run.measure, run.best[run.measure], run)


def _options(given: DataKeywords, data: Path, unlabelled: list[Path], out: Path) -> DataOptions:
    options = DataOptions.from_keywords(**given)
    if (out / RUN_NAME).is_file() and read_run(out).format_version < 4:
        # Without this key the options get the defaults that the run's photos were read with.
        return DataOptions.from_run({k: v for k, v in asdict(options).items() if k != "drawn_on"})
    inside = (
        path.resolve() for path in unlabelled if path.resolve().is_relative_to(data.resolve())
    )
    stated = (f"unlabelled={path.relative_to(data.resolve()).as_posix()}" for path in inside)
    return replace(options, folder=(*options.folder, *stated))


def _test_photos(dataset: Dataset) -> list[Identity]:
    """Return the photos of the other splits, even those whose labels cannot be read yet."""
    others = (split for split in dataset.splits.values() if split is not dataset.split("train"))
    return [identity for split in others for identity in identify_split(split).values()]
