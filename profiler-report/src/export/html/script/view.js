// The rows of one phase in one direction, as every section reads them.

const data = JSON.parse(document.getElementById("data").textContent);

const DIRECTIONS = ["forward", "backward"];
const PALETTE = Array.from({ length: 7 }, (_, index) => `var(--series-${index})`);
const LEAST_COLOURED_SHARE = 0.003;
const NEUTRAL = "var(--neutral)";
const directionOf = (call) => DIRECTIONS[+call.backward];

// Several passes as one. A figure that none of them has stays null.
function together(passes) {
  const known = (name) => passes.map((pass) => pass[name]).filter((value) => value != null);
  const total = (name) => (known(name).length ? sum(known(name), Number) : null);
  const [total_ns, too_short] = [total("total_ns"), passes.some((pass) => pass.too_short)];
  const counted = passes.filter((pass) => pass.flops != null && !pass.too_short);
  return {
    calls: total("calls"),
    total_ns,
    self_ns: total("self_ns"),
    too_short,
    flops: total("flops"),
    partly_counted: total("counted_ns") < 0.9 * total_ns,
    flop_rate: ratio(
      1e9 * sum(counted, (pass) => pass.flops),
      sum(counted, (pass) => pass.total_ns),
    ),
    bytes_moved: total("bytes_moved"),
    allocated_bytes: total("allocated_bytes"),
    peak_bytes: known("peak_bytes").length ? highest(known("peak_bytes")) : null,
    p95_ns: passes.length === 1 ? passes[0].latency?.p95_ns : null,
  };
}

function layerRows(layers, directions) {
  const rows = [];
  for (const layer of layers) {
    const parent = rows[layer.parent] ?? null;
    const passes = directions.filter((name) => layer[name]).map((title) => ({ ...layer[title], title }));
    const figures = together(passes);
    const isBelow = parent && layer.name.startsWith(`${parent.name}.`);
    const row = {
      ...layer,
      ...figures,
      type: "layer",
      label: isBelow ? layer.name.slice(parent.name.length + 1) : layer.name,
      group: `layer ${layer.kind}`,
      own_ns: figures.self_ns,
      depth: parent ? parent.depth + 1 : 0,
      children: [],
      callees: [],
      parent,
      passes,
    };
    rows.push(row);
  }
  return rows;
}

// An operation or a scope. Only its calls and times are known for each direction.
function calledRow(type, row, layers, directions) {
  const callers = row.callers
    .filter((call) => directions.includes(directionOf(call)))
    .map((call) => ({ ...call, layer: layers[call.layer] ?? null }));
  const isWhole = callers.length === row.callers.length;
  const passes = isWhole ? [{ ...row.pass, title: "all calls" }] : [];
  const figures = together(isWhole ? passes : callers);
  const { name, category } = row;
  const [kind, group] = [row.checkpoint ? "checkpoint" : (category ?? type), `${type} ${name}`];
  const called = {
    ...figures,
    type,
    name,
    label: name,
    kind,
    group,
    own_ns: figures.self_ns,
    passes,
    callers,
  };
  for (const call of callers.filter((call) => call.layer)) {
    call.layer.own_ns += call.self_ns;
    call.layer.callees.push({ ...call, row: called });
  }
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

function viewOf(rows, directions) {
  const all = layerRows(rows.layers, directions);
  const called = (type, list) =>
    list.map((row) => calledRow(type, row, all, directions)).filter((row) => row.callers.length);
  const operations = [...called("operation", rows.ops), ...called("scope", rows.scopes)];
  // A layer stays if it ran in this direction, is still open, or has one below it that stays.
  const kept = new Set();
  for (const row of all.toReversed()) {
    const stays = row.passes.length || row.callees.length || directions.length > 1 || kept.has(row);
    if (stays) kept.add(row).add(row.parent);
  }
  const layers = all.filter((row) => kept.has(row));
  layers.forEach((row) => row.parent?.children.push(row));
  const roots = layers.filter((row) => !row.parent);
  const outermost = rows.layers.filter((layer) => layer.parent == null);
  const rootTime = ({ forward, backward }) => (forward?.total_ns ?? 0) + (backward?.total_ns ?? 0);
  const whole_ns = Math.max(rows.totals.total_ns, sum(outermost, rootTime));
  return {
    phase: rows.phase,
    totals: rows.totals,
    directions,
    layers,
    roots,
    operations,
    whole_ns,
    groups: timeByGroup([...layers, ...operations]),
    share: (ns) => ratio(ns, whole_ns),
  };
}

const wholeView = viewOf(data.whole, DIRECTIONS);

// A kind has one colour all over the page, whatever the phase.
const colouredGroups = wholeView.groups.filter(({ ns }) => wholeView.share(ns) >= LEAST_COLOURED_SHARE);
const groupColours = new Map(PALETTE.map((colour, index) => [colouredGroups[index]?.group, colour]));
const colourOf = (row) => groupColours.get(row.group) ?? NEUTRAL;

// What a section shows where the chosen phase or direction is empty, or else how to record it.
const nothingIn = (view, advice) =>
  hint(view === wholeView ? advice : "Nothing of this kind ran in the chosen phase and pass.");
