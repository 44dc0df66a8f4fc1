"""The command that compiles ahead."""

import click

from imgpca.cli import options
from imgpca.cli.help import Command
from imgpca.cli.printing import Printer
from imgpca.errors import OutputError


@click.command(cls=Command, short_help="Compile the codec now, so that no later run waits for it.")
@options.reporting
def warm(printer: Printer) -> None:
    """Compile every method into numba's cache, on all cores, and print where that is.

    \b
    Examples:
      imgpca warm
      NUMBA_CACHE_DIR=/opt/imgpca-cache imgpca warm
    """
    from imgpca.codec import warming

    with printer.attempt(None):
        if not (folder := warming.cache_folder()):
            raise OutputError("no folder for the cache is writable; set NUMBA_CACHE_DIR to one")
        list(printer.progress(warming.warm(), len(warming.JOBS), "Compiling"))
        printer.record(None, folder)
        printer.line(f"The compiled codec is in {folder}")
