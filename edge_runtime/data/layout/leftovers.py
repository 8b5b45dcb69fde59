"""Naming the files that nothing used, and stopping for those that could change the meaning."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from edge_runtime.data.layout.columns import is_left_out
from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.table_finding import Table
from edge_runtime.data.layout.vocabulary import has_word, own_words, some, split_mentioned
from edge_runtime.errors import shortened
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.names import key

SPREADSHEETS = (
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".numbers",
    ".parquet",
    ".feather",
    ".sav",
    ".dta",
)
RECORDS = (".json", ".jsonl", ".yaml", ".yml", ".xml")
TELLING_NAME = r"labels?|patients?|subjects?|groups?|metadata|splits?|diagnos[ie]s"
TELLING_KEY = re.compile(r"""(?i)[\s"'<{]((patient|subject|split)\w*|train(ing)?)["']?\s*[:>=]""")
PATIENT_KEY = re.compile(r"""(?i)"((patient|subject)[-_ ]?(id|no|number)?)"\s*[:>]""")
SPLIT_KEY = re.compile(r"""(?i)"(split|subset)"\s*:\s*"(val|test)""")
SEARCHED_BYTES = 4_000_000
NAMED_SINGLY = 3  # More unused files of one kind in a folder are counted, and not named.
TARGETS = {
    SEGMENTATION: "no masks or outlines from a labelling tool",
    CLASSIFICATION: "no column of labels or folder for each class",
}


def doubt_unread_files(inventory: Inventory, photos: Sequence[Path]) -> None:
    """Report the files that cannot be read, but may hold the photos' labels, patients or splits."""
    stems = {key(photo.stem) for photo in photos}
    converted = {path.with_suffix("") for path in inventory.used if path.suffix.lower() == ".csv"}
    for path in inventory.documents:
        if path in inventory.used or not inventory.is_own(path):
            continue
        suffix = path.suffix.lower()
        if path in inventory.unreadable and _names_photos(_start_of(path), stems):
            inventory.report(path, f"{inventory.unreadable[path]}, or leave it out with --unused")
        elif suffix in SPREADSHEETS and path.with_suffix("") not in converted:
            if has_word(TELLING_NAME, path.stem) or _names_photos(_start_of(path), stems):
                advice = 'save it as "CSV UTF-8" beside it, or leave it out with --unused'
                inventory.report(
                    path, f"{path}: may describe the photos, but is not read; {advice}"
                )
        elif suffix in RECORDS and key(path.stem) not in stems:
            text = _start_of(path)
            if (found := TELLING_KEY.search(text)) and _names_photos(text, stems):
                advice = "put that in a CSV table, or leave the file out with --unused"
                inventory.report(
                    path, f"{path}: names photos and has {found[1]!r}, but is not read; {advice}"
                )


def doubt_unread_facts(inventory: Inventory, *, has_patients: bool, has_splits: bool) -> None:
    """Report the files that tell of patients or splits, where nothing that was read gives any."""
    if not has_patients:
        for path in inventory.patient_tables:
            advice = "add a column of photos, or leave the table out with --unused"
            inventory.report(
                path, f"{path}: has patients, but no column names the photos; {advice}"
            )
    known = {PATIENT_KEY: has_patients, SPLIT_KEY: has_splits}
    sought = [pattern for pattern in known if not known[pattern]]
    # One annotation file stands for the others in its folder.
    read = {p.parent: p for p in sorted(inventory.used) if p.suffix.lower() in RECORDS}
    for path in read.values() if sought else ():
        text = _start_of(path)
        for found in filter(None, (pattern.search(text) for pattern in sought)):
            if not is_left_out(found[1], inventory.options):
                advice = f"put that in a CSV table, or give --unused {found[1]!r}"
                inventory.report(None, f"{path}: has {found[1]!r}, which is not read; {advice}")
    lists: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for path in () if has_splits else set(inventory.documents) - inventory.used:
        if split := split_mentioned(path.stem):
            lists[path.parent, own_words(path.name)][split] = path
    for files in lists.values():
        if files.keys() > {"train"}:
            inventory.report(
                None,
                f"{files['train']}: may give a split, but names no photos; write a photo's name on "
                "each line of train.txt and so on, or leave it out with --unused",
            )


def doubt_outside_photos(
    inventory: Inventory, photos: Sequence[Path], outside: Iterable[Path]
) -> None:
    """Report the folders beside images/ whose photos would have had a label by default."""
    stems = {key(photo.stem) for photo in photos}
    folders = {
        photo.parent
        for photo in outside
        if key(photo.stem) not in stems
        and inventory.parts(photo) != inventory.split_folder(photo)
        and inventory.is_own(photo)
        and photo not in inventory.unlabelled
    }
    for folder in sorted(folders):
        inventory.report(
            None,
            f"{folder}: holds photos, but lies outside the folder of photos; move it there, name "
            "all such folders with --folder photos=PATH, or leave it out with --unused",
        )


def settle_accounts(
    inventory: Inventory,
    photos: Sequence[Path],
    members: dict[str, list[Path]],
    lack: str | None,
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the problems of each split, and a line for all that was not used.

    `lack` is the problem of a DATA without outlines or labels, which what was not used may explain.
    """
    split_of: dict[Path, list[str]] = {photo: [] for photo in photos}
    split_of |= {photo: [split] for split, own in members.items() for photo in own}
    problems: dict[str, list[str]] = {split: [] for split in members}
    used = inventory.used.union(*members.values())
    # A faulty table may be the cause of a problem for every photo, so it comes first.
    for about, problem in sorted(inventory.problems, key=lambda each: each[0] in split_of):
        concerned = split_of[about] if about in split_of else _concerned(inventory, about, members)
        for split in concerned:
            problems[split].append(problem)
        if about and concerned:
            used.add(about)
    unused = [*_name_unused(inventory, used), *inventory.unused_parts]
    if lack:
        for own in problems.values():
            own.append(f"{lack}. Not used: {'; '.join(shortened(unused))}" if unused else lack)
    return {split: list(dict.fromkeys(own)) for split, own in problems.items()}, unused


def lack_of_targets(inventory: Inventory, tables: Sequence[Table], task: str | None) -> str:
    """Return the problem of a DATA that has nothing for `task` to learn, or for any task."""
    lacks = [TARGETS[task]] if task else TARGETS.values()
    problem = (
        f"{inventory.given}: has {', and '.join(lacks)}; "
        "--folder and --column can say where they are"
    )
    names = {table.columns.header[place] for table in tables for place in table.columns.unknown}
    names.discard("")
    return f"{problem}, as --column label=NAME does for one of {some(names)}" if names else problem


def _concerned(inventory: Inventory, file: Path | None, splits: Collection[str]) -> list[str]:
    """Return the split that `file` belongs to, or all if it serves them all."""
    own = inventory.split_of(file) or split_mentioned(file.stem) if file else None
    if own and own in splits:
        return [own]
    return [] if file and inventory.named_split and inventory.split_of(file) else list(splits)


def _name_unused(inventory: Inventory, used: Collection[Path]) -> Iterator[str]:
    """Yield a line for each unused file, or for many of one kind in a folder."""
    kinds: dict[tuple[tuple[str, ...], str], list[Path]] = defaultdict(list)
    for path in [*inventory.files, *inventory.left_out]:
        if path not in used and inventory.is_own(path):
            kinds[inventory.parts(path)[:2], path.suffix.lower()].append(path)
    for (parts, suffix), paths in sorted(kinds.items()):
        if len(paths) <= NAMED_SINGLY:
            yield from map(str, paths)
        else:
            folder = inventory.root.joinpath(*parts)
            yield f"{folder}: {len(paths)} {suffix} files, such as {paths[0].name}"


def _start_of(path: Path) -> str:
    """Return the text in a file's first megabytes, well enough to search it for names."""
    content = b""
    with suppress(OSError, RuntimeError, zipfile.BadZipFile):
        if zipfile.is_zipfile(path):  # So are Excel's and LibreOffice's files.
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist()[:50]:
                    with archive.open(name) as member:
                        content += member.read(SEARCHED_BYTES // 10)
        else:
            with path.open("rb") as file:
                content = file.read(SEARCHED_BYTES)
    return content.replace(b"\0", b"").decode(errors="replace")


def _names_photos(text: str, stems: set[str]) -> bool:
    """Return whether `text` names photos. A bare number is too common to count as a name."""
    found = set()
    for name in set(re.findall(r"""[^"'<>,;|/\\\t\r\n\[\]{}:]+""", text)):
        stem = re.sub(r"\.[a-z]{3,4}$", "", key(name).lstrip("- "))
        if stem in stems and (stem != key(name) or not stem.isdecimal()):
            found.add(stem)
    return len(found) >= min(2, len(stems))
