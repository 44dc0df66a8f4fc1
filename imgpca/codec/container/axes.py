"""The axes section: the shape of an array that is not simply rows, columns and channels."""

from imgpca.codec.container.fields import Reader, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.sections import Sections, Tag
from imgpca.image.arrays.axes import Axes
from imgpca.image.picture import Picture


def attach_axes(picture: Picture) -> dict[int, bytes]:
    lists = (picture.axes.shape, picture.axes.plane) if picture.axes else ()
    return {Tag.AXES: b"".join(numbers(len(values), *values) for values in lists)} if lists else {}


def read_axes(sections: Sections, header: Header) -> Axes | None:
    if Tag.AXES not in sections:
        return None
    reader = Reader(sections[Tag.AXES])
    shape = tuple(
        reader.number("an axis's length", 1)
        for _ in range(reader.number("the count of axes", 0, 64))
    )
    plane = tuple(
        reader.number("an axis", 0, len(shape) - 1)
        for _ in range(reader.number("the plane's axes", 0, 2))
    )
    if (
        len(set(plane)) < len(plane)
        or header.has_alpha
        or Axes(shape, plane).picture_shape != header.shape
    ):
        raise damaged("the axes do not fit the image")
    return Axes(shape, plane)
