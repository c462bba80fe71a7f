"""Eight numbers in one register, for Numba kernels.

Numba vectorises only long, simple loops. A pixel's eight orientations or a few columns of a matrix
must stay in registers across iterations, which takes a vector type. The code made here is plain
LLVM, so it runs on any processor. Indices count elements of a C-contiguous array, whatever its
shape, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

LANES = 8

_Arguments = ParamSpec("_Arguments")
_Element = TypeVar("_Element", bound=np.generic)
_Result = TypeVar("_Result")


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile on first use, keep the machine code on disk, and let other threads run."""
    compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)
    return cast(Callable[_Arguments, _Result], compiled)


def aligned(shape: tuple[int, ...], dtype: type[_Element]) -> NDArray[_Element]:
    """Like np.empty, but a register's load never straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{LANES} x {element}")


@register_model(_Lanes)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))  # type: ignore[no-untyped-call]


_FLOATS = _Lanes(types.float32)
_INTEGERS = _Lanes(types.int32)
_FLOAT_REGISTER = ir.VectorType(ir.FloatType(), LANES)
_INTEGER_REGISTER = ir.VectorType(ir.IntType(32), LANES)


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    register = context.get_value_type(_Lanes(array.dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), register.as_pointer())


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), len(order))(order))


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=1)

    return _Lanes(array.dtype)(array, types.intp), emit


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments), align=1)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


@_instruction
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(blank, arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _Lanes(number)(number), emit


@_instruction
def as_floats(_: Any, integers: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return _Lanes(kind.dtype)(_INTEGERS, kind), emit


@_instruction
def from_halves(_: Any, bits: Any) -> Any:
    """Read the bits of float16 values, which Numba has no type for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Put the sign and the rest in their places; the product then corrects the exponent.
        wide = builder.shl(builder.sext(arguments[0], _INTEGER_REGISTER), _INTEGER_REGISTER(13))
        floats = builder.bitcast(
            builder.and_(wide, _INTEGER_REGISTER(~0x70000000)), _FLOAT_REGISTER
        )
        return builder.fmul(floats, _FLOAT_REGISTER(2.0**112))

    return _FLOATS(_Lanes(types.int16)), emit


@_instruction
def pair(_: Any, first: Any, second: Any) -> Any:
    """Round two floats to int16 and keep both in one lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Beside this number a float's unit is 1, so the sum's low bits are the rounded value.
        rounder = _FLOAT_REGISTER(1.5 * 2**23)
        low, high = (
            builder.bitcast(builder.fadd(x, rounder), _INTEGER_REGISTER) for x in arguments
        )
        low = builder.and_(low, _INTEGER_REGISTER(0xFFFF))
        return builder.or_(low, builder.shl(high, _INTEGER_REGISTER(16)))

    return _INTEGERS(_FLOATS, _FLOATS), emit


@_instruction
def dot_pairs(_: Any, left: Any, right: Any) -> Any:
    """In each lane, the dot product of two pairs: one instruction on x86."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(x, narrow), wide) for x in arguments))
        return builder.add(
            *(_shuffle(builder, products, [*range(i, 2 * LANES, 2)]) for i in (0, 1))
        )

    return _INTEGERS(_INTEGERS, _INTEGERS), emit


@_instruction
def lesser(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return _FLOATS(_FLOATS, _FLOATS), emit


@_instruction
def total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOAT_REGISTER])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(0), arguments[0]], fastmath=["fast"])

    return types.float32(_FLOATS), emit


def _define(operation: Callable[[Any, Any], Any], name: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(signature.return_type.element, types.Float):
            return getattr(builder, f"f{name}")(*arguments, flags=["contract", "reassoc", "nsz"])
        return getattr(builder, name)(*arguments)

    @_instruction
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), emit

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations
        return (lambda left, right: apply(left, right)) if isinstance(left, _Lanes) else None


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
