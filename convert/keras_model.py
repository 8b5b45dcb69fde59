"""Converting a Keras model that edgebayes did not train."""

import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from benchmarks.evaluation.overlap import Overlap
from convert.errors import CheckFailed
from convert.export import MOBILE_SAMPLES, SLOW_MODEL_SAMPLES, export_model
from convert.graph.rewrite import MaskedNetwork, Scaling
from convert.inference import logits_of
from convert.photo_choice import ConversionPhotos, choose_unseen
from edge_runtime import EdgeBayesError
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.data.site_matrix import read_site_matrix
from edge_runtime.image.resize import resize_map
from edge_runtime.model_file import PRECISIONS, Metadata

USUAL_SIZE = 256
SCORED_PHOTOS = 200


def convert_model(
    model: keras.Model | str | os.PathLike[str],
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    precision: str = "int8",
    input_range: Sequence[float] = (0, 255),
    mean: Sequence[float] = (0, 0, 0),
    std: Sequence[float] = (1, 1, 1),
    size: int | None = None,
    labels: Sequence[str] = (),
    plausible: str | os.PathLike[str] | None = None,
    data_options: DataOptions = DEFAULT_OPTIONS,
) -> Metadata:
    """Write a Keras 3 segmenter or classifier, or its `.keras` file, as a verified model file.

    The model gets RGB pixels mapped to `input_range`, less `mean`, divided by `std`. `size` is for
    a model that takes any. `labels` are a classifier's in the order of its outputs; by default,
    `data`'s in alphabetical order. `data` must hold photos that the model was not trained on.
    """
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}; got {precision!r}")
    (low, high), spread = input_range, np.asarray(std, float)
    if not (low < high and (spread > 0).all() and np.isfinite([low, high, *mean, *std]).all()):
        raise ValueError("the input range must rise, std must be above 0, and all must be finite")
    scaling = Scaling((high - low) / 255 / spread, (low - np.asarray(mean, float)) / spread)
    name = model.name if isinstance(model, keras.Model) else os.fspath(model)
    try:
        loaded = model if isinstance(model, keras.Model) else _load(Path(model))
        network = MaskedNetwork(loaded, _side(loaded, size), scaling=scaling)
        if not network.dropout_layers:
            raise EdgeBayesError(
                "has no Dropout or SpatialDropout2D layer, so its samples would all be the same"
            )
        classifier = _is_classifier(network.output_shape)
    except EdgeBayesError as error:
        raise EdgeBayesError(f"{name}: {error}") from error

    photos, sites, digest, overlap = choose_unseen(
        Path(data), network.size, classifier, labels, data_options
    )
    if classifier and len(photos.labels) != network.output_shape[-1]:
        raise EdgeBayesError(
            f"{name}: tells {network.output_shape[-1]} labels apart, but there are "
            f"{len(photos.labels)}: {', '.join(photos.labels)}. Name them in order with --label"
        )
    if plausible and not classifier:
        raise EdgeBayesError(f"{name}: is a segmenter, so it takes no matrix of sites")
    matrix = {site: list(photos.labels) for site in sites}
    matrix = read_site_matrix(Path(plausible), photos.labels, sites) if plausible else matrix
    training = {"model": "own", "calibrated_on": digest, "overlapping_photos": overlap}
    training |= _score(name, network, photos)
    training |= {"input_range": list(input_range), "mean": list(mean), "std": list(std)}
    light = (
        max(np.prod(site.shape) for site in network.dropout_layers) < 4096
        and len(network.dropout_layers) < 4
    )
    try:
        return export_model(
            loaded,
            Path(out),
            precision,
            photos,
            flips=1,
            student=True,
            calibration_samples=MOBILE_SAMPLES if light and classifier else SLOW_MODEL_SAMPLES,
            scaling=scaling,
            plausible=matrix,
            training=training,
        )
    except CheckFailed as error:
        raise CheckFailed(f"{name}: the {precision} model was not written: {error}") from error


def _load(path: Path) -> keras.Model:
    # Keras's safe mode does not cover its older formats, which it tells by their content.
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise EdgeBayesError(
            "not a .keras file saved by Keras 3" if path.exists() else "no such file"
        )
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Building a layer can raise anything.
        causes = [line for line in str(error).splitlines() if line.strip()] or [repr(error)]
        cause = causes[-1].removeprefix("Exception encountered: ").partition(". ")[0][:200]
        raise EdgeBayesError(
            f"cannot be loaded in Keras's safe mode ({cause}). For a Lambda or a layer of your "
            "own, load the model in Python and call convert_model"
        ) from error


def _side(model: keras.Model, size: int | None) -> int:
    if len(getattr(model, "inputs", None) or ()) != 1 or len(model.outputs) != 1:
        raise EdgeBayesError("must be Functional or Sequential, with one input and one output")
    shape = tuple(model.inputs[0].shape)
    if len(shape) != 4 or shape[0] or shape[1] != shape[2] or shape[3] != 3:
        raise EdgeBayesError(f"must take any number of square RGB photos, but takes {shape}")
    if size and shape[1] not in (None, size):
        raise EdgeBayesError(f"takes photos of {shape[1]} pixels, not {size}")
    return shape[1] or size or USUAL_SIZE


def _is_classifier(shape: tuple[int, ...]) -> bool:
    if len(shape) != 2 and not (len(shape) == 4 and shape[1] == shape[2] and shape[3] == 1):
        raise EdgeBayesError(
            f"gives {shape[1:]}; expected a value per label, or a square map of 1 or 2 channels"
        )
    return len(shape) == 2


def _score(name: str, network: MaskedNetwork, photos: ConversionPhotos) -> dict[str, Any]:
    """Of the Keras model with dropout off. A poor one points to the wrong scaling or labels."""
    chosen = np.arange(len(photos.held_out))[:: max(1, len(photos.held_out) // SCORED_PHOTOS)]
    logits = logits_of(
        lambda images: network.run(images, lambda site: 1.0), photos.held_out[chosen]
    )
    raw = np.asarray(network.raw(photos.fitted[:8].astype(np.float32), lambda site: 1.0))
    if raw.min() >= 0 and raw.max() <= 1:
        raise EdgeBayesError(
            f"{name}: gives only values from 0 to 1, but does not end in a sigmoid or a softmax. "
            "End it in one or in logits, and check its input's scaling"
        )
    if photos.labels:
        right = logits.argmax(axis=1) == np.take(photos.classes, chosen)
        return {"held_out_accuracy": round(float(right.mean()), 4)}
    overlap = Overlap()
    for values, index in zip(logits, chosen, strict=True):
        truth = photos.truth[index]
        overlap.add(truth.scored(resize_map(values, truth.lesion.shape[::-1]) > 0), truth.lesion)
    return {"held_out_dice": round(overlap.dice, 4)}
