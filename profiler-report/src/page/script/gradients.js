// Gradient norms by layer, and over the steps.

const NO_GRADIENTS =
  "Reading gradients is opt-in. After each backward pass, give them to `profiler::gradients` (in burn, `profiler::module_gradients`).";

const gradientChoices = {};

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
  return svg("svg", { width, height }, line(plot, [...norms.entries()], "var(--backward)"));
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

// At most one line for each colour, from the first layer to the last.
function normChart(rows) {
  const traced = rows.filter((row) => normsOf(row).length > 1);
  if (!traced.length) return null;
  const count = Math.min(traced.length, PALETTE.length);
  const series = PALETTE.slice(0, count).map((colour, index) => {
    const row = traced[Math.round((index * (traced.length - 1)) / Math.max(1, count - 1))];
    return { name: row.name, colour, norms: normsOf(row) };
  });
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
    y: { ...normScale(readings.map((at) => at.l2_norm)), format: number },
    marks: (plot) =>
      series.map(({ norms, colour }) =>
        line(
          plot,
          norms.map((at) => [at.step, at.l2_norm]),
          colour,
        ),
      ),
    points: [...Map.groupBy(readings, ({ step }) => step)].map(point).sort((a, b) => a.x - b.x),
  });
  const caption = count < traced.length && `${count} evenly spaced layers of ${exact(traced.length)}`;
  return card("L2 norm by step", caption, picture, legend(series.map(({ name, colour }) => [name, colour])));
}

function firstNonFinite({ path, step, tensor, is_nan }) {
  const text = `The first ${is_nan ? "NaN" : "infinity"} appeared in step ${exact(step)}, in the ${tensor}s of `;
  return el("p.warning", text, layerLink(path));
}

function gradientsSection() {
  const rows = wholeView.layers.filter((row) => row.health?.gradients);
  const warning = data.first_non_finite && firstNonFinite(data.first_non_finite);
  if (!rows.length) return [warning, hint(NO_GRADIENTS)];
  const grid = new Grid({
    id: "gradient-grid",
    label: "Gradients",
    columns: gradientColumns(rows),
    list: (comparison) => rows.toSorted(comparison),
    choices: gradientChoices,
  });
  return [warning, normChart(rows), card("By layer", counted(rows.length, "layer"), grid.node)];
}
