"""Patients and splits are read wherever DATA states them, or else the command stops."""

import json

import pytest

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import read_unlabelled
from edge_runtime.data.options import DataOptions

SQUARE = [5, 5, 15, 5, 15, 15, 5, 15]


def outlined(*names, photos="images/", masks="masks/"):
    return {f"{photos}{n}.jpg": None for n in names} | {f"{masks}{n}.png": 10 for n in names}


def coco(*names, **fields):
    images = [{"id": name, "file_name": f"{name}.jpg", **fields} for name in names]
    shapes = [{"image_id": name, "category_id": 1, "segmentation": [SQUARE]} for name in names]
    return json.dumps({"images": images, "annotations": shapes})


def in_folders(*folders):
    return outlined(*(f"{folder}/{n}" for folder in folders for n in (1, 2)))


FOUR = outlined("a1", "a2", "a3", "a4")


@pytest.fixture
def patients(dataset):
    def read(files, **options):
        return [each.patient for each in dataset(files, **options).split("train").checked()]

    return read


@pytest.mark.parametrize(
    "files, ids",
    [
        (in_folders("Patient 1", "Patient 2"), ["patient 1", "patient 2"]),
        (outlined("P01_May/1", "P01_June/1", "P02_May/1", "P02_June/1"), ["p01", "p02"]),
        (
            outlined("subject1_a", "subject1_b", "subject2_a", "subject2_b"),
            ["subject1", "subject2"],
        ),
        (dict.fromkeys(["a/p1/1.jpg", "a/p1/2.jpg", "b/p2/1.jpg", "b/p2/2.jpg"]), ["p1", "p2"]),
    ],
)
def test_paths_name_patients(patients, files, ids):
    assert patients(files) == [ids[0], ids[0], ids[1], ids[1]]
    assert patients(files, folder="patients=none") == [""] * 4


def test_a_table_prevails_over_paths_only_if_it_covers_every_photo(patients):
    files, rows = in_folders("p1", "p2"), "image,patient\np1/1,x\np2/1,x"
    assert len(set(patients(files | {"t.csv": rows}))) == 1
    assert patients({"t.csv": rows + "\np1/2,y\np2/2,z"}) == ["x", "y", "x", "z"]


def test_lesions_that_are_numbered_anew_in_each_patients_folder(patients):
    table = {"t.csv": "image,lesion_id\np1/1,1\np1/2,2\np2/1,1\np2/2,2"}
    assert patients(in_folders("p1", "p2") | table) == ["p1", "p1", "p2", "p2"]


@pytest.mark.parametrize("folders", [["cs_4941", "du_5849", "ht_7473"], list("abcdefgh")])
def test_folders_that_may_be_patients_stop_until_the_user_says(patients, folders):
    with pytest.raises(EdgeBayesError, match="may be patients"):
        patients(in_folders(*folders))
    assert patients({}, folder="patients=images") == sorted(folders * 2)
    assert not any(patients({}, folder="patients=none"))


def test_a_few_folders_get_a_note_and_batches_none(dataset):
    assert not dataset(in_folders("batch 1", "batch 2", "batch 3")).notes
    assert "Asha, Ravi do not group photos" in dataset(in_folders("Asha", "Ravi")).notes[0]


def test_unlabelled_photos_get_the_patient_of_their_folder(write):
    assert [each.patient for each in read_unlabelled(write({"P7/1.jpg": None}))] == ["p7"]


def test_a_row_for_each_patients_folder(dataset):
    files = dict.fromkeys(["A7/1.jpg", "A7/2.jpg", "B2/1.jpg"])
    examples = dataset(files | {"t.csv": "patient,dx\nA7,x\nB2,y"}).split().checked()
    assert [(e.label, e.patient) for e in examples] == [("x", "a7"), ("x", "a7"), ("y", "b2")]


def test_several_photos_in_a_row(patients):
    table = {"t.csv": "patient,near,far\n1,a1,a2\n2,a3,\n3,,a4"}
    assert patients(FOUR | table, column={"image": ["near", "far"]}) == ["1", "1", "2", "3"]


@pytest.mark.parametrize("name", ["HAM10000_metadata", "metadata.tab"])
def test_tables_as_archives_name_them(patients, name):
    assert patients(FOUR | {name: "image\tpatient\na1\t1\na2\t1"}) == ["1", "1", "", ""]


@pytest.mark.parametrize(
    "files, message",
    [
        ({"t.csv": "image,UHID\na1,7\na2,7\na3,8"}, "'UHID' may hold the patient"),
        ({"t.csv": "image,Name\na1,Asha\na2,Asha\na3,Ravi"}, "'Name' may hold the patient"),
        ({"t.csv": "image,OPD\na1,88120\na2,88120\na3,88121"}, "'OPD' may hold the patient"),
        ({"t.csv": "image,patient\na1,7\na2,\na3,8\na4,"}, "as merged cells leave it"),
        ({"t.csv": 'patient,shots\n7,"a1, a2"\n8,"a3, a4"'}, "no column names the photos"),
        ({"train.csv": "a1.jpg,7\na2.jpg,7"}, "has no header"),
        ({"metadata.parquet": b"PAR1"}, "may describe the photos"),
        ({"t.csv": "image,patient\nb,7"} | outlined("x/b", "y/b"), "fits several photos"),
        ({"train_indexes.csv": "indexes\n0", "test_indexes.csv": "indexes\n1"}, "may give a split"),
    ],
)
def test_patients_and_splits_are_not_lost(found, files, message):
    with pytest.raises(EdgeBayesError, match=message):
        found(FOUR | files)


@pytest.mark.parametrize("field, value", [("patient_id", 7), ("split", "test")])
def test_what_an_annotation_file_says_besides_outlines_is_not_lost(found, field, value):
    with pytest.raises(EdgeBayesError, match=f"has '{field}', which is not read"):
        found({"a.jpg": None, "coco.json": coco("a", **{field: value})})
    assert found({}, unused=field) == {"all": [100]}


def test_a_column_of_coarser_labels_is_no_split(found):
    table = "image,label,three_partition_label\na,acne,benign\nb,wart,benign"
    assert found({"a.jpg": None, "b.jpg": None, "t.csv": table}) == {"all": ["acne", "wart"]}


def cvat(**subsets):
    shape = '<polygon label="ulcer" points="5,5;15,5;15,6;5,6"/>'
    images = "".join(
        f'<image name="{name}.jpg" subset="{subset}" width="20" height="20">{shape}</image>'
        for name, subset in subsets.items()
    )
    return {f"{n}.jpg": None for n in subsets} | {"a.xml": f"<annotations>{images}</annotations>"}


@pytest.mark.parametrize(
    "files",
    [
        outlined("train_1", "train_2", "testA_1"),
        outlined("a", "b", photos="trainx/", masks="trainy/")
        | outlined("c", photos="testx/", masks="testy/"),
        dict.fromkeys(["imagesTr/a_0000.png", "imagesTr/b_0000.png", "imagesTs/c_0000.png"])
        | dict.fromkeys(["labelsTr/a.png", "labelsTr/b.png", "labelsTs/c.png"], 10),
        cvat(a="Train", b="Train", c="Test"),
    ],
)
def test_splits_are_not_merged(found, files):
    assert found(files) == {"train": [10, 10], "test": [10]}


def test_stating_one_split_leaves_the_others_as_they_are(found):
    files = {
        f"{split}/{label}/1.jpg": None for split in ("train", "eval", "test") for label in "ab"
    }
    assert found(files, folder="val=eval") == {s: ["a", "b"] for s in ("train", "val", "test")}


@pytest.mark.parametrize("place", ["", "round 2/"])
def test_a_later_batch_with_a_tools_export_joins_photos_with_masks(found, place):
    batch = {f"{place}images/z.jpg": None, f"{place}annotations/coco.json": coco("z")}
    assert found(outlined("a") | batch) == {"all": [10, 100]}


def test_an_export_that_also_covers_photos_with_masks_is_not_mixed_with_them(found):
    with pytest.raises(EdgeBayesError, match=r"z\.jpg: is annotated in .* apart from the others"):
        found(outlined("a") | {"images/z.jpg": None, "teeth.json": coco("a", "z")})


def test_unlabelled_photos_are_read_with_the_options_of_data(write):
    files = {"more/Asha/x.jpg": None, "more/old/y.jpg": None, "t.csv": "image,chart\nx,7"}
    folder = write(files) / "more"
    for stated, patient in (({"column": "patient=chart"}, "7"), ({"folder": "patients=*"}, "asha")):
        options = DataOptions.from_keywords(unused=["more", "old"], **stated)
        assert [each.patient for each in read_unlabelled(folder, options)] == [patient]


def test_stating_one_tables_column_of_photos_leaves_other_tables_readable(patients):
    tables = {"a.csv": "near,age\na1,60", "b.csv": "image,patient\na1,7"}
    assert patients(FOUR | tables, column="image=near") == ["7", "", "", ""]
