"""Standard output that ends cleanly on any console, a closed pipe or a full disk."""

import codecs
import io
import os
import sys
from contextlib import suppress

from imgpca.errors import OutputError

_PLAIN = {"→": "->", "∞": "inf", "×": "x", "−": "-", "’": "'", "σ": "sigma"}


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letters = error.object[error.start : error.end]
    return "".join(_PLAIN.get(letter, ascii(letter)[1:-1]) for letter in letters), error.end


codecs.register_error("imgpca", _spell_out)


def as_shown(text: str) -> str:
    """Spell out what standard output cannot show, so that a table can measure its cells."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "imgpca").decode(encoding)


def accept_any_text() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="imgpca")


def send(data: bytes | str) -> None:
    """Write to standard output.

    Raises `OutputError`, caused by a `BrokenPipeError` if the reader has gone.
    """
    if sys.stdout is None:
        raise OutputError("cannot be written: it is closed", "standard output")
    try:
        if isinstance(data, str):
            sys.stdout.write(data)
        else:
            sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        abandon_stdout()
        raise OutputError(f"cannot be written: {error.strerror}", "standard output") from error


def abandon_stdout() -> None:
    """Point standard output at nothing.

    Otherwise Python would fail again, with a traceback, as it flushes the stream at exit.
    """
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
