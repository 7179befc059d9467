"""Gives every pass the same start, and leaves the model as it was."""

import contextlib
import itertools
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.modules.lazy import LazyModuleMixin
from torch.utils._python_dispatch import TorchDispatchMode

from ._tensors import tensors_in

_CONTAINERS = (dict, list, tuple, set, deque)


def devices_of(model: nn.Module) -> list[torch.device]:
    return list(dict.fromkeys(tensor.device for tensor in itertools.chain(model.parameters(), model.buffers())))


def queued(devices: list[torch.device]) -> list[torch.device]:
    """Those whose work goes on after a call has returned."""
    return [device for device in devices if device.type not in ("cpu", "meta")]


def waiting_for(devices: list[torch.device]) -> Callable[[], None]:
    def wait() -> None:
        for device in devices:
            torch.accelerator.synchronize(device)

    return wait


@contextlib.contextmanager
def inference(model: nn.Module) -> Iterator[None]:
    """Turns off dropout, the updates of batch norms and autograd."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        # Not `eval()`, which a module may override to change its weights, as LoRA layers do.
        for module, _ in modes:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes:
            module.training = mode


class Start:
    """The model as it is now. A cache is often a buffer and a length, so all attributes go back together."""

    def __init__(self, model: nn.Module) -> None:
        self._accelerators = queued(devices_of(model))
        self._contents: dict[int, tuple[Any, list[Any]]] = {}
        self._tensors: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        for module in model.modules():
            # A lazy module becomes another class in its first call, and cannot go back.
            if not isinstance(module, LazyModuleMixin):
                self._remember(vars(module))
        self._uncopied: dict[int, list[torch.Tensor]] = defaultdict(list)
        for _, data in self._tensors.values():
            self._uncopied[_address(data)].append(data)
        self._copies: list[tuple[torch.Tensor, torch.Tensor]] = []
        # Some kernels write to a buffer without declaring it, as the batch norm's does.
        for buffer in tensors_in(list(model.buffers())):
            self._copy(buffer)

    def _remember(self, value: object) -> None:
        if isinstance(value, torch.Tensor):
            if _address(value):
                self._tensors[id(value)] = (value, value.detach())
        elif isinstance(value, _CONTAINERS) and id(value) not in self._contents:
            self._contents[id(value)] = (value, _items(value))
            for item in value.values() if isinstance(value, dict) else value:
                self._remember(item)

    def _copy(self, tensor: torch.Tensor) -> None:
        self._copies += [(data, data.clone()) for data in self._uncopied.pop(_address(tensor), [])]

    @contextlib.contextmanager
    def first_pass(self) -> Iterator[None]:
        """Also finds the weights that a pass writes to, since a copy of all would double the memory."""
        with self.one_pass(), _BeforeWrites(self._copy):
            yield

    @contextlib.contextmanager
    def one_pass(self) -> Iterator[None]:
        """Undoes what a pass does to the model and to torch's random numbers."""
        kind = self._accelerators[0].type if self._accelerators else "cpu"
        try:
            with torch.random.fork_rng(self._accelerators, device_type=kind):
                yield
        finally:
            for container, items in self._contents.values():
                _refill(container, items)
            for tensor, data in self._tensors.values():
                if (_address(tensor), tensor.shape) != (_address(data), data.shape):
                    tensor.data = data
            with torch.inference_mode():
                for data, copy in self._copies:
                    if not _is_same(data, copy):
                        data.copy_(copy)


class _BeforeWrites(TorchDispatchMode):
    def __init__(self, tell: Callable[[torch.Tensor], None]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._tell = tell

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func._schema.is_mutable:
            for at, argument in enumerate(func._schema.arguments):
                if argument.alias_info and argument.alias_info.is_write:
                    with torch._C.DisableTorchFunction():
                        for tensor in tensors_in(args[at] if at < len(args) else kwargs.get(argument.name)):
                            self._tell(tensor)
        return func(*args, **kwargs)


def _address(tensor: torch.Tensor) -> int:
    """Of its storage, which views share. 0 for a tensor that has none of its own, such as a sparse one."""
    if tensor.is_nested or torch.nn.parameter.is_lazy(tensor):
        return 0
    try:
        return 0 if tensor.is_meta else tensor.untyped_storage()._cdata
    except RuntimeError:
        return 0


def _is_same(tensor: torch.Tensor, copy: torch.Tensor) -> bool:
    return torch.equal(tensor, copy) or bool(((tensor == copy) | (tensor.isnan() & copy.isnan())).all())


def _items(container: Any) -> list[Any]:
    """A dictionary's keys and values alternate."""
    return list(itertools.chain(*container.items()) if isinstance(container, dict) else container)


def _refill(container: Any, items: list[Any]) -> None:
    now = _items(container)
    if len(now) == len(items) and all(map(operator.is_, now, items)):
        return
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(items[::2], items[1::2]):
            container[key] = value
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)
