"""Sixteen numbers at once: the SIMD vector that the kernels compute with.

Numba leaves loops as short as a block's row scalar, so kernels ask for vectors by name:

    load(array, index, dtype)     16 elements from `index` on, converted to `dtype`
    store(array, index, lanes)    the reverse
    zeros(dtype), total(lanes), clamp(lanes, low, high)
    fold(first, second)           the sums of neighbouring integers: 8 of the first, 8 of the second
    pair_products(lanes, number)  each int32 is two int16: low × low + high × high
    strict(lanes)                 floats whose arithmetic is never fused or reordered
    +  -  *  >>                   with lanes or a number on the right; integers wrap around

LLVM lowers them to whatever the processor has. This is the only file that speaks LLVM.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes: TypeAlias = Any
_Typed: TypeAlias = tuple[Any, Callable[..., Any]]
_FLOAT_FLAGS = ("contract", "reassoc")  # For the encoder's search, which need not be exact.


class _LanesType(types.Type):
    def __init__(self, dtype: Any, is_strict: bool = False) -> None:
        self.dtype = dtype
        self.flags = () if is_strict else _FLOAT_FLAGS
        super().__init__(f"Lanes({dtype}, {is_strict})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    else:
        parts = zip([arguments[1]], [index_type], strict=True)
    first = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    last = [*first[:-1], builder.add(first[-1], first[-1].type(WIDTH - 1))]
    for index in (last, first):  # With NUMBA_BOUNDSCHECK on, both ends are checked.
        pointer = cgutils.get_item_pointer(
            context, builder, array_type, array, index, boundscheck=context.enable_boundscheck
        )
    vector = context.get_value_type(_LanesType(array_type.dtype))
    return builder.bitcast(pointer, vector.as_pointer())


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Convert `value`, a number or lanes of signed numbers, to lanes of type `target`."""
    vector = context.get_value_type(target)
    if not isinstance(source, _LanesType):
        number = context.cast(builder, value, source, target.dtype)
        single = builder.insert_element(vector(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), WIDTH)(None))
    if source.dtype == target.dtype:
        return value
    if isinstance(target.dtype, types.Float):
        return builder.sitofp(value, vector)
    widens = target.dtype.bitwidth > source.dtype.bitwidth
    return (builder.sext if widens else builder.trunc)(value, vector)


@intrinsic
def load(_: Any, array: Any, index: Any, dtype: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_pointer(context, builder, signature, arguments), align=1)
        return _convert(context, builder, value, _LanesType(array.dtype), signature.return_type)

    return _LanesType(dtype.dtype)(array, index, dtype), generate


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = _convert(context, builder, arguments[2], lanes, _LanesType(array.dtype))
        builder.store(value, _pointer(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(array, index, lanes), generate


@intrinsic
def zeros(_: Any, dtype: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return _LanesType(dtype.dtype)(dtype), generate


@intrinsic
def strict(_: Any, lanes: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0]

    return _LanesType(lanes.dtype, is_strict=True)(lanes), generate


@intrinsic
def total(_: Any, lanes: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = builder.fadd if isinstance(lanes.dtype, types.Float) else builder.add
        value = arguments[0]
        order = ir.VectorType(ir.IntType(32), WIDTH)
        for half in (8, 4, 2, 1):
            swapped = order([lane ^ half for lane in range(WIDTH)])
            value = add(value, builder.shuffle_vector(value, value, swapped))
        return builder.extract_element(value, ir.IntType(32)(0))

    return lanes.dtype(lanes), generate


@intrinsic
def fold(_: Any, first: Any, second: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _sums_of_neighbours(builder, *arguments)

    return first(first, second), generate


def _sums_of_neighbours(builder: Any, first: Any, second: Any) -> Any:
    order = ir.VectorType(ir.IntType(32), WIDTH)
    halves = (order(list(range(start, 2 * WIDTH, 2))) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(first, second, each) for each in halves))


@intrinsic
def clamp(_: Any, lanes: Any, low: Any, high: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        for comparison, bound, kind in (("<", arguments[1], low), (">", arguments[2], high)):
            limit = _convert(context, builder, bound, kind, lanes)
            value = builder.select(builder.icmp_signed(comparison, value, limit), limit, value)
        return value

    return lanes(lanes, low, high), generate


@intrinsic
def pair_products(_: Any, lanes: Any, number: Any) -> _Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        short, whole = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        sides = (arguments[0], _convert(context, builder, arguments[1], number, lanes))
        products = builder.mul(*(builder.sext(builder.bitcast(v, short), whole) for v in sides))
        return _sums_of_neighbours(builder, products, products)

    return lanes(lanes, number), generate


def _define(symbol: Callable[..., Any], for_integers: str, for_floats: str = "") -> None:
    @type_callable(symbol)
    def infer(_: Any) -> Callable[[Any, Any], Any]:
        return lambda left, right: left if isinstance(left, _LanesType) else None

    @lower_builtin(symbol, _LanesType, types.Any)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        operand = _convert(context, builder, arguments[1], right, left)
        if isinstance(left.dtype, types.Float):
            return getattr(builder, for_floats)(arguments[0], operand, flags=left.flags)
        return getattr(builder, for_integers)(arguments[0], operand)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.rshift, "ashr")


@intrinsic
def bit_length(_: Any, number: Any) -> _Typed:
    """Compute `int.bit_length` of one non-negative number, which numba lacks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        leading_zeros = builder.ctlz(arguments[0], cgutils.false_bit)
        return builder.sub(leading_zeros.type(64), leading_zeros)

    return types.int64(types.int64), generate
