"""The command line: the only code that prints or exits."""

import atexit
import gc
import logging
import os
import sys
import warnings
from typing import Any

import click

from imgpca.cli import (
    archiving,
    bands,
    denoising,
    eigenimages,
    explaining,
    inspecting,
    learning,
    options,
    running,
    storing,
    streams,
    verifying,
    viewing,
    warming,
)
from imgpca.cli.help import list_commands
from imgpca.cli.printing import NoticeHandler, say
from imgpca.errors import Spelling
from imgpca.support.output import discard_unfinished
from imgpca.support.threads import thread_count
from imgpca.support.version import __version__

_WRONG_USAGE, _INTERRUPTED = 2, 130


class _Commands(click.Group):
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        streams.accept_any_text()
        try:
            return super().main(*arguments, **keywords)
        except OSError as error:
            if error.filename is None:  # From printing the help or the version.
                streams.abandon_stdout()
            subject = error.filename or "standard output: cannot be written"
            say("error", f"{subject}: {error.strerror}")
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        # One handler at the root also keeps other libraries' log lines off the terminal.
        handler = NoticeHandler()
        logging.getLogger().addHandler(handler)
        logging.getLogger("imgpca").setLevel(logging.INFO)
        Spelling.uses_flags = True
        try:
            with warnings.catch_warnings(action="always", category=UserWarning):
                warnings.showwarning = lambda message, *_, **__: say("warning", message)
                options.checked(thread_count)
                return super().invoke(ctx)
        except click.UsageError as error:
            say("error", error.format_message())
            ctx.exit(_WRONG_USAGE)
        except KeyboardInterrupt:
            for messages in list(running.unsaid_warnings.values()):
                for message in messages:
                    say("warning", message)
            say("error", "interrupted")
            discard_unfinished()
            os._exit(_INTERRUPTED)  # An ordinary exit would wait for the threads' current work.
        finally:
            Spelling.uses_flags = False
            logging.getLogger().removeHandler(handler)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        list_commands(self, formatter)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        learning.reconstruct,
        learning.grid,
        learning.gallery,
        bands.bands,
        eigenimages.eigenimages,
        denoising.denoise,
        explaining.explain,
        explaining.animate,
        storing.compress,
        storing.decompress,
        archiving.archive,
        archiving.restore,
        viewing.view,
        verifying.verify,
        inspecting.compare,
        inspecting.info,
        warming.warm,
    ],
)
@click.version_option(__version__, prog_name="imgpca")
def main() -> None:
    """Compress images with principal component analysis, and see what it loses.

    \b
    Examples:
      imgpca reconstruct images/astronaut.png --gray
      imgpca gallery images/ -o gallery
      imgpca compress photo.png --psnr 40
    """
    gc.set_threshold(100_000)  # Or importing numba spends a tenth of the run in collections.
    atexit.register(gc.freeze)  # A last collection of numba's objects would take 0.1 s.
