// Where the time of each step went.

const NAMED_PARTS = 4;
const ONLY_OF_THE_WHOLE = "This page has one phase. Steps are on the page of the whole run.";

// Each part has a name, a colour, and a function that finds its time in a step's split.
function stepParts(history) {
  const timeOf = (split, isWanted) => sum(split.other, ({ name, ns }) => (isWanted(name) ? ns : 0));
  const byName = Map.groupBy(
    history.flatMap((step) => step.split.other),
    (part) => part.name,
  );
  const slowest = largestFirst([...byName], ([, parts]) => sum(parts, (part) => part.ns));
  const names = slowest.slice(0, NAMED_PARTS).map(([name]) => name);
  const parts = [
    ...DIRECTIONS.map((name) => [name, `var(--${name})`, (split) => split[`${name}_ns`]]),
    ...names.map((name, index) => [
      name,
      `var(--part-${index})`,
      (split) => timeOf(split, (n) => n === name),
    ]),
    ["other scopes", "var(--faint)", (split) => timeOf(split, (name) => !names.includes(name))],
    ["unattributed", NEUTRAL, (split) => split.unattributed_ns],
  ];
  return parts
    .map(([name, colour, ns]) => ({ name, colour, ns }))
    .filter((part) => history.some((step) => part.ns(step.split) > 0));
}

const stepsCaption = ({ count, samples_per_second }, remark) =>
  joined([
    counted(count, "step"),
    remark,
    samples_per_second > 0 && `${number(samples_per_second)} samples/s`,
  ]);

const stepShares = (parts, { split, total_ns }) =>
  legend(parts.map(({ name, colour, ns }) => [name, colour, percent(ratio(ns(split), total_ns))]));

// The sums, where single steps are not known.
function meanStepCard(steps) {
  const parts = stepParts([steps]);
  const split = bar(...parts.map(({ colour, ns }) => [ratio(ns(steps.split), steps.total_ns), colour]));
  const why = data.merged
    ? "Single steps are not merged: each run's page has its own."
    : "No single step was kept.";
  return card(
    "Steps",
    stepsCaption(steps),
    el("div.kinds", split, stepShares(parts, steps)),
    el("p.faint.note", why),
  );
}

function stepsCard() {
  const history = data.steps?.history.filter((step) => step.count > 0) ?? [];
  if (!history.length && data.steps?.count > 0) return meanStepCard(data.steps);
  if (!history.length) {
    const advice = "Call `profiler::step(samples)` at the end of each iteration.";
    return card("Steps", null, hint(data.run.phase == null ? advice : ONLY_OF_THE_WHOLE));
  }
  const parts = stepParts(history);
  const edges = ({ number, count }) => [number - 0.5, number + count - 0.5];
  const stack = (plot, warmup) => {
    const steps = history.filter((step) => step.warmup === warmup);
    const levels = steps.map(() => 0);
    const layer = ({ colour, ns }) => {
      const outline = (step, index) => {
        const below = levels[index];
        levels[index] += ns(step.split) / step.count;
        return barOutline(...edges(step).map(plot.x), plot.y(below), plot.y(levels[index]));
      };
      return svg("path", { d: steps.map(outline).join(""), style: { fill: colour } });
    };
    return svg(warmup ? "g.warmup" : "g", parts.map(layer));
  };
  const point = (step) => ({
    x: step.number + (step.count - 1) / 2,
    title: joined([
      step.count > 1
        ? `Mean of steps ${step.number} to ${step.number + step.count - 1}`
        : `Step ${step.number}`,
      step.warmup && "warm-up",
    ]),
    rows: () => [
      ["Time", time(step.total_ns / step.count)],
      ...parts.map(({ name, colour, ns }) => [[swatch(colour), name], time(ns(step.split) / step.count)]),
      ["Samples", number(step.samples / step.count)],
      ["Live heap", bytes(step.live_heap_bytes)],
    ],
  });
  const span = history.flatMap(edges);
  const picture = chart({
    label: "Step times",
    x: { ...linearScale(lowest(span), highest(span), { whole: true }), format: exact },
    y: { ...fromZero(history.map((step) => step.total_ns / step.count)), format: time },
    marks: (plot) => [stack(plot, true), stack(plot, false)],
    points: history.map(point),
  });
  const { warmup_count } = data.steps;
  const caption = stepsCaption(data.steps, warmup_count > 0 && `${exact(warmup_count)} of warm-up in pale`);
  return card("Steps", caption, picture, stepShares(parts, data.steps));
}
