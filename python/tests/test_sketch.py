"""Run as a script, this writes the fixture that Rust's tests read too."""

import json
import math
import struct

import pytest
import torch
from conftest import REPOSITORY

from layer_profiler._sketch import sketch, sketch_tensor

FIXTURE = REPOSITORY / "tests/fixtures/sketches.json"
# The weight is longer than one of the recorder's chunks.
CASES = {"activation": [3, 5, 7], "weight": [300, 450]}


def elements(count):
    return [((31 * index * index + 7 * index) % 1009 - 504) / 64 for index in range(count)]


def by_the_manual(values):
    """docs/format.md, in plain Python."""
    state, sums = 0, [0.0] * 64

    def random():
        nonlocal state
        state = word = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    for start in range(0, len(values), 64):
        signs, turn = random(), random() >> 58
        for place, value in enumerate(values[start : start + 64]):
            sums[(place + turn) % 64] += -value if signs >> place & 1 else value
    count = len(values)
    return {
        "count": count,
        "mean": sum(values) / count,
        "mean_magnitude": sum(map(abs, values)) / count,
        "rms": math.sqrt(sum(value * value for value in values) / count),
        "nans": 0,
        "infinities": 0,
        "sums": sums,
    }


def expected():
    x, w = (elements(math.prod(shape)) for shape in CASES.values())
    last = [x[batch * 35 + 28 + feature] for batch in range(3) for feature in range(7)]
    transposed = [w[row * 450 + column] for column in range(450) for row in range(300)]
    return {
        "activation": {"shape": [3, 5, 7], "whole": by_the_manual(x), "last_position": by_the_manual(last)},
        "weight": {"shape": [300, 450], "whole": by_the_manual(w), "transposed": by_the_manual(transposed)},
    }


def as_f32(entry):
    return {**entry, "sums": struct.pack("64f", *(value + 0.0 for value in entry["sums"]))}


def test_the_shared_fixture_follows_the_manual():
    assert json.loads(FIXTURE.read_text()) == expected()


@pytest.mark.parametrize("usage", CASES)
def test_sketches_equal_the_shared_fixture(usage):
    wanted = json.loads(FIXTURE.read_text())[usage]
    found = sketch_tensor(torch.tensor(elements(math.prod(CASES[usage]))).view(CASES[usage]), usage)
    assert (found.pop("dtype"), found.pop("shape")) == ("f32", wanted.pop("shape"))
    assert {key: as_f32(it) for key, it in found.items()} == {key: as_f32(it) for key, it in wanted.items()}


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.bfloat16, torch.float64])
def test_strides_and_element_types_do_not_matter(dtype):
    strided = torch.arange(120).to(dtype).view(10, 12).t()[::2]
    values = [float(12 * row + column) for column in range(0, 12, 2) for row in range(10)]
    assert sketch(strided) == by_the_manual(values)


def test_what_is_not_finite_is_counted_and_a_mask_may_use_the_lowest_float():
    found = sketch(torch.tensor([3.0, -math.inf, torch.finfo().min, math.nan, -4.0]))
    assert found == {**by_the_manual([3.0, 0, 0, 0, -4.0]), "nans": 1, "infinities": 2}


def test_odd_tensors_have_sketches():
    assert sketch(torch.zeros(0, 3))["count"] == 0
    assert sketch(torch.tensor(True)) == by_the_manual([1.0])
    assert sketch_tensor(torch.tensor([1 + 2j]), "plain")["whole"] == by_the_manual([1.0, 2.0])
    assert sketch_tensor(torch.eye(2).to_sparse(), "plain")["whole"] == by_the_manual([1.0, 0, 0, 1.0])


if __name__ == "__main__":
    FIXTURE.write_text(json.dumps(expected()) + "\n")
