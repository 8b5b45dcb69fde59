"""`edgebayes inspect`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from edge_runtime.model_file import read_model
from edgebayes.cli import options


@click.command()
@click.argument("model", type=options.PATH)
@options.as_json
def inspect(model: Path, as_json: bool) -> None:
    """Show a model's settings, recipe and conversion error.

    \b
    Example:
        edgebayes inspect model.tflite
    """
    content = {"bytes": model.stat().st_size, **read_model(model)[1].stored()}
    for table in ("familiarity", "missed_shares"):  # Thousands of numbers, for the runtime alone.
        del content["calibration"][table]
    click.echo(json.dumps(content) if as_json else "\n".join(_lines(content)))


def _lines(content: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in content.items():
        if key == "sites":
            yield f"dropout layers: {len(value)}"
            yield from (f"  {s['name']}: rate {s['rate']}, shape {list(s['shape'])}" for s in value)
        elif isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        else:
            items = value if isinstance(value, tuple | list) else [value]
            yield f"{indent}{key}: {', '.join(map(str, items))}"
