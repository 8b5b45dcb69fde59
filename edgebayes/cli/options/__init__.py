"""Arguments and options that several commands share."""

import math
from pathlib import Path
from typing import Any

import click

from edge_runtime.classifier import DEFAULT_COVERAGE
from edge_runtime.model import AUTO, MAX_SAMPLES, MAX_THREADS, SINGLE
from edge_runtime.segmenter import DEFAULT_RECALL

PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, file_okay=False)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
COUNT = click.IntRange(1, MAX_SAMPLES)
THREADS = click.IntRange(1, MAX_THREADS)


class SamplesType(click.ParamType):  # type: ignore[type-arg]  # Older clicks take no argument.
    name = f"N|{AUTO}|{SINGLE}"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value in (AUTO, SINGLE):
            return value
        try:
            return COUNT.convert(value, param, ctx)
        except click.BadParameter:
            self.fail(f"must be from 1 to {MAX_SAMPLES}, {AUTO} or {SINGLE}", param, ctx)


SAMPLES = SamplesType()


def finite(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    """Refuse "nan" for a float option, since click's ranges let it through."""
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a finite number")
    return value


samples = click.option(
    "--samples",
    type=SAMPLES,
    default=AUTO,
    show_default=True,
    help=f"Monte Carlo samples per photo. {AUTO} stops once the result has converged; "
    f"{SINGLE} is a one-pass approximation.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    default=0,
    show_default=True,
    help="The same seed gives the same result.",
)
threads = click.option(
    "--threads", type=THREADS, default=1, show_default=True, help="Cores to use."
)
recall = click.option(
    "--recall",
    type=SHARE,
    callback=finite,
    default=DEFAULT_RECALL,
    show_default=True,
    help="The share of a lesion's pixels that the safety margin holds on average.",
)
coverage = click.option(
    "--coverage",
    type=SHARE,
    callback=finite,
    default=DEFAULT_COVERAGE,
    show_default=True,
    help="How often a classifier's set of labels holds the true one.",
)
classifier = click.option(
    "--classifier",
    type=PATH,
    metavar="TYPES.tflite",
    help="A second model, which names the type of what MODEL outlines.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
