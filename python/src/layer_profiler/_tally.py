"""Adds calls up to the fields of a pass."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ._survey import Facts
from ._tensors import Json, Shape
from ._trace import Call, Subject

_MOST_SIGNATURES = 1024
_BUCKET_BITS = 4


class Timed(NamedTuple):
    """One call. All but `self_ns` and `facts` include its children."""

    subject: Subject
    total_ns: int
    self_ns: int
    counted_ns: int
    flops: int
    is_complete: bool
    # `None` for a layer that only held the one that was called, and for a call that the survey did not see.
    facts: Facts | None
    held: Subject | None


def add_up(call: Call, known: dict[Subject, list[Facts]], seen: Counter[Subject], into: list[Timed]) -> Timed:
    """Lists a call and those inside it. The nth call of a subject has the facts of its nth call in the survey."""
    subject, facts = call.subject, None
    if not call.is_held:
        surveyed = known.get(subject, [])
        facts = surveyed[seen[subject]] if seen[subject] < len(surveyed) else None
        seen[subject] += 1
    children = [add_up(child, known, seen, into) for child in call.children]
    own_ns = int(call.own_ns)
    is_counted = facts is not None and facts.is_complete
    has_formula = is_counted and (subject.op is not None or subject.row.is_sealed)
    timed = Timed(
        subject,
        total_ns=own_ns + sum(child.total_ns for child in children),
        self_ns=own_ns,
        counted_ns=own_ns * has_formula + sum(child.counted_ns for child in children),
        flops=(facts.flops if facts else 0) + sum(child.flops for child in children),
        is_complete=(is_counted or call.is_held) and all(child.is_complete for child in children),
        facts=facts,
        held=children[0].subject if call.is_held else None,
    )
    into.append(timed)
    return timed


@dataclass
class _Signature:
    calls: int = 0
    total_ns: int = 0
    flops: int = 0


def pass_of(calls: list[Timed], is_launch: bool = False) -> Json:
    own = [call for call in calls if call.held is None]
    held = Counter(call.held for call in calls if call.held is not None)
    signatures = _signatures(own)
    commonest = signatures[0] if signatures else {"inputs": [], "outputs": []}
    total_ns, flops = sum(call.total_ns for call in calls), sum(call.flops for call in calls)
    is_complete = all(call.is_complete for call in calls)
    has_rate = flops > 0 and total_ns > 0 and is_complete and not is_launch
    return {
        "calls": len(own) or max(held.values()),
        "total_ns": total_ns,
        "self_ns": sum(call.self_ns for call in calls),
        "launch_time": is_launch,
        "latency": None if held else _latency([call.total_ns for call in own]),
        "input_shapes": [tensor["shape"] for tensor in commonest["inputs"]],
        "output_shapes": [tensor["shape"] for tensor in commonest["outputs"]],
        "signatures": signatures,
        "flops": flops,
        "flops_complete": is_complete,
        "counted_ns": sum(call.counted_ns for call in calls),
        **dict.fromkeys(["allocated_bytes", "other_thread_bytes", "net_bytes", "peak_bytes"]),
        "rates": {"flops_per_second": flops * 1e9 / total_ns} if has_rate else None,
    }


def _signatures(calls: list[Timed]) -> list[Json]:
    found: dict[tuple[tuple[Shape, ...], tuple[Shape, ...]] | None, _Signature] = defaultdict(_Signature)
    for call in calls:
        key = (call.facts.inputs, call.facts.outputs) if call.facts else None
        signature = found[key if key in found or len(found) < _MOST_SIGNATURES else None]
        signature.calls += 1
        signature.total_ns += call.total_ns
        signature.flops += call.facts.flops if call.facts else 0
    entries = []
    for key, signature in sorted(found.items(), key=lambda item: (item[0] is None, -item[1].calls)):
        inputs, outputs = ([shape._asdict() for shape in shapes] for shapes in key or ((), ()))
        figures = {**vars(signature), "flops": signature.flops or None}
        entries.append({"inputs": inputs, "outputs": outputs, "other": key is None, **figures})
    return entries


def _latency(times: list[int]) -> Json:
    ordered = sorted(times)
    shifts = (max(ns.bit_length() - 1 - _BUCKET_BITS, 0) for ns in ordered)
    histogram = Counter(ns >> shift << shift for ns, shift in zip(ordered, shifts))
    return {
        "first_ns": times[0],
        "mean_ns": statistics.fmean(times),
        "std_dev_ns": statistics.pstdev(times),
        "min_ns": ordered[0],
        "max_ns": ordered[-1],
        **{f"p{percent}_ns": ordered[math.ceil(len(times) * percent / 100) - 1] for percent in (50, 95, 99)},
        "histogram": list(histogram.items()),
    }
