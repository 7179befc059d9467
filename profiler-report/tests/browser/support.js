// One browser for all tests.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { launch, open, settle } from "./driver.js";

export const [folder, browserName, wanted = ""] = process.argv.slice(2);
export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

const browser = await launch(browserName);
const tests = [];

export const finish = () => Promise.all(tests).finally(() => browser.close());

// A test of one page, which must stay silent and offline, and never show a figure gone wrong.
// Its name may end in an address, such as `small#layers`.
export function onPage(name, title, body, options) {
  if (!`${name}: ${title}`.includes(wanted)) return;
  const [file, address] = name.split(/(?=#)/);
  const run = async () => {
    const { page, complaints, close } = await open(browser, join(folder, `${file}.html`), options, address);
    try {
      await body(page);
      await settle(page);
      assert.doesNotMatch(
        await page.locator("main").innerText(),
        /undefined|null|Infinity|NaN ?[a-zµ%]?[sB%]\b/,
      );
    } finally {
      await close();
      assert.deepEqual(complaints, []);
    }
  };
  tests.push(test(`${name}: ${title}`, run));
}

export const text = async (page, selector) =>
  (await page.locator(selector).innerText()).replace(/\s+/g, " ").trim();

export const click = (page, section, name) =>
  page.locator(`#${section}`).getByRole("button", { name, exact: true }).click();

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

// In Firefox, a locator's click would first scroll the page to centre the top bar.
export async function clickInTopBar(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  await locator.page().mouse.click(x + width / 2, y + height / 2);
}

export async function choosePass(page, pass) {
  await clickInTopBar(page.getByLabel("Pass").getByText(pass));
  await settle(page);
}

export const names = (page, section) => page.locator(`#${section} .rows .name`).allTextContents();
export const selected = (page, section) =>
  page.locator(`#${section} [aria-selected=true] .name`).textContent();

// The cells below a heading, in the rows that are drawn.
export async function cells(page, section, title) {
  const index = (await page.locator(`#${section} [role=columnheader]`).allTextContents()).indexOf(title);
  assert.ok(index >= 0, `no column ${title}`);
  return page.locator(`#${section} .rows .row > :nth-child(${index + 1})`).allTextContents();
}

export const clickRow = (page, section, name) =>
  page.locator(`#${section} .rows .name`).getByText(name, { exact: true }).first().click();

export const clickFrame = (page, label) =>
  page
    .locator(".flame button", { has: page.getByText(label, { exact: true }) })
    .first()
    .click();

export const frameLabels = (page, which = "") =>
  page.locator(`.flame button${which} > .label`).allTextContents();

export const chosenPass = (page) => page.locator("[name=pass]:checked").inputValue();

// Whether the middle of an element can be seen: nothing covers it, and it is not scrolled away.
export const isInSight = (page, selector) =>
  page.locator(selector).evaluate((node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

// Whether a table shows its selected row, wherever the page is scrolled to.
export const showsSelection = (page, section) =>
  page.locator(`#${section} .grid`).evaluate((grid) => {
    const [row, head] = ["[aria-selected=true]", ".head"].map((part) =>
      grid.querySelector(part)?.getBoundingClientRect(),
    );
    return row?.top >= head.bottom - 1 && row.bottom <= grid.getBoundingClientRect().bottom + 1;
  });

export async function tooltipAfter(page, chart, ...keys) {
  await page.getByRole("application", { name: chart, exact: true }).focus();
  await press(page, ...keys);
  return text(page, "#tooltip");
}

// Playwright cannot touch a stock Firefox, so there the mouse stands in.
export const tap = (locator) => (browserName === "firefox" ? locator.click() : locator.tap());
