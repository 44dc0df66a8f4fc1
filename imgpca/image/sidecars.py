"""Files beside an image that say something of it."""

import os
from itertools import product
from pathlib import Path


def has_map_sidecar(path: Path) -> bool:
    """Tell whether a world file, MapInfo's table or GDAL's notes put the image on a map."""
    own = path.suffix[1:]
    world = (f"{own[0]}{own[-1]}w", f"{own}w") if 0 < len(own) <= 4 else ()
    notes = (f"{path}.aux.xml", f"{path}.AUX.XML")
    stem = os.path.splitext(path)[0]
    return any(map(os.path.isfile, notes)) or _is_beside(stem, *world, "wld", "tab")


def has_signature_sidecar(path: Path) -> bool:
    """Tell whether the file's bytes are signed by content credentials or a detached signature."""
    detached = (f"{path}.{suffix}" for suffix in ("sig", "asc", "minisig", "p7s", "c2pa"))
    return any(map(os.path.isfile, (*detached, f"{os.path.splitext(path)[0]}.c2pa")))


def _is_beside(stem: str, *suffixes: str) -> bool:
    """Look for a file with one of these suffixes, in any letter case.

    To list the folder for each image would cost more.
    """
    spellings = (product(*({each.lower(), each.upper()} for each in suffix)) for suffix in suffixes)
    return any(
        os.access(f"{stem}.{''.join(letters)}", os.F_OK) for each in spellings for letters in each
    )
