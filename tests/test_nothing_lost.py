"""Kills, full disks, and what must not leave the device."""

import errno
import os
import shutil
import signal
import subprocess
import sys

import pytest
from PIL import ExifTags, Image

from edge_runtime.ownership import LIST_NAME
from train import trainer as training

# Runs the command, and kills it just before its Nth file takes its place.
KILLED = """
import os, pathlib, sys
from edgebayes.cli.main import main
left, replace = [int(sys.argv.pop(1))], pathlib.Path.replace
def replace_or_die(self, target):
    left[0] -= 1
    return replace(self, target) if left[0] else os.kill(os.getpid(), 9)
pathlib.Path.replace = replace_or_die
main()
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def full_disk(monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("moment", [1, 2, 4, 7])
def test_a_killed_predict_ends_as_an_unbroken_one(cli, model, photo, tmp_path, moment):
    command = ["predict", model, photo, photo.with_stem("synthetic-001"), "--out"]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, *map(str, [moment, *command, tmp_path / "a"])]
    )
    assert killed.returncode == -signal.SIGKILL
    for name in "ab":
        cli(*command, tmp_path / name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_first_line_cut_short_does_not_block_the_folder(cli, model, photo, tmp_path):
    cli("predict", model, photo, "--out", tmp_path)
    whole = contents(tmp_path)
    (tmp_path / "results.jsonl").write_bytes(whole["results.jsonl"][:40])
    cli("predict", model, photo, "--out", tmp_path)
    assert contents(tmp_path) == whole


def test_a_full_disk_names_the_file_and_keeps_the_results(cli, model, photo, tmp_path, full_disk):
    cli("predict", model, photo, "--out", tmp_path)
    before = contents(tmp_path)
    full_disk()
    error = cli("predict", model, photo, "--out", tmp_path, "--seed", 1, status=1).stderr
    assert "synthetic-000.mask.png: No space left" in error
    after = contents(tmp_path)
    assert after.pop(LIST_NAME).startswith(before.pop(LIST_NAME))  # A file is listed beforehand.
    assert after == before


def test_a_run_killed_as_it_finished_is_tidied_and_kept(
    cli, data, run_folder, tmp_path, monkeypatch
):
    folder = shutil.copytree(run_folder, tmp_path / "run")
    before = contents(folder)
    for name in (".partial-0a.npz", "checkpoint.npz"):
        (folder / name).write_text("left behind")
    monkeypatch.setattr(training, "fit", None)
    cli("train", data, "--out", folder, "--size", 64, "--from-scratch", "--epochs", 40)
    assert contents(folder) == before


def test_no_output_carries_a_photos_exif(cli, model, data, tmp_path):
    folder, exif = shutil.copytree(data / "val", tmp_path / "data"), Image.Exif()
    exif[ExifTags.Base.Artist] = "private"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "private"
    for path in (folder / "images").iterdir():
        Image.open(path).copy().save(path, exif=exif, comment="private")
    cli("predict", model, folder / "images", "--out", tmp_path / "out")
    cli("check", folder, "--out", tmp_path / "out")
    assert not any(
        b"private" in content or b"Exif" in content
        for content in contents(tmp_path / "out").values()
    )


def test_results_are_not_written_among_the_photos(cli, data):
    error = cli("check", data, "--out", data / "train/images/out", status=1).stderr
    assert "lies among the photos" in error
