"""Records a PyTorch model's times and values, for `layer-profiler show`, `export` and `diff`."""

from ._record import record

__all__ = ["record"]
