"""The pass that is not timed. It reads shapes, FLOPs, which layer uses which weight, and values."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from . import _sketch
from ._flops import FlopCounter
from ._rows import Row, Tree, source
from ._tensors import Json, Shape, tensors_in
from ._trace import Call, Subject, Tracer

_TENSORS_A_SIGNATURE = 32


@dataclass(slots=True)
class Facts:
    """What is known of one call beside its time. The FLOPs are without its children's."""

    inputs: tuple[Shape, ...] = ()
    outputs: tuple[Shape, ...] = ()
    flops: int = 0
    is_complete: bool = True


class Survey(Tracer):
    def __init__(self, tree: Tree, takes_values: bool) -> None:
        super().__init__(tree, wait=lambda: None)
        self.takes_values = takes_values
        self.facts: dict[Subject, list[Facts]] = defaultdict(list)
        self.sketched_calls: list[Json] = []
        # The ids of the model's tensors that each layer's own body reads.
        self.reads: dict[Row, dict[int, None]] = defaultdict(dict)
        self.unreadable: set[str] = set()
        model = tree.root.module
        self._held = {id(tensor): tensor for tensor in itertools.chain(model.parameters(), model.buffers())}
        self._open_facts: list[Facts] = []
        self._order = itertools.count()
        self._passes: Counter[Row] = Counter()
        self._pass = 0
        self._calls_in_pass: Counter[Row] = Counter()

    def perform(self, call: Call, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        subject = call.subject
        is_sketched = self._is_sketched(call)
        began = next(self._order)
        facts = Facts()
        self.facts[subject].append(facts)
        facts.inputs, inputs = self._read(subject, (args, kwargs), is_sketched)
        self._open_facts.append(facts)
        try:
            result = self.invoke(function, args, kwargs) if subject.op else function(*args, **kwargs)
        finally:
            self._open_facts.pop()
        facts.outputs, outputs = self._read(subject, result, is_sketched)
        if is_sketched:
            names = {"layer": subject.row.path, "op": subject.op, "source": source(subject.line)}
            order = {"pass": self._pass, "began": began, "ended": next(self._order)}
            self.sketched_calls.append({**names, **order, "inputs": inputs, "outputs": outputs})
        return result

    def invoke(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        with FlopCounter() as counter:
            result = function(*args, **kwargs)
        facts = self._open_facts[-1]
        facts.flops += counter.flops
        facts.is_complete &= counter.is_complete
        # Asking a weight for its type or its device is no use of it.
        if any(True for _ in tensors_in(result)):
            held = [id(tensor) for tensor in tensors_in((args, kwargs)) if id(tensor) in self._held]
            self.reads[self.open[-1].subject.row].update(dict.fromkeys(held))
        return result

    def _is_sketched(self, call: Call) -> bool:
        row = call.subject.row
        if len(self.open) == 1:
            self._pass = self._passes[row]
            self._passes[row] += 1
            self._calls_in_pass.clear()
        if call.subject.op is None:
            self._calls_in_pass[row] += 1
        elif self._pass > 0 or sum(bool(child.subject.op) for child in self.open[-2].children) > _sketch.OPS_A_CALL:
            return False
        return self.takes_values and self._pass < _sketch.PASSES and self._calls_in_pass[row] <= _sketch.CALLS_A_PASS

    def _read(self, subject: Subject, value: object, is_sketched: bool) -> tuple[tuple[Shape, ...], list[Json]]:
        was_aside, self.is_aside = self.is_aside, True
        try:
            tensors = list(itertools.islice(tensors_in(value), _TENSORS_A_SIGNATURE))
            wanted = tensors[: _sketch.TENSORS_A_CALL if is_sketched else 0]
            sketches = [self.sketch(subject.row, tensor, "plain" if subject.op else "activation") for tensor in wanted]
            return tuple(map(Shape.of, tensors)), [sketch for sketch in sketches if sketch]
        finally:
            self.is_aside = was_aside

    def sketch(self, row: Row, tensor: torch.Tensor, usage: _sketch.Usage) -> Json | None:
        """`None` for a tensor that does not give its elements, such as one on the `meta` device."""
        try:
            return _sketch.sketch_tensor(tensor, usage)
        except (RuntimeError, TypeError):
            self.unreadable.add(row.path)
            return None
