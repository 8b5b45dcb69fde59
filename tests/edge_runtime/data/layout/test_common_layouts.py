"""Public data sets and labelling tools arrange their files in many ways, and each is read."""

import json

import pytest
from PIL import Image

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import read_dataset, read_unlabelled
from edge_runtime.data.options import DataOptions


def paired(photo, mask, names="ab", **fields):
    """Return photos whose masks have the areas 10, 20 and so on."""
    files = {photo.format(name, **fields): None for name in names}
    return files | {mask.format(name, **fields): 10 * n for n, name in enumerate(names, 1)}


def in_splits(photo, mask, names=("train", "val")):
    return paired(photo, mask, split=names[0]) | paired(photo, mask, "a", split=names[1])


def classes(pattern, labels=("patch", "ulcer")):
    return {pattern.format(label, n): None for n, label in enumerate(labels)}


@pytest.mark.parametrize(
    "photo, mask",
    [
        (
            "ISIC2018_Task1-2_Training_Input/ISIC_{}.jpg",
            "ISIC2018_Task1_Training_GroundTruth/ISIC_{}_segmentation.png",
        ),
        ("Kvasir-SEG/images/{}.jpg", "Kvasir-SEG/masks/{}.jpg"),
        ("Original/{}.png", "Ground Truth/{}.png"),
        ("fotos/{}.jpg", "umrisse/{}.png"),
        ("ds0/img/{}.jpg", "ds0/masks_machine/{}.png"),
        ("{0}/{0}_Dermoscopic_Image/{0}.bmp", "{0}/{0}_lesion/{0}_lesion.bmp"),
        ("p{}/images/1.jpg", "p{}/masks/1.png"),
        ("case {}/image.png", "case {}/mask.png"),
        ("images/img_{}.png", "masks/mask_{}.png"),
        ("{}_image.png", "{}_label.png"),
        ("images/{}.jpg", "images/{}.png"),
        ("{}.bmp", "{}_outlined.bmp"),
    ],
)
def test_masks_are_found_wherever_they_lie(found, photo, mask):
    assert found(paired(photo, mask)) == {"all": [10, 20]}


@pytest.mark.parametrize(
    "files",
    [
        in_splits("img_dir/{split}/{}.jpg", "ann_dir/{split}/{}.png"),
        in_splits(
            "images/{split}/{}.jpg", "annotations/{split}/{}.png", ("training", "validation")
        ),
        in_splits("{split}_images/{}.jpg", "{split}_masks/{}.png"),
        in_splits("{split}Dataset/image/{}.png", "{split}Dataset/mask/{}.png", ("Train", "Val")),
        in_splits(
            "ISIC_{split}_Data/{}.jpg",
            "ISIC_{split}_Part1_GroundTruth/{}_segmentation.png",
            ("Training", "Validation"),
        ),
        in_splits("training data/{split}/img/{}.jpg", "training data/{split}/gt/{}.png"),
        in_splits(
            "leftImg8bit/{split}/ulm/{}_leftImg8bit.png",
            "gtFine/{split}/ulm/{}_gtFine_labelIds.png",
        )
        | {
            "gtFine/train/ulm/a_gtFine_color.png": 80,
            "gtFine/train/ulm/a_gtFine_instanceIds.png": 80,
        },
    ],
)
def test_splits_are_found_with_their_masks(found, files):
    assert found(files) == {"train": [10, 20], "val": [10]}


def test_several_masks_beside_a_photo_are_united(found):
    files = {"benign (1).png": None, "benign (1)_mask.png": 10, "benign (1)_mask_1.png": -30}
    files = {f"Dataset_BUSI_with_GT/benign/{name}": content for name, content in files.items()}
    files |= {"Dataset_BUSI_with_GT/normal/normal (1).png": None}
    assert found(files | {"Dataset_BUSI_with_GT/normal/normal (1)_mask.png": 0}) == {"all": [40, 0]}
    assert found({}, "classification") == {"all": ["benign", "normal"]}


@pytest.mark.parametrize(
    "rival, stated", [("second/a.png", "second"), ("masks/a_tooth_mask.png", "*_tooth_mask.png")]
)
def test_rival_masks_are_chosen_or_united_by_the_user(found, rival, stated):
    files = {"images/a.jpg": None, "masks/a_mask.png": 10, rival: -30}
    with pytest.raises(EdgeBayesError, match=r"second mask for a\.jpg.*--folder masks="):
        found(files)
    assert found(files, folder={"masks": stated}) == {"all": [30]}
    assert found(files, folder={"masks": ["masks", stated]}) == {"all": [40]}
    assert found(files, unused=stated) == {"all": [10]}


def test_the_mask_of_a_missing_photo_is_not_given_to_another(found):
    with pytest.raises(EdgeBayesError, match=r"a_2\.png: has no photo"):
        found(paired("images/{}.jpg", "masks/{}.png") | {"masks/a_2.png": -30})


def test_a_mask_that_fits_two_splits_is_given_to_neither(found):
    with pytest.raises(EdgeBayesError, match=r"fits both train/a\.jpg and val/a\.jpg"):
        found({"train/a.jpg": None, "val/a.jpg": None, "masks/a.png": 10})


def test_masks_that_fit_no_photo_do_not_become_a_class(found):
    with pytest.raises(EdgeBayesError, match=r"x\.png: has no photo"):
        found({"first/a.jpg": None, "first/b.jpg": None, "second/x.png": 10, "second/y.png": 20})


def test_a_table_pairs_masks_of_any_name(found):
    table = "image_path,mask_path\nimages/a.jpg,cut/y.png\nimages/b.jpg,cut/x.png"
    files = {"images/a.jpg": None, "images/b.jpg": None, "cut/x.png": 10, "cut/y.png": 20}
    assert found(files | {"index.csv": table}) == {"all": [20, 10]}


def test_a_file_for_each_photo_is_paired_in_a_folder_of_any_name(found):
    shape = {"label": "ulcer", "points": [[5, 5], [15, 5], [15, 15], [5, 15]]}
    drawn = json.dumps({"imagePath": "old.jpg", "shapes": [shape]})
    assert found({"raw/a.jpg": None, "drawn/a.jpg.json": drawn}) == {"all": [100]}


@pytest.mark.parametrize("pattern", ["{}/{}.jpg", "set/{}/{}.jpg", "{}/images/{}.jpg"])
def test_a_folder_for_each_class(found, pattern):
    assert found(classes(pattern)) == {"all": ["patch", "ulcer"]}


@pytest.mark.parametrize(
    "labels",
    [
        ("0", "1"),
        ("grade 1", "grade 2"),
        ("cancer patients", "healthy patients"),
        ("test_negative", "test_positive"),
    ],
)
def test_classes_with_odd_names(found, labels):
    assert found(classes("{}/{}.jpg", labels)) == {"all": list(labels)}


@pytest.mark.parametrize(
    "names",
    [
        ("HAM_images_part_1", "HAM_images_part_2"),
        ("p01", "p02"),
        ("images 2019", "images 2020"),
        ("ulcer", "unsorted"),
    ],
)
def test_folders_unlike_classes_count_only_if_the_user_says_so(found, names):
    with pytest.raises(EdgeBayesError, match="do not look like classes"):
        found(classes("{}/{}.jpg", names))
    assert found({}, folder="classes=.") == {"all": list(names)}


FLAT = paired("images/{}.jpg", "masks/{}.png", "abc")


@pytest.mark.parametrize(
    "lists",
    [
        {"train.txt": "a\nb\n", "val.txt": "c"},
        {
            "splits/train_list.txt": "\ufeff./images/a.jpg masks/a.png\r\n\r\nb.jpg",
            "splits/val_list.txt": "c 1",
        },
        {"valid.txt": "# Held out\nC:\\d\\images\\c.JPG"},
        {"train.csv": "image\na\nb", "val.csv": "c.jpg"},
        {"meta.csv": "id,split\na,Training\nb,train\nc,dev"},
        {"meta.csv": "file_name;subset\na;train\nb;train\nc;validation"},
        {
            "ImageSets/Segmentation/train.txt": "a\nb",
            "ImageSets/Segmentation/val.txt": "c",
            "ImageSets/Main/val.txt": "a",
        },
    ],
)
def test_splits_given_by_lists_or_a_column(found, lists):
    assert found(FLAT | lists) == {"train": [10, 20], "val": [30]}


@pytest.mark.parametrize(
    "lists, message",
    [
        ({"train.txt": "a\nb\nc", "val.txt": "c"}, r"c\.jpg: is in train by .* but in val"),
        ({"train.txt": "a\nb\nd1", "val.txt": "c"}, "line 3: 'd1' is not a photo here"),
        ({"m.csv": "image,split\na,train\nb,\nc,val"}, r"b\.jpg: is in no split"),
        ({"val.txt": ""}, "lists no photo"),
        ({"m.csv": "image,split\na,0\nb,0\nc,1"}, "write train, val or test"),
        ({"m.csv": "image,is_valid\na,0\nb,0\nc,1"}, "'is_valid' may hold the split"),
        ({"m.csv": "patient,split\n1,train\n2,val"}, "no column that names the photos"),
        ({"splits.json": '{"train": ["a", "b"], "val": ["c"]}'}, "has 'train', but is not read"),
    ],
)
def test_splits_in_doubt_are_not_merged(found, lists, message):
    with pytest.raises(EdgeBayesError, match=message):
        found(FLAT | lists)


def test_a_list_takes_val_out_of_the_train_folder_but_cannot_overrule_a_val_folder(found):
    files = paired("train/images/{}.jpg", "train/masks/{}.png") | {"val.txt": "b"}
    assert found(files) == {"train": [10], "val": [20]}
    with pytest.raises(EdgeBayesError, match=r"b\.jpg: lies in train, but .*val\.txt"):
        found(paired("val/images/{}.jpg", "val/masks/{}.png", "c"))


def test_one_stray_photo_does_not_merge_splits(dataset, found):
    files = in_splits("images/{split}/{}.jpg", "masks/{split}/{}.png") | {
        "images/preview.jpg": None
    }
    assert found(files) == {"train": [10, 20], "val": [10]}
    assert [line.split("/")[-1] for line in dataset({}).unused] == ["preview.jpg"]
    with pytest.raises(EdgeBayesError, match=r"preview\.jpg: is in no split"):
        found({}, unannotated_healthy=True)


def test_test_photos_without_labels_are_not_used_or_taken_as_healthy(dataset):
    files = paired("train/images/{}.jpg", "train/masks/{}.png") | {"test/images/x.jpg": None}
    read = dataset(files, unannotated_healthy=True)
    assert (list(read.splits), read.unused) == (["train"], [str(read.root / "test/images/x.jpg")])


def test_the_user_names_the_splits(found):
    files = classes("2023/{}/{}.jpg") | {"2024/ulcer/5.jpg": None}
    expected = {"train": ["patch", "ulcer"], "test": ["ulcer"]}
    assert found(files, folder={"train": "2023", "test": "2024"}) == expected
    with pytest.raises(EdgeBayesError, match="holds no 2025, which --folder names"):
        found(files, folder="train=2025")


@pytest.mark.parametrize(
    "files, options",
    [
        (in_splits("{split}/images/{}.jpg", "{split}/masks/{}.png"), {}),
        (in_splits("img_dir/{split}/{}.jpg", "ann_dir/{split}/{}.png"), {}),
        (in_splits("{split}/{}.jpg", "drawn/{split}/{}.png"), {}),
        (in_splits("{split}_images/{}.jpg", "{split}_masks/{}.png"), {}),
        (
            in_splits("{split}/images/{}.jpg", "{split}/masks/{}.png")
            | {"info/p.csv": "image,patient\ntrain/a,1"},
            {},
        ),
        (paired("train/images/{}.jpg", "train/masks/{}.png") | {"val.txt": "b"}, {}),
        (FLAT | {"val.txt": "c"}, {}),
        (in_splits("{split}/{}.jpg", "{split}/{}.png", "xy"), {"folder": ["train=x", "val=y"]}),
    ],
)
def test_what_a_run_stores_leads_to_the_same_photos(dataset, files, options):
    first = dataset(files, **options)
    stored = DataOptions.from_run(json.loads(json.dumps(vars(first.options))))
    again = read_dataset(first.split("train").folder, first.task, stored)
    own, other = (
        [(e.name, e.photo, e.patient) for e in d.split("train").checked()] for d in (first, again)
    )
    assert own == other


def test_a_splits_folder_is_read_without_the_rest_of_the_folder_above(write):
    files = paired("val/images/{}.jpg", "val/masks/{}.png")
    files |= {"holiday/a.png": 80, "x.jpg": None, "other.csv": "image,patient\nq.jpg,1"}
    read = read_dataset(write(files) / "val")
    assert ([e.name for e in read.split("train").checked()], read.unused) == (["a", "b"], [])


def test_runs_that_read_splits_as_subfolders_get_their_names(write):
    data = write(in_splits("images/{split}/{}.jpg", "masks/{split}/{}.png"))
    examples = read_dataset(data, splits=False).split("train").checked()
    assert [example.name for example in examples] == ["train/a", "train/b", "val/a"]


def test_every_file_is_used_or_named(dataset):
    extra = {
        "README.md": "x",
        "boxes.csv": "image,x0\na,1",
        "first.txt": "a.jpg",
        "small/a.jpg": None,
    }
    extra |= {"sample_submission.csv": "image,patient\nc,9"}
    extra |= {"bboxes.json": '{"a": {"label": "polyp"}, "b": {}}', "costs.xlsx": b"PK"}
    extra |= {"out/.edgebayes-outputs": "", "out/a.mask.png": 80, "Thumbs.db": ""}
    read = dataset(FLAT | extra | {"info.csv": "image,age,patient\na,60,1\nb,50,2"})
    assert [example.patient for example in read.split("train").checked()] == ["1", "2", ""]
    assert sorted(line.removeprefix(f"{read.root}/") for line in read.unused) == [
        "README.md",
        "bboxes.json",
        "boxes.csv",
        "costs.xlsx",
        "first.txt",
        "info.csv: the columns age",
        "out/a.mask.png",
        "sample_submission.csv",
        "small/a.jpg",
    ]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("patients.xlsx", b"PK", "CSV UTF-8"),
        ("list.csv", "image,Subject\na.jpg,\xe9\nb.jpg,x".encode("latin-1"), "CSV UTF-8"),
        ("meta.jsonl", '{"file": "a.jpg", "patient": 1}\n{"file": "b.jpg"}', "has 'patient'"),
        ("p.csv", "a.jpg,P1\nb.jpg,P1", "has no header"),
        ("p.csv", "image,who\na,P1\nb,P1\nc,P2", "'who' may hold the patient"),
        ("p.csv", "patient,photo 1,photo 2\n1,a.jpg,b.jpg\n2,c.jpg,", "'photo 2' names photos too"),
        ("healthy/d.jpg", None, "outside the folder of photos"),
    ],
)
def test_what_is_unused_but_could_matter_stops_until_it_is_left_out(found, name, content, message):
    with pytest.raises(EdgeBayesError, match=f"{message}.*--unused"):
        found(FLAT | {name: content}, unannotated_healthy=True)
    assert found({}, unannotated_healthy=True, unused=name) == {"all": [10, 20, 30]}


def test_a_photo_with_an_unreadable_outline_is_not_healthy(found):
    with pytest.raises(EdgeBayesError, match=r"d\.nii\.gz may outline it"):
        found(FLAT | {"images/d.jpg": None, "masks/d.nii.gz": b"x"}, unannotated_healthy=True)


def test_label_studios_brush_pictures_are_named_as_such(found):
    with pytest.raises(EdgeBayesError, match=r"Label Studio's brush export.*export JSON"):
        found({"images/a.jpg": None, "task-1-annotation-1-by-1-tag-spot-0.png": 10})


def test_a_photo_on_black_is_no_mask(found, write):
    with Image.open(write({"p/0.png": None}) / "p/0.png") as noise:
        framed = Image.new("RGB", (40, 40))
        framed.paste(noise, (10, 10))
    assert found({"p/0.png": framed, "q/0.png": None}, folder="classes=.") == {"all": ["p", "q"]}
    assert found({"r/0.png": framed}, unused="q") == {"all": ["p", "r"]}


def test_a_folder_of_unlabelled_photos_is_no_class(found):
    assert found(classes("{}/{}.jpg") | {"Unlabelled/x.jpg": None}) == {"all": ["patch", "ulcer"]}


def test_labelled_photos_beside_the_main_folder_are_not_dropped(found):
    files = {"images/a.jpg": None, "images_2/b.jpg": None, "meta.csv": "image,dx\na,x\nb,y"}
    with pytest.raises(EdgeBayesError, match=r"'b' lies in .*images_2.*--folder photos="):
        found(files)
    assert found(files, folder="photos=images*") == {"all": ["x", "y"]}


def test_a_split_may_be_a_link_to_another(write, found):
    data = write(in_splits("{split}/images/{}.jpg", "{split}/masks/{}.png", ("train", "test")))
    (data / "val").symlink_to(data / "test")
    assert found({}) == {"train": [10, 20], "val": [10], "test": [10]}


def test_unlabelled_photos_come_with_their_patients_and_without_masks(write):
    files = {"extra/x.jpg": None, "extra/x_mask.png": 10, "extra/more/y.jpg": None}
    files |= {"extra/who.csv": "image,patient\ny,7", "groups.csv": "image,group\na,1\nx,1"}
    examples = read_unlabelled(write(FLAT | files) / "extra")
    assert [(e.name, e.patient, e.group) for e in examples] == [("more/y", "7", ""), ("x", "", "1")]


def test_photos_stated_as_unlabelled_need_no_label_and_are_never_healthy(found):
    files = FLAT | {"images/d.jpg": None}
    assert found(files, folder="unlabelled=images", unannotated_healthy=True) == {
        "all": [10, 20, 30]
    }


def test_a_folder_stated_as_unlabelled_is_no_class(found):
    files = classes("set/{}/{}.jpg") | {"more/x.jpg": None}
    assert found(files, folder="unlabelled=more") == {"all": ["patch", "ulcer"]}


def test_stating_a_folder_keeps_the_tables_above_a_split(write):
    files = paired("train/images/{}.jpg", "train/masks/{}.png") | {"groups.csv": "image,group\na,1"}
    read = read_dataset(write(files) / "train", options=DataOptions(folder=("masks=masks",)))
    assert [example.group for example in read.split().checked()] == ["1", ""]


def test_of_two_levels_of_folders_the_user_chooses_the_classes(found):
    files = classes("north/{}/{}.jpg") | classes("south/{}/{}.jpg")
    with pytest.raises(EdgeBayesError, match=r"hold the same subfolders \(patch, ulcer\)"):
        found(files)
    assert found(files, folder="classes=*") == {"all": ["patch", "ulcer"] * 2}
    assert found(files, folder="classes=.") == {"all": ["north"] * 2 + ["south"] * 2}


@pytest.mark.parametrize("photo, mask", [("{}.tif", "p{}.tif"), ("bus_{}-l.png", "cut_{}-l.png")])
def test_any_prefixes_pair_if_the_numbers_are_the_same(found, photo, mask):
    assert found(paired(f"first/{photo}", f"second/{mask}", "79")) == {"all": [10, 20]}
    with pytest.raises(EdgeBayesError, match="has no photo of its name"):
        found({f"second/{mask.format(8)}": 10})


def test_numbered_masks_of_one_lesion_are_two_opinions(found):
    with pytest.raises(EdgeBayesError, match=r"a_2\.png: outlines the same lesion as a_1\.png"):
        found({"images/a.jpg": None, "masks/a_1.png": 30, "masks/a_2.png": 40})
    assert found({}, folder="masks=*_1.png") == {"all": [30]}


def test_overlays_are_no_healthy_photos(found):
    files = paired("{}.jpg", "{}_mask.png") | {"overlays/a.jpg": None}
    assert found(files, unannotated_healthy=True) == {"all": [10, 20]}


def test_a_table_of_run_lengths_does_not_become_a_classifier_unasked(found):
    table = "id,class,segmentation\na,patch,\nb,ulcer,1 5 21 5"
    with pytest.raises(EdgeBayesError, match="holds outlines as run lengths"):
        found({"a.jpg": None, "b.jpg": None, "t.csv": table})
    assert found({}, "classification") == {"all": ["patch", "ulcer"]}


def test_label_studios_choices_are_read_from_its_csv_and_are_never_healthy(found):
    address = "/data/upload/1/0a1b2c3d-a_1.jpg"
    result = [{"type": "choices", "value": {"choices": ["ulcer"]}}]
    tasks = json.dumps([{"data": {"image": address}, "annotations": [{"result": result}]}])
    with pytest.raises(EdgeBayesError, match="labels whole photos"):
        found({"a 1.jpg": None, "p.json": tasks}, unannotated_healthy=True)
    table = f"annotation_id,choice,image\n1,ulcer,{address}"
    assert found({"p.csv": table}, unused="p.json") == {"all": ["ulcer"]}


def test_roboflows_unlabeled_is_no_class(found):
    files = {"a.jpg": None, "b.jpg": None, "_classes.csv": "filename,Unlabeled,x\na,0,1\nb,1,0"}
    with pytest.raises(EdgeBayesError, match=r"b\.jpg: has no label"):
        found(files)


@pytest.mark.parametrize("place", ["masks/{kind}/{}.png", "masks/{}_{kind}.png"])
def test_masks_that_are_named_after_two_classes_are_not_all_lesions(found, place):
    files = paired("images/{}.jpg", place, "a", kind="ulcer")
    with pytest.raises(EdgeBayesError, match="may outline another class"):
        found(files | paired("images/{}.jpg", place, "b", kind="tooth"))
    assert found({}, folder="masks=*ulcer*", unannotated_healthy=True) == {"all": [10, 0]}
    assert found({}, folder="masks=masks") == {"all": [10, 10]}
