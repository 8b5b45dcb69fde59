import json

import pytest

import edgebayes


def test_bench_gives_a_row_for_each_setting(cli, model):
    settings = ["--samples", 1, "--samples", "auto", "--threads", 1, "--threads", 2, "--seconds", 0]
    (device,) = json.loads(cli("bench", model, *settings, "--json").stdout)["devices"]
    rows = device["results"]
    assert [(row["threads"], row["samples"]) for row in rows] == [
        (1, 1),
        (1, "auto"),
        (2, 1),
        (2, "auto"),
    ]
    for row in rows:
        assert (row["model"], row["bytes"], row["runs"]) == (model.name, model.stat().st_size, 5)
        assert 0 < row["median_ms"] <= row["p95_ms"]
        assert row["load_ms"] > 0
        assert row["peak_mb"] > 0


def test_python_takes_single_settings_and_checks_them(model, tmp_path):
    result = edgebayes.bench(model, samples="auto", seconds=0)
    assert [row["samples"] for row in result.devices[0]["results"]] == ["auto"]
    assert "median ms" in str(result)
    for bad in ({"samples": 0}, {"threads": [0]}, {"seconds": float("nan")}):
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
            edgebayes.bench(model, **bad)
    (tmp_path / "bench.json").write_text("mine")
    with pytest.raises(edgebayes.EdgeBayesError, match="was not written by"):
        edgebayes.bench(model, out=tmp_path)


def test_bench_refuses_a_bad_model_before_timing_any(cli, model, photo):
    result = cli("bench", model, photo, status=1)
    assert "not a .tflite model" in result.stderr
    assert str(model) not in result.stdout


def test_results_from_several_devices_merge_into_one_table_and_chart(cli, model, tmp_path):
    here = cli("bench", model, "--samples", 4, "--seconds", 0, "--json")
    assert "Warning" not in here.stderr
    (slow,) = json.loads(here.stdout)["devices"]  # The web page saves one device alone.
    slow["machine"]["cpu"] = "<b>Pi"
    slow["results"][0] |= {"median_ms": 1234.5, "accelerated": False}
    (tmp_path / "desk.json").write_text(here.stdout)
    (tmp_path / "clinic.json").write_text(json.dumps(slow))
    table = cli("bench", *tmp_path.glob("*.json"), "--out", tmp_path / "all").stdout
    assert all(part in table for part in ("desk: ", "clinic: <b>Pi", "1234.5"))
    page = (tmp_path / "all/bench.html").read_text()
    assert (page.count("<circle"), page.count("not accelerated"), "<b>Pi" in page) == (2, 1, False)
    assert cli("bench", tmp_path / "all/bench.json").stdout == table

    (tmp_path / "other.json").write_text('{"results": [1]}')
    assert "other.json: not a result" in cli("bench", tmp_path / "other.json", status=1).stderr
