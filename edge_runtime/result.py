"""What every result can do: describe itself, draw itself and be saved.

A result has one part for each model that ran, and each part supplies its own share of the text, the
record and the picture. Drawing is imported on first use, which keeps `import edge_runtime` quick.
"""

import hashlib
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from PIL import Image

from edge_runtime.decision import Decision
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import Photo

SYNTHETIC_CAPTION = "Model trained on synthetic photos"
PICTURE_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
JPEG_QUALITY = 90


class Result(ABC):
    """The base of `Segmentation`, `Classification` and `Screening`."""

    if TYPE_CHECKING:

        @property
        def unfit(self) -> bool: ...
        @property
        def reasons(self) -> list[str]: ...
        @property
        def confidence(self) -> float: ...

    @property
    @abstractmethod
    def parts(self) -> Sequence["TaskResult"]:
        """The result of each model that ran."""

    @property
    def needs_review(self) -> bool:
        """Whether a person must look. `reasons` says why."""
        return bool(self.reasons)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def __str__(self) -> str:
        """Return the line that `edgebayes predict` prints."""
        clauses = list(self.reasons)
        if not self.unfit:  # What was found on an unfit photo is not worth repeating.
            findings = ", ".join(part._finding() for part in self.parts)
            clauses.append(f"{findings}, confidence {self._rounded_confidence:.2f}")
        clauses += [remark for part in self.parts for remark in part._remarks()]
        text = "; ".join(clauses)
        if self.needs_review:
            text = f"NEEDS REVIEW: {text}"
        return f"{text} ({SYNTHETIC_CAPTION.lower()})" if self._synthetic else text

    def plot(self) -> Image.Image:
        """Return the picture that `edgebayes predict` saves: decision, photo and findings."""
        from edge_runtime.output import page

        first, *others = self.parts
        picture = first._picture()
        width = page.page_width(picture)
        text = "; ".join(self.reasons or [part._headline() for part in self.parts])
        captions = [SYNTHETIC_CAPTION] if self._synthetic else []
        return page.stacked(
            [
                page.banner(width, text, self.needs_review, self._rounded_confidence),
                picture,
                first._panel(width, self.unfit, captions),
                *(part._panel(width, self.unfit, []) for part in others),
            ]
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Save the result, and return the path of its main picture.

        Args:
            path: A .jpg or .png file for the picture of `plot`. Any other path is a folder, which
                gets the pictures and the line in results.jsonl that `edgebayes predict` writes.

        Raises:
            EdgeBayesError: If the picture would replace a file that `save` did not write.

        Example:
            segmenter.predict("photo.jpg").save("results")
        """
        from edge_runtime.output.result_folder import ResultFolder, main_picture
        from edge_runtime.ownership import Outputs

        path = Path(path)
        if kind := PICTURE_FORMATS.get(path.suffix.lower()):
            outputs, content = Outputs(path.parent, "save"), self._encoded_plot(kind)
            if not outputs.is_free(path.name, content):
                raise EdgeBayesError(f"{path}: would be replaced; move it or choose another name")
            return outputs.write(path.name, content)
        source = self.parts[0].photo.path or Path("photo")
        record = {"photo": source.name if source.is_absolute() else str(source)} | self.record()
        folder = ResultFolder(path)
        record = folder.add(source, Path(source.name), record, self.picture_files())
        folder.compact()
        return path / main_picture(record)

    def record(self) -> dict[str, Any]:
        """Return the result as plain values for JSON, under the keys of results.jsonl."""
        first = self.parts[0]
        record = {
            "needs_review": self.needs_review,
            "reasons": self.reasons,
            "unfit": self.unfit,
            "confidence": self._rounded_confidence,
            # Hashing the network's input tells two photos of one name apart with no more reading.
            "fingerprint": hashlib.sha256(first.photo.pixels.tobytes()).hexdigest()[:16],
            "width": first.photo.size[0],
            "height": first.photo.size[1],
            "samples": first.samples,
            "approximate": first.approximate,
            "seed": first.seed,
        }
        for part in self.parts:
            record |= part._record(self.unfit)
        return record | {"synthetic_model": self._synthetic}

    def picture_files(self) -> dict[str, bytes]:
        """Return the content of each picture file, by its key in results.jsonl."""
        first = self.parts[0]
        return first._map_files() | {first._plot_key: self._encoded_plot("JPEG")}

    def _repr_png_(self) -> bytes:
        """Show the picture in a notebook."""
        return self._encoded_plot("PNG")

    def _encoded_plot(self, kind: str) -> bytes:
        return encoded(self.plot(), kind, quality=JPEG_QUALITY)

    @property
    def _rounded_confidence(self) -> float:
        return round(self.confidence, 4)

    @property
    def _synthetic(self) -> bool:
        return any(part.synthetic_model for part in self.parts)


@dataclass(frozen=True, eq=False, repr=False)
class TaskResult(Decision, Result):
    """One model's result. Where a method takes `unfit`, it is the decision of all the models."""

    photo: Photo
    _: KW_ONLY
    seed: int = 0
    synthetic_model: bool = False
    """Whether the model was trained on synthetic photos."""

    _plot_key: ClassVar[str]

    @property
    def parts(self) -> Sequence["TaskResult"]:
        return [self]

    @abstractmethod
    def _finding(self) -> str:
        """Say what was found, for the terminal."""

    def _remarks(self) -> list[str]:
        """Return what the terminal adds after the findings."""
        return []

    @abstractmethod
    def _headline(self) -> str:
        """Say what was found, for the picture's banner."""

    @abstractmethod
    def _record(self, unfit: bool) -> dict[str, Any]:
        """Return this task's keys of the record."""

    @abstractmethod
    def _picture(self) -> Image.Image:
        """Draw the photo, with whatever this task lays over it."""

    @abstractmethod
    def _panel(self, width: int, unfit: bool, captions: list[str]) -> Image.Image:
        """Draw this task's panel, which goes below the photo."""

    def _map_files(self) -> dict[str, bytes]:
        """Return the files that are saved beside the plot."""
        return {}


def encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    """Return `picture` as the content of a file of this format."""
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()
