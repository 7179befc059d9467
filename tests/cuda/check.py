"""Holds the profiles of the program in this folder against torch.profiler and nvidia-smi."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PASSES = 500
MIB = 1 << 20
SMI_FIELDS = [
    "uuid",
    "name",
    "memory.total",
    "power.limit",
    "memory.used",
    "utilization.gpu",
    "temperature.gpu",
    "power.draw",
]

Json = dict[str, Any]
Check = tuple[bool, str]


@dataclass
class Run:
    printed: Json
    profile: Json
    # What nvidia-smi said of each GPU meanwhile.
    samples: list[dict[str, str]]


def ask_nvidia_smi() -> list[dict[str, str]]:
    command = ["nvidia-smi", f"--query-gpu={','.join(SMI_FIELDS)}", "--format=csv,noheader,nounits"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [dict(zip(SMI_FIELDS, line.split(", "), strict=True)) for line in lines]


def run(program: str, **settings: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"PROFILER_DIR": folder, "PROFILER_PRINT": "0"} | settings
        process = subprocess.Popen([program, str(PASSES)], env=variables, stdout=subprocess.PIPE)
        samples = []
        while process.poll() is None:
            samples += ask_nvidia_smi()
            time.sleep(0.1)
        if process.returncode != 0:
            sys.exit(f"the program failed with {settings or 'the default settings'}")
        saved = next(Path(folder).glob("*/profile.json"), None)
        return Run(json.loads(process.communicate()[0]), json.loads(saved.read_text()) if saved else {}, samples)


def time_in_torch(rows: int, inputs: int, outputs: int) -> float:
    """The device's nanoseconds for one product."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    x, weight = torch.randn(rows, inputs, device="cuda"), torch.randn(outputs, inputs, device="cuda")
    torch.nn.functional.linear(x, weight)
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(PASSES):
            torch.nn.functional.linear(x, weight)
        torch.cuda.synchronize()
    on_device = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return float(sum(event.time_range.elapsed_us() for event in on_device)) * 1e3 / PASSES


def near(what: str, ours: float | None, theirs: float, tolerance: float) -> Check:
    is_near = ours is not None and abs(ours - theirs) <= tolerance * theirs
    return is_near, f"{what}: {ours} against {theirs}, within {tolerance:.0%}"


def kernel_checks(timed: Run) -> Iterator[Check]:
    printed = timed.printed
    device_time = timed.profile.get("device_time") or {}
    notes = [note["message"] for note in timed.profile["notes"] if note["kind"] == "device_time"]
    yield device_time.get("method") == "cupti" and device_time["dropped"] == 0, f"CUPTI lost nothing: {notes}"
    if not device_time:
        return
    rows, width, hidden = printed["rows"], printed["width"], printed["hidden"]
    in_torch = {"up": time_in_torch(rows, width, hidden), "down": time_in_torch(rows, hidden, width)}
    phases = {phase["name"]: phase for phase in timed.profile["phases"]}
    for phase in ["eager", "graph"]:
        layers = {layer["path"]: layer["forward"] for layer in phases[phase]["layers"]}
        for block in range(printed["blocks"]):
            for name, theirs in in_torch.items():
                path = f"Net.blocks.{block}.{name}"
                row = layers.get(path, {})
                yield row.get("calls") == PASSES, f"{phase} {path}: {row.get('calls')} calls"
                yield near(
                    f"{phase} {path}, ns against torch.profiler", (row.get("device_ns") or 0) / PASSES, theirs, 0.2
                )
        whole = (phases[phase]["pass"].get("device_ns") or 0) / PASSES
        yield near(f"{phase}, ns against a synchronised pass", whole, printed[f"{phase}_ns"], 0.1)


def nvml_checks(timed: Run) -> Iterator[Check]:
    used = [gpu for gpu in timed.profile["system"]["gpus"] if gpu.get("cuda_index") == 0]
    yield len(used) == 1, "cuda:0 is one of NVML's GPUs"
    for gpu in used:
        samples = [sample for sample in timed.samples if sample["uuid"] == gpu["uuid"]]
        yield bool(samples) and samples[0]["name"] == gpu["name"], f"nvidia-smi lists {gpu['name']} under its UUID"
        usage = gpu["usage"]
        for field, ours, unit, tolerance in [
            ("memory.total", gpu["memory_total_bytes"], MIB, 0.01),
            ("power.limit", gpu["power_limit_watts"], 1, 0.01),
            ("memory.used", usage["memory_bytes"]["peak"], MIB, 0.1),
            ("utilization.gpu", usage["utilization"]["peak"], 0.01, 0.1),
            ("temperature.gpu", usage["temperature_celsius"]["peak"], 1, 0.1),
            ("power.draw", usage["power_watts"]["peak"], 1, 0.2),
        ]:
            # It writes what it cannot tell in brackets.
            theirs = [float(sample[field]) * unit for sample in samples if not sample[field].startswith("[")]
            yield near(field, ours, max(theirs), tolerance) if theirs else (ours is None, f"{field} is unknown")


def checks(program: str) -> Iterator[Check]:
    off = run(program, PROFILER_PAUSED="1")
    waited = run(program)
    timed = run(program, PROFILER_DEVICE_TIME="1")
    for name, profiled in [("waiting", waited), ("CUPTI", timed)]:
        checksums = {*off.printed["checksums"], *profiled.printed["checksums"]}
        slowdown = profiled.printed["eager_ns"] / off.printed["eager_ns"] - 1
        yield len(checksums) == 1, f"with {name} the results are the same, graph included; a pass takes {slowdown:+.1%}"
    yield from kernel_checks(timed)
    yield from nvml_checks(timed)


def main() -> None:
    failures = 0
    for passes, what in checks(sys.argv[1]):
        print("ok    " if passes else "FAILED", what, flush=True)
        failures += not passes
    sys.exit(f"{failures} checks failed" if failures else 0)


if __name__ == "__main__":
    main()
