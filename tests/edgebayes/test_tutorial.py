"""The tutorial's commands and Python, run as they are written. Its first step is the demo."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


def lesion_dice(report):
    scores = json.loads((report / "evaluation.json").read_text())
    return scores["sampled"]["photos"]["lesion_dice"]["value"]


@pytest.fixture(scope="module")
def folder(cli, unavailable, tmp_path_factory):
    if not shutil.which("npm"):
        unavailable("the web page needs npm")
    folder = tmp_path_factory.mktemp("tutorial")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("train.models.pretrained.hf_hub_download", None)
        for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
            if language == "python":
                exec(code, {})
                continue
            for program, *arguments in map(shlex.split, code.splitlines()):
                assert program == "edgebayes"
                cli(*arguments)
    return folder


def test_the_demo_outlines_lesions_without_a_download(folder):
    assert lesion_dice(folder / "demo/synthetic-report") > 0.8
    assert len(list(folder.glob("demo/synthetic-pictures/*.heatmap.jpg"))) == 10


def test_the_tutorial_makes_what_it_says(folder):
    assert lesion_dice(folder / "report") > 0.75
    for name in ("check/train.jpg", "report/report.html", "result.png", "page/index.html"):
        assert (folder / name).is_file()
    assert len(list(folder.glob("results/*.heatmap.jpg"))) == 10
    assert len(list(folder.glob("to-label/images/*"))) == 5
