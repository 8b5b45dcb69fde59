"""Choosing the lesion among the classes of mask images."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from edge_runtime.data.formats.class_names import (
    MaskClass,
    is_misspelling,
    misspelling_error,
    read_mask_classes,
)
from edge_runtime.data.formats.mask_image import ADVICE, BRIGHT, LOSSY, colour_codes, only_class
from edge_runtime.data.formats.orientation import draw_upright
from edge_runtime.data.formats.shapes import DRAFT, EMPTY_DRAFT
from edge_runtime.data.formats.truth import (
    NOTHING,
    Annotation,
    GroundTruth,
    Mask,
    Size,
    listed,
    truth_of,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import TO_UPRIGHT, exif_orientation, make_upright, open_image
from edge_runtime.names import key

VOC_VOID, MATLAB_UNLABELLED = MaskClass("255", 255), MaskClass("0", 0)
NUMBERED_MODES = ("P", "L", "I", "I;16")
GREY, BINARY = 0x010101, {1, 255}
WHITES = (255, 0xFFFF, 0xFFFFFF)  # Alone on black, these say no more than 1 does.
NEAR_WHITE = 240
RIVAL_OVERLAP = 0.25  # Masks of two lesions share less of their union than this.
MATLAB_NAME = re.compile(r"(?i)label_\d+(_.*)?")
# Of the pixels outside the lesions in MATLAB's masks: with less painted than the first share,
# those are strays, and with more than the second, the background was painted.
STRAY_SHARE, BACKGROUND_SHARE = 0.01, 0.5


def annotate_masks(
    paired: Mapping[Path, Sequence[Path]],
    everywhere: Sequence[Path],
    class_lists: Sequence[Path],
    options: DataOptions,
) -> dict[Path, Annotation]:
    """Return the annotation of each photo, which is the union of its masks.

    `everywhere` holds the masks of all splits, so that they agree on the classes. `class_lists`
    holds the files that may name the classes, nearest first.
    """
    pairs = [(photo, mask) for photo, masks in paired.items() for mask in masks]
    if not pairs:
        return {}
    folders = {name.lower() for _, mask in pairs for name in mask.parts[-3:-1]}
    matlab = "pixellabeldata" in folders or all(
        MATLAB_NAME.fullmatch(mask.stem) and mask.stem != photo.stem for photo, mask in pairs
    )
    classes = read_mask_classes(class_lists)
    reader = MaskReader(
        options, classes, everywhere, voc="segmentationclass" in folders, matlab=matlab
    )
    reader.check_classes(pairs[0][1].parent)
    return {photo: partial(reader.draw, photo, masks) for photo, masks in paired.items()}


def mask_notes(
    everywhere: Sequence[Path], class_lists: Sequence[Path], options: DataOptions
) -> list[str]:
    """Return a note on the classes that the masks hold besides the chosen ones, if any."""
    if options.lesion:
        with suppress(EdgeBayesError):  # `annotate_masks` reports it.
            reader = MaskReader(options, read_mask_classes(class_lists), everywhere)
            if unused := reader.unused_classes():
                return [
                    f"the masks also hold these classes, which are not lesion: {listed(unused)}"
                ]
    return []


class MaskReader:
    """Reads the masks of a data set. A class is a grey level, palette index, colour or name."""

    def __init__(
        self,
        options: DataOptions,
        classes: Sequence[MaskClass],
        masks: Sequence[Path],
        *,
        voc: bool = False,
        matlab: bool = False,
    ) -> None:
        self._classes, self._masks, self._voc, self._matlab = classes, masks, voc, matlab
        self._lesions = list(map(self._named, options.lesion))
        self._by_name = any(not re.match(r"#|\d+$", key(name)) for name in options.lesion)
        self._given_ignore = [self._named(name) for name in options.ignore if key(name) != NOTHING]
        self._usual_ignore = not options.ignore
        self._drawn_on = options.drawn_on
        self._masks_are_stated = bool(options.folders("masks"))
        # A tool may export drafts as masks, with their classes in its list.
        drafts = [each for each in classes if key(each.name) in (DRAFT, EMPTY_DRAFT)]
        self._accepted = [c for c in drafts if options.accept_drafts and key(c.name) == DRAFT]
        self._unchecked = [each for each in drafts if each not in self._accepted]
        self._first_seen: dict[bool, tuple[str, Path]] = {}

    def draw(self, photo: Path, masks: Sequence[Path], size: Size) -> GroundTruth:
        """Return the union of `masks` on the upright `photo` of `size`."""
        truths = [self._draw_one(photo, mask, size) for mask in masks]
        if len(truths) == 1:
            return truths[0]
        for (a, first), (b, second) in combinations(zip(masks, truths, strict=True), 2):
            shared, either = first.lesion & second.lesion, first.lesion | second.lesion
            if shared.sum() > RIVAL_OVERLAP * either.sum() and not self._masks_are_stated:
                raise EdgeBayesError(
                    f"{b}: outlines the same lesion as {a.name}, as a second opinion does; name "
                    "those to use with --folder masks=PATH, and several to unite them"
                )
        lesion = np.logical_or.reduce([truth.lesion for truth in truths])
        ignored = [truth.ignored for truth in truths if truth.ignored is not None]
        return truth_of(lesion, np.logical_or.reduce(ignored)) if ignored else GroundTruth(lesion)

    def read(self, path: Path) -> tuple[GroundTruth, bool]:
        """Return what one mask holds, and whether its own EXIF orientation turned it."""
        with open_image(path) as opened:
            turned = exif_orientation(opened) in TO_UPRIGHT
            return self._truth(path, make_upright(opened), lossy=opened.format in LOSSY), turned

    def check_classes(self, place: Path) -> None:
        """Refuse a choice of classes that would make photos with a lesion healthy."""
        if not self._lesions:
            self._note_first_class()
        if missing := self._in_no_mask(self._lesions):
            names = listed(each.name for each in missing)
            raise EdgeBayesError(
                f"{place}: no mask holds {names}; without --lesion, their classes are listed"
            )
        for other in set(self._classes) - {*self._lesions, *self._ignore}:
            for lesion in self._lesions:
                alike = is_misspelling(key(other.name), key(lesion.name))
                if alike and not self._in_no_mask([other]):
                    raise misspelling_error(place, other.name, lesion.name)

    def unused_classes(self) -> list[str]:
        """Return the classes in the masks that are neither chosen, ignored nor black."""
        found: dict[str, None] = {}
        names = {each.number: each.name for each in self._classes}
        colours = {each.colour: each.name for each in self._classes}
        for image in self._images():
            rest = ~_pixels(image, [*self._lesions, *self._given_ignore])
            if image.mode in NUMBERED_MODES:
                values = np.unique(np.asarray(image)[rest]).tolist()
                found |= dict.fromkeys(names.get(v, str(v)) for v in values if v)
            else:
                values = np.unique(colour_codes(image)[rest]).tolist()
                found |= dict.fromkeys(colours.get(v, f"#{v:06x}") for v in values if v)
        return list(found)

    def _draw_one(self, photo: Path, mask: Path, size: Size) -> GroundTruth:
        truth, turned = self.read(mask)
        height, width = truth.lesion.shape
        return draw_upright(
            lambda _: truth,
            photo,
            size,
            source=mask,
            stated_size=(width, height),
            drawn_on="upright" if turned else self._drawn_on,
        )

    def _note_first_class(self) -> None:
        """Read up to the data set's first lesion, so that every split is held to its class."""
        with suppress(EdgeBayesError):  # That mask's own split reports it.
            for path in self._masks:
                if self.read(path)[0].lesion.any():
                    return

    def _truth(self, path: Path, image: Image.Image, *, lossy: bool) -> GroundTruth:
        if self._unchecked and _pixels(image, self._unchecked).any():
            raise EdgeBayesError(
                f"{path}: holds a model-labelled draft that nobody has checked; give each "
                f'"{DRAFT}" shape its true class, and export the masks again'
            )
        if self._lesions and lossy:
            raise EdgeBayesError(f"{path}: JPEG does not keep classes apart; save it as PNG")
        # In a grey mask of one class, 255 is that class.
        void = self._voc and self._usual_ignore and (image.mode == "P" or self._lesions)
        ignored = _pixels(image, [VOC_VOID] if void else self._ignore)
        if self._lesions:
            lesion = _pixels(image, [*self._lesions, *self._accepted])
            if cause := self._misfit(image, lesion | ignored):
                raise EdgeBayesError(f"{path}: {cause}")
            return truth_of(lesion, ignored)
        names = {each.number: each.name for each in self._classes}
        lesion = only_class(path, image, ignored, names, lossy=lossy)
        if lesion.any() and self._matlab:
            value = np.asarray(image)[lesion][0]
            raise EdgeBayesError(f"{path}: holds {value}, which may be the background; {ADVICE}")
        if lesion.any() and not lossy:
            self._same_class(path, image, lesion)
        return truth_of(lesion, ignored)

    def _images(self) -> Iterator[Image.Image]:
        """Yield the masks that can be decoded. `read` reports the others."""
        for path in self._masks:
            with suppress(EdgeBayesError), open_image(path) as image:
                image.load()
                yield image

    def _in_no_mask(self, classes: Sequence[MaskClass]) -> Sequence[MaskClass]:
        for image in self._images() if classes else ():
            if not (classes := [each for each in classes if not _pixels(image, [each]).any()]):
                break
        return classes

    @cached_property
    def _ignore(self) -> Sequence[MaskClass]:
        if self._usual_ignore and self._lesions and self._matlab and self._background_is_painted():
            return [MATLAB_UNLABELLED]
        return self._given_ignore

    def _background_is_painted(self) -> bool:
        """Return whether MATLAB's 0 is unlabelled. If only lesions were painted, it is healthy."""
        outside = painted = 0
        for image in self._images():
            rest = ~_pixels(image, self._lesions)
            outside += int(rest.sum())
            painted += int((rest & ~_pixels(image, [MATLAB_UNLABELLED])).sum())
        share = painted / max(outside, 1)
        if STRAY_SHARE < share <= BACKGROUND_SHARE:
            raise EdgeBayesError(
                f"{self._masks[0].parent}: {1 - share:.0%} of the pixels outside the lesions are "
                "unlabelled (0), and the rest have other classes; give --ignore none if the "
                "unlabelled pixels are healthy, or --ignore 0 to leave them out"
            )
        return share > BACKGROUND_SHARE

    def _misfit(self, image: Image.Image, known: Mask) -> str | None:
        """Return why the lesion's classes may stand for something else in this mask."""
        coloured, numbers = image.mode not in NUMBERED_MODES, {c.number for c in self._lesions}
        codes = (colour_codes(image) if coloured else np.asarray(image))[~known]
        codes = np.append(codes[:1], codes[1:][codes[1:] != codes[:-1]])  # One of each run will do.
        if coloured and (codes % GREY).any():
            if known.any() or any(each.colour is not None for each in self._lesions):
                return None
            return "is in colour, but the lesion's class is a number; add its --lesion #rrggbb"
        values = set(np.unique(codes[codes > 0] // GREY if coloured else codes[codes > 0]).tolist())
        listing = {each.number for each in self._classes}
        unlisted = sorted(value for value in values - listing if value < BRIGHT)
        if unlisted and self._by_name:
            return (
                f"holds {unlisted[0]}, which the list of class names lacks. That list counts from "
                "0, so it must start with the background; or give --lesion a number"
            )
        if len(values) == 1 and values | numbers == BINARY and not self._binary_values_meet:
            return f"holds only {min(values)}; if that is its lesion, give --lesion 1 --lesion 255"
        return None

    @cached_property
    def _binary_values_meet(self) -> bool:
        """Whether a mask holds both 1 and 255, which are then two classes and not one."""
        return any(
            image.mode != "1" and all(_pixels(image, [MaskClass("", v)]).any() for v in BINARY)
            for image in self._images()
        )

    def _named(self, name: str) -> MaskClass:
        for each in self._classes:
            if key(each.name) == key(name):
                return each
        if key(name).isdecimal():
            return next(
                (c for c in self._classes if c.number == int(name)), MaskClass(name, int(name))
            )
        if re.fullmatch("#[0-9a-f]{6}", key(name)):
            return MaskClass(name, -1, int(key(name)[1:], 16))
        known = f", or one of {listed(c.name for c in self._classes)}" if self._classes else ""
        raise EdgeBayesError(f"{name!r} is no class of the masks; give a number, #rrggbb{known}")

    def _same_class(self, path: Path, image: Image.Image, lesion: Mask) -> None:
        """Refuse a mask whose one class is not that of the other masks."""
        if image.mode not in (*NUMBERED_MODES, "RGB", "RGBA"):
            return
        coloured = image.mode not in NUMBERED_MODES
        values = (colour_codes(image) if coloured else np.asarray(image))[lesion]
        value = int(values[0])
        if (values != value).any():  # Its edges are soft, so only white is known to be a class.
            brightest = int(values.max())
            level, tint = divmod(brightest, GREY) if coloured else (brightest, 0)
            if tint or image.mode == "P" or not NEAR_WHITE <= level <= 255:
                return
            coloured, value = False, 255
        if image.mode == "P" and value >= BRIGHT:
            return  # A drawing program chose the palette.
        if coloured and value % GREY == 0:
            coloured, value = False, value // GREY
        name = f"#{value:06x}" if coloured else str(value)
        first, other = self._first_seen.setdefault(coloured, (name, path))
        if first != name and not {first, name} <= {"1", *map(str, WHITES)}:
            raise EdgeBayesError(
                f"{path}: holds the class {name}, and {other.name} holds {first}; {ADVICE}"
            )


def _pixels(image: Image.Image, classes: Sequence[MaskClass]) -> Mask:
    """Return where `image` holds one of `classes`."""
    chosen = np.zeros(image.size[::-1], bool)
    for _, number, colour in classes:
        if image.mode == "1" and number in (0, 1, 255):
            chosen |= np.asarray(image.convert("L")) == 255 * bool(number)
        elif image.mode in NUMBERED_MODES and number >= 0:
            chosen |= np.asarray(image) == number
        elif colour is not None or number < 256:
            chosen |= colour_codes(image) == (number * GREY if colour is None else colour)
    return chosen
