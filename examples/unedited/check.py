#!/usr/bin/env python3
"""Profiles this crate's three models with `layer-profiler run`, and checks the figures.

    pip install huggingface_hub
    examples/unedited/check.py [COMMAND]

COMMAND is the layer-profiler executable, by default the one on the PATH. BERT and ResNet-18 are
compared with PyTorch's figures, layer by layer, and the decoder with formulas of its configuration.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "candle/tests/fixtures"


def expect(what, found, wanted):
    if found != wanted:
        sys.exit(f"{what}: found {found}, expected {wanted}")


def download(repository):
    return Path(snapshot_download(repository, allow_patterns=["config.json", "model.safetensors"]))


def profile(command, model, folder):
    """The program's output, and its profile."""
    with tempfile.TemporaryDirectory() as runs:
        arguments = ["run", "--dir", runs, "--crate", "candle-transformers", "--", "--locked", "--", model, folder]
        done = subprocess.run([command, *arguments], cwd=HERE, stdout=subprocess.PIPE, check=True)
        [saved] = Path(runs).glob("*/profile.json")
        return json.loads(done.stdout), json.loads(saved.read_text())


def check_source(layer, text):
    source = layer["source"]
    expect("source is the original", Path(source["file"]).is_relative_to(HERE), False)
    line = Path(source["file"]).read_text().splitlines()[source["line"] - 1]
    expect(f"{text!r} in {line!r}", text in line, True)


def check_against_pytorch(command, model, fixture, outputs, root_line):
    reference = json.loads((FIXTURES / fixture).read_text())
    output, report = profile(command, model, download(reference["model"]))
    close = [abs(ours - theirs) < 1e-4 for ours, theirs in zip(output, reference["case"][outputs])]
    expect(f"{model} output {output} is PyTorch's", close, [True] * 8)
    expect(f"{model} FLOPs", report["totals"]["flops"], reference["total_flops"])
    expect(f"{model} parameters", report["totals"]["params"], reference["total_params"])

    # The two frameworks name their fields differently, so layers are matched by their figures.
    def figures(layer, call):
        return layer["params"], call["flops"], call["input_shapes"], call["output_shapes"]

    ours = [figures(layer, layer["forward"]) for layer in report["layers"] if layer["params"]]
    theirs = [figures(layer, layer) for layer in reference["layers"]]
    # PyTorch gives the positions a batch dimension of 1, which candle leaves out.
    positions = 512 * 384
    ours, theirs = ([row[:2] if row[0] == positions else row for row in rows] for rows in (ours, theirs))
    expect(f"{model} layers", sorted(ours), sorted(theirs))
    check_source(report["layers"][0], root_line)


def check_decoder(command):
    folder = download("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = json.loads((folder / "config.json").read_text())
    width, blocks, words = config["hidden_size"], config["num_hidden_layers"], config["vocab_size"]
    kv_width = width // config["num_attention_heads"] * config["num_key_value_heads"]
    weights = 2 * width * (width + kv_width) + 3 * width * config["intermediate_size"]

    def flops(new, seen):
        return blocks * (2 * new * weights + 4 * new * seen * width) + 2 * width * words

    _, report = profile(command, "llama", folder)
    expect("llama FLOPs", report["totals"]["flops"], flops(4, 4) + flops(1, 5))
    # The output layer shares the embedding's weights.
    expect("llama parameters", report["totals"]["params"], blocks * (weights + 2 * width) + width + words * width)
    expect("llama passes", report["layers"][0]["forward"]["calls"], 2)
    check_source(report["layers"][0], "pub fn forward(")


def main():
    name = sys.argv[1] if len(sys.argv) > 1 else "layer-profiler"
    command = Path(shutil.which(name) or sys.exit(f"cannot find {name}")).absolute()
    check_against_pytorch(command, "bert", "minilm.json", "last_hidden_state_0_0_first8", "pub fn forward(")
    check_against_pytorch(command, "resnet", "resnet18.json", "logits_first8", "Func::new(")
    check_decoder(command)
    print("The figures of BERT, ResNet-18 and the decoder are as expected.")


if __name__ == "__main__":
    main()
