"""The least size of a lesion: the rule, its choice, its place in the file, and every target."""

import json
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

import edgebayes
from convert.calibration.specks import choose_speck_side
from edge_runtime import EdgeBayesError, Segmenter
from edge_runtime.image.specks import find_specks
from edge_runtime.model_file import METADATA_NAME, oldest_format, pack_model, read_model
from edge_runtime.sampling.interpreter import open_interpreter
from train.data.synthetic import PALE


@pytest.mark.parametrize("side", [1, 2, 3, 5, 8])
def test_small_lone_parts_go_whole_and_larger_ones_are_never_touched(side):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(30):
        mask = ndimage.gaussian_filter(rng.normal(size=(40, 50)), 1.2) > 0.42
        specks = find_specks(mask.view(np.uint8), side)
        assert not specks[~mask].any()
        parts, _ = ndimage.label(mask, np.ones((3, 3)))
        for number, box in enumerate(ndimage.find_objects(parts), 1):
            part = parts == number
            (removed,) = set(specks[part].tolist())
            near = ndimage.maximum_filter(part, 2 * side + 1)
            if max(span.stop - span.start for span in box) > side:
                assert not removed
            elif not (near & mask & ~part).any():
                assert removed
            seen.add(removed)
    assert seen == {0, 1}


def chosen(lesion=20, speck=2, tiny=0, specked_photos=6):
    """Each photo has a lesion that is found. Some have a false speck, and one a tiny lesion."""
    truth = np.zeros((12, 128, 128), np.float32)
    truth[:, 10 : 10 + lesion, 10 : 10 + lesion] = 1
    truth[0, 60 : 60 + tiny, 60 : 60 + tiny] = 1
    means = 0.9 * truth
    means[:specked_photos, 100 : 100 + speck, 100 : 100 + speck] = 0.7
    return choose_speck_side(list(means), truth, np.ones(truth.shape, bool))


@pytest.mark.parametrize(
    "scene, side",
    [
        ({}, 2),
        ({"speck": 4}, 4),
        ({"speck": 5}, 0),
        ({"speck": 0}, 0),
        ({"specked_photos": 1}, 0),
        ({"speck": 3, "tiny": 4}, 3),
        ({"speck": 3, "tiny": 3}, 0),
        ({"speck": 3, "lesion": 5}, 0),
    ],
)
def test_the_least_side_that_gains_is_chosen_unless_real_lesions_are_as_small(scene, side):
    assert chosen(**scene) == side


@pytest.fixture(scope="module")
def speck_model(model, tmp_path_factory):
    graph, metadata = read_model(model)
    calibration = replace(metadata.calibration, speck_side=7)
    version = oldest_format(metadata.task, calibration)
    path = tmp_path_factory.mktemp("specks") / "model.tflite"
    changed = replace(metadata, format_version=version, calibration=calibration)
    path.write_bytes(pack_model(graph, changed))
    return path


@pytest.fixture(scope="module")
def specked(pixels):
    """A healthy photo with a small spot on it, and the same with a lesion too."""
    y, x = np.ogrid[:64, :64]
    alone = pixels[4].copy()
    alone[np.hypot(y - 14, x - 48) < 4] = PALE
    beside_lesion = alone.copy()
    beside_lesion[np.hypot(y - 42, x - 22) < 12] = PALE
    return SimpleNamespace(alone=alone, beside_lesion=beside_lesion)


def test_a_speck_is_no_lesion_but_is_flagged(segmenter, speck_model, specked):
    before, after = (each.predict(specked.alone) for each in (segmenter, Segmenter(speck_model)))
    assert (len(before.lesions), after.lesions, after.mask.any()) == (1, [], False)
    assert after.probability.max() > 0.49
    assert after.reasons == ["nothing is outlined, but a lesion may have been missed"]
    np.testing.assert_array_equal(after.uncertainty, before.uncertainty)


@pytest.mark.parametrize("samples", ["auto", "single", 8])
def test_a_lesion_beside_a_speck_is_left_as_it_is(segmenter, speck_model, specked, samples):
    before, after = (
        each.predict(specked.beside_lesion, samples=samples)
        for each in (segmenter, Segmenter(speck_model))
    )
    assert len(before.lesions) == 2
    assert after.lesions == before.lesions[:1]


def test_the_packaged_graph_removes_the_same_specks(speck_model, specked, pixels, tmp_path):
    """The page and Android take their mask and their confidence from these outputs."""
    packaged = edgebayes.package(speck_model, tmp_path / "s.tflite", target="standalone", samples=8)
    run = open_interpreter(packaged.path.read_bytes()).get_signature_runner()
    for photo in (specked.alone, specked.beside_lesion, *pixels[:4]):
        outputs = run(photo=photo[None], seed=np.zeros(1, np.int32))
        result = Segmenter(speck_model).predict(photo, samples=8)
        np.testing.assert_array_equal(outputs["probability"].squeeze() > 0.5, result.mean > 0.5)
        np.testing.assert_allclose(outputs["probability"].squeeze(), result.mean, atol=1e-4)
        assert outputs["confidence"] == pytest.approx(result.confidence, abs=1e-4)
        assert outputs["needs_review"] == result.needs_review


def rewritten(model, path, change):
    content = json.loads(zipfile.ZipFile(model).read(METADATA_NAME))
    change(content)
    path.write_bytes(read_model(model)[0])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(METADATA_NAME, json.dumps(content))
    return path


def test_only_a_model_that_removes_specks_needs_format_4(speck_model):
    graph, metadata = read_model(speck_model)
    assert (metadata.format_version, metadata.stored()["requires"]) == (4, ["speck_side"])
    plain = replace(metadata, calibration=replace(metadata.calibration, speck_side=0))
    assert oldest_format(plain.task, plain.calibration) == 2
    assert "speck_side" not in json.dumps(plain.stored())
    assert pack_model(graph, metadata) == speck_model.read_bytes()


def test_format_4_passes_over_new_keys_and_refuses_new_requirements(speck_model, tmp_path):
    def add_keys(content):
        calibration = content["calibration"]
        for part in (content, calibration, calibration["limits"], calibration["familiarity"]):
            part["later"] = 1

    newer = rewritten(speck_model, tmp_path / "newer.tflite", add_keys)
    assert read_model(newer) == read_model(speck_model)
    rewritten(speck_model, newer, lambda content: content["requires"].append("glare"))
    with pytest.raises(EdgeBayesError, match=r"newer\.tflite: requires glare, .*upgrade"):
        Segmenter(newer)
