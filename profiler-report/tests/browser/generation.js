import assert from "node:assert/strict";

import { cells, click, onPage, text, tooltipAfter } from "./support.js";

const same = assert.deepEqual;

onPage("generation", "the page leads with how fast the model answers", async (page) => {
  const first = await text(page, "#summary .card >> nth=0");
  assert.match(first, /^Generation .* 60.0ms to the first token; 500 prompt tokens a second/);
  assert.match(first, /50 tokens a second; 22.0ms between tokens/);
  assert.match(first, /200MB of weights a token, 10.0GB\/s/);
  assert.match(first, /KV cache 70.0kB at 35 tokens, growing by 2.00kB a token/);
  same(await page.locator(".generation dd code").allTextContents(), ["Llama"]);
});

onPage("generation", "a token's time is split into its parts", async (page) => {
  const parts = /^weights ?12.0 ms attention ?5.00 ms sampling[a-z ]+3.00 ms$/;
  assert.match(await text(page, ".generation .legend"), parts);
  const widths = await page.$$eval(".generation .bar i", (parts) => parts.map(({ style }) => style.width));
  same(widths, ["60%", "25%", "15%"]);
});

onPage("generation", "a token's time is charted against its context", async (page) => {
  const after = (key) => tooltipAfter(page, "A token's time by the length of its context", key);
  same(await after("Home"), "Context of 31 tokens Mean time 10.0 ms Passes 1");
  same(await after("ArrowRight"), "Context of 32 to 33 tokens Mean time 20.0 ms Passes 2");
  same(await after("End"), "Context of 34 to 35 tokens Mean time 25.0 ms Passes 2");
  const path = await page.locator(".generation .line").getAttribute("d");
  const heights = [...path.matchAll(/,([\d.]+)/g)].map(([, y]) => +y);
  same(Math.round((heights[0] - heights[1]) / (heights[1] - heights[2])), 2);
});

onPage("generation", "the panel leads to each phase, and says that it covers both", async (page) => {
  await click(page, "summary", "Layers in prefill");
  same(await cells(page, "layers", "Time"), ["60.0 ms", "60.0 ms"]);
  await click(page, "summary", "Layers in decode");
  same(await cells(page, "layers", "Time"), ["100 ms", "100 ms"]);
  assert.match(await text(page, ".generation h3"), /whole run/);
});

onPage("uncached", "the panel leaves out what the run lacks", async (page) => {
  assert.match(await text(page, ".generation"), /KV cache none seen/);
  same(await page.locator(".generation :is(.bar, .link)").count(), 0);
  const last = await tooltipAfter(page, "A decode pass's time by the length of its context", "End");
  assert.match(last, /^Context of 34 tokens /);
});

onPage("bert", "a model that generates nothing has no panel", async (page) => {
  same(await page.locator(".generation").count(), 0);
});
