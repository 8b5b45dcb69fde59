"""A .tflite that any LiteRT client runs in one call, and the manifest that explains it."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from convert.graph.flatbuffer import pack, unpack
from convert.packaging.standalone.graph import PHOTO, SEED, SITE, unroll
from convert.packaging.standalone.mask_bank import bank_values
from convert.packaging.standalone.signals import REASONS
from convert.packaging.standalone.stitching import find_signature
from convert.packaging.standalone.tflite_metadata import GREY, RGB, Tensor, attach
from edge_runtime import Classification, Classifier, EdgeBayesError, Segmenter
from edge_runtime.model_file import PREPROCESSING, Metadata, read_model
from edge_runtime.sampling.interpreter import SAMPLE, open_interpreter
from edge_runtime.sampling.masks import runs_for
from edge_runtime.screener import open_model

SIGNATURE, MANIFEST_NAME = "predict", "manifest.json"
USUAL_SAMPLES = 50
MOST_BANK_VALUES, MOST_UNROLLED_BYTES = 4_000_000, 100_000_000
TOLERANCE = 0.02  # Between the graph and the runtime, for any value.

INPUTS = {
    PHOTO: Tensor(PREPROCESSING, RGB),
    SEED: Tensor("Chooses the dropout masks. The same seed gives the same result"),
    SITE: Tensor("The anatomical site's line in sites.txt, counted from 0, which is no site"),
}
OUTPUTS = {
    "probability": Tensor("Of lesion, calibrated. The mask is where it is above 0.5", GREY),
    "uncertainty": Tensor("The standard deviation over the samples, 0 to 0.5", GREY),
    "probabilities": Tensor("Calibrated, with the site applied", labels_file="labels.txt"),
    "photo_probabilities": Tensor("Before the site is applied", labels_file="labels.txt"),
    "label_set": Tensor("1 for each label in the conformal set", labels_file="labels.txt"),
    "entropy": Tensor("Predictive entropy, in nats"),
    "mutual_information": Tensor("In nats"),
    "confidence": Tensor("0 to 1: how good the result is expected to be"),
    "needs_review": Tensor("1 if a person must look"),
    "unfit": Tensor("1 if the photo must be taken again"),
    "reasons": Tensor("1 for each reason for review that applies", labels_file="reasons.txt"),
}


@dataclass(frozen=True)
class Standalone:
    """The bytes of a standalone file, and the manifest that it holds."""

    content: bytes
    manifest: dict[str, Any]

    @property
    def file_name(self) -> str:
        return f"{self.manifest['task']}.tflite"


def make_standalone(path: Path, samples: int | None, recall: float, coverage: float) -> Standalone:
    """Return the model file `path` as a standalone graph that agrees with the runtime."""
    runtime = open_model(path)
    graph, metadata = read_model(path)
    samples = (
        (samples or min(USUAL_SAMPLES, metadata.calibration.samples))
        if metadata.dropout_layers
        else 1
    )
    model = unpack(graph)
    _refuse_if_large(path, model, metadata, samples)
    whole, found = unroll(model, metadata, samples, coverage)
    outputs = {name: found[name] for name in OUTPUTS if name in found}
    inputs = {name: entry for name, entry in INPUTS.items() if name != SITE or metadata.plausible}
    manifest = {
        "task": metadata.task,
        "precision": metadata.precision,
        "size": metadata.size,
        "samples": samples,
        "labels": list(metadata.labels),
        "sites": list(metadata.plausible),
        "reasons": list(REASONS[metadata.task]),
        "synthetic": metadata.synthetic,
        "outputs": {name: whole.shape(index) for name, index in outputs.items()},
    } | (
        {"coverage": coverage}
        if isinstance(runtime, Classifier)
        else {"recall": recall, "margin_cut": metadata.calibration.conformal_threshold(recall)}
    )
    joined = whole.finish(SIGNATURE, outputs)
    described = inputs, {name: OUTPUTS[name] for name in outputs}
    attach(joined, f"edgebayes {metadata.task}", described, MANIFEST_NAME)
    standalone = Standalone(_with_files(pack(joined), manifest), manifest)
    _check(path, standalone, runtime)
    return standalone


def _refuse_if_large(path: Path, model: Any, metadata: Metadata, samples: int) -> None:
    runs = runs_for(metadata.dropout_layers, samples)
    advice = "give fewer --samples, use a lighter model, or run it with the Python runtime"
    if (values := bank_values(metadata.dropout_layers, runs)) > MOST_BANK_VALUES:
        raise EdgeBayesError(
            f"{path}: cannot be packaged: it drops so many single values that its stored masks "
            f"would take {values / 1e6:.0f} MB; {advice}"
        )
    tensors = model.subgraphs[find_signature(model, SAMPLE).subgraphIndex].tensors
    weights = sum(np.size(model.buffers[tensor.buffer].data) for tensor in tensors)
    if runs > 1 and runs * weights > MOST_UNROLLED_BYTES:
        raise EdgeBayesError(
            f"{path}: cannot be packaged: much of it runs again for each sample, so {samples} "
            f"copies would take {runs * weights / 1e6:.0f} MB of a phone's memory; {advice}"
        )


def _with_files(graph: bytes, manifest: dict[str, Any]) -> bytes:
    """Append TFLite's associated files, which are a zip without compression."""
    lists = {
        "labels": manifest["labels"],
        "sites": ["(none)", *manifest["sites"]],
        "reasons": manifest["reasons"],
    }
    files = {f"{name}.txt": "\n".join(lines) + "\n" for name, lines in lists.items()}
    file = io.BytesIO(graph)
    with zipfile.ZipFile(file, "a") as archive:
        for name, text in (files | {MANIFEST_NAME: json.dumps(manifest, indent=2)}).items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return file.getvalue()


def _check(path: Path, standalone: Standalone, runtime: Segmenter | Classifier) -> None:
    manifest = standalone.manifest
    blotches = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    pixels = np.asarray(Image.fromarray(blotches).resize((manifest["size"],) * 2))
    zero = np.zeros(1, np.int32)
    inputs = {PHOTO: pixels[None], SEED: zero} | ({SITE: zero} if manifest["sites"] else {})
    actual = open_interpreter(standalone.content).get_signature_runner(SIGNATURE)(**inputs)
    result = runtime.predict(pixels, samples=manifest["samples"])
    expected: dict[str, Any] = {"confidence": result.confidence, "unfit": result.unfit}
    if isinstance(result, Classification):
        expected |= {"probabilities": result.mean, "mutual_information": result.mutual_information}
    else:
        expected |= {"probability": result.mean, "uncertainty": result.deviation}
    errors = [np.abs(actual[name].squeeze() - value).max() for name, value in expected.items()]
    if not np.max(errors) <= TOLERANCE:
        raise EdgeBayesError(f"{path}: its packaged graph disagrees with it, and was not written")
