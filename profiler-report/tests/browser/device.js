import assert from "node:assert/strict";

import { cells, clickRow, onPage, text } from "./support.js";

onPage("device", "times are the device's, with the host's and the kernels beside them", async (page) => {
  assert.match(await text(page, "#summary"), /Bound by the device: .* Device time 50.0 ms/i);
  assert.deepEqual(await cells(page, "layers", "Time"), ["50.0 ms", "40.0 ms", "10.0 ms"]);
  assert.deepEqual(await cells(page, "layers", "Host"), ["50.4 ms", "100 µs", "300 µs"]);
  await clickRow(page, "layers", "up");
  assert.match(await text(page, "#layers"), /sgemm_128x64 10 40.0 ms/);
});

onPage("launched", "a launch's time is marked in the table and in the flame graph", async (page) => {
  assert.match(await text(page, "#summary"), /not waited for/);
  assert.deepEqual(await cells(page, "layers", "Time"), ["»10.0 µs"]);
  assert.match(await text(page, "#flame"), /matmul ?»10.0 µs/);
});
