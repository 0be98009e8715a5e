"""numba's type for a generator that compiled code only borrows.

numba's own takes a reference on each call and, where references are not counted, never gives it back.
"""

from typing import Any

from numba.core import cgutils, types
from numba.extending import NativeValue, make_attribute_wrapper, models, register_model, unbox


class BorrowedRng(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("BorrowedRng")
        self.name = "BorrowedRng"


_BITS = types.NumPyRandomBitGeneratorType("bit_generator")


def _model(manager: Any, kind: BorrowedRng) -> Any:
    return models.StructModel(manager, kind, [("bit_generator", _BITS)])


def _unbox(kind: BorrowedRng, generator: Any, c: Any) -> Any:
    bits = c.pyapi.object_getattr_string(generator, "bit_generator")
    unboxed = c.unbox(_BITS, bits)
    c.pyapi.decref(bits)
    native = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    native.bit_generator = unboxed.value
    return NativeValue(native._getvalue(), is_error=unboxed.is_error)


register_model(BorrowedRng)(_model)
make_attribute_wrapper(BorrowedRng, "bit_generator", "bit_generator")
unbox(BorrowedRng)(_unbox)
