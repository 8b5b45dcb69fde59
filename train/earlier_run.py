"""Continuing from an earlier run's model, with `--from`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from convert.run_folder import MODEL_NAME, Run, read_finished_run, read_identities
from edge_runtime import EdgeBayesError
from edge_runtime.data.groups import Identity, find_overlap
from edge_runtime.files import file_hash
from train.recipe import Recipe

if TYPE_CHECKING:
    from train.data.dataset import PhotoSet


@dataclass(frozen=True)
class EarlierRun:
    folder: Path
    run: Run
    digest: str
    """The hash of its model's file."""
    learned_from: list[Identity] | None
    """The photos that it or its own forerunners were fitted to. None if that is not known."""

    @classmethod
    def open(cls, folder: Path) -> Self:
        run, identities = read_finished_run(folder), read_identities(folder)
        if not (folder / MODEL_NAME).is_file():
            raise EdgeBayesError(f"{folder / MODEL_NAME}: is missing")
        learned_from = None
        if identities is not None:
            held_out = {each["sha256"] for each in run.held_out.values()}
            learned_from = [each for each in identities if each.sha256 not in held_out]
        return cls(folder, run, file_hash(folder / MODEL_NAME), learned_from)

    def require_network(self, recipe: Recipe) -> None:
        """Raise unless `recipe` builds the network that this run trained."""
        for key in ("task", "model", "pretrained"):
            if self.run.recipe[key] != getattr(recipe, key):
                raise EdgeBayesError(
                    f"{self.folder}: holds a run with {key} {self.run.recipe[key]} rather than "
                    f"{getattr(recipe, key)}, so training cannot continue from it"
                )

    def seen(self, photos: "PhotoSet") -> NDArray[np.bool_]:
        """Mark the photos that the earlier model may have learned from, or whose patient it has.

        Formats 1 to 3 list only their held-out photos. Any other may have been trained on, even
        one of the same patient, since those releases grouped photos by fewer rules.
        """
        if self.learned_from is None:
            held_out = {each["sha256"] for each in self.run.held_out.values()}
            return np.array([each.sha256 not in held_out for each in photos.identities])
        overlaps = find_overlap(photos.identities, self.learned_from, same_ids=True)
        return np.isin(np.arange(len(photos.names)), [each.photo for each in overlaps])
