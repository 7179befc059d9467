// The table of operations and scopes.

const NO_OPERATIONS =
  "No operation or scope ran. `#[profile_layer]` records the tensor operations in a body with the " +
  "`candle`, `burn` or `ndarray` feature; `#[profile_op]` and `profiler::scope` record your own.";

const operationChoices = { search: "", sort: { title: "Self", order: "descending" } };

// Set by the section as it is drawn.
let goToOperation = null;

function operationColumns(view) {
  const self = (row) => row.self_ns;
  const name = (row) => [swatch(colourOf(row)), el("span.name", { title: row.name }, row.name)];
  const kind = (row) => el(row.moves_data ? "span.tag.moves" : "span.faint", row.kind);
  const roofline = (row) => row.passes[0]?.roofline_share;
  const columns = [
    { ...textColumn("Name", 180, (row) => row.name, name), grows: 2 },
    textColumn("Kind", 116, (row) => row.kind, kind),
    COLUMNS.self,
    shareColumn(view, self, (row) => [[row.self_ns, colourOf(row)]]),
    column("Time", "All calls, with children included", (row) => row.total_ns, roughTime),
    COLUMNS.calls,
    COLUMNS.p95,
    COLUMNS.flops,
    COLUMNS.rate,
    column("Moved", "The least that the work reads and writes", (row) => row.bytes_moved, faintIfZero(bytes)),
    column(
      "Roofline",
      "The least time that the machine allows, against the time taken",
      roofline,
      percent,
      84,
    ),
    COLUMNS.allocated,
  ];
  return usedColumns(columns, view.operations);
}

function operationsSection(view) {
  const { operations } = view;
  if (!operations.length) return nothingIn(view, NO_OPERATIONS);
  const pane = detailsPane(operations, operationChoices);
  const grid = new Grid({
    id: "operation-grid",
    label: "Operations",
    columns: operationColumns(view),
    list: (comparison) => operations.filter(matcher(operationChoices)).sort(comparison),
    choices: operationChoices,
    onselect: pane.show,
  });
  const search = searchBox("Search operations", operationChoices, () => grid);
  goToOperation = (row) => {
    search.value = operationChoices.search = "";
    grid.refresh();
    grid.goTo(row);
  };
  const moving = sum(operations, (row) => (row.moves_data ? row.self_ns : 0));
  const caption = joined([
    counted(operations.length, "row"),
    moving > 0 && `copies, casts and transfers take ${time(moving)} (${percent(view.share(moving))})`,
  ]);
  return el("div.card", el("div.toolbar", search, el("p", caption)), grid.node, pane.node);
}

const showRow = (row) => (row.type === "layer" ? showLayer(row.name) : goToOperation(row));
