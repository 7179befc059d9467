// Links to the rows of the tables.

// The choices that select a row, and drop a search that would hide it.
function selecting(view, row) {
  if (row.type !== "layer") {
    const callSearch = matcher(state.callSearch)(row) ? state.callSearch : null;
    return { operation: null, scope: null, [row.type]: row.name, callSearch };
  }
  const twins = isTwin(row) || selectsTwin(view) ? "apart" : state.twins;
  return { layer: row.name, twins, search: searchOf(view).matches.has(row) ? state.search : null };
}

// Goes to a row of the chosen phase and pass.
const showRow = (row) => go(row.type === "layer" ? "layers" : "operations", selecting(chosenView(), row));

const rowLink = (row, label = row.name) =>
  el("button.link", { title: row.name, onclick: () => showRow(row) }, label);

// A link from a figure of the whole run, which only the whole run bears out. It leads to the fold where
// `paths` has all of the layer's twins.
function layerLink(path, { label, paths = [], beforeLeaving } = {}) {
  const layer = wholeView.apart.byName.get(path);
  if (!layer) return el("code", label ?? path);
  const concerned = new Set([path, ...paths]);
  const row = layer.fold.twins.every((twin) => concerned.has(twin.name)) ? layer.fold : layer;
  const twins = isTwin(row) ? "apart" : null;
  const onclick = () => {
    beforeLeaving?.();
    go("layers", { phase: null, pass: null, search: null, layer: row.name, twins });
  };
  return el("button.link", { title: row.name, onclick }, label ?? row.name);
}
