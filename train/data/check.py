"""What `check` shows of a survey: counts, the groups, a template for the matrix, and pictures."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge_runtime.data.layout import roots_of
from edge_runtime.data.site_matrix import UNFILLED
from edge_runtime.data.tables import write_table
from edge_runtime.model_file import SEGMENTATION
from train.data.audit import DataAudit, indented
from train.data.contact_sheet import draw_contact_sheet
from train.data.dataset import PhotoSet

SIZE = 128  # Enough for the contact sheet, and to tell near-duplicates.
GROUPS_NAME, TEMPLATE_NAME, FINDINGS_NAME = "groups-found.csv", "sites-template.csv", "findings.csv"


def report(audit_data: DataAudit, out: Path) -> Iterator[str]:
    """Write the files to `out`, and yield the lines to print."""
    for split, photos in audit_data.splits.items():
        if photos.examples:
            yield f"{split} ({photos.folder}): {describe_groups(photos)}"
            yield from _sizes(photos) if photos.task == SEGMENTATION else _counts(photos)
            draw_contact_sheet(out / f"{split}.jpg", photos)
    problems = list(dict.fromkeys(line for lines in audit_data.problems.values() for line in lines))
    findings = audit_data.warnings() | ({"Problems": problems} if problems else {})
    for heading, lines in findings.items():
        yield from (f"{heading} ({len(lines)}):", *indented(lines))
    rows = ((heading, line) for heading, lines in findings.items() for line in lines)
    write_table(out / FINDINGS_NAME, [("kind", "finding"), *rows])
    if not findings:
        yield "No problems found."
    if (photos := audit_data.training).examples:
        write_table(out / GROUPS_NAME, _groups(photos))
        yield f"Contact sheets, {FINDINGS_NAME} and {GROUPS_NAME} are in {out}"
    if photos.sites and (out / TEMPLATE_NAME).exists():
        yield f"{out / TEMPLATE_NAME} is left as it is, since it may have been filled in"
    elif photos.sites:
        write_table(out / TEMPLATE_NAME, _template(photos))
        yield f"For --plausible, have a clinician fill in 1 or 0 throughout {out / TEMPLATE_NAME}"


def describe_groups(photos: PhotoSet) -> str:
    sizes, joined = np.bincount(photos.groups), Counter(filter(None, _reasons(photos)))
    reasons = ", ".join(f"{count} by {reason}" for reason, count in joined.most_common())
    text = f"{len(photos.examples)} photos in {len(sizes)} groups"
    return text + f", the largest of {sizes.max()}; joined {reasons}" * bool(joined)


def _reasons(photos: PhotoSet) -> list[str]:
    """Why each photo is in a group with others."""
    kinds = {
        "patient": photos.patients,
        "camera and time": photos.capture_sessions,
        "near-duplicate": (photos.duplicates + 1).tolist(),
        "groups.csv": photos.listed_groups,
    }
    reasons = [""] * len(photos.examples)
    for kind, labels in kinds.items():
        counts = Counter(filter(None, labels))
        pairs = zip(reasons, labels, strict=True)
        reasons = [reason or kind * (counts[label] > 1) for reason, label in pairs]
    return reasons


def _groups(photos: PhotoSet) -> list[tuple[object, ...]]:
    root = roots_of(photos.folder.absolute())[-1]
    names = (example.photo.relative_to(root).as_posix() for example in photos.examples)
    rows = sorted(zip((photos.groups + 1).tolist(), names, _reasons(photos), strict=True))
    return [("image", "group", "joined by"), *((name, group, why) for group, name, why in rows)]


def _template(photos: PhotoSet) -> list[list[str]]:
    seen = Counter((example.label, example.site) for example in photos.examples)
    rows = (
        [label, *(f"{UNFILLED} ({seen[label, site]} seen)" for site in photos.sites)]
        for label in photos.labels
    )
    return [["label", *photos.sites], *rows]


def _sizes(photos: PhotoSet) -> Iterator[str]:
    shares = photos.lesion_shares[photos.lesion_shares > 0]
    yield f"  {len(shares)} with a lesion, {len(photos.examples) - len(shares)} healthy"
    if photos.ignored_share:
        yield f"  {photos.ignored_share:.1%} of all pixels are unlabelled, and are ignored"
    if len(shares):
        least, median, most = np.percentile(shares, [0, 50, 100])
        yield f"  lesions cover {least:.2%} to {most:.2%} of a photo, median {median:.2%}"


def _counts(photos: PhotoSet) -> Iterator[str]:
    for column in ("label", "site")[: 1 + bool(photos.sites)]:
        counts = Counter(getattr(example, column) or "(blank)" for example in photos.examples)
        yield f"  {column}s: " + ", ".join(f"{name} {n}" for name, n in counts.most_common())
