// The layer tree.

const DEEPEST_INDENT = 12;

const [slowestLayer] = largestFirst(wholeView.layers, (row) => row.own_ns ?? 0);

// A small model starts unfolded, and a large one down to its slowest layer.
function openAtFirst({ layers }) {
  if (layers.length <= ROWS_IN_SIGHT) return layers;
  const open = [];
  for (let row = slowestLayer; row; row = row.parent) open.push(row);
  return open;
}

const layerChoices = {
  search: "",
  flat: false,
  open: new Set(openAtFirst(wholeView).map((row) => row.name)),
  selected: slowestLayer,
};

// Set by the section as it is drawn: unfolds the tree to a path and goes there, if the view has it.
let goToLayer = () => false;

function showLayer(path) {
  if (goToLayer(path)) return;
  showWholeRun();
  goToLayer(path);
}

const layerPaths = new Set(wholeView.layers.map((row) => row.name));
const layerLink = (path, label = path) =>
  layerPaths.has(path)
    ? el("button.link", { title: path, onclick: () => showLayer(path) }, label)
    : el("code", label);

// Which layers show. A search has folds of its own, and starts with every match in sight.
class LayerTree {
  constructor(view, status) {
    Object.assign(this, { view, status });
  }

  search() {
    this.searched = layerChoices.search;
    this.matches = this.view.layers.filter(matcher(layerChoices));
    this.kept = new Set(this.matches);
    const above = new Set();
    for (const row of this.kept) {
      if (!row.parent) continue;
      this.kept.add(row.parent);
      above.add(row.parent.name);
    }
    this.open = this.searched.trim() ? above : layerChoices.open;
    // What lies below a match can be unfolded too.
    const below = new Set(this.matches);
    for (const row of below) {
      if (!this.open.has(row.name)) row.children.forEach((child) => (below.add(child), this.kept.add(child)));
    }
    const all = counted(this.view.layers.length, "layer");
    fill(this.status, this.searched.trim() ? `${exact(this.matches.length)} of ${all}` : all);
  }

  list(comparison) {
    if (this.searched !== layerChoices.search) this.search();
    if (layerChoices.flat) return this.matches.toSorted(comparison);
    const lastFirst = (rows) =>
      rows
        .filter((row) => this.kept.has(row))
        .sort(comparison)
        .reverse();
    const [rows, pending] = [[], lastFirst(this.view.roots)];
    while (pending.length) {
      const row = pending.pop();
      rows.push(row);
      if (this.isOpen(row)) lastFirst(row.children).forEach((child) => pending.push(child));
    }
    return rows;
  }

  level(row) {
    return layerChoices.flat ? 1 : row.depth + 1;
  }

  isOpen(row) {
    return layerChoices.flat || !row.children.length ? null : this.open.has(row.name);
  }

  setOpen(row, open) {
    if (open) this.open.add(row.name);
    else this.open.delete(row.name);
  }

  unfoldTo(row) {
    for (let above = row?.parent; above; above = above.parent) this.setOpen(above, true);
  }
}

function layerColumns(view, tree) {
  const name = (row) => (layerChoices.flat ? row.name : row.label);
  const cell = (row) => [
    el("span.twisty", { style: { "--indent": Math.min(tree.level(row) - 1, DEEPEST_INDENT) } }),
    nameCell(row, name(row)),
  ];
  const total = (row) => row.total_ns;
  const timeCell = (ns, row) =>
    row.forward || row.backward ? roughTime(ns, row) : faint("open", "No call has finished");
  const outputs = (row) => row.passes[0]?.outputs ?? [];
  const output = (row) => outputs(row).map(shape).join(", ") || null;
  const hasBoth = view.layers.some((row) => row.passes.length > 1);
  const columns = [
    { ...textColumn("Layer", 300, name, cell), grows: 4 },
    column("Time", "All calls, with children included", total, timeCell),
    shareColumn(view, total, (row) => row.passes.map((pass) => [pass.total_ns, `var(--${pass.title})`])),
    hasBoth && column("Backward", "The backward part of the time", (row) => row.backward?.total_ns, time, 92),
    column(
      "Own",
      "Self time plus that of the operations and scopes in the body",
      (row) => row.own_ns,
      roughTime,
    ),
    COLUMNS.calls,
    !hasBoth && COLUMNS.p95,
    textColumn("Output", 112, output, (row) => output(row) && faint(output(row), output(row))),
    column("Params", "With children included", (row) => row.params, paramsCell, 76),
    COLUMNS.flops,
    COLUMNS.rate,
    COLUMNS.allocated,
    COLUMNS.peak,
  ];
  return usedColumns(columns, view.layers);
}

function layersSection(view) {
  goToLayer = () => false;
  if (!view.layers.length)
    return nothingIn(view, "No layer ran. Put `#[profile_layer]` on a model's `forward`.");
  const status = el("p", { role: "status" });
  const tree = new LayerTree(view, status);
  const pane = detailsPane(view.layers, layerChoices);
  const grid = new Grid({
    id: "layer-grid",
    label: "Layers",
    columns: layerColumns(view, tree),
    list: (comparison) => tree.list(comparison),
    choices: layerChoices,
    onselect: pane.show,
    tree,
  });
  const search = searchBox("Search layers", layerChoices, () => grid);
  goToLayer = (path) => {
    const row = view.layers.find((row) => row.name === path);
    if (!row) return false;
    search.value = layerChoices.search = "";
    tree.search();
    tree.unfoldTo(row);
    grid.refresh();
    grid.goTo(row);
    return true;
  };
  const foldAll = (open) => () => (view.layers.forEach((row) => tree.setOpen(row, open)), grid.refresh());
  const flatten = ({ target }) => ((layerChoices.flat = target.checked), grid.refresh());
  const flat = el("input", { type: "checkbox", checked: layerChoices.flat ? "" : null, onchange: flatten });
  const tools = [
    el("label", flat, "Flat list"),
    button("Unfold all", foldAll(true)),
    button("Fold all", foldAll(false)),
  ];
  return el("div.card", el("div.toolbar", search, status, tools), grid.node, pane.node);
}
