"""What `check` makes of an audit: a report, contact sheets, the groups and a matrix template."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_runtime.data.groups import group_photos
from edge_runtime.data.layout.table_finding import FOUND_GROUPS_NAME
from edge_runtime.data.layout.vocabulary import SPLITS
from edge_runtime.data.site_matrix import UNFILLED
from edge_runtime.data.tables import write_table
from edge_runtime.ownership import Outputs
from train.data.audit import DataAudit, under_headings
from train.data.contact_sheet import draw_contact_sheet
from train.data.dataset import PhotoSet

SIZE = 128  # Enough for the contact sheet, and to tell near-duplicates.
TEMPLATE_NAME, FINDINGS_NAME = "sites-template.csv", "findings.csv"
SHEET_NAMES = {split: f"{split}.jpg" for split in SPLITS}


@dataclass(frozen=True, repr=False)
class CheckResult:
    """What `check` found. As a string, it is what the command prints."""

    task: str
    photos: dict[str, int]
    """For each split, how many photos could be read."""
    problems: list[str]
    """What must be put right before the photos can be used."""
    warnings: dict[str, list[str]]
    """Under each heading, what deserves a look."""
    unused: list[str]
    """The files and columns that were not used."""
    out: Path
    text: str

    @property
    def ok(self) -> bool:
        """Whether there are no problems."""
        return not self.problems

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        splits = ", ".join(f"{split} {count}" for split, count in self.photos.items())
        warnings = sum(map(len, self.warnings.values()))
        return (
            f"<CheckResult {self.task}: {splits}; {len(self.problems)} problems, "
            f"{warnings} warnings>"
        )


def claim_outputs(out: Path) -> Outputs:
    """Return the writer for `out`, or raise if a report would replace a file of the user's."""
    outputs = Outputs(out, "check")
    outputs.require_free(FINDINGS_NAME, *SHEET_NAMES.values())
    return outputs


def write_report(audit: DataAudit, outputs: Outputs) -> CheckResult:
    """Write the contact sheets and tables, and return the findings."""
    sets = {split: photos for split, photos in audit.splits.items() if photos.examples}
    lines = []
    for split, name in SHEET_NAMES.items():
        if split not in sets:
            outputs.remove(name)
            continue
        photos = sets[split]
        lines.append(f"{split} ({photos.folder}): {describe_groups(photos)}")
        lines += [f"  {line}" for line in photos.describe()]
        with outputs.writing(name) as partial:
            draw_contact_sheet(photos).save(partial, quality=90)

    problems = list(dict.fromkeys(line for own in audit.problems.values() for line in own))
    warnings = audit.warnings()
    findings = {**audit.remarks(), **warnings, "Problems": problems}
    rows = ((heading, line) for heading, own in findings.items() for line in own)
    _write(outputs, FINDINGS_NAME, [("kind", "finding"), *rows])
    lines += under_headings(findings)
    if not (problems or warnings):
        lines.append("No problems found.")
    if sets:
        lines += _write_for_editing(outputs, audit.dataset.root, list(sets.values()))
    counts = {split: len(photos.examples) for split, photos in audit.splits.items()}
    return CheckResult(
        audit.dataset.task,
        counts,
        problems,
        warnings,
        audit.unused,
        outputs.folder,
        "\n".join(lines),
    )


def describe_groups(photos: PhotoSet) -> str:
    """Return how many photos and groups there are, and what joined the photos."""
    sizes, joined = np.bincount(photos.groups), Counter(filter(None, photos.grouping.reasons))
    text = f"{len(photos.examples)} photos in {len(sizes)} groups"
    if joined:
        reasons = ", ".join(f"{count} by {reason}" for reason, count in joined.most_common())
        text += f", the largest of {sizes.max()}; joined {reasons}"
    return text


def _write_for_editing(outputs: Outputs, root: Path, sets: list[PhotoSet]) -> list[str]:
    """Write the tables that users correct or fill in, unless they have begun to."""
    tables = {FOUND_GROUPS_NAME: _groups(root, sets)}
    lines = [f"Contact sheets, {FINDINGS_NAME} and {FOUND_GROUPS_NAME} are in {outputs.folder}"]
    if sets[0].sites:
        tables[TEMPLATE_NAME] = _template(sets[0])
    for name, rows in tables.items():
        path = outputs.folder / name
        if not outputs.is_free(name):
            lines.append(f"{path} is left as it is, since it may have been filled in")
            continue
        _write(outputs, name, rows)
        if name == TEMPLATE_NAME:
            lines.append(f"For --plausible, have a clinician fill in 1 or 0 throughout {path}")
    return lines


def _write(outputs: Outputs, name: str, rows: Iterable[Iterable[str]]) -> None:
    with outputs.writing(name) as partial:
        write_table(partial, rows)


def _groups(root: Path, sets: list[PhotoSet]) -> list[list[str]]:
    """Group all splits together, so that the table keeps any link between two of them."""
    identities = [identity for photos in sets for identity in photos.identities]
    grouping = sets[0].grouping if len(sets) == 1 else group_photos(identities)
    paths = (
        example.photo.parts[len(root.parts) :] for photos in sets for example in photos.examples
    )
    rows = zip(grouping.numbers.tolist(), paths, grouping.names, grouping.reasons, strict=True)
    table = (["/".join(parts), group, reason] for _, parts, group, reason in sorted(rows))
    return [["image", "group", "joined by"], *table]


def _template(photos: PhotoSet) -> list[list[str]]:
    seen = Counter((example.label, example.site) for example in photos.examples)
    rows = (
        [label, *(f"{UNFILLED} ({seen[label, site]} seen)" for site in photos.sites)]
        for label in photos.labels
    )
    return [["label", *photos.sites], *rows]
