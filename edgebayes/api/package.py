"""`edgebayes.package`: a model file as a standalone graph, a web page or an Android project."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convert.options import tflite_path
from convert.startup import exact_float32, start_tensorflow
from edge_runtime.classifier import DEFAULT_COVERAGE
from edge_runtime.decision import MIN_SAMPLES
from edge_runtime.errors import OptionError
from edge_runtime.files import filling, require_empty
from edge_runtime.model import promised, within
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION, read_model
from edge_runtime.ownership import Outputs
from edge_runtime.segmenter import DEFAULT_RECALL

if TYPE_CHECKING:
    from convert.packaging.standalone.build import Standalone

STANDALONE = "standalone"
TARGETS = (STANDALONE, "web", "android")
SAMPLE_RANGE = (MIN_SAMPLES, 128)


@dataclass(frozen=True)
class PackagedModel:
    """One standalone graph in a package."""

    manifest: dict[str, Any]
    file_bytes: int

    def __str__(self) -> str:
        task, samples = self.manifest["task"], self.manifest["samples"]
        return f"{task}, {samples} samples, {self.file_bytes / 1e6:.2f} MB"


@dataclass(frozen=True, repr=False)
class Package:
    """The file or folder that `package` wrote. Pass it wherever a path is expected."""

    path: Path
    target: str
    models: tuple[PackagedModel, ...]

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Package {self.path} for {self.target}: {'; '.join(map(str, self.models))}>"

    def __str__(self) -> str:
        return "\n".join(f"Wrote {self.path}: {model}" for model in self.models)


def package(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    target: str,
    classifier: str | os.PathLike[str] | None = None,
    samples: int | None = None,
    recall: float = DEFAULT_RECALL,
    coverage: float = DEFAULT_COVERAGE,
) -> Package:
    """Package a model file for devices that do not run Python.

    Args:
        model: A file that `convert` wrote.
        out: For "standalone", a `.tflite` file; otherwise a new or empty folder.
        target: "standalone", "web" or "android". The command calls this `--for`.
        classifier: For "web" or "android", a classifier to add to the segmenter `model`.
        samples: The Monte Carlo samples per photo. The default is 50, or 16 for a slow model.
        recall: The share of a lesion's pixels that the safety margin holds on average.
        coverage: How often a classifier's set of labels holds the true one.

    Example:
        edgebayes.package("model.tflite", out="page", target="web")
    """
    if target not in TARGETS:
        raise OptionError(f"target must be one of {', '.join(TARGETS)}; got {target!r}")
    samples = None if samples is None else within("samples", samples, *SAMPLE_RANGE)
    recall, coverage = promised("recall", recall), promised("coverage", coverage)
    paths = [Path(model), Path(classifier)] if classifier else [Path(model)]
    tasks = [read_model(path)[1].task for path in paths]
    if classifier and (target == STANDALONE or tasks != [SEGMENTATION, CLASSIFICATION]):
        raise OptionError("--classifier adds a classifier to a segmenter, for web or android")
    write = _file_writer(out) if target == STANDALONE else _folder_writer(Path(out), target)

    start_tensorflow()
    from convert.packaging.standalone.build import make_standalone

    with exact_float32():
        models = [make_standalone(path, samples, recall, coverage) for path in paths]
    write(models)
    packaged = tuple(PackagedModel(each.manifest, len(each.content)) for each in models)
    return Package(Path(out), target, packaged)


Writer = Callable[[Sequence["Standalone"]], object]


def _file_writer(out: str | os.PathLike[str]) -> Writer:
    """Check that `out` may be written, and return the function that writes it."""
    path = tflite_path(out)
    outputs = Outputs(path.parent, "package")
    outputs.require_free(path.name)
    return lambda models: outputs.write(path.name, models[0].content)


def _folder_writer(out: Path, target: str) -> Writer:
    """Check that `out` may be filled, and return the function that fills it."""
    require_empty(out)

    def write(models: Sequence["Standalone"]) -> None:
        with filling(out) as partial:
            import_module(f"convert.packaging.{target}.build").write_folder(partial, models)

    return write
