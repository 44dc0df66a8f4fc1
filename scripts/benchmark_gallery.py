"""Times whole galleries beside `plain_grids.py`, and counts their bytes and their memory.

python scripts/benchmark_gallery.py KODAK_FOLDER LARGE_PHOTO
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import in_turns, print_table, run_command

PLAIN = Path(__file__).with_name("plain_grids.py")


def against_the_script(name: str, photos: list[Path], folder: Path, rounds: int) -> list[str]:
    site = folder / "site"
    works = {
        "gallery": partial(run_command, "gallery", *photos, "-o", site),
        "script": partial(subprocess.run, [sys.executable, PLAIN, folder, *photos], check=True),
    }
    own, plain = in_turns(works, rounds).values()
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    return [name, f"{own / plain:.2f}× ({own:.1f} s)", f"{size / len(photos) / 1e6:.1f} MB"]


def one_photo(photo: Path, folder: Path, rounds: int) -> list[list[str]]:
    gallery = partial(run_command, "gallery", photo, "-o", folder / "site")
    plain, *times = in_turns(
        {
            "script": partial(subprocess.run, [sys.executable, PLAIN, folder, photo], check=True),
            "grid": partial(run_command, "grid", photo, "-o", folder / "grid.png"),
            "reconstruct": partial(run_command, "reconstruct", photo, "-o", folder / "report"),
            "gallery": gallery,
            "codecs": partial(gallery, "--codecs"),
        },
        rounds,
    ).values()
    times[3] -= times[2]
    names = ("`grid`", "`reconstruct`", "`gallery`", "What `--codecs` adds")
    return [[n, f"{t / plain:.2f}× ({t:.1f} s)"] for n, t in zip(names, times, strict=True)]


def scaling(photos: list[Path], folder: Path) -> list[list[str]]:
    rows = []
    for copies in (1, 10):
        many = folder / f"times-{copies}"
        many.mkdir()
        for number, photo in enumerate(photos * copies):
            shutil.copy(photo, many / f"{number}{photo.suffix}")
        seconds, megabytes = run_command("gallery", many, "-o", folder / f"site-{copies}")
        rows.append([str(len(photos) * copies), f"{seconds:.1f} s", f"{megabytes:.0f} MB"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kodak", type=Path, help="a folder, whose first eight photos are used")
    parser.add_argument("large", type=Path, help="a large colour photo")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    photos = sorted(options.kodak.glob("*.png"))[:8]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            ("A gallery of", "Time against the script", "Bytes for each photo"),
            (
                against_the_script(label, files, folder, options.rounds)
                for label, files in (("Eight photos", photos), ("The large photo", [options.large]))
            ),
        )
        print_table(
            ("One photo", "Time against the script"), one_photo(photos[0], folder, options.rounds)
        )
        print_table(("Photos", "Time", "Peak memory"), scaling(photos, folder))


if __name__ == "__main__":
    main()
