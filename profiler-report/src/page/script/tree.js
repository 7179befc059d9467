// Which layers show: twins folded or apart, those that a search finds, and what is unfolded.

// A row that stands for several twins, and a layer that is one of them.
const isFold = (row) => row?.twins?.length > 1;
const isTwin = (row) => isFold(row?.fold);

// A fold's name can differ between phases. The path of its first twin does not.
const firstTwins = new Map(
  [data.whole, ...data.phases].flatMap(({ folds, layers }) =>
    folds.filter((fold) => fold.together).map((fold) => [fold.together.name, layers[fold.layers[0]].name]),
  ),
);

// The row of a tree that stands for a layer or a fold, if it ran in this view.
function layerNamed(view, tree, name) {
  const layer = view.apart.byName.get(firstTwins.get(name) ?? name);
  return tree.byName.get(name) ?? (tree === view.folded ? layer?.fold : layer);
}

// The rows of both trees that the search finds, and whether it tells any twins apart.
function searchOf(view) {
  if (view.found && view.found.search === state.search) return view.found;
  const isMatch = matcher(state.search);
  const matches = new Set(view.layers.filter(isMatch));
  let splitsTwins = false;
  for (const fold of view.folded.layers) {
    const count = fold.twins.filter((twin) => matches.has(twin)).length;
    if (count || isMatch(fold)) [fold, ...(count ? [] : fold.twins)].forEach((row) => matches.add(row));
    splitsTwins ||= count > 0 && count < fold.twins.length;
  }
  return (view.found = { search: state.search, matches, splitsTwins });
}

const selectsTwin = (view) => isTwin(view.apart.byName.get(state.layer));

// A fold has the sums of all its twins, so it cannot show only some of them.
const shownTree = (view) =>
  state.twins === "apart" || selectsTwin(view) || searchOf(view).splitsTwins ? view.apart : view.folded;

// Until the reader chooses, it is the row with the most own time.
function selectedLayer(view) {
  const tree = shownTree(view);
  if (state.layer != null) return layerNamed(view, tree, state.layer);
  return (tree.slowest ??= largestFirst(tree.layers, (row) => row.own_ns ?? 0)[0]);
}

// The heaviest layers start unfolded, as far as their children fit in sight.
function openAtFirst({ roots }) {
  const [open, closed] = [[], [...roots]];
  let room = ROWS_IN_SIGHT - roots.length;
  while (closed.length && room > 0) {
    const row = closed.sort((a, b) => (a.total_ns ?? Infinity) - (b.total_ns ?? Infinity)).pop();
    if (row.children.length > room) continue;
    room -= row.children.length;
    open.push(row.name);
    closed.push(...row.children);
  }
  return open;
}

const openLayers = new Set([wholeView.folded, wholeView.apart].flatMap(openAtFirst));

// A search has folds of its own, and starts with every match in sight.
class LayerTree {
  constructor(view) {
    this.view = view;
  }

  // Catches up with the state. What it returns differs whenever the list of rows may.
  update() {
    const [tree, found] = [shownTree(this.view), searchOf(this.view)];
    if (tree === this.tree && found === this.found && state.flat === this.flat) return this.kept;
    Object.assign(this, { tree, found, flat: state.flat });
    this.matches = tree.layers.filter((row) => found.matches.has(row));
    this.kept = new Set(this.matches);
    const above = new Set();
    for (const row of this.kept) {
      if (!row.parent) continue;
      this.kept.add(row.parent);
      above.add(row.parent.name);
    }
    this.open = isSearch(state.search) ? above : openLayers;
    // What lies below a match can be unfolded too.
    const below = new Set(this.matches);
    for (const row of below) {
      if (!this.open.has(row.name)) row.children.forEach((child) => (below.add(child), this.kept.add(child)));
    }
    return this.kept;
  }

  list(comparison) {
    if (this.flat) return this.matches.toSorted(comparison);
    const lastFirst = (rows) =>
      rows
        .filter((row) => this.kept.has(row))
        .sort(comparison)
        .reverse();
    const [rows, pending] = [[], lastFirst(this.tree.roots)];
    while (pending.length) {
      const row = pending.pop();
      rows.push(row);
      if (this.isOpen(row)) lastFirst(row.children).forEach((child) => pending.push(child));
    }
    return rows;
  }

  level(row) {
    return this.flat ? 1 : row.depth + 1;
  }

  isOpen(row) {
    return this.flat || !row.children.length ? null : this.open.has(row.name);
  }

  setOpen(row, open) {
    if (open) this.open.add(row.name);
    else this.open.delete(row.name);
  }

  unfoldTo(row) {
    for (let above = row?.parent; above; above = above.parent) this.setOpen(above, true);
  }
}
