"""Running the graph: `encode` once per photo, then `sample` once per set of masks."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime.dropout import Masks, Site
from edge_runtime.errors import EdgeBayesError
from edge_runtime.moments import Map, sigmoid

# Names in the graph. `encode` runs once per photo; `sample` runs once per draw of the masks.
ENCODE, SAMPLE = "encode", "sample"
IMAGE, LOGITS = "image", "logits"
# A kept value's entry in an int8 mask. With 120, "dropout off" is exact for the usual rates too.
INT8_KEPT = 120


def interpreter_package() -> str:
    """The module name of the TFLite interpreter in use."""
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

    def __init__(self, graph: bytes, sites: Sequence[Site], threads: int = 1) -> None:
        self._interpreter = open_interpreter(graph, threads)
        self.sites = sites
        self._inputs = self._interpreter.get_signature_runner(SAMPLE).get_input_details()
        self._output = self._interpreter.get_signature_runner(SAMPLE).get_output_details()[LOGITS]
        self._has_encoder = ENCODE in self._interpreter.get_signature_list()
        self._quantized = self._output["dtype"] == np.int8
        if self._quantized:
            scale, zero = self._output["quantization"]
            levels = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float32)
            self._probability_of_byte = sigmoid((levels - zero) * np.float32(scale))

    def encode(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Set the photo to sample, (side, side, 3). Returns each feature channel's mean."""
        # An int8 image has step 1 and zero point -128.
        image = (pixels ^ 0x80).view(np.int8) if self._quantized else pixels.astype(np.float32)
        tensors = {IMAGE: np.ascontiguousarray(image[None])}
        if self._has_encoder:
            tensors |= self._interpreter.get_signature_runner(ENCODE)(**tensors)
        pooled = []
        for name in sorted(tensors.keys() & self._inputs.keys()):
            self._interpreter.set_tensor(self._inputs[name]["index"], tensors[name])
            pooled.append(_channel_means(tensors[name]))
        return np.concatenate(pooled)

    def sample(self, masks: Masks | None) -> Map:
        """The lesion probability (H, W) under one mask per site, or with dropout off."""
        for place, site in enumerate(self.sites):
            kept = np.int8(INT8_KEPT) if self._quantized else np.float32(site.gain)
            if masks is None:
                one = round(INT8_KEPT / site.gain) if self._quantized else 1
                values = np.full(site.shape, one, kept.dtype)
            else:
                values = masks[place].view(np.int8) * kept
            self._interpreter.set_tensor(self._inputs[site.name]["index"], values)
        self._interpreter.invoke()
        logits = self._interpreter.get_tensor(self._output["index"])[0, :, :, 0]
        if self._quantized:
            return self._probability_of_byte.take(logits.view(np.uint8), mode="clip")
        return sigmoid(logits)


def _channel_means(tensor: np.ndarray) -> NDArray[np.float32]:
    # Whole rows first: numpy is slow to add up short ones.
    rows = tensor.sum(axis=(0, 1), dtype=np.int32 if tensor.dtype == np.int8 else np.float32)
    return (rows.sum(axis=0) * (tensor.shape[-1] / tensor.size)).astype(np.float32)
