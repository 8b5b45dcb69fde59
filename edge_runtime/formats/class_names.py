"""The names of numbered classes, from the files that YOLO and Pascal VOC keep beside the data."""

from collections.abc import Sequence
from pathlib import Path

from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text
from edge_runtime.layout import child

LISTS = ("class_names.txt", "classes.txt", "labelmap.txt", "obj.names")


def read_class_names(folders: Sequence[Path]) -> dict[int, str]:
    for folder in folders:
        for path in sorted(folder.glob("[!.]*.y*ml")):
            if names := _from_yaml(path):
                return names
        if listing := child(folder, *LISTS):
            lines = [line for line in read_text(listing).splitlines() if not line.startswith("#")]
            return dict(enumerate(line.partition(":")[0].strip() for line in lines if line.strip()))
    return {}


def _from_yaml(path: Path) -> dict[int, str]:
    import yaml

    try:
        # This loader keeps every value as text: a class may be called "no".
        content = yaml.load(read_text(path), yaml.BaseLoader)
        names = content.get("names", []) if isinstance(content, dict) else []
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): name for number, name in pairs if isinstance(name, str)}
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise EdgeBayesError(f"{path}: its class names cannot be read as YAML") from error
