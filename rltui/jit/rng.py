"""numpy's random generator in compiled code. It gives the same numbers as in Python."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr
from numba.extending import NativeValue, lower_builtin, make_attribute_wrapper, models, register_model, unbox

_PCG_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


class BorrowedRng(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    """numba's own type takes a reference on each call and, where none are counted, never gives it back."""

    def __init__(self) -> None:
        super().__init__(type(self).__name__)
        self.name = type(self).__name__


class Pcg64Rng(BorrowedRng):
    """The default generator. Its `random` is pasted into the loop, where a call would spill the registers."""


_BITS = types.NumPyRandomBitGeneratorType("bit_generator")


def _model(manager: Any, kind: BorrowedRng) -> Any:
    return models.StructModel(manager, kind, [("bit_generator", _BITS)])


def _unbox(kind: BorrowedRng, generator: Any, c: Any) -> Any:
    """Reads numpy's C struct `bitgen_t`. numba goes through ctypes, which costs more than a hundred steps."""
    bits = c.pyapi.object_getattr_string(generator, "bit_generator")
    capsule = c.pyapi.object_getattr_string(bits, "capsule")
    word = c.context.get_value_type(types.uintp)
    signature = ir.FunctionType(word.as_pointer(), [c.pyapi.pyobj, c.pyapi.cstring])
    get_pointer = cgutils.get_or_insert_function(c.builder.module, signature, "PyCapsule_GetPointer")
    name = c.context.insert_const_string(c.builder.module, "BitGenerator")
    words = c.builder.call(get_pointer, [capsule, name])
    unboxed = cgutils.create_struct_proxy(_BITS)(c.context, c.builder)
    for place, field in enumerate(("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")):
        setattr(unboxed, field, c.builder.load(c.builder.gep(words, [word(place)])))
    c.pyapi.decref(capsule)
    c.pyapi.decref(bits)
    native = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    native.bit_generator = unboxed._getvalue()
    return NativeValue(native._getvalue())


register_model(BorrowedRng)(_model)
register_model(Pcg64Rng)(_model)
make_attribute_wrapper(BorrowedRng, "bit_generator", "bit_generator")
unbox(BorrowedRng)(_unbox)


@infer_getattr
class _Pcg64Methods(AttributeTemplate):  # type: ignore[misc]
    key = Pcg64Rng

    @bound_function("Pcg64Rng.random")  # type: ignore[untyped-decorator]
    def resolve_random(self, kind: Pcg64Rng, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return None if args or kwargs else types.float64()


def _random(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
    """O'Neill's PCG XSL RR 128/64: a linear congruential step, and a rotation of the state's two halves."""
    word = ir.IntType(64)
    wide = ir.IntType(128)
    rng = cgutils.create_struct_proxy(signature.args[0])(context, builder, args[0])
    bits = cgutils.create_struct_proxy(_BITS)(context, builder, rng.bit_generator)
    address = builder.load(builder.inttoptr(bits.state, word.as_pointer().as_pointer()))
    address.set_metadata("invariant.load", builder.module.add_metadata([]))
    places = [builder.gep(address, [word(index)]) for index in range(4)]
    words = [builder.zext(builder.load(place), wide) for place in places]
    state = builder.or_(words[0], builder.shl(words[1], wide(64)))
    increment = builder.or_(words[2], builder.shl(words[3], wide(64)))

    state = builder.add(builder.mul(state, wide(_PCG_MULTIPLIER)), increment)
    low = builder.trunc(state, word)
    high = builder.trunc(builder.lshr(state, wide(64)), word)
    builder.store(low, places[0])
    builder.store(high, places[1])

    mixed = builder.xor(high, low)
    rotate = builder.module.declare_intrinsic("llvm.fshr", [word], ir.FunctionType(word, [word] * 3))
    output = builder.call(rotate, [mixed, mixed, builder.lshr(high, word(58))])
    top_bits = builder.sitofp(builder.lshr(output, word(11)), ir.DoubleType())
    return builder.fmul(top_bits, ir.DoubleType()(2.0**-53))


lower_builtin("Pcg64Rng.random", Pcg64Rng)(_random)


def rng_type(generator: np.random.Generator) -> BorrowedRng:
    """`Pcg64Rng` only if the state lies in memory as `_random` expects. On Windows its halves are swapped."""
    bits = generator.bit_generator
    if type(bits) is not np.random.PCG64:
        return BorrowedRng()
    address = ctypes.c_void_p.from_address(bits.ctypes.state_address).value
    assert address
    low, high = (ctypes.c_uint64 * 4).from_address(address)[2:]
    return Pcg64Rng() if low + (high << 64) == bits.state["state"]["inc"] else BorrowedRng()
