"""Cutting a converted graph in two: what no mask can change, and the rest.

The cut comes after quantization, so a tensor that crosses it has one scale on both sides.
"""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.graph.flatbuffer import op_name, signature_tensors
from edge_runtime.sampling.interpreter import ENCODE, IMAGE, PROBE, SAMPLE

Named = dict[str, int]

PROBED_STRIDE, PROBED_PLACE = 16, 2


def split_at_dropout(model: Any, probe_below_channels: float) -> Any:
    """Replace the model's one graph by `sample` and, if it has work to do, `encode`. Return it.

    `encode` also gives a probe if fewer than `probe_below_channels` channels cross the cut.
    """
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    inputs, outputs = signature_tensors(signature.inputs), signature_tensors(signature.outputs)
    masks = {name: tensor for name, tensor in inputs.items() if name != IMAGE}
    stochastic = _downstream(graph, masks.values())
    fixed = _downstream(graph, [inputs[IMAGE]]) - stochastic - {inputs[IMAGE]}
    read = {int(t) for op in graph.operators if op.outputs[0] in stochastic for t in op.inputs}
    features = {f"features_{n}": tensor for n, tensor in enumerate(sorted(read & fixed))}

    parts = {SAMPLE: ({**inputs, **features}, outputs)}
    if features:
        channels = sum(graph.tensors[tensor].shape[-1] for tensor in features.values())
        probe = _probe(model, fixed, inputs[IMAGE]) if channels < probe_below_channels else {}
        parts[ENCODE] = (inputs, features | probe)
    model.subgraphs, model.signatureDefs = [], []
    for name, (part_inputs, part_outputs) in parts.items():
        _add_subgraph(model, graph, name, part_inputs, part_outputs)
    return model


def _probe(model: Any, fixed: set[int], image: int) -> Named:
    """Return a depthwise output in the middle of the encoder, for the out-of-distribution score.

    A narrow decoder's features, or a head's, keep only what the task needs, so that photos of
    something else can look ordinary there. Earlier layers change with the camera and the light.
    """
    graph = model.subgraphs[0]
    side = graph.tensors[image].shape[1] // PROBED_STRIDE
    ops = (op for op in graph.operators if op_name(model, op) == "DEPTHWISE_CONV_2D")
    outputs = (int(op.outputs[0]) for op in ops if op.outputs[0] in fixed)
    probed = [tensor for tensor in outputs if graph.tensors[tensor].shape[1] == side]
    return {PROBE: probed[PROBED_PLACE]} if len(probed) > PROBED_PLACE else {}


def _downstream(graph: Any, sources: Iterable[int]) -> set[int]:
    reached = set(sources)
    for op in graph.operators:  # These are in running order.
        if reached.intersection(op.inputs):
            reached.update(map(int, op.outputs))
    return reached


def _add_subgraph(model: Any, whole: Any, name: str, inputs: Named, outputs: Named) -> None:
    """Add the ops that compute `outputs` from those of `inputs` that they need."""
    needed, ops = set(outputs.values()), []
    for op in reversed(whole.operators):
        if needed.difference(inputs.values()).intersection(op.outputs):
            needed.update(map(int, [*op.inputs, *op.outputs]))
            ops.append(copy.copy(op))
    inputs = {key: tensor for key, tensor in inputs.items() if tensor in needed}
    kept = sorted(needed - {-1})  # -1 stands for an optional input that is absent.
    renumbered = {old: new for new, old in enumerate(kept)} | {-1: -1}

    def indices(tensors: Iterable[int]) -> np.ndarray:
        return np.array([renumbered[tensor] for tensor in tensors], np.int32)

    graph = schema.SubGraphT(name=name, operators=ops[::-1])
    graph.inputs, graph.outputs = indices(inputs.values()), indices(outputs.values())
    graph.tensors = [copy.copy(whole.tensors[tensor]) for tensor in kept]
    for op in ops:
        op.inputs, op.outputs = indices(op.inputs), indices(op.outputs)
    # The converter's names are whole call paths, and take up several percent of a small model.
    names = {tensor: key for key, tensor in {**inputs, **outputs}.items()}
    for old, tensor in zip(kept, graph.tensors, strict=True):
        tensor.name = names.get(old, str(old))

    def entries(named: Named) -> list[Any]:
        return [schema.TensorMapT(key, renumbered[tensor]) for key, tensor in named.items()]

    signature = schema.SignatureDefT(entries(inputs), entries(outputs), name, len(model.subgraphs))
    model.signatureDefs.append(signature)
    model.subgraphs.append(graph)
