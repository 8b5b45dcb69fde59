"""From a run folder or a masked network to a verified and calibrated model file."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from convert.errors import CheckFailed
from convert.graph.delegation import heavy_ops_outside_xnnpack
from convert.graph.flatbuffer import pack
from convert.graph.rewrite import MaskedNetwork
from convert.parity import SAMPLES
from convert.photo_choice import ConversionPhotos, choose_photos, spread
from convert.run_folder import MODEL_NAME, Run
from convert.startup import exact_float32
from convert.tasks import TASKS
from convert.verify import verify
from edge_runtime import EdgeBayesError
from edge_runtime.files import replacing
from edge_runtime.model import SINGLE
from edge_runtime.model_file import Metadata, oldest_format, pack_model
from edge_runtime.screener import open_model

RANGE_PHOTOS = 64
RUN_ADVICE = "train for longer or on more photos, and check the labels with `edgebayes check`"


@exact_float32()
def export_run(
    folder: Path,
    run: Run,
    out: Path,
    precision: str,
    data: Path | None,
    *,
    student: bool = True,
    allow_trivial: bool = False,
) -> Metadata:
    """Convert the finished `run` that is saved in `folder`, and write it to `out`.

    Args:
        data: Where the run's photos are, if they have moved.
        allow_trivial: Whether to write a model that does no better than a trivial answer. This
            is for evaluation and cross-validation, which have to score weak models too.
    """
    photos = choose_photos(run, data, run.recipe["size"])
    try:
        model = keras.saving.load_model(folder / MODEL_NAME, compile=False)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{folder / MODEL_NAME}: is missing or damaged") from error
    network = MaskedNetwork(model, photos.size, run.sampling.samples_per_run)
    try:
        if not allow_trivial:
            scorer = TASKS[photos.task].scorer(photos)
            logits = network.deterministic_logits(scorer.pixels)
            scorer.require_better_than_trivial(logits, RUN_ADVICE)
        return export_network(
            network,
            out,
            precision,
            photos,
            flips=run.sampling.flips,
            student=student,
            calibration_samples=run.sampling.calibration_samples,
            plausible=run.plausible,
            training=run.public(),
        )
    except CheckFailed as error:
        raise CheckFailed(f"{folder}: the {precision} model was not written: {error}") from error


@exact_float32()
def export_model(
    model: keras.Model,
    out: Path,
    precision: str,
    photos: ConversionPhotos,
    *,
    together: int = 1,
    **options: Any,
) -> Metadata:
    """Call `export_network` on a Keras model, with `together` samples in each run of the graph."""
    network = MaskedNetwork(model, photos.size, together)
    return export_network(network, out, precision, photos, **options)


def export_network(
    network: MaskedNetwork,
    out: Path,
    precision: str,
    photos: ConversionPhotos,
    *,
    flips: int,
    student: bool,
    calibration_samples: int,
    allow_slow_ops: bool = False,
    plausible: dict[str, list[str]] | None = None,
    training: dict[str, Any] | None = None,
) -> Metadata:
    """Convert, check and calibrate `network`, and write it to `out` if it passes.

    Args:
        flips: How many mirror images of a photo share its samples.
        student: Whether to distil a student for the single-pass mode, where the task has one.
        allow_slow_ops: Whether ops that XNNPACK does not take are only recorded, or refused.
        plausible: For each anatomical site, the labels that can occur there.
        training: What the file records about the model's training.
    """
    task = TASKS[photos.task](network, precision, np.stack(spread(photos.fitted, RANGE_PHOTOS)))
    tflite = task.build_graph()
    graph = pack(tflite)

    checked: np.ndarray = np.stack(spread(photos.held_out, task.parity.photos))
    reference = task.parity.reference(network, checked)
    errors = verify(graph, network.dropout_layers, precision, checked, task.parity, reference)
    slow = heavy_ops_outside_xnnpack(graph)
    if slow and not allow_slow_ops:
        raise CheckFailed(
            f"XNNPACK does not take its {', '.join(slow)}, so it would be slow; "
            "replace those layers or try another --precision"
        )

    if not network.dropout_layers:
        flips, student = 1, False
    calibrated = task.calibrate(tflite, photos, calibration_samples, flips, student)
    conversion: dict[str, Any] = {"photos": len(checked), "samples": SAMPLES}
    for name, value in (errors | calibrated.student_errors).items():
        conversion[f"{name}_error"] = round(value, 6)
    if slow:
        conversion["slow_ops"] = slow
    metadata = Metadata(
        format_version=oldest_format(photos.task, calibrated.calibration),
        task=photos.task,
        labels=calibrated.labels,
        plausible=plausible or {},
        precision=precision,
        size=network.size,
        dropout_layers=network.dropout_layers,
        flips=flips,
        student=bool(calibrated.student_errors),
        calibration=calibrated.calibration,
        training=training or {},
        conversion=conversion,
    )
    with replacing(out) as partial:
        partial.write_bytes(pack_model(calibrated.graph, metadata))
        # The whole file must load and run too.
        open_model(partial).predict(checked[0], samples=SINGLE if metadata.student else 1)
    return metadata
