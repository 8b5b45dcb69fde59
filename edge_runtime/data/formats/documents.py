"""Reading the JSON, XML, CSV and text files of labelling tools. Their content tells the format."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from edge_runtime.data.formats.class_names import YOLO_LISTS, read_yolo_names
from edge_runtime.data.formats.readers import label_studio, supervisely, via, yolo
from edge_runtime.data.formats.readers.registry import FORMATS
from edge_runtime.data.formats.shapes import DRAFT, EMPTY_DRAFT, Coverage, Drawing
from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.files import read_bytes, read_text
from edge_runtime.image.io import SUFFIXES
from edge_runtime.names import key

ENDINGS = (".json", ".geojson", ".xml", ".csv")
DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)
# A file that cannot be parsed is a damaged annotation, and not a stray one, if it shows these.
TELLTALES = re.compile(
    rb'"(annotations|categories|images|shapes|regions|features|objects|fid_list|_via_\w+)"|<annotations'
)
RUN_LENGTHS = re.compile(
    rb"(?is)[^\n]*\b(encoded_?pixels|rle\w*|\w*_rle|segmentation|encoding|annotation|mask)\b"
    rb".{0,100000}?,\"?\d+ \d+ \d+ \d+"
)
YOLO_FOLDER, CVAT_YOLO_FOLDER = re.compile(r"(?i)labels?([-_ ].*)?"), re.compile(r"obj_\w+_data")
YOLO_DEPTH = 4  # How far below its folder of labels a label file may lie.
YOLO_LINE = re.compile(r"\s*\d\S*[ \t]+[\d.]")


class Entry(NamedTuple):
    """What one file says of one photo."""

    format: str
    file: Path
    drawing: Drawing

    @property
    def per_photo(self) -> bool:
        """Whether the file describes only this photo, and is named after it."""
        return FORMATS[self.format].per_photo

    @property
    def draft(self) -> bool:
        """Whether a model drew some of it, and nobody has checked that."""
        marked = (shape.is_any({DRAFT, EMPTY_DRAFT}) for shape in self.drawing.shapes)
        return self.drawing.predicted or any(marked)


@dataclass
class Documents:
    """What the annotation files of a data set hold."""

    entries: list[Entry] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)
    """The annotation files, and the lists of classes that belong to them."""
    problems: dict[Path, str] = field(default_factory=dict)
    """The message for each annotation file that cannot be read."""


def read_documents(files: Sequence[Path], photo_stems: Set[str]) -> Documents:
    """Return what the annotation files among `files` hold. Other files are passed over.

    `photo_stems` holds the key of each photo's name without its ending.
    """
    documents, lossy_folders = Documents(), set()
    for path in (path for path in files if path.suffix.lower() in ENDINGS):
        with _reporting(path, documents):
            content = _parse(path, photo_stems)
            if _add(path, content, documents):
                continue
            if supervisely.is_project_file(content):
                documents.used.add(path)
            elif label_studio.wrote(content):  # This is the notes.json of its YOLO export.
                documents.used.add(path)
                lossy_folders.add(path.parent)
    for folder, paths in _yolo_files(files, photo_stems).items():
        _add_yolo(folder, paths, files, lossy_folders, documents)
    documents.entries = _without_stale_drafts(
        _as_on_disk(documents.entries, photo_stems), photo_stems
    )
    return documents


@contextmanager
def _reporting(path: Path, documents: Documents) -> Iterator[None]:
    try:
        yield
    except EdgeBayesError as error:
        documents.problems[path] = str(error)
    except OSError as error:
        documents.problems[path] = f"{path}: {cause_of(error)}"


@contextmanager
def _naming_damage(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause_of(error)
        if kind == "YOLO":
            raise EdgeBayesError(f"{path}: {cause}") from error
        raise EdgeBayesError(f"{path}: cannot be read as {kind} ({cause})") from error


def _parse(path: Path, photo_stems: Set[str]) -> Any:
    """Return the content of `path`, or None if it is plainly no annotation file."""
    content, kind = read_bytes(path), path.suffix[1:].upper()
    if kind == "CSV":
        if b"annotation_id" in content and b"original_width" in content:
            raise EdgeBayesError(f"{path}: is Label Studio's CSV export; export JSON instead")
        if RUN_LENGTHS.match(content):
            raise EdgeBayesError(
                f"{path}: holds outlines as run lengths, but no table says whether those run along "
                "rows or columns; save them as mask images, or give --task classification"
            )
        with _naming_damage(path, "VIA"):
            return via.from_csv(path) if via.COLUMNS[1].encode() in content.lower() else None
    try:
        with _naming_damage(path, kind):
            parsed = (
                ElementTree.fromstring(content) if kind == "XML" else json.loads(read_text(path))
            )
    except EdgeBayesError:
        # Dropping the zero bytes shows the telltales of a file that was saved as UTF-16.
        if TELLTALES.search(content.replace(b"\0", b"")) or _stem(path.stem) in photo_stems:
            raise
        return None
    if kind == "GEOJSON" and not FORMATS["GeoJSON"].recognizes(parsed):
        # QuPath may write a bare list of features, even an empty one, or a bare geometry.
        return {"type": "FeatureCollection", "features": parsed}
    return parsed


def _add(path: Path, content: Any, documents: Documents) -> bool:
    """Add the entries of a parsed file, and return whether it is in a known format."""
    for name, format in FORMATS.items():
        if format.recognizes(content):
            with _naming_damage(path, name):
                documents.entries += [
                    Entry(name, path, replace(each, photo=each.photo.strip() or path.stem))
                    for each in format.read(content)
                ]
            documents.used.add(path)
            return True
    return False


def _yolo_files(files: Sequence[Path], photo_stems: Set[str]) -> dict[Path, list[Path]]:
    """Return YOLO's label files by folder. Notes and lists of names are text files too."""
    by_folder = defaultdict(list)
    for path in files:
        if path.suffix.lower() == ".txt" and path.name.lower() not in YOLO_LISTS:
            by_folder[path.parent].append(path)
    found = {}
    for folder, paths in by_folder.items():
        named = {path for path in paths if _stem(path.stem) in photo_stems}
        names = folder.parts[-YOLO_DEPTH:]
        if any(YOLO_FOLDER.fullmatch(n) or CVAT_YOLO_FOLDER.fullmatch(n) for n in names):
            found[folder] = [path for path in paths if path in named or _starts_as_yolo(path)]
        elif any(map(_holds_yolo_shapes, named)):
            found[folder] = sorted(named)
    return {folder: paths for folder, paths in found.items() if paths}


def _starts_as_yolo(path: Path) -> bool:
    with suppress(EdgeBayesError, OSError):
        return bool(YOLO_LINE.match(read_text(path)))
    return False


def _holds_yolo_shapes(path: Path) -> bool:
    with suppress(EdgeBayesError, OSError, ValueError):
        return bool(next(yolo.read(yolo.Labels(read_text(path), {}))).shapes)
    return False


def _add_yolo(
    folder: Path,
    paths: Sequence[Path],
    files: Sequence[Path],
    lossy_folders: Set[Path],
    documents: Documents,
) -> None:
    """Add the label files of one folder, with the class names that lie in it or above it."""
    above = {folder, *folder.parents}
    coverage = Coverage.REVIEWED
    if above & lossy_folders:
        coverage = Coverage.LOSSY
    elif any(map(CVAT_YOLO_FOLDER.fullmatch, folder.parts[-YOLO_DEPTH:])):
        coverage = Coverage.LISTED  # CVAT writes a file for every frame.
    with _reporting(paths[0], documents):
        lists = read_yolo_names(path for path in files if path.parent in above)
        documents.used.update(lists)
        names = {number: name for each in lists.values() for number, name in each.items()}
        for path in paths:
            with _reporting(path, documents):
                _add(path, yolo.Labels(read_text(path), names, coverage), documents)


def _stem(name: str) -> str:
    """Return the key of a photo's name without its folders and ending."""
    written = PureWindowsPath(name)
    return key(written.stem if written.suffix.lower() in SUFFIXES else written.name)


def _as_on_disk(entries: Sequence[Entry], photo_stems: Set[str]) -> list[Entry]:
    """Return `entries`, with the photos' own names where Label Studio renamed them on upload."""
    uploads = label_studio.Uploads(photo_stems)

    def renamed(entry: Entry) -> Entry:
        stem = _stem(entry.drawing.photo)
        if (original := uploads.original(stem)) == stem:
            return entry
        ending = PureWindowsPath(entry.drawing.photo).suffix.lower()
        photo = original + ending if ending in SUFFIXES else original
        return entry._replace(drawing=replace(entry.drawing, photo=photo))

    return list(map(renamed, entries))


def _without_stale_drafts(entries: Sequence[Entry], photo_stems: Set[str]) -> list[Entry]:
    """Return `entries` without the drafts whose photo is gone, or that an export replaces."""
    by_photo = defaultdict(list)
    for entry in entries:
        by_photo[_stem(entry.drawing.photo)].append(entry)

    def is_stale(draft: Entry) -> bool:
        if photo_stems.isdisjoint(map(_stem, (draft.drawing.photo, draft.file.stem))):
            return True
        home = draft.file.parent
        home = home.parent if home.name.lower() in ("annotations", "images") else home
        # Label Studio's tasks repeat the drafts of the COCO file beside them, which are kept.
        return any(
            other.file.is_relative_to(home)
            and (not other.draft or (draft.drawing.predicted and not other.drawing.predicted))
            for other in by_photo[_stem(draft.drawing.photo)]
            if other.file != draft.file
        )

    return [entry for entry in entries if not (entry.draft and is_stale(entry))]
