// The columns that the tables of layers and of operations share.

const faint = (text, title) => el("span.faint", { title }, text);

const column = (title, help, value, format, width = 78) => ({
  title,
  help,
  width,
  value,
  cell: (row) => format(value(row), row),
});

const textColumn = (title, width, value, cell = value) => ({ title, width, value, cell, text: true });

const markedTime = (ns, row) =>
  ns == null ? time(ns) : `${row?.mark ?? ""}${row?.too_short ? "~" : ""}${time(ns)}`;
const roughTime = (ns, row) =>
  row.too_short && ns != null ? faint(markedTime(ns, row), "Too short for the clock") : markedTime(ns, row);
const faintIfZero = (format) => (value) => (value === 0 ? faint("0") : format(value));

const notCounted = () => faint("?", "Not counted, which is not 0");

const countCell = (count, isPartial) =>
  isPartial && count != null
    ? el("span", { title: "Some products or weights are not counted" }, atLeast(amount(count), true))
    : faintIfZero(amount)(count);

function flopsCell(flops, row) {
  if (flops == null) return row.passes.length ? notCounted() : null;
  return countCell(flops, row.flops_partial);
}

const rateCell = (rate, row) => countCell(rate, row.flops_partial);
const paramsCell = (params, row) =>
  !params && row.params_partial ? notCounted() : countCell(params, row.params_partial);

const COLUMNS = {
  self: column("Self", "Time less child layers, operations and scopes", (row) => row.self_ns, roughTime),
  host: column("Host", "The host's time. The others are the device's", (row) => row.host_ns, time),
  calls: column(
    "Calls",
    "Finished calls",
    (row) => row.calls,
    (calls) => (calls < 1e6 ? exact : amount)(calls),
    68,
  ),
  p95: column("p95", "The 95th percentile of single calls", (row) => row.p95_ns, roughTime),
  flops: column(
    "FLOPs",
    "Matrix products and convolutions, at 2 for each multiply-add",
    (row) => row.flops,
    flopsCell,
  ),
  rate: column("FLOP/s", "FLOPs against time", (row) => row.flop_rate, rateCell, 74),
  allocated: column(
    "Allocated",
    "Heap bytes over all calls",
    (row) => row.allocated_bytes,
    faintIfZero(bytes),
    86,
  ),
  peak: column(
    "Peak",
    "The highest rise of the heap within one call",
    (row) => row.peak_bytes,
    faintIfZero(bytes),
  ),
};

// `stretches` gives a time and a colour for each part of a row's bar.
const shareColumn = (view, value, stretches) => ({
  title: "Share",
  help: "Of all recorded time in the phase",
  width: 104,
  grows: 1,
  hasBar: true,
  value,
  cell: (row) =>
    value(row) != null && [
      el("span.share", percent(view.share(value(row)))),
      bar(...stretches(row).map(([ns, colour]) => [view.share(ns), colour])),
    ],
});

// The first column always shows, and any other if some row has its figure.
const usedColumns = (columns, rows) =>
  columns.filter((column, index) => !index || (column && rows.some((row) => column.value(row) != null)));

const nameCell = (row, name) => [
  nameText(name, row.name),
  isFold(row) && (state.flat || row.repeats > 1) && repeatsTag(row),
  el("span.kind", groupColours.has(row.group) && swatch(colourOf(row)), row.kind),
];

function repeatsTag({ twins, repeats }) {
  const title = `The sums of ${counted(twins.length, "twin")}`;
  return el("span.repeats", { title }, `×${exact(state.flat ? twins.length : repeats)}`);
}
