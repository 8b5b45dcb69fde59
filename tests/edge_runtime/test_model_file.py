import json
import zipfile
from dataclasses import replace

import pytest

from edge_runtime import EdgeBayesError, Segmenter
from edge_runtime.files import file_hash
from edge_runtime.image.io import list_photos
from edge_runtime.model_file import pack_model, read_model


def test_inspect_shows_what_travels_inside(cli, model):
    content = json.loads(cli("inspect", model, "--json").stdout)
    assert (content["format_version"], content["precision"], content["size"]) == (2, "int8", 64)
    assert [layer["rate"] for layer in content["sites"]] == [1 / 6] * 3
    assert [layer["shape"] for layer in content["sites"]] == [[1, 1, 1, c] for c in (64, 32, 24)]
    assert content["training"]["epochs"] == 40
    assert 0 < content["conversion"]["deviation_error"] < 0.5
    assert "synthetic: True" in cli("inspect", model).stdout


@pytest.mark.parametrize("names", [("model", "data"), ("types_model", "types")])
def test_a_model_identifies_no_photo_and_no_folder(request, names):
    model, data = map(request.getfixturevalue, names)
    with zipfile.ZipFile(model) as archive:
        unpacked = b"".join(map(archive.read, archive.namelist()))
    assert b"missed_shares" in unpacked  # The search sees the metadata's text.
    photos = list_photos(data)
    private = {data.parent.name, data.name + "/", *(photo.stem for photo in photos)}
    private |= {file_hash(photo)[:12] for photo in photos}
    content = model.read_bytes() + unpacked
    assert [text for text in private if text.encode() in content] == []


def test_a_bad_model_gives_one_clear_line(model, tmp_path):
    whole, (graph, metadata) = model.read_bytes(), read_model(model)
    cases = [
        (b"", "not a .tflite model"),
        (whole[:5000], "cut short"),
        (graph, "not made by `edgebayes convert`"),
        (whole[:900] + bytes([whole[900] ^ 1]) + whole[901:], "damaged"),
        (pack_model(graph, replace(metadata, format_version=99)), "upgrade edgebayes"),
    ]
    for content, cause in cases:
        (tmp_path / "bad.tflite").write_bytes(content)
        with pytest.raises(EdgeBayesError, match=f"bad.tflite: .*{cause}"):
            Segmenter(tmp_path / "bad.tflite")
