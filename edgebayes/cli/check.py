"""`edgebayes check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_runtime.data.dataset import task_of
from edge_runtime.data.layout import find_split, keep_apart
from edge_runtime.data.options import DataOptions
from edge_runtime.model_file import CLASSIFICATION
from edgebayes.cli import options
from edgebayes.cli import training_options as training
from edgebayes.cli.data_options import with_data_options
from train.recipe import EFFICIENTNETS

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, default="out/check", show_default=True)
@training.task
@training.plausible
@with_data_options
def check(
    data: Path, out: Path, task: str | None, matrix: Path | None, data_options: DataOptions
) -> None:
    """List all that is wrong with labelled photos, and show how they are read."""
    from train.data.audit import audit_data
    from train.data.check import SIZE, report

    keep_apart(data, out)
    found = audit_data(data, SIZE, _task(data, task, matrix), matrix, data_options)
    for line in report(found, out):
        click.echo(click.format_filename(line))
    if any(found.problems.values()):
        raise SystemExit(1)


def _task(data: Path, task: str | None, matrix: Path | None, model: str = "") -> str:
    if matrix or model in EFFICIENTNETS:
        if task not in (None, CLASSIFICATION):
            raise click.UsageError("--plausible and EfficientNet are for classification only")
        return CLASSIFICATION
    return task or task_of(find_split(data, "train"))
