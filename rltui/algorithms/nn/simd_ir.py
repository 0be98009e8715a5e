"""What the functions of `simd` compile to. LLVM splits the vectors to fit whatever processor it finds."""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from rltui.algorithms.nn.simd import (
    LANES,
    broadcast,
    fits_one_register,
    is_positive,
    load,
    maximum,
    nonzero_bits,
    reduce_max,
    reduce_sum,
    spread,
    sqrt,
    store,
    transpose_block,
)

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)

Emit = Callable[..., Any]


class SimdType(types.Type):  # type: ignore[misc]
    pass


_VECTOR_TYPE = SimdType("lanes")
register_model(SimdType)(lambda manager, front: models.PrimitiveModel(manager, front, _VECTOR))


def _define(function: Callable[..., Any], takes: tuple[Any, ...], gives: Any, emit: Emit) -> None:
    """`emit` gets arrays as pointers, integers as indexes and other numbers as float32."""

    def check(*given: Any) -> Any:
        return gives if all(map(isinstance, given, takes)) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def plain(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            wanted = types.intp if isinstance(kind, types.Integer) else types.float32
            return value if kind == _VECTOR_TYPE else context.cast(builder, value, kind, wanted)

        result = emit(builder, *map(plain, signature.args, values))
        return context.get_dummy_value() if gives == types.none else result

    vars(check)["__signature__"] = inspect.signature(function)  # numba binds the arguments by it.
    type_callable(function)(lambda context: check)
    lower_builtin(function, *takes)(lower)


def _address(builder: Any, data: Any, start: Any, kind: Any = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(data, [start]), kind.as_pointer())


def _shuffled(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _broadcast(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return _shuffled(builder, vector, vector, [0] * LANES)


def _transpose_block(
    builder: Any, source: Any, start: Any, step: Any, out: Any, out_start: Any, out_step: Any
) -> None:
    def rows(data: Any, first: Any, apart: Any) -> list[Any]:
        places = (builder.add(first, builder.mul(apart, apart.type(row))) for row in range(4))
        return [_address(builder, data, place, ir.VectorType(ir.FloatType(), 4)) for place in places]

    a, b, c, d = (builder.load(row, align=4) for row in rows(source, start, step))
    for _ in range(2):  # Interleaving twice transposes.
        a, b, c, d = (
            _shuffled(builder, *pair, order)
            for pair in ((a, c), (b, d))
            for order in ([0, 4, 1, 5], [2, 6, 3, 7])
        )
    for vector, row in zip((a, b, c, d), rows(out, out_start, out_step), strict=True):
        builder.store(vector, row, align=4)


def _nonzero_bits(builder: Any, vector: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_unordered("!=", vector, _VECTOR(None)), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _sqrt(builder: Any, vector: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(get_or_insert_function(builder.module, signature, f"llvm.sqrt.v{LANES}f32"), [vector])


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _is_positive(builder: Any, vector: Any) -> Any:
    return builder.select(
        builder.fcmp_ordered(">", vector, _VECTOR(None)), _VECTOR([1.0] * LANES), _VECTOR(None)
    )


def _arithmetic(name: str, builder: Any, left: Any, right: Any) -> Any:
    return getattr(builder, name)(left, right, flags=("contract",))


def _folded(combine: Emit, builder: Any, vector: Any) -> Any:
    for half in (8, 4, 2, 1):
        vector = combine(
            builder, vector, _shuffled(builder, vector, vector, [lane ^ half for lane in range(LANES)])
        )
    return builder.extract_element(vector, _INDEX(0))


def _fits_one_register(builder: Any) -> Any:
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return ir.IntType(1)("+avx512f" in features.split(","))


_PLACE = (types.Array, types.Integer)
_ONE = (SimdType,)
_TWO = (SimdType, SimdType)
_define(load, _PLACE, _VECTOR_TYPE, lambda b, data, start: b.load(_address(b, data, start), align=4))
_define(
    store, _PLACE + _ONE, types.none, lambda b, data, start, v: b.store(v, _address(b, data, start), align=4)
)
_define(fits_one_register, (), types.boolean, _fits_one_register)
_define(broadcast, (types.Float,), _VECTOR_TYPE, _broadcast)
_define(spread, _PLACE, _VECTOR_TYPE, lambda b, data, index: _broadcast(b, b.load(b.gep(data, [index]))))
_define(is_positive, _ONE, _VECTOR_TYPE, _is_positive)
_define(transpose_block, (*_PLACE, types.Integer) * 2, types.none, _transpose_block)
_define(nonzero_bits, _ONE, types.intp, _nonzero_bits)
_define(sqrt, _ONE, _VECTOR_TYPE, _sqrt)
_define(maximum, _TWO, _VECTOR_TYPE, _maximum)
_define(reduce_sum, _ONE, types.float32, partial(_folded, partial(_arithmetic, "fadd")))
_define(reduce_max, _ONE, types.float32, partial(_folded, _maximum))
for _python, _llvm in {
    "add": "fadd",
    "iadd": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "truediv": "fdiv",
}.items():
    _define(getattr(operator, _python), _TWO, _VECTOR_TYPE, partial(_arithmetic, _llvm))
