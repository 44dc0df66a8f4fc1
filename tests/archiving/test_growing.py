"""An archive only grows: whatever it has held is still in it, and restores."""

import errno
import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

import imgpca
from imgpca.api import sources
from imgpca.archiving import archive as archiving
from imgpca.archiving.policy import Policy
from imgpca.archiving.verifying import Check
from imgpca.batch import markers
from imgpca.batch.pool import run_in_order
from imgpca.support import output
from tests.samples import ASTRONAUT, InTurn, encoded
from tests.systems import link_if_possible, mode_of, needs_links, windows_lacks

NAMES = ["a.jpg", "a.jpg.pca", "b.png", "c", "c/a.jpg", "c/d.txt", ".e.png", ".a.jpg.pca.original"]
NAMES += [".imgpca-0123456789ab.tmp", "earlier versions/a.jpg"]
NAMES += ["earlier versions/2020-01-02_03-04-05/a.jpg"]
CHANGES = ["photo", "photo", "png", "text", "pca", "link"]
CHANGES += ["damage", "rename", "delete", "back", "stale", "rot"]
OPTIONS = [{}, {}, {}, {"quality": 50}, {"quality": 80}, {"lossless": True}, {"all_photos": True}]
CHANGING = ("rename", "link", "symlink", "unlink", "mkdir", "fsync")


def photo_bytes(number, form="JPEG"):
    top, left = divmod(number * 37 % 160_000, 400)
    return encoded(ASTRONAUT[top : top + 48, left : left + 48], form, quality=98)


def held_in(top):
    """The bytes of each file, and the target of each link."""
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink() or path.is_file():
                found[path] = os.readlink(path) if path.is_symlink() else path.read_bytes()
    return found


def is_bookkeeping(path):
    is_own = markers.is_marker(path) or output.is_temporary(path)
    return is_own and not path.is_symlink() and not markers.is_marked(path)


def archived(**options):
    results = imgpca.archive_folder("in", "out", executor=InTurn(), **options)
    return {each.input.relative_to("in").as_posix(): each for each in results}


def restored(top="back"):
    shutil.rmtree(top, ignore_errors=True)
    results = list(imgpca.restore_folder("out", top, executor=InTurn()))
    assert [each.error for each in results if each.error] == []
    return results


def vacate(path):
    """Makes room for a file, as a user would."""
    for each in (*path.parents[-3::-1], path):
        if each.is_symlink() or each.is_file():
            each.unlink()
    shutil.rmtree(path, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def change_something(dice):
    name = dice.choice(NAMES)
    path = Path("in", name)
    number = dice.randrange(10**6)
    originals, kept = (
        [each for each in sorted(held_in(top)) if not each.is_symlink()] for top in ("in", "out")
    )
    match dice.choice(CHANGES):
        case "photo":
            vacate(path).write_bytes(photo_bytes(number))
        case "png":
            vacate(path).write_bytes(photo_bytes(number, "PNG"))
        case "text":
            vacate(path).write_text(str(number))
        case "pca" if kept:
            vacate(path).write_bytes(dice.choice(kept).read_bytes())
        case "link":
            link_if_possible(
                dice.choice(["b.png", Path("out", name).absolute(), "gone"]), vacate(path)
            )
        case "damage" if originals:
            data = (victim := dice.choice(originals)).read_bytes()
            cut = len(data) // 2
            victim.write_bytes(dice.choice([b"", data[:cut], data[:cut].ljust(len(data), b"\0")]))
        case "rename" if originals:
            data = (victim := dice.choice(originals)).read_bytes()
            victim.unlink()
            vacate(path).write_bytes(data)
        case "delete":
            vacate(path)
        case "back" if os.path.isdir("back"):
            shutil.rmtree("in")
            shutil.copytree("back", "in", symlinks=True)
        case "stale" if Path("out/a.jpg.pca").is_file() and not os.path.lexists("out/a.jpg"):
            Path("out/a.jpg").write_bytes(photo_bytes(number))
        case "rot" if Path("in/b.png").is_file() and Path("out/b.png.pca").is_file():
            lost = Path("out/b.png.pca").read_bytes()
            Path("out/b.png.pca").write_bytes(lost[:-1])
            return lost
    return None


class Killed(BaseException):
    pass


def archive_with(mishap, names, steps, **options):
    """Calls `mishap` before each of these calls to the disk, but for the first `steps`."""

    def interrupted(work):
        def run(*arguments, **keywords):
            nonlocal steps
            if (steps := steps - 1) < 0:
                mishap()
            return work(*arguments, **keywords)

        return run

    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            patch.setattr(os, name, interrupted(getattr(os, name)))
        return archived(**options)


def archive_until_killed(steps, note, **options):
    """Stops dead at one of its changes to the disk, and tidies nothing away."""

    def die():
        raise Killed

    with suppress(Killed):
        archive_with(die, CHANGING, steps, **options)


def archive_on_a_full_disk(steps, note, **options):
    """No original may be left without an entry, if it had one."""

    def refuse():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def with_entries():
        paths = (path for path in held_in("in") if "earlier versions" not in path.parts)
        names = (str(Path("out", *path.parts[1:])) for path in paths)
        return {name for name in names if any(map(os.path.lexists, (name, f"{name}.pca")))}

    before = with_entries()
    with suppress(imgpca.OutputError):
        archive_with(refuse, ("link", "symlink", "mkdir", "fsync"), steps, **options)
    assert before <= with_entries()


def archive_beside_another_run(steps, note, **options):
    """The other starts in the same second, while this one is paused, and ignores the lock."""
    others = [partial(archiving.plan_archive, "in", "out", Policy(quality=35))]

    def overtake():
        if others and os.path.exists(Path("out", output.LOCK)):
            plan = others.pop()
            with pytest.raises(imgpca.OutputError, match="another run"):
                archived()
            list(run_in_order(plan(), executor=InTurn()))
            note()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "strftime", lambda _: "2030-01-02_03-04-05")
        archive_with(overtake, ("rename", "link"), steps // 3, **options)


MISHAPS = [archive_until_killed, archive_on_a_full_disk, archive_beside_another_run]


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 13))]
)
def test_every_content_that_it_ever_held_is_still_in_it_and_restores(seed):
    dice = random.Random(seed)
    os.mkdir("in")
    ever = set()

    def note():
        ever.update(data for path, data in held_in("out").items() if not is_bookkeeping(path))

    for _ in range(14):
        for _ in range(3):
            ever.discard(change_something(dice))  # What the disk itself spoils is no fault of ours.
            note()
        options = dice.choice(OPTIONS)
        if dice.random() < 0.7:
            dice.choice(MISHAPS)(dice.randrange(12), note, **options)
            note()
        failed = {each.input for each in archived(**options).values() if each.status == "failed"}
        note()
        now = held_in("out")
        assert ever <= set(now.values())

        with_faults = [each for each in imgpca.verify("out", originals="in") if each.error]
        for path in {each.input for each in with_faults} - {Path("in")}:
            assert failed & {path, *path.parents}
        shutil.rmtree("back", ignore_errors=True)
        results = list(imgpca.restore_folder("out", "back", executor=InTurn()))
        assert {each.input for each in results} >= {p for p in now if not is_bookkeeping(p)}
        back = held_in("back")
        for each in results:
            if each.status == "failed":
                assert each.input == Path("out/b.png.pca")  # Rotten, and its original is gone too.
            elif each.status == "copied":
                assert back[each.output] == now[each.input]
            else:
                assert imgpca.compare(each.input, each.output).psnr > 28


@pytest.fixture
def kept():
    os.makedirs("in/deep")
    Path("in/deep/a.jpg").write_bytes(photo_bytes(1))
    Path("in/b.webp").write_bytes(photo_bytes(2, "WEBP"))
    Path("in/film.mp4").write_text("a video")
    archived()
    return held_in("out")


def test_a_reused_name_sets_the_earlier_version_aside(cli, kept):
    Path("in/deep/a.jpg").write_bytes(photo_bytes(3))
    Path("in/film.mp4").write_text("")
    said = cli("archive", "in", "-o", "out").stdout
    [run] = Path("out/earlier versions").iterdir()
    assert f"2 files set aside in {run}" in said
    assert (run / "deep/a.jpg.pca").read_bytes() == kept[Path("out/deep/a.jpg.pca")]
    restored()
    assert Path("back/earlier versions", run.name, "film.mp4").read_text() == "a video"

    Path("in/film.mp4").write_text("within the same second")
    results = json.loads(cli("archive", "in", "-o", "out", "--json").stdout)["results"]
    [moved] = filter(None, (each["set_aside"] for each in results))
    assert (Path(moved).read_text(), (run / "film.mp4").read_text()) == ("", "a video")


@pytest.mark.parametrize("name", ["deep/a.jpg", "b.webp"])
@pytest.mark.parametrize(
    "spoil", [lambda _: b"", lambda data: bytes(len(data)), lambda data: data[: len(data) // 2]]
)
def test_an_image_that_no_longer_reads_fails_every_run(kept, name, spoil):
    Path("in", name).write_bytes(spoil(Path("in", name).read_bytes()))
    for _ in range(2):
        assert "was a sound image" in archived()[name].error
    assert held_in("out") == kept


def test_a_block_of_zeros_in_a_jpeg_fails_the_run(kept):
    data = Path("in/deep/a.jpg").read_bytes()
    Path("in/deep/a.jpg").write_bytes(data[:-600] + bytes(512) + data[-88:])
    Image.open("in/deep/a.jpg").load()
    assert "coded pixels are damaged" in archived()["deep/a.jpg"].error


@pytest.mark.parametrize("name", ["film.mp4", "deep"])
@needs_links
def test_a_link_to_its_own_entry_changes_nothing(cli, kept, name):
    vacate(Path("in", name)).symlink_to(Path("out", name).absolute())
    cli("archive", "in", "-o", "out")
    assert held_in("out") == kept


@pytest.mark.parametrize("options", [{}, {"quality": 60}, {"lossless": True}])
def test_restoring_and_archiving_changes_nothing(cli, kept, options, monkeypatch):
    Path("in/c.png").write_bytes(photo_bytes(4, "PNG"))
    Path("in/deep/a.jpg").write_bytes(photo_bytes(5))
    Path("out/deep/a.jpg").write_text("a stale copy")
    archived(**options)
    before = held_in("out")
    monkeypatch.setattr(Policy, "decide", None)
    for _ in range(2):
        restored("in")
        cli("archive", "in", "-o", "out")
        assert held_in("out") == before


def test_restore_fails_on_a_different_file_in_its_way(cli, kept):
    shutil.copytree("in", "back")
    assert "3 already there" in cli("restore", "out", "-o", "back").stdout
    for name in ("deep/a.jpg", "film.mp4"):
        Path("back", name).write_text("")
    assert cli("restore", "out", "-o", "back", status=1).stderr.count("in its way") == 2
    assert Path("back/deep/a.jpg").read_text() == ""


def test_a_killed_runs_temporary_file_is_never_restored(kept):
    Path("out/deep/.imgpca-0123456789ab.tmp").write_text("half")
    assert len(restored()) == 3
    archived()
    assert os.listdir("out/deep") == ["a.jpg.pca"]
    assert len(restored()) == 3


def test_modes_and_dates_reach_the_archive(kept):
    for modes in ((0o700, 0o600), (0o755, 0o664)):
        for name, mode in zip(("in", "in/deep/a.jpg"), modes, strict=True):
            os.chmod(name, mode)
            os.utime(name, (0, mode))
        archived()
        restored()
        for names in (("out", "out/deep/a.jpg.pca"), ("back", "back/deep/a.jpg")):
            assert list(map(mode_of, names)) == list(map(mode_of, ("in", "in/deep/a.jpg")))
            assert tuple(map(os.path.getmtime, names)) == modes


@windows_lacks("way to sync a folder")
def test_every_folder_is_synced_before_the_verdict(cli, kept, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    Path("in/deep/a.jpg").write_bytes(photo_bytes(3))
    archived()
    folders = [".", "out", *(each for each in Path("out").rglob("*") if each.is_dir())]
    assert {os.stat(each).st_ino for each in folders} <= synced


def test_a_disk_whose_inodes_are_all_0(cli, kept, monkeypatch):
    def without_inode(real):
        def run(*arguments, **keywords):
            found = real(*arguments, **keywords)
            times = {name: getattr(found, name) for name in ("st_atime_ns", "st_mtime_ns")}
            return os.stat_result((found.st_mode, 0, *found[2:]), times)

        return run

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, without_inode(getattr(os, name)))
    cli("archive", "in", "-o", "again")
    assert "1 restored, 2 copied" in cli("restore", "again", "-o", "back").stdout
    for _ in range(2):
        assert "2 done" in cli("compress", "in", "-r", "-o", "small", "-k", 2, "--force").stdout


def test_a_target_that_another_program_holds_is_not_removed(photo, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    Path("held.pca").write_text("the only copy")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(imgpca.OutputError):
        imgpca.compress(photo, "held.pca", k=2)
    assert Path("held.pca").read_text() == "the only copy"


def test_names_that_differ_only_in_case_never_displace_each_other(kept):
    Path("in/FILM.mp4").write_text("another video")
    if os.path.samefile("in/FILM.mp4", "in/film.mp4"):  # This is such a disk, so it was one file.
        assert archived()["film.mp4"].set_aside.read_text() == "a video"
        return
    os.link("out/film.mp4", "out/FILM.mp4")  # As such a disk finds it, though it does not list it.
    with pytest.MonkeyPatch.context() as patch:
        real = os.listdir
        hidden = lambda path: {"FILM.mp4"} if Path(path) == Path("out") else set()  # noqa: E731
        patch.setattr(archiving.os, "listdir", lambda path: set(real(path)) - hidden(path))
        assert "differs only in case" in archived()["FILM.mp4"].error
    assert Path("out/film.mp4").read_text() == "a video"


@pytest.mark.parametrize("steps", range(12))
def test_on_a_full_disk_the_old_entry_stays_until_the_new_one_is_whole(kept, steps):
    Path("in/deep/a.jpg").write_bytes(photo_bytes(3))
    Path("in/film.mp4").write_text("another video")
    archive_on_a_full_disk(steps, None)
    assert set(kept.values()) <= set(held_in("out").values())


def test_a_paused_run_cannot_rename_onto_another_runs_earlier_version(kept):
    Path("in/deep/a.jpg").write_bytes(photo_bytes(3))
    archive_beside_another_run(0, lambda: None)
    assert set(kept.values()) <= set(held_in("out").values())
    assert len(os.listdir("out/earlier versions")) == 2


def test_a_second_run_is_refused_until_the_first_is_killed(cli, kept):
    code = (
        "import imgpca; run = imgpca.archive_folder('in', 'out'); print(next(run).status); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], **pipes) as first:
        first.stdout.readline()
        assert "another run" in cli("archive", "in", "-o", "out", status=1).stderr
        first.kill()
    assert len(restored()) == 3
    cli("archive", "in", "-o", "out")
    assert held_in("out") == kept


@pytest.mark.parametrize("name", ["earlier versions/a.txt", "Earlier Versions/2019/a.txt"])
def test_a_folder_of_the_users_own_never_joins_the_earlier_versions(cli, kept, name):
    vacate(Path("in", name)).write_text("mine")
    assert "rename it" in cli("archive", "in", "-o", "out", status=1).stderr
    assert held_in("out") == kept
    vacate(Path("out", name)).write_text("mine")
    assert "rename it" in cli("verify", "out", "--originals", "in", status=1).stderr


def test_two_spellings_of_one_folder_are_refused(kept, monkeypatch):
    real = os.stat
    monkeypatch.setattr(os, "stat", lambda p, **k: real(str(p).replace("IN", "in"), **k))
    for name in ("IN", "IN/small"):
        with pytest.raises(imgpca.OutputError, match="must lie apart"):
            imgpca.archive_folder("in", name)
    assert "deleted with it" in next(imgpca.verify("IN/deep", originals="in")).error


def test_restore_clears_what_a_killed_restore_left(kept):
    vacate(Path("back/deep/.imgpca-0123456789ab.tmp")).write_text("half")
    list(imgpca.restore_folder("out", "back"))
    assert os.listdir("back/deep") == ["a.jpg"]


def test_an_original_that_cannot_be_read_is_not_blamed_on_the_archive(kept, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(errno.EACCES, "Permission denied", path)

    Path("in/new.jpg").write_bytes(photo_bytes(3))
    monkeypatch.setattr(sources, "open", refuse, raising=False)
    assert archived()["new.jpg"].error == f"{Path('in/new.jpg')}: Permission denied"


def test_an_original_may_go_as_soon_as_it_is_checked(cli, kept, monkeypatch):
    def check_and_remove(self):
        result = check(self)
        result.input.unlink()
        return result

    check = Check.__call__
    monkeypatch.setattr(Check, "__call__", check_and_remove)
    assert "3 up to date, 0 failed" in cli("archive", "in", "-o", "out").stdout


def test_an_executor_that_has_lost_a_worker_gives_failed_files(kept):
    with ProcessPoolExecutor(1) as executor:
        wait([executor.submit(os._exit, 1)])
        results = list(imgpca.archive_folder("in", "out", executor=executor))
    assert [each.status for each in results] == ["failed"] * 3
