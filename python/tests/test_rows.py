import inspect

import pytest
import torch
import torch.nn.functional as F
from models import IDS, Block, Body, Decoder
from torch import nn
from torch.utils.flop_counter import FlopCounterMode


def test_layers_have_paths_shapes_parameters_and_checkpoint_names(record):
    model = Decoder()
    profile = record(model, lambda: model(IDS))
    assert [layer["path"] for layer in profile["layers"]][:7] == [
        "Decoder",
        "Decoder.embed",
        "Decoder.blocks.0",
        *(f"Decoder.blocks.0.{name}" for name in ["norm", "qkv", "up", "down"]),
    ]
    block, up = profile.layer("Decoder.blocks.1"), profile.layer("Decoder.blocks.1.up")
    assert (block["parent"], block["params"], block["total_params"]) == ("Decoder", 0, 16 + 216 + 144 + 136)
    assert (up["kind"], up["params"], up["param_bytes"], up["checkpoint_name"]) == ("Linear", 144, 576, "blocks.1.up")
    assert (up["forward"]["calls"], up["forward"]["output_shapes"]) == (2, [[1, 5, 16]])
    assert profile.forward("Decoder")["output_shapes"] == [[1, 5, 11], [1, 5, 8]]
    # The head is tied, and one layer never runs.
    assert (profile["totals"]["params"], profile["totals"]["loaded_params"]) == (88 + 2 * 512, 88 + 2 * 512 + 18)
    run = profile["run"]
    assert (run["framework"], run["device"], run["pool_threads"]) == ("torch", "cpu", 1)


def test_lines_are_those_of_the_users_code(record):
    model = Decoder()
    profile = record(model, lambda: model(IDS))
    line = inspect.getsourcelines(Block.forward)[1]
    sources = [profile.layer(f"Decoder.blocks.0{name}")["source"] for name in ["", ".qkv"]]
    sources.append(profile.op("gelu")["sites"][0]["source"])
    assert [source["line"] for source in sources] == [line, line + 1, line + 3]
    assert all(source["file"].endswith("models.py") for source in sources)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_flops_follow_the_formulas(record, mode):
    model = Decoder()
    profile = record(model, mode()(lambda: model(IDS)), passes=1)
    attention = 2 * 2 * 5 * 5 * (4 + 4)
    block = 2 * 5 * 8 * (24 + 16 + 16) + attention
    assert profile.op("scaled_dot_product_attention")["flops"] == 2 * attention
    assert profile.forward("Decoder.blocks.0")["flops"] == block
    assert (profile["totals"]["flops"], profile["totals"]["flops_complete"]) == (2 * block + 2 * 5 * 8 * 11, True)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (nn.Conv2d(4, 6, 3, stride=2, groups=2), (2, 4, 9, 9)),
        (nn.ConvTranspose1d(4, 6, 3, stride=2), (2, 4, 9)),
        (nn.GRU(4, 6, 2), (5, 2, 4)),
        (Body(lambda _, x: torch.einsum("bij,bkj->bik", x, x) @ x), (2, 3, 4)),
        (Body(lambda self, x: self.mha(x, x, x)[0], mha=nn.MultiheadAttention(4, 2)), (5, 2, 4)),
    ],
)
def test_flops_equal_torchs_own_count(record, model, shape):
    x = torch.randn(shape)
    with FlopCounterMode(display=False) as counter:
        model(x)
    totals = record(model, lambda: model(x), passes=1)["totals"]
    assert (totals["flops"], totals["flops_complete"]) == (counter.get_total_flops(), True)
    assert totals["params"] == sum(parameter.numel() for parameter in model.parameters())


def test_a_fused_lstm_is_counted(record):
    model = nn.LSTM(4, 6, bidirectional=True)
    totals = record(model, lambda: model(torch.ones(5, 2, 4)), passes=1)["totals"]
    assert totals["flops"] == 2 * 2 * 5 * 2 * 4 * 6 * (4 + 6)


def test_a_product_without_a_formula_makes_the_count_partial(record):
    model = Body(lambda self, x: self.pair(x, x), pair=nn.Bilinear(3, 3, 2))
    profile = record(model, lambda: model(torch.ones(2, 3)))
    assert profile["totals"]["flops_complete"] is False
    assert any(note["kind"] == "unseen_flops" and "`Body.pair`" in note["message"] for note in profile["notes"])


def test_every_spelling_of_an_operation_has_one_name_and_views_have_none(record):
    def body(_, x):
        y = torch.add(1 + x, x.t().view(2, 2))
        y += x.shape[0]
        return F.relu(y.add_(1) / 2, inplace=True)

    model = Body(body)
    profile = record(model, lambda: model(torch.ones(2, 2)), passes=1)
    assert {op["name"]: op["calls"] for op in profile["ops"]} == {"add": 4, "div": 1, "relu": 1}


def test_a_module_that_two_layers_share_has_a_row_below_each(record):
    shared = nn.Linear(2, 2)
    first = Body(lambda self, x: self.inner(self.inner(x)), inner=shared)
    model = Body(lambda self, x: self.second(self.first(x), shared), first=first, second=Body(lambda _, x, f: f(x)))
    profile = record(model, lambda: model.forward(torch.ones(2)), passes=1)
    assert [profile.forward(f"Body.{name}.inner")["calls"] for name in ["first", "second"]] == [2, 1]
    assert profile["totals"]["params"] == 6


def test_a_weight_that_is_read_without_a_call_belongs_to_its_reader(record):
    model = Body(lambda self, x: x + self.positions.weight[:3], positions=nn.Embedding(7, 2))
    profile = record(model, lambda: model(torch.ones(3, 2)))
    assert [(weight["layer"], weight["names"]) for weight in profile["weights"]] == [("Body", ["positions.weight"])]
    assert profile.layer("Body")["params"] == 14


def test_a_recursive_module_has_one_row(record):
    model = Body(lambda self, x, depth: self(x.neg(), depth - 1) if depth else x)
    profile = record(model, lambda: model(torch.ones(1), 3), passes=1)
    assert ([layer["path"] for layer in profile["layers"]], profile.op("neg")["calls"]) == (["Body"], 3)


def test_a_lazy_or_compiled_model_is_recorded_as_it_ends_up(record):
    model = torch.compile(nn.Sequential(nn.LazyLinear(3), nn.ReLU()), backend="eager")
    profile = record(model, lambda: model(torch.ones(1, 2)))
    assert profile.layer("Sequential.0")["params"] == 9
