import pytest
from PIL import Image

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import list_examples, task_of
from edge_runtime.data.site_matrix import read_site_matrix


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("01.jpg", "02.jpg", "03.jpg"):
        Image.new("L", (4, 4)).save(tmp_path / "images" / name)

    def read(text):
        (tmp_path / "Labels.CSV").write_text(text, encoding="utf-8")
        examples = list_examples(tmp_path, task_of(tmp_path))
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


def test_a_column_under_another_name_is_not_dropped(labels):
    rows = "\n01,a,p,9\n02,b,p,9\n03,a,q,9"
    assert labels("image,label,Patient ID,Patient age" + rows)[1] == ("b", "", "p")
    with pytest.raises(EdgeBayesError, match="line 1 has 'Lesion site', but no column site"):
        labels("image,label,patient,Lesion site" + rows)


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
