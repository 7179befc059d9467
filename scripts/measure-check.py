#!/usr/bin/env python3
"""Measures how often `layer-profiler check` is right about MiniLM on this machine.

It builds a copy of the MiniLM example in which one layer can be made 30% slower. Each round runs that
program once for each case, in a shuffled order, and every case is then checked against the base run
of the same rounds. The output is a Markdown table.
"""

import argparse
import collections
import json
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = "BertModel.encoder.layers.3"
# Each case, with the layer that it slows down.
CASES = {"identical": None, "block": f"{BLOCK}.feed_forward", "linear": f"{BLOCK}.feed_forward.down"}

PLANT = """
/// Spins for 30% of the time that it has lived, in the fourth block of the case that `PLANT` names.
struct Delay(Option<std::time::Instant>);

static BLOCKS_RUN: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
static CASE: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| std::env::var("PLANT").unwrap());

impl Delay {
    fn start(case: &str) -> Self {
        let blocks_run = BLOCKS_RUN.load(std::sync::atomic::Ordering::Relaxed);
        Self((*CASE == case && blocks_run % LAYERS == 4).then(std::time::Instant::now))
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        let Some(start) = self.0 else { return };
        let slowed = start.elapsed().mul_f64(1.3);
        while start.elapsed() < slowed {}
    }
}

struct Delayed(Linear);

impl Module for Delayed {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let _delay = Delay::start("linear");
        self.0.forward(x)
    }
}
"""
EDITS = {
    "    down: Linear,": "    down: Delayed,",
    'down: linear(FEED_FORWARD_WIDTH, WIDTH, weights.pp("output.dense"))?,': 'down: Delayed(linear(FEED_FORWARD_WIDTH, WIDTH, weights.pp("output.dense"))?),',
    "        let update = x.apply(&self.up)?": "        BLOCKS_RUN.fetch_add(1, std::sync::atomic::Ordering::Relaxed);\n"
    '        let _delay = Delay::start("block");\n'
    "        let update = x.apply(&self.up)?",
}


def cargo(*arguments, folder=ROOT):
    return subprocess.run(["cargo", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def manifest():
    """That of the example, outside the workspace and under another name."""
    packages = json.loads(cargo("metadata", "--format-version=1", "--no-deps"))["packages"]
    example = next(package for package in packages if package["name"] == "candle-models")
    lines = [
        '[package]\nname = "planted-minilm"\nedition = "2024"\nautobins = false\n[workspace]',
        '[lib]\nname = "candle_models"\n[[bin]]\nname = "planted-minilm"\npath = "src/bin/minilm.rs"',
        '[features]\nprofile = ["layer-profiler/enabled"]\n[dependencies]',
    ]
    for needed in example["dependencies"]:
        if needed["kind"] is None:
            keys = {"path": needed["path"]} if "path" in needed else {"version": needed["req"]}
            keys |= {"features": needed["features"], "default-features": needed["uses_default_features"]}
            lines += [f"{needed['name']}.{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join(lines)


def build_model(target):
    crate = target / "planted-minilm"
    shutil.copytree(ROOT / "examples/candle/src", crate / "src", dirs_exist_ok=True)
    shutil.copy(ROOT / "Cargo.lock", crate)
    (crate / "Cargo.toml").write_text(manifest())
    source = (crate / "src/bert.rs").read_text(encoding="utf-8")
    for old, new in EDITS.items():
        if source.count(old) != 1:
            raise SystemExit(f"bert.rs no longer has exactly one {old.strip()!r}")
        source = source.replace(old, new)
    (crate / "src/bert.rs").write_text(source + PLANT, encoding="utf-8")
    cargo("build", "--release", "--features=profile", f"--target-dir={target}", folder=crate)
    return target / "release/planted-minilm"


def record(model, runs, options):
    weights = ["--weights", options.weights] if options.weights else []
    for round_ in range(options.rounds):
        for case in random.Random(round_).sample(["base", *CASES], k=1 + len(CASES)):
            folder = runs / case / str(round_)
            if not folder.exists():
                settings = {"PLANT": case, "PROFILER_DIR": str(folder), "PROFILER_PRINT": "0"}
                command = [model, "--runs", str(options.passes), *weights]
                subprocess.run(command, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)


def judge(command, runs, case, rounds):
    base, new = ([runs / side / str(round_) for round_ in rounds] for side in ("base", case))
    arguments = [command, "check", "--max-regression=10%", "--format=json", "--base", *base, "--new", *new]
    outcome = json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=False).stdout)
    if outcome["verdict"] != "failed":
        return outcome["verdict"]
    return "named" if CASES[case] in [layer["name"] for layer in outcome["regressions"]] else "other"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--passes", type=int, default=20, help="passes through the model in each run")
    parser.add_argument("--weights", help="a folder with the model, in place of the Hugging Face hub")
    parser.add_argument("--keep", type=Path, help="keep the runs in this folder, and reuse those in it")
    parser.add_argument("--target-dir", type=Path, default=ROOT / "target", help="for the release build")
    options = parser.parse_args()

    cargo("build", "--package=layer-profiler-cli", f"--target-dir={ROOT / 'target'}")
    command, model = ROOT / "target/debug/layer-profiler", build_model(options.target_dir.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        runs = options.keep or Path(scratch)
        record(model, runs, options)
        print("| New side | Runs a side | Checks | Passed | Too little data | Named the layer | Failed otherwise |")
        print("|:--|--:|--:|--:|--:|--:|--:|")
        for size in (1, 3):
            groups = [range(start, start + size) for start in range(0, options.rounds - size + 1, size)]
            for case in CASES:
                found = collections.Counter(judge(command, runs, case, rounds) for rounds in groups)
                counts = [found[result] for result in ("passed", "too_little_data", "named", "other")]
                print("|", " | ".join(map(str, [case, size, len(groups), *counts])), "|")


if __name__ == "__main__":
    main()
