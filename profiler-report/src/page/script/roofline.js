// Each row's rate against its arithmetic intensity, under the machine's limits.

const NO_WORK =
  "No row has both FLOPs and bytes counted. Turn on the `candle`, `burn` or `ndarray` feature, or give " +
  "`flops = expr` and `bytes = expr` in `#[profile_op]`.";
const NO_ROOF =
  "To draw the whole roof, run with `PROFILER_CALIBRATE=1`, or set `PROFILER_PEAK_FLOPS` and " +
  "`PROFILER_PEAK_BANDWIDTH`.";

const rooflineShare = ({ roofline_share, flops_partial, bound }) =>
  roofline_share == null
    ? null
    : joined([atLeast(percent(roofline_share), flops_partial), bound && `${bound}-bound`], ", ");

function roof(plot, [from, to], compute, bandwidth) {
  const height = (x) => Math.min(compute ?? Infinity, x * (bandwidth ?? Infinity));
  const ridge = compute && bandwidth ? compute / bandwidth : to;
  const corners = [from, ridge, to].map((x) => [x, height(x)]);
  const [[left, low], [right, high]] = corners.map(([x, y]) => [plot.x(x), plot.y(y)]);
  const slope = `translate(${left},${low}) rotate(${(Math.atan2(high - low, right - left) * 180) / Math.PI})`;
  return [
    line(plot, corners, "var(--faint)", { area: true }),
    compute && svg("text.end.strong", { x: plot.right - 4, y: plot.y(compute) - 8 }, flopRate(compute)),
    bandwidth && svg("text.strong", { transform: slope, x: 16, y: -8 }, byteRate(bandwidth)),
  ];
}

// Names each coloured kind below its lowest dot, where there is room.
function dotLabels(plot, dots, radius) {
  const placed = [];
  for (const group of Map.groupBy(dots, ({ row }) => row.group).values()) {
    const dot = largestFirst(group, ({ y }) => y).at(-1);
    const [x, y] = [plot.x(dot.x), plot.y(dot.y) + radius(dot) + 14];
    const isFree = placed.every((label) => Math.abs(label.x - x) > 80 || Math.abs(label.y - y) > 13);
    if (isFree && groupColours.has(dot.row.group)) placed.push({ x, y, name: groupName(dot.row) });
  }
  return placed.map(({ x, y, name }) => svg("text.middle", { x, y }, name));
}

function rooflineChart(view, dots, compute, bandwidth) {
  const xs = [...dots.map((dot) => dot.x), ratio(compute, bandwidth)];
  const range = [lowest(xs) / 2.5, highest(xs) * 2.5];
  const ys = [...dots.map((dot) => dot.y), compute, bandwidth && bandwidth * range[0]];
  if (bandwidth && !compute) ys.push(bandwidth * range[1]);
  const radius = ({ total_ns }) => 3 + 9 * Math.sqrt(total_ns / dots[0].total_ns);
  const dot = (plot, { row, backward, total_ns, x, y }) =>
    svg(backward ? "circle.dot.hollow" : "circle.dot", {
      cx: plot.x(x),
      cy: plot.y(y),
      r: radius({ total_ns }),
      style: { "--colour": colourOf(row) },
    });
  const point = ({ row, backward, total_ns, flops_partial, x, y }) => ({
    x,
    y,
    title: row.name,
    open: () => showRow(row),
    rows: () => [
      ["Kind", joined([row.kind, backward && "backward"], ", ")],
      ["Time", `${time(total_ns)} (${percent(view.share(total_ns))})`],
      ["Rate", atLeast(flopRate(y), flops_partial)],
      ["FLOPs a byte", number(x)],
      ["Roofline", rooflineShare(backward ? row.backward : row.passes[0])],
    ],
  });
  return chart({
    label: "Roofline",
    height: 340,
    x: { ...logScale(...range), format: number },
    y: { ...logScale(lowest(ys) / 2, highest(ys) * 2), format: amount },
    marks: (plot) => [
      (compute || bandwidth) && roof(plot, range, compute, bandwidth),
      dots.map((d) => dot(plot, d)),
      dotLabels(plot, dots, radius),
    ],
    points: dots.map(point).sort((a, b) => a.x - b.x),
  });
}

// The kinds of work, with how near each comes to the roof.
function rooflineTable(kinds) {
  const rows = kinds.map(({ row, total_ns, flop_rate, flops_partial, roofline_share }) => [
    [swatch(colourOf(row)), groupName(row)],
    time(total_ns),
    atLeast(amount(flop_rate), flops_partial),
    atLeast(percent(roofline_share), flops_partial),
  ]);
  const used = (cells) => cells.slice(0, rows.some((row) => row.at(-1)) ? undefined : -1);
  return smallTable(used(["Kind", "time", "FLOP/s", "of the roof"]), rows.map(used));
}

function rooflineSection(view) {
  const { count, kinds, more_kinds } = view.roofline;
  const dots = view.roofline.dots.map((dot) => ({ ...dot, x: dot.intensity, y: dot.flop_rate }));
  if (!dots.length) return nothingIn(view, NO_WORK);
  const { peak_flops, peak_bandwidth } = data.system;
  const [compute, bandwidth] = [peak_flops, peak_bandwidth].map((p) =>
    p?.per_second > 0 ? p.per_second : null,
  );
  const caption = joined([
    "Innermost layers and operations, with element-wise estimates; larger dots take longer",
    dots.some((dot) => dot.backward) && "rings are backward passes",
    count > dots.length && `the slowest ${dots.length} of ${exact(count)}`,
    [peak_flops, peak_bandwidth].some((peak) => peak?.origin === "calibration") &&
      "the roof was measured on the CPU",
  ]);
  const picture = rooflineChart(view, dots, compute, bandwidth);
  const content = el("div.beside", picture, el("div", rooflineTable(kinds), andMore(more_kinds, "faster")));
  return card("FLOP/s against FLOPs a byte", caption, content, !(compute && bandwidth) && hint(NO_ROOF));
}
