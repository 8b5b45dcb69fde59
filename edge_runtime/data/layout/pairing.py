"""Pairing photos with the files that are named after them, by name and never by order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.photo_index import split_name
from edge_runtime.data.layout.vocabulary import MASK_WORD, PHOTO_WORD, has_word, own_words, words
from edge_runtime.errors import EdgeBayesError
from edge_runtime.names import key

GAP = "[-_. ]"
# MATLAB writes Label_7_NAME.png, or just Label_7.png. Its number is not the photo's.
MATLAB_NUMBER = re.compile(r"(?i)label_\d+")
MASK_PREFIX = re.compile(rf"label_\d+_|({MASK_WORD}|lesion)({GAP}|(?=\d)|$)")
PHOTO_AFFIX = re.compile(
    rf"^({PHOTO_WORD})({GAP}|(?=\d)|$)|{GAP}({PHOTO_WORD}|training|test|0000)$"
)
LABEL_STUDIO_BRUSH = re.compile(r"task-\d+-annotation-\d+")


class NameMatcher:
    """Finds the photo of each of `files`, such as masks or LabelMe's JSON files."""

    def __init__(self, inventory: Inventory, photos: Sequence[Path], files: Sequence[Path]) -> None:
        self._inventory = inventory
        name_of = own_words if inventory.splits_wanted else key
        photo_folders, file_folders = (
            {parts: list(map(name_of, parts)) for parts in set(map(inventory.parts, paths))}
            for paths in (photos, files)
        )
        # Subfolders must agree, but only in the names that both sides use.
        shared = set(chain(*photo_folders.values())) & set(chain(*file_folders.values())) - {""}
        self._places = {
            parts: tuple(name for name in names if name in shared)
            for parts, names in (photo_folders | file_folders).items()
        }
        self._by_stem: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_core: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for photo in photos:
            place, stem = self._places[inventory.parts(photo)], key(photo.stem)
            self._by_stem[*place, stem].append(photo)
            self._by_core[*place, PHOTO_AFFIX.sub("", stem)].append(photo)

    def find(self, file: Path, stem: str) -> Path | None:
        """Return the photo with this stem whose place fits that of `file`, if there is one."""
        split_of, name = (
            self._inventory.split_of,
            (*self._places[self._inventory.parts(file)], stem),
        )
        matches = self._by_stem.get(name) or self._by_core.get(name, [])
        if split := split_of(file):
            matches = [photo for photo in matches if split_of(photo) in (split, None)]
        if len(matches) > 1:
            matches = [photo for photo in matches if split_of(photo) == split] or matches
            matches = [photo for photo in matches if photo.stem == file.stem] or matches
            matches = [photo for photo in matches if photo.parent == file.parent] or matches
        if any(photo.with_suffix("") != matches[0].with_suffix("") for photo in matches[1:]):
            first, second = map(self._inventory.relative, matches[:2])
            raise EdgeBayesError(f"fits both {first} and {second}; arrange it as the photos are")
        return matches[0] if matches else None


def pair_masks(
    inventory: Inventory, photos: Sequence[Path], masks: Sequence[Path], listed: Mapping[Path, Path]
) -> dict[Path, list[Path]]:
    """Return the masks of each photo. `listed` has the photo of each mask that a table names."""
    matcher = NameMatcher(inventory, photos, masks)
    prefix = _photo_prefix(photos, masks)
    tails: dict[Path, str] = {}
    found: dict[Path, Path | None] = {}
    for mask in masks:
        try:
            found[mask], tails[mask] = (
                (listed[mask], "") if mask in listed else _match(matcher, mask, prefix)
            )
        except EdgeBayesError as error:
            inventory.report(mask, f"{mask}: {error}")
    # Among masks that are named just as their photos, a_2.png is the mask of a missing a_2.jpg.
    exact = {mask.parent for mask, photo in found.items() if photo and not tails[mask]}
    paired: dict[Path, list[Path]] = defaultdict(list)
    for mask, photo in found.items():
        tail = tails[mask]
        if photo and (not tail or _is_mask_suffix(tail) or mask.parent not in exact):
            paired[photo].append(mask)
        elif inventory.left_out_stems.isdisjoint(stem for stem, _ in _readings(mask)):
            inventory.report(mask, f"{mask}: {_why_unpaired(mask)}")
    stated = set(inventory.stated("masks")) | listed.keys()
    chosen = {
        photo: own if stated.issuperset(own) else _one_set(inventory, photo, own, tails)
        for photo, own in paired.items()
    }
    # A photo with rival masks has already asked the user to choose.
    if chosen.keys().isdisjoint(about for about, _ in inventory.problems):
        _doubt_kinds(
            inventory, {p: own[0] for p, own in chosen.items() if own[0] not in stated}, tails
        )
    return chosen


def _doubt_kinds(
    inventory: Inventory, masks: Mapping[Path, Path], tails: Mapping[Path, str]
) -> None:
    """Report masks whose names or folders may be classes, as a_ulcer.png and b_tooth.png."""
    kinds: dict[str | None, dict[frozenset[str], Path]] = defaultdict(dict)
    for photo, mask in masks.items():
        own = own_words(" ".join([*inventory.parts(mask)[-1:], tails[mask]])).split()
        kind = frozenset(filter(str.isalpha, own)).difference(words(inventory.relative(photo)))
        if kind:
            kinds[inventory.split_of(photo)].setdefault(kind, mask)
    for first, *others in (each.values() for each in kinds.values()):
        if others:
            inventory.report(
                others[0],
                f"{others[0]}: may outline another class than {inventory.relative(first)}; name "
                "all the masks that outline lesions with --folder masks=PATH",
            )


def _photo_prefix(photos: Sequence[Path], masks: Sequence[Path]) -> str | None:
    """Return the photos' prefix, if each side has one and the numbers after it are the same.

    So ETIS pairs 7.tif with p7.tif, and BUS-BRA bus_7-l.png with mask_7-l.png.
    """
    stems = [[key(path.stem) for path in paths] for paths in (photos, masks)]
    starts = [{re.sub(r"\d.*", "", stem) for stem in own} for own in stems]
    numbers = [{re.sub(r"^\D+", "", stem) for stem in own} for own in stems]
    if any(len(own) != 1 for own in starts) or numbers[0] != numbers[1] or "" in numbers[0]:
        return None
    return None if MATLAB_NUMBER.fullmatch(masks[0].stem) else starts[0].pop()


def _match(matcher: NameMatcher, mask: Path, prefix: str | None) -> tuple[Path | None, str]:
    if prefix is not None:
        return matcher.find(mask, prefix + re.sub(r"^\D+", "", key(mask.stem))), ""
    for stem, tail in _readings(mask):
        if photo := matcher.find(mask, stem):
            return photo, tail
    return None, ""


def _readings(mask: Path) -> Iterator[tuple[str, str]]:
    """Yield each way to read a mask's name as a photo's stem and a tail, the likeliest first."""
    stems = [split_name(mask.stem)[1]]
    if not MATLAB_NUMBER.fullmatch(mask.stem) and (prefix := MASK_PREFIX.match(stems[0])):
        stems.append(stems[0][prefix.end() :])
    yield from ((stem, "") for stem in stems)
    for stem in stems:
        for gap in reversed(list(re.finditer(GAP, stem))):
            if start := split_name(stem[: gap.start()])[1]:
                yield start, stem[gap.end() :]


def _is_mask_suffix(tail: str) -> bool:
    first = " ".join(words(tail)[:2])
    return bool(re.match(rf"({MASK_WORD}|lesion)\b", first))


def _one_set(
    inventory: Inventory, photo: Path, masks: list[Path], tails: Mapping[Path, str]
) -> list[Path]:
    """Return the masks that outline a photo's several lesions, and refuse rival ones."""
    masks = [mask for mask in masks if inventory.split_of(mask)] or masks  # A split's own win.
    first, *others = sorted(
        masks, key=lambda m: (not has_word("masks", m.parent.name), len(m.name))
    )
    for other in others:
        kinds = [re.sub(rf"{GAP}?\(?\d+\)?$", "", tails[mask]) for mask in (first, other)]
        numbered = kinds[0] == kinds[1] and tails[first] != tails[other]
        if (
            other.parent == first.parent
            and numbered
            and re.fullmatch(f"{MASK_WORD}|lesion|", kinds[0])
        ):
            continue
        inventory.report(
            photo,
            f"{other}: is a second mask for {photo.name}, beside {inventory.relative(first)}; "
            "name those to use with --folder masks=PATH, and several to unite them",
        )
        return [first]
    return [first, *others]


def _why_unpaired(mask: Path) -> str:
    if LABEL_STUDIO_BRUSH.match(mask.name):
        return (
            "is from Label Studio's brush export, whose file names do not say which photo they "
            "belong to; export JSON instead"
        )
    if MATLAB_NUMBER.fullmatch(mask.stem):
        return "has no photo; MATLAB's numbers name no photo, so list it in a pairs.csv"
    return "has no photo of its name; add the photo, or leave the mask out with --unused"
