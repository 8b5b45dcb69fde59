"""Reading SITES.csv, which says which labels are plausible at which anatomical site."""

import re
from collections.abc import Sequence
from pathlib import Path

from edge_runtime.data.tables import as_flag, read_rows
from edge_runtime.errors import refuse
from edge_runtime.names import key

NOTES = re.compile("(note|remark|comment|source|reference)s?")  # Columns that are no site.
UNFILLED = "?"  # Starts each cell of the template.


def read_site_matrix(
    path: Path, labels: Sequence[str], sites: Sequence[str]
) -> dict[str, list[str]]:
    """Return, for each site in the file, those of `labels` that are plausible there.

    The file must cover the data's `labels` and `sites`, and may hold more.
    """
    spelled = {key(site): site for site in sites}

    def is_header(keys: list[str]) -> bool:
        filled = list(filter(None, keys))
        return (len(filled) > 1 and filled[0] == "label") or not spelled.keys().isdisjoint(keys)

    (top, header), *rows = read_rows(path, [is_header], "label, then a column for each site")
    # A spreadsheet's table need not start in its first column.
    filled = (i for i in range(len(header)) if any(cells[i] for _, cells in rows))
    first = next((i for i, name in enumerate(header) if key(name) == "label"), next(filled, 0))
    columns = {
        i: " ".join(name.split())
        for i, name in enumerate(header)
        if name and i != first and not NOTES.fullmatch(key(name))
    }
    # Among written zeros, an empty cell may have been forgotten.
    zeros = any(as_flag(cells[i]) is False for _, cells in rows for i in columns)
    keys = list(map(key, columns.values()))
    problems = [
        f"{path}: line {top} has two columns named {k}"
        for k in dict.fromkeys(keys)
        if keys.count(k) > 1
    ]
    problems += [
        f"{path}: has no column for the site {spelled[k]!r}" for k in spelled if k not in keys
    ]
    by_label: dict[str, list[str]] = {}
    for line, cells in rows:
        if by_label.setdefault(key(cells[first]), cells) is not cells:
            problems.append(f"{path}: line {line}: {cells[first]!r} already has a row")
        problems += [
            f"{path}: line {line}: {cells[first]} at {site} "
            + ("is not filled in" if cells[i][:1] in UNFILLED else f"is {cells[i]!r}")
            + "; write 1 for plausible or 0"
            for i, site in columns.items()
            if (cells[i] or zeros) and as_flag(cells[i]) is None
        ]
    problems += [
        f"{path}: has no row for the label {name!r}" for name in labels if key(name) not in by_label
    ]
    refuse(problems)
    plausible = {
        spelled.get(key(site), site): [name for name in labels if as_flag(by_label[key(name)][i])]
        for i, site in columns.items()
    }
    refuse([f"{path}: no label is plausible at {site}" for site in sites if not plausible[site]])
    # Where none of this model's labels can occur, it has nothing to say.
    return {site: plausible[site] for site in sorted(plausible) if plausible[site]}
