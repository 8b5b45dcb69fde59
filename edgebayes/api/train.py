"""`edgebayes.train`."""

import logging
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from convert.run_folder import Run
from convert.startup import start_tensorflow
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataKeywords, DataOptions
from edge_runtime.errors import OptionError
from train.models.registry import DEFAULT_MODEL
from train.recipe import PRIOR_WEIGHT, make_recipe, stated_task

PathLike = str | os.PathLike[str]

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
    model: str = DEFAULT_MODEL,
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
    **data_options: Unpack[DataKeywords],
) -> TrainedRun:
    """Train a segmenter or a classifier on labelled photos. Repeat the call to resume it.

    Args:
        data: The folder of photos with their outlines or labels.
        out: The run folder to write.
        model: The network, such as "mobile", "full" or "efficientnet-b0".
        task: "segmentation" or "classification", where `data` would serve both.
        size: The side of the network's input in pixels, a multiple of 32.
        epochs: How many passes to make over the labelled photos.
        minutes: The time into which the whole learning-rate schedule must fit.
        seed: Sets the held-out patients, the first weights, the crops and the dropout.
        dropout_in: A segmenter's paths with dropout: "both", "contracting", "expansive" or "none".
        plausible: A table of which labels can occur at which anatomical site.
        prior_weight: The weight of the penalty on implausible labels.
        from_scratch: Whether to do without all pretrained weights.
        weights: A copy of the encoder's pretrained weights, in place of the download.
        **data_options: How to read `data`, as for `check`.

    Example:
        run = edgebayes.train("photos", out="run", minutes=20)
        edgebayes.convert(run, out="model.tflite")
    """
    if prior_weight and not plausible:
        raise OptionError("--prior-weight needs --plausible")
    if prior_weight is None:
        prior_weight = PRIOR_WEIGHT if plausible else 0.0
    options, folder = DataOptions.from_keywords(**data_options), Path(out)
    dataset = read_dataset(
        Path(data), stated_task(task, model, site_prior=bool(plausible)), options
    )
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
        prior_weight=prior_weight,
    )
    if weights and not recipe.pretrained:
        raise OptionError("--weights goes only with pretrained models, without --from-scratch")

    start_tensorflow()
    from train.data.audit import audit_data
    from train.data.check import describe_groups
    from train.trainer import train_run

    audit = audit_data(Path(data), recipe.size, recipe.task, optional_path(plausible), options)
    for line in [*audit.before_training(), f"Training on {describe_groups(audit.training)}"]:
        log.info(line)
    run = train_run(
        audit.training, folder, recipe, optional_path(weights), plausible=audit.plausible
    )
    return TrainedRun(folder, run.measure, run.best[run.measure], run)


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).absolute()
