// The tests of report.html. `the_page_works_in_chromium` writes the pages and runs this on their folder.

import { missing } from "./driver.js";

if (missing && process.env.PROFILER_TEST_TOOLS !== "1") {
  console.log(`skipped: ${missing} is missing; run scripts/install-test-tools`);
} else {
  const { finish } = await import("./support.js");
  for (const file of ["tables", "pictures", "page"]) await import(`./${file}.js`);
  await finish();
}
