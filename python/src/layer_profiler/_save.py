"""Describes the run, and writes its folder as `profiler::report()` does."""

import itertools
import json
import os
import platform
import sys
import time
from datetime import datetime, timezone
from pathlib import Path

import torch

from ._tensors import Json

_FORMAT_VERSION = 1


def describe_run(model: torch.nn.Module, device: str | None, name: str | None, wall_ns: int) -> Json:
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    script = Path(sys.argv[0]).name if sys.argv else ""
    return {
        "program": script if script.endswith(".py") else "python",
        "ended_unix_ms": time.time_ns() // 1_000_000,
        "wall_ns": wall_ns,
        "debug_build": bool(torch.version.debug),
        "name": name,
        "model": type(model).__name__,
        "host": platform.node() or None,
        "cpu": _processor(),
        "threads": threads,
        "pool_threads": torch.get_num_threads(),
        "framework": "torch",
        "framework_version": str(torch.__version__),
        "device": device,
    }


def _processor() -> str | None:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        return platform.processor() or None
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)


def save(run: Json, rest: Json, runs: Path) -> Path:
    """Returns the run's new folder, which is named after its time."""
    text = _text({"format_version": _FORMAT_VERSION, "run": run, **rest})
    seconds, ms = divmod(run["ended_unix_ms"], 1000)
    name = f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H-%M-%S}.{ms:03}Z"
    for attempt in itertools.count(1):
        folder = runs / (name if attempt == 1 else f"{name}-{attempt:04}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    # Readers take a folder that has the file for a whole run.
    unfinished = folder / ".profile.json.tmp"
    unfinished.write_text(text, encoding="utf-8", newline="\n")
    unfinished.replace(folder / "profile.json")
    return folder


def _text(profile: Json) -> str:
    """Each field and each of its entries is on a line of its own."""

    def compact(value: object) -> str:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)

    def field(value: object) -> str:
        if isinstance(value, dict):
            return "{\n    " + ",\n    ".join(f'"{key}":{compact(entry)}' for key, entry in value.items()) + "\n  }"
        if isinstance(value, list) and value:
            return "[\n    " + ",\n    ".join(map(compact, value)) + "\n  ]"
        return compact(value)

    return "{\n" + ",\n".join(f'  "{key}":{field(value)}' for key, value in profile.items()) + "\n}\n"
