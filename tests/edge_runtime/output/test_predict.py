import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image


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
