import base64
import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.evaluation.overlap import Overlap
from convert.packaging.web import build as web
from edge_runtime.image.io import load_photo

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# Runs a model on a file's bytes, as the page does, and gives the mask at the photo's size too.
RUN = """async ([content, which, seed, site]) => {
    const parts = await Promise.all(["model", "photo", "picture"].map((n) => import(`./${n}.js`)));
    const { models, readPhoto, squarePixels, resizeMap } = Object.assign({}, ...parts);
    const model = (await models)[which];
    const file = new Blob([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))]);
    const photo = await readPhoto(file, model.manifest.size);
    const pixels = squarePixels(photo, model.manifest.size);
    const outputs = { pixels, ...(await model.run(pixels, seed, site)) };
    const lists = Object.entries(outputs).map(([name, values]) => [name, [...values]]);
    const map = which ? [] : resizeMap(outputs.probability, photo.width, photo.height);
    const mask = Array.from(map, (value) => +(value > 0.5));
    return JSON.stringify({ ...Object.fromEntries(lists), mask });
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site(needs, cli, model, types_model, tmp_path_factory):
    needs("chromium", "npm")
    folder = tmp_path_factory.mktemp("web") / "page"
    cli("package", model, "--classifier", types_model, "--for", "web", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def page(site):
    """Loaded once, then opened again with the server gone."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address, asked, errors = f"http://127.0.0.1:{server.server_port}/page/", [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        context = browser.new_context(**PHONE)
        context.on("request", lambda request: asked.append((request.method, request.url)))
        context.on("weberror", lambda error: errors.append(error.error))
        first = context.new_page()
        first.goto(address)
        expect(first.locator("#offline")).to_contain_text("Works offline", timeout=60_000)
        first.close()
        server.shutdown()
        server.server_close()
        context.new_cdp_session(page := context.new_page()).send("Network.clearBrowserCache")
        page.goto(address)
        expect(page.locator("#take")).to_be_enabled(timeout=60_000)
        yield page
    assert all(method == "GET" and url.startswith(address) for method, url in asked)
    assert not errors


def run(page, path, which=0, seed=0, site=0):
    arguments = [base64.b64encode(path.read_bytes()).decode(), which, seed, site]
    return {name: np.array(v) for name, v in json.loads(page.evaluate(RUN, arguments)).items()}


def pick(page, path):
    page.set_input_files("#file", path)
    expect(page.locator("#heading")).not_to_contain_text("Working", timeout=30_000)


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


@pytest.mark.parametrize("task, numbers", [("segmentation", {}), ("classification", {"site": 2})])
def test_one_tensor_and_seed_give_pythons_outputs(
    page, site, in_python, pixels, tmp_path, task, numbers
):
    Image.fromarray(pixels[0]).save(tmp_path / "square.png")
    actual = run(page, tmp_path / "square.png", len(numbers), seed=7, **numbers)
    np.testing.assert_array_equal(actual["pixels"], pixels[0].ravel())
    for name, expected in in_python(site / f"{task}.tflite", pixels[0], seed=7, **numbers).items():
        np.testing.assert_allclose(actual[name], expected.ravel(), atol=1e-4, err_msg=name)


def test_a_checkerboard_shrinks_as_in_python(page, checkerboard):
    expected = load_photo(checkerboard, 64).pixels.ravel()
    assert np.abs(run(page, checkerboard)["pixels"] - expected).max() <= 1


def test_transparent_pixels_lie_over_black_as_in_python(page, translucent):
    expected = load_photo(translucent, 64).pixels.ravel()
    assert np.abs(run(page, translucent)["pixels"] - expected).max() <= 1


def test_a_turned_jpeg_gives_pythons_mask(page, segmenter, phone_jpeg):
    actual, expected = run(page, phone_jpeg), segmenter.predict(phone_jpeg, samples=50)
    assert np.abs(actual["pixels"] - expected.photo.pixels.ravel()).mean() < 1
    assert expected.mask.any()
    assert Overlap().add(actual["mask"].reshape(900, 1200) > 0, expected.mask).dice >= 0.98


def test_a_wrong_site_is_flagged_and_the_result_can_be_saved(page, classifier, lesion):
    ruled_out = {"yellow": "north", "pale": "east", "dark": "south"}[
        classifier.predict(lesion).label
    ]
    page.select_option("#site", label=ruled_out)
    pick(page, lesion)
    record = json.loads(saved(page, "#save-record").read_text())
    expected = classifier.predict(lesion, site=ruled_out, samples=50)
    assert (record["type_withheld"], record["site"]) == (True, ruled_out)
    assert {record[key] for key in ("label", "label_set", "probabilities", "photo_label")} == {None}
    assert expected.reasons[0] in record["reasons"]
    expect(page.locator("#verdict")).to_contain_text("A clinician must look")
    assert record["site_in_doubt"]
    expect(page.locator("#types li")).to_have_count(0)
    page.select_option("#site", index=0)
    expect(page.locator("#types")).to_contain_text(f"{expected.photo_label}: ")
    with Image.open(saved(page, "#save-picture")) as picture:
        assert (picture.width, picture.height > 540) == (720, True)


def test_a_dark_photo_asks_for_a_retake_and_a_bad_file_shows_no_old_result(page, pixels, tmp_path):
    Image.fromarray(pixels[0] // 8).save(tmp_path / "dark.png")
    pick(page, tmp_path / "dark.png")
    expect(page.locator("#verdict")).to_contain_text("Retake the photo")
    expect(page.locator("#verdict")).to_contain_text("too dark")
    expect(page.locator("#types li")).to_have_count(0)
    (tmp_path / "notes.jpg").write_text("no")
    pick(page, tmp_path / "notes.jpg")
    expect(page.locator("#verdict")).to_contain_text("cannot be read")
    expect(page.locator("#result")).to_be_hidden()


def test_the_page_fits_a_small_phone_and_can_be_installed(page, lesion):
    pick(page, lesion)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    controls = page.locator("button:visible, select:visible, summary:visible").all()
    assert min(control.bounding_box()["height"] for control in controls) >= 56
    session = page.context.new_cdp_session(page)
    obstacles = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {obstacle["errorId"] for obstacle in obstacles} <= {"in-incognito"}


def test_bench_reads_the_pages_timing(page, cli, tmp_path):
    page.click("summary")
    page.click("#time")
    shutil.copy(saved(page, "#save-timing"), tmp_path / "phone.json")
    table = cli("bench", tmp_path / "phone.json").stdout
    assert all(
        part in table for part in ("LiteRT.js", "segmentation.tflite", "classification.tflite")
    )


def test_a_changed_library_is_refused(needs, cli, types_model, tmp_path, monkeypatch):
    needs("npm")
    monkeypatch.setitem(web.PACKAGES, "core", ("0" * 64, {}))
    result = cli("package", types_model, "--for", "web", "--out", tmp_path / "page", status=1)
    assert "wrong checksum" in result.stderr
    assert not list(tmp_path.iterdir())
