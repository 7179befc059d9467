// The rows of one phase in one direction, as every section reads them.

const data = JSON.parse(document.getElementById("data").textContent);

const DIRECTIONS = ["forward", "backward"];
const PASS_CHOICES = ["both", ...DIRECTIONS];
const PALETTE = Array.from({ length: 7 }, (_, index) => `var(--series-${index})`);
const LEAST_COLOURED_SHARE = 0.003;
const NEUTRAL = "var(--neutral)";
const directionOf = (call) => DIRECTIONS[+call.backward];

const expanded = ({ figures, ...pass }) => ({ ...pass, ...figures });

// `choice` is the position of the switch of passes. A row has sums for it unless it shows one whole pass.
const figuresOf = (row, choice, [pass]) =>
  row.sums[choice] ?? (pass && { ...pass.figures, p95_ns: pass.latency?.p95_ns });

function layerRows(layers, directions, choice) {
  const rows = [];
  for (const layer of layers) {
    const parent = rows[layer.parent] ?? null;
    const passes = layer.passes.filter(({ title }) => directions.includes(title));
    rows.push({
      ...layer,
      ...Object.fromEntries(layer.passes.map((pass) => [pass.title, expanded(pass)])),
      ...figuresOf(layer, choice, passes),
      type: "layer",
      group: `layer ${layer.kind}`,
      depth: parent ? parent.depth + 1 : 0,
      children: [],
      callees: [],
      parent,
      passes: passes.map(expanded),
    });
  }
  return rows;
}

// An operation or a scope. Only its calls and times are known for each direction.
function calledRow(row, layers, directions, choice) {
  const callers = row.callers
    .filter((call) => directions.includes(directionOf(call)))
    .map((call) => ({ ...call, layer: layers[call.layer] ?? null }));
  const passes = row.sums[choice] ? [] : [row.pass];
  const type = row.is_scope ? "scope" : "operation";
  const called = {
    ...row,
    ...figuresOf(row, choice, passes),
    type,
    label: row.name,
    group: `${type} ${row.name}`,
    passes: passes.map(expanded),
    callers,
  };
  for (const call of callers) call.layer?.callees.push({ ...call, row: called });
  return called;
}

const groupName = (row) => (row.type === "layer" ? row.kind : row.name);

// Self time by the kind of layer, and by the name of an operation or a scope.
function timeByGroup(rows) {
  const groups = Map.groupBy(
    rows.filter((row) => row.self_ns > 0),
    (row) => row.group,
  );
  const timeOf = ([group, members]) => ({
    group,
    name: groupName(members[0]),
    ns: sum(members, (row) => row.self_ns),
  });
  return largestFirst([...groups].map(timeOf), (group) => group.ns);
}

function viewOf(rows, passName) {
  const choice = PASS_CHOICES.indexOf(passName);
  const directions = choice ? [passName] : DIRECTIONS;
  const all = layerRows(rows.layers, directions, choice);
  const called = rows.operations.map((row) => calledRow(row, all, directions, choice));
  const operations = called.filter((row) => row.callers.length);
  // A layer stays if it ran in this direction, is still open, or has one below it that stays.
  const kept = new Set();
  for (const row of all.toReversed()) {
    const stays = row.passes.length || row.callees.length || directions.length > 1 || kept.has(row);
    if (stays) kept.add(row).add(row.parent);
  }
  const layers = all.filter((row) => kept.has(row));
  layers.forEach((row) => row.parent?.children.push(row));
  const roots = layers.filter((row) => !row.parent);
  const { whole_ns } = rows;
  const { count, dots, kinds } = rows.rooflines[choice];
  const withRow = (dot) => ({ ...dot, row: all[dot.row] ?? called[dot.row - all.length] });
  return {
    phase: rows.phase,
    totals: rows.totals,
    heap_caveat: rows.heap_caveat,
    directions,
    layers,
    roots,
    operations,
    whole_ns,
    roofline: { count, dots: dots.map(withRow), kinds: kinds.map(withRow) },
    groups: timeByGroup([...layers, ...operations]),
    share: (ns) => ratio(ns, whole_ns),
  };
}

const wholeView = viewOf(data.whole, "both");

// A kind has one colour all over the page, whatever the phase.
const colouredGroups = wholeView.groups.filter(({ ns }) => wholeView.share(ns) >= LEAST_COLOURED_SHARE);
const groupColours = new Map(PALETTE.map((colour, index) => [colouredGroups[index]?.group, colour]));
const colourOf = (row) => groupColours.get(row.group) ?? NEUTRAL;

// What a section shows where the chosen phase or direction is empty, or else how to record it.
const nothingIn = (view, advice) =>
  hint(view === wholeView ? advice : "Nothing of this kind ran in the chosen phase and pass.");
