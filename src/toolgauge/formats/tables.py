"""Reads CSV as people and spreadsheets save it, and writes CSV whose cells are never formulas."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from toolgauge.core.errors import InputError
from toolgauge.formats.files import read_text
from toolgauge.formats.records import Row

MAX_TABLE_BYTES = 64 << 20
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30

# Leading apostrophes are matched too, so that reading back can tell ours from the text's own.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[+-]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Columns = Mapping[str, Sequence[str]]
"""For each column, the other names that it may go by."""


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows under the first line that names every `required` column.

    Cells are trimmed text under the names given here; other columns keep their own, in lower case with `_`.
    """
    text = read_text(path, MAX_TABLE_BYTES)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if "\0" in text:
        raise InputError(f"{path} is not a CSV file. Save the sheet as CSV.")
    names = {
        _fold(spelling): name
        for name, others in {**(optional or {}), **required}.items()
        for spelling in (name, *others)
    }
    delimiter, header_line, header = _find_header(text, names, set(required), path)
    rows = []
    for line, cells in _records(text, delimiter, path, after=header_line):
        if not any(cells) or _named(cells, names) == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has columns. "
                f"Put quotes around any cell that holds {delimiter!r}."
            )
        named = itertools.zip_longest(header, cells, fillvalue="")
        rows.append(Row(f"line {line}", {name: _unguarded(cell) for name, cell in named if name}))
    return rows


def read_number(cell: str, where: str) -> float:
    """A cell's number, with a decimal point or comma. `where` names the file and line for the error."""
    text = cell.strip().replace("−", "-")
    digits = text.removesuffix("%").rstrip()
    if _MAYBE_THOUSANDS.fullmatch(digits):
        point, whole = digits.replace(",", "."), digits.replace(",", "")
        raise InputError(f"{where}: {cell!r} could be {point} or {whole}. Write it as one of those.")
    if not _NUMBER.fullmatch(digits) or not math.isfinite(value := float(digits.replace(",", "."))):
        raise InputError(f"{where}: {cell[:40]!r} is not a number.")
    return value if digits == text else value / 100


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which text that a spreadsheet would run starts with an apostrophe. None is an empty cell."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    for row in itertools.chain([header], rows):
        writer.writerow([_guarded(cell) if isinstance(cell, str) else cell for cell in row])
    return stream.getvalue()


def _guarded(cell: str) -> str:
    # A terminal that shows the file would obey control characters, and spreadsheets refuse some.
    cell = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], cell.replace("\0", "\ufffd"))
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _fold(name: str) -> str:
    return re.sub(r"[\s_\-]+", "_", name.strip("\ufeff*:# ").casefold())


def _named(cells: list[str], names: dict[str, str]) -> list[str]:
    """A header's columns. Where one has its proper name, another that bears an alias of it stays apart."""
    folded = [_fold(cell) for cell in cells]
    present = set(folded)
    return [cell if names.get(cell, cell) in present else names[cell] for cell in folded]


def _find_header(
    text: str, names: dict[str, str], required: set[str], path: Path
) -> tuple[str, int, list[str]]:
    for number, line in enumerate(text.split("\n", _ROWS_ABOVE_HEADER)[:_ROWS_ABOVE_HEADER], 1):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = _named([cell.strip() for cell in cells], names)
            if required <= set(header):
                if twice := [name for name, times in Counter(header).items() if name and times > 1]:
                    raise InputError(f"{path}, line {number}: two columns are named {twice[0]!r}.")
                return delimiter, number, header
    wanted = ", ".join(sorted(required))
    raise InputError(f"{path}: no header in the first {_ROWS_ABOVE_HEADER} lines names the columns {wanted}.")


def _records(text: str, delimiter: str, path: Path, after: int) -> Iterator[tuple[int, list[str]]]:
    """Each record below line `after`, with the number of its first line."""
    lines = itertools.islice(io.StringIO(text), after, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = after + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = after + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quote is out of place, or a cell too long ({error})."
        ) from None
