"""The whole path on synthetic photos: generate, train, convert, predict."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.report.build import PAGE_NAME, headline, report_on
from convert.export import export_run
from edge_runtime import EdgeBayesError, Screener, Segmenter
from edge_runtime.files import require_empty
from edge_runtime.model import AUTO
from edge_runtime.output.batch import predict_files
from edge_runtime.segmenter import DEFAULT_RECALL
from train.data.dataset import load_photo_set
from train.data.synthetic import is_synthetic, write_synthetic
from train.recipe import make_recipe
from train.trainer import train_run

TRAIN_PHOTOS, VAL_PHOTOS = 160, 10
RECIPE = make_recipe(size=96, from_scratch=True, epochs=30)


def run_demo(out: Path) -> Iterator[str]:
    """Do each step in `out`, yielding a line about it."""
    data, folder = out / "synthetic-data", out / "synthetic-run"
    model, pictures = out / "synthetic.tflite", out / "synthetic-pictures"
    for seed, (split, count) in enumerate({"train": TRAIN_PHOTOS, "val": VAL_PHOTOS}.items()):
        if not is_synthetic(data / split):
            require_empty(data / split)
        write_synthetic(data / split, count, seed)
    yield f"1/4 Generated synthetic photos: {data}"

    run = train_run(load_photo_set(data, RECIPE.size), folder, RECIPE)
    yield f"2/4 Trained on them: {folder}"

    export_run(folder, run, model, "int8", data)
    yield f"3/4 Converted to int8 and checked against Keras: {model}"

    segmenter = Segmenter(model)
    settings: dict[str, Any] = {"samples": AUTO, "seed": 0, "recall": DEFAULT_RECALL}
    for record in predict_files(
        Screener(segmenter), [data / "val" / "images"], pictures, **settings
    ):
        if isinstance(record, EdgeBayesError):
            raise record
    summary = report_on(segmenter, model.name, data, out / "synthetic-report", **settings)
    yield f"4/4 Predicted and scored {headline(summary)}"
    yield f"The report is {(out / 'synthetic-report' / PAGE_NAME).resolve()}"
    yield f"The pictures are in {pictures.resolve()}; open a .heatmap.jpg first."
