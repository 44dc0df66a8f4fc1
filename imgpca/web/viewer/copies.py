"""A copy to look at, of an image that browsers cannot read."""

import json
from dataclasses import replace

from imgpca.image.display import cover_of, view_of
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture
from imgpca.image.privacy import without_hidden_samples
from imgpca.image.writing import encode_image

IN_BROWSERS = ("JPEG", "PNG", "WebP", "AVIF", "GIF", "BMP")
_JPEG_QUALITY = 90


def shown_copy(picture: Picture, *, may_be_lossy: bool) -> bytes:
    """Make an 8-bit copy in a format that browsers read, with a note of what is shown."""
    view = view_of(picture)
    own = picture.metadata
    metadata = Metadata(exif=own.exif, xmp=own.xmp, iptc=own.iptc, dpi=own.dpi)
    if picture.is_plain:
        metadata = replace(metadata, profile=own.profile, png_colour=own.png_colour)
    if view.note:
        look = {"bands": view.channels, "black": view.black, "white": view.white}
        text = json.dumps({"note": view.note, "look": look | {"isStretched": not picture.is_plain}})
        note = chunks.Chunk(b"tEXt", f"Shown as\0{text}\n".encode())
        metadata = replace(metadata, png_chunks=chunks.join([note]))
    samples = view.scaled(picture.samples)
    shown = Picture(
        samples, alpha=cover_of(picture), is_rgb=samples.shape[2] == 3, metadata=metadata
    )
    if may_be_lossy and shown.alpha is None and not (view.note or metadata.png_colour):
        return encode_image(shown, ".jpg", quality=_JPEG_QUALITY)
    return encode_image(without_hidden_samples(shown), ".png")
