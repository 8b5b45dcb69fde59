"""Arguments and options that several commands share."""

import math
from pathlib import Path

import click

from edge_runtime.segmenter import DEFAULT_RECALL, DEFAULT_SAMPLES, MAX_SAMPLES, MAX_THREADS

PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, file_okay=False)
SAMPLES = click.IntRange(1, MAX_SAMPLES)
THREADS = click.IntRange(1, MAX_THREADS)


def finite(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    """A callback for float options: click's ranges let "nan" through."""
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a finite number")
    return value


samples = click.option(
    "--samples", type=SAMPLES, default=DEFAULT_SAMPLES, show_default=True, help="Draws per photo."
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
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    callback=finite,
    default=DEFAULT_RECALL,
    show_default=True,
    help="The share of a lesion's pixels that the safety margin holds on average.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
