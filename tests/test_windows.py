"""Windows' own rules for names, paths and read-only files."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import imgpca
from tests.systems import only_on_windows


@only_on_windows
@pytest.mark.parametrize("name", ["at 1:30.pca", "what?.pca", "NUL.pca", "end.pca.", "at 1:30/"])
def test_a_name_that_windows_would_bend_is_refused(cli, photo, name):
    assert "Windows allows no" in cli("compress", photo, "-k", 2, "-o", name, status=1).stderr
    assert os.listdir() == ["photo.png"]


@only_on_windows
def test_a_read_only_source_gives_an_output_that_can_be_changed(photo):
    photo.chmod(stat.S_IREAD)
    assert imgpca.compress(photo, k=2).output.stat().st_mode & stat.S_IWRITE


def test_read_only_files_are_archived_replaced_and_restored(cli, photo):
    os.mkdir("in")
    for text in ("first", "second"):
        Path("in/a.txt").write_text(text)
        shutil.copyfile(photo, f"in/{text}.png")
        for path in Path("in").iterdir():
            path.chmod(stat.S_IREAD)
        cli("archive", "in", "-o", "out")
        Path("in/a.txt").chmod(stat.S_IREAD | stat.S_IWRITE)
    cli("restore", "out", "-o", "back")
    assert Path("back/a.txt").read_text() == "second"
    cli("decompress", "out/first.png.pca", "-o", "back/second.png", "--force")


def test_of_two_names_that_differ_only_in_case_each_is_restored_or_named(cli):
    os.mkdir("out")
    Path("out/a.txt").write_text("small")
    os.mkdir("back")
    Path("back/A.TXT").write_text("capital")
    is_one_name = Path("back/a.txt").exists()
    run = cli("restore", "out", "-o", "back", status=int(is_one_name))
    assert ("a.txt" in run.stderr) == is_one_name
    assert Path("back/A.TXT").read_text() == "capital"
