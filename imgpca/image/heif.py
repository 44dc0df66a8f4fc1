"""HEIC and HEIF, through the optional `pi-heif` package."""

from typing import IO

import numpy as np
from PIL import Image

from imgpca.errors import UnsupportedFileError, warn
from imgpca.image.exif import split_exif
from imgpca.image.limits import Limits
from imgpca.image.picture import Metadata, Picture, from_array


def read_heif(file: IO[bytes], limits: Limits) -> Picture:
    try:
        import pi_heif
    except ImportError:
        raise UnsupportedFileError(
            "HEIC needs the optional extra imgpca[heic]; get it with: pip install pi-heif"
        ) from None
    heif = pi_heif.open_heif(file.read(), convert_hdr_to_8bit=False)
    width, height = heif.size
    limits.check(height, width, 3 + heif.has_alpha)
    if len(heif) > 1:
        warn(f"only the main one of its {len(heif)} images is read")
    carrier = Image.new("L", (1, 1))
    carrier.info["exif"] = heif.info.get("exif") or b""
    # The decoder has turned the pixels already, so the EXIF orientation is only removed.
    metadata = Metadata(heif.info.get("icc_profile") or b"", split_exif(carrier)[1])
    return from_array(np.array(heif)[:, :width], metadata, has_alpha=heif.has_alpha)
