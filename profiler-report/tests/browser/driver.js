// Starts the Chromium that is on PATH, and opens pages in it.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);

const hasDriver = existsSync(new URL("node_modules/playwright-core", import.meta.url));

export const missing = !executablePath ? "chromium" : !hasDriver ? "playwright-core" : null;

export async function launch() {
  if (missing) throw new Error(`${missing} is missing; run scripts/install-test-tools`);
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: FLAGS });
}

// Charts are drawn in the frame after the one in which they get their width.
export const settle = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

// `complaints` collects whatever the page logs, throws or requests.
export async function open(browser, file, options) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, offline: true, ...options });
  const [url, complaints] = [pathToFileURL(file).href, []];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("request", (request) => request.url() === url || complaints.push(request.url()));
  await page.goto(url);
  await settle(page);
  return { page, complaints };
}
