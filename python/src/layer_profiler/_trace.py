"""Runs one pass with every module's `forward` wrapped and torch's functions intercepted, and times its calls.

The clock stops on the way into a hook and starts on the way out. `_overhead` takes off what is left.
"""

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from ._ops import op_name
from ._rows import Line, Row, Tree, calling_line, layers_of

clock = time.perf_counter_ns


class Subject(NamedTuple):
    """A layer, or an operation on one line of its body."""

    row: Row
    op: str | None = None
    line: Line | None = None


@dataclass(eq=False, slots=True)
class Call:
    subject: Subject
    # The layer was not called, and only holds the one that was.
    is_held: bool = False
    own_ns: float = 0
    # Torch's functions that went through the hook and are no operations.
    bystanders: int = 0
    children: list["Call"] = field(default_factory=list)

    def walk(self) -> Iterator["Call"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Tracer(TorchFunctionMode):
    def __init__(self, tree: Tree, wait: Callable[[], None]) -> None:
        super().__init__()
        self._tree = tree
        self._wait = wait
        self._thread = threading.get_ident()
        self._mark = 0
        self._outermost: list[Call] = []
        self.open: list[Call] = []
        # The recorder is at work itself, or inside an operation.
        self.is_aside = False

    def trace(self, run: Callable[[], object]) -> list[Call]:
        """The outermost calls of one pass."""
        with contextlib.ExitStack() as undo:
            for _, module in layers_of(self._tree.root.module):
                if not isinstance(module, torch.jit.ScriptModule):
                    undo.enter_context(self._wrapping(module))
            # The compiler would trace the hooks. Nothing is compiled unless it has been imported.
            if "torch._dynamo" in sys.modules:
                undo.enter_context(torch.compiler.set_stance("force_eager"))
            with self:
                run()
        return self._outermost

    @contextlib.contextmanager
    def _wrapping(self, module: nn.Module) -> Iterator[None]:
        """Unlike a forward hook, this also sees `module.forward(x)`."""
        own, forward = vars(module).get("forward"), module.forward

        @functools.wraps(forward)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return self._call_layer(module, forward, args, kwargs)

        vars(module)["forward"] = wrapper
        try:
            yield
        finally:
            vars(module).pop("forward", None)
            if own is not None:
                vars(module)["forward"] = own

    def _call_layer(self, module: nn.Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self.is_aside or threading.get_ident() != self._thread:
            return forward(*args, **kwargs)
        self._wait()
        self._stop_clock()
        caller = self.open[-1] if self.open else None
        if any(call.subject.row.module is module for call in self.open):
            self._mark = clock()
            return forward(*args, **kwargs)
        siblings = caller.children if caller else self._outermost
        way = self._tree.way_to(module, caller.subject.row if caller else None)
        for row in way:
            call = Call(Subject(row), is_held=row is not way[-1])
            siblings.append(call)
            siblings = call.children
        return self._measure(call, forward, args, kwargs)

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.is_aside or not self.open:
            return func(*args, **kwargs)
        layer = self.open[-1]
        name = None if layer.subject.row.is_sealed else op_name(getattr(func, "__name__", "function"))
        if name is None:
            layer.bystanders += 1
            return self.invoke(func, args, kwargs)
        self._stop_clock()
        call = Call(Subject(layer.subject.row, name, calling_line()))
        layer.children.append(call)
        self.is_aside = True
        try:
            return self._measure(call, func, args, kwargs)
        finally:
            self.is_aside = False

    def _measure(self, call: Call, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        self.open.append(call)
        self._mark = clock()
        try:
            return self.perform(call, function, args, kwargs)
        finally:
            if call.subject.op is None:
                self._wait()
            self._stop_clock()
            self.open.pop()
            self._mark = clock()

    def _stop_clock(self) -> None:
        now = clock()
        if self.open:
            self.open[-1].own_ns += now - self._mark

    def perform(self, call: Call, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Runs a layer or an operation."""
        return function(*args, **kwargs)

    def invoke(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Runs one of torch's functions that is no row."""
        return function(*args, **kwargs)
