"""Finding the ops of a graph that XNNPACK leaves to the interpreter's slow kernels."""

import math

from convert.graph.flatbuffer import op_name, pack, unpack
from edge_runtime.sampling.interpreter import open_interpreter

HEAVY_VALUES = 4096  # An op that reads or writes more than this many is worth accelerating.
# XNNPACK joins only a few tensors at once, but the interpreter copies them just as fast.
FAST = ("DELEGATE", "CONCATENATION")
NOT_BUILTIN = "CUSTOM"  # Flex ops are stored this way too.


def custom_ops(graph: bytes) -> int:
    """Return how many of the graph's ops are not built into TFLite."""
    model = unpack(graph)
    ops = (op for subgraph in model.subgraphs for op in subgraph.operators)
    return sum(op_name(model, op) == NOT_BUILTIN for op in ops)


def heavy_ops_outside_xnnpack(graph: bytes) -> list[str]:
    """Return the names of the heavy ops that the real interpreter does not delegate."""
    model = unpack(graph)
    model.signatureDefs = []
    left = []
    for subgraph in list(model.subgraphs):
        model.subgraphs = [subgraph]  # The interpreter reports on its first subgraph only.
        nodes = open_interpreter(pack(model))._get_ops_details()
        # Delegate nodes come last, and so take over from the ops that they replace.
        producers = {int(tensor): node for node in nodes for tensor in node["outputs"]}
        waiting, seen = list(map(int, subgraph.outputs)), set()
        while waiting:
            node = producers.get(waiting.pop())
            if node is None or node["index"] in seen:
                continue
            seen.add(node["index"])
            waiting += map(int, node["inputs"])
            tensors = [subgraph.tensors[t] for t in [*node["inputs"], *node["outputs"]] if t >= 0]
            heavy = any(math.prod(tensor.shape) > HEAVY_VALUES for tensor in tensors)
            if heavy and node["op_name"] not in FAST:
                left.append(node["op_name"])
    return sorted(set(left))
