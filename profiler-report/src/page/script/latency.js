// Histograms of single calls, on a logarithmic axis.

const HISTOGRAMS = 6;

// The recorder has 16 buckets to a doubling.
const bucketEnd = (ns) => ns + 2 ** Math.max(0, Math.floor(Math.log2(ns)) - 4);

function latencyChart(name, latency, colour) {
  const buckets = latency.histogram.map(([ns, count]) => ({ from: ns || 0.5, to: bucketEnd(ns), count }));
  if (!buckets.length) return null;
  const calls = sum(buckets, (bucket) => bucket.count);
  const [from, to] = [
    lowest(buckets.map((bucket) => bucket.from)),
    highest(buckets.map((bucket) => bucket.to)),
  ];
  // A narrow distribution should look narrow.
  const margin = Math.max(1.1, Math.sqrt((3 * from) / to));
  const percentiles = (plot) => {
    let free = -Infinity;
    return ["p50", "p95", "p99"].map((name) => {
      const x = plot.x(latency[`${name}_ns`]);
      if (x < free) return null;
      free = x + 26;
      const rule = svg("line.marker", { x1: x, x2: x, y1: plot.top - 3, y2: plot.bottom });
      return [rule, svg("text.middle", { x, y: plot.top - 7 }, name)];
    });
  };
  const outline = (plot, { from, to, count }) =>
    barOutline(plot.x(from), plot.x(to), plot.bottom, Math.min(plot.y(count), plot.bottom - 2));
  const picture = chart({
    label: `Latency of ${name}`,
    height: 124,
    x: { ...logScale(from / margin, to * margin), format: time },
    y: linearScale(0, highest(buckets.map((bucket) => bucket.count))),
    marks: (plot) => [
      svg("path", { d: buckets.map((bucket) => outline(plot, bucket)).join(""), style: { fill: colour } }),
      percentiles(plot),
    ],
    points: buckets.map(({ from, to, count }) => ({
      x: Math.sqrt(from * to),
      title: `${time(Math.floor(from))} to ${time(to)}`,
      rows: () => [
        ["Count", exact(count)],
        ["Share", percent(ratio(count, calls))],
      ],
    })),
  });
  const figure = (name) => el("div", el("dt", name), el("dd", time(latency[`${name}_ns`])));
  return [picture, el("dl.evidence", ["p50", "p95", "p99", "max"].map(figure))];
}

function latencySection(view) {
  const slowest = (rows, ns) => largestFirst(rows, (row) => ns(row) ?? 0).slice(0, HISTOGRAMS);
  // One row of each kind, since twins look alike.
  const kinds = Map.groupBy([...view.layers, ...view.operations], (row) => row.group).values();
  const typical = [...kinds].map((rows) => slowest(rows, (row) => row.self_ns)[0]);
  const [model] = slowest(view.roots, (row) => row.total_ns);
  const rows = new Set([model, ...slowest(typical, (row) => row.self_ns)].filter(Boolean));
  const histogram = (row, { latency, calls, title }) => {
    const name = rowLink(row, nameText(row.name));
    const caption = joined([row.kind, row.backward && title, counted(calls, "call")]);
    return card(
      name,
      caption,
      latencyChart(row.name, latency, row === model ? `var(--${title})` : colourOf(row)),
    );
  };
  const shown = [...rows].flatMap((row) =>
    row.passes.filter((pass) => pass.latency).map((pass) => [row, pass]),
  );
  const steps = view === wholeView && data.steps?.latency;
  const cards = [
    steps && card("Step", counted(data.steps.count, "step"), latencyChart("a step", steps, "var(--accent)")),
    ...shown.map(([row, pass]) => histogram(row, pass)),
  ].filter(Boolean);
  if (cards.length) return el("div.cards.thirds", cards.slice(0, HISTOGRAMS));
  return nothingIn(
    view,
    "No call has finished. Each call under `#[profile_layer]` or `#[profile_op]` adds to a histogram.",
  );
}
