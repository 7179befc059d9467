import assert from "node:assert/strict";

import {
  cells,
  choosePass,
  click,
  clickRow,
  frameLabels,
  names,
  onPage,
  selected,
  showsSelection,
  text,
} from "./support.js";

const same = assert.deepEqual;
const FOLDED = ["Decoder", "blocks.0..29", "attn", "mlp", "output_projection_with_a_long_name"];

// In ten calls, each `attn` takes 3 ms and each `mlp` 4 ms, but that of block 27 takes 24.
onPage("decoder", "twins are one row and one frame, with the sums of all", async (page) => {
  await choosePass(page, "forward");
  same(await names(page, "layers"), FOLDED);
  same(await text(page, "#layers .repeats"), "×30");
  same(await cells(page, "layers", "Time"), ["233 ms", "230 ms", "90.0 ms", "140 ms", "3.00 ms"]);
  same(await cells(page, "layers", "Calls"), ["10", "300", "300", "300", "10"]);
  same((await cells(page, "layers", "Params"))[3], "30.0k");
  same(
    (await frameLabels(page)).filter((label) => /blocks|softmax/.test(label)),
    ["blocks.0..29", "softmax"],
  );
  const details = await text(page, "#layers .details");
  assert.match(details, /^Decoder.blocks.0..29.mlp Mlp · 30 twins together .* Mean 467 µs .* max 3.36 ms/);
  assert.match(details, /Twins time blocks.27 24.0 ms blocks.0 4.00 ms .* and 22 faster/);
  assert.match(details, /→ f32 16×128×1024 300 140 ms/);
  await clickRow(page, "layers", "attn");
  assert.match(await text(page, "#layers .details"), /In its body calls time softmax 300 30.0 ms/);
});

onPage("decoder", "one twin comes apart from the others, and folds back", async (page) => {
  await click(page, "layers", "blocks.27");
  same(await text(page, "#layers .details h3"), "Decoder.blocks.27.mlp");
  assert.ok(await showsSelection(page, "layers"));
  await page.locator("#layer-grid").press("Home");
  same(await page.getByLabel("Fold twins").isChecked(), false);
  await clickRow(page, "layers", "blocks.3");
  await page.getByLabel("Fold twins").check();
  same([await names(page, "layers"), await selected(page, "layers")], [FOLDED, "blocks.0..29"]);
});

onPage("decoder", "a search takes twins apart only where it tells them apart", async (page) => {
  await page.getByLabel("Search layers").fill("blocks.*.attn");
  same(await names(page, "layers"), ["Decoder", "blocks.0..29", "attn"]);
  same(await text(page, "#layers [role=status]"), "30 of 92 layers");
  await page.getByLabel("Search layers").fill("blocks.12.attn");
  same(await names(page, "layers"), ["Decoder", "blocks.12", "attn"]);
  await page.getByLabel("Search layers").fill("");
  same(await names(page, "layers"), FOLDED);
});

onPage("decoder", "a finding leads to the twins that it concerns", async (page) => {
  await click(page, "findings", "Decoder.blocks.0..29.mlp");
  same(await text(page, "#layers .details h3"), "Decoder.blocks.0..29.mlp");
  await page.getByText("One vanishes").click();
  await click(page, "findings", "Decoder.blocks.13.mlp");
  assert.match(await text(page, "#layers .details"), /^Decoder.blocks.13.mlp .* Values gradients/);
});
