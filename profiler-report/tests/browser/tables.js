import assert from "node:assert/strict";

import { settle } from "./driver.js";
import {
  cells,
  choosePass,
  click,
  clickFrame,
  clickRow,
  names,
  onPage,
  press,
  selected,
  showsSelection,
  text,
} from "./support.js";

const same = assert.deepEqual;

// The self times of `small` are 1 and 2 µs forward, 8 and 16 backward, 4 in matmul and 32 in a scope.
onPage("small", "the tree adds up the chosen passes", async (page) => {
  same(await cells(page, "layers", "Time"), ["31.0 µs", "22.0 µs"]);
  same(await cells(page, "layers", "Share"), ["49%", "35%"]);
  same(await cells(page, "layers", "Own"), ["9.00 µs", "22.0 µs"]);
  same(await cells(page, "layers", "FLOPs"), ["≥480", "≥480"]);
  same(await cells(page, "layers", "FLOP/s"), ["≥15.5M", "≥21.8M"]);
  same(await cells(page, "layers", "Calls"), ["10", "10"]);
  await choosePass(page, "forward");
  same(await cells(page, "layers", "Time"), ["7.00 µs", "6.00 µs"]);
  same(await cells(page, "operations", "Self"), ["32.0 µs", "4.00 µs"]);
  await press(page, "ArrowRight");
  same(await cells(page, "layers", "Time"), ["24.0 µs", "16.0 µs"]);
  same(await cells(page, "layers", "Own"), ["8.00 µs", "16.0 µs"]);
  assert.match(await text(page, "#operations"), /Nothing of this kind ran/);
});

onPage("small", "an operation shows its shapes, and leads to its caller", async (page) => {
  await page.locator("#operations .rows").getByText("matmul").first().click();
  assert.match(await text(page, "#operations .details"), /f32 2×3, f32 3×4 → f32 2×4 10 4.00 µs/);
  await click(page, "layers", "Fold all");
  await click(page, "operations", "Net.blocks.0");
  same(await selected(page, "layers"), "blocks.0");
});

onPage("training", "a heading sorts down, up, and back to the order of running", async (page) => {
  const asRun = ["Mlp", "layers.0", "activations.0", "layers.1", "activations.1", "layers.2"];
  same(await names(page, "layers"), asRun);
  await click(page, "layers", "Params");
  same(await names(page, "layers"), [
    "Mlp",
    "layers.0",
    "layers.1",
    "layers.2",
    "activations.0",
    "activations.1",
  ]);
  await press(page, "Enter");
  same(await names(page, "layers"), [
    "Mlp",
    "layers.2",
    "layers.1",
    "layers.0",
    "activations.0",
    "activations.1",
  ]);
  same(await text(page, "#layers [aria-sort=ascending]"), "Params");
  await press(page, "Space");
  same(await names(page, "layers"), asRun);
});

onPage("training", "the section being read stays in place when the pass changes", async (page) => {
  await page.getByRole("link", { name: "Layers" }).click();
  const top = async () => Math.round((await page.locator("#layers").boundingBox()).y);
  const before = await top();
  await choosePass(page, "backward");
  assert.ok(Math.abs((await top()) - before) <= 1);
  same(await text(page, "nav [aria-current=true]"), "Layers");
});

onPage("training", "a phase has its own rows", async (page) => {
  await page.getByLabel("Phase").selectOption("eval");
  same(await cells(page, "layers", "Time"), ["1.00 ms", "990 µs"]);
  assert.match(await text(page, "#summary"), /trainer eval .* Time 1.00 ms in 20 calls/);
  same(await text(page, "#findings h2"), "Findingswhole run");
});

onPage("bert#layers?twins=apart", "the tree folds by mouse and by keyboard", async (page) => {
  await click(page, "layers", "Fold all");
  same(await names(page, "layers"), ["BertModel"]);
  await page.locator("#layers .twisty").click();
  same(await names(page, "layers"), ["BertModel", "embeddings", "encoder"]);
  await press(page, "ArrowRight", "ArrowRight", "ArrowDown");
  same(await text(page, "#layers .details h3"), "BertModel.embeddings.words");
  assert.match(await text(page, "#layers .details"), /11,720,448 parameters/);
  await press(page, "ArrowLeft", "ArrowLeft", "End", "Enter");
  same((await names(page, "layers")).slice(1, 5), ["embeddings", "encoder", "layers.0", "layers.1"]);
  // Two clicks would be too far apart on a busy machine. The first must leave the row in the document.
  const encoder = await page.locator("#layers .rows").getByText("encoder", { exact: true }).elementHandle();
  await encoder.click();
  await encoder.dispatchEvent("dblclick");
  same(await names(page, "layers"), ["BertModel", "embeddings", "encoder"]);
});

onPage("bert", "a search shows the matches with what is above them, and keeps the folds", async (page) => {
  const before = await names(page, "layers");
  await press(page, "/");
  await page.keyboard.type("layers.3 QUERY");
  same(await names(page, "layers"), [
    "BertModel",
    "encoder",
    "layers.3",
    "attention",
    "self",
    "query",
    "inner",
  ]);
  same(await text(page, "#layers [role=status]"), "2 of 139 layers");
  await page.getByLabel("Search layers").fill("nowhere");
  same(await names(page, "layers"), []);
  await page.getByLabel("Search layers").fill("");
  same(await names(page, "layers"), before);
  await page.getByLabel("Search operations").fill("elementwise");
  same((await names(page, "operations")).sort(), ["add", "div", "gelu_erf"]);
});

onPage(
  "large#layers?twins=apart",
  "10,000 rows are all within reach, and few are in the document",
  async (page) => {
    const assertLight = async () => assert.ok((await page.locator("body *").count()) < 4_000);
    await click(page, "layers", "Unfold all");
    same(await page.locator("#layer-grid").getAttribute("aria-rowcount"), "10002");
    await page.locator("#layer-grid").press("Home");
    await page.locator("#layer-grid").hover();
    await page.mouse.wheel(0, 5_001 * 28);
    await page.locator("#layers .rows").getByText("blocks.50", { exact: true }).click();
    await assertLight();
    await press(page, "End");
    same(await text(page, "#layers .details h3"), "Net.blocks.99.experts.98");
    await page.getByLabel("Flat list").check();
    await click(page, "layers", "Own");
    same((await names(page, "layers")).slice(0, 2), ["Net.blocks.99.experts.98", "Net.blocks.99.experts.97"]);
    await page.getByLabel("Search layers").pressSequentially("blocks.42.experts.17");
    same(await cells(page, "layers", "Time"), ["52.2 µs"]);
    same((await names(page, "operations"))[0], "scope 9999");

    await page.getByLabel("Search layers").fill("");
    await clickFrame(page, "blocks.99");
    await clickFrame(page, "experts.98");
    await press(page, "Escape");
    await page.locator(".flame button", { hasText: "narrow frames" }).last().click();
    await settle(page);
    assert.ok(await page.getByText("Reset zoom").isEnabled());
    await assertLight();
  },
);

onPage("deep", "a tree 1,024 deep opens to its end", async (page) => {
  await click(page, "layers", "Unfold all");
  await page.locator("#layer-grid").press("End");
  same(await page.locator("#layers [aria-selected=true]").getAttribute("aria-level"), "1024");
  await page.locator(".flame button").last().press("Enter");
  same(await page.locator(".flame button").count(), 1_025);
});

onPage("waited", "a row has the rate of its work", async (page) => {
  same(await cells(page, "operations", "FLOP/s"), ["7.77G"]);
  assert.match(await text(page, "#layers .details"), /Compute 7.77 GFLOP\/s Bandwidth 104 MB\/s/);
});

onPage("launched", "a launch has no rate and no place on the roofline", async (page) => {
  assert.match(await text(page, "#layers .details"), /10.0 µs to launch/);
  assert.doesNotMatch(await text(page, "main"), /7.77 ?G|104 MB/);
  same(await page.locator("#roofline .dot").count(), 0);
});

onPage("partial", "a lower bound is marked in the summary, the table and the details", async (page) => {
  assert.match(await text(page, ".totals"), /FLOPs ≥1.00k .* Parameters ≥64 .* of 256 loaded/i);
  same(await cells(page, "layers", "Params"), ["≥64", "64", "?"]);
  same(await cells(page, "layers", "FLOPs"), ["≥1.00k", "1.00k", "?"]);
  await page.locator("#layers .rows .name").first().click();
  assert.match(await text(page, "#layers .details"), /≥64 parameters.*FLOPs ≥1.00k.*Compute ≥/);
  await page.locator("#layers .rows .name").nth(1).click();
  assert.match(await text(page, "#layers .details"), /model\.dense in the checkpoint/);
});

onPage("whole", "a whole count has no mark, however little of the time it covers", async (page) => {
  assert.doesNotMatch(await text(page, "main"), /≥|counted in/);
});

onPage("entries", "the child of a second entry point shows its field", async (page) => {
  await click(page, "layers", "Unfold all");
  same((await names(page, "layers")).slice(0, 3), ["T5::encode", "encoder", "blocks.0..3"]);
});

onPage(
  "decoder#layers?twins=apart",
  "the selected row is in sight at first, and after each change",
  async (page) => {
    await click(page, "layers", "Unfold all");
    const changes = [
      () => page.reload(),
      () => choosePass(page, "backward"),
      () => page.getByLabel("Flat list").check(),
      () => page.getByLabel("Flat list").uncheck(),
    ];
    for (const change of changes) {
      await change();
      same(await text(page, "#layers .details h3"), "Decoder.blocks.27.mlp");
      assert.ok(await showsSelection(page, "layers"), `${change}`);
    }
  },
);

onPage("bert", "clearing a search keeps the chosen row in sight", async (page) => {
  for (const [search, path] of [
    ["token_types", "BertModel.embeddings.token_types"],
    ["layers.5 value", "BertModel.encoder.layers.5.attention.self.value"],
  ]) {
    await page.getByLabel("Search layers").fill(search);
    await press(page, "Enter");
    await page.getByLabel("Search layers").fill("");
    same(await text(page, "#layers .details h3"), path);
    assert.ok(await showsSelection(page, "layers"));
  }
});

onPage("training", "a view that lacks the chosen row says so, and the choice outlasts it", async (page) => {
  await clickRow(page, "layers", "layers.2");
  await page.getByLabel("Phase").selectOption("eval");
  same(await text(page, "#layers .details"), "Mlp.layers.2 did not run in the chosen phase and pass.");
  await page.getByLabel("Phase").selectOption("train");
  same(await selected(page, "layers"), "layers.2");
});

onPage("decoder#layers?twins=apart&flat=1", "a search reads a pattern as --filter does", async (page) => {
  // A number is never split, and a star may stand for dots or for nothing.
  const counts = {
    "blocks.*.attn": 30,
    "blocks.1": 3,
    "blocks.1*": 33,
    "2.mlp": 1,
    "*2.mlp": 3,
    "b.o": 0,
    "mlp*attn": 0,
    "*": 92,
  };
  for (const [pattern, count] of Object.entries(counts)) {
    await page.getByLabel("Search layers").fill(pattern);
    same(await text(page, "#layers [role=status]"), `${count} of 92 layers`, pattern);
  }
  await page.getByLabel("Search operations").fill("s*MAX");
  same(await names(page, "operations"), ["softmax"]);
});

onPage("decoder", "a mark in a table is also in the details", async (page) => {
  await clickRow(page, "operations", "custom");
  same((await cells(page, "operations", "Moved")).at(-1), "≥2.40 kB");
  same((await cells(page, "operations", "Self")).at(-1), "~15.0 µs");
  assert.match(
    await text(page, "#operations .details"),
    /Self time ~15.0 µs .* FLOPs ≥1.20k .*Moved ≥2.40 kB/,
  );
  assert.match(await text(page, ".totals"), /forward, ≥\S+ backward/);
});
