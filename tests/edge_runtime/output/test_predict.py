import itertools
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from edge_runtime import Screener, segmentation
from edge_runtime.batch import predict_files


@pytest.fixture
def place(data, tmp_path):
    def copy(name, index=0):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(data / f"val/images/synthetic-{index:03d}.jpg", tmp_path / name)

    return copy


def records(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def test_outputs_match_the_library(cli, model, segmenter, photo, tmp_path):
    printed = cli("predict", model, photo, "--out", tmp_path, "--samples", 7, "--seed", 3, "--json")
    (record,) = records(tmp_path)
    result = segmenter.predict(photo, samples=7, seed=3)
    assert json.loads(printed.stdout) == record
    assert (record["photo"], record["samples"], record["synthetic_model"]) == (photo.name, 7, True)
    assert record["lesion_fraction"] == result.mask.mean() > 0
    np.testing.assert_array_equal(Image.open(tmp_path / record["mask"]), result.mask)
    np.testing.assert_array_equal(Image.open(tmp_path / record["safety_mask"]), result.safety_mask)
    assert (record["needs_review"], record["reasons"]) == (result.needs_review, result.reasons)
    indices = np.asarray(Image.open(tmp_path / record["uncertainty"]))
    np.testing.assert_allclose(indices / 510, result.uncertainty, atol=0.004)


def test_outputs_are_upright_and_carry_no_exif(cli, model, photo, tmp_path):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "private"})
    turned = Image.open(photo).transpose(Image.Transpose.ROTATE_90)
    turned.save(tmp_path / "a.jpg", exif=exif, comment="private")
    cli("predict", model, tmp_path / "a.jpg", "--out", tmp_path / "out")
    assert Image.open(tmp_path / "out/a.mask.png").size == (96, 72)
    assert not any(b"private" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_one_bad_photo_is_named_and_the_rest_are_done(cli, model, place, tmp_path):
    place("in/a.jpg")
    place("in/c.jpg")
    (tmp_path / "in/b.jpg").write_text("not a photo")
    result = cli("predict", model, tmp_path / "in", "--out", tmp_path / "out", status=1)
    assert "b.jpg: not a JPEG" in result.stderr
    assert [record["mask"] for record in records(tmp_path / "out")] == ["a.mask.png", "c.mask.png"]


def test_an_empty_folder_is_a_failure(cli, model, tmp_path):
    result = cli("predict", model, tmp_path, "--out", tmp_path / "out", status=1)
    assert "holds no photos" in result.stderr


def test_photos_of_one_name_keep_their_own_results_across_calls(cli, model, place, tmp_path):
    out = tmp_path / "out"
    cli("predict", model, place("x/a.jpg", 0), place("x/a.jpeg", 1), "--out", out)
    cli("predict", model, place("y/a.jpg", 2), "--out", out)
    cli("predict", model, place("y/a.jpg", 3), "--out", out)  # The camera reused the name.
    assert len({(out / record["mask"]).read_bytes() for record in records(out)}) == 4


def test_repeating_a_call_into_the_photos_own_folder_changes_nothing(cli, model, place, tmp_path):
    inputs = {path: path.read_bytes() for path in (place("a.jpg"), place("a.heatmap.jpg", 1))}
    contents = []
    for _ in range(2):
        cli("predict", model, tmp_path, "--out", tmp_path)
        contents.append({path: path.read_bytes() for path in tmp_path.iterdir()})
    assert inputs.items() <= contents[0].items()
    assert len(records(tmp_path)) == 2
    assert contents[0] == contents[1]


def test_a_foreign_results_file_is_left_alone(cli, model, photo, tmp_path):
    (tmp_path / "results.jsonl").write_text('{"mine": 1}\n')
    assert "line 1" in cli("predict", model, photo, "--out", tmp_path, status=1).stderr
    assert records(tmp_path) == [{"mine": 1}]


def test_the_terminal_says_why_a_person_must_look(cli, model, tmp_path):
    Image.new("RGB", (90, 70)).save(tmp_path / "black.png")
    printed = cli("predict", model, tmp_path / "black.png", "--out", tmp_path / "out").stdout
    assert "NEEDS REVIEW: the photo is too dark" in printed
    assert "no lesion" not in printed


def test_a_margin_that_cannot_be_promised_is_said_and_not_left_behind(cli, model, photo, tmp_path):
    cli("predict", model, photo, "--out", tmp_path)
    printed = cli("predict", model, photo, "--out", tmp_path, "--recall", 0.99).stdout
    assert "at least 99 held-out patients, and this model was calibrated on 12" in printed
    assert [record["safety_mask"] for record in records(tmp_path)] == [None]
    assert not list(tmp_path.glob("*.safety.png"))


def test_earlier_results_are_not_taken_for_photos(cli, model, place, tmp_path):
    place("in/a.jpg")
    for out in ("in/results", "second"):
        cli("predict", model, tmp_path / "in", "--out", tmp_path / out)
    assert len(records(tmp_path / "second")) == 1


def test_photos_done_side_by_side_give_the_same_files_in_order(cli, model, place, tmp_path):
    for index in range(8):
        place(f"in/{index}.jpg", index)
    (tmp_path / "in/3.jpg").write_text("not a photo")
    contents = []
    for threads in (1, 3):
        out = tmp_path / str(threads)
        cli("predict", model, tmp_path / "in", "--out", out, "--threads", threads, status=1)
        contents.append({path.name: path.read_bytes() for path in out.iterdir()})
    assert len(contents[0]) == 7 * 4 + 2  # With results.jsonl and the list of outputs.
    assert contents[0] == contents[1]


def test_a_single_pass_is_labelled_in_the_record_and_the_terminal(cli, model, photo, tmp_path):
    printed = cli("predict", model, photo, "--out", tmp_path, "--samples", "single").stdout
    (record,) = records(tmp_path)
    assert "only an approximation" in printed
    assert (record["approximate"], record["samples"], record["safety_mask"]) == (True, 1, None)
    wrong = cli("predict", model, photo, "--out", tmp_path, "--samples", "few", status=2)
    assert "auto or single" in wrong.stderr


def test_files_that_are_passed_over_are_named(cli, model, place, tmp_path):
    for name in ("a.jpg", "IMG_2", "b.jxl", ".c.jpg", ".old/d.jpg", "._a.jpg"):
        place(f"in/{name}")
    done = cli("predict", model, tmp_path / "in", "--out", tmp_path / "out", "--json")
    named = [line.split("/")[-1].split(":")[0] for line in done.stderr.splitlines()]
    assert named == ["IMG_2", "b.jxl", ".c.jpg", ".old"]
    assert json.loads(done.stdout)["photo"] == "a.jpg"


@pytest.mark.parametrize("threads", [1, 2])
def test_each_unusable_file_costs_only_itself(cli, model, place, tmp_path, monkeypatch, threads):
    folder = place("in/z.jpg").parent
    (folder / "loop.jpg").symlink_to("loop.jpg")
    os.mkfifo(folder / "pipe.jpg")
    os.mkfifo(folder / "results.jsonl")
    Image.new("1", (20_000_000, 1)).save(folder / "wide.png")
    Image.new("RGB", (77, 77)).save(folder / "large.png")
    real = segmentation.resized_above

    def short_of_memory(values, size, threshold):
        if size == (77, 77):
            raise MemoryError
        return real(values, size, threshold)

    monkeypatch.setattr(segmentation, "resized_above", short_of_memory)
    options = ["--out", tmp_path / "out", "--threads", threads]
    errors = cli("predict", model, folder, *options, status=1).stderr
    for problem in ("loop.jpg: Too many", "pipe.jpg: is a pipe", "wide.png: is 20000000x1"):
        assert problem in errors
    assert "large.png: there is not enough memory" in errors
    assert [record["photo"] for record in records(tmp_path / "out")] == ["z.jpg"]


def test_calls_at_the_same_time_keep_every_record_with_its_own_mask(
    model, segmenter, place, tmp_path
):
    expected, out = {}, tmp_path / "out"
    for folder, index in itertools.product((0, 1), range(30)):
        path = place(f"{folder}/{index}.jpg", (index + 5 * folder) % 10)
        expected[f"{folder}/{index}.jpg"] = segmenter.predict(path).mask
    command = [sys.executable, "-c", "from edgebayes.cli.main import main; main()", "predict"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for seed in "10":  # The second round replaces lines, so each call also rewrites the file.
        calls = [
            subprocess.Popen(
                [*command, model, name, "--out", out, "--seed", seed], cwd=tmp_path, env=environment
            )
            for name in "01"
        ]
        assert [call.wait() for call in calls] == [0, 0]
    assert sorted(record["photo"] for record in records(out)) == sorted(expected)
    for record in records(out):
        np.testing.assert_array_equal(Image.open(out / record["mask"]), expected[record["photo"]])


def test_interleaved_calls_see_each_others_lines(segmenter, place, tmp_path):
    for folder, index in itertools.product((0, 1), range(3)):
        place(f"{folder}/{index}.jpg", index + 3 * folder)
    for seed in (1, 2):
        calls = [
            predict_files(Screener(segmenter), [tmp_path / name], tmp_path / "out", seed=seed)
            for name in "01"
        ]
        saved = [next(calls[1]), *calls[0], *calls[1]]
    assert sorted(map(json.dumps, records(tmp_path / "out"))) == sorted(
        json.dumps(each.record) for each in saved
    )
    assert len({each.picture for each in saved}) == 6


@pytest.mark.parametrize("name", ["a.mask.png", "a.safety.png", "a.heatmap.jpg", "results.jsonl"])
def test_an_edited_output_is_kept(cli, model, place, tmp_path, name):
    photo, edited = place("a.jpg"), tmp_path / "out" / name
    cli("predict", model, photo, "--out", tmp_path / "out")
    content = edited.read_bytes().replace(b'"seed"', b'"checked": true, "seed"').rstrip() + b" "
    edited.write_bytes(content)
    for options in (["--seed", 1], [], ["--recall", 0.99]):
        cli("predict", model, photo, "--out", tmp_path / "out", *options)
        assert edited.read_bytes().startswith(content)
    masks = sorted(record["mask"] for record in records(tmp_path / "out"))
    assert masks == ["a-2.mask.png", "a.mask.png"]


def test_outputs_hold_no_absolute_path(cli, model, place, tmp_path, monkeypatch):
    photos = place("clinic/x/a.jpg"), place("clinic/y/a.jpg")
    cli("predict", model, *photos, "--out", tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    cli("predict", model, "clinic/x/a.jpg", "--out", "out")
    written = [record["photo"] for record in records(tmp_path / "out")]
    assert written == ["x/a.jpg", "y/a.jpg", "clinic/x/a.jpg"]
    assert not any(tmp_path.name.encode() in p.read_bytes() for p in (tmp_path / "out").iterdir())


def test_what_transparency_hides_changes_no_output(cli, model, photo, tmp_path):
    pixels, contents = np.array(Image.open(photo).convert("RGBA")), []
    for hidden in (0, 255):
        pixels[:20] = hidden, hidden, 90, 0
        Image.fromarray(pixels).save(tmp_path / "a.png")
        out = tmp_path / str(hidden)
        cli("predict", model, tmp_path / "a.png", "--out", out)
        contents.append({path.name: path.read_bytes() for path in out.iterdir()})
    assert contents[0] == contents[1]
