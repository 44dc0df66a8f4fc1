"""Arguments that several commands share, and their checks."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import wraps
from pathlib import Path
from typing import Any

import click

from imgpca.cli import streams
from imgpca.cli.printing import Printer
from imgpca.figures.layout import PAGE_WIDTH
from imgpca.image.arrays.patches import LARGEST_PATCH
from imgpca.image.limits import Limits
from imgpca.image.read_options import ReadOptions
from imgpca.study.options import StudyOptions, check_ks
from imgpca.support.checks import check_number, parse_number
from imgpca.support.output import check_output, no_more_open_than, write_file
from imgpca.support.streams import Stream

PIPE = "-"
PATH = click.Path(readable=False)  # For shell completion. The library reports a bad path.
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) ?([kmg]i?)?b?", str(text).strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a size; write it like 40000, 40K or 1.5MB")
    return int(Decimal(match[1]) * _UNITS[match[2] or ""])


def parse_ks(text: str) -> list[int]:
    if not re.fullmatch(r"\s*-?\d+\s*(,\s*-?\d+\s*)*", text):
        raise ValueError(f"{text!r} is not a list of whole numbers, like 10,30,50")
    return check_ks(int(part) for part in text.split(","))


def parse_numbers(text: str) -> float | tuple[float, ...]:
    numbers = tuple(map(float, text.split(",")))
    return numbers if len(numbers) > 1 else numbers[0]


def parse_region(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*\d+\s*(,\s*\d+\s*){3}", text):
        raise ValueError(f"{text!r} is not a box; give left,top,right,bottom, like 0,0,512,512")
    return tuple(map(int, text.split(",")))


def output(metavar: str, text: str) -> Callable[[Any], Any]:
    return click.option("-o", "--output", type=PATH, metavar=metavar, help=text)


def _only_one(context: click.Context, option: click.Parameter, given: tuple[Any, ...]) -> Any:
    """Refuse a repeated option. Other commands gather it, so it must not be dropped in silence."""
    if len(given) > 1:
        raise click.UsageError(f"{context.info_name} takes one {option.opts[0]}, not {len(given)}")
    return given[0] if given else None


def one_k(text: str, least: int | None = None, name: str = "k") -> Callable[[Any], Any]:
    kind = int if least is None else click.IntRange(least)
    return click.option(
        "-k", name, type=kind, multiple=True, callback=_only_one, metavar="N", help=text
    )


k = one_k("Keep the first N components.")
variance = click.option(
    "--variance",
    type=float,
    multiple=True,
    callback=_only_one,
    metavar="F",
    help="Keep the fewest components that hold this share.",
)
ks = click.option(
    "-k",
    "ks",
    type=parse_ks,
    multiple=True,
    callback=lambda _, __, lists: sorted(set().union(*lists)) or None,
    metavar="N,N,...",
    help="How many components each picture keeps.",
)
shares = click.option(
    "--variance",
    "shares",
    type=lambda text: [float(part) for part in text.split(",")],
    multiple=True,
    callback=lambda _, __, lists: list(set().union(*lists)) or None,
    metavar="F,F,...",
    help="Keep the fewest components that hold each share.",
)
data_range = click.option(
    "--data-range", type=float, metavar="N", help="The peak for PSNR and SSIM."
)
no_center = click.option(
    "--no-center", is_flag=True, help="Leave the mean in: the plain truncated SVD."
)
width = click.option(
    "--width",
    type=float,
    default=PAGE_WIDTH,
    show_default=True,
    metavar="INCHES",
    help="How wide a figure is.",
    callback=lambda _, __, inches: checked(check_number, inches, "width"),
)
patch = click.option(
    "--patch",
    type=click.IntRange(2, LARGEST_PATCH),
    metavar="N",
    help="Take N×N patches as the samples, not rows.",
)
channel_axis = click.option(
    "--channel-axis", type=int, metavar="N", help="An array's axis of bands; then none is alpha."
)
nodata = click.option("--nodata", type=parse_number, metavar="N", help="This value means missing.")
gray = click.option("--gray", is_flag=True, help="Convert to grey first.")
size = click.option(
    "--size", type=click.IntRange(1), metavar="N", help="Shrink so that the longer side is N."
)
strip = click.option("--strip", is_flag=True, help="Drop all metadata that may be personal.")
force = click.option("-f", "--force", is_flag=True, help="Replace an output that exists.")
recursive = click.option("-r", "--recursive", is_flag=True, help="Look in subfolders too.")
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Use N cores.  [default: all]"
)


_quiet = click.option("--quiet", is_flag=True, help="Print only warnings, errors and JSON.")
_json = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
_max_pixels = click.option(
    "--max-pixels",
    type=click.IntRange(1),
    metavar="N",
    help="Accept images of up to N pixels.  [default: 179 million]",
)


def reporting(command: Callable[..., None]) -> Any:
    """Give a command a `printer`, which also sets its exit status."""

    @wraps(command)
    def run(*, as_json: bool, quiet: bool, **given: Any) -> None:
        inputs = given.get("inputs") or [given.get("image")]
        is_piped = "output" in given and (given["output"] or inputs[0]) == PIPE
        printer = Printer(as_json=as_json, quiet=quiet, pipes_output=is_piped)
        command(printer=printer, **given)
        printer.finish()

    return _json(_quiet(run))


def common(command: Callable[..., None]) -> Any:
    return _max_pixels(reporting(command))


def studying(command: Callable[..., None]) -> Any:
    """Add the options that every view of a study shares, and hand them over as `study_options`."""
    shared = ("gray", "size", "patch", "data_range", "channel_axis", "nodata", "max_pixels")

    @wraps(command)
    def run(*, no_center: bool, ks: int | list[int] | None, **given: Any) -> None:
        chosen = {name: given.pop(name) for name in shared}
        shares = given.pop("shares", None)
        study_options = checked(
            StudyOptions.of, ks, variance=shares, center=not no_center, **chosen
        )
        with no_more_open_than([given.get("image")]):
            command(study_options=study_options, **given)

    wrapped = common(run)
    for add in (nodata, channel_axis, data_range, no_center, patch, size, gray):
        wrapped = add(wrapped)
    return wrapped


def reading(command: Callable[..., None]) -> Any:
    """Add the `common` options, and turn those on how to read an image into `read_options`."""

    @wraps(command)
    def run(*, max_pixels: int | None, gray: bool = False, **given: Any) -> None:
        limits = Limits(max_pixels)
        axis, missing = given.pop("channel_axis", None), given.pop("nodata", None)
        with no_more_open_than([given.get("image")]):
            command(read_options=ReadOptions(limits, axis, missing, gray), **given)

    return common(run)


def checked(check: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Run one of the library's checks on what was typed; its refusal is then wrong usage."""
    try:
        return check(*arguments, **keywords)
    except ValueError as error:
        raise click.UsageError(str(error)) from error


def source_of(name: str) -> Path | Stream:
    return Stream(sys.stdin.buffer, "standard input") if name == PIPE else Path(name)


def names_folder(name: str | None) -> bool:
    return (
        name is not None and name != PIPE and (name.endswith(("/", os.sep)) or os.path.isdir(name))
    )


def check_destination(name: str, source: str, *, force: bool) -> None:
    if name != PIPE:
        check_output(Path(name), [None if source == PIPE else Path(source)], force=force)
    elif sys.stdout and sys.stdout.isatty():
        raise click.UsageError("standard output is a terminal; redirect it, or name a file with -o")


def check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path], force: bool) -> None:
    """Refuse an output folder that cannot be used. Call this before the work.

    The folder itself is made only once there is something to put in it.
    """
    if str(folder) == PIPE:
        raise click.UsageError(
            "the results are a folder, so they cannot go to standard output; name one with -o"
        )
    for name in names if folder.exists() else ():
        check_output(folder / name, inputs, force=force)


def deliver(name: str, data: bytes, *, force: bool) -> None:
    if name == PIPE:
        streams.send(data)
    else:
        write_file(Path(name), data, replaces=force)


def figure_output(image: str, output: str | None, kind: str) -> tuple[str, str]:
    """Return where a figure goes, and its suffix."""
    from imgpca.figures.drawing import SUFFIXES

    output = output or (PIPE if image == PIPE else f"{Path(image).stem}-{kind}.png")
    suffix = ".png" if output == PIPE else Path(output).suffix.lower()
    if suffix not in SUFFIXES:
        raise click.UsageError(f"{output}: a figure is written as {', '.join(SUFFIXES)}")
    return output, suffix
