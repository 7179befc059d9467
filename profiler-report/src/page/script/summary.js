// The title, the totals, and the time by kind.

const DEBUG_BUILD = "This is a debug build, so its times say little. Run with `--release`.";

const runTitle = () => joined([data.run.program, data.run.name]) || "Profile";

function runFacts() {
  const { run, merged, system } = data;
  const ended = new Date(run.ended_unix_ms ?? NaN);
  return joined([
    run.model,
    run.mode,
    run.batch_size != null && `batch of ${exact(run.batch_size)}`,
    run.rank != null && joined([`rank ${run.rank}`, run.world_size], " of "),
    merged && `${counted(merged.members.length, "run")} merged`,
    run.cpu,
    run.threads != null && counted(run.threads, "thread"),
    ...new Set(system.gpus.map((gpu) => gpu.name)),
    ended.getTime() >= 0 && `${ended.toISOString().slice(0, 16).replace("T", " ")} UTC`,
    run.in_progress && "unfinished",
  ]);
}

const tile = (title, figure, ...lines) =>
  el(
    "div.tile",
    el("dt", title),
    el("dd.figure", figure ?? "–"),
    lines.filter(Boolean).map((text) => el("dd", text)),
  );

function timeTile({ totals, whole_ns, phase }) {
  const split = totals.backward_ns > 0 && `${time(totals.backward_ns)} of it backward`;
  const wall = phase == null && data.run.wall_ns > 0 && `over ${time(data.run.wall_ns)} of wall time`;
  const title = totals.device_ns === whole_ns ? "Device time" : "Time";
  const figure = atLeast(time(whole_ns), totals.device?.partial);
  return tile(title, figure, `in ${counted(totals.calls, "call")}`, split || wall);
}

// A step where the program marks them, and else a call of the slowest model.
function latencyTile(view) {
  const { steps } = data;
  if (view.phase == null && steps?.latency) {
    const rate = steps.samples_per_second > 0 && `${number(steps.samples_per_second)} samples/s`;
    const tail = `p95 ${time(steps.latency.p95_ns)} in ${counted(steps.count, "step")}`;
    return tile("Median step", time(steps.latency.p50_ns), tail, rate);
  }
  const [model] = largestFirst(
    view.roots.filter((row) => row.forward?.latency),
    (row) => row.forward.total_ns,
  );
  if (!model) return null;
  const { latency, calls } = model.forward;
  const tail = `p95 ${time(latency.p95_ns)} in ${counted(calls, "call")}`;
  return tile("Median forward", markedTime(latency.p50_ns, model.forward), tail, `of ${model.name}`);
}

function flopsTile({ totals: { flops, flops_complete, backward_flops, flop_coverage }, backward_partial }) {
  if (flops == null && backward_flops == null) {
    return tile("FLOPs", null, prose("Not counted. Give a formula with `flops = expr`."));
  }
  const backward =
    backward_flops == null
      ? "in all forward passes"
      : `forward, ${atLeast(amount(backward_flops), backward_partial)} backward`;
  const coverage =
    !flops_complete && flop_coverage != null && `counted in ${percent(flop_coverage)} of the time`;
  return tile("FLOPs", atLeast(amount(flops), flops_complete === false), backward, coverage);
}

function paramsTile({ totals: { params, params_complete, param_bytes, loaded_params } }) {
  if (params == null) return tile("Parameters", null, "No layer that ran exposes its weights.");
  const size = param_bytes != null && `${bytes(param_bytes)} in layers that ran`;
  const loaded = loaded_params > params && `of ${amount(loaded_params)} loaded`;
  const figure = atLeast(amount(params), params_complete === false);
  return tile("Parameters", figure, size, loaded, "shared ones once, no buffers");
}

function heapTile({ totals, phase }) {
  if (totals.allocated_bytes == null) return tile("Heap", null, "Not measured.");
  const inCall = totals.peak_bytes != null && `${bytes(totals.peak_bytes)} peak within a call`;
  if (phase == null && data.memory.peak) {
    return tile(
      "Heap peak",
      bytes(data.memory.peak.bytes),
      `${bytes(totals.allocated_bytes)} allocated`,
      inCall,
    );
  }
  const freed =
    totals.net_bytes != null && `${bytes(totals.allocated_bytes - totals.net_bytes)} freed in calls`;
  return tile("Allocated", bytes(totals.allocated_bytes), freed, inCall);
}

function overheadTile() {
  const { overhead } = data.run;
  if (!overhead) return null;
  const cost = overhead.per_call_ns != null && `${time(overhead.per_call_ns)} a call`;
  const waits = overhead.wait_ns > 0 && `and ${time(overhead.wait_ns)} waiting for devices`;
  const share = percent(wholeView.share(overhead.total_ns));
  return tile("Profiler's cost", share, `about ${time(overhead.total_ns)} in the run`, cost, waits);
}

function timeByKind({ groups }) {
  const whole = sum(groups, (group) => group.ns);
  if (!whole) return null;
  const parts = groups
    .filter(({ group }) => groupColours.has(group))
    .map(({ group, name, ns }) => [name, groupColours.get(group), ns]);
  const rest = whole - sum(parts, ([, , ns]) => ns);
  if (parts.length < groups.length)
    parts.push([`${exact(groups.length - parts.length)} more`, NEUTRAL, rest]);
  return el(
    "div.kinds",
    { role: "group", "aria-label": "Self time by kind" },
    bar(...parts.map(([, colour, ns]) => [ns / whole, colour])),
    legend(parts.map(([name, colour, ns]) => [name, colour, percent(ns / whole)])),
  );
}

function summarySection(view) {
  const tiles = [timeTile, latencyTile, flopsTile, paramsTile, heapTile, overheadTile];
  return [
    el("h1", runTitle(), view.phase != null && el("span.tag", view.phase)),
    el("p.facts", runFacts()),
    data.run.debug_build && el("p.warning", prose(DEBUG_BUILD)),
    data.distrust && el("p.warning", data.distrust),
    view.launch_warning && el("p.warning", view.launch_warning),
    view.pace && el("p.facts", view.pace),
    data.generation && generationPanel(data.generation),
    el(
      "div.card.totals",
      el(
        "dl",
        tiles.map((tile) => tile(view)),
      ),
      timeByKind(view),
    ),
    view.marks.length > 0 && hint(view.marks.join(". ")),
    view.heap_caveat && hint(`Heap: ${view.heap_caveat}`),
  ];
}
