"""Reads people's scores for models, to check the metrics against."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from toolgauge.core.errors import InputError
from toolgauge.formats.records import Row, read_json, read_rows
from toolgauge.formats.tables import read_number, read_table

_COLUMNS = {"model": ("model_name", "name", "system"), "score": ("human", "human_score", "rating", "mean")}


def read_human_scores(path: Path) -> dict[str, float]:
    """The mean score of each model, from rows with `model` and `score`, or from a JSON object by model."""
    scores = defaultdict(list)
    for row in _rows(path):
        where = f"{path}, {row.place}"
        model, score = (row.fields.get(name) for name in _COLUMNS)
        if row.problem or model in (None, "") or score in (None, ""):
            raise InputError(f"{where}: {row.problem or 'a model and a score are both needed'}.")
        scores[str(model).strip()].append(read_number(str(score), where))
    if not scores:
        raise InputError(f"{path} holds no scores.")
    return {model: fmean(values) for model, values in scores.items()}


def _rows(path: Path) -> Iterator[Row]:
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if ".json" in suffixes and isinstance(document := read_json(path), dict):
        return (
            Row(f"entry {model!r}", {"model": model, "score": score}) for model, score in document.items()
        )
    if suffixes & {".json", ".jsonl"}:
        return read_rows(path)
    return iter(read_table(path, _COLUMNS))
