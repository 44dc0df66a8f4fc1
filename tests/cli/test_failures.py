import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import ASTRONAUT, COMMAND, GREY, PHOTO
from tests.systems import windows_lacks


@pytest.fixture
def bad_files(photo):
    Path("empty.png").touch()
    Path("text.png").write_text("not a picture")
    Image.fromarray(PHOTO).save("cut.jpg")
    Path("cut.jpg").write_bytes(Path("cut.jpg").read_bytes()[:1500])
    Path("cut.pca").write_bytes(imgpca.encode(GREY, k=2)[:-1])
    Image.fromarray(GREY).save("grey.png")
    np.save("complex.npy", np.array([[1, 1j]]))
    os.mkdir("folder")


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("compress missing.png", 1, "missing.png: No such file"),
        ("compress empty.png", 1, "empty.png: the file is empty"),
        ("grid text.png", 1, "text.png: not an image"),
        ("gallery text.png", 1, "text.png: not an image"),
        ("compress cut.jpg -o new/", 1, "cut.jpg: damaged JPEG file: it is cut short"),
        ("reconstruct folder -k 3", 1, "folder: it is a folder"),
        ("info folder", 1, "folder: it is a folder"),
        ("compress complex.npy", 1, "complex.npy: samples must be integers, floats or bools"),
        ("compress photo.png --max-error 1,2", 1, "photo.png: --max-error has 2 values"),
        ("compress photo.png -o photo.png/a.pca", 1, "a.pca: cannot be written"),
        ("compress photo.png -o grey.png", 1, "grey.png: already exists"),
        ("compress photo.png -o photo.png --force", 1, "never overwritten"),
        ("compress photo.png --max-bytes 9", 1, "photo.png: 9 bytes is too few"),
        ("compress photo.png --max-pixels 99", 1, "limit of 99 pixels"),
        ("decompress cut.pca", 1, "cut.pca: damaged .pca file"),
        ("decompress photo.png", 1, "photo.png: not a .pca file"),
        ("compare photo.png grey.png", 1, "differ in shape: (96, 128, 3) and (96, 128)"),
        ("compress photo.png -k 0", 2, "k must be at least 1, got 0"),
        ("grid photo.png -k 5,-1", 2, "at least 0, got -1"),
        ("compress photo.png -k 5 --psnr 30", 2, "one target at a time"),
        ("compress photo.png --lossless -q 30", 2, "one target at a time"),
        ("compress photo.png --max-bytes lots", 2, "'lots' is not a size"),
        ("reconstruct photo.png -k 3 --variance 0.9", 2, "one target at a time"),
        ("decompress cut.pca -o a.xyz", 2, "cannot write .xyz"),
    ],
)
def test_one_line_and_nothing_left_behind(cli, bad_files, command, status, words):
    before = sorted(Path().rglob("*"))
    run = cli(*command.split(), status=status)
    [line] = run.stderr.splitlines()
    assert words in line
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
@windows_lacks("signals between processes")
@pytest.mark.slow
def test_a_stopped_batch_leaves_only_whole_files(sent, status):
    os.mkdir("in")
    Image.fromarray(ASTRONAUT).save("in/0.png")
    for number in range(1, 200):
        os.link("in/0.png", f"in/{number}.png")
    with subprocess.Popen(
        [*COMMAND, "compress", "in", "-o", "out", "--quiet"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while process.poll() is None and not list(Path("out").glob("*.pca")):
            time.sleep(0.02)
        process.send_signal(getattr(signal, sent))
    made = list(Path("out").glob("*.pca"))
    assert process.returncode == status
    assert 0 < len(made) < 200
    assert all(imgpca.read(path).shape == ASTRONAUT.shape for path in made)


def test_ctrl_c_still_prints_the_warnings_of_finished_files():
    os.mkdir("in")
    Image.fromarray(PHOTO).save("in/a.png")
    Image.fromarray(PHOTO).convert("CMYK").save("in/b.tif")
    code = """
import os, signal, time
from imgpca.api import compressing
from imgpca.cli import main, running
work = compressing.encode_and_measure
def first_one_hangs(source, settings):
    if source.name == "a.png":
        while not running.unsaid_warnings:
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)
        time.sleep(60)
        os._exit(3)  # Ctrl-C has waited for this file.
    return work(source, settings)
compressing.encode_and_measure = first_one_hangs
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["compress", "in", "-o", "out", "-k", "2", "-j", "2"])
"""
    run = subprocess.run([COMMAND[0], "-c", code], capture_output=True, text=True)
    assert run.returncode == 130
    assert "b.tif: its CMYK colours are converted" in run.stderr
