"""The names of classes: the lists that tools keep beside the data, and misspellings."""

import itertools
import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from edge_runtime.data.tables import read_table
from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text
from edge_runtime.names import key

MASK_CLASS_LISTS = ("_classes.csv", "class_names.txt", "labelmap.txt")
YOLO_LISTS, YAML_ENDINGS = ("classes.txt", "obj.names"), (".yaml", ".yml")
MISSPELT_SIMILARITY = 0.8  # One wrong letter, or two swapped ones, in a word of five.
COLOUR = re.compile(r"(\d+), *(\d+), *(\d+)")
LABEL_MAP_LINE = re.compile(rf"[^:]+:({COLOUR.pattern})?(:.*)?")
NUMBERING = re.compile(r"(\d+|[-_ ]([a-z]|[ivx]+))$")


class MaskClass(NamedTuple):
    name: str
    number: int
    colour: int | None = None
    """The colour as 0xRRGGBB, for masks that have no palette."""


def read_mask_classes(lists: Sequence[Path]) -> list[MaskClass]:
    """Return the classes in the first of `lists`, which are named as in `MASK_CLASS_LISTS`.

    LabelMe, CVAT and Roboflow write these, and all of them count the background.
    """
    if not lists:
        return []
    if lists[0].suffix.lower() == ".csv":
        rows = (row for _, row in read_table(lists[0], ("class", "pixel value")))
        pairs = ((name, value.removesuffix(".0")) for name, value in rows)
        return [MaskClass(name, int(value)) for name, value in pairs if value.isdecimal()]
    lines = [line for line in _lines(lists[0]) if line != "__ignore__"]  # It is LabelMe's -1.
    # A line's place is its class's number, so a stray line would shift all that follow.
    stray = [line for line in lines if not LABEL_MAP_LINE.fullmatch(line)]
    if stray and any(map(COLOUR.search, lines)):
        raise EdgeBayesError(f"{lists[0]}: the line {stray[0]!r} is not NAME:R,G,B::")
    return [_mask_class(number, line) for number, line in enumerate(lines)]


def read_yolo_names(files: Iterable[Path]) -> dict[Path, dict[int, str]]:
    """Return the names of the classes in each of `files` that lists them. These must agree."""
    found = {}
    for path in files:
        if path.name.lower() in YOLO_LISTS:
            found[path] = dict(enumerate(_lines(path)))
        elif path.suffix.lower() in YAML_ENDINGS and (names := _from_yaml(path)):
            found[path] = names
    for (first, names), (second, others) in itertools.pairwise(found.items()):
        if any(key(names[number]) != key(others[number]) for number in names.keys() & others):
            raise EdgeBayesError(f"{second}: names other classes than {first.name}; keep one")
    return found


def is_misspelling(name: str, other: str) -> bool:
    """Return whether two keys of classes are probably spellings of one word."""
    first, second = NUMBERING.search(name), NUMBERING.search(other)
    if first and second and first[0] != second[0]:  # "Grade 1" is not "grade 2".
        return False
    short, long = sorted((re.sub(r"[\W_]", "", each) for each in (name, other)), key=len)
    extra = len(long) - len(short)
    if extra > 2 or (extra == 2 and long.endswith(short)):  # "Abnormal" is not "normal".
        return False
    return SequenceMatcher(None, short, long).ratio() >= MISSPELT_SIMILARITY


def misspelling_error(source: Path, name: str, lesion: str) -> EdgeBayesError:
    """Return the error for a class that was not chosen, but is spelt nearly as a chosen one."""
    return EdgeBayesError(
        f'{source}: the class "{name}" looks like a misspelling of "{lesion}"; correct it, or name '
        "it with another --lesion or with --ignore"
    )


def _lines(path: Path) -> list[str]:
    lines = map(str.strip, read_text(path).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _mask_class(number: int, line: str) -> MaskClass:
    name, _, rest = line.partition(":")
    rgb = COLOUR.match(rest)
    colour = rgb and sum(int(rgb[part]) << 8 * (3 - part) for part in (1, 2, 3))
    return MaskClass(name, number, colour)


def _from_yaml(path: Path) -> dict[int, str]:
    """Return the `names` of a data set's YAML file, or nothing for any other YAML file."""
    text = read_text(path)
    if "names" not in text:
        return {}
    try:
        import yaml
    except ImportError:
        raise EdgeBayesError(f"{path}: YAML needs an extra here; run: pip install pyyaml") from None
    try:
        # This loader keeps every value as text: a class may be called "no".
        content = next(yaml.load_all(text, yaml.BaseLoader), None)
        if not isinstance(content, dict):
            return {}
        if "kpt_shape" in content:  # Its lines of numbers would pass for polygons.
            raise EdgeBayesError(f"{path}: describes key points, and not outlines")
        names = content.get("names", {})
        if isinstance(names, str):
            raise TypeError(names)
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): name for number, name in pairs if isinstance(name, str)}
    except (yaml.YAMLError, RecursionError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: its class names cannot be read as YAML") from error
