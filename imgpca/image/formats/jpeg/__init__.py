"""JPEG. All that it holds beside the picture is carried: gain maps, depth maps, videos and more."""

from imgpca.image.formats.entry import Format
from imgpca.image.formats.jpeg.reading import read
from imgpca.image.formats.jpeg.writing import rewrap, write
from imgpca.image.metadata.carried import Kind

FORMAT = Format(
    "JPEG",
    rb"\xff\xd8\xff",
    (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    read,
    write,
    ~(Kind.CICP | Kind.PNG_CHUNKS | Kind.TIFF_TAGS | Kind.PALETTE | Kind.ATTRS),
    rewrap=rewrap,
)
