"""Makes the rows, the totals and the notes of a profile. docs/profile.schema.json describes each field."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from torch import nn

from . import _ops
from ._rows import Row, kind_of, source
from ._survey import Survey
from ._tally import Timed, add_up, pass_of
from ._tensors import Json
from ._trace import Call, Subject
from ._weights import Weights, has_scripted_child, parameter_sizes

_Key = TypeVar("_Key", bound=Hashable)


class Passes(NamedTuple):
    # The outermost calls of each timed pass.
    traced: list[list[Call]]
    # The time of each pass that ran between those, without hooks.
    bare_ns: list[int]
    # The work goes to a device's queue, which only layers wait for.
    is_queued: bool


def build(root: Row, survey: Survey, passes: Passes) -> Json:
    calls: list[Timed] = []
    outermost: list[list[Timed]] = []
    for traced in passes.traced:
        seen: Counter[Subject] = Counter()
        outermost.append([add_up(call, survey.facts, seen, calls) for call in traced])
    by_row = _grouped([call for call in calls if call.subject.op is None], lambda call: call.subject.row)
    by_name = _grouped([call for call in calls if call.subject.op], lambda call: call.subject.op or "")
    weights = Weights(root, survey)
    layers = [_layer(row, by_row.get(row, []), weights) for row in root.walk()]
    ops = [_op(name, of_name, passes.is_queued) for name, of_name in by_name.items()]
    sketched_weights = weights.sketches() if survey.takes_values else []
    pass_ns = [sum(call.total_ns for call in of_pass) for of_pass in outermost]
    return {
        "totals": _totals(layers, ops, weights, root),
        "layers": layers,
        "ops": sorted(ops, key=lambda op: -op["self_ns"]),
        "findings": [],
        "system": {"gpus": []},
        "notes": [_hooks_note(root, pass_ns, passes), *_gap_notes(layers, survey)],
        "weights": sketched_weights,
        "sketched_calls": sorted(survey.sketched_calls, key=lambda call: call["began"]),
    }


def _grouped(calls: list[Timed], key: Callable[[Timed], _Key]) -> dict[_Key, list[Timed]]:
    """By falling time."""
    groups = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return dict(sorted(groups.items(), key=lambda group: -sum(call.total_ns for call in group[1])))


def _layer(row: Row, calls: list[Timed], weights: Weights) -> Json:
    forward = pass_of(calls) if calls else None
    if forward and has_scripted_child(row):
        forward.update(flops_complete=False, rates=None)
    sizes = [sum(shape.bytes for shape in call.facts.outputs) for call in calls if call.facts]
    return {
        "path": row.path,
        "parent": row.parent and row.parent.path,
        "kind": kind_of(row.module),
        **weights.fields(row),
        "activation_bytes": max(sizes, default=None),
        "source": source(row.line),
        "forward": forward,
        "backward": None,
    }


def _op(name: str, calls: list[Timed], is_launch: bool) -> Json:
    def by_line(calls: list[Timed]) -> list[list[Timed]]:
        return list(_grouped(calls, lambda call: call.subject.line).values())

    def by_layer(calls: list[Timed]) -> dict[str, list[Timed]]:
        return _grouped(calls, lambda call: call.subject.row.path)

    def caller(path: str, calls: list[Timed]) -> Json:
        ns = sum(call.total_ns for call in calls)
        line = source(by_line(calls)[0][0].subject.line)
        return {"layer": path, "backward": False, "source": line, "calls": len(calls), "total_ns": ns, "self_ns": ns}

    def site(calls: list[Timed]) -> Json:
        figures = pass_of(calls, is_launch)
        figures.update(latency=None, rates=None, signatures=figures["signatures"][:16])
        return {"source": source(calls[0].subject.line), "layers": list(by_layer(calls)), **figures}

    return {
        "name": name,
        "category": _ops.category(name),
        **pass_of(calls, is_launch),
        "callers": [caller(path, of_layer) for path, of_layer in by_layer(calls).items()],
        "sites": [site(of_line) for of_line in by_line(calls)],
    }


def _totals(layers: list[Json], ops: list[Json], weights: Weights, root: Row) -> Json:
    whole = layers[0]["forward"]
    params, param_bytes = parameter_sizes(weights.below(root))
    passes = [layer["forward"] for layer in layers if layer["forward"]] + ops
    return {
        "params": params,
        "param_bytes": param_bytes,
        "params_complete": layers[0]["params_complete"],
        "loaded_params": parameter_sizes(weights.loaded)[0],
        "flops": whole["flops"],
        "flops_complete": whole["flops_complete"],
        "flop_coverage": whole["counted_ns"] / whole["total_ns"] if whole["total_ns"] else None,
        "calls": sum(figures["calls"] for figures in passes),
        "total_ns": whole["total_ns"],
        "forward_ns": whole["total_ns"],
    }


def _hooks_note(root: Row, pass_ns: list[int], passes: Passes) -> Json:
    traced, bare = (f"{statistics.median(times) / 1e6:,.2f} ms" for times in (pass_ns, passes.bare_ns))
    message = (
        f"The cost of the hooks is taken off these times. In the median pass of {len(pass_ns)} the layers add up to "
        f"{traced}. Without hooks, the whole pass took {bare}."
    )
    if passes.is_queued:
        message += " Each layer waits for the device, which a pass without hooks does only at its end."
    if any(isinstance(row.module, nn.MultiheadAttention) for row in root.walk()):
        message += " Under hooks, PyTorch does not take the fused path of `MultiheadAttention`."
    return {"kind": "other", "message": message}


def _gap_notes(layers: list[Json], survey: Survey) -> list[Json]:
    def innermost(has_gap: Callable[[Json], bool]) -> list[str]:
        parents = {layer["parent"] for layer in layers if has_gap(layer)}
        return [layer["path"] for layer in layers if has_gap(layer) and layer["path"] not in parents]

    gaps = [
        (
            "unseen_flops",
            innermost(lambda layer: bool(layer["forward"]) and not layer["forward"]["flops_complete"]),
            "FLOPs are partial in {}: a kernel has no formula or is in TorchScript, or the passes made different calls.",
        ),
        (
            "unseen_params",
            innermost(lambda layer: not layer["params_complete"]),
            "Parameters are partial in {}: packed weights and those in TorchScript are not counted.",
        ),
        ("other", sorted(survey.unreadable), "Some tensors of {} did not give their values, and have no sketch."),
    ]
    return [{"kind": kind, "message": text.format(_listed(paths))} for kind, paths, text in gaps if paths]


def _listed(paths: list[str]) -> str:
    return ", ".join(f"`{path}`" for path in paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
