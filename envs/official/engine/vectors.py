"""Short vectors that stay in the processor's registers, for compiled code on the CPU.

Numba has no such type, and leaves loops over a few words unvectorised. These take `& | ~ << >> + *`, also with a number
on the right. A function that takes a vector is compiled for each number of lanes.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import models, register_model, type_callable

Vector = Any
# Their annotations do not say what they make of a function.
intrinsic = cast(Callable[..., Any], numba.extending.intrinsic)
lower_builtin = cast(Callable[..., Any], numba.extending.lower_builtin)
_LANE, _WORD = ir.IntType(32), ir.IntType(64)


class _VectorType(numba.types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(_VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, lanes: Any) -> Any:
    """The start of a contiguous array. `lanes` is a constant, or a vector that has as many."""
    kind = _VectorType(array.dtype, lanes.lanes if isinstance(lanes, _VectorType) else lanes.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], kind), align=1)

    return kind(array, lanes), emit


@intrinsic
def store(_: Any, array: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[1], _address(context, builder, array, values[0], vector), align=1)

    return numba.void(array, vector), emit


@intrinsic
def stretched(_: Any, array: Any, like: Any) -> Any:
    """An array that may be shorter than `like`, with its last entry in the lanes that are left."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        source, vector = context.make_array(array)(context, builder, values[0]), values[1]
        last = builder.sub(source.nitems, _WORD(1))
        for lane in map(_WORD, range(like.lanes)):
            index = builder.select(builder.icmp_signed("<", lane, last), lane, last)
            vector = builder.insert_element(vector, builder.load(builder.gep(source.data, [index])), lane)
        return vector

    return like(array, like), emit


@intrinsic(prefer_literal=True)
def moved(_: Any, vector: Any, by: Any) -> Any:
    """With each entry a constant number of lanes further on, and zeros in their place."""
    sources = [lane - by.literal_value for lane in range(vector.lanes)]
    lanes = [source if 0 <= source < vector.lanes else vector.lanes for source in sources]

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.shuffle_vector(values[0], values[0].type(None), ir.VectorType(_LANE, len(lanes))(lanes))

    return vector(vector, by), emit


@intrinsic
def has_any(_: Any, words: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        whole = ir.IntType(64 * words.lanes)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], whole), whole(0))

    return numba.boolean(words), emit


@intrinsic
def count(_: Any, words: Any) -> Any:
    """How many bits are set."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        each = _call(builder, f"llvm.ctpop.v{words.lanes}i64", values[0].type, values[0])
        return _call(builder, f"llvm.vector.reduce.add.v{words.lanes}i64", _WORD, each)

    return numba.int64(words), emit


@intrinsic
def total(_: Any, floats: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{floats.lanes}f32", ir.FloatType()(0)
        return _call(builder, name, zero.type, zero, values[0], fastmath=["reassoc"])

    return numba.float32(floats), emit


@intrinsic
def relu(_: Any, floats: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        zeros = values[0].type(None)
        return builder.select(builder.fcmp_ordered(">", values[0], zeros), values[0], zeros)

    return floats(floats), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, vector: _VectorType) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, context.get_value_type(vector).as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **options)


def _define(function: Callable[..., Any], instruction: str, *flags: str) -> None:
    @type_callable(function)
    def typed(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, _VectorType) else None

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, numba.types.Number)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (ours, theirs), (left, right) = signature.args, values
        if not isinstance(theirs, _VectorType):
            first = builder.insert_element(left, context.cast(builder, right, theirs, ours.dtype), _LANE(0))
            right = builder.shuffle_vector(first, first, ir.VectorType(_LANE, ours.lanes)(None))
        return getattr(builder, instruction)(left, right, flags=flags)


for _name, _instruction in {"and": "and_", "or": "or_", "lshift": "shl", "rshift": "lshr"}.items():
    _define(getattr(operator, f"__{_name}__"), _instruction)
    _define(getattr(operator, f"__i{_name}__"), _instruction)
for _name in ("add", "mul"):
    _define(getattr(operator, _name), f"f{_name}", "contract")
    _define(getattr(operator, f"i{_name}"), f"f{_name}", "contract")


@type_callable(operator.invert)
def _type_invert(_: Any) -> Any:
    return lambda words: words if isinstance(words, _VectorType) else None


@lower_builtin(operator.invert, _VectorType)
def _invert(_: Any, builder: Any, __: Any, values: Any) -> Any:
    return builder.not_(values[0])
