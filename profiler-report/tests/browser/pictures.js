import assert from "node:assert/strict";

import { cells, clickRow, onPage, press, selected, text, tooltipAfter } from "./support.js";

const same = assert.deepEqual;

// Layer 0 does 2 × 64 × 784 × 512 FLOPs on 4 × (64 × 784 + 64 × 512 + 785 × 512) bytes in 1.10 ms.
onPage("training", "the roofline places a layer under the roof, and leads to its row", async (page) => {
  assert.match(await text(page, "#roofline .chart"), /100 GFLOP\/s ?10.0 GB\/s/);
  same(await page.locator("#roofline .dot").count(), 6);
  const figures = /^Mlp.layers.0 .* Rate 46.6 GFLOP\/s FLOPs a byte 26.5 Roofline 47%, compute-bound$/;
  const found = [await tooltipAfter(page, "Roofline", "Home")];
  while (found.length < 6) found.push(await tooltipAfter(page, "Roofline", "ArrowRight"));
  assert.ok(
    found.some((tooltip) => figures.test(tooltip)),
    found.join("\n"),
  );
  await page.locator("#roofline .dot").last().click({ force: true });
  same(await selected(page, "layers"), "layers.2");
});

onPage("small", "a histogram gives each bucket's calls", async (page) => {
  await page.locator("#latency").getByLabel("Latency of matmul").press("Home");
  same(await text(page, "#tooltip"), "360 ns to 376 ns Count 9 Share 90%");
  await press(page, "ArrowRight");
  same(await text(page, "#tooltip"), "552 ns to 584 ns Count 1 Share 10%");
});

onPage("training", "the timelines give what was measured at each moment", async (page) => {
  const split = "Time 10.0 ms forward 3.00 ms backward 6.00 ms load batch 1.00 ms Samples 64";
  same(await tooltipAfter(page, "Step times", "Home"), `Step 1 ${split}`);
  same(await tooltipAfter(page, "Step times", "End"), `Mean of steps 19 to 20 ${split}`);
  same(await tooltipAfter(page, "Memory", "Home"), "At 10.0 ms · train live heap 800 kB resident 20.0 MB");
  same(await tooltipAfter(page, "CPU", "End"), "At 190 ms · eval cores kept busy 1.50 available 4");
  same(await tooltipAfter(page, "GPU utilisation", "End"), "At 190 ms · eval GPU 0: Card 90%");
  await page.getByLabel("GPU utilisation").hover({ position: { x: 60, y: 60 } });
  same(await text(page, "#tooltip"), "At 10.0 ms · train GPU 0: Card 9.0%");
  same(await tooltipAfter(page, "Allocations by size", "Home"), "From 64 B Allocations 1,200");
  const timelines = await text(page, "#timelines");
  assert.match(timelines, /forward ?30% backward ?60% load batch ?10%/);
  assert.match(timelines, /GPU power Not measured: power \(no sensor\)/);
  assert.match(timelines, /9.00 MB at 150 ms .* Mlp.layers.0 3.00 MB/);
});

onPage("training", "gradient norms show by layer and by step", async (page) => {
  same(await cells(page, "gradients", "L2 norm"), ["1.00e-6", "0.00100", "1"]);
  const first = "Step 1 Mlp.layers.0 2.00e-5 Mlp.layers.1 0.0200 Mlp.layers.2 20";
  same(await tooltipAfter(page, "Gradient norms", "Home"), first);
  assert.match(
    await text(page, "#gradients .warning"),
    /first NaN .* step 7, .* activations of Mlp.layers.1/,
  );
});

// The norm of block N's MLP is N + 1, except that of block 13, which falls from 1e-3 to 1e-9.
onPage("decoder", "the gradient chart has the extremes, and whichever layer is selected", async (page) => {
  const atTheEnd = () => tooltipAfter(page, "Gradient norms", "End");
  assert.match(await atTheEnd(), /blocks.13.mlp 1.00e-9 .*blocks.29.mlp 30$/);
  assert.doesNotMatch(await atTheEnd(), /blocks.4.mlp/);
  await clickRow(page, "gradients", "Decoder.blocks.4.mlp");
  await page.locator("#gradients .bold .line").waitFor({ state: "attached" });
  same(await text(page, ".charted"), "Decoder.blocks.4.mlp");
  assert.match(await atTheEnd(), /^Step 2 Decoder.blocks.4.mlp 5 /);
  same(await page.locator("#gradients .others .line").count(), 30);
});
