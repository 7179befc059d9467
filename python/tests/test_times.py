import pytest
import torch
from models import Body
from torch.overrides import handle_torch_function, has_torch_function

from layer_profiler import _sketch, _state

X = torch.ones(2)


def taking(clock, ns):
    """A function of torch's that takes so long."""

    def work(x):
        if has_torch_function((x,)):
            return handle_torch_function(work, (x,), x)
        clock.ns += ns
        return x

    return work


def two_levels(clock):
    def inner(_, x):
        clock.ns += 300
        return taking(clock, 5000)(x)

    def outer(self, x):
        clock.ns += 70
        return self.inner(self.inner(x))

    return Body(outer, inner=Body(inner))


@pytest.mark.parametrize("reading_ns", [0, 11])
def test_times_are_those_of_the_model_without_the_hooks_and_the_sketches(record, clock, monkeypatch, reading_ns):
    clock.reading_ns = reading_ns
    sketch = _sketch.sketch
    monkeypatch.setattr(_sketch, "sketch", lambda tensor: sketch(taking(clock, 10**6)(tensor)))
    model = two_levels(clock)
    profile = record(model, lambda: model(X), passes=3)
    outer, inner, work = profile.forward("Body"), profile.forward("Body.inner"), profile.op("work")
    assert (work["calls"], work["total_ns"], work["callers"][0]["layer"]) == (6, 6 * 5000, "Body.inner")
    assert (inner["total_ns"], inner["self_ns"]) == (6 * 5300, 6 * 300)
    assert (outer["total_ns"], outer["self_ns"]) == (3 * 10670, 3 * 70)
    # A bucket is a sixteenth of 4096 wide.
    assert (inner["latency"]["p50_ns"], inner["latency"]["histogram"]) == (5300, [[5120, 6]])


def test_the_first_passes_are_not_timed(record, clock):
    times = iter([10**9] * 3 + [2 * 10**6, 10**6] * 2)
    model = Body(lambda _, x: taking(clock, next(times))(x))
    profile = record(model, lambda: model(X), warmup=2)
    assert profile["totals"]["total_ns"] == 2 * 10**6
    assert "add up to 1.00 ms. Without hooks, the whole pass took 2.00 ms" in profile["notes"][0]["message"]


def test_a_layer_that_is_not_called_holds_the_time_of_its_children(record, clock):
    model = Body(None, model=Body(None, encoder=two_levels(clock)))
    profile = record(model, lambda: model.model.encoder(X))
    for path in ["Body", "Body.model"]:
        held = profile.forward(path)
        assert (held["calls"], held["total_ns"], held["self_ns"], held["latency"]) == (2, 2 * 10670, 0, None)


def test_queued_work_is_charged_to_the_layer_that_launched_it(record, clock, monkeypatch):
    queue = []

    def synchronize(_):
        clock.ns += sum(queue)
        queue.clear()

    def launching(ns, then=lambda self, x: x):
        return lambda self, x: queue.append(ns) or then(self, x.neg())

    monkeypatch.setattr(_state, "queued", lambda devices: devices)
    monkeypatch.setattr(torch.accelerator, "synchronize", synchronize)
    model = Body(launching(20, lambda self, x: self.inner(x)), inner=Body(launching(900)))
    profile = record(model, lambda: queue.append(10**6) or model(X), passes=1)
    assert [profile.forward(path)["self_ns"] for path in ["Body", "Body.inner"]] == [20, 900]
    assert (profile.op("neg")["launch_time"], profile.forward("Body")["launch_time"]) == (True, False)
