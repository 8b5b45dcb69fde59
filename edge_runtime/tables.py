"""Reading a CSV table as spreadsheets save it."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from edge_runtime.errors import EdgeBayesError

DELIMITERS = ",;\t|"


def read_table(path: Path, columns: Sequence[str]) -> list[tuple[int, list[str]]]:
    """The line number and the `columns` of each row below the header. Cells stay text."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in DELIMITERS:
            rows = _rows_below_header(path, text, delimiter, columns)
            if rows is not None:
                return rows
    except UnicodeDecodeError as error:
        raise EdgeBayesError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error
    except csv.Error as error:
        raise EdgeBayesError(f"{path}: {error}") from error
    raise EdgeBayesError(f"{path}: expected a header row with the columns {', '.join(columns)}")


def _rows_below_header(
    path: Path, text: str, delimiter: str, columns: Sequence[str]
) -> list[tuple[int, list[str]]] | None:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    headers = ([cell.strip().casefold() for cell in row] for row in reader)
    header = next((cells for cells in headers if set(columns) <= set(cells)), None)
    if header is None:
        return None
    for column in columns:
        if header.count(column) > 1:
            raise EdgeBayesError(f"{path}: line {reader.line_num} has two columns named {column}")
    rows = []
    for row in reader:
        cells = [cell.strip() for cell in row] + [""] * len(header)
        if any(cells[len(header) :]):
            raise EdgeBayesError(f"{path}: line {reader.line_num} has more cells than the header")
        chosen = [cells[header.index(column)] for column in columns]
        if any("\n" in cell for cell in chosen):
            raise EdgeBayesError(f"{path}: a quote before line {reader.line_num} is not closed")
        if any(chosen) and [cell.casefold() for cell in chosen] != list(columns):
            rows.append((reader.line_num, chosen))
    return rows
