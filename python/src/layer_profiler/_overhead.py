"""What the hooks cost outside the stretch that they can time themselves."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn

from . import _trace
from ._rows import Tree
from ._trace import Call, Tracer

_REPEATS = 200
_ROUNDS = 5


class _Repeating(nn.Module):
    def __init__(self, step: Callable[["_Repeating"], object]) -> None:
        super().__init__()
        self.step = step
        self.inner = nn.Identity()
        self.number = torch.zeros(1, device="cpu")

    def forward(self) -> None:
        for _ in range(_REPEATS):
            self.step(self)


def _cost(step: Callable[[_Repeating], object]) -> tuple[float, float]:
    """What tracing adds to the layer that takes one such step, and to the step's own row."""
    model = _Repeating(step)
    bare, outer, inner = [], [], []
    for _ in range(_ROUNDS):
        start = _trace.clock()
        model.forward()
        bare.append(_trace.clock() - start)
        [call] = Tracer(Tree(model), lambda: None).trace(lambda: model.forward())
        outer.append(call.own_ns)
        inner.append(sum(child.own_ns for child in call.children))
    added = max(min(outer) + min(inner) - min(bare), 0)
    added_outside = min(added, min(outer))
    return added_outside / _REPEATS, (added - added_outside) / _REPEATS


class Overhead(NamedTuple):
    """Nanoseconds for each call, as they show in the caller's time and in the call's own."""

    layer: tuple[float, float]
    op: tuple[float, float]
    bystander: float

    @classmethod
    def measure(cls) -> "Overhead":
        return cls(
            layer=_cost(lambda model: model.inner(None)),
            op=_cost(lambda model: model.number.neg()),
            bystander=_cost(lambda model: model.number.dim())[0],
        )

    def take_off(self, outermost: Call) -> None:
        for call in outermost.walk():
            hooks = self._of(call)[1] + call.bystanders * self.bystander
            hooks += sum(self._of(child)[0] for child in call.children)
            call.own_ns = max(round(call.own_ns - hooks), 0)

    def _of(self, call: Call) -> tuple[float, float]:
        return self.op if call.subject.op else self.layer
