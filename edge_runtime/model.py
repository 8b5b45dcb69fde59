"""What a segmenter and a classifier share: the file, its interpreters and the settings' limits."""

import operator
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import ClassVar, Final, Literal

import numpy as np

from edge_runtime.errors import EdgeBayesError, OptionError
from edge_runtime.model_file import read_model
from edge_runtime.sampling.interpreter import Sampler

SampleCount = int | Literal["auto", "single"]

AUTO: Final = "auto"
SINGLE: Final = "single"
MAX_SAMPLES = 100_000
MAX_SEED = 2**64 - 1
MAX_THREADS = 256
SCRATCH_BYTES = 1 << 22


class Model:
    """`threads` is how many cores one call uses.

    Calls from several threads run side by side, each on an interpreter of its own.
    """

    task: ClassVar[str]

    def __init__(self, model: str | os.PathLike[str], *, threads: int = 1) -> None:
        threads = within("threads", threads, 1, MAX_THREADS)
        # Once a block this large has been freed, glibc keeps smaller ones instead of handing their
        # pages back and faulting them in again for every photo.
        np.empty(SCRATCH_BYTES, np.uint8)
        self._path = model
        graph, self.metadata = read_model(model)
        if self.metadata.task != self.task:
            raise EdgeBayesError(f"{model}: is a model for {self.metadata.task}, not {self.task}")
        self._new_sampler = partial(Sampler, graph, self.metadata.dropout_layers, threads)
        try:
            self._idle = deque([self._new_sampler()])
        except (RuntimeError, ValueError) as error:
            raise EdgeBayesError(f"{model}: this interpreter cannot load it: {error}") from error

    @property
    def accelerated(self) -> bool:
        """Whether this interpreter hands the model to XNNPACK."""
        with self._sampler() as sampler:
            return sampler.delegated()

    def checked(self, samples: SampleCount) -> SampleCount:
        """`samples` as this model will run it. Raises if it cannot."""
        if samples not in (AUTO, SINGLE):
            samples = within("samples", samples, 1, MAX_SAMPLES, f', "{AUTO}" or "{SINGLE}"')
        return samples if self.metadata.dropout_layers else 1

    @contextmanager
    def _sampler(self) -> Iterator[Sampler]:
        try:
            sampler = self._idle.pop()
        except IndexError:
            sampler = self._new_sampler()
        yield sampler
        self._idle.append(sampler)  # One that was interrupted is not used again.


def within(name: str, value: int, low: int, high: int, others: str = "") -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise OptionError(
            f"{name} must be a whole number from {low} to {high}{others}; got {value!r}"
        )
    return operator.index(value)


def promised(name: str, share: float) -> float:
    if not 0 < share < 1:
        raise OptionError(f"{name} must be above 0 and below 1; got {share!r}")
    return share
