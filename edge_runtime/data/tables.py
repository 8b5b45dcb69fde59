"""CSV tables: reading them as spreadsheets save them, and writing them for spreadsheets."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text, write_text
from edge_runtime.names import key

DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MOST_TITLE_ROWS = 50
FLAG_WORDS = {"yes": True, "true": True, "no": False, "false": False}

Rows = list[tuple[int, list[str]]]
"""Each row's line number and cells. Cells stay text."""


class NoHeaderError(EdgeBayesError):
    """No row of a file is the header that was sought."""


def read_table(path: Path, columns: Sequence[str]) -> Rows:
    """Return the cells of `columns` for each row below the header."""
    wanted = f"the columns {', '.join(columns)}"
    (top, header), *rows = read_rows(path, [lambda keys: set(columns) <= set(keys)], wanted)
    keys = list(map(key, header))
    for name in columns:
        if keys.count(name) > 1:
            raise EdgeBayesError(f"{path}: line {top} has two columns named {name}")
    table = [(line, [cells[keys.index(name)] for name in columns]) for line, cells in rows]
    for line, cells in table:
        if any("\n" in cell for cell in cells):
            raise EdgeBayesError(f"{path}: a quote in line {line} is not closed")
    return [(line, cells) for line, cells in table if any(cells)]


def read_rows(path: Path, tests: Sequence[Callable[[list[str]], bool]], wanted: str) -> Rows:
    """Return the header and all filled rows below it, each as long as the header.

    Each of `tests` takes the keys of a row's cells. The header is the first row that passes the
    first test that any row passes. `wanted` describes the header for the error if none does.
    """
    text = read_text(path)
    tops = {delimiter: _parse(path, text, delimiter, title=True) for delimiter in DELIMITERS}
    for is_header in tests:
        for delimiter, top in tops.items():
            for line, header in top:
                if is_header(list(map(key, header))):
                    rows = _parse(path, text, delimiter, below=line)
                    return [(line, header), *_filled(path, header, rows)]
    raise NoHeaderError(f"{path}: expected a header row with {wanted}")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the number and text of each line of a list, without blank lines and comments."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(number, line) for number, line in lines if line.strip(DELIMITERS) and line[0] != "#"]


def write_table(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """Write `rows` as CSV that a spreadsheet opens as text, and never as formulas."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    write_text(path, "\N{ZERO WIDTH NO-BREAK SPACE}" + text.getvalue())  # Excel then reads UTF-8.


def as_flag(cell: str) -> bool | None:
    """Return whether a cell says 1 or 0, however that is written, or None if it says neither."""
    try:
        return {1.0: True, 0.0: False}.get(float(cell.replace(",", ".")))
    except ValueError:
        return FLAG_WORDS.get(key(cell))


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Return the commonest spelling of each key among `texts`."""
    counts = Counter(" ".join(text.split()) for text in texts)
    return {key(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}


def _parse(path: Path, text: str, delimiter: str, *, title: bool = False, below: int = 0) -> Rows:
    """Return the rows after the line `below`, or with `title` those among which the header is."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: Rows = []
    while not title or reader.line_num < MOST_TITLE_ROWS:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            break
        except csv.Error as error:
            if title or line <= below:  # A title, or a wrong delimiter, need not be valid CSV.
                continue
            raise EdgeBayesError(
                f"{path}: a quote in line {line} is not closed, or text follows it ({error})"
            ) from error
        if line > below:
            rows.append((line, list(map(_text, cells))))
    return rows


def _filled(path: Path, header: list[str], rows: Rows) -> Rows:
    filled, keys = [], list(map(key, header))
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise EdgeBayesError(f"{path}: line {line} has more cells than the header")
        cells = (cells + [""] * len(header))[: len(header)]
        # Tables that were joined repeat their header.
        if any(cells) and not all(key(a) == b for a, b in zip(cells, keys, strict=True)):
            filled.append((line, cells))
    return filled


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else round(value, 6)
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _text(cell: str) -> str:
    if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS):
        cell = cell[1:]
    return cell.strip()
