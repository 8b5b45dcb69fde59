"""The root command. Each subcommand has a module of its name, imported only when asked for."""

from contextlib import ExitStack
from importlib import import_module
from typing import Any

import click

from edge_runtime.errors import EdgeBayesError, OptionError, cause_of
from edgebayes.cli.console import hiding_native_output, showing_log
from edgebayes.extras import naming_extras

COMMANDS = (
    "demo",
    "check",
    "train",
    "convert",
    "predict",
    "inspect",
    "evaluate",
    "suggest",
    "crossval",
    "package",
    "bench",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"edgebayes.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with ExitStack() as console, naming_extras():
                if not ctx.params["verbose"]:
                    console.enter_context(hiding_native_output())
                console.enter_context(showing_log(ctx.params["verbose"]))
                return super().invoke(ctx)
        except OptionError as error:
            name = ctx.invoked_subcommand or ""
            usage = click.Context(self.get_command(ctx, name) or self, ctx, name)
            raise click.UsageError(str(error), usage) from error
        except EdgeBayesError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(place + cause_of(error)) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edgebayes")
@click.option("--verbose", is_flag=True, help="Also show what TensorFlow and other libraries log.")
def main(verbose: bool) -> None:
    """Outline lesions in photos and name their type, with uncertainty, on small CPUs.

    A research toolkit, not a medical device. To see the whole path on synthetic photos:

    \b
        edgebayes demo
    """
