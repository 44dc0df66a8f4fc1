"""Runs the real encoder on a crop, and cuts training examples out of what it did."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import smoothing
from imgpca.codec.blocks.common.canvas import STEP, Block, new_canvas
from imgpca.codec.blocks.common.dictionary import CELL, CLASS_BITS, FIRST_CLASS, ROOT
from imgpca.codec.blocks.common.prediction import BORDER_GAIN, border_size, gather_border
from imgpca.codec.blocks.encoder.effort import Effort
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.search import encode_plane, new_workspace
from imgpca.codec.entropy import arithmetic
from imgpca.codec.jit.kernel import Array, Record, kernel
from scripts.training.probabilities import TRACE_WIDTH

_EFFORT = Effort(16, 3, 1, 1.25)  # Every class is ranked, so that none withers unseen.
_TRACE_STRIDE = 3  # All the decisions of the last round would fill 4 GB.


class CodedPlane(NamedTuple):
    target: Array
    samples: Array
    classes: Array
    activity: Array


def code_crop(planes: Array, tables: EncoderTables) -> tuple[list[CodedPlane], Array]:
    """The coded planes, and a sample of the decisions that coding them took."""
    height, width = planes.shape[1:]
    cells = np.s_[: height // CELL, : width // CELL]
    canvas = new_canvas(height, width)
    workspace = new_workspace(tables, canvas, _EFFORT)
    coder = arithmetic.new_writer(planes.size * 8 * TRACE_WIDTH, arithmetic.TRACE)
    free = np.full((height // CELL, width // CELL), -1, np.int16)
    steps = np.full((height // ROOT, width // ROOT), STEP, np.int32)
    coded = []
    for index, plane in enumerate(planes):
        encode_plane(coder, workspace, index, plane, free, steps)
        kept = (canvas.samples[:height, :width], canvas.classes[cells], canvas.activity[cells])
        coded.append(CodedPlane(plane, *(array.copy() for array in kept)))
    trace = np.frombuffer(arithmetic.finish(coder), np.uint8).reshape(-1, TRACE_WIDTH)
    return coded, trace[::_TRACE_STRIDE].copy()


@kernel
def _cut(canvas: Record, target: Array, corners: Array, depth: int, examples: Array) -> None:
    side = ROOT >> depth
    size = border_size(side)
    for index in range(len(corners)):
        top = corners[index, 0]
        left = corners[index, 1]
        gather_border(canvas, Block(top, left, depth))
        for i in range(size):
            examples[index, i] = canvas.term_weights[i] / (BORDER_GAIN * STEP)
        for i in range(side * side):
            sample = target[top + i // side, left + i % side]
            examples[index, size + i] = sample - canvas.border_mean / STEP


def cut_blocks(target: Array, samples: Array, corners: Array, depth: int) -> Array:
    """Rows of [border from `samples`, block from `target`], in steps, less the border's mean."""
    side = ROOT >> depth
    canvas = new_canvas(*target.shape)
    canvas.samples[: len(target), : target.shape[1]] = samples
    examples = np.empty((len(corners), border_size(side) + side * side), np.float32)
    _cut(canvas, target, np.ascontiguousarray(corners), depth, examples)
    return examples


def chosen_blocks(plane: CodedPlane, depth: int) -> tuple[Array, Array]:
    """The blocks that the encoder coded at this depth, and their classes."""
    side = ROOT >> depth
    labels = plane.classes[:: side // CELL, :: side // CELL] - FIRST_CLASS[depth]
    chosen = (labels >= 0) & (labels < 1 << CLASS_BITS[depth])
    examples = cut_blocks(plane.target, plane.samples, np.argwhere(chosen) * side, depth)
    return examples, labels[chosen]


@kernel
def _find_situations(classes: Array, activity: Array, ys: Array, xs: Array, out: Array) -> None:
    for index in range(len(out)):
        y = ys[index]
        x = xs[index]
        cell = (y // CELL, x // CELL)
        out[index] = smoothing.situation(classes[cell], activity[cell], y, x)


def smoothing_examples(plane: CodedPlane, count: int, random: np.random.Generator) -> Array:
    reach = smoothing.REACH
    ys, xs = (random.integers(reach, side - reach, count) for side in plane.target.shape)
    situations = np.empty(count, np.int64)
    _find_situations(plane.classes, plane.activity, ys, xs, situations)
    taps = plane.samples[ys[:, None] + smoothing.TAPS[:, 0], xs[:, None] + smoothing.TAPS[:, 1]]
    values = (
        np.column_stack([taps / STEP, plane.target[ys, xs]]) - plane.samples[ys, xs, None] / STEP
    )
    return np.column_stack([values, situations]).astype(np.float16)
