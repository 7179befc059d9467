// How the runs of a merged profile differ.

function memberTable({ members, straggler }) {
  const slowest = highest(members.map((member) => member.pass_ns));
  const row = ({ name, rank, pass_ns }, position) => [
    rank == null ? name : `rank ${rank}`,
    bar([ratio(pass_ns, slowest), position === straggler?.member ? "var(--high)" : "var(--forward)"]),
    time(pass_ns),
  ];
  return smallTable(["Run", "", "a pass"], members.map(row));
}

function ranksSection() {
  const { members, spreads, straggler } = data.merged;
  const runName = (position) => {
    const { rank, name } = members[position] ?? {};
    return rank == null ? name : `rank ${rank}`;
  };
  const rows = spreads.map((spread) => ({
    ...spread,
    name: spread.path + (spread.backward ? " (backward)" : ""),
  }));
  const timeColumn = (title, field) =>
    column(title, "Own time of a call, over the runs", (row) => row[field], time, 92);
  const grid = new Grid({
    id: "spread-grid",
    label: "Layers across runs",
    columns: [
      {
        ...textColumn(
          "Layer",
          300,
          (row) => row.name,
          (row) => nameText(row.name),
        ),
        grows: 2,
      },
      timeColumn("Mean", "mean_ns"),
      timeColumn("Std dev", "std_dev_ns"),
      timeColumn("Min", "min_ns"),
      timeColumn("Max", "max_ns"),
      textColumn("Slowest in", 220, (row) => runName(row.slowest)),
    ],
    list: (comparison) => rows.toSorted(comparison),
    sortKey: "spreadSort",
    firstSort: "-Std dev",
    selection: selectionByName("spread", rows),
  });
  const verdict = straggler
    ? `${runName(straggler.member)} takes ${number(straggler.ratio)}× the others' median`
    : "No run stands out";
  return [card("Time in layers", verdict, memberTable(data.merged)), card("By layer", null, grid.node)];
}
