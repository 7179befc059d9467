// Gradient norms by layer, and over the steps.

const NO_GRADIENTS =
  "Reading gradients is opt-in. After each backward pass, give them to `profiler::gradients` (in burn, `profiler::module_gradients`).";

const MOST_FAINT_LINES = 200;

const normsOf = (row) => row.health.gradient_norms;
const nonFinite = ({ health }) => health.gradients.nans + health.gradients.infinities;

function normScale(norms) {
  const positive = norms.filter((norm) => norm > 0);
  return positive.length ? logScale(lowest(positive) / 2, highest(positive) * 2) : logScale(0.1, 10);
}

function sparkline(row) {
  const [norms, width, height] = [normsOf(row).map((at) => at.l2_norm), 120, 18];
  const scale = normScale(norms);
  const plot = {
    x: (index) => 3 + ((width - 6) * index) / Math.max(1, norms.length - 1),
    y: (norm) => height * (1 - clamp(scale.at(norm) || 0, 0, 1)),
  };
  return svg(
    "svg.sparkline",
    { viewBox: `0 0 ${width} ${height}`, width, height },
    line(plot, [...norms.entries()], "var(--backward)"),
  );
}

function gradientColumns(rows) {
  const figure = (name) => (row) => row.health.gradients[name];
  const norm = figure("l2_norm");
  const scale = normScale(rows.map(norm));
  const normCell = (value) => [
    el("span.share.wide", number(value)),
    bar([value && scale.at(value), "var(--backward)"]),
  ];
  const change = (row) =>
    normsOf(row).length > 1 ? ratio(normsOf(row).at(-1).l2_norm, normsOf(row)[0].l2_norm) : null;
  const alarm = (count) => (count ? el("span.severity.critical", exact(count)) : faint("0"));
  const columns = [
    {
      ...textColumn(
        "Layer",
        240,
        (row) => row.name,
        (row) => nameCell(row, row.name),
      ),
      grows: 2,
    },
    {
      ...column("L2 norm", "At the latest reading; the bar is logarithmic", norm, normCell, 200),
      grows: 2,
      hasBar: true,
    },
    column(
      "Over the steps",
      "Sorts by the last norm against the first",
      change,
      (_, row) => sparkline(row),
      144,
    ),
    column("Mean size", "The mean of the absolute values", figure("mean_magnitude"), number, 96),
    column("Std dev", "Over all readings", figure("std_dev"), number, 88),
    column("Zeros", "Elements that are exactly zero", figure("sparsity"), percent, 72),
    column("Not finite", "Elements that are NaN or infinite", nonFinite, alarm, 92),
  ];
  return usedColumns(columns, rows);
}

// A layer for each colour: those with the lowest and the highest norm, and others from first to last.
function namedLayers(traced) {
  const byNorm = largestFirst(traced, (row) => normsOf(row).at(-1).l2_norm ?? Number.MAX_VALUE);
  const named = new Set([byNorm[0], byNorm.at(-1), ...evenlySpaced(traced, PALETTE.length - 2)]);
  return traced.length > PALETTE.length ? traced.filter((row) => named.has(row)) : traced;
}

function evenlySpaced(rows, count) {
  if (rows.length <= count) return rows;
  return Array.from(
    { length: count },
    (_, index) => rows[Math.round((index * (rows.length - 1)) / (count - 1))],
  );
}

// The selected layer is drawn boldly, on top of the named ones. The others are faint.
function normChart(traced, selected) {
  const seriesOf = (row, colour) => ({ name: row.name, colour, norms: normsOf(row) });
  const named = namedLayers(traced).map((row, index) => seriesOf(row, PALETTE[index]));
  const bold = selected && normsOf(selected).length > 0 && seriesOf(selected, "var(--text)");
  const series = [bold, ...named.filter(({ name }) => name !== bold?.name)].filter(Boolean);
  const others = traced.length > named.length ? evenlySpaced(traced, MOST_FAINT_LINES) : [];
  const course = (plot, { norms, colour }) =>
    line(
      plot,
      norms.map((at) => [at.step, at.l2_norm]),
      colour,
    );
  const allNorms = [...traced.flatMap(normsOf), ...(bold?.norms ?? [])].map((at) => at.l2_norm);
  const readings = series.flatMap(({ name, colour, norms }) => norms.map((at) => ({ ...at, name, colour })));
  const steps = readings.map(({ step }) => step);
  const point = ([step, found]) => ({
    x: step,
    title: `Step ${exact(step)}`,
    rows: () =>
      found.map(({ name, colour, l2_norm }) => [[swatch(colour), name], number(l2_norm) ?? "not finite"]),
  });
  const picture = chart({
    label: "Gradient norms",
    height: 220,
    x: { ...linearScale(lowest(steps), highest(steps), { whole: true }), format: exact },
    y: { ...normScale(allNorms), format: number },
    marks: (plot) => [
      svg(
        "g.others",
        others.map((row) => course(plot, seriesOf(row, NEUTRAL))),
      ),
      named.map((one) => course(plot, one)),
      bold && svg("g.bold", course(plot, bold)),
    ],
    points: [...Map.groupBy(readings, ({ step }) => step)].map(point).sort((a, b) => a.x - b.x),
  });
  const remark = selected ? [selected.name, " has no norm by step."] : "Select a layer below to chart it.";
  return [
    picture,
    legend(named.map(({ name, colour }) => [name, colour])),
    el("p.charted", bold ? [swatch(bold.colour), nameText(bold.name)] : faint(remark)),
  ];
}

function firstNonFinite({ path, step, tensor, is_nan }) {
  const text = `The first ${is_nan ? "NaN" : "infinity"} appeared in step ${exact(step)}, in the ${tensor}s of `;
  return el("p.warning", text, layerLink(path));
}

function gradientsSection() {
  const rows = wholeView.layers.filter((row) => row.health?.gradients);
  const warning = data.first_non_finite && firstNonFinite(data.first_non_finite);
  if (!rows.length) return [warning, hint(NO_GRADIENTS)];
  const [traced, picture] = [rows.filter((row) => normsOf(row).length > 1), el("div")];
  const show = (row) => traced.length > 0 && fill(picture, normChart(traced, row));
  const grid = new Grid({
    id: "gradient-grid",
    label: "Gradients",
    columns: gradientColumns(rows),
    list: (comparison) => rows.toSorted(comparison),
    sortKey: "gradientSort",
    selection: selectionByName("gradient", rows, show),
  });
  const lines =
    traced.length > PALETTE.length && "The lowest, the highest and evenly spaced layers are in colour";
  const count = joined([
    counted(rows.length, "layer"),
    data.merged && "each run's page has the norms by step",
  ]);
  return [
    warning,
    traced.length > 0 && card("L2 norm by step", lines, picture),
    card("By layer", count, grid.node),
  ];
}
