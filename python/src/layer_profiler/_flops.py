"""Counts matrix products and convolutions at 2 FLOPs a multiply-add, from the kernels that torch dispatches."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_Formula = Callable[[Sequence[Any], Any], int]


def _product(left: int) -> _Formula:
    return lambda args, result: int(result.numel() * args[left].shape[-1])


def _convolution(args: Sequence[Any], result: Any) -> int:
    source, kernel, is_transposed = args[0], args[1], args[6]
    return int((source if is_transposed else result).numel() * math.prod(kernel.shape[1:]))


def _attention(args: Sequence[Any], _: Any) -> int:
    """A causal mask is not taken off, as in Rust."""
    query, key, value = args[:3]
    return int(math.prod(query.shape[:-1]) * key.shape[-2] * (key.shape[-1] + value.shape[-1]))


def _recurrent(weights: Callable[[Sequence[Any]], Sequence[Any]]) -> _Formula:
    return lambda args, _: int(math.prod(args[0].shape[:-1]) * sum(w.numel() for w in weights(args) if w.dim() == 2))


_MULTIPLY_ADDS: dict[str, _Formula] = {
    **dict.fromkeys(["mm", "bmm", "mv", "dot", "vdot", "_int_mm", "_scaled_mm"], _product(0)),
    **dict.fromkeys(["addmm", "baddbmm", "addmv", "_addmm_activation"], _product(1)),
    **dict.fromkeys(["convolution", "_convolution"], _convolution),
    "addbmm": lambda args, result: int(result.numel() * args[1].shape[0] * args[1].shape[-1]),
    "mkldnn_rnn_layer": _recurrent(lambda args: args[1:3]),
    "_cudnn_rnn": _recurrent(lambda args: args[1]),
}
_MAY_MULTIPLY = re.compile(r"(^|_)\w?mm(_|$)|matmul|conv(?!ert)|attention|(^|_)(tri)?linear(_|$)|rnn|cdist")


class FlopCounter(TorchDispatchMode):
    """Adds up what runs inside it."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.flops = 0
        self.is_complete = True

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__.removesuffix("_")
        is_builtin = func.namespace in ("aten", "prim", "profiler")
        formula = _attention if name.startswith("_scaled_dot_product") else _MULTIPLY_ADDS.get(name)
        if formula is None or not is_builtin or name.endswith("_math"):
            formula = None
            # In inference mode, `linear` and its like arrive whole.
            if (
                func.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)
                and func.namespace != "prim"
            ):
                with self:
                    return func.decompose(*args, **kwargs)
            self.is_complete &= is_builtin and not _MAY_MULTIPLY.search(name)
        result = func(*args, **kwargs)
        if formula is not None:
            self.flops += 2 * formula(args, result)
        return result
