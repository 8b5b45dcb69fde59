"""Choosing the lesion among the classes of drawn shapes, and deciding which photos are healthy."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge_runtime.data.formats.class_names import is_misspelling, misspelling_error
from edge_runtime.data.formats.documents import Entry
from edge_runtime.data.formats.orientation import draw_upright
from edge_runtime.data.formats.shapes import (
    BACKGROUND,
    DRAFT,
    EMPTY_DRAFT,
    UNNAMED,
    VOID,
    Coverage,
    Shape,
)
from edge_runtime.data.formats.truth import NOTHING, Annotation, GroundTruth, Size, listed
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import EdgeBayesError
from edge_runtime.names import key

ASPECT_TOLERANCE = 0.02
IF_HEALTHY = "if such photos are healthy, give --unannotated-healthy"


@dataclass(frozen=True)
class _Classes:
    """The keys of the classes that are lesion, and of those that are ignored."""

    lesions: set[str]
    ignore: set[str]

    def is_unused(self, shape: Shape) -> bool:
        return not shape.is_any(self.lesions | self.ignore | BACKGROUND | {EMPTY_DRAFT})


def annotate_drawings(
    paired: Mapping[Path, Entry],
    everywhere: Sequence[Entry],
    options: DataOptions,
    problems: list[str],
) -> dict[Path, Annotation]:
    """Return the annotation of each photo whose entry outlines a lesion or shows it to be healthy.

    `everywhere` holds the entries of all splits, so that they agree on the classes. A photo that is
    left out gets a line in `problems`, unless it is unannotated and the options call that healthy.
    """
    classes = _choose_classes(everywhere, options)
    anything_drawn = any(entry.drawing.shapes for entry in everywhere)
    if not anything_drawn and (tagged := [e for e in everywhere if e.drawing.tagged]):
        raise EdgeBayesError(
            f"{tagged[0].file}: labels whole photos, and outlines nothing; for a classifier, "
            "export CSV from Label Studio, or ImageNet from CVAT, in its place"
        )
    annotations: dict[Path, Annotation] = {}
    for photo, entry in paired.items():
        if fault := _fault(photo, entry, classes, options):
            problems.append(f"{photo}: {fault}")
        elif not (gap := _gap(entry, classes, anything_drawn)):
            annotations[photo] = partial(_draw, photo, entry, classes, options.drawn_on)
        elif not options.unannotated_healthy:
            problems.append(f"{photo}: {gap} ({IF_HEALTHY})")
    return annotations


def drawing_notes(everywhere: Sequence[Entry], options: DataOptions) -> list[str]:
    """Return what a user should know of the shapes: unused classes, boxes and accepted drafts."""
    notes = []
    with suppress(EdgeBayesError):  # `annotate_drawings` reports it.
        classes = _choose_classes(everywhere, options)
        shapes = (shape for entry in everywhere for shape in entry.drawing.shapes)
        unused = Counter(shape.names[0] for shape in shapes if classes.is_unused(shape))
        if unused:
            counts = listed(f"{name} ({count})" for name, count in unused.most_common())
            notes.append(f"shapes of these classes count as healthy tissue: {counts}")
        boxes = [
            entry.drawing.is_box(shape)
            for entry in everywhere
            for shape in entry.drawing.shapes
            if shape.is_any(classes.lesions)
        ]
        if any(boxes):
            notes.append(
                f"{sum(boxes)} of {len(boxes)} lesions are boxes (rectangles, upright or oriented) "
                "and not outlines; they are filled, so a model learns and is scored on boxes there"
            )
    if options.accept_drafts and (drafts := sum(entry.draft for entry in everywhere)):
        notes.append(f"{drafts} of {len(everywhere)} annotations are model-labelled drafts")
    return notes


def _choose_classes(entries: Sequence[Entry], options: DataOptions) -> _Classes:
    ignore = set(map(key, options.ignore)) - {NOTHING} if options.ignore else VOID
    lesions = set(map(key, options.lesion))
    # A shape may have several names, such as YOLO's number and name or VIA's attributes.
    kinds = {
        tuple(map(key, shape.names)): (shape, entry.file)
        for entry in entries
        if options.accept_drafts or not entry.drawing.predicted
        for shape in entry.drawing.shapes
        if not shape.is_any({DRAFT, EMPTY_DRAFT})
    }
    found = listed(sorted(" / ".join(shape.names) for shape, _ in kinds.values()))
    known = {name for keys in kinds for name in keys}
    if known and (unknown := (lesions | ignore - VOID) - known - {DRAFT}):
        missing = listed(sorted(unknown))
        raise EdgeBayesError(f"{entries[0].file}: the annotations hold no {missing}, only {found}")
    candidates = [keys for keys in kinds if (BACKGROUND | VOID | ignore).isdisjoint(keys)]
    if not lesions and len(candidates) > 1:
        raise EdgeBayesError(
            f"{entries[0].file}: the annotations hold several classes ({found}); "
            "name those that are lesion with --lesion"
        )
    lesions = lesions or {name for keys in candidates for name in keys}
    classes = _Classes(lesions | {DRAFT}, ignore)
    for shape, file in kinds.values():
        for name in shape.names if classes.is_unused(shape) else ():
            if meant := [lesion for lesion in sorted(lesions) if is_misspelling(key(name), lesion)]:
                raise misspelling_error(file, name, meant[0])
    return classes


def _fault(photo: Path, entry: Entry, classes: _Classes, options: DataOptions) -> str | None:
    """Return why the entry must not be used, whether or not it holds a lesion."""
    if entry.drawing.problem:
        return f"in {entry.file.name}, it {entry.drawing.problem}"
    if entry.draft and not options.accept_drafts:
        how = (
            "submit it in Label Studio"
            if entry.drawing.predicted
            else f'give each "{DRAFT}" shape its true class'
        )
        return (
            f"has a model-labelled draft in {entry.file.name} that nobody has checked; {how}, "
            "or give --accept-drafts"
        )
    if any(s.is_any({UNNAMED}) and classes.is_unused(s) for s in entry.drawing.shapes):
        return (
            f"in {entry.file.name}, {photo.name} has a shape without a class; "
            f'give it one, or name "{UNNAMED}" with --lesion or --ignore'
        )
    return None


def _gap(entry: Entry, classes: _Classes, anything_drawn: bool) -> str | None:
    """Return why the entry neither outlines a lesion nor shows its photo to be healthy."""
    drawing, file = entry.drawing, entry.file.name
    if any(shape.is_any(classes.lesions) for shape in drawing.shapes):
        return None
    if entry.draft:
        return f"has an empty draft in {file}, which does not show that it is healthy"
    if drawing.coverage is Coverage.LOSSY:
        return (
            f"has no outline in {file}, but Label Studio drops brush and ellipse regions from "
            f"{entry.format}; export JSON instead"
        )
    if drawing.shapes:
        return None
    if drawing.coverage is Coverage.LISTED:
        return f"has no outline in {file}, and the export also lists photos that nobody annotated"
    if not anything_drawn:
        return f"has no outline in {file}, and no photo has one in {entry.format}"
    return None


def _draw(
    photo: Path, entry: Entry, classes: _Classes, drawn_on: str | None, size: Size
) -> GroundTruth:
    drawing, source = entry.drawing, f"{entry.file}: {photo.name}"
    stated_size = drawing.size
    if drawing.relative and stated_size and _same_proportions(stated_size, size):
        stated_size = size  # Relative coordinates also fit a resized photo.
    return draw_upright(
        partial(drawing.render, source, classes.lesions, classes.ignore),
        photo,
        size,
        source=source,
        stated_size=stated_size,
        drawn_on="upright" if drawing.upright and not drawn_on else drawn_on,
    )


def _same_proportions(first: Size, second: Size) -> bool:
    """Return whether two sizes have the same aspect ratio, either way up."""
    ratios = (max(size) / min(size) for size in (first, second))
    return math.isclose(*ratios, rel_tol=ASPECT_TOLERANCE)
