"""What rltui teaches numba: methods on named tuples, and the types of values."""

from typing import Any

import numpy as np
from numba import typeof
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import register_model

from rltui.jit.rng import rng_type


def type_of(value: object) -> Any:
    return rng_type(value) if isinstance(value, np.random.Generator) else typeof(value)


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
