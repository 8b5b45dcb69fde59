"""From a Keras model, or a run folder, to a verified model file."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from convert.flatbuffer import pack, unpack
from convert.lowering import lower
from convert.photo_choice import choose_photos, refuse_unlike_training
from convert.ranges import set_edge_ranges
from convert.rewrite import MaskedNetwork
from convert.run_folder import MODEL_NAME, Run
from convert.split import split_at_dropout
from convert.verify import SAMPLES, CheckFailed, reference_maps, verify
from edge_runtime import EdgeBayesError
from edge_runtime.files import replacing
from edge_runtime.model_file import Metadata, pack_model


def export_run(folder: Path, run: Run, out: Path, precision: str, data: Path | None) -> Metadata:
    """Convert the finished `run` that is saved in `folder`. `data` stands in for its photos."""
    calibration, check, truth = choose_photos(run, data)
    try:
        model = keras.saving.load_model(folder / MODEL_NAME, compile=False)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{folder / MODEL_NAME}: is missing or damaged") from error
    if data:
        refuse_unlike_training(model, run, data, check, truth)
    try:
        return export_model(
            model, out, precision, calibration=calibration, check=check, training=run.public()
        )
    except CheckFailed as error:
        raise CheckFailed(f"{folder}: the {precision} model was not written: {error}") from error


def export_model(
    model: keras.Model,
    out: Path,
    precision: str,
    *,
    calibration: NDArray[np.uint8],
    check: NDArray[np.uint8],
    training: dict[str, Any] | None = None,
) -> Metadata:
    """Write `model`, which takes pixels of 0 to 255 and gives logits, if it passes the checks.

    `calibration` sets the int8 ranges and `check` tests the result. Both are (N, size, size, 3).
    """
    network = MaskedNetwork(model, size=check.shape[1])
    tflite = unpack(lower(network, precision, calibration))
    if precision == "int8":
        set_edge_ranges(tflite, network.sites)
    split_at_dropout(tflite)
    graph = pack(tflite)

    metadata = Metadata(
        precision=precision, size=network.size, sites=network.sites, training=training or {}
    )
    with tempfile.TemporaryDirectory() as scratch:
        candidate = Path(scratch, "candidate.tflite")
        candidate.write_bytes(pack_model(graph, metadata))
        errors = verify(candidate, check, reference_maps(network, check))
    measured = {f"{name}_error": round(value, 6) for name, value in asdict(errors).items()}
    metadata = replace(metadata, conversion={"photos": len(check), "samples": SAMPLES, **measured})
    with replacing(out) as partial:
        partial.write_bytes(pack_model(graph, metadata))
    return metadata
