import json
import shutil
import sys

import numpy as np
import pytest
from distributed import LocalCluster

from convert.errors import CheckFailed
from convert.photo_choice import choose_photos
from convert.run_folder import read_run
from edge_runtime import EdgeBayesError
from train.crossval import folds as crossval
from train.crossval.folds import assign_folds
from train.crossval.plan import Settings
from train.data.dataset import load_photo_set

QUICK = ["--folds", 2, "--size", 64, "--epochs", 1, "--samples", 4]


def test_folds_keep_patients_whole_and_share_out_healthy_photos(data, tmp_path):
    folder = shutil.copytree(data / "train", tmp_path / "photos")
    rows = [f"synthetic-{index:03d}.jpg,p{index // 2}" for index in range(100)]
    (folder / "groups.csv").write_text("\n".join(["image,group", *rows]))
    settings = Settings(
        folds=10, size=64, epochs=1, minutes=None, from_scratch=True, samples=1, seed=0
    )
    folds = np.array(
        [fold for _, fold in sorted(assign_folds(load_photo_set(folder, 64), settings).items())]
    )
    np.testing.assert_array_equal(folds[::2], folds[1::2])
    assert np.bincount(folds[4::5]).tolist() == [2] * 10


def test_folds_are_separate_jobs_that_add_up_to_the_tables(cli, tiny_network, few, tmp_path):
    study = [
        "crossval",
        few,
        "--out",
        tmp_path,
        *QUICK,
        "--variant",
        "full",
        "--variant",
        "full-none",
    ]
    assert "| 1 of 2 |" in cli(*study, "--fold", 1).stdout
    assert not (tmp_path / "fold-0").exists()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("fold-1/**/*")}
    printed = cli(*study).stdout
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert "synthetic photos" in printed
    assert "| No dropout |" in printed

    scores = [json.loads(path.read_text()) for path in tmp_path.glob("*/full/evaluation.json")]
    values = [fold["sampled"]["all"]["mean_iou"]["value"] for fold in scores]
    row = json.loads((tmp_path / "tables.json").read_text())["tables"][
        "Table 1. Dropout against none"
    ]
    assert row["MC dropout"]["mean_iou"] == pytest.approx(
        {"mean": np.mean(values), "deviation": np.std(values, ddof=1)}
    )
    assert sum(fold["photos"] for fold in scores) == 20

    run, fold_of = (
        read_run(tmp_path / "fold-0/runs/full-both"),
        json.loads((tmp_path / "study.json").read_text())["fold_of"],
    )
    assert set(run.left_out) == {name for name, fold in fold_of.items() if fold == 0}
    assert not set(run.left_out) & set(run.held_out)
    converted_with = choose_photos(run, None, 64)
    assert len(converted_with.fitted) + len(converted_with.held_out) == run.photos == 10

    assert "other seed" in cli(*study, "--seed", 1, status=1).stderr
    assert "from 0 to 1" in cli(*study, "--fold", 2, status=2).stderr


def test_folds_run_on_a_dask_cluster(cli, few, tmp_path):
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster:
        options = ["--variant", "full-none", "--scheduler", cluster.scheduler_address]
        assert "| 2 of 2 |" in cli("crossval", few, "--out", tmp_path, *QUICK, *options).stdout


def test_workers_get_weights_that_lie_outside_the_shared_folders(cli, few, tmp_path, monkeypatch):
    weights, study = tmp_path / "laptop/w.safetensors", tmp_path / "study"
    weights.parent.mkdir()
    weights.write_bytes(b"the weights")

    def report_weights(job, folder):
        raise EdgeBayesError(f"{job.weights.is_relative_to(study)}: {job.weights.read_text()}")

    monkeypatch.setattr(crossval, "train_run", report_weights)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(processes=False, protocol="tcp://", host="127.0.0.1", **options) as cluster:
        given = ["--weights", weights, "--fold", 0, "--scheduler", cluster.scheduler_address]
        error = cli("crossval", few, "--out", study, *QUICK, *given, status=1).stderr
    assert "True: the weights" in error
    assert not list(study.rglob("*.safetensors"))


TWO_DEVICES = """
import sys
from pathlib import Path
import numpy as np
import tensorflow as tf
from train.devices import choose_strategy, share_out
from train.data.dataset import load_photo_set
from train.job import Job
from train.recipe import make_recipe
from train.trainer import train_run

two = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], two)
print([part.numpy().tolist() for part in share_out(choose_strategy(), np.arange(4)).values])
recipe = make_recipe(size=64, epochs=20, from_scratch=True)
train_run(Job(load_photo_set(Path(sys.argv[1]), 64), recipe), Path(sys.argv[2]))
"""


def test_training_is_mirrored_over_two_devices(shell, few, tmp_path):
    assert "[[0, 1], [2, 3]]" in shell(sys.executable, "-c", TWO_DEVICES, few, tmp_path).stdout
    run = read_run(tmp_path)
    assert run.finished
    assert run.history[-1]["loss"] < 0.85 * run.history[0]["loss"]


def test_a_failed_conversion_does_not_stop_the_study(cli, tiny_network, few, tmp_path, monkeypatch):
    export = crossval.export_run

    def fail_with_dropout(folder, run, *rest, **options):
        if run.recipe["dropout_in"] == "both":
            raise CheckFailed("it disagrees")
        export(folder, run, *rest, **options)

    monkeypatch.setattr(crossval, "export_run", fail_with_dropout)
    variants = ["--variant", "full", "--variant", "full-none", "--fold", 0]
    result = cli("crossval", few, "--out", tmp_path, *QUICK, *variants, status=1)
    assert "| No dropout |" in result.stdout
    assert "full is left out" in result.stderr
