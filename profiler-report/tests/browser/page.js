import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { cells, click, folder, names, onPage, press, text } from "./support.js";

const same = assert.deepEqual;

onPage("bert", "the summary has the totals", async (page) => {
  assert.match(
    await text(page, "#summary"),
    /^minilm .*Time 188 ms .* FLOPs 6.84G .* Parameters 22.6M 90.3 MB/,
  );
  same(await page.title(), "minilm · layer-profiler");
});

onPage("training", "a finding has its evidence and its advice", async (page) => {
  assert.match(await text(page, "#summary .warning"), /debug build/);
  const first = await text(page, ".finding[open]");
  assert.match(first, /^Medium Steps wait for data ?I\/O saves about 20.0 ms \(10%\) load batch takes 10%/);
  assert.match(first, /waiting 20.0 ms src\/main.rs:7 .* through sync_channel\./);
  same(await page.locator(".finding pre").innerText(), "prefetch(batches);\ntrain(model);");
  same(await page.locator(".finding:visible").count(), 5);
  await click(page, "findings", "Show 2 more");
  await press(page, "Enter");
  same(
    [await page.locator(".finding:visible").count(), await page.locator(".finding[open]").count()],
    [7, 2],
  );
  assert.match(
    await text(page, ".stages"),
    /^backward 6.00 ms 60% Mlp.* forward 3.00 ms 30% Mlp.* load batch 1.00 ms 10%$/,
  );
});

onPage("loader", "other threads' bytes are said to be theirs", async (page) => {
  assert.match(await text(page, "#summary"), /include 54.0.?MB from threads with no open call/);
  const timelines = await text(page, "#timelines");
  assert.match(timelines, /other threads 54.0 MB Net 2.00 MB The other threads had no open call/);
});

onPage("merged", "a healthy job has nothing to report, and names its straggler", async (page) => {
  assert.match(await text(page, "#findings"), /Nothing to report/);
  assert.match(
    await text(page, "#runs"),
    /rank 1 takes 3× the others' median .* rank 0 1.00 ms rank 1 3.00 ms/,
  );
  same(await cells(page, "runs", "Slowest in"), ["rank 1"]);
});

onPage("empty", "a section with no data says how to turn it on", async (page) => {
  const advice = {
    findings: /profiler::report/,
    flame: /#\[profile_layer]/,
    layers: /#\[profile_layer]/,
    operations: /#\[profile_op]/,
    roofline: /flops = expr/,
    latency: /#\[profile_layer]/,
    timelines: /profiler::step.* not sampled. PROFILER_SAMPLE_INTERVAL/,
    gradients: /profiler::gradients/,
  };
  for (const [section, pattern] of Object.entries(advice))
    assert.match(await text(page, `#${section}`), pattern);
});

onPage("names", "names stay text", async (page) => {
  const expected = JSON.parse(readFileSync(join(folder, "names.json")));
  same(await names(page, "layers"), expected);
  same(await page.locator("h1").textContent(), expected.join(""));
  await page.locator("#layer-grid").press("Home");
  for (const name of expected) {
    same(await page.locator("#layers .details h3").textContent(), name);
    await press(page, "ArrowDown");
  }
  await page.getByLabel("Search operations").fill("</script>");
  same(await names(page, "operations"), Array(2).fill("</script><img src=x>"));
  await page.getByLabel("Step times").press("Home");
  assert.match(await text(page, "#tooltip"), /<!--<script><\/script><img src=x> 1.00 ms/);
  await page.getByLabel("Phase").selectOption({ index: 1 });
  same(await page.locator("body :is(img, script)").count(), 0);
});

for (let index = 0; index < 6; index++) {
  onPage(`inconsistent-${index}`, "every section is drawn", async (page) => {
    assert.ok((await page.locator("section").count()) >= 9);
  });
}

const brightness = (page) =>
  page.evaluate(() => +getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]);

onPage(
  "small",
  "the theme follows the system until it is switched",
  async (page) => {
    assert.ok((await brightness(page)) < 50);
    await page.getByLabel("Switch between light and dark").click();
    assert.ok((await brightness(page)) > 200);
  },
  { colorScheme: "dark" },
);

onPage("training", "the Tab key reaches every kind of control", async (page) => {
  const reached = new Set();
  const describe = ({ activeElement: node }) =>
    `${node.closest("section")?.id} ${node.role ?? node.localName}`;
  const body = await page.evaluateHandle("document");
  const wanted = ["findings summary", "flame button", "layers input", "layers treegrid", "operations grid"];
  wanted.push(...["roofline", "latency", "timelines", "gradients"].map((id) => `${id} application`));
  const missed = () => wanted.filter((control) => !reached.has(control));
  // Past the last control, the focus would leave the page for the browser's own.
  for (let stop = 0; stop < 100 && missed().length; stop++) {
    await press(page, "Tab");
    reached.add(await body.evaluate(describe));
  }
  same(missed(), []);
});

onPage("decoder", "a cut list says what it leaves out", async (page) => {
  assert.match(await text(page, "#timelines"), /Decoder.blocks.7.mlp 1.00 MB and 15 more, with 15.0 MB/);
});

// The steps have half of the forward time of 10 × 23.3 ms, and all of the backward time.
onPage("decoder", "no link of the critical path is longer than its stage", async (page) => {
  const path = await text(page, "#flame .card:last-child");
  assert.match(path, /forward 11.7 ms \d+% Decoder ?≈11.7 ms .* also ran outside the steps/);
  assert.match(path, /backward 20.3 ms \d+% Decoder ?20.3 ms/);
});

// The backward pass of the 30 blocks takes 20 ms a step, of which 14 are in their MLPs.
onPage("decoder", "the critical path goes through the sums of twins, and leads to them", async (page) => {
  assert.match(await text(page, ".stages"), /Decoder ?20.3 ms blocks.\* ×30 ?20.0 ms mlp ?14.0 ms/);
  await page.locator(".stages").getByText("mlp").first().click();
  same(await text(page, "#layers .details h3"), "Decoder.blocks.0..29.mlp");
});

onPage("merged", "a merged job is not told to record what its runs have", async (page) => {
  const timelines = await text(page, "#timelines");
  assert.match(timelines, /1,200 steps .*forward ?30% backward ?60% .* not merged/);
  assert.doesNotMatch(timelines, /profiler::step|longer|NVML/);
});

onPage("phase", "a page of one phase is not told to call step", async (page) => {
  assert.match(await text(page, "#timelines"), /Steps are on the page of the whole run/);
});

onPage("brief", "a run that ended before its first sample is told to run for longer", async (page) => {
  assert.match(await text(page, "#timelines"), /sampled every 250 ms .* Run for longer.* PROFILER_NVML_PATH/);
});
