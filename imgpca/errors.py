"""The package's exceptions and warnings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class ImgpcaError(Exception):
    """Base of every error about a file or a promise."""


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


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)
_subject: ContextVar[str | None] = ContextVar("subject", default=None)


def prefixed(name: str, message: str) -> str:
    return message if message.startswith(f"{name}: ") else f"{name}: {message}"


@contextmanager
def warning_about(name: str) -> Iterator[None]:
    token = _subject.set(name)
    try:
        yield
    finally:
        _subject.reset(token)


def warn(message: str) -> None:
    collected = _collected.get()
    subject = _subject.get()
    message = prefixed(subject, message) if subject else message
    if collected is None:
        warnings.warn(message, ImgpcaWarning, stacklevel=3)
    else:
        collected.append(message)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """As `collect_warnings`, and they are still given when the work has succeeded."""
    with collect_warnings() as messages:
        yield messages
    for message in messages:
        warn(message)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Gather this thread's `warn` messages; `warnings.catch_warnings` is not thread-safe."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)
