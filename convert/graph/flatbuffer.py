"""Reading and writing the TFLite container as editable objects."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert.tools import flatbuffer_utils

ALIGNMENT = 16  # Kernels read weights in place with vector loads.


def unpack(graph: bytes) -> Any:
    return flatbuffer_utils.convert_bytearray_to_object(graph)


def pack(model: Any) -> bytes:
    """Return the model's bytes. LiteRT's own writer neither shares nor aligns arrays."""
    builder = _SharingBuilder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def op_name(model: Any, op: Any) -> str:
    return flatbuffer_utils.opcode_to_name(model, op.opcodeIndex)


def signature_tensors(entries: list[Any]) -> dict[str, int]:
    """Return a signature's inputs or outputs, as tensor indices by name."""
    return {entry.name.decode(): entry.tensorIndex for entry in entries}


def graft(model: Any, other: Any, name: str) -> None:
    """Move the one graph of `other` into `model`, under the signature `name`."""
    (graph,), (signature,) = other.subgraphs, other.signatureDefs
    for index, tensor in enumerate(graph.tensors):
        tensor.buffer += len(model.buffers)
        tensor.name = str(index)
    for op in graph.operators:
        op.opcodeIndex += len(model.operatorCodes)
    graph.name = signature.signatureKey = name
    signature.subgraphIndex = len(model.subgraphs)
    model.buffers += other.buffers
    model.operatorCodes += other.operatorCodes
    model.subgraphs.append(graph)
    model.signatureDefs.append(signature)


class _SharingBuilder(flatbuffers.Builder):
    """Stores equal arrays once. An int8 model has 16 bytes of zero points for every channel."""

    def __init__(self) -> None:
        super().__init__(1 << 20)
        self._offsets: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        key = x.dtype.str, x.tobytes()
        if key not in self._offsets:
            if x.dtype == np.uint8:
                self.Prep(ALIGNMENT, x.nbytes)
            self._offsets[key] = super().CreateNumpyVector(x)
        return self._offsets[key]
