"""Section 5: from levels to samples, with their gaps and their axes."""

import struct

import numpy as np

from tests.reference.patterns import decode_patterns
from tests.reference.reading import Fields, byte_planes, signed


def from_bits(values, dtype):
    return np.array([value % 256**dtype.itemsize for value in values], f"u{dtype.itemsize}").view(
        dtype
    )


def values(fields, dtype):
    fields.number()
    return from_bits(
        np.cumsum(np.array(byte_planes(fields.chunk(), dtype.itemsize), object)), dtype
    )


def plain_grid(fields, dtype):
    origin, span = signed(fields.number()), fields.number()
    spacing = struct.unpack("<d", fields.take(8))[0] if dtype.kind == "f" else 1
    return span, lambda level: (origin + min(level, span)) * spacing


def grids(sections, dtype, channels):
    """For each channel, its span and the function from a level to a sample."""
    if "V" in sections:
        table = values(Fields(sections["V"]), dtype)
        return [(len(table) - 1, table.__getitem__)] * channels
    if "W" in sections:
        low, high = np.frombuffer(sections["W"], dtype.newbyteorder("<")).tolist()
        spacing = (high - low) // 2**24 + 1
        return [
            ((high - low) // spacing, lambda v: min(low + v * spacing + spacing // 2, high))
        ] * channels
    if "B" in sections:
        fields = Fields(sections["B"])
        return [plain_grid(fields, dtype) for _ in range(channels)]
    return [plain_grid(Fields(sections["G"]), dtype)] * channels


def finish(sections, samples):
    """Returns the samples, shape (H, W, C), and their mask if they have one."""
    dtype, (height, width, channels) = samples.dtype, samples.shape
    fields = Fields(sections.get("X", b""))
    nodata, missing, exact = (values(fields, dtype) if "X" in sections else () for _ in range(3))
    for value in nodata:
        toward = dtype.type(1 if value == 0 else 0)
        samples[samples == value] = (
            np.nextafter(value, toward)
            if dtype.kind == "f"
            else int(value) + (-1 if value > 0 else 1)
        )
    if "Z" in sections:
        bits = samples.view(f"u{dtype.itemsize}").ravel().tolist()
        changes = map(signed, byte_planes(sections["Z"], dtype.itemsize))
        samples = from_bits(map(sum, zip(bits, changes, strict=True)), dtype).reshape(samples.shape)
    if len(missing) + len(exact) == 0:
        return samples, None
    is_masked, is_shared = fields.numbers(2)
    labels = np.dstack(decode_patterns(fields.chunk(), height, width, 1 if is_shared else channels))
    labels = np.broadcast_to(labels, samples.shape)
    for label, value in enumerate([*missing, *exact], 1):
        samples[labels == label] = value
    return samples, labels == 1 if is_masked else None


def with_axes(section, bands):
    fields = Fields(section)
    shape = fields.numbers(fields.number())
    plane = fields.numbers(fields.number())
    order = plane + [axis for axis in range(len(shape)) if axis not in plane]
    return bands.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
