// Usage: node screenshot.js PAGE PICTURE. Takes the page from its top to the end of the layer tree.

import { launch, open } from "./driver.js";

const [file, path] = process.argv.slice(2);
const browser = await launch("chromium");
try {
  const { page } = await open(browser, file, { colorScheme: "light", deviceScaleFactor: 1.25 });
  if (!(await page.locator(".finding").count())) throw new Error(`${file} has no finding to show`);
  const { y, height } = await page.locator("#layer-grid").boundingBox();
  const clip = { x: 0, y: 0, width: page.viewportSize().width, height: y + height };
  await page.screenshot({ path, fullPage: true, clip });
} finally {
  await browser.close();
}
