// Starts the Chromium or the Firefox that is on PATH, and opens pages in it.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

// Only a test that fails waits this long.
const PATIENCE_MS = 60_000;
const BLANK = "about:blank";

const BROWSERS = {
  chromium: {
    programs: ["chromium", "chromium-browser", "google-chrome"],
    options: {
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
      ],
    },
  },
  firefox: {
    programs: ["firefox-esr", "firefox"],
    options: {
      // This channel drives a stock Firefox, by WebDriver BiDi. Playwright 1.65 needs a newer one than ESR 153.
      channel: "moz-firefox",
      firefoxUserPrefs: {
        "app.normandy.enabled": false,
        "app.update.enabled": false,
        "datareporting.policy.dataSubmissionEnabled": false,
        // These keep it from starting a process for each page.
        "dom.ipc.keepProcessesAlive.file": 1,
        "dom.ipc.keepProcessesAlive.web": 1,
        "dom.ipc.processPrelaunch.enabled": false,
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "network.dns.disabled": true,
        "toolkit.telemetry.enabled": false,
        // Firefox cannot be given a colour scheme for one page, so its system is dark for all.
        "layout.css.prefers-color-scheme.content-override": 0,
      },
    },
  },
};

const pathOf = (name) =>
  BROWSERS[name].programs
    .flatMap((program) => process.env.PATH.split(delimiter).map((folder) => join(folder, program)))
    .find(existsSync);

const hasDriver = existsSync(new URL("node_modules/playwright-core", import.meta.url));

export const missingFor = (name) => (!pathOf(name) ? name : !hasDriver ? "playwright-core" : null);

export async function launch(name) {
  if (missingFor(name)) throw new Error(`${missingFor(name)} is missing; run scripts/install-test-tools`);
  const playwright = await import("playwright-core");
  return playwright[name].launch({ executablePath: pathOf(name), ...BROWSERS[name].options });
}

// Charts are drawn in the frame after the one in which they get their width.
export const settle = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

const windows = new Map();

// A window costs more than a test, and the page stores nothing, so those with equal options share one.
async function windowFor(browser, options) {
  const [key, viewport] = [JSON.stringify(options), options?.viewport ?? { width: 1280, height: 900 }];
  if (!windows.has(key)) windows.set(key, await browser.newPage({ viewport, offline: true, ...options }));
  const page = windows.get(key);
  if (page.viewportSize().width !== viewport.width) await page.setViewportSize(viewport);
  // In Firefox only one window has the focus.
  await page.bringToFront();
  await page.mouse.move(0, 0);
  return page;
}

// `complaints` collects whatever the page logs, throws or requests until `close`.
export async function open(browser, file, options, address = "") {
  const page = await windowFor(browser, options);
  const [url, complaints] = [pathToFileURL(file).href, []];
  const listeners = Object.entries({
    console: (message) => complaints.push(message.text()),
    pageerror: (error) => complaints.push(error.stack),
    request: (request) =>
      [url, BLANK].includes(request.url().split("#")[0]) || complaints.push(request.url()),
  });
  const close = async () => {
    await page.goto(BLANK);
    listeners.forEach((listener) => page.off(...listener));
  };
  listeners.forEach((listener) => page.on(...listener));
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(url + address);
  await settle(page);
  return { page, complaints, close };
}
