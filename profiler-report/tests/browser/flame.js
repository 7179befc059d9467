import assert from "node:assert/strict";

import {
  choosePass,
  click,
  clickFrame,
  clickRow,
  frameLabels,
  isInSight,
  onPage,
  press,
  selected,
  showsSelection,
  text,
} from "./support.js";

const same = assert.deepEqual;

// Each frame's name, and its width in 63rds of the graph, which are the microseconds of `small`.
const frames = (page) =>
  page.$$eval(".flame button", (nodes) =>
    nodes.map(
      (node) =>
        `${node.firstChild.textContent} ${Math.round((63 * node.offsetWidth) / node.parentNode.offsetWidth)}`,
    ),
  );

onPage("small", "a frame is as wide as its time, and zooms by mouse and by keyboard", async (page) => {
  const whole = ["all 63", "Net 7", "Net (backward) 24", "load 32", "blocks.0 6", "blocks.0 16", "matmul 4"];
  same(await frames(page), whole);
  await page.locator(".flame").getByText("matmul").hover();
  same(await text(page, "#tooltip"), "matmul Kind matmul Pass forward Self time 4.00 µs Share 6.3% Calls 10");
  await clickFrame(page, "Net");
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
  const native = async () => (await frames(page)).filter((frame) => /^(erff|memcpy|gemm)/.test(frame));
  same(await native(), ["memcpy 12", "erff 8", "gemm::kernel 25", "memcpy 5"]);
  await page.getByLabel("Fold twins").uncheck();
  same(await native(), ["erff 8", "memcpy 2", "memcpy 10", "gemm::kernel 15", "memcpy 5", "gemm::kernel 10"]);
  await page.locator(".flame").getByText("erff").hover();
  same(
    await text(page, "#tooltip"),
    "erff In Net.blocks.0 CPU time 16.0 ms Part of self time 8.00 ms Share 13%",
  );
  await page.locator("#operations .rows .name").click();
  const table = /Native functions CPU share gemm::kernel 40.0 ms 80% memcpy 10.0 ms 20%/;
  assert.match(await text(page, "#operations .details"), table);
});

onPage("decoder", "a click on a frame selects its row, and a selected row marks its frames", async (page) => {
  await click(page, "layers", "Fold all");
  await clickFrame(page, "softmax");
  same([await selected(page, "layers"), await selected(page, "operations")], ["attn", "softmax"]);
  assert.ok(await showsSelection(page, "layers"));
  await click(page, "flame", "softmax");
  assert.ok(await isInSight(page, "#operations [aria-selected=true] .name"));
  await click(page, "flame", "Reset zoom");
  await clickRow(page, "layers", "mlp");
  same((await frameLabels(page, ".selected")).sort(), ["mlp", "mlp", "softmax"]);
});

// The softmax of each of the 30 blocks takes 10 × 100 µs.
onPage("decoder", "a search marks frames, and adds up their time", async (page) => {
  await page.getByLabel("Search layers").fill("blocks.*.mlp");
  same(await frameLabels(page, ".match"), ["mlp", "mlp"]);
  await page.getByLabel("Search layers").fill("");
  await page.getByLabel("Search operations").fill("softmax");
  same(await frameLabels(page, ".match"), ["softmax"]);
  assert.match(await text(page, "#flame .toolbar p"), /marked: 30.0 ms/);
});

onPage("large", "a match too narrow to see marks the frame that holds it", async (page) => {
  await page.getByLabel("Search layers").fill("blocks.42.experts.17");
  assert.match((await frameLabels(page, ".match")).join(), /^\d+ narrow frames$/);
});

onPage(
  "decoder#flame?twins=apart&pass=forward",
  "thirty blocks each show their whole number",
  async (page) => {
    const seen = await page
      .locator(".flame .label:not(.unseen) .number")
      .evaluateAll((numbers) =>
        numbers
          .filter(
            (node) =>
              node.getBoundingClientRect().right <= node.closest("button").getBoundingClientRect().right,
          )
          .map((node) => +node.textContent),
      );
    same(seen, [...Array(30).keys()]);
  },
);

onPage("decoder#flame?twins=apart", "a zoom outlasts a change of pass, and a reload", async (page) => {
  const blocks = async () => (await frameLabels(page)).filter((label) => label.startsWith("blocks"));
  await clickFrame(page, "blocks.7");
  for (const pass of ["backward", "forward", "both"]) {
    await choosePass(page, pass);
    same(await blocks(), ["blocks.7"]);
  }
  await page.reload();
  same(await blocks(), ["blocks.7"]);
  await clickFrame(page, "softmax");
  await choosePass(page, "backward");
  same(await frameLabels(page), ["all", "Decoder (backward)", "blocks.7", "attn"]);
});
