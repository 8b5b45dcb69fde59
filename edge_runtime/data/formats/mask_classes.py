"""Choosing the lesion among the classes of mask images."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from edge_runtime.data.formats.class_names import MaskClass
from edge_runtime.data.formats.mask_image import ADVICE, BRIGHT, LOSSY, colour_codes, only_class
from edge_runtime.data.formats.truth import (
    NOTHING,
    GroundTruth,
    Mask,
    Size,
    check_size,
    listed,
    truth_of,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import make_upright, open_image
from edge_runtime.names import key

VOC_VOID, MATLAB_UNLABELLED = MaskClass("255", 255), MaskClass("0", 0)
NUMBERED_MODES = ("P", "L", "I", "I;16")
GREY, BINARY = 0x010101, {1, 255}
WHITES = (255, 0xFFFF, 0xFFFFFF)  # Alone on black, these say no more than 1 does.


class MaskReader:
    """For the masks of one folder. A class is a grey level, a palette index, a colour or a name."""

    def __init__(
        self,
        data_options: DataOptions,
        classes: Sequence[MaskClass],
        masks: Sequence[Path],
        *,
        voc: bool,
        matlab: bool,
    ) -> None:
        self._classes, self._masks, self._voc, self._matlab = classes, masks, voc, matlab
        self._lesions = list(map(self._named, data_options.lesion))
        self._by_name = any(not re.match(r"#|\d+$", key(name)) for name in data_options.lesion)
        self._given_ignore = [
            self._named(name) for name in data_options.ignore if key(name) != NOTHING
        ]
        self._usual_ignore = not data_options.ignore
        self._first_seen: dict[bool, tuple[str, Path]] = {}

    def read(self, path: Path, size: Size) -> GroundTruth:
        with open_image(path) as opened:
            lossy, image = opened.format in LOSSY, make_upright(opened)
            check_size(path, image.size, size)
            if self._lesions and lossy:
                raise EdgeBayesError(f"{path}: JPEG does not keep classes apart; save it as PNG")
            # In a grey mask of one class, 255 is that class.
            void = self._voc and self._usual_ignore and (image.mode == "P" or self._lesions)
            ignored = _pixels(image, [VOC_VOID] if void else self._ignore)
            if self._lesions:
                lesion = _pixels(image, self._lesions)
                if cause := self._misfit(image, lesion | ignored):
                    raise EdgeBayesError(f"{path}: {cause}")
                return truth_of(lesion, ignored)
            names = {each.number: each.name for each in self._classes}
            lesion = only_class(path, image, ignored, names, lossy=lossy)
            if lesion.any() and self._matlab:
                value = np.asarray(image)[lesion][0]
                raise EdgeBayesError(
                    f"{path}: holds {value}, which may be the background; {ADVICE}"
                )
            if lesion.any() and not lossy:
                self._same_class(path, image, lesion)
        return truth_of(lesion, ignored)

    def require_lesions(self, place: Path, masks: Iterable[Path]) -> None:
        """A class that no mask holds is a slip, and would make photos healthy."""
        missing = self._lesions
        for path in masks if missing else ():
            with suppress(EdgeBayesError), open_image(path) as image:  # `read` reports a bad one.
                missing = [each for each in missing if not _pixels(image, [each]).any()]
            if not missing:
                return
        if missing:
            names = listed(each.name for each in missing)
            raise EdgeBayesError(
                f"{place}: no mask holds {names}; without --lesion, their classes are listed"
            )

    @cached_property
    def _ignore(self) -> Sequence[MaskClass]:
        if not (self._usual_ignore and self._lesions):
            return self._given_ignore
        # Where only lesions were painted, MATLAB's unlabelled pixels are the healthy ones.
        return [MATLAB_UNLABELLED] * (self._matlab and any(map(self._has_other_class, self._masks)))

    def _misfit(self, image: Image.Image, known: Mask) -> str | None:
        """Why the lesion's classes may stand for something else in this mask."""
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
        """Then 1 and 255 are two classes, and not two ways to save one."""
        for path in self._masks:
            with suppress(EdgeBayesError), open_image(path) as image:
                both = (_pixels(image, [MaskClass("", value)]).any() for value in BINARY)
                if image.mode != "1" and all(both):
                    return True
        return False

    def _has_other_class(self, path: Path) -> bool:
        with open_image(path) as image:
            return not _pixels(image, [MATLAB_UNLABELLED, *self._lesions]).all()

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
        known = f", or one of {listed(each.name for each in self._classes)}" * bool(self._classes)
        raise EdgeBayesError(f"{name!r} is no class of the masks; give a number, #rrggbb{known}")

    def _same_class(self, path: Path, image: Image.Image, lesion: Mask) -> None:
        """Masks that each hold one flat class must not hold different ones."""
        if image.mode not in (*NUMBERED_MODES, "RGB", "RGBA"):
            return
        coloured = image.mode not in NUMBERED_MODES
        values = (colour_codes(image) if coloured else np.asarray(image))[lesion]
        value = int(values[0])
        if (values != value).any() or (image.mode == "P" and value >= BRIGHT):
            return  # Soft edges, or a palette that a drawing program chose.
        if coloured and value % GREY == 0:
            coloured, value = False, value // GREY
        name = f"#{value:06x}" if coloured else str(value)
        first, other = self._first_seen.setdefault(coloured, (name, path))
        if first != name and not {first, name} <= {"1", *map(str, WHITES)}:
            raise EdgeBayesError(
                f"{path}: holds the class {name}, and {other.name} holds {first}; {ADVICE}"
            )


def _pixels(image: Image.Image, classes: Sequence[MaskClass]) -> Mask:
    chosen = np.zeros(image.size[::-1], bool)
    for _, number, colour in classes:
        if image.mode == "1" and number in (0, 1, 255):
            chosen |= np.asarray(image.convert("L")) == 255 * bool(number)
        elif image.mode in NUMBERED_MODES and number >= 0:
            chosen |= np.asarray(image) == number
        elif colour is not None or number < 256:
            chosen |= colour_codes(image) == (number * GREY if colour is None else colour)
    return chosen
