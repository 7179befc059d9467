import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { PHONE, folder, onPage, tap, text } from "./support.js";

const same = assert.deepEqual;

// Only the feature `runs` writes this page. In the new run, the first `mlp` doubled and the second gained 1%.
if (existsSync(join(folder, "diff.html"))) {
  onPage("diff", "it names the runs and the phase, and leaves noise grey", async (page) => {
    const all = await text(page, "main");
    assert.match(all, /base: before, phase eval new: after, phase eval .* Largest change: Net.first.mlp, /);
    assert.doesNotMatch(all, /`/);
    const colour = (name) =>
      page.locator(`#flame [title^="${name}:"]`).evaluate((node) => getComputedStyle(node).backgroundColor);
    same(await colour("Net.second.mlp"), await colour("Net"));
    assert.notEqual(await colour("Net.first.mlp"), await colour("Net"));
  });

  onPage(
    "diff",
    "a finger zooms in and back out",
    async (page) => {
      const frames = () => page.locator("#flame button:visible").allTextContents();
      const whole = await frames();
      await tap(page.locator("#flame").getByText("second"));
      await page.locator("#reset:enabled").waitFor();
      same(await frames(), ["Net", "second", "mlp"]);
      await tap(page.getByText("Reset zoom"));
      await page.locator("#reset:disabled").waitFor();
      same(await frames(), whole);
    },
    PHONE,
  );
}
