import pytest

from edge_runtime import EdgeBayesError
from edge_runtime.data.site_matrix import read_site_matrix

PHOTOS = dict.fromkeys(["images/01.jpg", "images/02.jpg", "images/03.jpg"])


@pytest.fixture
def labels(dataset):
    def read(text, name="Labels.CSV", **options):
        examples = dataset(PHOTOS | {name: text}, **options).split("train").checked()
        return [(each.label, each.site, each.patient) for each in examples]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "image,label,site,patient\n01.jpg,OLP,lip,007\n02.jpg,OLP,,7\n03.jpg,OLP,lip,\n",
        "\ufeffList;;;\r\n\r\n Patient;SITE;Label;Image\r\n007;lip ;OLP;C:\\x\\01.JPG\r\n;;;\r\n"
        "7;; olp;02\r\n;Lip;OLP;images/03.jpg\r\n007;lip;OLP;01.jpg",
    ],
)
def test_labels_as_spreadsheets_save_them(labels, text):
    assert labels(text) == [("OLP", "lip", "007"), ("OLP", "", "7"), ("OLP", "lip", "")]


def test_site_and_patient_may_be_absent(labels):
    assert labels("image\tlabel\n01\ta\n02\tb\n03\ta")[1] == ("b", "", "")


@pytest.mark.parametrize(
    "header",
    [
        "image,label,Lesion site,Patient ID,Patient age",
        "image_id,dx,localization,lesion_id,age",
        "FileName,Diagnosis,Location,PatientNo,sex",
        "id,class,anatom_site_general,subject_id,weight",
        "Bild,category,region,case_id,x",
    ],
)
def test_columns_are_read_under_their_usual_names_in_a_table_of_any_name(labels, header):
    rows = "\n01.jpg,a,lip,p,9\n02.jpg,b,lip,p,9\n03.jpg,a,gum,q,9"
    expected = [("a", "lip", "p"), ("b", "lip", "p"), ("a", "gum", "q")]
    assert labels(header + rows, "metadata.csv") == expected


@pytest.mark.parametrize(
    "column, role, row",
    [
        ("Study site", "site", ("b", "p", "")),
        ("patient_hash", "patient", ("b", "", "p")),
        ("chart no", "patient", ("b", "", "p")),
    ],
)
def test_a_column_in_doubt_stops_until_the_user_says_what_it_is(labels, column, role, row):
    text = f"image,label,{column}\n01,a,p\n02,b,p\n03,a,q"
    with pytest.raises(EdgeBayesError, match=f"{column!r} may hold the {role}"):
        labels(text)
    assert labels(text, column={role: column})[1] == row
    assert labels(text, unused=column)[1] == ("b", "", "")


def test_of_two_columns_of_labels_the_user_chooses(labels):
    text = "image,dx,target\n01,nevus,0\n02,wart,0\n03,melanoma,1"
    with pytest.raises(EdgeBayesError, match="'dx' and 'target'; choose one"):
        labels(text)
    assert [row[0] for row in labels(text, column="label=target")] == ["0", "0", "1"]
    with pytest.raises(EdgeBayesError, match="no table of photos has the column 'tagret'"):
        labels(text, column="label=tagret")


@pytest.mark.parametrize("blank", ["NA", "NaN", "n/a", "#N/A", "null", "<NA>", "-", "?", "#REF!"])
def test_missing_values_are_blank(labels, blank):
    text = f"image,label,site,patient\n01,None,{blank},{blank}\n02,b,lip,unknown\n03,"
    assert labels(text + f"b,lip,{blank}") == [("None", "", ""), ("b", "lip", ""), ("b", "lip", "")]
    with pytest.raises(EdgeBayesError, match=r"03\.jpg: has no label"):
        labels(text + blank)


@pytest.mark.parametrize(
    "rows, patients",
    [("1,7\n02,b,,7\n03,a,2,8", ["1", "1", "2"]), ("1,1\n02,b,1,2\n03,a,2,1", ["1", "1", "2"])],
)
def test_a_lesion_joins_photos_unless_each_patient_numbers_them_anew(labels, rows, patients):
    found = labels("image,label,patient,lesion_id\n01,a," + rows)
    assert [row[2] for row in found] == patients


def test_patients_are_read_for_segmentation_too(dataset):
    masks = {name.replace("images", "masks").replace("jpg", "png"): 10 for name in PHOTOS}
    read = dataset(PHOTOS | masks | {"meta/x.tsv": "photo\tSubject\n01\tA\n02\ta\n03\tB"})
    assert [each.patient for each in read.split("train").checked()] == ["a", "a", "b"]


def test_a_table_of_a_larger_set_is_read_only_if_it_covers_every_photo(labels):
    rows = "image,dx,patient\n01,a,1\n02,b,2\n99,a,3\n"
    assert len(labels(rows + "03,a,3", "all.csv")) == 3
    with pytest.raises(EdgeBayesError, match="line 4: '99' is not a photo here"):
        labels(rows, "all.csv")


def test_one_hot_labels(labels):
    text = "filename, Red patch, White patch, age\n01.jpg, 1, 0, 50\n02.jpg, 0.0, 1.0, 60\n03.jpg, "
    found = labels(text + "1, 0, 70", "_classes.csv")
    assert [row[0] for row in found] == ["Red patch", "White patch", "Red patch"]
    for marks in ("0, 0", "1, 1", "0.5, 0.5", "2, 0"):
        with pytest.raises(EdgeBayesError, match="line 4: exactly one label's column must be 1"):
            labels(text + marks, "_classes.csv")


@pytest.mark.parametrize(
    "table, message",
    [
        ("image,dx\n1,patch\n2,patch\n3,ulcer\n4,ulcer", "2.jpg: lies in ulcer/, but .* labels it"),
        ("image,dx\n1,x\n2,y\n3,x\n4,y", "otherwise than their folders"),
        ("image,finding\n1,x\n2,y\n3,x\n4,y", "finding may hold their label"),
    ],
)
def test_a_table_and_the_folders_must_agree(found, table, message):
    files = dict.fromkeys(["patch/1.jpg", "ulcer/2.jpg", "ulcer/3.jpg", "ulcer/4.jpg"])
    with pytest.raises(EdgeBayesError, match=message):
        found(files | {"meta.csv": table})
    assert found({}, folder="classes=.") == {"all": ["patch", "ulcer", "ulcer", "ulcer"]}


def test_two_tables_must_agree(found):
    tables = {"a.csv": "image,label\n01,x\n02,y\n03,y", "b.csv": "image,label\n03,x"}
    with pytest.raises(EdgeBayesError, match=r"b\.csv: line 2: '03' already has another label in"):
        found(PHOTOS | tables)


def test_all_faults_of_a_label_table_are_listed_at_once(labels):
    with pytest.raises(EdgeBayesError) as caught:
        labels("image,label\n01.jpg,a\n01.jpg,b\n2.jpg,a\n03.jpg,\n")
    for problem in (
        "line 3: '01.jpg' already has another label",
        "line 4: '2.jpg' is not a photo here",
        "02.jpg: has no label",
        "03.jpg: has no label",
    ):
        assert problem in str(caught.value)


@pytest.fixture
def groups(dataset):
    names = "train/{}/01", "train/{}/02", "train/{}/03", "val/{}/03"
    files = {name.format("images") + ".jpg": None for name in names}
    files |= {name.format("masks") + ".png": 10 for name in names}

    def read(content):
        examples = dataset(files | {"groups.csv": content}).split("train").checked()
        return [example.group for example in examples]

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
    assert groups(content) == ["007", "7", ""]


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
        (b"x,y\n01.jpg,a\n", "gives no photo a group"),
        (b"image,group\n01.jpg,\xe9\n", "CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(groups, content, message):
    with pytest.raises(EdgeBayesError, match=f"groups.csv: .*{message}"):
        groups(content)


@pytest.fixture
def matrix(tmp_path):
    def read(text):
        (tmp_path / "sites.csv").write_text(text, encoding="utf-8")
        return read_site_matrix(tmp_path / "sites.csv", ["a", "b"], ["lip", "soft palate"])

    return read


@pytest.mark.parametrize(
    "text",
    [
        "label,lip,soft palate\na,1,0\nb,1,1\n",
        "Matrix\n\n;Soft  Palate;LIP\nB;1,0;TRUE\nA;;1\nunseen;1;1\n",
        "lip,Notes,soft palate,label\n1,rare,0,a\n1,,1,b\n",
        ",type,lip,soft palate,\n,a,1,0,\n,b,1,1,\n",
    ],
)
def test_the_matrix_as_spreadsheets_save_it(matrix, text):
    assert matrix(text) == {"lip": ["a", "b"], "soft palate": ["b"]}


@pytest.mark.parametrize(
    "text, message",
    [
        ("label,lip,soft palate\na,1,? (3 seen)\nb,1,1", "line 2: a at soft palate is not filled"),
        ("label,lip,soft palate\na,1,0.5\nb,1,1", "line 2: a at soft palate is '0.5'"),
        ("label,lip,soft palate\na,,0\nb,1,1", "line 2: a at lip is not filled"),
        ("label,lip\na,1\nb,1", "no column for the site 'soft palate'"),
        ("label,lip,soft palate\na,1,1", "no row for the label 'b'"),
        ("label,lip,soft palate\na,1,1\nA,0,0\nb,1,1", "line 3: 'A' already has a row"),
        ("label,lip,soft palate\na,1,0\nb,1,0", "no label is plausible at soft palate"),
        ("site,a,b\nlip,1,1\nsoft palate,1,1", "no column for the site"),
    ],
)
def test_a_doubtful_matrix_is_refused(matrix, text, message):
    with pytest.raises(EdgeBayesError, match=f"sites.csv: .*{message}"):
        matrix(text)


def test_an_id_is_the_same_however_a_program_wrote_the_number(labels):
    rows = "image,label,patient\n01,a,12\n02,b,12.0\n03,a,"
    assert [row[2] for row in labels(rows + "\N{FULLWIDTH DIGIT ONE}2")] == ["12"] * 3
    with pytest.raises(EdgeBayesError, match=r"line 4: a spreadsheet has rounded the id 1\.2E\+11"):
        labels(rows + "1.2E+11")
