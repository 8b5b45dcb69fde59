import sys

import pytest

import edgebayes
from edgebayes.cli.main import COMMANDS

SCRIPT = """
import os, sys
from PIL import Image

import convert

before = dict(os.environ), Image.MAX_IMAGE_PIXELS, os.fstat(2).st_ino, sys.stderr
import edgebayes
functions = [getattr(edgebayes, name) for name in edgebayes.__all__]
assert "tensorflow" not in sys.modules

data = sys.argv[1]
edgebayes.check(data, out="check")
run = edgebayes.train(data, out=sys.argv[2], size=64, from_scratch=True, epochs=40)
model = edgebayes.convert(run, out="model.tflite")
print(repr(run), repr(model), repr(edgebayes.evaluate(model, data, out="report")))
edgebayes.Segmenter(model).predict(data + "/val/images/synthetic-000.jpg").save("result.png")

import convert as again
assert again is convert and convert.OWNER == "the user"
assert Image.MAX_IMAGE_PIXELS == before[1] and (os.fstat(2).st_ino, sys.stderr) == before[2:]
assert before[0].items() <= os.environ.items()
assert os.environ.get("KERAS_BACKEND") == before[0].get("KERAS_BACKEND")
"""


def test_a_script_named_train_runs_beside_a_convert(shell, data, run_folder, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "convert.py").write_text("OWNER = 'the user'")
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks/__init__.py").write_text("raise SystemExit('the wrong module')")
    printed = shell(sys.executable, "train.py", data, run_folder, cwd=tmp_path).stdout
    assert printed.startswith("TrainedRun(")
    assert len(printed) < 1000
    assert (tmp_path / "result.png").exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_a_whole_summary_and_an_example(cli, name):
    listed = next(
        line for line in cli("--help").stdout.splitlines() if line.startswith(f"  {name} ")
    )
    assert listed.endswith(".")
    assert not listed.endswith("...")
    assert f"  edgebayes {name}" in cli(name, "--help").stdout


def test_a_bad_option_is_a_value_error(data, tmp_path):
    for option in ({"size": 100}, {"epochs": 0}, {"holdout": 1}, {"model": "other"}):
        with pytest.raises(ValueError, match=next(iter(option))):
            edgebayes.train(data, tmp_path / "run", **option)
    assert not (tmp_path / "run").exists()
