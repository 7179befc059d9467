// The heap as a whole: who held its peak, and the sizes of its blocks.

function heapPeakCard() {
  const { peak, growth } = data.memory;
  if (!peak?.holders.length) return null;
  const owner = (layer) => (layer == null ? faint("outside every layer") : layerLink(layer));
  const holder = ({ layer, backward, by_other_threads, bytes: held }) => [
    [by_other_threads ? faint("other threads") : owner(layer), backward && faint(" backward")],
    bar([ratio(held, peak.bytes), layer == null ? NEUTRAL : `var(--${DIRECTIONS[+backward]})`]),
    bytes(held),
  ];
  const grower = ({ layer, bytes_per_step, since_step }) => [
    owner(layer),
    exact(since_step),
    bytes(bytes_per_step),
  ];
  const caption = joined(
    [
      `${bytes(peak.bytes)} at ${time(peak.at_ns)}`,
      peak.step != null && `in step ${peak.step}`,
      peak.layer && `under ${peak.layer}`,
    ],
    ", ",
  );
  const rest = data.held.parts.slice(LONGEST_LIST);
  return card(
    "What held the heap's peak",
    caption,
    smallTable(["Allocated by", "", "live"], data.held.parts.slice(0, LONGEST_LIST).map(holder)),
    andMore(rest.length, `more, with ${bytes(sum(rest, (part) => part.bytes))}`),
    data.held.caveat && hint(data.held.caveat),
    smallTable(["Keeps growing", "since step", "a step"], growth.slice(0, LONGEST_LIST).map(grower)),
    andMore(growth.length - LONGEST_LIST),
  );
}

function allocationsCard() {
  const { sizes, allocations, live_blocks } = data.memory;
  const classes = sizes.map(({ from_bytes, count }) => ({
    from: from_bytes,
    power: Math.log2(from_bytes || 0.5),
    count,
  }));
  if (!classes.length) return null;
  const powers = classes.map(({ power }) => power);
  const outline = (plot, { power, count }) =>
    barOutline(plot.x(power), plot.x(power + 1), plot.bottom, Math.min(plot.y(count), plot.bottom - 1));
  const axis = linearScale(lowest(powers), highest(powers) + 1, { whole: true });
  const picture = chart({
    label: "Allocations by size",
    height: 170,
    x: { ...axis, ticks: axis.ticks.filter((power) => power > 0), format: (power) => bytes(2 ** power) },
    y: { ...fromZero(classes.map(({ count }) => count)), format: amount },
    marks: (plot) =>
      svg("path", { d: classes.map((one) => outline(plot, one)).join(""), style: { fill: PALETTE[0] } }),
    points: classes.map(({ from, power, count }) => ({
      x: power + 0.5,
      title: `From ${bytes(from)}`,
      rows: () => [["Allocations", exact(count)]],
    })),
  });
  const { fragmentation } = data.system;
  const caption = joined([
    allocations != null && counted(allocations, "block"),
    live_blocks != null && `${exact(live_blocks)} still live`,
    fragmentation && `the allocator holds ${bytes(fragmentation.unused_bytes)} unused`,
  ]);
  return card("Allocations by size", caption, picture);
}
