"""TFLite's standard metadata, which Android Studio and other tools display.

The library that writes it cannot be installed beside TensorFlow, so the few tables are built here.
Slots are numbered as in metadata_schema.fbs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

FEATURE, IMAGE = 1, 2  # Kinds of content.
RGB, GREY = 1, 2
DESCRIPTIONS, AXIS_LABELS = 1, 2  # Kinds of associated file.


class Tensor(NamedTuple):
    description: str
    colours: int | None = None
    """RGB or GREY, for a picture."""
    labels_file: str | None = None


def attach(model: Any, name: str, tensors: Sequence[dict[str, Tensor]], manifest: str) -> None:
    """Describe the graph's inputs and outputs, `tensors`, and name the file `manifest`."""

    def file(name: str, kind: int) -> list[Any]:
        return [{0: name, 2: kind}]

    def tensor(name: str, entry: Tensor) -> dict[int, Any]:
        content = {0: IMAGE, 1: {0: entry.colours}} if entry.colours else {0: FEATURE, 1: {}}
        files = {6: file(entry.labels_file, AXIS_LABELS)} if entry.labels_file else {}
        return {0: name, 1: entry.description, 3: content, **files}

    inputs, outputs = ([tensor(*pair) for pair in each.items()] for each in tensors)
    about = "Made by edgebayes, a research toolkit. Not a medical device."
    root = {
        0: name,
        1: about,
        3: [{2: inputs, 3: outputs}],
        6: file(manifest, DESCRIPTIONS),
        7: "1.0.0",
    }
    builder = flatbuffers.Builder()
    builder.Finish(_write(builder, root), file_identifier=b"M001")
    model.metadata = [schema.MetadataT("TFLITE_METADATA", len(model.buffers))]
    model.buffers.append(schema.BufferT(np.frombuffer(builder.Output(), np.uint8)))


def _write(builder: Any, value: Any) -> int:
    """Write a string, a list of tables, or a table by slot, in which a number is one byte."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, list):
        items = [_write(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {slot: _write(builder, v) for slot, v in value.items() if not isinstance(v, int)}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, entry in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            builder.PrependInt8Slot(slot, entry, 0)
    return builder.EndObject()
