import assert from "node:assert/strict";

import { settle } from "./driver.js";
import {
  choosePass,
  chosenPass,
  click,
  clickInTopBar,
  clickRow,
  isInSight,
  names,
  onPage,
  press,
  selected,
  text,
} from "./support.js";

const same = assert.deepEqual;

const choices = async (page) => ({
  phase: await text(page, "[name=phase] :checked"),
  pass: await chosenPass(page),
  search: await page.getByLabel("Search layers").inputValue(),
  rows: await names(page, "layers"),
  layer: await selected(page, "layers"),
});

// Going back within a page is over before Playwright's own wait for it begins.
async function travel(page, steps) {
  await page.evaluate((steps) => {
    history.go(steps);
    return new Promise((resolve) => addEventListener("popstate", () => resolve(), { once: true }));
  }, steps);
  await settle(page);
}

onPage("training", "a view survives a reload, and its address opens it", async (page) => {
  await page.getByLabel("Phase").selectOption("train");
  await choosePass(page, "backward");
  await page.getByLabel("Search layers").fill("layers.* linear");
  await page.getByLabel("Flat list").check();
  await click(page, "layers", "Time");
  await press(page, "Enter");
  await clickRow(page, "layers", "Mlp.layers.1");
  const rows = ["Mlp.layers.2", "Mlp.layers.1", "Mlp.layers.0"];
  const expected = { phase: "train", pass: "backward", search: "layers.* linear", rows, layer: rows[1] };
  const address = await page.evaluate(() => location.href);
  for (const leave of [() => page.reload(), () => page.goto("about:blank").then(() => page.goto(address))]) {
    await leave();
    await settle(page);
    same(await choices(page), expected);
    assert.ok(await isInSight(page, "#layers [aria-selected=true] .name"));
  }
});

onPage("decoder", "the other tables keep their choices too", async (page) => {
  await page.getByLabel("Search operations").fill("soft");
  await press(page, "Enter");
  await clickRow(page, "gradients", "Decoder.blocks.4.mlp");
  await page.reload();
  same([await names(page, "operations"), await selected(page, "operations")], [["softmax"], "softmax"]);
  same(await text(page, ".charted"), "Decoder.blocks.4.mlp");
});

onPage(
  "training",
  "a finding leads to the whole run, and Back returns to it and to the view",
  async (page) => {
    await page.getByLabel("Phase").selectOption("train");
    await choosePass(page, "forward");
    await page.getByLabel("Search layers").fill("activations.0");
    await press(page, "Enter");
    const before = await choices(page);
    await click(page, "findings", "Show 2 more");
    await page.locator(".finding summary").last().click();
    await click(page, "findings", "Mlp.layers.2");
    const after = await choices(page);
    same(
      { ...after, rows: after.rows.length },
      { phase: "All phases", pass: "both", search: "", rows: 6, layer: "layers.2" },
    );
    assert.ok(await isInSight(page, "#layers [aria-selected=true] .name"));

    for (const forget of [() => {}, () => page.reload()]) {
      await forget();
      await travel(page, -1);
      same(await choices(page), before);
      assert.ok(await isInSight(page, ".finding:last-of-type .link:focus"));
      await travel(page, 1);
      same(await choices(page), after);
      assert.ok(await isInSight(page, "#layers [aria-selected=true] .name"));
    }
  },
);

onPage(
  "training#roofline?pass=backward",
  "a link to a section keeps the view, and Back returns",
  async (page) => {
    assert.ok(await isInSight(page, "#roofline h2"));
    await clickInTopBar(page.getByRole("link", { name: "Summary" }));
    same(await page.evaluate(() => location.hash), "#summary?pass=backward");
    await travel(page, -1);
    assert.ok(await isInSight(page, "#roofline h2"));
  },
);

onPage(
  "bert#%?phase=x&pass=backward&layer=%E0&zoom=y&sort=z&finding=9&__proto__=1",
  "an address of another run does no harm",
  async (page) => {
    same([await chosenPass(page), (await names(page, "layers"))[0]], ["both", "BertModel"]);
  },
);

onPage("names", "any name survives in the address", async (page) => {
  const count = (await names(page, "layers")).length;
  await page.locator("#layer-grid").press("Home");
  for (let row = 0; row < count; row++) {
    const name = await selected(page, "layers");
    await page.reload();
    same(await selected(page, "layers"), name);
    await page.locator("#layer-grid").press("ArrowDown");
  }
});

// A browser complains, and stops following, when a page rewrites its address too often.
onPage(
  "large#layers?twins=apart&flat=1&layer=Net",
  "the address keeps up with a key that is held down",
  async (page) => {
    await page.locator("#layer-grid").evaluate((grid) => {
      for (let row = 0; row < 301; row++)
        grid.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
    });
    await page.waitForFunction(() => location.hash.endsWith("layer=Net.blocks.3"));
  },
);
