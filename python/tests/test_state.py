import copy
import pickle

import pytest
import torch
from models import Body
from torch import nn


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.ReLU().eval())
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("cache", torch.zeros(0, 3))

    def forward(self, x):
        self.count += 1
        self.cache = torch.cat([self.cache, x])
        return self.layers(x + torch.rand(3))


def state_of(model):
    attributes = [(sorted(vars(module)), module.training) for module in model.modules()]
    tensors = {name: tensor.tolist() for name, tensor in model.state_dict().items()}
    return attributes, tensors, torch.get_rng_state().tolist(), torch.is_grad_enabled()


@pytest.mark.parametrize("failing_call", [None, *range(4)])
def test_the_model_is_left_as_it_was(record, failing_call):
    model, calls = Stateful(), iter(range(100))
    twin, before = copy.deepcopy(model), state_of(model)

    def run():
        model(torch.ones(2, 4 if next(calls) == failing_call else 3))

    if failing_call is None:
        record(model, run)
    else:
        with pytest.raises(RuntimeError, match="Sizes of tensors must match"):
            record(model, run)
    assert state_of(model) == before
    assert not torch.overrides.has_torch_function((torch.ones(1),))
    x = torch.arange(6.0).view(2, 3)
    with torch.random.fork_rng():
        expected = twin(x)
    assert torch.equal(pickle.loads(pickle.dumps(model))(x), expected)


def test_every_pass_gives_the_result_of_a_plain_call(record):
    model, results = Stateful().eval(), []
    x = torch.ones(2, 3)
    record(model, lambda: results.append(model(x)), passes=2, warmup=3)
    plain = model(x)
    assert len(results) == 1 + 3 + 2 * 2 and all(torch.equal(result, plain) for result in results)


class Caching(nn.Module):
    """Keeps a table with its length, past inputs, and a flag beside weights that it has scaled."""

    def __init__(self):
        super().__init__()
        self.linear, self.is_scaled = nn.Linear(3, 3), False
        self.register_buffer("table", torch.zeros(0), persistent=False)
        self.register_buffer("past", None)
        self.length, self.seen, self.steps = 0, {"inputs": []}, torch.zeros(())

    def forward(self, x):
        if len(x) > self.length:
            self.length, self.table = len(x), torch.arange(len(x))
        if not self.is_scaled:
            self.linear.weight.data[0].div_(2)
            self.linear.bias.data = self.linear.bias / 2
            self.is_scaled = True
        self.seen["inputs"].append(x)
        self.steps += 1
        self.last = x
        self.past = x if self.past is None else torch.cat([self.past, x])
        return self.linear(x) + self.table[:, None] + len(self.past) + len(self.seen["inputs"]) + self.steps


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_caches_go_back_with_their_lengths_and_flags(record, mode):
    with mode():
        model, x, results = Caching(), torch.ones(2, 3), []
        twin, before = copy.deepcopy(model), state_of(model)
        record(model, lambda: results.append(model(x)))
        assert state_of(model) == before
        expected = twin(x)
        assert all(torch.equal(result, expected) for result in [*results, model(x)])


def test_a_weight_that_a_kernel_changes_goes_back(record):
    model = nn.Embedding.from_pretrained(torch.ones(2, 4), max_norm=1)
    record(model, lambda: model(torch.arange(2)))
    assert torch.equal(model.weight, torch.ones(2, 4))


def test_buffers_that_cannot_be_written_are_left_alone(record):
    model = nn.Identity()
    model.register_buffer("broadcast", torch.tensor([torch.nan]).expand(4))
    model.register_buffer("sparse", torch.eye(2).to_sparse())
    record(model, lambda: model(torch.ones(1)))
    assert model.broadcast.isnan().all()


def test_a_lazy_module_works_afterwards(record):
    model, x = nn.Sequential(nn.LazyLinear(4), nn.LazyBatchNorm1d()), torch.ones(2, 3)
    assert record(model, lambda: model(x))["totals"]["params"] == 3 * 4 + 4 + 2 * 4
    assert (model[0].in_features, model(x).shape) == (3, (2, 4))


def test_a_forward_that_the_user_has_replaced_stays(record):
    model = nn.Identity()
    model.forward = torch.neg
    [call] = record(model, lambda: model(torch.ones(1))).calls("Identity")
    assert (model.forward, call["outputs"][0]["whole"]["mean"]) == (torch.neg, -1)


def test_an_exception_that_the_model_catches_ends_only_that_call(record):
    def body(self, x):
        try:
            return self.wrong(x)
        except RuntimeError:
            return self.right(x)

    model = Body(body, wrong=nn.Linear(9, 1), right=nn.Linear(2, 1))
    profile = record(model, lambda: model(torch.ones(2)))
    assert (profile.layer("Body.right")["parent"], profile.calls("Body.wrong")) == ("Body", [])


def test_misuse_is_named(record):
    model = nn.Linear(1, 1)
    with pytest.raises(TypeError, match="`run` is a Tensor; pass a function"):
        record(model, model(torch.ones(1)))
    with pytest.raises(TypeError, match="`model` is a function"):
        record(lambda: None, model)
    with pytest.raises(ValueError, match="neither the model nor any of its layers"):
        record(model, lambda: nn.Linear(1, 1)(torch.ones(1)))
    with pytest.raises(ValueError, match="`passes` must be at least 1"):
        record(model, lambda: None, passes=0)
