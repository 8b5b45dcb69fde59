"""All that a run needs in order to go on exactly where it stopped."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime import EdgeBayesError
from edge_runtime.files import replacing

CHECKPOINT_NAME = "checkpoint.npz"


@dataclass
class State:
    step: int = 0
    seconds: float = 0.0
    recent_losses: list[float] = field(default_factory=list)
    """Of the steps since the last entry in `history`."""
    history: list[dict[str, float]] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)


def save_checkpoint(path: Path, model: Any, state: State) -> None:
    progress = {key: value for key, value in vars(state).items() if key != "best_weights"}
    arrays = [variable.numpy() for variable in _variables(model)] + state.best_weights
    with replacing(path) as partial:
        np.savez(partial, *arrays, progress=json.dumps(progress))


def load_checkpoint(path: Path, model: Any) -> State:
    """Restore the compiled `model`, its optimizer and its dropout generators."""
    variables = _variables(model)
    try:
        with np.load(path) as saved:
            arrays = [saved[f"arr_{index}"] for index in range(len(saved.files) - 1)]
            progress = json.loads(str(saved["progress"]))
        for variable, array in zip(variables, arrays[: len(variables)], strict=True):
            variable.assign(array)
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise EdgeBayesError(f"{path}: is damaged; delete it to train from the start") from error
    return State(**progress, best_weights=arrays[len(variables) :])


def _variables(model: Any) -> list[Any]:
    return [*model.trainable_variables, *model.non_trainable_variables, *model.optimizer.variables]
