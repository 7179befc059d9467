"""Finds the tensors in a value, and says what they are."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch

Json = dict[str, Any]

_DEEPEST = 8
_DTYPE_WORDS = [("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i")]


def tensors_in(value: object, depth: int = 0) -> Iterator[torch.Tensor]:
    """The tensors in lists, tuples, dictionaries and dataclasses, in order."""
    items: Any = ()
    if isinstance(value, torch.Tensor):
        # A ragged tensor has no shape, and a lazy module's weight has none yet.
        if not value.is_nested and not torch.nn.parameter.is_lazy(value):
            yield value
    elif isinstance(value, (list, tuple)):
        items = value
    elif isinstance(value, Mapping):
        items = value.values()
    elif dataclasses.is_dataclass(value):
        items = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    if depth < _DEEPEST:
        for item in items:
            yield from tensors_in(item, depth + 1)


def dtype_name(dtype: torch.dtype) -> str:
    """The name that Rust has for it, such as `f32`."""
    name = str(dtype).removeprefix("torch.").partition("_")[0]
    return next((name.replace(long, short) for long, short in _DTYPE_WORDS if name.startswith(long)), name)


class Shape(NamedTuple):
    """One tensor of a signature, with the fields that the profile has."""

    shape: tuple[int, ...]
    dtype: str
    device: str
    bytes: int
    requires_grad: bool
    contiguous: bool | None

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Shape":
        contiguous = tensor.is_contiguous() if tensor.layout == torch.strided else None
        size = tensor.numel() * tensor.element_size()
        dtype = dtype_name(tensor.dtype)
        return cls(tuple(tensor.shape), dtype, str(tensor.device), size, tensor.requires_grad, contiguous)
