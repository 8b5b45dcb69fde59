"""From a user's Keras model, or its file, to a masked network with one output."""

import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras

from convert.graph.rewrite import MaskedNetwork
from convert.options import DEFAULT_SIZE, OwnModelOptions
from edge_runtime import EdgeBayesError

IN_PYTHON = "load it in Python and pass the model to edgebayes.convert or convert_model"

log = logging.getLogger("edgebayes")


def load_keras_file(path: Path) -> keras.Model:
    """Load a `.keras` file without running any code that it holds."""
    if not path.exists():
        raise EdgeBayesError("no such file")
    # Keras's safe mode does not cover its older formats, which it tells by their content.
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise EdgeBayesError(
            "not a .keras file saved by Keras 3. Older formats such as .h5 can run code when "
            f'opened. If you trust this file, {IN_PYTHON}, or save it with model.save("NAME.keras")'
        )
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Building a layer can raise anything.
        causes = [line for line in str(error).splitlines() if line.strip()] or [repr(error)]
        cause = causes[-1].removeprefix("Exception encountered: ").partition(". ")[0][:200]
        raise EdgeBayesError(
            f"cannot be loaded in Keras's safe mode ({cause}). If it has a Lambda or a layer of "
            f"your own, {IN_PYTHON}"
        ) from error


@contextmanager
def without_mixed_precision(model: keras.Model) -> Iterator[None]:
    """Make the model compute in float32 inside the block, and restore its policies after it.

    Mixed precision keeps the weights in float32, so nothing is lost.
    """
    policies = {layer: layer.dtype_policy for layer in model._flatten_layers()}
    mixed = {layer: each for layer, each in policies.items() if each.name.startswith("mixed_")}
    try:
        for layer in mixed:
            layer.dtype_policy = "float32"
        yield
    finally:
        for layer, policy in mixed.items():
            layer.dtype_policy = policy


def masked_network(model: keras.Model, options: OwnModelOptions) -> MaskedNetwork:
    """Return the network to convert, which shares the model's weights."""
    for layer in model._flatten_layers():
        if layer.weights and layer.dtype_policy.name != "float32":
            raise EdgeBayesError(
                f"layer {layer.name} has the dtype policy {layer.dtype_policy.name}; rebuild the "
                "model in float32 or in mixed precision, and load its weights"
            )
    if not getattr(model, "inputs", None):
        raise EdgeBayesError(
            "must be Functional, or Sequential with an Input; wrap a subclassed model as "
            "keras.Model(photos, model.call(photos)), where photos is a keras.Input"
        )
    if len(model.inputs) > 1:
        raise EdgeBayesError(f"has {len(model.inputs)} inputs, but may take only the photo")
    size = _input_size(model, options.size)
    single = _with_float_input(_with_one_output(model, options.model_output))
    network = MaskedNetwork(single, size, 1, options.preprocessing, options.channel)
    if not network.dropout_layers:
        raise EdgeBayesError(
            "has no Dropout or SpatialDropout2D layer, so its samples would all be the same"
        )
    return network


def _input_size(model: keras.Model, size: int | None) -> int:
    shape = tuple(model.inputs[0].shape)
    if len(shape) != 4 or shape[0] or shape[1] != shape[2] or shape[3] != 3:
        raise EdgeBayesError(f"must take any number of square RGB photos, but takes {shape}")
    if size and shape[1] not in (None, size):
        raise EdgeBayesError(f"takes photos of {shape[1]} pixels, not {size}")
    return shape[1] or size or DEFAULT_SIZE


def _with_one_output(model: keras.Model, wanted: int | str | None) -> keras.Model:
    if len(model.outputs) == 1 and wanted is None:
        return model
    given = getattr(model, "output", None)
    if isinstance(given, dict):
        names, outputs = list(given), list(given.values())
    else:
        outputs = model.outputs
        names = [output._keras_history.operation.name for output in outputs]
    listed = ", ".join(f"{place} ({name})" for place, name in enumerate(names))
    places = {str(key): place for place, name in enumerate(names) for key in (place, name)}
    if wanted is None:
        log.info("Using the first of the outputs %s; --model-output chooses another", listed)
    elif str(wanted) not in places:
        raise EdgeBayesError(f"has no output {wanted}; its outputs are {listed}")
    return keras.Model(model.inputs[0], outputs[places[str(wanted or 0)]])


def _with_float_input(model: keras.Model) -> keras.Model:
    """Return the model on a float32 input, if it declares another type, such as uint8."""
    if model.inputs[0].dtype == "float32":
        return model
    photos = keras.Input(model.inputs[0].shape[1:], dtype="float32")
    return keras.models.clone_model(model, photos, clone_function=lambda layer: layer)
