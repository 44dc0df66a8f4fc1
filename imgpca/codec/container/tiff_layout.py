"""The section that says how a source TIFF arranged its samples."""

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.image.metadata.carried import TiffLayout, is_resolution

_MOST_AXES = 32


def layout_bytes(layout: TiffLayout) -> bytes:
    lists = (layout.shape, layout.extra_samples, layout.resolution)
    counted = b"".join(numbers(len(values), *values) for values in lists)
    texts = chunk(layout.axes.encode()) + chunk(layout.description.encode())
    return counted + numbers(layout.photometric) + texts


def read_layout(data: bytes, header: Header) -> TiffLayout:
    reader = Reader(data)

    def counted(name: str, most: int, low: int, high: int) -> tuple[int, ...]:
        count = reader.number(f"the count of {name}", 0, most)
        return tuple(reader.number(name, low, high) for _ in range(count))

    height, width, channels = header.shape
    shape = counted("the TIFF's axes", _MOST_AXES, 1, max(*header.shape) + 1)
    extra = counted("the TIFF's extra samples", channels, 0, 2)
    resolution = counted("the TIFF's resolution", 5, 1, 2**32 - 1)
    photometric = reader.number("the TIFF's photometric", 0, 2)
    axes, description = (reader.chunk().decode(errors="replace") for _ in range(2))
    layout = TiffLayout(shape, axes, photometric, extra, description, resolution)
    if (
        (len(axes), axes.count("Y"), axes.count("X")) != (len(shape), 1, 1)
        or not (resolution == () or is_resolution(resolution))
        or layout.as_axes.picture_shape != (height, width, channels + header.has_alpha)
    ):
        raise damaged("the TIFF layout does not fit the image")
    return layout
