"""The `csp-iu` command, and what becomes of errors on their way out."""

import atexit
import gc
import pkgutil
import sys
from typing import Annotated

import typer

from csp_iu.cli import commands, options, terminal
from csp_iu.errors import CspIuError
from csp_iu.tasks.results import Exit

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in pkgutil.iter_modules(commands.__path__):
    command = pkgutil.resolve_name(f"{commands.__name__}.{module.name}:command")
    app.command(module.name)(options.with_shared_options(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"csp-iu {version('csp-iu')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Write down what you know about a scene. Get the best labelling that obeys it, proved."""


def main() -> None:
    # Start-up makes many lasting objects, and collecting them takes a sixth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.set_int_max_str_digits(0)  # Counts are exact, however long.
    try:
        with terminal.showing_notices():
            app(prog_name="csp-iu")
    except CspIuError as error:
        terminal.complain(str(error))
        sys.exit(Exit.BAD_INPUT)
    except MemoryError:
        terminal.complain("this input needs more memory than the machine has")
        sys.exit(Exit.BAD_INPUT)
