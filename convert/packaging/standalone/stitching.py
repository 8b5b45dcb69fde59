"""Joining TFLite graphs into one, by copying their ops. Copies of a graph share its weights."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.graph.flatbuffer import signature_tensors

Named = dict[str, int]

FLOAT, UINT8, INT32 = schema.TensorType.FLOAT32, schema.TensorType.UINT8, schema.TensorType.INT32


class Stitcher:
    """Values pass between the parts as tensor indices. int8 and float are converted on the way."""

    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self._graph], buffers=[schema.BufferT()]
        )
        self._offsets: dict[Any, tuple[int, int]] = {}
        self._inputs: Named = {}

    def input(self, name: str, kind: int, shape: Sequence[int]) -> int:
        tensor = schema.TensorT(shape=list(shape), type=kind)
        if kind == UINT8:
            tensor.quantization = schema.QuantizationParametersT(scale=[1.0], zeroPoint=[0])
        self._inputs[name] = self._add(tensor)
        return self._inputs[name]

    def call(self, model: Any, inputs: Mapping[str, int], signature: str | None = None) -> Named:
        """Add a copy of one of `model`'s signatures, fed from those of `inputs` that it takes."""
        entry = find_signature(model, signature)
        graph = model.subgraphs[entry.subgraphIndex]
        if model not in self._offsets:
            self._offsets[model] = len(self._model.buffers), len(self._model.operatorCodes)
            self._model.buffers += model.buffers
            self._model.operatorCodes += model.operatorCodes
        buffers, codes = self._offsets[model]
        places = {-1: -1}
        for name, index in signature_tensors(entry.inputs).items():
            places[index] = self._as(inputs[name], graph.tensors[index])
        for index, tensor in enumerate(map(copy.copy, graph.tensors)):
            if index not in places:
                tensor.buffer += buffers
                places[index] = self._add(tensor)
        for op in map(copy.copy, graph.operators):
            op.opcodeIndex += codes
            op.inputs, op.outputs = ([places[t] for t in each] for each in (op.inputs, op.outputs))
            self._graph.operators.append(op)
        return {name: places[index] for name, index in signature_tensors(entry.outputs).items()}

    def shape(self, index: int) -> tuple[int, ...]:
        return tuple(map(int, self._graph.tensors[index].shape))

    def finish(self, signature: str, outputs: Named) -> Any:
        """Return the model. Its inputs and outputs keep their order, and carry their names."""
        for name, index in {**self._inputs, **outputs}.items():
            self._graph.tensors[index].name = name
        self._graph.inputs, self._graph.outputs = [*self._inputs.values()], [*outputs.values()]
        entries = (
            [schema.TensorMapT(*pair) for pair in named.items()]
            for named in (self._inputs, outputs)
        )
        self._model.signatureDefs = [schema.SignatureDefT(*entries, signature, 0)]
        return self._model

    def _add(self, tensor: Any) -> int:
        tensor.name = None
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def _as(self, index: int, wanted: Any) -> int:
        """Return the index of the value in `wanted`'s type."""
        if self._graph.tensors[index].type == wanted.type:
            return index
        ops = schema.BuiltinOperator
        code = ops.DEQUANTIZE if wanted.type == FLOAT else ops.QUANTIZE
        self._model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code, version=2)
        )
        converted = self._add(
            schema.TensorT(
                shape=np.array(wanted.shape), type=wanted.type, quantization=wanted.quantization
            )
        )
        self._graph.operators.append(
            schema.OperatorT(len(self._model.operatorCodes) - 1, [index], [converted])
        )
        return converted


def find_signature(model: Any, name: str | None) -> Any:
    """Return the signature `name`, or the first if that is None, or None if there is none."""
    return next((s for s in model.signatureDefs if name in (None, s.signatureKey.decode())), None)
