"""`mobile` against an ordinary U-Net that is trained for as long. Needs --minutes."""

from pathlib import Path

import pytest

import edgebayes
from benchmarks.suite.subject import Row, Scale, Trained

TOY_MINUTES = 0.01


def test_against_an_ordinary_unet(
    pytestconfig: pytest.Config, trained: Trained, scale: Scale, rows: list[Row], tmp_path: Path
) -> None:
    from benchmarks.suite.unet_peer import train_and_score

    toy = pytestconfig.option.toy
    if not (minutes := TOY_MINUTES if toy else pytestconfig.option.minutes):
        pytest.skip("needs --minutes")
    subject = trained("mobile")
    ours = edgebayes.evaluate(subject.converted(), subject.data, out=tmp_path).summary
    peer = train_and_score(subject.data, minutes, size=scale.size, from_scratch=toy)
    own_dice = ours["sampled"]["photos"]["lesion_dice"]["value"]
    for name, dice in {"mobile": own_dice, "ordinary U-Net": peer["lesion_dice"]}.items():
        rows.append({"network": name, "data": subject.labels["data"], "lesion_dice": dice})
    assert peer["photos"] == ours["photos"]
    assert peer["steps"] > 0
