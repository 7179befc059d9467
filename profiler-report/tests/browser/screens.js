import assert from "node:assert/strict";

import { settle } from "./driver.js";
import { PHONE, isInSight, onPage, tap } from "./support.js";

const same = assert.deepEqual;

// The figures of which a table shows only a part: cut by their cell, by the table's edge or by the names.
const cutFigures = (page) =>
  page.locator(".grid").evaluateAll((grids) =>
    grids.flatMap((grid) => {
      const right = grid.getBoundingClientRect().left + grid.clientWidth;
      const left = grid.querySelector(".head > *").getBoundingClientRect().right;
      const isCut = (cell) => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        const [text, box] = [range.getBoundingClientRect(), cell.getBoundingClientRect()];
        return [left, right, box.left, box.right].some(
          (edge) => text.left < edge - 1 && text.right > edge + 1,
        );
      };
      const cells = [...grid.querySelectorAll(".rows .row > :not(.text)")];
      return cells.filter(isCut).map((cell) => cell.textContent);
    }),
  );

const overflow = (page) =>
  page.locator("#layer-grid").evaluate((grid) => grid.scrollWidth - grid.clientWidth);

for (const name of ["decoder", "bert"]) {
  onPage(name, "every column fits at 1280 px, and no width cuts a figure", async (page) => {
    same([await overflow(page), await cutFigures(page)], [0, []]);
    for (const width of [1100, 800, 390]) {
      await page.setViewportSize({ width, height: 900 });
      await page.waitForFunction((width) => innerWidth === width, width);
      await settle(page);
      for (const left of [0, 130, 10_000]) {
        await page.locator("#layer-grid").evaluate((grid, left) => grid.scrollTo({ left }), left);
        await settle(page);
        same(await cutFigures(page), [], `${width} px, scrolled by ${left}`);
      }
    }
  });
}

const LONG = "#layers .rows .row:last-child .name";

onPage(
  "decoder#layers?flat=1",
  "a long name keeps its end, and stays while the figures scroll",
  async (page) => {
    await page.locator("#layer-grid").evaluate((grid) => grid.scrollTo({ left: 10_000 }));
    await settle(page);
    assert.ok(await isInSight(page, LONG));
    assert.ok(await isInSight(page, "#layers .head > :last-child"));
    const [start, end] = await page.locator(LONG).evaluate((name) => {
      const [text, box] = [name.firstChild, name].map((node) => node.getBoundingClientRect());
      return [text.left - box.left, text.right - box.right];
    });
    assert.ok(start < -50 && Math.abs(end) < 1, `${[start, end]}`);
  },
  PHONE,
);

onPage(
  "training",
  "a tooltip goes when the page scrolls, or a finger touches something else",
  async (page) => {
    for (const leave of [
      () => page.evaluate(() => scrollBy(0, -300)),
      () => tap(page.locator("#timelines h2")),
    ]) {
      await tap(page.getByLabel("Step times"));
      await page.locator("#tooltip").waitFor();
      await leave();
      await page.locator("#tooltip").waitFor({ state: "hidden" });
    }
  },
  PHONE,
);

for (const name of ["training", "decoder", "generation", "names"]) {
  const fits = async (page) =>
    same(
      await page.evaluate(({ documentElement: root } = document) => root.scrollWidth - root.clientWidth),
      0,
    );
  onPage(name, "a phone needs no sideways scrolling", fits, PHONE);
}
