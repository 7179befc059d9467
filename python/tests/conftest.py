import json
import os
import subprocess
from pathlib import Path

import pytest
import torch

import layer_profiler
from layer_profiler import _trace

REPOSITORY = Path(__file__).parents[2]

# The tensors are tiny, and a pool of threads only waits on a busy machine.
torch.set_num_threads(1)


def command(*arguments):
    if "LAYER_PROFILER" not in os.environ:
        pytest.skip("LAYER_PROFILER does not name the command")
    done = subprocess.run([os.environ["LAYER_PROFILER"], *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Profile(dict):
    def layer(self, path):
        [layer] = [layer for layer in self["layers"] if layer["path"] == path]
        return layer

    def forward(self, path):
        return self.layer(path)["forward"]

    def op(self, name):
        [op] = [op for op in self["ops"] if op["name"] == name]
        return op

    def calls(self, path, op=None):
        return [call for call in self["sketched_calls"] if (call["layer"], call["op"]) == (path, op)]


@pytest.fixture
def record(tmp_path):
    def record(model, run, passes=2, **options):
        folder = layer_profiler.record(model, run, dir=tmp_path, passes=passes, **options)
        profile = Profile(json.loads((folder / "profile.json").read_text()))
        profile.folder = folder
        return profile

    return record


class Clock:
    """Moves when a test says so, and by `reading_ns` after each reading."""

    def __init__(self):
        self.ns = 0
        self.reading_ns = 0

    def __call__(self):
        self.ns += self.reading_ns
        return self.ns - self.reading_ns


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(_trace, "clock", clock)
    return clock
