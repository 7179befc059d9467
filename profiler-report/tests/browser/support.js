// One browser for all tests. The folder of pages is the script's argument.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { launch, open, settle } from "./driver.js";

export const folder = process.argv[2];

const browser = await launch();
const tests = [];

export const finish = () => Promise.all(tests).finally(() => browser.close());

// A test of one page, which must stay silent and offline, and never show a figure gone wrong.
export function onPage(name, title, body, options) {
  const run = async () => {
    const { page, complaints } = await open(browser, join(folder, `${name}.html`), options);
    try {
      await body(page);
      await settle(page);
      assert.doesNotMatch(
        await page.locator("main").innerText(),
        /undefined|null|Infinity|NaN ?[a-zµ%]?[sB%]\b/,
      );
    } finally {
      await page.close();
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

export async function choosePass(page, pass) {
  await page.getByLabel("Pass").getByText(pass).click();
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
