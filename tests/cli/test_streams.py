import os
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from tests.samples import COMMAND, GREY, PHOTO
from tests.systems import windows_lacks

COMMANDS = ["compress photo.png -k 2", "compress photo.png -k 2 -o -", "--help"]


def run(command, stdout, **environment):
    env = os.environ | environment
    return subprocess.run(
        [*COMMAND, *command.split()], stdout=stdout, stderr=subprocess.PIPE, env=env
    )


def test_any_name_prints_on_any_console():
    Image.fromarray(GREY).save("日本.png")
    done = run("compress 日本.png --variance 1", subprocess.PIPE, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0
    assert rb"\u65e5\u672c.png -> " in done.stdout


def test_a_table_lines_up_where_infinity_is_spelt_out(photo):
    done = run("reconstruct photo.png -k 2,96", subprocess.PIPE, PYTHONIOENCODING="cp1252")
    table = [line for line in done.stdout.splitlines() if line.startswith(b"  ")]
    assert b"inf" in table[2]
    assert len(set(map(len, table[:3]))) == 1


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_output_is_one_error(photo, command):
    with open("/dev/full", "wb") as full:
        done = run(command, full)
    [line] = done.stderr.splitlines()
    assert (done.returncode, line.endswith(b"No space left on device")) == (1, True)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_closed_pipe_is_no_traceback(photo, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(command, writer)
    os.close(writer)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) <= 1


@pytest.mark.slow
@windows_lacks("pseudo-terminals of this kind")
def test_a_lone_file_shows_its_progress_on_a_terminal():
    Image.fromarray(np.tile(PHOTO, (8, 12, 1))).save("large.png")
    shown, terminal = os.openpty()
    command = [*COMMAND, "compress", "large.png"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        text = b""
        with suppress(OSError):  # How a terminal says that its other end has closed.
            while part := os.read(shown, 4096):
                text += part
    os.close(shown)
    assert process.returncode == 0
    assert re.search(rb"Encoding.* [1-9]\d%", text)


def test_a_skipped_file_is_no_empty_stream(cli):
    Image.fromarray(PHOTO).save("a.jpg", quality=5)
    run = cli("compress", "a.jpg", "-o", "-", "--lossless", "--skip-if-larger", status=1)
    assert (run.stdout_bytes, "would be larger" in run.stderr) == (b"", True)
