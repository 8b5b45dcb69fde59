"""The optimizers of the mobile models, and the schedule of all."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

WARM_UP = 0.05  # The share of the run over which the learning rate rises.
MUON_PACE = 0.5  # The root mean square of a matrix's step, as a share of its learning rate.


def schedule(progress: float) -> float:
    """Return the share of the peak learning rate at `progress`, which runs from 0 to 1."""
    return min(1, 0.01 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


class ScaledAdam(keras.optimizers.Adam):
    """Adam whose step for a variable is multiplied by `scales[variable.path]`, if that is there."""

    def __init__(self, scales: dict[str, Any]) -> None:
        super().__init__(global_clipnorm=1.0)
        self._scales = scales

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self._ordered_scales = [self._scales.get(variable.path, 1.0) for variable in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        scale = self._ordered_scales[self._get_variable_index(variable)]
        super().update_step(gradient, variable, learning_rate * scale)


class ScaledMuon(ScaledAdam):
    """Pointwise convolutions take Muon's orthogonal steps. Keras's Muon leaves them to Adam."""

    def __init__(self, scales: dict[str, Any]) -> None:
        super().__init__(scales)
        self._muon = keras.optimizers.Muon()

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if tuple(variable.shape[:2]) != (1, 1) or variable.shape[-1] == 1:
            super().update_step(gradient, variable, learning_rate)
            return
        index, muon = self._get_variable_index(variable), self._muon
        scale, momentum = self._ordered_scales[index], self._momentums[index]
        self.assign(momentum, muon.momentum * momentum + gradient * scale)
        ahead = ops.squeeze(muon.momentum * momentum + gradient * scale, (0, 1))
        direction = muon.zeropower_via_newtonschulz5(ahead, muon.ns_steps)
        size = learning_rate * (MUON_PACE * math.sqrt(max(variable.shape)) * scale)
        self.assign_sub(variable, direction[None, None] * size)


# Each takes the factors on its learning rate, by variable. The second paper's RMSprop has none.
OPTIMIZERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "adam": ScaledAdam,
    "muon": ScaledMuon,
    "rmsprop": lambda scales: keras.optimizers.RMSprop(),
}
