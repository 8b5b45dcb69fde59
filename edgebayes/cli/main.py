"""The root command. Each subcommand has a module of its name, imported only when asked for."""

from importlib import import_module
from typing import Any

import click

from edge_runtime.errors import EdgeBayesError, cause_of

COMMANDS = (
    "demo",
    "check",
    "train",
    "convert",
    "predict",
    "inspect",
    "evaluate",
    "crossval",
    "package",
    "bench",
)
TRAINING = "tensorflow keras flatbuffers huggingface_hub matplotlib safetensors scipy sklearn tqdm"
EXTRAS = dict.fromkeys(TRAINING.split(), "train") | {"distributed": "cluster", "yaml": "yolo"}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"edgebayes.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EdgeBayesError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(place + cause_of(error)) from error
        except ModuleNotFoundError as error:
            extra = EXTRAS.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            raise click.ClickException(
                f"`{ctx.invoked_subcommand}` needs the {extra} extra here; "
                f'in the edgebayes checkout, run: pip install ".[{extra}]"'
            ) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edgebayes")
def main() -> None:
    """Outline lesions in photos and name their type, with uncertainty, on small CPUs.

    A research toolkit, not a medical device.
    """
