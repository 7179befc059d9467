// Everything about the selected row.

const LONGEST_LIST = 8;

const TIME_FIGURES = {
  Calls: (pass) => exact(pass.calls),
  "Supplied calls": (pass) => exact(pass.supplied_calls || null),
  Time: (pass) =>
    pass.launch_time ? `${time(pass.total_ns)} to launch` : markedTime(pass.total_ns, pass),
  "Self time": (pass) => markedTime(pass.self_ns, pass),
  Mean: (pass) => markedTime(pass.latency?.mean_ns, pass),
  "First call": (pass) => markedTime(pass.latency?.first_ns, pass),
  "Cores busy": (pass) => number(pass.cores),
  Allocated: (pass) => bytes(pass.allocated_bytes),
  Net: (pass) => signedBytes(pass.net_bytes),
  Peak: (pass) => bytes(pass.peak_bytes),
};

const WORK_FIGURES = {
  FLOPs: (pass) => atLeast(amount(pass.flops), pass.flops_partial) ?? "not counted",
  "Element-wise": (pass) => amount(pass.elementwise_flops || null),
  Moved: (pass) => atLeast(bytes(pass.bytes_moved), pass.flops_partial),
  Compute: (pass) => atLeast(flopRate(pass.flop_rate), pass.flops_partial),
  Bandwidth: (pass) => atLeast(byteRate(pass.byte_rate), pass.flops_partial),
  "FLOPs a byte": (pass) => number(pass.intensity),
  Roofline: (pass) => atLeast(percent(pass.roofline_share), pass.flops_partial),
  "Bound by": (pass) => pass.bound,
};

const DEVICE_FIGURES = {
  "Host's time": (pass) => time(pass.host_ns),
  "Idle before its work": (pass) => time(pass.device?.idle_ns),
  Launches: (pass) => exact(pass.device?.launches),
  Copied: (pass) => bytes(pass.device?.copied_bytes),
  Allocated: (pass) => bytes(pass.device?.allocated_bytes),
};

const VALUE_FIGURES = {
  "Mean size": (values) => number(values.mean_magnitude),
  "Std dev": (values) => number(values.std_dev),
  Min: (values) => number(values.min),
  Max: (values) => number(values.max),
  Zeros: (values) => percent(values.sparsity),
  "NaN, infinite": (values) => exact(values.nans + values.infinities),
};

// A column for each of `sources`, and a row for each figure.
function figureTable(title, figures, sources) {
  const rows = Object.entries(figures).map(([name, figure]) => [name, ...sources.map(figure)]);
  return smallTable([title, ...sources.map((source) => source.title)], rows);
}

function shapeTable(pass, heading) {
  const rows = pass.shapes
    .filter(([text]) => text)
    .map(([text, calls, ns]) => [text, exact(calls), markedTime(ns, { ...pass, mark: pass.shapes_mark })]);
  return (
    rows.length > 0 &&
    el("div", smallTable([heading, "calls", "time"], rows), andMore(pass.more_shapes, "faster"))
  );
}

function callTable(title, calls, name, callee) {
  const row = (call) => [
    [name(call), call.backward && faint(" backward")],
    exact(call.calls),
    markedTime(call.total_ns, callee ?? call.row),
  ];
  const rows = largestFirst(calls, (call) => call.total_ns)
    .slice(0, LONGEST_LIST)
    .map(row);
  const more = andMore(calls.length - LONGEST_LIST, "faster");
  return rows.length > 0 && el("div", smallTable([title, "calls", "time"], rows), more);
}

// The slowest twins of a fold, each by the part of its path that differs.
function twinTable({ twins }) {
  const ranked = largestFirst(twins, (twin) => twin.total_ns ?? 0);
  const parts = twins[0].name.split(".");
  const differs = (part, at) => twins.some((twin) => twin.name.split(".")[at] !== part);
  const [from, to] = [Math.max(0, parts.findIndex(differs) - 1), parts.findLastIndex(differs) + 1];
  const label = ({ name }) => name.split(".").slice(from, to).join(".") || name;
  const row = (twin) => [
    rowLink(twin, label(twin)),
    bar([ratio(twin.total_ns, ranked[0].total_ns), "var(--accent)"]),
    markedTime(twin.total_ns, twin),
  ];
  return el(
    "div",
    smallTable(["Twins", "", "time"], ranked.slice(0, LONGEST_LIST).map(row)),
    andMore(twins.length - LONGEST_LIST, "faster"),
    twins.some((twin) => twin.health) && el("p.faint", "Each twin has its own tensor values."),
  );
}

function functionTable({ functions }, heading) {
  const whole_ns = sum(functions, ([, cpu_ns]) => cpu_ns);
  const row = ([name, cpu_ns]) => [name, time(cpu_ns), percent(ratio(cpu_ns, whole_ns))];
  return smallTable([heading, "CPU", "share"], functions.map(row));
}

function kernelTable({ device }, heading) {
  const row = ({ name, launches, total_ns }) => [name, exact(launches), time(total_ns)];
  return device && smallTable([heading, "launches", "time"], device.kernels.map(row));
}

function metricTable(metrics) {
  const row = ({ name, count, non_finite, sum, min, max }) => [
    name,
    joined([exact(count), non_finite > 0 && `${exact(non_finite)} not finite`], " + "),
    ...[ratio(sum, count), min, max].map(number),
  ];
  return smallTable(["Metric", "values", "mean", "min", "max"], metrics.map(row));
}

function details(row) {
  const { passes, health } = row;
  const facts = joined([
    row.kind,
    isFold(row) && `${counted(row.twins.length, "twin")} together`,
    row.params > 0 && atLeast(counted(row.params, "parameter"), row.params_partial),
    !row.params && row.params_partial && "parameters not counted",
    row.checkpoint_name && `${row.checkpoint_name} in the checkpoint`,
    row.activation_bytes > 0 && `${bytes(row.activation_bytes)} of output`,
    place(row.source),
  ]);
  const values = ["activations", "gradients", "parameters"]
    .filter((title) => health?.[title])
    .map((title) => ({ ...health[title], title }));
  const titled = (heading, pass) => (passes.length > 1 ? `${heading}, ${pass.title}` : heading);
  const caller = ({ layer }) => (layer ? rowLink(layer) : "outside every layer");
  const histogram = (pass) =>
    pass.latency &&
    el("div", el("h4", titled("Single calls", pass)), latencyChart(row.name, pass.latency, colourOf(row)));
  return [
    el("header", el("h3", row.name), el("p", facts)),
    el(
      "div.panels",
      figureTable("Time and memory", TIME_FIGURES, passes),
      figureTable("Work", WORK_FIGURES, passes),
      figureTable("Device", DEVICE_FIGURES, passes),
      passes.map((pass) => kernelTable(pass, titled("Kernels", pass))),
      passes.map(histogram),
      isFold(row) && twinTable(row),
      figureTable("Values", VALUE_FIGURES, values),
      passes.map((pass) => shapeTable(pass, titled("Shapes", pass))),
      passes.map((pass) => functionTable(pass, titled("Native functions", pass))),
      row.callers
        ? callTable("Called by", row.callers, caller, row)
        : callTable("In its body", row.callees, (call) => rowLink(call.row)),
      metricTable(passes.flatMap((pass) => pass.metrics)),
    ),
  ];
}

// Fills the pane below a grid. `name` is what the reader chose, which this view may lack.
function showDetails(pane, row, name) {
  const absent = [el("code", name), " did not run in the chosen phase and pass."];
  fill(pane, row ? details(row) : el("p.faint", name == null ? "Select a row for its details." : absent));
}
