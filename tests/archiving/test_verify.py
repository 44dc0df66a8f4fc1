"""Each way of spoiling an archive or its originals must fail `verify`, and name the file."""

import hashlib
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgpca
from imgpca.api.fingerprints import SteadyFile
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import pack, unpack
from tests.samples import GREY, PHOTO, cube, with_alpha
from tests.systems import HAS_LINKS, link_if_possible, native, needs_links, windows_lacks

FAST = {"quality": 60, "effort": 1}


def compressed(**options):
    results = imgpca.compress_many("in", "out", recursive=True, **FAST | options)
    return {result.input.name: result for result in results}


def failures(**options):
    results = imgpca.verify("out", originals="in", **options)
    return {
        result.input.as_posix(): result.error for result in results if result.status == "failed"
    }


def without_hash(path):
    sections = unpack(Path(path).read_bytes())
    del sections[Tag.ORIGIN]
    Path(path).write_bytes(pack(sections))


def quietly(path, change):
    """Change a file's bytes, but not its date."""
    before = os.stat(path)
    Path(path).write_bytes(change(Path(path).read_bytes()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def flipped(data):
    return data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]


def relink(path, target):
    os.remove(path)
    os.symlink(Path(target).resolve(), path)


@pytest.fixture
def tree():
    for folder in ("in/deep/empty", "in/.hidden"):
        os.makedirs(folder)
    for name in ("a.bmp", "deep/b.png", ".hidden/c.png", "d.tga"):
        Image.fromarray(PHOTO).save(f"in/{name}")
    Path("in/notes.txt").write_text("all that is not an image")
    link_if_possible("deep", "in/link")
    list(imgpca.archive_folder("in", "out", quality=60, all_photos=True))


def test_a_sound_archive_passes_and_is_left_as_it_is(cli, tree):
    before = {path: path.lstat().st_mtime_ns for path in Path().rglob("*")}
    results = {r.input.name: r.status for r in imgpca.verify("out", originals="in")}
    copies = dict.fromkeys(
        ["c.png", "d.tga", "empty", "notes.txt"] + ["link"] * HAS_LINKS, "copied"
    )
    assert results == {"a.bmp": "ok", "b.png": "ok", **copies}
    lines = cli("verify", "out", "--originals", "in").stdout.splitlines()
    assert native("in/a.bmp") in lines[1]
    assert lines[-2].startswith(f"2 compressed, {len(copies)} copied, 0 failed")
    assert lines[-1].endswith("may be deleted.")
    assert before == {path: path.lstat().st_mtime_ns for path in Path().rglob("*")}


SPOILS = {
    "another picture": ("a.bmp", lambda: Image.fromarray(PHOTO[::-1]).save("in/a.bmp")),
    "one bit of an original": ("a.bmp", lambda: quietly("in/a.bmp", flipped)),
    "one bit of a .pca": ("a.bmp", lambda: quietly("out/a.bmp.pca", flipped)),
    "one bit of a copy": ("notes.txt", lambda: quietly("out/notes.txt", flipped)),
    "a short .pca": ("a.bmp", lambda: os.truncate("out/a.bmp.pca", 200)),
    "a long copy": ("notes.txt", lambda: quietly("out/notes.txt", lambda data: data + b"\0")),
    "swapped": ("a.bmp", lambda: shutil.copy("out/deep/b.png.pca", "out/a.bmp.pca")),
    "a stale copy beside a .pca": ("a.bmp", lambda: Path("out/a.bmp").write_text("stale")),
    "no marker": (
        "e.pca",
        lambda: [shutil.copy("out/a.bmp.pca", f"{top}/e.pca") for top in ("in", "out")],
    ),
    "no .pca": ("deep/b.png", lambda: os.remove("out/deep/b.png.pca")),
    "no copy": ("d.tga", lambda: os.remove("out/d.tga")),
    "no hidden copy": (".hidden/c.png", lambda: shutil.rmtree("out/.hidden")),
    "no empty folder": ("deep/empty", lambda: os.rmdir("out/deep/empty")),
    "a new file": ("deep/.new", lambda: Path("in/deep/.new").touch()),
    "a pipe": ("pipe", lambda: os.mkfifo("in/pipe")),
    "another link": ("link", lambda: relink("out/link", "in")),
    "a link for a copy": ("notes.txt", lambda: relink("out/notes.txt", "in/notes.txt")),
    "a linked folder": (
        ".hidden/c.png",
        lambda: shutil.rmtree("out/.hidden") or os.symlink("../in/.hidden", "out/.hidden"),
    ),
    "a folder for a copy": ("d.tga", lambda: os.remove("out/d.tga") or os.mkdir("out/d.tga")),
    "sound, but no picture": (
        "a.bmp",
        lambda: quietly("out/a.bmp.pca", lambda data: pack(unpack(data) | {Tag.TILES: b""})),
    ),
}


NEEDS = dict.fromkeys(["another link", "a link for a copy", "a linked folder"], needs_links)
NEEDS["a pipe"] = windows_lacks("named pipes among its files")


@pytest.mark.parametrize("way", [pytest.param(way, marks=NEEDS.get(way, ())) for way in SPOILS])
def test_each_way_of_spoiling_it_fails_and_names_the_file(cli, tree, way):
    name, spoil = SPOILS[way]
    spoil()
    assert list(failures(allow_losses=True)) == [f"in/{name}"]
    run = cli("verify", "out", "--originals", "in", status=1)
    assert native(f"in/{name}: ") in run.stderr
    assert run.stdout.splitlines()[-1].startswith("DO NOT DELETE")


def test_a_folder_that_cannot_be_read_fails(tree, monkeypatch):
    def listdir(path, real=os.listdir):
        if Path(path).name == "deep":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "listdir", listdir)
    assert "Permission denied" in failures()["in/deep"]
    assert [r.input for r in imgpca.verify("out") if r.status == "failed"] == [Path("out/deep")]


@pytest.mark.parametrize(
    ("archive", "originals"),
    [("in", "in"), ("out", "."), ("out", "typo"), ("typo", "in"), ("out", "in/deep/empty"),
     ("out/a.bmp.pca", "in"), ("in/notes.txt", "in/notes.txt"), ("in", "in/notes.txt")],
)  # fmt: skip
def test_nothing_passes_by_being_compared_with_itself_or_with_nothing(tree, archive, originals):
    assert {result.status for result in imgpca.verify(archive, originals=originals)} == {"failed"}


def test_one_file_and_no_originals(cli, tree):
    for archive in ("out", "out/a.bmp.pca"):
        cli("verify", archive, "--originals", "in/a.bmp")
    assert len(json.loads(cli("verify", "out", "--json").stdout)["results"]) == 2
    quietly("out/deep/b.png.pca", flipped)
    assert native("out/deep/b.png.pca") in cli("verify", "out", status=1).stderr
    cli("verify", "in", status=1)


@pytest.mark.parametrize(
    ("name", "saving", "options", "loss"),
    [
        ("a.jpg", {"comment": "by the lake"}, {"strip": True}, "the comment"),
        ("a.png", {}, {"gray": True}, "made grey"),
    ],
)
def test_losses_fail_unless_they_are_allowed(name, saving, options, loss):
    os.mkdir("in")
    Image.fromarray(PHOTO).save(f"in/{name}", **saving)
    compressed(**options)
    assert loss in failures()[f"in/{name}"]
    [result] = imgpca.verify("out", originals="in", allow_losses=True)
    assert result.status == "ok"
    assert loss in " ".join(result.warnings)


@pytest.mark.parametrize("options", [{"channel_axis": 0}, {"channel_axis": -1}, {"nodata": 255}])
def test_the_options_of_compress_need_not_be_repeated(options):
    os.mkdir("in")
    np.save("in/cube.npy", cube(bands=6))
    tifffile.imwrite("in/cube.tif", cube(bands=6))
    Image.fromarray(with_alpha(PHOTO)).save("in/cut-out.png")
    assert {r.status for r in compressed(quality=None, max_error=2, **options).values()} == {"ok"}
    assert failures() == {}


def test_a_file_with_no_hash_fails_until_it_is_archived_again(tree):
    without_hash("out/a.bmp.pca")
    assert "no hash" in failures()["in/a.bmp"]
    assert failures(allow_losses=True) == {}
    list(imgpca.archive_folder("in", "out"))
    assert failures() == {}


def test_a_file_records_its_source(cli, photo):
    cli("compress", photo, "-k", 2)
    [facts] = json.loads(cli("info", "photo.png.pca", "--json").stdout)["results"]
    data = photo.read_bytes()
    assert facts["source_bytes"] == len(data)
    assert facts["source_hash"] == hashlib.blake2b(data, digest_size=16).hexdigest()
    for source in (PHOTO, Image.open(photo)):
        assert imgpca.info(imgpca.encode(source, k=2)).source_hash is None
    again = imgpca.info(imgpca.encode("photo.png.pca", k=2))
    assert again.source_bytes == Path("photo.png.pca").stat().st_size


def test_a_file_that_changes_while_it_is_read_is_refused():
    changing = io.BytesIO(bytes(200_000))
    steady = SteadyFile(changing)
    steady.read(10)
    changing.getbuffer()[5] = 1
    with pytest.raises(imgpca.UnreadableFileError, match="changed while"):
        steady.origin()


def test_the_smallest_budgets_do_without_the_hash(photo):
    with pytest.raises(imgpca.TargetError) as refusal:
        imgpca.encode(photo, max_bytes=10)
    [smallest] = [int(word) for word in str(refusal.value).split()[-2:] if word.isdecimal()]
    with pytest.warns(imgpca.ImgpcaWarning, match="hash"):
        assert len(imgpca.encode(photo, max_bytes=smallest)) <= smallest


def test_a_namesake_fails_until_it_is_updated(tree):
    compressed(force=True)
    quietly("in/a.bmp", flipped)
    result = compressed()["a.bmp"]
    assert result.status == "failed"
    assert "another file" in result.error
    assert compressed(update=True)["a.bmp"].status == "ok"
    assert failures() == {}
    os.utime("in/a.bmp", (0, 0))
    assert compressed(update=True)["a.bmp"].status == "exists"


def test_an_update_leaves_no_old_output_for_a_skipped_input(tree):
    Image.fromarray(PHOTO).save("in/a.bmp", "JPEG", quality=5)
    [result] = imgpca.compress_many(
        "in/a.bmp", "out", update=True, skip_if_larger=True, max_error=0
    )
    assert result.status == "skipped"
    assert not os.path.exists("out/a.bmp.pca")


def test_an_update_keeps_the_old_output_of_an_input_that_has_gone_bad(tree):
    os.truncate("in/deep/b.png", 100)
    assert compressed(update=True)["b.png"].status == "failed"
    assert imgpca.read("out/deep/b.png.pca").shape == PHOTO.shape


def files_in(top):
    paths = (path for path in Path(top).rglob("*") if path.is_file())
    return {str(path.relative_to(top)): path.read_bytes() for path in paths}


def test_pca_files_among_the_originals_come_back_as_they_were(cli, tree):
    imgpca.compress("in/a.bmp", k=2)
    Path("in/only.png.pca").write_bytes(imgpca.encode(GREY, k=2))
    Path("in/junk.pca").write_text("no picture")
    for source, archive in (("in", "first"), ("first", "second")):  # And an archive of an archive.
        cli("archive", source, "-o", archive)
        cli("verify", archive, "--originals", source)
        cli("verify", archive)
        back = f"{archive}-back"
        cli("restore", archive, "-o", back)
        restored, wanted = files_in(back), files_in(source)
        assert restored.keys() == wanted.keys()
        assert all(restored[name] == wanted[name] for name in wanted if name.endswith(".pca"))


@pytest.mark.parametrize("form", [[], ["--format", "original"]])
def test_two_files_never_restore_to_one_name(cli, form):
    os.mkdir("out")
    Path("out/a.heic.pca").write_bytes(imgpca.encode(PHOTO, k=2))
    Path("out/a.heic.png.pca").write_bytes(imgpca.encode(GREY, k=2))
    cli("decompress", "out", "-o", "back", *form)
    shapes = {name: imgpca.read(f"back/{name}").shape for name in os.listdir("back")}
    assert shapes == {"a.heic.pca.png": PHOTO.shape, "a.heic.png": GREY.shape}


def test_a_geotiff_is_restored_as_one_or_its_place_is_named(cli):
    tifffile.imwrite("map.tif", GREY, extratags=[(33550, "d", 3, (30, 30, 0), True)])
    cli("compress", "map.tif", "-o", "scene.pca", "-k", 2)
    cli("decompress", "scene.pca", "--format", "original")
    with tifffile.TiffFile("scene.tif") as tiff:
        assert tiff.pages[0].tags[33550].value == (30, 30, 0)
    assert "georeferencing" in cli("decompress", "scene.pca", "--format", "png").stderr
