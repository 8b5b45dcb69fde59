"""`edgebayes.evaluate`: a model's scores on labelled photos, and a report of them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from benchmarks.evaluation.scored_set import choose_scored
from benchmarks.evaluation.tasks import make_scorer
from benchmarks.evaluation.training_photos import TrainingPhotos, could_be_all, identify_split
from benchmarks.report.build import FILE_NAMES, PAGE_NAME, headline, write_report
from convert.run_folder import RUN_NAME, read_finished_run, read_identities
from convert.startup import start_tensorflow
from edge_runtime import Classifier, EdgeBayesError, Segmenter
from edge_runtime.classifier import DEFAULT_COVERAGE
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataKeywords, DataOptions
from edge_runtime.model import AUTO, MAX_SEED, SINGLE, SampleCount, promised, within
from edge_runtime.model_file import Metadata
from edge_runtime.ownership import Outputs
from edge_runtime.screener import open_model
from edge_runtime.segmenter import DEFAULT_RECALL
from edgebayes.api.paths import PathLike

# What a model file says of the photos that it learned from. Runs on one DATA can differ in these.
SOURCE_KEYS = ("fingerprint", "unlabelled_photos", "continued")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's scores. It stands for the report's folder wherever a path is expected."""

    folder: Path
    summary: dict[str, Any]
    """The content of evaluation.json."""

    @property
    def report(self) -> Path:
        """The page with the tables, curves and gallery."""
        return self.folder / PAGE_NAME

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<Evaluation of {self.summary['model']}: {headline(self.summary)}>"

    def __str__(self) -> str:
        return f"{headline(self.summary)}\nReport: {self.report}"


def evaluate(
    model: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    trained_on: PathLike | None = None,
    samples: SampleCount = AUTO,
    seed: int = 0,
    recall: float = DEFAULT_RECALL,
    coverage: float = DEFAULT_COVERAGE,
    threads: int = 1,
    **data_options: Unpack[DataKeywords],
) -> Evaluation:
    """Score a model's masks or labels, its uncertainty and its verdicts on labelled photos.

    Photos that the model learned from, and other photos of their patients, are left out.

    Args:
        model: A .tflite file, or a run folder, which is first converted to float32.
        data: The labelled photos. Its test/ is scored, or else its val/, or else all of it.
        out: The folder for report.html, evaluation.json and photos.csv.
        trained_on: The run folder or the photos that a .tflite file was trained on. Without it,
            they are looked for in `data`.
        samples: Monte Carlo samples per photo: a count, "auto" or "single".
        seed: Sets the dropout masks and the bootstrap's resamples.
        recall: The share of a lesion's pixels that a segmenter's safety margin should hold.
        coverage: How often a classifier's set of labels should hold the true one.
        threads: How many cores to use.
        **data_options: How to read `data`, as for `check`.

    Example:
        scores = edgebayes.evaluate("model.tflite", "photos", out="report")
        scores.summary["sampled"]["photos"]["lesion_dice"]["value"]
    """
    path, options = Path(model), DataOptions.from_keywords(**data_options)
    settings = {
        "seed": within("seed", seed, 0, MAX_SEED),
        "recall": promised("recall", recall),
        "coverage": promised("coverage", coverage),
    }
    outputs = Outputs(Path(out), "evaluate")
    outputs.require_free(*FILE_NAMES)
    if path.is_dir():
        dataset = read_dataset(Path(data), read_finished_run(path).task, options)
        opened, trained_on = _open_run(path, threads, samples), trained_on or path
    else:
        opened = open_model(path, threads=threads)
        dataset = read_dataset(Path(data), opened.task, options)
    dataset.keep_apart(outputs.folder)
    opened.checked(samples)

    scorer = make_scorer(opened, samples=samples, **settings)
    training = _training_photos(Path(trained_on), opened.metadata, options) if trained_on else None
    scored = choose_scored(dataset, scorer, training)
    dataset.log_remarks()
    return Evaluation(outputs.folder, write_report(outputs, path.resolve().name, scorer, scored))


def _open_run(folder: Path, threads: int, samples: SampleCount) -> Segmenter | Classifier:
    start_tensorflow()
    from convert.export import export_run

    with tempfile.TemporaryDirectory() as scratch:
        path, run = Path(scratch, "model.tflite"), read_finished_run(folder)
        student = samples == SINGLE
        export_run(folder, run, path, "float32", data=None, student=student, allow_trivial=True)
        return open_model(path, threads=threads)


def _training_photos(folder: Path, model: Metadata, options: DataOptions) -> TrainingPhotos:
    """Read what a run has stored of its photos, or else the photos themselves."""
    left_out: set[str] = set()
    if (folder / RUN_NAME).is_file():
        run = read_finished_run(folder)
        if identities := read_identities(folder):
            is_its_run = all(run.public()[key] == model.training.get(key) for key in SOURCE_KEYS)
            return TrainingPhotos(identities, Path(run.data), is_its_run)
        folder, options = Path(run.data), DataOptions.from_run(run.data_options)
        left_out = set(run.left_out)
    if not folder.exists():
        raise EdgeBayesError(f"{folder}: is missing; give --trained-on with the training photos")
    split = read_dataset(folder, model.task, options).split("train")
    unused = {example.photo for example in split.examples if example.name in left_out}
    identities = [photo for path, photo in identify_split(split).items() if path not in unused]
    if not identities:
        raise EdgeBayesError(f"{folder}: holds no photos that a model could have been trained on")
    return TrainingPhotos(identities, folder, could_be_all(identities, model.training))
