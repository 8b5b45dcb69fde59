"""The patients that the names of folders and files give, as patient07/1.jpg does."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from edge_runtime.data.layout.columns import MOST_PHOTOS_OF_A_PATIENT
from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.vocabulary import PERSON_WORD, has_word, is_structure, some
from edge_runtime.data.options import NO_PATIENTS
from edge_runtime.names import key

PATIENT_FOLDER = re.compile(
    rf"({PERSON_WORD}|case|subj?|pat|pt|p)[-_ #]*(id|no)?[-_. ]*\d+(?![^\W_])"
)
PATIENT_FILE = re.compile(rf"(?<![^\W_])({PERSON_WORD}|case|subj?|pat|pt)[-_ ]?\d+|^p\d+(?=[-_ ])")
BATCH_WORD = r"parts?|batch|folds?|rounds?|ds|task|job|set|data|dataset|class|grade|stage|type"
# So many folders of a few photos each are more likely patients than anything else.
FEWEST_NUMBERED, FEWEST_NAMED = 3, 8


def named_patients(inventory: Inventory, photos: Mapping[Path, str]) -> dict[Path, str]:
    """Return the patients that paths name, and report other folders that may be patients.

    Each of `photos` comes with any label, since the folder of its class is no patient.
    """
    stated = inventory.options.folders("patients")
    if NO_PATIENTS in stated:
        return {}
    if stated:
        within = set(inventory.stated("patients"))
        below = {p: _folders(inventory, p, stated) for p in photos if p in within}
        return {photo: key(names[0]) for photo, names in below.items() if names}
    folders = {
        photo: [n for n in _folders(inventory, photo) if key(n) != key(label)]
        for photo, label in photos.items()
    }
    in_files = {p: found[0] for p in photos if (found := PATIENT_FILE.search(key(p.stem)))}
    # Numbers that never repeat may only count the files.
    patients = in_files if len(set(in_files.values())) < len(in_files) else {}
    for photo, names in folders.items():
        ids = (PATIENT_FOLDER.match(key(name)) for name in names)
        if found := next(filter(None, ids), None):
            patients[photo] = found[0]
    _doubt_folders(inventory, [names for photo, names in folders.items() if photo not in patients])
    return patients


def _folders(inventory: Inventory, photo: Path, below: Sequence[str] = ()) -> list[str]:
    """Return the folders of `photo` that tell it from others, after any that `below` names."""
    parts, split = inventory.parts(photo), len(inventory.split_folder(photo)) - 1
    start = inventory.depth_of(parts, below) if below else 0
    return [name for n, name in enumerate(parts) if start <= n != split and not is_structure(name)]


def _doubt_folders(inventory: Inventory, places: Sequence[Sequence[str]]) -> None:
    levels: dict[int, list[str]] = defaultdict(list)
    for names in places:
        for depth, name in enumerate(names):
            if not has_word(BATCH_WORD, name):
                levels[depth].append(name)
    for names in levels.values():
        distinct = set(names)
        if not 1 < len(distinct) < len(names) <= len(distinct) * MOST_PHOTOS_OF_A_PATIENT:
            continue
        advice = "if each is a patient, give --folder patients=PATH with the folder that holds them"
        numbered = all(re.search(r"\d", name) for name in distinct)
        if len(distinct) >= (FEWEST_NUMBERED if numbered else FEWEST_NAMED):
            inventory.report(
                None,
                f"{inventory.root}: its folders ({some(distinct)}) may be patients; {advice}, "
                f"and otherwise --folder patients={NO_PATIENTS}",
            )
            return
        inventory.notes.append(f"the folders {some(distinct)} do not group photos; {advice}")
