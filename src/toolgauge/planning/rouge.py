"""ROUGE F-measures, equal to those of the `rouge-score` package without stemming."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import LCSseq

_WORD = re.compile(r"[a-z0-9]+")


def rouge(gold: str, predicted: str) -> dict[str, tuple[float, float]]:
    """Each measure as a count. One is absent if the gold is too short to have it, or is not in Latin letters."""
    wanted, given = _WORD.findall(gold.lower()), _WORD.findall(predicted.lower())
    if not wanted:
        return {}
    words = len(wanted) + len(given)
    counts = {
        "rouge1": (2 * _overlap(wanted, given) / words, 1.0),
        "rougeL": (2 * LCSseq.similarity(*_numbered(wanted, given)) / words, 1.0),
    }
    if len(wanted) > 1:
        ours, theirs = list(pairwise(wanted)), list(pairwise(given))
        counts["rouge2"] = (2 * _overlap(ours, theirs) / (len(ours) + len(theirs)), 1.0)
    return counts


def _overlap(wanted: Sequence[object], given: Sequence[object]) -> int:
    ours, theirs = Counter(wanted), Counter(given)
    shared = ours.keys() & theirs.keys()
    return sum(map(min, map(ours.__getitem__, shared), map(theirs.__getitem__, shared)))


def _numbered(wanted: list[str], given: list[str]) -> tuple[list[int], list[int | None]]:
    """Small integers are compared exactly, and faster than words, which rapidfuzz would hash."""
    number = {word: index for index, word in enumerate(wanted)}
    return list(map(number.__getitem__, wanted)), [number[word] for word in given if word in number]
