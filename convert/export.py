"""From a Keras model, or a run folder, to a verified and calibrated model file."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from convert.calibration.classification import calibrate_labels
from convert.calibration.held_out import Outputs, run_held_out
from convert.calibration.segmentation import calibrate
from convert.calibration.student import CELL, distil
from convert.errors import CheckFailed
from convert.graph.bias_correction import corrected_biases, label_offsets
from convert.graph.delegation import heavy_ops_outside_xnnpack
from convert.graph.flatbuffer import graft, pack, unpack
from convert.graph.lowering import lower
from convert.graph.partition import split_at_dropout
from convert.graph.quantize import narrow_logits, set_input_ranges
from convert.graph.rewrite import MaskedNetwork, Scaling
from convert.parity import SAMPLES, LabelParity, MaskParity, Parity
from convert.photo_choice import ConversionPhotos, choose_photos, spread
from convert.run_folder import MOBILE_FLIPS, MODEL_NAME, Run
from convert.verify import verify
from edge_runtime import EdgeBayesError
from edge_runtime.calibration import Calibration
from edge_runtime.files import replacing
from edge_runtime.model import SINGLE
from edge_runtime.model_file import (
    CLASSIFICATION,
    SEGMENTATION,
    TASK_FORMATS,
    Metadata,
    pack_model,
)
from edge_runtime.sampling.interpreter import STUDENT, Sampler
from edge_runtime.screener import open_model

RANGE_PHOTOS = 64
# To calibrate with. The papers' models would take an hour with 100.
MOBILE_SAMPLES, SLOW_MODEL_SAMPLES = 100, 16
HEAD_SAMPLES = 25  # One run of a DropConnect head draws this many: a run each would cost more.
MASK_LABELS = ("healthy", "lesion")


def export_run(
    folder: Path, run: Run, out: Path, precision: str, data: Path | None, *, student: bool = True
) -> Metadata:
    """Convert the finished `run` that is saved in `folder`. `data` holds its photos, if moved."""
    photos = choose_photos(run, data, run.recipe["size"])
    try:
        model = keras.saving.load_model(folder / MODEL_NAME, compile=False)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{folder / MODEL_NAME}: is missing or damaged") from error
    mobile = run.network in MOBILE_FLIPS
    try:
        return export_model(
            model,
            out,
            precision,
            photos,
            flips=run.flips,
            student=student,
            calibration_samples=MOBILE_SAMPLES if mobile else SLOW_MODEL_SAMPLES,
            together=HEAD_SAMPLES if mobile and photos.labels else 1,
            plausible=run.plausible,
            training=run.public(),
        )
    except CheckFailed as error:
        raise CheckFailed(f"{folder}: the {precision} model was not written: {error}") from error


def export_model(
    model: keras.Model,
    out: Path,
    precision: str,
    photos: ConversionPhotos,
    *,
    flips: int,
    student: bool,
    calibration_samples: int,
    together: int = 1,
    scaling: Scaling | None = None,
    plausible: dict[str, list[str]] | None = None,
    training: dict[str, Any] | None = None,
) -> Metadata:
    """Write `model` if it passes the checks. It takes pixels of 0 to 255, unless it has `scaling`.

    It is a classifier if `photos` have labels. `together` samples share one run of the graph.
    A model with `scaling` is the user's own, so it may hold ops that XNNPACK does not take.
    """
    task = CLASSIFICATION if photos.labels else SEGMENTATION
    network = MaskedNetwork(model, photos.fitted.shape[1], together, scaling)
    typical = np.stack(spread(list(photos.fitted), RANGE_PHOTOS))
    tflite = _graph(network, precision, typical, task)
    if photos.labels and precision == "int8":
        offsets = label_offsets(network, pack(tflite), typical)
        tflite = _graph(network, precision, typical, task, offsets)
    graph = pack(tflite)

    parity: Parity = LabelParity() if photos.labels else MaskParity()
    check = np.stack(spread(list(photos.held_out), parity.photos))
    reference = parity.reference(network, check)
    errors = verify(graph, network.dropout_layers, precision, check, parity, reference)
    slow = heavy_ops_outside_xnnpack(graph)
    if slow and not scaling:
        raise CheckFailed(
            f"XNNPACK does not take its {', '.join(slow)}, so it would be slow; "
            "replace those layers or try another --precision"
        )
    student = student and not photos.labels and network.output_shape[1] % CELL == 0
    flips, student = (flips, student) if network.dropout_layers else (1, False)
    sampler = Sampler(graph, network.dropout_layers)
    calibration: Calibration
    if photos.labels:
        calibration = calibrate_labels(sampler, photos, calibration_samples)
    else:
        outputs = run_held_out(sampler, photos.held_out, calibration_samples, flips)
        calibration = calibrate(sampler, photos, outputs)
        if student and (taught := _with_student(tflite, network, outputs)):
            graph, errors["student_deviation"] = taught
    measured = {f"{name}_error": round(value, 6) for name, value in errors.items()}
    metadata = Metadata(
        format_version=TASK_FORMATS[task],
        task=task,
        labels=tuple(photos.labels) or MASK_LABELS,
        plausible=plausible or {},
        precision=precision,
        size=network.size,
        dropout_layers=network.dropout_layers,
        flips=flips,
        student="student_deviation" in errors,
        calibration=calibration,
        training=training or {},
        conversion={"photos": len(check), "samples": SAMPLES, **measured}
        | ({"slow_ops": slow} if slow else {}),
    )
    with replacing(out) as partial:
        partial.write_bytes(pack_model(graph, metadata))
        # The whole file loads and runs too.
        open_model(partial).predict(check[0], samples=SINGLE if metadata.student else 1)
    return metadata


def _graph(
    network: MaskedNetwork,
    precision: str,
    typical: NDArray[np.uint8],
    task: str,
    offsets: NDArray[np.float32] | None = None,
) -> Any:
    with (
        corrected_biases(network.bare, network.scaled(typical))
        if precision == "int8"
        else nullcontext()
    ):
        tflite = unpack(lower(network, precision, typical, offsets))
    if precision == "int8":
        set_input_ranges(tflite, network.dropout_layers)
        if task == SEGMENTATION:
            narrow_logits(tflite)
    split_at_dropout(tflite, always_probe=task == CLASSIFICATION)
    return tflite


def _with_student(
    tflite: Any, network: MaskedNetwork, outputs: list[Outputs]
) -> tuple[bytes, float] | None:
    """The graph and its student's deviation error; None for one no nearer than a blank map."""
    targets = [each.target for each in outputs]
    graft(tflite, unpack(distil(targets)), STUDENT)
    graph = pack(tflite)
    sampler = Sampler(graph, network.dropout_layers)
    guesses = [sampler.run_student(target.logits) for target in targets]
    errors = MaskParity().compare(guesses, [(target.mean, target.deviation) for target in targets])
    # Written so that NaN fails.
    return (graph, errors["deviation"]) if errors["mean"] < 1 and errors["deviation"] < 1 else None
