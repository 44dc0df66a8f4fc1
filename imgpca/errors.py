"""The package's exceptions and warnings, and how their messages name a file or an option."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from typing import NamedTuple


class Note(NamedTuple):
    """What is said of a file, apart from which file that is."""

    cause: str
    path: object = None

    def __str__(self) -> str:
        return self.cause if self.path is None else f"{self.path}: {self.cause}"


class ImgpcaError(Exception):
    """Base of every error about a file or a promise. It has a `cause`, and perhaps a `path`."""

    def __init__(self, cause: object = "", path: object = None) -> None:
        self.cause = str(cause)
        self.path = path
        super().__init__(str(Note(self.cause, path)))


class UnreadableFileError(ImgpcaError):
    """A file is missing, cannot be opened, or is no image that imgpca knows."""


class DamagedFileError(UnreadableFileError):
    """A file is cut short or contradicts itself."""


class UnsupportedFileError(UnreadableFileError):
    """A file is sound, but needs a newer imgpca or an optional package."""


class LimitError(ImgpcaError):
    """An image is past a stated limit."""


class OutputError(ImgpcaError, OSError):
    """A result could not be written."""


class OutputExistsError(OutputError, FileExistsError):
    """The output is already there, and replacing it was not asked for."""


class TargetError(ImgpcaError, ValueError):
    """A promise cannot be kept; the message names the nearest one that can."""


class SampleError(ImgpcaError, ValueError):
    """An image holds values that cannot be worked on, such as NaN."""


class ImgpcaWarning(UserWarning):
    """Something was lost or changed, and the work went on."""


class Spelling:
    uses_flags = False
    """The command line sets this. It is the process's, since messages are made on any thread."""


def option(keyword: str, value: object = None) -> str:
    """Spell an option as its user types it: `max_bytes=900` in Python, or `--max-bytes 900`."""
    if not Spelling.uses_flags:
        return keyword if value is None else f"{keyword}={value!r}"
    flag = "-k" if keyword == "k" else f"--{keyword.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"


_collected: ContextVar[list[Note] | None] = ContextVar("collected", default=None)
_subject: ContextVar[object] = ContextVar("subject", default=None)


@contextmanager
def about(path: object) -> Iterator[None]:
    """Put this file's name on the errors and warnings from within, unless they name another."""
    token = _subject.set(_subject.get() if path is None else path)
    try:
        yield
    except ImgpcaError as error:
        if error.path is None:
            ImgpcaError.__init__(error, error.cause, path)
        raise
    finally:
        _subject.reset(token)


def warn(cause: str, path: object = None) -> None:
    note = Note(cause, path or _subject.get())
    if (collected := _collected.get()) is None:
        warnings.warn(str(note), ImgpcaWarning, stacklevel=_callers_level())
    else:
        collected.append(note)


def _callers_level() -> int:
    """Count the frames up to the user's line, which is where a warning should point."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1))
    )
    ours = takewhile(lambda name: name.partition(".")[0] in ("imgpca", "contextlib"), modules)
    return 1 + len(list(ours))


@contextmanager
def noting_warnings() -> Iterator[list[Note]]:
    """Gather them as `collect_warnings` does, and still give them once the work has succeeded."""
    with collect_warnings() as notes:
        yield notes
    for note in notes:
        warn(*note)


@contextmanager
def collect_warnings() -> Iterator[list[Note]]:
    """Gather what this thread would `warn` of; `warnings.catch_warnings` is not thread-safe."""
    notes: list[Note] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)
