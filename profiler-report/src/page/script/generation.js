// How fast a language model answers, where a token's time goes, and how that grows with the context.

const TOKEN_COLOURS = ["var(--accent)", "var(--part-1)", "var(--backward)", "var(--part-3)", NEUTRAL];

function generationField([label, pieces]) {
  const piece = ([text, isFigure]) => (isFigure ? el("b", text) : prose(text));
  return el("div.tile", el("dt", label), el("dd", pieces.map(piece)));
}

function tokenSplit(split) {
  const parts = split
    .map(([name, ns, share], index) => ({ name, ns, share, colour: TOKEN_COLOURS[index] }))
    .filter(({ ns }) => ns > 0);
  if (!parts.length) return null;
  return el(
    "div.kinds",
    { role: "group", "aria-label": "A token's time by part" },
    bar(...parts.map(({ share, colour }) => [share, colour])),
    legend(parts.map(({ name, colour, ns }) => [name, colour, time(ns)])),
  );
}

function contextChart({ by_context, is_batched }) {
  if (!by_context.length) return null;
  const label = `${is_batched ? "A decode pass's" : "A token's"} time by the length of its context`;
  const points = by_context.map(({ from, to, passes, mean_ns }) => ({
    x: (from + to) / 2,
    y: mean_ns,
    title: `Context of ${from < to ? `${exact(from)} to ` : ""}${counted(to, "token")}`,
    rows: () => [
      ["Mean time", time(mean_ns)],
      ["Passes", exact(passes)],
    ],
  }));
  const pairs = points.map(({ x, y }) => [x, y]);
  const picture = chart({
    label,
    height: 200,
    x: { ...linearScale(by_context[0].from, by_context.at(-1).to, { whole: true }), format: exact },
    y: { ...fromZero(points.map(({ y }) => y)), format: time },
    marks: (plot) => line(plot, pairs, "var(--accent)", { area: true }),
    points,
  });
  return el("div", el("h4", `${label} in tokens`), picture);
}

function generationPanel(generation) {
  const phaseLink = (phase) =>
    el("button.link", { onclick: () => go("layers", { phase, pass: null }) }, `Layers in ${phase}`);
  return el(
    "div.card.generation",
    el("header", el("h3", "Generation", wholeRunTag()), el("p.where", generation.phases.map(phaseLink))),
    el("div.halves", el("dl", generation.fields.map(generationField)), contextChart(generation)),
    tokenSplit(generation.split),
  );
}
