"""All that a run needs in order to go on exactly where it stopped."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime import EdgeBayesError
from edge_runtime.files import replacing

CHECKPOINT_NAME = "checkpoint.npz"
BEST, PSEUDO_LABELS = "best/", "pseudo_labels"

Weights = dict[str, np.ndarray]


@dataclass
class State:
    step: int = 0
    seconds: float = 0.0
    recent_losses: list[float] = field(default_factory=list)
    """The losses of the steps since the last entry in `history`."""
    history: list[dict[str, float]] = field(default_factory=list)
    best_weights: Weights = field(default_factory=dict)
    pseudo_labels: np.ndarray | None = None
    """The teacher's probabilities, once it has done its work."""
    teacher_seconds: float = 0.0


def get_weights(model: Any) -> Weights:
    return {variable.path: variable.numpy() for variable in model.weights}


def set_weights(model: Any, weights: Weights) -> None:
    for variable in model.weights:
        variable.assign(weights[variable.path])


def save_checkpoint(path: Path, model: Any, state: State) -> None:
    progress = {
        k: value for k, value in vars(state).items() if k not in ("best_weights", PSEUDO_LABELS)
    }
    arrays = {name: variable.numpy() for name, variable in _variables(model).items()}
    arrays |= {BEST + name: values for name, values in state.best_weights.items()}
    if state.pseudo_labels is not None:
        arrays[PSEUDO_LABELS] = state.pseudo_labels
    with replacing(path) as partial:
        np.savez(partial, progress=json.dumps(progress), **arrays)


def load_checkpoint(path: Path, model: Any) -> State:
    """Restore the compiled `model`, its optimizer and its dropout generators."""
    try:
        with np.load(path) as saved:
            progress = json.loads(str(saved["progress"]))
            arrays = _named(saved, model) if "arr_0" in saved else dict(saved)
        for name, variable in _variables(model).items():
            variable.assign(arrays[name])
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise EdgeBayesError(f"{path}: is damaged; delete it to train from the start") from error
    best = {name.removeprefix(BEST): arrays[name] for name in arrays if name.startswith(BEST)}
    return State(**progress, best_weights=best, pseudo_labels=arrays.get(PSEUDO_LABELS))


def _variables(model: Any) -> dict[str, Any]:
    """Name each variable. A path will not do: Keras numbers its seed generators by process."""
    owners = {layer.name: layer for layer in model.layers} | {"optimizer": model.optimizer}
    return {
        f"{name}/{variable.name}": variable
        for name, owner in owners.items()
        for variable in owner.variables
    }


def _named(saved: Mapping[str, np.ndarray], model: Any) -> Weights:
    """Name the arrays of a checkpoint of run formats 1 to 3, which holds them in this order."""
    name_of = {id(variable): name for name, variable in _variables(model).items()}
    held = [*model.trainable_variables, *model.non_trainable_variables, *model.optimizer.variables]
    names = [name_of[id(variable)] for variable in held]
    names += [BEST + variable.path for variable in model.weights]
    return {name: saved[f"arr_{place}"] for place, name in enumerate(names[: len(saved) - 1])}
