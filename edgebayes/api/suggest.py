"""`edgebayes.suggest`."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edge_runtime import Classifier, EdgeBayesError, Segmenter
from edge_runtime.data.dataset import Example, read_unlabelled
from edge_runtime.data.formats.drafts import PHOTO_FOLDER, WRITERS, Draft, draft_files
from edge_runtime.data.groups import Identity, group_photos, identify
from edge_runtime.data.sessions import shot_tags
from edge_runtime.data.tables import write_table
from edge_runtime.errors import OptionError
from edge_runtime.files import filling, require_empty
from edge_runtime.image.io import load_photo
from edge_runtime.model import within
from edge_runtime.names import key
from edge_runtime.screener import open_model
from edgebayes.api.paths import PathLike
from train.active_learning import Candidate, assess, choose

DEFAULT_COUNT, MAX_COUNT = 50, 1000
JPEG_QUALITY = 95
MIN_SAVED_SIDE = 2048  # A JPEG is halved for as long as both its sides stay this long.

log = logging.getLogger("edgebayes")


@dataclass(frozen=True)
class Suggestions:
    """The photos to label next. It stands for the folder that holds them and their drafts."""

    folder: Path
    considered: int
    """How many photos were fit to be suggested."""
    photos: list[Path] = field(repr=False)
    """The original photos, the most useful first."""
    failures: list[str]
    """Why a photo could not be read, for each one that could not."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        return (
            f"Chose {len(self.photos)} of {self.considered} photos to label: {self.folder}\n"
            "Any outlines there are model-labelled drafts, which a person must check"
        )


class _Assessed(NamedTuple):
    path: Path
    identity: Identity
    candidate: Candidate


def suggest(
    model: PathLike,
    folder: PathLike,
    out: PathLike,
    *,
    count: int = DEFAULT_COUNT,
    format: str = "coco",
) -> Suggestions:
    """Choose the photos whose labels would teach most, and write them with draft outlines.

    Args:
        model: A file that `convert` wrote. A classifier chooses photos, but writes no drafts.
        folder: The unlabelled photos.
        out: A new or empty folder.
        count: How many photos to choose.
        format: "coco", for CVAT and Label Studio, or "labelme".

    Example:
        edgebayes.suggest("model.tflite", "more-photos", out="to-label", count=30)
    """
    count, out = within("--count", count, 1, MAX_COUNT), Path(out)
    if format not in WRITERS:
        raise OptionError(f"--format must be {' or '.join(WRITERS)}; got {format!r}")
    if out.resolve().is_relative_to(Path(folder).resolve()):
        raise EdgeBayesError(f"{out}: lies among the photos of {folder}; choose another --out")
    require_empty(out)
    opened, failures = open_model(model), list[str]()
    assessed = list(_assess_all(opened, read_unlabelled(Path(folder)), failures))
    if not assessed:
        raise EdgeBayesError("\n".join([f"{folder}: holds no photo fit to label", *failures]))

    grouping = group_photos([each.identity for each in assessed])
    places = choose([each.candidate for each in assessed], grouping.numbers.tolist(), count)
    chosen = [assessed[place] for place in places]
    patients = [assessed[place].identity.patient or grouping.names[place] for place in places]
    with filling(out) as partial:
        _write(partial, opened, chosen, patients, format, Path(folder).absolute())
    return Suggestions(out, len(assessed), [each.path for each in chosen], failures)


def _assess_all(
    model: Segmenter | Classifier, examples: Sequence[Example], failures: list[str]
) -> Iterator[_Assessed]:
    for example in examples:
        try:
            result = model.predict(example.photo)
        except EdgeBayesError as error:
            failures.append(str(error))
            continue
        if candidate := assess(result):
            identity = identify(example.photo, example.patient, example.group, result.photo)
            yield _Assessed(example.photo, identity, candidate)
        else:
            log.info("Passed over %s: %s", example.photo, result.reasons[0])


def _write(
    out: Path,
    model: Segmenter | Classifier,
    chosen: Sequence[_Assessed],
    patients: Sequence[str],
    format: str,
    source: Path,
) -> None:
    """Save the photos upright, since tools differ on EXIF's orientation.

    Tools may be online, so only the tags stay by which a photo joins others of its patient.
    """
    names, drafts = _distinct_names([each.path for each in chosen]), []
    (out / PHOTO_FOLDER).mkdir()
    for name, each in zip(names, chosen, strict=True):
        image = load_photo(each.path, MIN_SAVED_SIDE // 2).image
        image.info, exif = {}, Image.Exif()
        exif.update(shot_tags(each.path.read_bytes()))
        image.save(out / PHOTO_FOLDER / name, quality=JPEG_QUALITY, exif=exif)
        if isinstance(model, Segmenter):
            drafts.append(Draft(name, image.size, model.predict(each.path).mask))
    for path, content in draft_files(drafts, format).items() if drafts else ():
        (out / path).parent.mkdir(exist_ok=True)
        (out / path).write_bytes(content)
    write_table(out / "groups.csv", [("image", "group"), *zip(names, patients, strict=True)])
    rows = [
        (
            rank,
            name,
            each.path.absolute().relative_to(source).as_posix(),
            each.candidate.uncertainty,
        )
        for rank, (name, each) in enumerate(zip(names, chosen, strict=True), 1)
    ]
    write_table(out / "ranking.csv", [("rank", "photo", "source", "uncertainty"), *rows])


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    names: dict[str, str] = {}
    for path in paths:
        numbered = (f"{path.stem}-{number}" for number in itertools.count(2))
        stem = next(s for s in itertools.chain([path.stem], numbered) if key(s) not in names)
        names[key(stem)] = f"{stem}.jpg"
    return list(names.values())
