import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolgauge.core.errors import InputError
from toolgauge.formats.tables import csv_text, read_number, read_table

COLUMNS = {"model": ("system",), "score": ()}


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, COLUMNS)


@pytest.mark.parametrize(
    "content",
    [
        "model,score\nZoë,3.5\nb,4\n",
        "\ufeffModel;SCORE\r\nZoë;3,5\r\nb;4\r\n;\r\n",
        "model\tscore\nZoë\t3.5\nb\t4".encode("utf-16"),
        "model;score\nZoë;3,5\nb;4".encode("cp1252"),
        'Ratings, "spring\n\n System , Score ,\nZoë, "3,5",\n\nb,4,\n',
        "sep=;\nscore;model\n3,5;Zoë\nscore;model\n4;b\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    rows = read(tmp_path, content)
    assert [(row.fields["model"], read_number(row.fields["score"], "")) for row in rows] == [
        ("Zoë", 3.5),
        ("b", 4),
    ]


def test_rows_know_their_first_line(tmp_path):
    rows = read(tmp_path, 'title\nmodel,score\n"two\nlines",1\n\nb\n')
    assert [(row.place, row.fields["score"]) for row in rows] == [("line 3", "1"), ("line 6", "")]


def test_an_alias_gives_way_to_the_proper_name(tmp_path):
    assert read(tmp_path, "system,model,score\nx,a,1\n")[0].fields == {
        "system": "x",
        "model": "a",
        "score": "1",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "names the columns model, score"),
        ("model,score\na,3,5\n", "line 2: more cells"),
        ('model,score\na,1\n"b,2\nc,3\n', "line 3: a quote"),
        ("model,score,Score\na,1,2\n", "two columns are named 'score'"),
        (b"PK\x03\x04abc", "Save the sheet as CSV"),
    ],
)
def test_broken_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(("cell", "value"), [("0,125", 0.125), ("−2", -2), ("85 %", 0.85), ("1E-2", 0.01)])
def test_numbers(cell, value):
    assert read_number(cell, "here") == value


@pytest.mark.parametrize("cell", ["1,234", "nan", "inf", "1e999", "", "good", "1_0"])
def test_doubtful_numbers_are_refused(cell):
    with pytest.raises(InputError, match="here"):
        read_number(cell, "here")


def test_formulas_stay_text_and_numbers_stay_numbers():
    text = csv_text(["=h"], [["=1+1", " @SUM(A1)", "+x", "-x", "\tx", -0.5, None, "a=b"]])
    assert list(csv.reader(io.StringIO(text))) == [
        ["'=h"],
        ["'=1+1", "' @SUM(A1)", "'+x", "'-x", "'\tx", "-0.5", "", "a=b"],
    ]


@given(st.text("'=+-@a,;\"\n ", min_size=1).filter(lambda text: text == text.strip()))
def test_what_is_written_is_read_back(tmp_path_factory, text):
    rows = read(tmp_path_factory.mktemp("csv"), csv_text(["model", "score"], [[text, 1]]))
    assert rows[0].fields["model"] == text
