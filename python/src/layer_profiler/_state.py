"""Gives every pass the same start, and leaves the model as it was."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

import torch
from torch import nn

from ._tensors import tensors_in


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
    """The model's buffers as they are now."""

    def __init__(self, model: nn.Module) -> None:
        self._slots = [
            (module, name, it) for module in model.modules() for name, it in module.named_buffers(recurse=False)
        ]
        buffers = [buffer for buffer in tensors_in(list(model.buffers())) if buffer.layout == torch.strided]
        self._copies = [(buffer, buffer.detach().clone()) for buffer in buffers if not buffer.is_meta]
        self._accelerators = queued(devices_of(model))

    @contextlib.contextmanager
    def one_pass(self) -> Iterator[None]:
        """Undoes what a pass does to the buffers and to torch's random numbers."""
        kind = self._accelerators[0].type if self._accelerators else "cpu"
        try:
            with torch.random.fork_rng(self._accelerators, device_type=kind):
                yield
        finally:
            for module, name, buffer in self._slots:
                if getattr(module, name, None) is not buffer:
                    setattr(module, name, buffer)
            with torch.inference_mode():
                for buffer, copy in self._copies:
                    if not torch.equal(buffer, copy):
                        buffer.resize_as_(copy).copy_(copy)
