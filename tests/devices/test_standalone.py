import importlib.util
import json
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from convert.graph.delegation import custom_ops
from convert.graph.flatbuffer import unpack
from convert.packaging.standalone import signals
from edge_runtime.image import quality
from edge_runtime.image.io import list_photos, load_photo
from edge_runtime.model_file import pack_model, read_model
from edge_runtime.sampling.masks import DropoutLayer


@pytest.fixture(scope="module")
def packaged(cli, model, types_model, tmp_path_factory):
    paths = [tmp_path_factory.mktemp("standalone") / "model.tflite" for _ in range(2)]
    for source, path in zip((model, types_model), paths, strict=True):
        cli("package", source, "--for", "standalone", "--out", path, "--samples", 31)
    return paths


def good_and_ruined(folder):
    photos = [load_photo(path, 64) for path in list_photos(folder / "val/images")[:10]]
    first = photos[0].pixels
    blurred = np.asarray(photos[0].square.filter(ImageFilter.GaussianBlur(3)))
    strange = np.random.default_rng(0).integers(256, size=first.shape, dtype=np.uint8)
    return [*(photo.pixels for photo in photos), first // 6, first // 8 + 224, blurred, strange]


def reasons(path, outputs):
    texts = zipfile.ZipFile(path).read("reasons.txt").decode().splitlines()
    return [text for text, flag in zip(texts, outputs["reasons"], strict=True) if flag]


def test_a_segmenters_graph_gives_the_runtimes_result(packaged, in_python, segmenter, data):
    seen = set()
    for pixels in good_and_ruined(data):
        outputs, result = (
            in_python(packaged[0], pixels, seed=0),
            segmenter.predict(pixels, samples=31),
        )
        np.testing.assert_allclose(outputs["probability"], result.mean, atol=1e-4)
        np.testing.assert_allclose(outputs["uncertainty"], result.deviation, atol=1e-4)
        assert outputs["confidence"] == pytest.approx(result.confidence, abs=1e-4)
        assert (outputs["needs_review"], outputs["unfit"]) == (result.needs_review, result.unfit)
        assert reasons(packaged[0], outputs) == result.reasons
        seen.update(result.reasons)
    assert seen > set(signals.FAULTS)


def test_a_classifiers_graph_gives_the_runtimes_result(packaged, in_python, classifier, types):
    seen = set()
    for pixels in good_and_ruined(types):
        for number, site in enumerate([None, *classifier.sites]):
            outputs = in_python(packaged[1], pixels, seed=0, site=number)
            result = classifier.predict(pixels, samples=31, site=site)
            expected = [result.probabilities[label] for label in classifier.labels]
            np.testing.assert_allclose(outputs["probabilities"], expected, atol=1e-4)
            for name in ("confidence", "entropy", "mutual_information", "needs_review", "unfit"):
                assert outputs[name] == pytest.approx(float(getattr(result, name)), abs=1e-4)
            assert set(np.compress(outputs["label_set"], classifier.labels)) == set(
                result.label_set
            )
            given = reasons(packaged[1], outputs)
            assert [r.format(label=result.photo_label, site=site) for r in given] == result.reasons
            seen.update(given)
    assert signals.classification.IMPLAUSIBLE in seen


@pytest.mark.parametrize("side", [96, 160, 256])
def test_the_graph_measures_sharpness_on_the_runtimes_grey(photo, side):
    square = load_photo(photo, side).square
    ours = np.asarray(signals._grey(np.asarray(square, np.float32)[None]))
    theirs = square.convert("L").resize(ours.shape, Image.Resampling.BOX)
    theirs = square.convert("L").reduce(2) if side == 2 * quality.SIDE else theirs
    assert np.mean(ours != np.asarray(theirs)) < 0.005


def test_seeds_differ_and_repeat(packaged, in_python, pixels):
    seeds = [1, 2, 250, 251, -7, 2**31 - 1, 1]
    maps = [in_python(packaged[0], pixels[0], seed=seed)["uncertainty"] for seed in seeds]
    assert len({each.tobytes() for each in maps}) == len(seeds) - 1
    assert np.ptp([each.sum() for each in maps]) < 0.5 * maps[0].sum()
    assert custom_ops(packaged[0].read_bytes()) == 0


def test_googles_schema_reads_the_metadata(packaged, shell, unavailable, tmp_path):
    if sys.platform != "linux" or sys.version_info >= (3, 12):
        unavailable("tflite-support needs Linux and Python 3.11")
    shell(
        sys.executable, "-m", "pip", "install", "--no-deps", "-t", tmp_path, "tflite-support==0.4.4"
    )
    path = tmp_path / "tensorflow_lite_support/metadata/metadata_schema_py_generated.py"
    spec = importlib.util.spec_from_file_location("metadata_schema", path)
    spec.loader.exec_module(schema := importlib.util.module_from_spec(spec))

    model = unpack(packaged[1].read_bytes())
    (entry,) = model.metadata
    content = model.buffers[entry.buffer].data.tobytes()
    assert (entry.name, content[4:8]) == (b"TFLITE_METADATA", b"M001")
    metadata = schema.ModelMetadataT.InitFromObj(schema.ModelMetadata.GetRootAs(content))
    (described,), (graph,) = metadata.subgraphMetadata, model.subgraphs
    tensors = [*described.inputTensorMetadata, *described.outputTensorMetadata]
    assert [t.name for t in tensors] == [
        graph.tensors[i].name for i in [*graph.inputs, *graph.outputs]
    ]
    assert tensors[0].content.contentProperties.colorSpace == schema.ColorSpaceType.RGB
    (labels,), (manifest,) = tensors[3].associatedFiles, metadata.associatedFiles
    assert labels.type == schema.AssociatedFileType.TENSOR_AXIS_LABELS
    files = zipfile.ZipFile(packaged[1])
    assert files.read(labels.name.decode()) == b"dark\npale\nyellow\n"
    assert json.loads(files.read(manifest.name.decode()))["samples"] == 31


def test_a_model_that_cannot_be_packaged_says_why(cli, model, tmp_path):
    graph, metadata = read_model(model)
    heavy = tuple(
        DropoutLayer(each.name, 0.5, (1, 128, 128, 24)) for each in metadata.dropout_layers
    )
    (tmp_path / "unet.tflite").write_bytes(
        pack_model(graph, replace(metadata, dropout_layers=heavy))
    )
    options = ["--for", "android", "--out", tmp_path / "app"]
    assert (
        "so many single values"
        in cli("package", tmp_path / "unet.tflite", *options, status=1).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["unet.tflite"]


def test_packaging_replaces_no_file_or_folder_that_it_did_not_write(cli, model, tmp_path):
    before, other = model.read_bytes(), tmp_path / "other.tflite"
    other.write_text("another model")
    refused = [("standalone", model), ("standalone", other), ("web", tmp_path), ("android", model)]
    for target, out in refused:
        assert (
            "another --out" in cli("package", model, "--for", target, "--out", out, status=1).stderr
        )
    assert (model.read_bytes(), other.read_text()) == (before, "another model")
