// The table of layers.

const DEEPEST_INDENT = 12;
const WIDEST_SHAPE = 150;

function layerColumns(view, tree) {
  const name = (row) => (state.flat ? row.name : row.label);
  const cell = (row) => [
    el("span.twisty", { style: { "--indent": Math.min(tree.level(row) - 1, DEEPEST_INDENT) } }),
    nameCell(row, name(row)),
  ];
  const total = (row) => row.total_ns;
  const timeCell = (ns, row) =>
    row.forward || row.backward ? roughTime(ns, row) : faint("open", "No call has finished");
  const outputs = (row) => row.passes[0]?.outputs ?? [];
  const output = (row) => outputs(row).map(shape).join(", ") || null;
  const outputWidth = clamp(
    26 + 8 * highest(view.layers.map((row) => output(row)?.length)),
    76,
    WIDEST_SHAPE,
  );
  const hasBoth = view.layers.some((row) => row.passes.length > 1);
  const columns = [
    { ...textColumn("Layer", 260, name, cell), grows: 6 },
    column("Time", "All calls, with children included", total, timeCell),
    shareColumn(view, total, (row) => row.passes.map((pass) => [pass.total_ns, `var(--${pass.title})`])),
    hasBoth &&
      column("Backward", "The backward part of the time", (row) => row.backward?.total_ns, roughTime, 86),
    column(
      "Own",
      "Self time plus that of the operations and scopes in the body",
      (row) => row.own_ns,
      roughTime,
    ),
    COLUMNS.host,
    COLUMNS.calls,
    !hasBoth && COLUMNS.p95,
    textColumn("Output", outputWidth, output, (row) => output(row) && faint(output(row), output(row))),
    column("Params", "With children included", (row) => row.params, paramsCell, 72),
    COLUMNS.flops,
    COLUMNS.rate,
    COLUMNS.allocated,
    COLUMNS.peak,
  ];
  return usedColumns(columns, view.layers);
}

function checkbox(label, isChecked, choices) {
  const box = el("input", {
    type: "checkbox",
    autocomplete: "off",
    onchange: () => change(choices(box.checked)),
  });
  return el(
    "label",
    follow(box, () => (box.checked = isChecked())),
    label,
  );
}

// Folding drops whatever keeps twins apart: the choice of one of them, or a search.
function twinsSwitch(view) {
  const folding = () => ({
    twins: null,
    layer: state.layer == null ? null : (layerNamed(view, view.folded, state.layer)?.name ?? state.layer),
    search: searchOf(view).splitsTwins ? null : state.search,
  });
  const isFolded = () => shownTree(view) === view.folded;
  return checkbox("Fold twins", isFolded, (folds) => (folds ? folding() : { twins: "apart" }));
}

function layersSection(view) {
  if (!view.layers.length)
    return nothingIn(view, "No layer ran. Put `#[profile_layer]` on a model's `forward`.");
  const [tree, pane, status] = [new LayerTree(view), el("div.details"), el("p", { role: "status" })];
  const grid = new Grid({
    id: "layer-grid",
    label: "Layers",
    columns: layerColumns(view, tree),
    list: (comparison) => tree.list(comparison),
    sortKey: "sort",
    searchKey: "search",
    selection: {
      choice: () => state.layer ?? null,
      current: () => selectedLayer(view),
      choose: (row) => ({ ...selecting(view, row), search: state.search }),
      show: (row) => showDetails(pane, row, state.layer),
    },
    tree,
  });
  const isMatch = (row) => searchOf(view).matches.has(row);
  follow(status, () => {
    const all = counted(view.layers.length, "layer");
    const text = isSearch(state.search) ? `${exact(view.layers.filter(isMatch).length)} of ${all}` : all;
    if (status.textContent !== text) fill(status, text);
  });
  const foldAll = (open) => () => {
    let row = selectedLayer(view);
    while (!open && !state.flat && row?.parent) row = row.parent;
    if (row !== selectedLayer(view)) change(grid.selection.choose(row));
    shownTree(view).layers.forEach((row) => tree.setOpen(row, open));
    grid.refresh();
    grid.reveal();
  };
  const tools = [
    view.folded.layers.some(isFold) && twinsSwitch(view),
    checkbox(
      "Flat list",
      () => Boolean(state.flat),
      (isFlat) => ({ flat: isFlat ? "1" : null }),
    ),
    button("Unfold all", foldAll(true)),
    button("Fold all", foldAll(false)),
  ];
  const toolbar = el("div.toolbar", searchBox("Search layers", grid, isMatch), status, tools);
  return el("div.card", toolbar, grid.node, pane);
}
