"""Setting the int8 ranges at a graph's edges to those that the runtime counts on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from convert.graph.flatbuffer import op_name, signature_tensors
from edge_runtime.sampling.interpreter import IMAGE, INT8_KEPT, LOGITS
from edge_runtime.sampling.masks import DropoutLayer

# Past this a probability is within 0.00005 of 0 or 1, so the 256 values are better spent inside.
LOGIT_LIMIT = 10.0
REARRANGING = {"DEPTH_TO_SPACE", "RESHAPE"}
SATURATING = {"CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "ADD"}


def set_input_ranges(model: Any, dropout_layers: Sequence[DropoutLayer]) -> None:
    """Make the image `pixel - 128`, and each mask 0 or INT8_KEPT."""
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    inputs = signature_tensors(signature.inputs)
    _quantize_as(graph.tensors[inputs[IMAGE]], 1.0, -128)
    for dropout in dropout_layers:
        _quantize_as(graph.tensors[inputs[dropout.name]], dropout.gain / INT8_KEPT, 0)


def narrow_logits(model: Any) -> None:
    """Clip a segmenter's logits to gain precision. A classifier's gaps must not be clipped."""
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    producers = {int(tensor): op for op in graph.operators for tensor in op.outputs}
    chain = [signature_tensors(signature.outputs)[LOGITS]]
    while op_name(model, producers[chain[-1]]) in REARRANGING:
        chain.append(int(producers[chain[-1]].inputs[0]))
    scale = 2 * LOGIT_LIMIT / 255
    coarse = graph.tensors[chain[0]].quantization.scale[0] > scale
    if coarse and op_name(model, producers[chain[-1]]) in SATURATING:
        for tensor in chain:
            _quantize_as(graph.tensors[tensor], scale, 0)


def _quantize_as(tensor: Any, scale: float, zero_point: int) -> None:
    tensor.quantization.scale = np.array([scale], np.float32)
    tensor.quantization.zeroPoint = np.array([zero_point], np.int64)
