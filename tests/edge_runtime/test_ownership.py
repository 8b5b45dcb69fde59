"""No command replaces a file that it did not write, or that has been edited since."""

import pathlib

import pytest

from edge_runtime import EdgeBayesError
from edge_runtime.ownership import LIST_NAME, Outputs


def test_a_command_replaces_and_removes_its_own_files(tmp_path):
    for text in ("first", "second"):
        Outputs(tmp_path, "check").require_free("a/report.txt")
        assert Outputs(tmp_path, "check").write("a/report.txt", text).read_text() == text
    Outputs(tmp_path, "check").remove("a/report.txt")
    assert not (tmp_path / "a/report.txt").exists()


@pytest.mark.parametrize("whose", ["user", "edited", "another command", "link"])
def test_any_other_file_is_refused_and_kept(tmp_path, whose):
    outputs, path = Outputs(tmp_path, "check"), tmp_path / "report.txt"
    if whose == "edited":
        outputs.write(path.name, "ours")
    if whose == "another command":
        Outputs(tmp_path, "bench").write(path.name, "theirs")
    if whose == "link":
        path.symlink_to(outputs.write("target.txt", "theirs"))
    path.write_text("theirs")
    with pytest.raises(EdgeBayesError, match=r"report\.txt: was not written by `edgebayes check`"):
        outputs.require_free(path.name)
    with pytest.raises(EdgeBayesError, match="choose another --out"):
        outputs.write(path.name, "new")
    outputs.remove(path.name)
    assert path.read_text() == "theirs"
    assert not list(tmp_path.glob(".partial*"))


def test_an_interrupted_write_can_be_repeated(tmp_path, monkeypatch):
    Outputs(tmp_path, "check").write("report.txt", "first")
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(pathlib.Path, "replace", None)
        Outputs(tmp_path, "check").write("report.txt", "second")
    listed = tmp_path / LIST_NAME
    listed.write_bytes(listed.read_bytes()[:-9])  # As a full disk leaves it.
    for text in ("third", "fourth"):
        assert Outputs(tmp_path, "check").write("report.txt", text).read_text() == text
