"""What rltui teaches numba: methods on named tuples, and a random generator that is only borrowed."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import NativeValue, make_attribute_wrapper, models, register_model, unbox


class BorrowedRng(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    """numba's own type takes a reference on each call and, where none are counted, never gives it back."""

    def __init__(self) -> None:
        super().__init__("BorrowedRng")
        self.name = "BorrowedRng"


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
make_attribute_wrapper(BorrowedRng, "bit_generator", "bit_generator")
unbox(BorrowedRng)(_unbox)


def type_of(value: object) -> Any:
    return BorrowedRng() if isinstance(value, np.random.Generator) else typeof(value)


class BoundMethod(types.BoundFunction):  # type: ignore[misc]
    """A method of a `compiled` class: its plain function, called with the instance first."""

    def get_impl_key(self, signature: Any) -> Any:
        return self.template.function.get_impl_key(signature.as_function())


class _MethodCall(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.function.get_call_type(self.context, (self.this, *args), kwargs).as_method()


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    """Looks a method up in the class. numba's `overload_method` allows one signature for each name."""

    key = types.BaseNamedTuple

    def generic_resolve(self, instance: Any, name: str) -> Any:
        method = getattr(instance.instance_class, name, None)
        if not hasattr(method, "compiles"):
            return None
        function = self.context.resolve_value_type(method)
        return BoundMethod(type(name, (_MethodCall,), {"key": method, "function": function}), instance)


register_model(BoundMethod)(lambda manager, method: manager[method.this])
