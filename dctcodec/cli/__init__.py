"""The `dctcodec` command. Each subcommand is the `command` of the module with its name."""

import gc
import os
import signal
import warnings
from importlib import import_module
from typing import Any

import click

import dctcodec as dc
from dctcodec.cli.printing import printable, reworded
from dctcodec.errors import Error, describe

COMMANDS = ["encode", "decode", "transform", "info", "compare", "sweep", "explain", "doctor"]


class _Commands(click.Group):
    """Imports only the subcommand that runs, and reports its errors in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"dctcodec.cli.{name}").command if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click leaves quietly
        except (Error, OSError, TypeError, ValueError) as error:
            command = self.get_command(ctx, ctx.invoked_subcommand or "")
            raise click.ClickException(printable(reworded(describe(error), command))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(dc.__version__, prog_name="dctcodec")
def cli() -> None:
    """A JPEG codec with Pillow's exact results, on the GPU or the CPU."""
    if not gc.isenabled():
        gc.freeze()  # modules are never garbage, so no search need visit them, even at exit
        gc.enable()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up, as after Ctrl-C
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # nohup ignores it
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_: f"Warning: {printable(message)}\n"
    # Nothing here uses BLAS, whose threads would spin on every core as NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until the subcommand is imported
    cli(prog_name="dctcodec")
