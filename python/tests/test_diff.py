"""`diff` on torch's own layers against the forms in which people write them again."""

import json

import pytest
import torch
from conftest import command
from models import Body
from torch import nn
from torch.nn import functional as F

WIDTH, HEADS = 16, 2


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def diff(record):
    def diff(original, port, x, port_x=None, likeliest=None):
        """The port loses its checkpoint names, which a Rust program has only under `run`."""
        base = record(original, lambda: original(x), passes=1, warmup=0)
        new = record(port, lambda: port(x if port_x is None else port_x), passes=1, warmup=0)
        for layer in new["layers"]:
            layer["checkpoint_name"] = None
        (new.folder / "profile.json").write_text(json.dumps(new))
        found = json.loads(command("diff", base.folder, new.folder, "--format", "json"))
        unmatched = [layer["path"] for layer in found["unmatched_base"] + found["unmatched_new"] if layer["params"]]
        first = found["first_divergence"]
        if first and likeliest:
            assert likeliest in first["likely_causes"][0]
        return unmatched, first and (first["new"], first["cause"])

    return diff


def linear(weight, bias):
    layer = nn.Linear(*reversed(weight.shape), bias=bias is not None)
    layer.weight.data = weight.clone()
    if bias is not None:
        layer.bias.data = bias.clone()
    return layer


def attend(query, key, value, fault=None):
    heads = [x.unflatten(-1, (HEADS, -1)).transpose(1, 2) for x in (query, key, value)]
    return F.scaled_dot_product_attention(*heads, is_causal=fault == "mask").transpose(1, 2).flatten(2)


class Encoder(nn.Module):
    def __init__(self, batch_first=True):
        super().__init__()
        options = {"activation": "gelu", "batch_first": batch_first}
        self.embed = nn.Embedding(20, WIDTH)
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(WIDTH, HEADS, 32, **options) for _ in range(2))
        self.head = nn.Linear(WIDTH, 3)
        self.axis = 1 if batch_first else 0

    def forward(self, ids):
        x = self.embed(ids).transpose(1, self.axis) * 4
        for layer in self.layers:
            x = layer(x)
        return self.head(x.mean(self.axis)).softmax(-1)


class Block(nn.Module):
    def __init__(self, layer, fault):
        super().__init__()
        attention = layer.self_attn
        self.q, self.k, self.v = map(linear, attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3))
        self.o = linear(attention.out_proj.weight, attention.out_proj.bias)
        self.a, self.b = nn.LayerNorm(WIDTH, eps=1e-12 if fault == "epsilon" else 1e-5), nn.LayerNorm(WIDTH)
        self.up = linear(layer.linear1.weight, None if fault == "bias" else layer.linear1.bias)
        self.down = linear(
            layer.linear2.weight.flip(0) if fault == "rows" else layer.linear2.weight, layer.linear2.bias
        )
        self.fault = fault

    def forward(self, x):
        x = self.a(x + self.o(attend(self.q(x), self.k(x), self.v(x), self.fault)))
        x = x + self.down(F.gelu(self.up(x), approximate="tanh" if self.fault == "gelu" else "none"))
        return x if self.fault == "no norm" else self.b(x)


class BareBlock(nn.Module):
    """All its weights are tensors in its body."""

    def __init__(self, layer, fault):
        super().__init__()
        self.tensors = nn.ParameterList(nn.Parameter(weight.clone()) for weight in layer.parameters())
        self.fault = fault

    def forward(self, x):
        qkv, out, up, down, first, second = zip(self.tensors[::2], self.tensors[1::2], strict=True)
        mixed = F.linear(attend(*F.linear(x, *qkv).chunk(3, -1), self.fault), *out)
        x = F.layer_norm(x + mixed, [WIDTH], *first)
        return F.layer_norm(x + F.linear(F.gelu(F.linear(x, *up)), *down), [WIDTH], *second)


class Port(nn.Module):
    def __init__(self, encoder, block=Block, fault=None):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(encoder.embed.weight.clone())
        self.blocks = nn.ModuleList(map(block, encoder.layers, [None, fault]))
        self.last = linear(encoder.head.weight, encoder.head.bias)
        self.fault = fault

    def forward(self, ids):
        x = self.table(ids) * (1 if self.fault == "scale" else 4)
        for block in self.blocks:
            x = block(x)
        x = self.last(x[:, 0] if self.fault == "pooling" else x.mean(1))
        return x if self.fault == "logits" else x.softmax(-1)


IDS = torch.arange(15).reshape(3, 5)


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize(
    ("block", "fault", "expected"),
    [
        (Block, None, None),
        (BareBlock, None, None),
        (Block, "mask", ("Port.blocks.1", "layer")),
        (BareBlock, "mask", ("Port.blocks.1", "layer")),
        (Block, "gelu", ("Port.blocks.1", "layer")),
        (Block, "epsilon", ("Port.blocks.1.a", "layer")),
        (Block, "bias", ("Port.blocks.1.up", "weights")),
        (Block, "rows", ("Port.blocks.1.down", "weights")),
        (Block, "scale", ("Port", "layer")),
        (Block, "pooling", ("Port", "layer")),
        (Block, "logits", ("Port", "layer")),
    ],
)
def test_a_transformer(diff, batch_first, block, fault, expected):
    encoder = Encoder(batch_first)
    likeliest = {"mask": "mask", "gelu": "GELU's form", "epsilon": "epsilon", "scale": "scale"}.get(fault)
    assert diff(encoder, Port(encoder, block, fault), IDS, likeliest=likeliest) == ([], expected)


def test_a_layer_that_is_left_out_is_unmatched_and_its_parent_at_fault(diff):
    encoder = Encoder()
    unmatched, first = diff(encoder, Port(encoder, fault="no norm"), IDS, likeliest="`Encoder.layers.1.norm2`")
    assert (unmatched, first) == (["Encoder.layers.1.norm2"], ("Port.blocks.1", "layer"))


def test_other_weights_and_other_inputs(diff):
    encoder = Encoder()
    assert diff(encoder, Port(Encoder()), IDS) == ([], ("Port.table", "weights"))
    assert diff(encoder, Port(encoder), IDS, IDS + 1) == ([], ("Port", "inputs"))


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.main = nn.Sequential(*self.unit(3), nn.ReLU(inplace=True), *self.unit(3))
        self.skip = nn.Sequential(*self.unit(1))

    def unit(self, size):
        norm = nn.BatchNorm2d(4)
        for tensor in [norm.weight, norm.bias, norm.running_mean, norm.running_var]:
            tensor.data.uniform_(0.5, 1.5)
        return nn.Conv2d(4, 4, size, padding=size // 2, bias=False), norm

    def forward(self, x):
        return F.max_pool2d(F.relu(self.main(x) + self.skip(x)), 2)


class Folded(nn.Module):
    """It takes the branches in the other order."""

    def __init__(self, residual, padding):
        super().__init__()
        units = [residual.eval().main[:2], residual.main[3:], residual.skip]
        self.one, self.two, self.short = (nn.utils.fuse_conv_bn_eval(*unit) for unit in units)
        self.two.padding_mode = padding
        self.pool = nn.MaxPool2d(2)

    def forward(self, x):
        return self.pool((self.short(x) + self.two(self.one(x).relu())).relu())


@pytest.mark.parametrize(("padding", "expected"), [("zeros", None), ("reflect", ("Folded.two", "layer"))])
def test_folded_batch_norms(diff, padding, expected):
    residual = Residual()
    assert diff(residual, Folded(residual, padding), torch.randn(2, 4, 6, 6)) == ([], expected)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(4, 6, batch_first=True), nn.Linear(6, 2)

    def forward(self, x):
        return self.head(self.lstm(x)[0])


class Stepping(nn.Module):
    def __init__(self, tagger):
        super().__init__()
        self.cell, self.out = nn.LSTMCell(4, 6), linear(tagger.head.weight, tagger.head.bias)
        self.cell.load_state_dict({name[:-3]: value for name, value in tagger.lstm.state_dict().items()})

    def forward(self, x):
        states = [None]
        for step in x.unbind(1):
            states.append(self.cell(step, states[-1]))
        return self.out(torch.stack([hidden for hidden, _ in states[1:]], 1))


def test_a_recurrent_layer_that_the_port_calls_for_each_step(diff):
    tagger = Tagger()
    assert diff(tagger, Stepping(tagger), torch.randn(2, 5, 4)) == ([], None)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.mix = nn.Embedding(20, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, 20, bias=False)
        self.head.weight = self.embed.weight
        self.mix.bias.data /= 1000

    def forward(self, ids):
        return self.head(self.mix(self.embed(ids)))


class Shortcut(nn.Module):
    """It adds a bias in its body, and has the logits of one position and no layer for them."""

    def __init__(self, tied, position, scale):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(tied.embed.weight.clone())
        self.product, self.bias = linear(tied.mix.weight, None), tied.mix.bias
        self.position, self.scale = position, scale

    def forward(self, ids):
        return (self.product(self.table(ids)) + self.bias)[:, self.position] @ self.table.weight.T * self.scale


@pytest.mark.parametrize(
    ("position", "scale", "expected"), [(-1, 1, None), (-1, 8, ("Shortcut", "layer")), (0, 1, None)]
)
def test_weights_in_a_body_and_the_logits_of_one_position(diff, position, scale, expected):
    tied = Tied()
    assert diff(tied, Shortcut(tied, position, scale), IDS, likeliest="are 8") == ([], expected)


@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
@pytest.mark.parametrize("weight_norm", [nn.utils.weight_norm, nn.utils.parametrizations.weight_norm])
def test_a_weight_norm_pairs_with_the_weight_that_it_gives(record, weight_norm):
    torch.manual_seed(0)
    x, normed = torch.randn(1, 4, 8), weight_norm(nn.Conv1d(4, 4, 3))
    lengths, directions = (it for name, it in normed.named_parameters() if name != "bias")
    lengths.data *= 2
    dilated = nn.Conv1d(4, 4, 3, dilation=2, padding=1)
    dilated.weight.data = lengths * directions / directions.norm(dim=(1, 2), keepdim=True)
    dilated.bias = normed.bias
    original, port = nn.Sequential(normed), Body(lambda self, x: self.conv(x), conv=dilated)
    base, new = record(original, lambda: original(x)), record(port, lambda: port(x))
    assert [(layer["kind"], layer["params"]) for layer in base["layers"]] == [("Sequential", 0), ("Conv1d", 52)]
    first = json.loads(command("diff", base.folder, new.folder, "--format", "json"))["first_divergence"]
    assert (first["base"], first["new"], first["cause"]) == ("Sequential.0", "Body.conv", "layer")


class BatchNormAct(nn.BatchNorm1d):
    """As timm has it."""

    def __init__(self):
        super().__init__(WIDTH)
        self.act = nn.ReLU()

    def forward(self, x):
        return self.act(super().forward(x))


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh])
def test_a_norm_that_holds_its_activation_is_not_blamed_for_it(record, activation):
    first, last = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 3)
    x = torch.randn(4, WIDTH)
    original = nn.Sequential(first, BatchNormAct(), last).eval()
    port = nn.Sequential(first, nn.BatchNorm1d(WIDTH), activation(), last).eval()
    base, new = (record(model, lambda model=model: model(x), passes=1, warmup=0) for model in (original, port))
    found = json.loads(command("diff", base.folder, new.folder, "--format", "json"))
    assert all((pair["error"] or 0) < 1e-5 for pair in found["pairs"] if pair["new"] == "Sequential.1")
    assert ("Sequential.2", "Sequential.3") in [(pair["base"], pair["new"]) for pair in found["pairs"]]
    blamed = found["first_divergence"] and found["first_divergence"]["new"]
    assert blamed == (None if activation is nn.ReLU else "Sequential.2")


def test_an_error_that_fades_is_still_a_fault(diff):
    class Faint(nn.Module):
        def __init__(self, activation):
            super().__init__()
            torch.manual_seed(0)
            self.up, self.act, self.down = nn.Linear(WIDTH, WIDTH), activation(), nn.Linear(WIDTH, WIDTH)
            self.head = nn.Linear(WIDTH, 3)
            self.head.bias.data.fill_(1e4)

        def forward(self, x):
            return self.head(x + 1e-3 * self.down(self.act(self.up(x))))

    assert diff(Faint(nn.ReLU), Faint(nn.Tanh), torch.randn(4, WIDTH)) == ([], ("Faint.act", "layer"))
