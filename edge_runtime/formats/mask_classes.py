"""Choosing the lesion among the classes of mask images."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from edge_runtime.errors import EdgeBayesError
from edge_runtime.formats.mask_image import BRIGHT, LOSSY, colour_codes, only_class
from edge_runtime.formats.truth import (
    NOTHING,
    Marking,
    Mask,
    Size,
    Truth,
    check_size,
    listed,
    truth_of,
)
from edge_runtime.photos import make_upright, open_image
from edge_runtime.tables import key

VOC_VOID, MATLAB_UNLABELLED = "255", "0"


class MaskReader:
    """For the masks of one folder. A class is a grey level, a palette index, a colour or a name."""

    def __init__(
        self, marking: Marking, names: dict[int, str], *, voc: bool, matlab_masks: Sequence[Path]
    ) -> None:
        self._marking, self._names = marking, names
        self._voc, self._matlab_masks = voc, matlab_masks
        self._first_seen: dict[type, tuple[object, Path]] = {}
        for name in (*marking.lesion, *marking.ignore):
            self._resolved(name)

    def read(self, path: Path, size: Size) -> Truth:
        with open_image(path) as opened:
            lossy, image = opened.format in LOSSY, make_upright(opened)
            check_size(path, image.size, size)
            if self._marking.lesion and lossy:
                raise EdgeBayesError(f"{path}: JPEG does not keep classes apart; save it as PNG")
            void = self._voc and image.mode == "P" and not self._marking.ignore
            ignored = self._pixels(image, [VOC_VOID] if void else self._ignore)
            if self._marking.lesion:
                return truth_of(self._pixels(image, self._marking.lesion), ignored)
            lesion = only_class(path, image, ignored, self._names, lossy=lossy)
            if lesion.any() and not lossy:
                self._same_class(path, image, lesion)
        return truth_of(lesion, ignored)

    @cached_property
    def _ignore(self) -> Sequence[str]:
        if self._marking.ignore:
            return [name for name in self._marking.ignore if key(name) != NOTHING]
        # Where only lesions were painted, MATLAB's unlabelled pixels are the healthy ones.
        painted = self._marking.lesion and any(map(self._has_other_class, self._matlab_masks))
        return [MATLAB_UNLABELLED] if painted else []

    def _has_other_class(self, path: Path) -> bool:
        with open_image(path) as image:
            return not self._pixels(image, [MATLAB_UNLABELLED, *self._marking.lesion]).all()

    def _pixels(self, image: Image.Image, classes: Sequence[str]) -> Mask:
        chosen = np.zeros(image.size[::-1], bool)
        for value in map(self._resolved, classes):
            if isinstance(value, int) and image.mode in ("P", "L", "I", "I;16"):
                chosen |= np.asarray(image) == value
            elif isinstance(value, str) or value < 256:
                code = int(value[1:], 16) if isinstance(value, str) else value * 0x010101
                chosen |= colour_codes(image) == code
        return chosen

    def _resolved(self, name: str) -> int | str:
        """A number, or a colour as #rrggbb."""
        numbers = {key(text): number for number, text in self._names.items()}
        if re.fullmatch(r"\d+|#[0-9a-f]{6}|none", key(name)):
            return int(name) if key(name).isdecimal() else key(name)
        if key(name) not in numbers:
            known = f", or one of {listed(self._names.values())}" * bool(self._names)
            raise EdgeBayesError(
                f"{name!r} is no class of the masks; give a number, #rrggbb{known}"
            )
        return numbers[key(name)]

    def _same_class(self, path: Path, image: Image.Image, lesion: Mask) -> None:
        """Masks that each hold one class must not hold different ones."""
        row, column = divmod(int(lesion.argmax()), image.width)
        value = image.getpixel((column, row))
        if isinstance(value, tuple) and len(value) > 2:
            peak = max(value[:3])
            hue = "#" + "".join("ff" if 2 * part > peak else "00" for part in value[:3])
            value = None if hue in ("#000000", "#ffffff") else hue  # type: ignore[assignment]
        elif not isinstance(value, int) or not 0 < value < BRIGHT:
            value = None
        first, other = self._first_seen.setdefault(type(value), (value, path))
        if first != value:
            raise EdgeBayesError(
                f"{path}: holds the class {value}, and {other.name} holds {first}; "
                "name those that are lesion with --lesion"
            )
