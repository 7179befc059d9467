import assert from "node:assert/strict";

import { cells, choosePass, click, onPage, press, selected, text } from "./support.js";

const same = assert.deepEqual;

// Each frame's name, and its width in 63rds of the graph, which are the microseconds of `small`.
const frames = (page) =>
  page.$$eval(".flame button", (nodes) =>
    nodes.map(
      (node) =>
        `${node.firstChild.textContent} ${Math.round((63 * node.offsetWidth) / node.parentNode.offsetWidth)}`,
    ),
  );

async function tooltipAfter(page, chart, ...keys) {
  await page.getByRole("application", { name: chart, exact: true }).focus();
  await press(page, ...keys);
  return text(page, "#tooltip");
}

onPage("small", "a frame is as wide as its time, and zooms by mouse and by keyboard", async (page) => {
  const whole = ["all 63", "Net 7", "Net (backward) 24", "load 32", "blocks.0 6", "blocks.0 16", "matmul 4"];
  same(await frames(page), whole);
  await page.locator(".flame").getByText("matmul").hover();
  same(await text(page, "#tooltip"), "matmul Kind matmul Pass forward Self time 4.00 µs Share 6.3% Calls 10");
  await page.locator(".flame").getByText("Net").first().click();
  same(await frames(page), ["all 63", "Net 63", "blocks.0 54", "matmul 36"]);
  await click(page, "flame", "Reset zoom");
  same(await frames(page), whole);
  await press(page, "ArrowDown", "ArrowLeft", "Enter");
  same(await frames(page), ["all 63", "Net (backward) 63", "blocks.0 42"]);
  await press(page, "Escape");
  same(await frames(page), whole);
  await choosePass(page, "backward");
  same(await frames(page), ["all 63", "Net (backward) 63", "blocks.0 42"]);
});

onPage("sampled", "native functions divide their row's frame, and are among its details", async (page) => {
  const native = (await frames(page)).filter((frame) => /^(erff|memcpy|gemm)/.test(frame));
  same(native, ["erff 8", "memcpy 2", "memcpy 10", "gemm::kernel 15", "memcpy 5", "gemm::kernel 10"]);
  await page.locator(".flame").getByText("erff").hover();
  same(await text(page, "#tooltip"), "erff In Net.blocks.0 CPU time 16.0 ms Part of self time 8.00 ms Share 13%");
  await page.locator("#operations .rows .name").click();
  const table = /Native functions CPU share gemm::kernel 40.0 ms 80% memcpy 10.0 ms 20%/;
  assert.match(await text(page, "#operations .details"), table);
});

// Layer 0 does 2 × 64 × 784 × 512 FLOPs on 4 × (64 × 784 + 64 × 512 + 785 × 512) bytes in 1.10 ms.
onPage("training", "the roofline places a layer under the roof, and leads to its row", async (page) => {
  assert.match(await text(page, "#roofline .chart"), /100 GFLOP\/s 10.0 GB\/s/);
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
