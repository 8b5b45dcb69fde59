import pytest
from PIL import Image

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import list_examples
from edge_runtime.data.layout import find_split
from edge_runtime.data.photo_tables import read_groups


def write(folder, *names, size=(8, 6)):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size).save(folder / name)


def test_pairs_go_by_name_and_not_by_order(tmp_path):
    write(tmp_path, "images/a.jpg", "images/a-1.JPG", "masks/a.png", "masks/a-1.png")
    pairs = [
        (e.photo.name, e.outline.args[0].name) for e in list_examples(find_split(tmp_path, "train"))
    ]
    assert pairs == [("a.jpg", "a.png"), ("a-1.JPG", "a-1.png")]


def test_all_pairing_problems_are_listed_at_once(tmp_path):
    write(tmp_path, "images/a.jpg", "images/c.jpg", "images/c.png", "masks/b.png", "masks/c.png")
    with pytest.raises(EdgeBayesError) as caught:
        list_examples(tmp_path)
    for problem in ("a.jpg: has no mask", "b.png: has no photo", "c.png: has the same name"):
        assert problem in str(caught.value)


def test_a_mask_of_another_size_is_refused(tmp_path):
    write(tmp_path, "images/a.jpg")
    write(tmp_path, "masks/a.png", size=(6, 8))
    with pytest.raises(EdgeBayesError, match=r"a\.png: is 6x8, but its photo is 8x6"):
        list_examples(tmp_path)[0].truth((8, 6))


def test_training_never_falls_back_on_val(tmp_path):
    write(tmp_path, "val/images/a.jpg", "val/masks/a.png")
    with pytest.raises(EdgeBayesError, match="has no train/"):
        find_split(tmp_path, "train")


@pytest.fixture
def groups(tmp_path):
    for name in ("train/{}/01", "train/{}/02", "train/{}/03", "val/{}/03"):
        write(tmp_path, name.format("images") + ".jpg", name.format("masks") + ".png")

    def read(content):
        (tmp_path / "groups.csv").write_bytes(content)
        return read_groups(tmp_path / "train", sorted(tmp_path.glob("train/images/*")))

    return read


@pytest.mark.parametrize(
    "content",
    [
        b"image,group\n01.jpg,007\n02.jpg,7\n",
        b"\xef\xbb\xbfGroup; Image \r\n007;01.JPG\r\n;\r\n 7 ;02\r\n",
        b"Clinic list\n\nimage\tgroup\nC:\\data\\train\\images\\01.jpg\t007\nimages/02.jpg\t7",
        b"image,group\n01.jpg,007\n02.jpg,7\nval/03.jpg,9\ntrain/03.jpg,\n",
    ],
)
def test_groups_as_spreadsheets_save_them(groups, content):
    assert groups(content) == ["007", "7", None]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"image,group\n1.jpg,a\n", "line 2: '1.jpg' is not a photo here"),
        (b"image,group\nval/01.jpg,a\n", "is not a photo here"),
        (b"image,group\n01.jpg,\n", "gives no photo a group"),
        (b"image,group\n03.jpg,a\n", "line 2: '03.jpg' fits several photos"),
        (b"image,group\n01.jpg,a\n01.jpg,b\n", "line 3: .* another group"),
        (b"image,group\n01.jpg,a,b\n", "line 2 has more cells"),
        (b'image,group\n01.jpg,"a\n02.jpg,b\n', "quote"),
        (b'image,group,note\n01.jpg,a,"5 mm\n02.jpg,b,\n', "quote in line 2"),
        (b"file,patient\n01.jpg,a\n", "columns image, group"),
        (b"image,group\n01.jpg,\xe9\n", "CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(groups, content, message):
    with pytest.raises(EdgeBayesError, match=f"groups.csv: .*{message}"):
        groups(content)
