"""Which parameters and buffers each layer has, under their names in the `state_dict`."""

import os
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.utils import parametrize
from torch.nn.utils.weight_norm import WeightNorm

from ._rows import Row, layers_of
from ._survey import Survey
from ._tensors import Json, tensors_in


class Weight(NamedTuple):
    name: str
    tensor: torch.Tensor

    @property
    def is_buffer(self) -> bool:
        return not isinstance(self.tensor, nn.Parameter)


def parameter_sizes(weights: list[Weight]) -> tuple[int, int]:
    """The count and the bytes, with a shared tensor counted once."""
    tensors = {id(weight.tensor): weight.tensor for weight in weights if not weight.is_buffer}.values()
    return sum(tensor.numel() for tensor in tensors), sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def has_scripted_child(row: Row) -> bool:
    """TorchScript runs where no hook sees it."""
    return any(isinstance(module, torch.jit.ScriptModule) for module in row.module.modules())


def _parameters(module: nn.Module) -> list[tuple[str, nn.Parameter]]:
    """A weight that is worked out from others, as by a weight norm, stands in their place. Ports hold the result."""
    named = dict(module.named_parameters(recurse=False))
    computed = {}
    if parametrize.is_parametrized(module):
        names = [name for name, _ in module.get_submodule("parametrizations").named_children()]
        computed = {name: getattr(module, name) for name in names}
    for hook in module._forward_pre_hooks.values():
        if isinstance(hook, WeightNorm):
            computed[hook.name] = hook.compute_weight(module)
            del named[f"{hook.name}_g"], named[f"{hook.name}_v"]
    return [*((name, nn.Parameter(it, requires_grad=False)) for name, it in computed.items()), *named.items()]


class Weights:
    def __init__(self, root: Row, survey: Survey) -> None:
        self._survey = survey
        self.loaded: list[Weight] = []
        by_module: dict[int, list[Weight]] = {}
        for prefix, module in layers_of(root.module):
            # A buffer that no checkpoint has is a table or a cache, and integers count steps or positions.
            saved = [
                (name, buffer)
                for name, buffer in module.named_buffers(recurse=False)
                if name not in module._non_persistent_buffers_set and buffer.is_floating_point()
            ]
            named = [*_parameters(module), *saved]
            own = [Weight(f"{prefix}.{name}".lstrip("."), it) for name, value in named for it in tensors_in(value)]
            by_module[id(module)] = own
            self.loaded += own
        by_id = {id(weight.tensor): weight for weight in reversed(self.loaded)}
        self._own: dict[Row, list[Weight]] = {}
        for row in root.walk():
            own = by_module.get(id(row.module), [])
            # What its body reads of other modules is its own too, unless a row below has it.
            taken = {id(weight.tensor) for inner in row.walk() for weight in by_module.get(id(inner.module), [])}
            self._own[row] = own + [by_id[read] for read in survey.reads[row] if read in by_id and read not in taken]

    def below(self, row: Row) -> list[Weight]:
        return [weight for inner in row.walk() for weight in self._own[inner]]

    def fields(self, row: Row) -> Json:
        """What the row's entry in `layers` says of its weights."""
        below = self.below(row)
        count, size = parameter_sizes(self._own[row])
        prefix = os.path.commonprefix([weight.name for weight in below]).rpartition(".")[0]
        is_packed = any(hasattr(module, "_packed_params") for module in row.module.modules())
        return {
            "params": count,
            "param_bytes": size,
            "total_params": parameter_sizes(below)[0],
            "params_complete": not is_packed and not has_scripted_child(row),
            "checkpoint_name": prefix or None,
        }

    def sketches(self) -> list[Json]:
        entries = []
        known: dict[int, Json | None] = {}
        for row, weights in self._own.items():
            for weight in weights:
                if id(weight.tensor) not in known:
                    known[id(weight.tensor)] = self._survey.sketch(row, weight.tensor, "weight")
                if tensor := known[id(weight.tensor)]:
                    names = {"layer": row.path, "names": [weight.name], "is_buffer": weight.is_buffer}
                    entries.append({**names, "tensor": tensor})
        return entries
