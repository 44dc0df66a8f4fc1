import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from imgpca.cli import main
from imgpca.cli.options import parse_size
from tests.samples import GREY, PHOTO, psnr, python
from tests.systems import windows_lacks


def results(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return json.loads(run.stdout, parse_constant=refuse)["results"]


def test_reconstruct_saves_what_it_measures(cli, photo):
    [result] = results(cli("reconstruct", photo, "-k", 7, "--json"))
    assert (result["output"], result["k"]) == ("photo-k7.png", 7)
    assert result["psnr"] == pytest.approx(psnr(PHOTO, np.asarray(Image.open("photo-k7.png"))))


def test_reconstruct_shows_the_k_really_used(cli, photo):
    run = cli("reconstruct", photo, "-k", 500, "--gray", "--json")
    assert (results(run)[0]["k"], results(run)[0]["psnr"]) == (95, None)
    assert "lowered to 95:" in run.stderr


@pytest.mark.parametrize(
    ("suffix", "start"), [(".png", b"\x89PNG"), (".svg", b"<?xml"), (".pdf", b"%PDF")]
)
def test_grid_formats(cli, photo, suffix, start):
    run = cli("grid", photo, "-k", "9,3", "--errors", "--crops", "-o", f"g{suffix}", "--json")
    assert [step["k"] for step in results(run)[0]["reconstructions"]] == [3, 9]
    assert Path(f"g{suffix}").read_bytes().startswith(start)


def test_compress_info_compare_and_decompress_agree(cli, photo):
    [made] = results(cli("compress", photo, "--max-bytes", "2K", "--json"))
    [facts] = results(cli("info", "photo.png.pca", "--check", "--json"))
    assert 1940 <= made["bytes"] == facts["bytes"] == os.path.getsize("photo.png.pca") <= 2000
    cli("decompress", "photo.png.pca", "-o", "back.tif")
    for test in ("photo.png.pca", "back.tif"):
        assert results(cli("compare", photo, test, "--json"))[0]["psnr"] == made["psnr"]


def test_tables_name_the_figures(cli, photo):
    assert "∞ (exact)" in cli("compress", photo, "--lossless").stdout
    assert "128×96, uint8" in cli("info", "photo.png.pca").stdout
    assert cli("info", "photo.png.pca", "--quiet").output == ""


def test_pipes(cli, photo):
    file = cli("compress", "-", "--lossless", input=photo.read_bytes()).stdout_bytes
    assert results(cli("info", "-", "--json", input=file))[0]["max_error"] == 0
    restored = cli("decompress", "-", "-o", "-", input=file).stdout_bytes
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(restored))), PHOTO)


def test_a_folder_there_and_back(cli):
    os.makedirs("in/deep")
    Image.fromarray(PHOTO).save("in/a.png")
    Image.fromarray(GREY).save("in/a.jpg", quality=5)
    Image.fromarray(GREY).save("in/deep/b.PNG")
    Path("in/bad.png").touch()
    Path("in/notes.txt").write_text("text")
    command = ("compress", "in", "-r", "-o", "out", "--psnr", 45, "--skip-if-larger")
    run = cli(*command, status=1)
    before = os.path.getsize("in/a.png") + os.path.getsize("in/deep/b.PNG")
    assert f"2 done, 0 already existing, 2 skipped, 1 failed; {before:,} bytes before" in run.stdout
    assert "a.jpg: not written, as it would be larger" in run.stdout
    os.remove("in/bad.png")
    assert "0 done, 2 already existing" in cli(*command).stdout
    cli("decompress", "out", "-r", "-o", "back")
    assert psnr(GREY, imgpca.read("back/deep/b.PNG")) >= 45


@windows_lacks("names with control characters")
def test_a_name_cannot_drive_the_terminal(cli):
    name = "[red]a\x1b[2J:smile:.png"
    Image.fromarray(GREY).save(name)
    assert "[red]a\\x1b[2J:smile:.png" in cli("compress", name, "-k", 2).stdout


@pytest.mark.parametrize(
    ("text", "size"), [("40K", 40_000), ("1.5MB", 1_500_000), ("2KiB", 2048), ("77", 77)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("command", [[], *([name] for name in main.commands)])
def test_every_help_has_an_example(cli, command):
    assert f"  imgpca {''.join(command)}" in cli(*command, "--help").stdout.partition("Example")[2]


def test_help_loads_nothing_slow():
    code = """
import sys
from imgpca.cli import main
main(["--help"], standalone_mode=False)
print(sorted({"matplotlib", "scipy", "numba", "skimage"} & set(sys.modules)))
"""
    assert python(code).endswith("[]")


def test_shell_completion(cli):
    env = {
        "_IMGPCA_COMPLETE": "bash_complete",
        "COMP_WORDS": "imgpca compress --ps",
        "COMP_CWORD": "2",
    }
    assert cli(env=env, prog_name="imgpca").stdout == "plain,--psnr\n"
