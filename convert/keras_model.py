"""Converting a Keras model that edgebayes did not train."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import keras

from convert.errors import CheckFailed
from convert.export import export_network
from convert.options import (
    DEFAULT_PRECISION,
    OwnModelKeywords,
    OwnModelOptions,
    check_precision,
)
from convert.own_model.fit import OwnModel, own_model
from convert.own_model.loading import load_keras_file, masked_network, without_mixed_precision
from convert.own_model.photos import choose_unseen
from convert.startup import exact_float32, start_tensorflow
from edge_runtime import EdgeBayesError
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.data.site_matrix import read_site_matrix
from edge_runtime.model_file import Metadata
from edge_runtime.ownership import Outputs

log = logging.getLogger("edgebayes")


def convert_model(
    model: keras.Model | str | os.PathLike[str],
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    precision: str = DEFAULT_PRECISION,
    data_options: DataOptions = DEFAULT_OPTIONS,
    **keywords: Unpack[OwnModelKeywords],
) -> Metadata:
    """Write a Keras 3 segmenter or classifier, or its `.keras` file, as a verified model file.

    `data` must hold labelled photos that the model was not trained on. The keywords are those of
    `edgebayes.convert`, which calls this function.
    """
    if not isinstance(model, keras.Model | str | os.PathLike):
        raise TypeError(f"expected a path or a Keras 3 model; got {type(model).__name__}")
    check_precision(precision)
    options = OwnModelOptions.from_keywords(keywords)
    path = Path(out)
    outputs = Outputs(path.parent, "convert")
    outputs.require_free(path.name)
    start_tensorflow()
    name = model.name if isinstance(model, keras.Model) else os.fspath(model)
    log.info("Converting %s to %s, checking and calibrating it", name, precision)
    with _naming(name):
        loaded = model if isinstance(model, keras.Model) else load_keras_file(Path(model))
    with exact_float32(), without_mixed_precision(loaded):
        with _naming(name):
            own = own_model(masked_network(loaded, options), options)
        try:
            with outputs.writing(path.name) as partial:
                return _export(own, Path(data), partial, precision, options, data_options)
        except CheckFailed as error:
            raise CheckFailed(f"{name}: the {precision} model was not written: {error}") from error


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except EdgeBayesError as error:
        raise EdgeBayesError(f"{name}: {error}") from error


def _export(
    own: OwnModel,
    data: Path,
    out: Path,
    precision: str,
    options: OwnModelOptions,
    data_options: DataOptions,
) -> Metadata:
    unseen = choose_unseen(data, own.network.size, own.task, options.labels, data_options)
    labels = unseen.photos.labels
    if options.plausible:
        plausible = read_site_matrix(options.plausible, labels, unseen.sites)
    else:
        plausible = {site: list(labels) for site in unseen.sites if labels}
    training = {
        "model": "own",
        "calibrated_on": unseen.digest,
        "overlapping_photos": unseen.overlap,
        **own.check(unseen.photos),
        **asdict(options.preprocessing),
    }
    return export_network(
        own.network,
        out,
        precision,
        unseen.photos,
        flips=1,
        student=True,
        calibration_samples=own.calibration_samples,
        allow_slow_ops=True,
        plausible=plausible,
        training=training,
    )
