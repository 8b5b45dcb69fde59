"""The paths that the functions take."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).absolute()
