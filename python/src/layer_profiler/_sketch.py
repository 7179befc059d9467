"""The sketch of a tensor. docs/format.md defines it, and profiler-model/src/sketch.rs follows it too."""

import functools
import math
from collections.abc import Iterator
from typing import Literal

import torch

from ._tensors import Json, dtype_name

PASSES = 3
CALLS_A_PASS = 16
OPS_A_CALL = 64
TENSORS_A_CALL = 8

_SUMS = 64
_INFINITE = 1e30
# Few enough blocks to stay in the cache, so a large weight is never copied whole as f64.
_BLOCKS_A_CHUNK = 2048

Usage = Literal["plain", "activation", "weight"]


def sketch_tensor(tensor: torch.Tensor, usage: Usage) -> Json:
    """A tensor's entry in the profile. A complex one gets a last dimension of 2."""
    dtype = dtype_name(tensor.dtype)
    tensor = tensor.detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
        dtype = dtype_name(tensor.dtype)
    entry: Json = {"shape": list(tensor.shape), "dtype": dtype, "whole": sketch(tensor)}
    if usage == "weight" and tensor.dim() == 2:
        entry["transposed"] = sketch(tensor.t())
    has_positions = tensor.dim() in (2, 3) and tensor.shape[-2] > 1 and tensor.shape[-1] > 0
    if usage == "activation" and has_positions and tensor.is_floating_point():
        entry["last_position"] = sketch(tensor[..., -1, :])
    return entry


def sketch(tensor: torch.Tensor) -> Json:
    """Of the elements in row-major order."""
    by_turn = torch.zeros(_SUMS, _SUMS, dtype=torch.float64, device="cpu")
    total = magnitudes = squares = 0.0
    nans = infinities = 0
    for index, values in enumerate(_chunks(tensor)):
        magnitude = float(values.abs().sum())
        if not magnitude < _INFINITE:
            is_infinite = values.abs() >= _INFINITE
            nans += int(values.isnan().sum())
            infinities += int(is_infinite.sum())
            values = values.masked_fill(is_infinite | values.isnan(), 0.0)
            magnitude = float(values.abs().sum())
        total += float(values.sum())
        magnitudes += magnitude
        squares += float(values.dot(values))
        blocks = values.view(-1, _SUMS)
        signs, turns = _hashes(index)
        by_turn.index_add_(0, turns[: len(blocks)], blocks * signs[: len(blocks)])
    places = torch.arange(_SUMS, device="cpu")
    sums = by_turn.gather(1, (places - places[:, None]) % _SUMS).sum(0)
    count = max(tensor.numel(), 1)
    return {
        "count": tensor.numel(),
        "mean": total / count,
        "mean_magnitude": magnitudes / count,
        "rms": math.sqrt(squares / count),
        "nans": nans,
        "infinities": infinities,
        # Nine digits tell any two f32 apart.
        "sums": [float(f"{value:.9g}") for value in sums.float().tolist()],
    }


def _chunks(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Whole blocks of f64, the last filled with zeros."""
    for chunk in tensor.reshape(-1).cpu().split(_BLOCKS_A_CHUNK * _SUMS):
        values = chunk.double().contiguous()
        if missing := -len(values) % _SUMS:
            values = torch.nn.functional.pad(values, (0, missing))
        yield values


@functools.lru_cache(maxsize=256)
def _hashes(chunk: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The sign of each element of a chunk, and the turn of each of its blocks."""
    blocks = torch.arange(chunk * _BLOCKS_A_CHUNK, (chunk + 1) * _BLOCKS_A_CHUNK, device="cpu")
    bits = (_random(2 * blocks + 1)[:, None] >> torch.arange(_SUMS, device="cpu")) & 1
    return 1 - 2 * bits.to(torch.int8), _shift(_random(2 * blocks + 2), 58)


def _random(n: torch.Tensor) -> torch.Tensor:
    """SplitMix64 in signed words, since torch has little arithmetic on unsigned ones."""
    word = n * (0x9E3779B97F4A7C15 - 2**64)
    word = (word ^ _shift(word, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    word = (word ^ _shift(word, 27)) * (0x94D049BB133111EB - 2**64)
    return word ^ _shift(word, 31)


def _shift(word: torch.Tensor, bits: int) -> torch.Tensor:
    return (word >> bits) & ((1 << 64 - bits) - 1)
