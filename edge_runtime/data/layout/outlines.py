"""The outlines of photos, for segmentation: from mask images, or from a labelling tool's files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from edge_runtime.data.formats.class_names import MASK_CLASS_LISTS
from edge_runtime.data.formats.documents import Documents, Entry, read_documents
from edge_runtime.data.formats.drawings import annotate_drawings, drawing_notes
from edge_runtime.data.formats.mask_classes import annotate_masks, mask_notes
from edge_runtime.data.formats.truth import Annotation, healthy
from edge_runtime.data.layout.images import MASK_AFFIX, Images
from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.pairing import NameMatcher, pair_masks
from edge_runtime.data.layout.photo_index import PhotoIndex, split_name
from edge_runtime.data.layout.photo_tables import Fact, PhotoTables
from edge_runtime.data.layout.splits import Statement
from edge_runtime.data.layout.vocabulary import MASK_FOLDERS, split_mentioned
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import SEGMENTATION
from edge_runtime.names import key

# An unread file with one of these endings and a photo's name may well outline that photo.
OUTLINE_SUFFIXES = {
    *(".json", ".geojson", ".xml", ".svg", ".psd", ".xcf", ".roi"),
    *(".npy", ".npz", ".mat", ".nii", ".gz", ".nrrd", ".mha"),
}


class Outlines:
    """What segmentation learns from."""

    task = SEGMENTATION

    def __init__(
        self, inventory: Inventory, tables: PhotoTables, index: PhotoIndex, images: Images
    ) -> None:
        self._inventory, self._tables, self._index = inventory, tables, index
        self._photos, self._all_masks = images.photos, images.masks
        self._masks: dict[Path, list[Path]] = {}
        self._entries: dict[Path, list[Entry]] = defaultdict(list)
        self._entry_problems: list[tuple[Path, str]] = []

    @property
    def is_present(self) -> bool:
        """Whether DATA holds outlines at all, be they damaged."""
        return bool(self._all_masks or self._documents.entries or self._documents.problems)

    @property
    def by_default(self) -> bool:
        """Whether a photo gets an outline without any file that names it."""
        return self._inventory.options.unannotated_healthy

    def find(self) -> set[Path]:
        """Pair the outlines with their photos, and return the photos that have one."""
        inventory, masks = self._inventory, self._all_masks
        self._masks = pair_masks(inventory, self._photos, masks, self._tables.masks(masks))
        # Tools that export masks leave their own files beside them, which then need not be read.
        if not all(map(self._has_own_masks, self._photos)):
            self._pair_entries()
        # Exports also list the photos that nobody has looked at.
        drawn = (
            photo
            for photo, entries in self._entries.items()
            if any(entry.per_photo or entry.drawing.shapes for entry in entries)
        )
        return {*self._masks, *drawn}

    def splits(self) -> Iterator[Statement]:
        """Yield the splits that annotations give photos, as masks/val/ or instances_val.json do."""
        split_of = self._inventory.split_of
        for photo, masks in self._masks.items():
            if not split_of(photo) and (split := split_of(masks[0])):
                yield photo, Fact(split, masks[0])
        for photo, entries in self._entries.items():
            for entry in entries:
                named = None if entry.per_photo else split_mentioned(entry.file.stem)
                if split := split_mentioned(entry.drawing.subset) or named or split_of(entry.file):
                    yield photo, Fact(split, entry.file)

    def read(self, photos: Sequence[Path]) -> dict[Path, dict[str, Any]]:
        """Return the fields of an `Example` for each of one split's photos that has an outline."""
        inventory = self._inventory
        masks = {photo: self._masks[photo] for photo in photos if photo in self._masks}
        by_masks = self._prefers_masks(photos, masks)
        try:
            outlines = self._read_masks(photos, masks) if by_masks else self._read_entries(photos)
            if by_masks and (others := self._drawn_apart(photos)):
                outlines |= self._read_entries(others)
        except EdgeBayesError as error:
            for problem in error.all_problems or [str(error)]:
                inventory.report(photos[0], problem)
            return {}
        bare = [photo for photo in photos if photo not in outlines]
        outlines |= self._read_bare(bare, "mask" if by_masks else "annotation")
        return {photo: {"outline": outline} for photo, outline in outlines.items()}

    @cached_property
    def _documents(self) -> Documents:
        stems = {key(photo.stem) for photo in self._photos}
        return read_documents(self._inventory.documents, stems)

    def _prefers_masks(self, photos: Sequence[Path], masks: dict[Path, list[Path]]) -> bool:
        """Return whether a split is read from mask images, which as a rule come first."""
        split_of, drawn = self._inventory.split_of, self._entries.keys() & photos
        paths = [mask for own in masks.values() for mask in own]
        files = {entry.file for photo in drawn for entry in self._entries[photo]}
        if any(map(split_of, files)) and not any(map(split_of, paths)):
            return False  # A split's own files come before masks above it.
        are_strays = masks.keys() < drawn and not any(map(self._is_in_usual_folder, paths))
        return bool(masks) and not are_strays

    def _drawn_apart(self, photos: Sequence[Path]) -> list[Path]:
        """Return the photos that a tool's files add to those with masks, as a later batch does.

        A file that also outlines photos with masks may well outline something else than they do.
        """

        def source(entry: Entry) -> Path:
            return entry.file.parent if entry.per_photo else entry.file

        rivals = {source(entry) for photo in self._masks for entry in self._entries.get(photo, ())}
        return [
            photo
            for photo in photos
            if (entries := self._entries.get(photo)) and rivals.isdisjoint(map(source, entries))
        ]

    def _is_in_usual_folder(self, mask: Path) -> bool:
        return not MASK_FOLDERS.isdisjoint(map(str.lower, self._inventory.parts(mask)))

    def _has_own_masks(self, photo: Path) -> bool:
        split_of = self._inventory.split_of
        return photo in self._masks and (
            not split_of(photo) or bool(split_of(self._masks[photo][0]))
        )

    def _pair_entries(self) -> None:
        inventory, entries = self._inventory, self._documents.entries
        self._entry_problems = list(self._documents.problems.items())
        matcher = NameMatcher(inventory, self._photos, [e.file for e in entries if e.per_photo])
        for entry in entries:
            try:
                if photo := self._photo_of(entry, matcher):
                    self._entries[photo].append(entry)
            except EdgeBayesError as error:
                self._entry_problems.append((entry.file, f"{entry.file}: {error}"))

    def _photo_of(self, entry: Entry, matcher: NameMatcher) -> Path | None:
        if not entry.per_photo:
            return self._index.find(entry.drawing.photo, entry.file, strict=True)
        # A file for one photo goes by its own name first, since renaming leaves its content stale.
        stems = [split_name(name)[1] for name in (entry.file.stem, entry.drawing.photo)]
        photo = next(filter(None, (matcher.find(entry.file, stem) for stem in stems)), None)
        if photo or self._index.is_left_out(entry.file.stem):
            return photo
        raise EdgeBayesError(f"{entry.drawing.photo or entry.file.stem!r} is not a photo here")

    def _read_masks(
        self, photos: Sequence[Path], masks: dict[Path, list[Path]]
    ) -> dict[Path, Annotation]:
        inventory = self._inventory
        own = [mask for each in masks.values() for mask in each]
        folders = set(map(inventory.parts, own))
        if any(map(self._is_in_usual_folder, own)) and not inventory.options.folders("masks"):
            for photo, (mask, *_) in masks.items():
                if not self._is_in_usual_folder(mask):
                    self._report_apart(photo, mask)
        if len(masks) < len(photos):
            self._report_entry_problems(only_damage=True)
        lists = sorted(
            (
                path
                for path in inventory.documents
                if path.name.lower() in MASK_CLASS_LISTS
                and any(
                    parts[: len(inventory.parts(path))] == inventory.parts(path)
                    for parts in folders
                )
            ),
            key=lambda path: -len(path.parts),
        )
        inventory.used.update(own, lists)
        everywhere = [mask for each in self._masks.values() for mask in each]
        outlines = annotate_masks(masks, everywhere, lists, inventory.options)
        inventory.notes += mask_notes(everywhere, lists, inventory.options)
        return outlines

    def _read_entries(self, photos: Sequence[Path]) -> dict[Path, Annotation]:
        inventory, everywhere = self._inventory, self._documents.entries
        self._report_entry_problems(only_damage=False)
        paired: dict[Path, Entry] = {}
        for photo in photos:
            entries = self._entries.get(photo, [])
            for entry in [each for each in entries if inventory.split_of(each.file)] or entries:
                first = paired.setdefault(photo, entry)
                if first is not entry and first.format != entry.format:
                    found = f"as {first.format} ({first.file}) and as {entry.format} ({entry.file})"
                    raise EdgeBayesError(
                        f"{photo}: is annotated {found}; leave one out with --unused"
                    )
                if first is not entry:
                    problem = (
                        f"{entry.file}: annotates {photo.name}, as {first.file} does; keep one"
                    )
                    inventory.report(photo, problem)
        if not paired:
            return {}
        annotating = {entry.file for entry in everywhere}
        inventory.used.update((e.file for e in paired.values()), self._documents.used - annotating)
        problems: list[str] = []
        outlines = annotate_drawings(paired, everywhere, inventory.options, problems)
        by_name = {str(photo): photo for photo in photos}
        for problem in problems:
            inventory.report(by_name.get(problem.partition(": ")[0], photos[0]), problem)
        inventory.notes += drawing_notes(everywhere, inventory.options)
        return outlines

    def _report_entry_problems(self, *, only_damage: bool) -> None:
        for file, problem in self._entry_problems:
            if file in self._documents.problems or not only_damage:
                self._inventory.report(file, problem)

    def _read_bare(self, photos: Sequence[Path], kind: str) -> dict[Path, Annotation]:
        """Return as healthy the photos without an outline, if the user has said that they are."""
        if not photos:
            return {}
        inventory = self._inventory
        unread = {
            key(path.name.partition(".")[0]): path
            for path in inventory.documents
            if path.suffix.lower() in OUTLINE_SUFFIXES and path not in self._documents.used
        }
        reported = {problem.partition(": ")[0] for _, problem in inventory.problems}
        found: dict[Path, Annotation] = {}
        for photo in (photo for photo in photos if str(photo) not in reported):
            drawn = [e.file for e in self._entries.get(photo, ()) if e.drawing.shapes]
            others = [*(drawn if kind == "mask" else ()), *self._masks.get(photo, ())]
            if others:
                self._report_apart(photo, others[0])
            elif other := unread.get(key(photo.stem)):
                advice = "convert it, or leave it out with --unused"
                inventory.report(
                    photo, f"{photo}: {other} may outline it, but cannot be read; {advice}"
                )
            elif not self.by_default:
                advice = "if such photos are healthy, give --unannotated-healthy"
                inventory.report(photo, f"{photo}: has no {kind} ({advice})")
            elif "mask" in key(photo.stem) and MASK_AFFIX.search(photo.stem):
                inventory.report(
                    photo, f"{photo}: is named like a mask, but does not look like one"
                )
            else:
                found[photo] = healthy
        return found

    def _report_apart(self, photo: Path, file: Path) -> None:
        problem = f"{photo}: is annotated in {file}, apart from the others; move that"
        self._inventory.report(photo, problem)
