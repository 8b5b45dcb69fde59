import json


def test_bench_gives_a_row_for_each_setting(cli, model):
    settings = ["--samples", 1, "--samples", "auto", "--threads", 1, "--threads", 2, "--seconds", 0]
    rows = json.loads(cli("bench", model, *settings, "--json").stdout)["results"]
    assert [(row["threads"], row["samples"]) for row in rows] == [
        (1, 1),
        (1, "auto"),
        (2, 1),
        (2, "auto"),
    ]
    for row in rows:
        assert (row["bytes"], row["runs"]) == (model.stat().st_size, 5)
        assert 0 < row["median_ms"] <= row["p95_ms"]
        assert row["load_ms"] > 0
        assert row["peak_mb"] > 0


def test_bench_refuses_a_bad_model_before_timing_any(cli, model, photo):
    result = cli("bench", model, photo, status=1)
    assert "not a .tflite model" in result.stderr
    assert str(model) not in result.stdout
