"""The model file: a TFLite graph, with its metadata in a zip appended to it.

Format 4 grows without a new version. A reader passes over the keys that it does not know, and gives
those that a file lacks their defaults. A file in which a key must not be passed over names that
capability in `requires`, and a reader refuses a file that requires one which it does not have.
"""

import io
import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from edge_runtime.calibration import Calibration, LabelCalibration, MaskCalibration
from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.image.quality import FeatureDistribution, PhotoLimits
from edge_runtime.sampling.masks import DropoutLayer

SEGMENTATION, CLASSIFICATION = "segmentation", "classification"
# A file states the oldest format that can hold it, so that devices need no upgrade without cause.
TASK_FORMATS = {SEGMENTATION: 2, CLASSIFICATION: 3}
FORMAT_VERSION = 4
# Each is a field of the calibration. It is stored and required only where it is set.
CAPABILITIES = ("speck_side",)
CALIBRATIONS: dict[str, type[Calibration]] = {
    SEGMENTATION: MaskCalibration,
    CLASSIFICATION: LabelCalibration,
}
# The fields whose key in the file differs from their name. The keys are part of the format.
STORED_KEYS = {
    "dropout_layers": "sites",
    "flips": "views",
    "feature_distribution": "familiarity",
    "patients": "lesion_patients",
}
METADATA_NAME = "edgebayes.json"
MAX_METADATA_BYTES = 16_000_000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError)
PRECISIONS = ("int8", "float16", "float32")
PREPROCESSING = "upright RGB, 0 to 255, the whole photo resized to a square (antialiased bilinear)"

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """All that a model file says about its graph."""

    format_version: int
    task: str
    labels: tuple[str, ...]
    plausible: dict[str, list[str]] = field(default_factory=dict)
    """For each anatomical site, the labels that can occur there."""
    precision: str
    size: int
    preprocessing: str = PREPROCESSING
    dropout_layers: tuple[DropoutLayer, ...]
    flips: int
    """How many flips of the photo, itself included, share the samples: 1, 2 or 4."""
    student: bool
    """Whether the graph holds a student for the single-pass mode."""
    calibration: Calibration
    training: dict[str, Any] = field(default_factory=dict)
    """The recipe, and counts that describe the data."""
    conversion: dict[str, Any] = field(default_factory=dict)
    """The error against Keras that was measured before the file was written."""

    @property
    def synthetic(self) -> bool:
        return bool(self.training.get("synthetic"))

    def stored(self) -> dict[str, Any]:
        """Return the metadata as the file holds it, and as `inspect --json` prints it."""
        content = asdict(self, dict_factory=_with_stored_keys)
        requires = required_capabilities(self.calibration)
        return content | {"requires": requires} if requires else content


def required_capabilities(calibration: Calibration) -> list[str]:
    """Return what a reader must be able to do, beyond formats 1 to 3, to give the right result."""
    return [name for name in CAPABILITIES if getattr(calibration, name, None)]


def oldest_format(task: str, calibration: Calibration) -> int:
    """Return the oldest format that can hold a model."""
    return FORMAT_VERSION if required_capabilities(calibration) else TASK_FORMATS[task]


def pack_model(graph: bytes, metadata: Metadata) -> bytes:
    """Return the bytes of a model file."""
    content = {**metadata.stored(), "graph_bytes": len(graph), "graph_crc32": zlib.crc32(graph)}
    file = io.BytesIO(graph)
    with zipfile.ZipFile(file, "a") as archive:
        # A ZipInfo has a fixed date, so equal models are equal files.
        archive.writestr(zipfile.ZipInfo(METADATA_NAME), json.dumps(content), zipfile.ZIP_DEFLATED)
    return file.getvalue()


def read_model(path: str | os.PathLike[str]) -> tuple[bytes, Metadata]:
    """Return a model file's graph and metadata, refusing one that could crash the interpreter."""
    try:
        with Path(path).open("rb") as file:
            if file.read(8)[4:] != b"TFL3":
                raise EdgeBayesError(f"{path}: not a .tflite model")
            with zipfile.ZipFile(file) as archive:
                if archive.getinfo(METADATA_NAME).file_size > MAX_METADATA_BYTES:
                    raise EdgeBayesError(f"{path}: its metadata is past the limit of 16 MB")
                content = json.loads(archive.read(METADATA_NAME))
            if content["format_version"] > FORMAT_VERSION:
                raise EdgeBayesError(
                    f"{path}: model format {content['format_version']} is newer than this "
                    f"edgebayes reads ({FORMAT_VERSION}); upgrade edgebayes"
                )
            if lacking := sorted(set(content.get("requires", ())).difference(CAPABILITIES)):
                raise EdgeBayesError(
                    f"{path}: requires {', '.join(lacking)}, which this edgebayes does not have; "
                    "upgrade edgebayes"
                )
            file.seek(0)
            graph = file.read(content["graph_bytes"])
        if zlib.crc32(graph) != content["graph_crc32"]:
            raise EdgeBayesError(f"{path}: the model is damaged (wrong checksum); copy it again")
        return graph, _parse(content)
    except OSError as error:
        raise EdgeBayesError(f"{path}: {cause_of(error)}") from error
    except DAMAGE as error:
        raise EdgeBayesError(
            f"{path}: no edgebayes metadata; the file is cut short, "
            "or was not made by `edgebayes convert`"
        ) from error


def _parse(content: dict[str, Any]) -> Metadata:
    if content["format_version"] == 1:
        content = content | {"views": 4 if content["mirror"] else 1, "student": False}
    content = _with_field_names(content)
    stored = _with_field_names(content["calibration"])
    calibration = _build(
        CALIBRATIONS[content["task"]],
        stored,
        feature_distribution=_build(FeatureDistribution, stored["feature_distribution"]),
        limits=_build(PhotoLimits, stored["limits"]),
    )
    dropout_layers = tuple(
        DropoutLayer(dropout["name"], dropout["rate"], tuple(dropout["shape"]))
        for dropout in content["dropout_layers"]
    )
    return _build(
        Metadata,
        content,
        labels=tuple(content["labels"]),
        dropout_layers=dropout_layers,
        calibration=calibration,
    )


def _build(kind: type[T], stored: dict[str, Any], **parsed: Any) -> T:
    """Return the dataclass `kind`, passing over the stored keys that it has no field for."""
    known = {entry.name for entry in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: stored[name] for name in known & stored.keys()} | parsed)


def _with_stored_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    kept = ((name, value) for name, value in pairs if name not in CAPABILITIES or value)
    return {STORED_KEYS.get(name, name): value for name, value in kept}


def _with_field_names(stored: dict[str, Any]) -> dict[str, Any]:
    names = {key: name for name, key in STORED_KEYS.items()}
    return {names.get(key, key): value for key, value in stored.items()}
