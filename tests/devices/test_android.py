"""All of the Android library but its adapter, on a desktop JVM and the real libLiteRt.so."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from benchmarks.evaluation.overlap import Overlap
from convert.packaging.android.build import ASSETS
from edge_runtime.image.io import load_photo
from edge_runtime.image.resize import resize_map

JNA = "/usr/share/java/jna.jar"


@pytest.fixture(scope="module")
def project(needs, cli, shell, model, types_model, tmp_path_factory):
    needs("javac", JNA)
    folder = tmp_path_factory.mktemp("android")
    cli("package", model, "--classifier", types_model, "--for", "android", "--out", folder)
    library = folder.glob("edgebayes/src/main/java/org/edgebayes/*.java")
    shell(
        "javac",
        "--release",
        8,
        "-Xlint:all,-options",
        "-Werror",
        "-d",
        folder / "classes",
        *library,
    )
    harness = Path(__file__).with_name("Desktop.java")
    shell("javac", "-cp", f"{JNA}:{folder}/classes", "-d", folder / "classes", harness)
    return folder


@pytest.fixture
def java(project, shell, tmp_path):
    def run(photo, orientation=1, seed=0, site="", status=0):
        start = ["java", "-Djava.awt.headless=true", "-cp", f"{JNA}:{project}/classes", "Desktop"]
        start += [files("ai_edge_litert") / "libLiteRt.so", project / ASSETS]
        return shell(*start, photo, orientation, seed, site, tmp_path, status=status)

    return run


def test_one_tensor_and_seed_give_pythons_maps(java, project, in_python, pixels, tmp_path):
    Image.fromarray(pixels[0]).save(tmp_path / "square.png")
    java(tmp_path / "square.png", seed=7)
    expected = in_python(project / ASSETS / "segmentation.tflite", pixels[0], seed=7)
    for name in ("probability", "uncertainty"):
        actual = np.fromfile(tmp_path / name, ">f4").reshape(64, 64)
        np.testing.assert_allclose(actual, resize_map(expected[name], (64, 64)), atol=1e-5)


@pytest.mark.parametrize("fault", [None, "wrong site", "dark"])
def test_verdicts_and_types_are_pythons(java, segmenter, classifier, lesion, tmp_path, fault):
    pixels = load_photo(lesion, 64).pixels // (8 if fault == "dark" else 1)
    Image.fromarray(pixels).save(tmp_path / "square.png")
    label = classifier.predict(pixels).label
    sites = classifier.metadata.plausible.items()
    site = next(site for site, labels in sites if (label in labels) != (fault == "wrong site"))
    lines = java(tmp_path / "square.png", site=site.upper()).stdout.splitlines()
    outline = segmenter.predict(pixels, samples=50)
    kind = classifier.predict(pixels, samples=50, site=site)
    assert kind.type_withheld == bool(fault)
    named = [kind.label, "; ".join(kind.label_set), 3, kind.probabilities[kind.label]]
    expected = [
        *(outline.confidence, "; ".join(outline.reasons)),
        *(kind.confidence, "; ".join(kind.reasons)),
        *(["null", "", 0, "null"] if fault else named),
        kind.mutual_information,
    ]
    actual = [type(value)(line) for line, value in zip(lines, expected, strict=True)]
    assert actual == pytest.approx(expected, abs=1e-4)


def test_transparent_pixels_lie_over_black_as_in_python(java, translucent, tmp_path):
    java(translucent)
    expected = load_photo(translucent, 64).pixels.ravel().astype(int)
    assert np.abs(np.fromfile(tmp_path / "pixels", np.uint8) - expected).max() <= 1


def test_a_turned_jpeg_gives_pythons_masks(java, segmenter, phone_jpeg, tmp_path):
    java(phone_jpeg, orientation=6)
    expected = segmenter.predict(phone_jpeg, samples=50)
    for name in ("mask", "safety_mask"):
        actual = np.fromfile(tmp_path / name, bool).reshape(900, 1200)
        assert Overlap().add(actual, getattr(expected, name)).dice >= 0.98


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_checkerboard_turns_and_shrinks_as_in_python(java, checkerboard, tmp_path, orientation):
    java(checkerboard, orientation)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    with Image.open(checkerboard) as image:
        image.save(tmp_path / "turned.png", exif=exif)
    expected = load_photo(tmp_path / "turned.png", 64).pixels.ravel().astype(int)
    assert np.abs(np.fromfile(tmp_path / "pixels", np.uint8) - expected).max() <= 1


def test_an_unknown_site_lists_the_known_ones(java, lesion):
    assert "knows [east, north, south]" in java(lesion, site="west", status=1).stderr
