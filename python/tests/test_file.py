"""The saved file against the schema, and in the hands of the command that `LAYER_PROFILER` names."""

import csv
import json

import jsonschema
import pytest
from conftest import REPOSITORY, command
from models import IDS, Decoder


@pytest.fixture
def profile(record):
    model = Decoder()
    return record(model, lambda: (model.generate(IDS, tokens=3), model.embed(IDS)), name="tiny")


def test_the_file_follows_the_schema_and_has_no_field_of_its_own(profile):
    schema = json.loads((REPOSITORY / "docs/profile.schema.json").read_text())
    for definition in [schema, *schema["$defs"].values()]:
        if "properties" in definition:
            definition["additionalProperties"] = False
    jsonschema.validate(profile, schema)


def test_the_command_finds_and_shows_the_run(profile):
    text = command("show", "tiny", "--dir", profile.folder.parent, "--full")
    assert all(word in text for word in ["Decoder", "qkv", "gelu", "The cost of the hooks"])


def test_the_exports_have_its_figures(profile, tmp_path):
    rows = csv.DictReader(command("export", profile.folder, "--format", "csv").splitlines())
    [up] = [row for row in rows if row["name"] == "Decoder.blocks.0.up"]
    assert (up["calls"], up["params"], up["flops"]) == ("6", "144", str(2 * (5 + 1 + 1) * 2 * 8 * 16))
    for format in ["markdown", "folded", "dot", "prometheus", "html"]:
        text = command("export", profile.folder, "--format", format)
        assert "qkv" in text and '"whole":{"count"' not in text
    whole = json.loads(command("export", profile.folder, "--format", "json"))
    assert whole["weights"][0]["tensor"]["whole"]["sums"] == pytest.approx(
        profile["weights"][0]["tensor"]["whole"]["sums"]
    )
