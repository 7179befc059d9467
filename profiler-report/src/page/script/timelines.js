// Memory, CPU and GPUs over the run.

const NOT_MERGED = "Samples of the machines are not merged: each run's page has its own.";

// Why a timeline is missing. Only a run that was too short is told to run for longer.
function whyUnsampled() {
  const { sampling, usage, timeline } = data.system;
  if (!sampling) return "The machine was not sampled. `PROFILER_SAMPLE_INTERVAL` sets how often it is.";
  if (timeline.length || usage.samples > 0 || data.run.wall_ns > 2 * sampling.interval_ns)
    return "The samples of the machine lack this figure. The notes below say what was not measured.";
  return (
    `The machine is sampled every ${time(sampling.interval_ns)} while recording. Run for longer, or set a ` +
    "shorter `PROFILER_SAMPLE_INTERVAL`."
  );
}

const gapText = ({ figure, reason }) => `Not measured: ${figure} (${reason}).`;
const unmeasured = (gaps) => gaps.map(gapText).join(" ");

const middleOf = (moment) => (moment.start_ns + moment.end_ns) / 2;

// A series has a name, a colour, and `[time, value]` pairs.
const sampled = (name, colour, value, options) => ({
  name,
  colour,
  pairs: data.system.timeline.map((moment) => [middleOf(moment), value(moment)]),
  ...options,
});

function phaseBands(plot) {
  const bands = [];
  for (const { phase, start_ns, end_ns } of data.system.timeline) {
    if (bands.at(-1)?.phase === phase) bands.at(-1).end_ns = end_ns;
    else bands.push({ phase, start_ns, end_ns });
  }
  const band = ({ phase, start_ns, end_ns }, index) => {
    const [x, width] = [plot.x(start_ns), Math.max(0, plot.x(end_ns) - plot.x(start_ns))];
    return [
      svg(index % 2 ? "rect.band" : "rect.band.even", { x, width, y: 0, height: plot.bottom }),
      width > 7 * phase.length + 8 && svg("text", { x: x + 4, y: 12 }, phase),
    ];
  };
  return bands.filter(({ phase }) => phase != null).map(band);
}

const hasValues = ({ pairs }) => pairs.some(([, value]) => value != null);

// Null where no series has a value. The axis reaches `limit` at least.
function timeline(label, format, allSeries, limit) {
  const series = allSeries.filter(hasValues);
  if (!series.length) return null;
  const pairs = series.flatMap(({ name, colour, pairs }) =>
    pairs.map(([at, value]) => ({ name, colour, at, value })),
  );
  const times = [
    ...pairs.map(({ at }) => at),
    ...data.system.timeline.flatMap((m) => [m.start_ns, m.end_ns]),
  ];
  const phases = new Map(data.system.timeline.map((moment) => [middleOf(moment), moment.phase]));
  const point = ([at, readings]) => ({
    x: at,
    title: joined([`At ${time(at)}`, phases.get(at)]),
    rows: () => readings.map(({ name, colour, value }) => [[swatch(colour), name], format(value)]),
  });
  const picture = chart({
    label,
    height: 170,
    x: { ...linearScale(lowest(times), highest(times)), format: time },
    y: { ...fromZero([...pairs.map(({ value }) => value), limit]), format },
    marks: (plot) => [phaseBands(plot), series.map((one) => line(plot, one.pairs, one.colour, one))],
    points: [...Map.groupBy(pairs, ({ at }) => at)].map(point).sort((a, b) => a.x - b.x),
  });
  return [picture, legend(series.map(({ name, colour }) => [name, colour]))];
}

const levelText = ({ average, peak }, format) =>
  joined(
    [average != null && `${format(average)} on average`, peak != null && `${format(peak)} at the peak`],
    ", ",
  );

function memoryCard() {
  const { memory, steps, system } = data;
  const heap = sampled("live heap", PALETTE[0], (moment) => moment.heap_bytes.peak, { area: true });
  if (!hasValues(heap)) {
    heap.pairs = steps?.history.map((step) => [step.start_ns + step.total_ns, step.live_heap_bytes]) ?? [];
  }
  const supplied = [...Map.groupBy(memory.snapshots, ({ name }) => name)].map(([name, levels], index) => ({
    name: `${name} (supplied)`,
    colour: PALETTE[(3 + index) % PALETTE.length],
    pairs: levels.map((level) => [level.at_ns, level.bytes]),
  }));
  const series = [heap, sampled("resident", PALETTE[1], (moment) => moment.rss_bytes.peak), ...supplied];
  if (memory.peak && series.some(hasValues)) {
    series.push({ name: "heap peak", colour: PALETTE[2], pairs: [[memory.peak.at_ns, memory.peak.bytes]] });
  }
  const resident = levelText(system.usage.process.rss_bytes, bytes);
  const limit = system.memory_limit_bytes != null && `the limit is ${bytes(system.memory_limit_bytes)}`;
  const caption = joined([resident && `Resident: ${resident}`, limit]);
  return card("Memory", caption, timeline("Memory", bytes, series) ?? hint(whyUnsampled()));
}

function cpuCard() {
  const { threads } = data.run;
  const busy = sampled("cores kept busy", PALETTE[4], (moment) => moment.cpu_cores.average, { area: true });
  const available = sampled("available", "var(--faint)", () => threads, { dashed: true });
  const picture = hasValues(busy) ? timeline("CPU", number, [busy, available]) : hint(whyUnsampled());
  const cores = levelText(data.system.usage.process.cpu_cores, number);
  return card("CPU", cores && `Cores busy: ${cores}`, picture);
}

function gpuCards() {
  const { gpus } = data.system;
  if (!gpus.length) {
    const advice =
      "No GPU was sampled. NVIDIA GPUs appear where the driver's NVML library loads; " +
      "`PROFILER_NVML_PATH` says where it is.";
    return card("GPU", null, hint(data.system.sampling ? advice : whyUnsampled()));
  }
  const figure = (title, field, format, limit) => {
    const series = gpus.map((gpu, position) => {
      const [name, colour] = [
        joined([`GPU ${gpu.index}`, gpu.name], ": "),
        PALETTE[position % PALETTE.length],
      ];
      return sampled(name, colour, (moment) => moment.gpus[position]?.[field].average, {
        area: gpus.length === 1,
      });
    });
    const caption = gpus.length === 1 && levelText(gpus[0].usage[field], format);
    const why = () => hint(unmeasured(gpus.flatMap((gpu) => gpu.unmeasured)) || whyUnsampled());
    return card(title, caption, timeline(title, format, series, limit) ?? why());
  };
  return [
    figure("GPU utilisation", "utilization", percent, 1),
    figure("GPU memory", "memory_bytes", bytes),
    figure("GPU power", "power_watts", watts),
  ];
}

// Cards with a picture go first, so that those with only advice share a row.
function timelinesSection() {
  const machine = data.merged
    ? card("The machines", null, hint(NOT_MERGED))
    : [memoryCard(), cpuCard(), gpuCards()];
  const cards = [stepsCard(), machine, heapPeakCard(), allocationsCard()].flat(2).filter(Boolean);
  return el(
    "div.cards",
    largestFirst(cards, (node) => !node.querySelector(".hint")),
  );
}
