import pytest

from toolgauge.models.embeddings import cosines


def test_no_pairs_need_no_model():
    assert cosines([]) == []


def test_cosines_follow_meaning_and_not_the_batch():
    pytest.importorskip("torch")
    near = ("A man is playing a guitar.", "Someone plays the guitar.")
    far = ("A man is playing a guitar.", "Interest rates fell in March.")
    same, close, distant, empty = cosines([(near[0], f" {near[0]}\n"), near, far, ("", "word " * 600)])
    assert same == pytest.approx(1)
    assert close > 0.6 > 0.2 > distant
    assert -1 < empty < 0.5
    assert cosines([near]) == pytest.approx([close], abs=1e-5)
