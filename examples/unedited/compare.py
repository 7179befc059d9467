#!/usr/bin/env python3
"""Compares models of candle-transformers, and one on burn, with their originals, on real weights and with planted faults.

    pip install ./python transformers timm
    examples/unedited/compare.py [--command COMMAND] [--runs FOLDER] [MODEL ...]

The faults are planted in PyTorch, so that the Rust side stays unedited. Runs that FOLDER has already are used again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import layer_profiler
import timm
import torch
import transformers
from huggingface_hub import snapshot_download
from torch import nn

HERE = Path(__file__).resolve().parent
Original = tuple[nn.Module, Callable[[], object]]
Plant = Callable[[Any], None]


def tokens(batch: int, length: int) -> torch.Tensor:
    return (2000 + 37 * torch.arange(batch * length)).reshape(batch, length)


def padding(batch: int, length: int) -> torch.Tensor:
    return (torch.arange(length) < length - torch.arange(batch)[:, None]).long()


def wave(*shape: int) -> torch.Tensor:
    return (13 * torch.arange(torch.Size(shape).numel()) % 251 / 128 - 1).reshape(shape)


def pretrained(kind: Any, folder: Path, **options: object) -> Any:
    return kind.from_pretrained(folder, dtype=torch.float32, **options)


def minilm(folder: Path, size: tuple[int, int] = (8, 64)) -> Original:
    model = pretrained(transformers.BertModel, folder, add_pooling_layer=False)
    ids, mask = tokens(*size), padding(*size)
    return model, lambda: model(ids, attention_mask=mask)


def distilbert(folder: Path) -> Original:
    model = pretrained(transformers.DistilBertModel, folder)
    return model, lambda: model(tokens(2, 16), attention_mask=padding(2, 16))


def from_timm(folder: Path) -> Original:
    architecture = json.loads((folder / "config.json").read_text())["architecture"]
    model, image = timm.create_model(architecture, checkpoint_path=folder / "model.safetensors"), wave(1, 3, 224, 224)
    return model, lambda: model(image)


def vit(folder: Path) -> Original:
    model, image = pretrained(transformers.ViTForImageClassification, folder), wave(1, 3, 224, 224)
    return model, lambda: model(image)


def smollm2(folder: Path) -> Original:
    model = pretrained(transformers.LlamaForCausalLM, folder)
    return model, lambda: model.generate(tokens(1, 16), max_new_tokens=2, do_sample=False)


def t5(folder: Path) -> Original:
    model = pretrained(transformers.T5ForConditionalGeneration, folder)
    return model, lambda: model(tokens(1, 16), decoder_input_ids=tokens(1, 4))


def whisper(folder: Path) -> Original:
    model = pretrained(transformers.WhisperForConditionalGeneration, folder)
    mel, start = wave(1, 80, 3000), torch.tensor([[50258, 50259, 50359, 50363]])
    return model, lambda: model(mel, decoder_input_ids=start)


def around(change: Callable[..., object]) -> Plant:
    """Has `change` call the module's `forward`."""

    def plant(module: nn.Module) -> None:
        forward = module.forward
        vars(module)["forward"] = lambda *args, **kwargs: change(forward, *args, **kwargs)

    return plant


def setting(name: str, value: object) -> Plant:
    return lambda module: setattr(module, name, value)


def swapped_heads(forward: Any, *args: Any, **kwargs: Any) -> object:
    states, weights = forward(*args, **kwargs)
    return states.unflatten(-1, (12, -1))[..., [1, 0, *range(2, 12)], :].flatten(-2), weights


def without_mask(forward: Any, *args: Any, **kwargs: Any) -> object:
    return forward(*args, **{**kwargs, "attention_mask": None})


def rotating_neighbours(forward: Any, *args: Any, **kwargs: Any) -> object:
    def rotate(x: torch.Tensor) -> torch.Tensor:
        return torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)

    tables = [table.chunk(2, -1)[0].repeat_interleave(2, -1) for table in kwargs["position_embeddings"]]
    with mock.patch.object(transformers.models.llama.modeling_llama, "rotate_half", rotate):
        return forward(*args, **{**kwargs, "position_embeddings": tables})


def tanh_gelu(forward: Any, *args: Any, **kwargs: Any) -> object:
    exact = torch.nn.functional.gelu
    with mock.patch.object(torch.nn.functional, "gelu", lambda x, **_: exact(x, approximate="tanh")):
        return forward(*args, **kwargs)


def slowly(forward: Any, *args: Any, **kwargs: Any) -> object:
    time.sleep(0.1)
    return forward(*args, **kwargs)


def as_candle_has_whisper(model: Any) -> None:
    """candle's Whisper has the tanh form of GELU, and computes the positions that the checkpoint has rounded."""
    around(tanh_gelu)(model)
    for layer in [*model.model.encoder.layers, *model.model.decoder.layers]:
        layer.activation_fn = nn.GELU()
    angles = torch.arange(1500)[:, None] * torch.exp(torch.arange(192) * -(torch.tensor(10000.0).log() / 191))
    model.model.encoder.embed_positions.weight.data = torch.cat([angles.sin(), angles.cos()], 1)


@dataclass
class Port:
    repository: str
    original: Callable[[Path], Original]
    faults: dict[str, tuple[str, Plant]] = field(default_factory=dict)
    """By name, the module in which each is planted and must be found."""
    differs_in: str | None = None
    """The module from which the unedited port is known to differ. The model itself has no name."""
    level: Plant | None = None
    """Makes the original compute what such a port does."""
    is_burn: bool = False


PORTS = {
    "minilm": Port(
        "sentence-transformers/all-MiniLM-L6-v2",
        minilm,
        {
            "epsilon": ("encoder.layer.3.output.LayerNorm", setting("eps", 1e-5)),
            "gelu": ("encoder.layer.2.intermediate.intermediate_act_fn", around(lambda _, x: nn.GELU("tanh")(x))),
            "heads": ("encoder.layer.4.attention.self", around(swapped_heads)),
            "mask": ("encoder.layer.1.attention.self", around(without_mask)),
            "slow": ("encoder.layer.5.output.dense", around(slowly)),
        },
    ),
    "burn": Port(
        "sentence-transformers/all-MiniLM-L6-v2",
        lambda folder: minilm(folder, (2, 16)),
        {
            "epsilon": ("encoder.layer.0.attention.output.LayerNorm", setting("eps", 1e-5)),
            "gelu": ("encoder.layer.2.intermediate.intermediate_act_fn", around(lambda _, x: nn.GELU("tanh")(x))),
            "mask": ("encoder.layer.1.attention", lambda module: around(without_mask)(module.self)),
        },
        is_burn=True,
    ),
    "resnet": Port("timm/resnet18.a1_in1k", from_timm, {"epsilon": ("layer1.0.bn2", setting("eps", 1e-3))}),
    "smollm2": Port(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        smollm2,
        {
            "epsilon": ("model.layers.0.post_attention_layernorm", setting("variance_epsilon", 1e-6)),
            "rotary": ("model.layers.20.self_attn", around(rotating_neighbours)),
            "mask": ("model.layers.5.self_attn", setting("is_causal", False)),
        },
    ),
    "whisper": Port(
        "openai/whisper-tiny",
        whisper,
        differs_in="model.encoder",
        level=as_candle_has_whisper,
    ),
    "distilbert": Port(
        "distilbert/distilbert-base-uncased", distilbert, differs_in="transformer.layer.0.ffn.activation"
    ),
    "t5": Port("google-t5/t5-small", t5, differs_in=""),
    "vit": Port("google/vit-base-patch16-224", vit),
}


def module_name(path: str) -> str:
    return path.partition(".")[2]


def problems(command: str, runs: Path, name: str, port: Port) -> Iterator[str]:
    folder = Path(snapshot_download(port.repository, allow_patterns=["config.json", "model.safetensors"]))
    rust = runs / f"{name}-rust"
    if not rust.exists():
        if port.is_burn:
            manifest = HERE.parent / "burn-cnn/Cargo.toml"
            start = ["cargo", "run", f"--manifest-path={manifest}", "--features=profile", "--example=minilm"]
        else:
            start = [command, "run", "--crate=candle-transformers", "--", "--bin=ports"]
        arguments = [*start, "--release", "--locked", "--", *([] if port.is_burn else [name]), str(folder), "10"]
        settings = {"PROFILER_VALUES": "1", "PROFILER_PRINT": "0", "PROFILER_DIR": str(rust)}
        subprocess.run(arguments, cwd=HERE, env={**os.environ, **settings}, check=True)

    def diff(variant: str, module: str = "", plant: Plant | None = None) -> Any:
        saved = runs / f"{name}-{variant}"
        if not saved.exists():
            model, run = port.original(folder)
            if plant:
                plant(model.get_submodule(module))
            layer_profiler.record(model, run, dir=saved, passes=1 if plant else 10)
        found = json.loads(subprocess.check_output([command, "diff", saved, rust, "--format", "json"]))
        first, largest = found["first_divergence"], max(output["error"] for output in found["errors"]["outputs"])
        where = f"differs in {first['base']} by {first['error']}" if first else f"agrees to {largest:.1e}"
        print(f"{name} ({variant}): {len(found['pairs'])} pairs, {where}", flush=True)
        return found

    def differs_in(found: Any) -> str | None:
        return found["first_divergence"] and module_name(found["first_divergence"]["base"])

    found = diff("torch")
    unmatched = [layer["path"] for layer in found["unmatched_base"] + found["unmatched_new"] if layer["params"]]
    if unmatched:
        yield f"these layers with weights are unmatched: {unmatched}"
    if differs_in(found) != port.differs_in:
        yield f"it differs in {differs_in(found)}, not in {port.differs_in}"
    if port.level and diff("level", plant=port.level)["first_divergence"]:
        yield "it differs in more than is known"
    for fault, (module, plant) in port.faults.items():
        found = diff(fault, module, plant)
        placed = module_name(found["pairs"][-1]["base"]) if fault == "slow" else differs_in(found)
        if placed != module:
            yield f"the fault `{fault}` is placed in {placed}, not in {module}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--command", default="layer-profiler", help="the executable, by its name or its full path")
    parser.add_argument("--runs", type=Path, help="where to keep the runs")
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(PORTS))
    options = parser.parse_args()
    if unknown := set(options.models) - set(PORTS):
        parser.error(f"there is no model named {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        runs = (options.runs or Path(scratch)).absolute()
        names = options.models or PORTS
        found = [
            f"{name}: {problem}" for name in names for problem in problems(options.command, runs, name, PORTS[name])
        ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
