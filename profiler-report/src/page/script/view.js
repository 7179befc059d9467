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

// What twins call, with the calls of each operation in each direction together.
function calleesOf(twins) {
  const calls = twins.flatMap((twin) => twin.callees);
  const together = (alike) => {
    const total = (field) => [field, sum(alike, (call) => call[field])];
    const byName = Map.groupBy(
      alike.flatMap((call) => call.functions),
      ([name]) => name,
    );
    const functions = [...byName].map(([name, parts]) => [
      name,
      ...[1, 2].map((at) => sum(parts, (part) => part[at])),
    ]);
    return { ...alike[0], ...Object.fromEntries(["calls", "total_ns", "self_ns"].map(total)), functions };
  };
  return [...Map.groupBy(calls, (call) => `${call.backward} ${call.row.group}`).values()].map(together);
}

// A row for each layer or run of twins. It has its `twins`, and each of them its `fold`.
function foldedRows(rows, layers, directions, choice) {
  const described = rows.folds.map(({ together, layers: [first], parent, repeats }) => ({
    ...(together ?? rows.layers[first]),
    parent,
    repeats,
  }));
  return layerRows(described, directions, choice).map((fold, position) => {
    const twins = rows.folds[position].layers.map((layer) => layers[layer]);
    twins.forEach((twin) => (twin.fold = fold));
    return Object.assign(fold, { twins, callees: calleesOf(twins) });
  });
}

// A layer stays if it ran in this direction, is still open, or has one below it that stays.
function treeOf(all, directions) {
  const kept = new Set();
  for (const row of all.toReversed()) {
    const stays = row.passes.length || row.callees.length || directions.length > 1 || kept.has(row);
    if (stays) kept.add(row).add(row.parent);
  }
  const layers = all.filter((row) => kept.has(row));
  layers.forEach((row) => row.parent?.children.push(row));
  const byName = new Map(layers.map((row) => [row.name, row]));
  return { layers, byName, roots: layers.filter((row) => !row.parent) };
}

function viewOf(rows, passName) {
  const choice = PASS_CHOICES.indexOf(passName);
  const directions = choice ? [passName] : DIRECTIONS;
  const all = layerRows(rows.layers, directions, choice);
  const called = rows.operations.map((row) => calledRow(row, all, directions, choice));
  const operations = called.filter((row) => row.callers.length);
  const apart = treeOf(all, directions);
  const { layers, roots } = apart;
  const { whole_ns } = rows;
  const { dots, kinds, ...counts } = rows.rooflines[choice];
  const withRow = (dot) => ({ ...dot, row: all[dot.row] ?? called[dot.row - all.length] });
  return {
    phase: rows.phase,
    totals: rows.totals,
    backward_partial: rows.backward_partial,
    heap_caveat: rows.heap_caveat,
    launch_warning: rows.launch_warning,
    pace: rows.pace,
    marks: rows.marks,
    directions,
    layers,
    roots,
    apart,
    folded: treeOf(foldedRows(rows, all, directions, choice), directions),
    operations,
    whole_ns,
    roofline: { ...counts, dots: dots.map(withRow), kinds: kinds.map(withRow) },
    groups: timeByGroup([...layers, ...operations]),
    share: (ns) => ratio(ns, whole_ns),
  };
}

const wholeView = viewOf(data.whole, "both");
const hasBackward = wholeView.layers.some((row) => row.backward);

let chosen = { rows: data.whole, pass: "both", view: wholeView };

// The view that the address names. A phase or a pass that the run lacks counts as none.
function chosenView() {
  const rows = data.phases.find(({ phase }) => phase === state.phase) ?? data.whole;
  const pass = hasBackward && DIRECTIONS.includes(state.pass) ? state.pass : "both";
  if (rows !== chosen.rows || pass !== chosen.pass) {
    chosen = { rows, pass, view: rows === data.whole && pass === "both" ? wholeView : viewOf(rows, pass) };
  }
  return chosen.view;
}

// A kind has one colour all over the page, whatever the phase.
const colouredGroups = wholeView.groups.filter(({ ns }) => wholeView.share(ns) >= LEAST_COLOURED_SHARE);
const groupColours = new Map(PALETTE.map((colour, index) => [colouredGroups[index]?.group, colour]));
const colourOf = (row) => groupColours.get(row.group) ?? NEUTRAL;

// What a section shows where the chosen phase or direction is empty, or else how to record it.
const nothingIn = (view, advice) =>
  hint(view === wholeView ? advice : "Nothing of this kind ran in the chosen phase and pass.");
