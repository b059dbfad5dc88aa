import pytest

from toolgauge.core.errors import InputError
from toolgauge.formats.human_scores import read_human_scores


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "model,score\na,4.5\nb,0\n"),
        ("a.csv", "Ratings\n\nRater;Model name;Rating\nx;a;4\ny;a;5,0\nx;b;0\n"),
        ("a.json", '{"a": 4.5, "b": 0}'),
        ("a.json", '[{"model": "a", "score": 4.5}, {"Model": "b", "score": "0"}]'),
        ("a.jsonl", '{"model": "a", "score": 4.5}\n{"model": "b", "score": 0}\n'),
    ],
)
def test_scores_are_read_and_averaged(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_human_scores(tmp_path / name) == {"a": 4.5, "b": 0}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "model,score\na,good\n", "line 2: 'good' is not a number"),
        ("a.csv", "model,score\na,\n", "line 2: a model and a score"),
        ("a.csv", "model,score\n", "holds no scores"),
        ("a.json", '{"a": NaN}', "not a number"),
    ],
)
def test_bad_scores_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_human_scores(tmp_path / name)
