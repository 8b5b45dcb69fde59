import pytest
from PIL import Image

from edge_runtime import EdgeBayesError

BLACK = Image.new("L", (20, 20))


def test_pairs_go_by_name_and_not_by_order(found):
    files = {"images/a.jpg": None, "images/a-1.JPG": None, "masks/a.png": 10, "masks/a-1.png": 20}
    assert found(files) == {"all": [10, 20]}


def test_all_pairing_problems_are_listed_at_once(found):
    names = "images/a.jpg", "images/c.jpg", "images/c.png", "masks/b.png", "masks/c.png"
    with pytest.raises(EdgeBayesError) as caught:
        found(dict.fromkeys(names, BLACK))
    for problem in ("a.jpg: has no mask", "b.png: has no photo", "c.png: has the same name"):
        assert problem in str(caught.value)


def test_a_mask_of_another_size_is_refused(found):
    with pytest.raises(EdgeBayesError, match=r"a\.png: is 6x8, but its photo is 20x20"):
        found({"images/a.jpg": None, "masks/a.png": Image.new("L", (6, 8))})


def test_training_never_falls_back_on_val(dataset):
    with pytest.raises(EdgeBayesError, match="has no train/"):
        dataset({"val/images/a.jpg": None, "val/masks/a.png": 10}).split("train")


def test_a_problem_stops_only_its_own_split(dataset):
    files = {"train/images/a.jpg": None, "train/masks/a.png": 10}
    splits = dataset(files | {"val/images/a.jpg": None, "val/masks/b.png": 10}).splits
    assert [len(splits[name].problems) for name in ("train", "val")] == [0, 2]
