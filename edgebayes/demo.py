"""The whole path on synthetic photos: generate, train, convert, predict and score."""

from collections.abc import Iterator
from pathlib import Path

from edge_runtime import EdgeBayesError, Screener, Segmenter
from edge_runtime.batch import predict_files
from edgebayes.api.convert import convert
from edgebayes.api.evaluate import evaluate
from edgebayes.api.train import train
from train.data.synthetic import write_synthetic

PHOTOS = {"train": 160, "val": 10}
SIZE, EPOCHS = 96, 30


def run_demo(out: Path) -> Iterator[str]:
    """Do each step in `out`, yielding a line about it. Nothing is downloaded."""
    data, pictures = out / "synthetic-data", out / "synthetic-pictures"
    for seed, (split, count) in enumerate(PHOTOS.items()):
        write_synthetic(data / split, count, seed)
    yield f"1/4 Generated synthetic photos: {data}"

    run = train(data, out / "synthetic-run", size=SIZE, epochs=EPOCHS, from_scratch=True)
    yield f"2/4 Trained on them: {run.folder}"

    model = convert(run, out / "synthetic.tflite")
    yield f"3/4 Converted to int8 and checked against Keras: {model.path}"

    for result in predict_files(Screener(Segmenter(model)), [data / "val" / "images"], pictures):
        if isinstance(result, EdgeBayesError):
            raise result
    yield f"4/4 Predicted and scored {evaluate(model, data, out / 'synthetic-report')}"
    yield f"The pictures are in {pictures}; open a .heatmap.jpg first."
