"""From a Keras model, or a run folder, to a verified and calibrated model file."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np

from convert.bias_correction import corrected_biases
from convert.calibrate import calibrate
from convert.flatbuffer import graft, pack, unpack
from convert.held_out import run_held_out
from convert.lowering import lower
from convert.photo_choice import Photos, choose_photos, spread
from convert.ranges import set_edge_ranges
from convert.rewrite import MaskedNetwork
from convert.run_folder import MOBILE_VIEWS, MODEL_NAME, Run
from convert.split import split_at_dropout
from convert.student import distil
from convert.verify import SAMPLES, CheckFailed, reference_maps, student_errors, verify
from edge_runtime import EdgeBayesError, Segmenter
from edge_runtime.files import replacing
from edge_runtime.model_file import Metadata, pack_model
from edge_runtime.quiet import quietly
from edge_runtime.sampler import STUDENT, Sampler
from edge_runtime.segmenter import SINGLE

RANGE_PHOTOS, CHECK_PHOTOS = 64, 16
# To calibrate with. The paper's models would take an hour with 100.
MOBILE_SAMPLES, SLOW_MODEL_SAMPLES = 100, 16


def export_run(
    folder: Path, run: Run, out: Path, precision: str, data: Path | None, *, student: bool = True
) -> Metadata:
    """Convert the finished `run` that is saved in `folder`. `data` holds its photos, if moved."""
    photos = choose_photos(run, data, run.recipe["size"])
    try:
        model = keras.saving.load_model(folder / MODEL_NAME, compile=False)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{folder / MODEL_NAME}: is missing or damaged") from error
    mobile = run.network in MOBILE_VIEWS
    try:
        return export_model(
            model,
            out,
            precision,
            photos,
            views=run.views,
            student=student,
            calibration_samples=MOBILE_SAMPLES if mobile else SLOW_MODEL_SAMPLES,
            training=run.public(),
        )
    except CheckFailed as error:
        raise CheckFailed(f"{folder}: the {precision} model was not written: {error}") from error


def export_model(
    model: keras.Model,
    out: Path,
    precision: str,
    photos: Photos,
    *,
    views: int,
    student: bool,
    calibration_samples: int,
    training: dict[str, Any] | None = None,
) -> Metadata:
    """Write `model`, which takes pixels of 0 to 255 and gives logits, if it passes the checks."""
    network = MaskedNetwork(model, size=photos.fitted.shape[1])
    typical = np.stack(spread(list(photos.fitted), RANGE_PHOTOS))
    with corrected_biases(model, typical) if precision == "int8" else nullcontext():
        tflite = unpack(lower(network, precision, typical))
    if precision == "int8":
        set_edge_ranges(tflite, network.sites)
    split_at_dropout(tflite)
    graph = pack(tflite)

    check = np.stack(spread(list(photos.held_out), CHECK_PHOTOS))
    with quietly():
        errors = verify(graph, network.sites, precision, check, reference_maps(network, check))
    measured = {f"{name}_error": round(value, 6) for name, value in asdict(errors).items()}
    views, student = (views, student) if network.sites else (1, False)
    sampler = Sampler(graph, network.sites)
    outputs = run_held_out(sampler, photos.held_out, calibration_samples, views)
    if student:
        lessons = [each.lesson for each in outputs]
        graft(tflite, unpack(distil(lessons)), STUDENT)
        with_student = pack(tflite)
        imitation = student_errors(Sampler(with_student, network.sites), lessons)
        # One that is no nearer than a blank map, or gives NaN, is left out.
        if student := imitation.mean < 1 and imitation.deviation < 1:
            graph = with_student
            measured["student_deviation_error"] = round(imitation.deviation, 6)
    metadata = Metadata(
        precision=precision,
        size=network.size,
        sites=network.sites,
        views=views,
        student=student,
        calibration=calibrate(sampler, photos, outputs),
        training=training or {},
        conversion={"photos": len(check), "samples": SAMPLES, **measured},
    )
    with replacing(out) as partial:
        partial.write_bytes(pack_model(graph, metadata))
        # The whole file loads and runs too.
        Segmenter(partial).predict(check[0], samples=SINGLE if student else 1)
    return metadata
