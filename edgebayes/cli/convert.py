"""`edgebayes convert`."""

from typing import Any

import click

from convert.options import DEFAULT_PRECISION, DEFAULT_SIZE
from edge_runtime.model_file import PRECISIONS
from edgebayes.api import convert as api
from edgebayes.cli import options
from edgebayes.cli.options.data import with_data_options

OWN = "For MODEL.keras: "


@click.command(short_help="Turn a run or a Keras model into one verified .tflite file.")
@click.argument("source", type=options.PATH, metavar="RUN|MODEL.keras")
@click.option(
    "--out", type=options.PATH, required=True, metavar="MODEL.tflite", help="The file to write."
)
@click.option(
    "--precision", type=click.Choice(PRECISIONS), default=DEFAULT_PRECISION, show_default=True
)
@click.option(
    "--data",
    type=options.PATH,
    help=f"The run's photos, if they have moved. {OWN}photos that it was not trained on.",
)
@click.option(
    "--input-range",
    type=(float, float),
    metavar="LOW HIGH",
    help=f"{OWN}what black and white become.  [default: 0 255]",
)
@click.option("--mean", type=(float,) * 3, metavar="R G B", help=f"{OWN}then subtracted.")
@click.option("--std", type=(float,) * 3, metavar="R G B", help=f"{OWN}then divided by.")
@click.option("--bgr", is_flag=True, help=f"{OWN}it takes blue first, as OpenCV reads photos.")
@click.option(
    "--size", type=int, help=f"{OWN}its input's side, if not fixed.  [default: {DEFAULT_SIZE}]"
)
@click.option(
    "--model-output",
    metavar="NAME|N",
    help=f"{OWN}which of several outputs to use.  [default: 0, the first]",
)
@click.option("--channel", type=int, help=f"{OWN}the output's channel that is lesion, from 0.")
@click.option(
    "--label",
    "labels",
    multiple=True,
    help=f"{OWN}repeat it for each label, in the output's order.  [default: alphabetical]",
)
@click.option(
    "--plausible",
    type=options.PATH,
    metavar="SITES.csv",
    help=f"{OWN}the labels that can occur at each anatomical site.",
)
@with_data_options
def convert(**arguments: Any) -> None:
    """Turn a trained run, or your own Keras model, into one .tflite file.

    Dropout stays stochastic in the file. It is checked against Keras and calibrated on held-out
    photos, and is written only if it passes.

    \b
        edgebayes convert run --out model.tflite
        edgebayes convert unet.keras --data photos --out model.tflite --input-range 0 1
    """
    given = {name: value for name, value in arguments.items() if _was_given(name)}
    click.echo(api.convert(**given))


def _was_given(name: str) -> bool:
    source = click.get_current_context().get_parameter_source(name)
    return source is not click.core.ParameterSource.DEFAULT
