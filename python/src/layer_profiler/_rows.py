"""The tree of layers, which grows as modules are called."""

import functools
import inspect
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

import torch
from torch import nn
from torch.nn.utils import parametrize

from ._tensors import Json

Line = tuple[str, int]

_LIBRARIES = tuple(os.path.dirname(file) + os.sep for file in (torch.__file__, __file__))
_COLLECTIONS = (nn.ModuleList, nn.ModuleDict)


def layers_of(model: nn.Module) -> list[tuple[str, nn.Module]]:
    """Its modules by name, without those that only work out another's weight, such as a weight norm."""
    modules = list(model.named_modules())
    helpers = {id(it) for _, module in modules for it in _parametrizations(module)}
    return [(name, module) for name, module in modules if id(module) not in helpers]


def kind_of(module: nn.Module) -> str:
    return parametrize.type_before_parametrizations(module).__name__


def _parametrizations(module: nn.Module) -> list[nn.Module]:
    return list(module.get_submodule("parametrizations").modules()) if parametrize.is_parametrized(module) else []


def calling_line() -> Line | None:
    """The innermost line that is neither torch's nor the recorder's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def source(line: Line | None) -> Json | None:
    return line and {"file": _short_file(line[0], os.getcwd()), "line": line[1]}


@functools.cache
def _short_file(file: str, working_folder: str) -> str:
    """From its package on, or from the working folder."""
    path = Path(file)
    folders = [Path(folder) for folder in sys.path if folder.endswith("-packages")] + [Path(working_folder)]
    return next((path.relative_to(folder).as_posix() for folder in folders if path.is_relative_to(folder)), file)


@dataclass(eq=False)
class Row:
    """A module in one place of the tree. A module that two layers call has a row below each."""

    module: nn.Module
    path: str
    parent: "Row | None"
    line: Line | None
    # One of torch's own layers, whose operations get no rows.
    is_sealed: bool
    children: dict[str, "Row"] = field(default_factory=dict)

    def walk(self) -> list["Row"]:
        """This row and all below it, a parent before its children."""
        return [self, *(row for child in self.children.values() for row in child.walk())]


class Tree:
    def __init__(self, model: nn.Module) -> None:
        self.root = _new_row(model, kind_of(model), None)
        self._names = {id(module): name for name, module in model.named_modules()}
        self._ways: dict[tuple[Row | None, int], list[Row]] = {}
        self._paths = {self.root.path}

    def way_to(self, module: nn.Module, caller: Row | None) -> list[Row]:
        """The rows below `caller` down to the module's. All but the last hold it without being called."""
        key = (caller, id(module))
        if key not in self._ways:
            self._ways[key] = (
                self._descend(module, caller) if caller else [self.root, *self._descend(module, self.root)]
            )
        return self._ways[key]

    def _descend(self, module: nn.Module, row: Row) -> list[Row]:
        name = next((name for name, inner in row.module.named_modules() if inner is module), None)
        if name is None:
            return [self._child(row, self._names[id(module)].rpartition(".")[2] or kind_of(module), module)]
        way, parts, inner = [], [], row.module
        for part in filter(None, name.split(".")):
            inner = inner.get_submodule(part)
            parts.append(part)
            if inner is module or not isinstance(inner, _COLLECTIONS):
                row = self._child(row, ".".join(parts), inner)
                way.append(row)
                parts = []
        return way

    def _child(self, parent: Row, name: str, module: nn.Module) -> Row:
        while name in parent.children and parent.children[name].module is not module:
            name += "'"
        if name not in parent.children:
            path = f"{parent.path}.{name}"
            while path in self._paths:
                path += "'"
            self._paths.add(path)
            parent.children[name] = _new_row(module, path, parent)
        return parent.children[name]


def _new_row(module: nn.Module, path: str, parent: Row | None) -> Row:
    code = getattr(inspect.unwrap(type(module).forward), "__code__", None)
    if code is not None and not code.co_filename.startswith(_LIBRARIES):
        return Row(module, path, parent, (code.co_filename, code.co_firstlineno), is_sealed=False)
    is_sealed = len(layers_of(module)) == 1 or isinstance(module, nn.MultiheadAttention)
    return Row(module, path, parent, calling_line() if parent else None, is_sealed)
