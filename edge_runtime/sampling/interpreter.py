"""Running the graph: `encode` once per photo, then `sample` once per set of masks."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime.errors import EdgeBayesError
from edge_runtime.sampling.masks import DropoutLayer, Masks
from edge_runtime.sampling.moments import Map, sigmoid

# Names in the graph. `student` turns the logits of one pass into both maps.
ENCODE, SAMPLE, STUDENT = "encode", "sample", "student"
IMAGE, PROBE, LOGITS, MEAN, DEVIATION = "image", "probe", "logits", "mean", "deviation"
# A kept value's entry in an int8 mask. With 120, "dropout off" is exact for the usual rates too.
INT8_KEPT = 120

Features = dict[str, np.ndarray]
"""The tensors that `sample` needs of a photo, by name, and the encoder's probe if it has one."""


def interpreter_package() -> str:
    """Return the module name of the TFLite interpreter in use."""
    for package in ("ai_edge_litert", "tflite_runtime"):
        if find_spec(package):
            return package
    raise EdgeBayesError("no TFLite interpreter is installed; run: pip install ai-edge-litert")


def open_interpreter(graph: bytes, threads: int = 1) -> Any:
    module = import_module(f"{interpreter_package()}.interpreter")
    interpreter = module.Interpreter(model_content=graph, num_threads=threads)
    interpreter.allocate_tensors()
    return interpreter


class Sampler:
    """One interpreter over a converted graph, for one thread at a time.

    `sample` is the graph's main subgraph, so its inputs stay in place between runs and only the
    masks are copied per sample. Signature runners are never kept: while one is alive the
    interpreter refuses `invoke`.
    """

    def __init__(
        self, graph: bytes, dropout_layers: Sequence[DropoutLayer], threads: int = 1
    ) -> None:
        self._interpreter = open_interpreter(graph, threads)
        self.dropout_layers = dropout_layers
        inputs = self._interpreter.get_signature_runner(SAMPLE).get_input_details()
        output = self._interpreter.get_signature_runner(SAMPLE).get_output_details()[LOGITS]
        self._inputs = {name: details["index"] for name, details in inputs.items()}
        self._output = output["index"]
        self._has_encoder = ENCODE in self._interpreter.get_signature_list()
        self._quantized = output["dtype"] == np.int8
        # A logit is `scale * (quantized value - zero_point)`.
        self.scale: float = output["quantization"][0] or 1.0
        self.zero_point: int = output["quantization"][1]
        self._kept: list[np.int8] | list[np.float32]
        self._off: list[np.int8] | list[np.float32]
        if self._quantized:
            quantized_logits = np.arange(256, dtype=np.uint8).view(np.int8)
            self._probability_of_byte = sigmoid(self.logits(quantized_logits))
            self._kept = [np.int8(INT8_KEPT)] * len(dropout_layers)
            self._off = [np.int8(round(INT8_KEPT / dropout.gain)) for dropout in dropout_layers]
        else:
            self._kept = [np.float32(dropout.gain) for dropout in dropout_layers]
            self._off = [np.float32(1)] * len(dropout_layers)

    def encode(self, pixels: NDArray[np.uint8]) -> Features:
        """Run all that dropout cannot change on a photo, (side, side, 3)."""
        # An int8 image has scale 1 and zero point -128.
        image = (pixels ^ 0x80).view(np.int8) if self._quantized else pixels.astype(np.float32)
        tensors = {IMAGE: np.ascontiguousarray(image[None])}
        if self._has_encoder:
            tensors |= self._interpreter.get_signature_runner(ENCODE)(**tensors)
        return {name: tensors[name] for name in sorted(tensors.keys() & {*self._inputs, PROBE})}

    def load(self, features: Features) -> None:
        """Set the photo to sample."""
        for name in features.keys() & self._inputs.keys():
            self._interpreter.set_tensor(self._inputs[name], features[name])

    def sample(self, masks: Masks | None) -> np.ndarray:
        """Return the quantized logits under one mask per dropout layer, or with dropout off.

        A segmenter's are (H, W). A classifier's are (samples, labels), as its masks may each hold
        several samples.
        """
        for place, dropout in enumerate(self.dropout_layers):
            if masks:
                values = masks[place].view(np.int8) * self._kept[place]
            else:
                values = np.full(dropout.shape, self._off[place])
            self._interpreter.set_tensor(self._inputs[dropout.name], values)
        self._interpreter.invoke()
        quantized_logits = self._interpreter.get_tensor(self._output)
        return quantized_logits[0, :, :, 0] if quantized_logits.ndim == 4 else quantized_logits

    def delegated(self) -> bool:
        """Return whether XNNPACK runs any of the graph."""
        return any(op["op_name"] == "DELEGATE" for op in self._interpreter._get_ops_details())

    def logits(self, quantized_logits: np.ndarray) -> Map:
        """Dequantize what `sample` returns."""
        centred = quantized_logits.astype(np.float32) - np.float32(self.zero_point)
        return centred * np.float32(self.scale)

    def probability(self, quantized_logits: np.ndarray) -> Map:
        """Return the sigmoid of what `sample` returns."""
        if self._quantized:
            return self._probability_of_byte.take(quantized_logits.view(np.uint8), mode="clip")
        return sigmoid(quantized_logits)

    def run_student(self, logits: Map) -> tuple[Map, Map]:
        """Return the student's mean and standard deviation, from the logits with dropout off."""
        maps = self._interpreter.get_signature_runner(STUDENT)(**{LOGITS: logits[None, :, :, None]})
        return maps[MEAN][0, :, :, 0], maps[DEVIATION][0, :, :, 0]


def channel_means(features: Features) -> NDArray[np.float32]:
    """Return the channel means of the probe or, in a model without one, of all the features."""
    means = []
    for tensor in [features[PROBE]] if PROBE in features else features.values():
        # Whole rows first: numpy is slow to add up short ones.
        grid = tensor.reshape(-1, *tensor.shape[-2:])
        rows = grid.sum(axis=0, dtype=np.int32 if tensor.dtype == np.int8 else np.float32)
        means.append(rows.sum(axis=0) * (tensor.shape[-1] / tensor.size))
    return np.concatenate(means, dtype=np.float32)
