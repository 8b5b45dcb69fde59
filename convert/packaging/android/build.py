"""A Gradle project: a Java library that holds standalone models, and a sample app."""

import json
import shutil
from collections.abc import Sequence
from math import prod
from pathlib import Path

from convert.packaging.standalone.build import Standalone

PROJECT = Path(__file__).with_name("project")
ASSETS = "edgebayes/src/main/assets/edgebayes"


def write_folder(folder: Path, models: Sequence[Standalone]) -> None:
    """Write the project and the models into the empty `folder`."""
    shutil.copytree(PROJECT, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (folder / ASSETS).mkdir(parents=True)
    for model in models:
        path = folder / ASSETS / model.file_name
        path.write_bytes(model.content)
        path.with_suffix(".properties").write_text(_properties(model))


def _properties(model: Standalone) -> str:
    """Return the manifest as Java's properties, which need no library and share JSON's escapes."""
    outputs = {f"output.{name}": prod(shape) for name, shape in model.manifest["outputs"].items()}
    lines = []
    for name, value in (model.manifest | outputs).items():
        if name != "outputs" and value is not None:
            text = "\n".join(value) if isinstance(value, list) else str(value)
            lines.append(f"{name}={json.dumps(text)[1:-1]}\n")
    return "".join(lines)
