"""One graph from a photo and a seed to the whole result, with the samples unrolled inside."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from convert.graph.flatbuffer import signature_tensors, unpack
from convert.graph.lowering import make_converter
from convert.packaging.standalone.mask_bank import masks_for
from convert.packaging.standalone.signals import faults, flipped, outline_signals, type_signals
from convert.packaging.standalone.stitching import INT32, UINT8, Named, Stitcher, find_signature
from edge_runtime.model_file import CLASSIFICATION, Metadata
from edge_runtime.sampling.flips import FLIPS, Flip
from edge_runtime.sampling.interpreter import ENCODE, IMAGE, LOGITS, PROBE, SAMPLE
from edge_runtime.sampling.masks import runs_for

PHOTO, SEED, SITE = "photo", "seed", "site"


def unroll(model: Any, metadata: Metadata, samples: int, coverage: float) -> tuple[Stitcher, Named]:
    """Return the unfinished graph for the unpacked model file `model`, and its outputs."""
    whole, dropout_layers, side = Stitcher(), metadata.dropout_layers, metadata.size
    runs = runs_for(dropout_layers, samples)
    flips = FLIPS[metadata.flips][:runs]
    given = {
        PHOTO: whole.input(PHOTO, UINT8, (1, side, side, 3)),
        SEED: whole.input(SEED, INT32, (1,)),
    }
    if metadata.plausible:
        given[SITE] = whole.input(SITE, INT32, (1,))

    def traced(function: Callable[..., Any], inputs: Named) -> Named:
        shapes = {name: whole.shape(index) for name, index in inputs.items()}
        converter = make_converter(function, shapes, "float32", integers=(SEED, SITE))
        return whole.call(unpack(converter.convert()), inputs)

    def prepare(photo: Any, seed: Any) -> dict[str, Any]:
        images = {_image(flip): flipped(photo, flip) for flip in flips}
        return images | masks_for(dropout_layers, runs, seed)

    prepared = traced(prepare, {name: given[name] for name in (PHOTO, SEED)})
    logits: dict[Flip, Named] = {}
    features: Named = {}
    numbers = iter(range(runs))
    for place, flip in enumerate(flips):
        encoded = {IMAGE: prepared[_image(flip)]}
        if find_signature(model, ENCODE):
            encoded |= whole.call(model, encoded, ENCODE)
        features = features or {name: encoded[name] for name in _scored_features(model, encoded)}
        logits[flip] = {}
        for _, run in zip(range(place, runs, len(flips)), numbers, strict=False):
            masks = {dropout.name: prepared[f"{dropout.name}_{run}"] for dropout in dropout_layers}
            logits[flip][f"{LOGITS}_{run}"] = whole.call(model, encoded | masks, SAMPLE)[LOGITS]

    def conclude(**values: Any) -> dict[str, Any]:
        quantized = [_quantized_values(model, name, values[name]) for name in features]
        flags = faults(values[PHOTO], quantized, metadata.calibration)
        by_flip = {flip: tf.concat([values[n] for n in names], 0) for flip, names in logits.items()}
        if metadata.task != CLASSIFICATION:
            return outline_signals(by_flip, flags, metadata)
        return type_signals(
            by_flip[flips[0]][:samples], values.get(SITE, [0]), flags, metadata, coverage
        )

    inputs = {name: index for name, index in given.items() if name != SEED} | features
    return whole, traced(
        conclude, inputs | {n: i for each in logits.values() for n, i in each.items()}
    )


def _image(flip: Flip) -> str:
    return f"{IMAGE}_{flip.rows < 0:d}{flip.columns < 0:d}"


def _scored_features(model: Any, encoded: Named) -> list[str]:
    """Return the names of the tensors that the out-of-distribution score reads."""
    taken = signature_tensors(find_signature(model, SAMPLE).inputs)
    return [PROBE] if PROBE in encoded else sorted(encoded.keys() & taken.keys())


def _quantized_values(model: Any, name: str, values: Any) -> Any:
    """Undo the dequantization, since the score was fitted to an int8 model's raw values."""
    entry = find_signature(model, ENCODE if name == PROBE else SAMPLE)
    index = signature_tensors([*entry.inputs, *entry.outputs])[name]
    scheme = model.subgraphs[entry.subgraphIndex].tensors[index].quantization
    if scheme is None or scheme.scale is None:
        return values
    return values * np.float32(1 / scheme.scale[0]) + np.float32(scheme.zeroPoint[0])
