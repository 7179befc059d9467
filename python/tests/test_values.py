import dataclasses

import pytest
import torch
from models import IDS, Body, Decoder
from torch import nn


def means(tensors):
    return [tensor["whole"]["mean"] for tensor in tensors]


def test_weights_have_their_checkpoint_names_and_moments(record):
    model = nn.Sequential(nn.Conv1d(2, 3, 1, bias=False), nn.BatchNorm1d(3))
    weights = record(model, lambda: model(torch.ones(1, 2, 4)))["weights"]
    saved = {name: tensor for name, tensor in model.state_dict().items() if tensor.is_floating_point()}
    assert [weight["names"] for weight in weights] == [[name] for name in saved]
    assert [weight["is_buffer"] for weight in weights] == [False, False, False, True, True]
    rms = [float(tensor.square().mean().sqrt()) for tensor in saved.values()]
    assert [weight["tensor"]["whole"]["rms"] for weight in weights] == pytest.approx(rms)


def test_an_input_is_read_before_it_is_changed_in_place(record):
    model = Body(lambda self, x: self.relu(self.relu(x).sub_(1)), relu=nn.ReLU(inplace=True))
    x = torch.tensor([-4.0, 2.0])
    profile = record(model, lambda: model(x))
    first, second = profile.calls("Body.relu")
    [sub] = profile.calls("Body", "sub")
    assert [means(call["inputs"] + call["outputs"]) for call in (first, sub, second)] == [[-1, 1], [1, 0], [0, 0.5]]
    [outer] = profile.calls("Body")
    order = [
        outer["began"],
        *(call[end] for call in (first, sub, second) for end in ("began", "ended")),
        outer["ended"],
    ]
    assert order == sorted(set(order))


def test_nested_arguments_and_results_are_read_in_order(record):
    @dataclasses.dataclass
    class Result:
        hidden: dict
        loss: None = None

    model = Body(lambda _, pair, *, mask: Result({"a": [pair[1], ("text", mask)], "b": pair[0]}))
    one, two, three = (torch.full([2], number) for number in (1, 2, 3))
    [call] = record(model, lambda: model((one, two), mask=three)).calls("Body")
    assert (means(call["inputs"]), means(call["outputs"])) == ([1, 2, 3], [2, 3, 1])


def test_generation_keeps_the_prefill_and_two_steps(record):
    model = Decoder()
    profile = record(model, lambda: model.generate(IDS, tokens=6))
    head = profile.calls("Decoder.head")
    assert [(call["pass"], call["outputs"][0]["shape"][1]) for call in head] == [(0, 5), (1, 1), (2, 1)]
    with torch.no_grad():
        last = model(IDS)["logits"][:, -1]
    assert head[0]["outputs"][0]["last_position"]["mean"] == pytest.approx(float(last.mean()), abs=1e-5)
    assert [call["pass"] for call in profile.calls("Decoder.blocks.0", "gelu")] == [0]
    assert [signature["calls"] for signature in profile.forward("Decoder")["signatures"]] == [10, 2]


def test_a_long_loop_keeps_only_its_first_calls(record):
    model = Body(lambda self, x: [self.step(x.neg()) for _ in range(70)], step=nn.Identity())
    profile = record(model, lambda: model(torch.ones(1)), passes=1)
    assert (len(profile.calls("Body.step")), len(profile.calls("Body", "neg"))) == (16, 64)
    assert len(profile.calls("Body")[0]["outputs"]) == 8


def test_values_can_be_left_out(record):
    model = Decoder()
    profile = record(model, lambda: model(IDS), values=False)
    assert (profile["weights"], profile["sketched_calls"], profile["totals"]["params"]) == ([], [], 1112)


def test_tensors_without_values_get_a_note(record):
    model = nn.Linear(2, 3, device="meta")
    profile = record(model, lambda: model(torch.ones(4, 2, device="meta")), passes=1)
    assert (profile["weights"], profile["totals"]["flops"]) == ([], 48)
    assert "`Linear` did not give their values" in profile["notes"][-1]["message"]
