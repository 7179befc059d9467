// The table of operations and scopes.

const NO_OPERATIONS =
  "No operation or scope ran. `#[profile_layer]` records the tensor operations in a body with the " +
  "`candle`, `burn` or `ndarray` feature; `#[profile_op]` and `profiler::scope` record your own.";

const selectedCall = (view) => view.operations.find((row) => row.name === state[row.type]);

function operationColumns(view) {
  const self = (row) => row.self_ns;
  const name = (row) => [swatch(colourOf(row)), nameText(row.name)];
  const kind = (row) => el(row.moves_data ? "span.tag.moves" : "span.faint", row.kind);
  const roofline = (row) => row.passes[0]?.roofline_share;
  const moved = (count, row) => (count === 0 ? faint("0") : atLeast(bytes(count), row.flops_partial));
  const columns = [
    { ...textColumn("Name", 180, (row) => row.name, name), grows: 2 },
    textColumn("Kind", 120, (row) => row.kind, kind),
    COLUMNS.self,
    shareColumn(view, self, (row) => [[row.self_ns, colourOf(row)]]),
    column("Time", "All calls, with children included", (row) => row.total_ns, roughTime),
    COLUMNS.host,
    COLUMNS.calls,
    COLUMNS.p95,
    COLUMNS.flops,
    COLUMNS.rate,
    column("Moved", "The least that the work reads and writes", (row) => row.bytes_moved, moved, 86),
    column(
      "Roofline",
      "The least time that the machine allows, against the time taken",
      roofline,
      (share, row) => atLeast(percent(share), row.flops_partial),
      84,
    ),
    COLUMNS.allocated,
  ];
  return usedColumns(columns, view.operations);
}

function operationsSection(view) {
  const { operations } = view;
  if (!operations.length) return nothingIn(view, NO_OPERATIONS);
  const pane = el("div.details");
  const grid = new Grid({
    id: "operation-grid",
    label: "Operations",
    columns: operationColumns(view),
    list: (comparison) => operations.filter(matcher(state.callSearch)).sort(comparison),
    sortKey: "callSort",
    firstSort: "-Self",
    searchKey: "callSearch",
    selection: {
      choice: () => state.operation ?? state.scope ?? null,
      current: () => selectedCall(view),
      choose: (row) => selecting(view, row),
      show: (row) => showDetails(pane, row, state.operation ?? state.scope),
    },
  });
  const search = searchBox("Search operations", grid, () => true);
  const moving = sum(operations, (row) => (row.moves_data && !row.launch_time ? row.self_ns : 0));
  const caption = joined([
    counted(operations.length, "row"),
    moving > 0 && `copies, casts and transfers take ${time(moving)} (${percent(view.share(moving))})`,
  ]);
  return el("div.card", el("div.toolbar", search, el("p", caption)), grid.node, pane);
}
