"""Neural networks: layers, heads, losses and optimizers."""

from rltui.jit import extension


@extension
def _declare_simd() -> None:
    from rltui.algorithms.nn import simd_ir  # noqa: F401
