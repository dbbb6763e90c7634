"""The `moodkit` command."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer
from typer import Option

import moodkit as mk
from moodkit.cli import clinical, fitting, modelling, planning, theories
from moodkit.cli.common import BAD_INPUT
from moodkit.cli.reading import with_reading
from moodkit.errors import InputError

PANELS = {
    "Fit data": fitting,
    "Clinical questions": clinical,
    "Plan a study": planning,
    "Models": modelling,
    "Theories": theories,
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"moodkit {mk.__version__}")
        raise typer.Exit


@app.callback()
def moodkit(version: Annotated[bool, Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Computational models of mood. Exit status: 0 done, 2 bad input, 3 written but not converged."""


for panel, module in PANELS.items():
    for command in module.COMMANDS:
        app.command(rich_help_panel=panel)(with_reading(command))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Imports make many objects that last. Collecting among them, then and at exit, would cost half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="moodkit")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
