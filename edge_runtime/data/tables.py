"""CSV tables: reading them as spreadsheets save them, and writing them for spreadsheets."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text, write_text
from edge_runtime.names import key

DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Rows = list[tuple[int, list[str]]]
"""Each row's line number and cells. Cells stay text."""


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Rows:
    """The `columns` of each row below the header, then the `optional` ones, blank if absent."""
    wanted = f"the columns {', '.join(columns)}"
    (top, header), *rows = read_rows(path, lambda keys: set(columns) <= set(keys), wanted)
    keys, names = list(map(key, header)), [*columns, *optional]
    for name in (name for name in optional if name not in keys):
        keys = [name if re.fullmatch(f"{name}[-_ ]?id", each) else each for each in keys]
        alike = [text for text in header if name in re.findall("[a-z]+", key(text))]
        if alike and name not in keys:
            raise EdgeBayesError(
                f"{path}: line {top} has {alike[0]!r}, but no column {name}; "
                "rename it, or add a blank column of that name"
            )
    for name in names:
        if keys.count(name) > 1:
            raise EdgeBayesError(f"{path}: line {top} has two columns named {name}")
    table = []
    for line, cells in rows:
        chosen = [cells[keys.index(name)] if name in keys else "" for name in names]
        if any("\n" in cell for cell in chosen):
            raise EdgeBayesError(f"{path}: a quote before line {line} is not closed")
        if any(chosen):
            table.append((line, chosen))
    return table


def read_rows(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Rows:
    """The first row whose keys pass `is_header`, then all that are filled below it, as long."""
    text = read_text(path)
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, list(map(_text, row))) for row in reader]
        except csv.Error as error:
            raise EdgeBayesError(f"{path}: line {reader.line_num}: {error}") from error
        for place, (_, cells) in enumerate(rows):
            if is_header(list(map(key, cells))):
                _require_closed_quotes(path, text, delimiter, rows)
                return [rows[place], *_below(path, cells, rows[place + 1 :])]
    raise EdgeBayesError(f"{path}: expected a header row with {wanted}")


def write_table(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    write_text(path, "\N{ZERO WIDTH NO-BREAK SPACE}" + text.getvalue())  # Excel then reads UTF-8.


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """For each key, its commonest spelling."""
    counts = Counter(" ".join(text.split()) for text in texts)
    return {key(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else round(value, 6)
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _text(cell: str) -> str:
    guarded = cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS)
    return cell[guarded:].strip()


def _require_closed_quotes(path: Path, text: str, delimiter: str, rows: Rows) -> None:
    """An open quote swallows all that follows it, here a line more."""
    longer = csv.reader(io.StringIO(text + "\n\n."), delimiter=delimiter, skipinitialspace=True)
    if len(list(longer)) == len(rows):
        line = rows[-2][0] + 1 if len(rows) > 1 else 1
        raise EdgeBayesError(f"{path}: a quote in line {line} is not closed")


def _below(path: Path, header: list[str], rows: Rows) -> Rows:
    filled, keys = [], list(map(key, header))
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise EdgeBayesError(f"{path}: line {line} has more cells than the header")
        cells = (cells + [""] * len(header))[: len(header)]
        if any(cells) and list(map(key, cells)) != keys:  # Joined tables repeat their header.
            filled.append((line, cells))
    return filled
