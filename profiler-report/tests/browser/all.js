// The tests of report.html and of a diff's page. Usage: node all.js FOLDER BROWSER [PART OF A TITLE].
// The tests in `tests/report/exports/html` write the pages into the folder, and run this.

import { missingFor } from "./driver.js";

const missing = missingFor(process.argv[3]);

if (missing && process.env.PROFILER_TEST_TOOLS !== "1") {
  console.log(`skipped: ${missing} is missing; run scripts/install-test-tools`);
} else {
  const { finish } = await import("./support.js");
  for (const file of [
    "tables",
    "twins",
    "flame",
    "pictures",
    "generation",
    "device",
    "page",
    "address",
    "screens",
    "diff",
  ]) {
    await import(`./${file}.js`);
  }
  await finish();
}
