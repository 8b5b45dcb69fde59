"""Running the graph: `encode` once per photo, then `sample` once per set of masks."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime.dropout import Masks, Site
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import ENCODE, IMAGE, LOGITS, SAMPLE
from edge_runtime.moments import Map, sigmoid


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
        self._sites = sites
        self._inputs = self._interpreter.get_signature_runner(SAMPLE).get_input_details()
        self._output = self._interpreter.get_signature_runner(SAMPLE).get_output_details()[LOGITS]
        self._has_encoder = ENCODE in self._interpreter.get_signature_list()
        self._quantized = self._output["dtype"] == np.int8
        if self._quantized:
            scale, zero = self._output["quantization"]
            levels = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float32)
            self._probability_of_byte = sigmoid((levels - zero) * np.float32(scale))

    def probabilities(self, pixels: NDArray[np.uint8], masks: Iterable[Masks]) -> Iterator[Map]:
        """Yield the lesion probability (H, W) of `pixels` (side, side, 3) under each mask set."""
        self._encode(pixels)
        interpreter, output = self._interpreter, self._output["index"]
        slots = [(self._inputs[site.name]["index"], np.float32(site.gain)) for site in self._sites]
        for drawn in masks:
            for (index, gain), keep in zip(slots, drawn, strict=True):
                # An int8 mask's quantization step is the gain, so booleans go in as they are.
                interpreter.set_tensor(
                    index, keep.view(np.int8) if self._quantized else keep * gain
                )
            interpreter.invoke()
            logits = interpreter.get_tensor(output)[0, :, :, 0]
            if self._quantized:
                yield self._probability_of_byte.take(logits.view(np.uint8), mode="clip")
            else:
                yield sigmoid(logits)

    def _encode(self, pixels: NDArray[np.uint8]) -> None:
        # An int8 image has step 1 and zero point -128.
        image = (pixels ^ 0x80).view(np.int8) if self._quantized else pixels.astype(np.float32)
        tensors = {IMAGE: image[None]}
        if self._has_encoder:
            tensors |= self._interpreter.get_signature_runner(ENCODE)(**tensors)
        for name in tensors.keys() & self._inputs.keys():
            self._interpreter.set_tensor(self._inputs[name]["index"], tensors[name])
