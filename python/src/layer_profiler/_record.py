"""The order of the passes."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from . import _profile, _save, _state, _trace
from ._overhead import Overhead
from ._rows import Tree
from ._survey import Survey


def record(
    model: nn.Module,
    run: Callable[[], object],
    *,
    dir: str | os.PathLike[str] = "profiles",
    passes: int = 5,
    warmup: int = 1,
    values: bool = True,
    name: str | None = None,
) -> Path:
    """Profiles `model` layer by layer while `run` calls it, and saves the run as a `profile.json`.

    `run` is called `1 + warmup + 2 * passes` times. The first call gives shapes, FLOPs and values, before anything
    can have changed an input or filled a cache. After the warm-up, timed calls alternate with calls without hooks.
    The hooks' cost is taken off the times, and a note in the profile sets them beside those without hooks.

    The model runs as for inference: in evaluation mode, without gradients, and under hooks without `torch.compile`.
    Every call starts from the same weights, buffers, attributes of the modules and state of torch's random numbers.
    All that is put back afterwards, also after an exception. So a table that the model builds in its first call is
    built in every one, unless you have called the model before. A lazy module stays initialised, and what changes
    inside an object of another class, such as a cache that `run` passes in, stays changed.

    On an accelerator each layer waits for the device at both ends, and operations have only their launch time. Calls on
    other threads and inside TorchScript get no rows. Under a weight norm or another parametrization, the weight that it
    gives is counted and sketched, in place of those that it is made from.

    Args:
        model: The module whose layers get rows.
        run: Calls the model or parts of it, such as `lambda: model(x)` or `lambda: model.generate(ids)`.
        dir: The folder of runs, in which this one gets a new folder.
        passes: How many calls of `run` are timed.
        warmup: How many go before those.
        values: Whether to keep sketches of the weights and of the first calls' tensors, which `diff` compares.
            A very small tensor can be worked out from its sketch.
        name: A name by which the command finds the run.

    Returns:
        The run's folder.

    Raises:
        TypeError: If `model` is no module or is TorchScript, or if `run` is no function.
        ValueError: If a count is out of range, or `run` does not call the model.
        OSError: If the folder cannot be written.
    """
    model = _checked(model, run, passes, warmup)
    runs = Path(dir)
    runs.mkdir(parents=True, exist_ok=True)
    tree = Tree(model)
    survey = Survey(tree, values)
    with _state.inference(model):
        start = _state.Start(model)
        with start.first_pass():
            _trace_model(survey, run)
        devices = _devices(model, survey)
        accelerators = _state.queued(devices)
        wait = _state.waiting_for(accelerators)
        for _ in range(warmup):
            with start.one_pass():
                run()
        overhead = Overhead.measure()
        timed = _profile.Passes([], [], is_queued=bool(accelerators))
        wall_ns = 0
        for _ in range(passes):
            with start.one_pass():
                timed.bare_ns.append(_time(run, wait))
            with start.one_pass():
                timed.traced.append(_trace_model(_trace.Tracer(tree, wait), run))
            for call in timed.traced[-1]:
                overhead.take_off(call)
            wall_ns += max(timed.bare_ns[-1], sum(int(it.own_ns) for call in timed.traced[-1] for it in call.walk()))
        with start.one_pass():
            rows = _profile.build(tree.root, survey, timed)
    return _save.save(_save.describe_run(model, str(devices[0]) if devices else None, name, wall_ns), rows, runs)


def _checked(model: object, run: object, passes: int, warmup: int) -> nn.Module:
    """The model, without the wrapper that `torch.compile` puts around it."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"`model` is a {type(model).__name__}, not a torch.nn.Module")
    if isinstance(model, torch.jit.ScriptModule):
        raise TypeError("the layers of a TorchScript model cannot be seen; pass the model as it was before scripting")
    if not callable(run):
        raise TypeError(f"`run` is a {type(run).__name__}; pass a function, such as `lambda: model(x)`")
    if passes < 1 or warmup < 0:
        raise ValueError(f"`passes` must be at least 1 and `warmup` at least 0, but they are {passes} and {warmup}")
    return dict(model.named_children()).get("_orig_mod", model)


def _trace_model(tracer: _trace.Tracer, run: Callable[[], object]) -> list[_trace.Call]:
    calls = tracer.trace(run)
    if not calls:
        raise ValueError("`run` called neither the model nor any of its layers on this thread")
    return calls


def _devices(model: nn.Module, survey: Survey) -> list[torch.device]:
    """Those of the layers' results, the commonest first, and then those of the weights."""
    used = Counter(shape.device for calls in survey.facts.values() for call in calls for shape in call.outputs)
    return list(dict.fromkeys([*(torch.device(name) for name, _ in used.most_common()), *_state.devices_of(model)]))


def _time(run: Callable[[], object], wait: Callable[[], None]) -> int:
    wait()
    start = _trace.clock()
    run()
    wait()
    return _trace.clock() - start
