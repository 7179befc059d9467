// The frames of the flame graph, and which of them are wide enough to see.

const NARROWEST_FRAME = 3;

// A layer has a frame for each direction. One with a single pass holds the callees of both, as a
// training step holds its children's backward passes. Operations and scopes show their self time, since
// what they enclose has frames of its own. Native functions divide the self time of their row.
// The outermost frame comes first, and each before its children.
function flameFrames(view, tree) {
  const top = { label: view.phase ?? "all", ns: 0, depth: 0, children: [] };
  const [frames, framesOf] = [[top], new Map()];
  const addTo = (parent, fields) => {
    const frame = { ...fields, parent, depth: parent.depth + 1, children: [] };
    frames.push(frame);
    parent.children.push(frame);
    return frame;
  };
  const add = (row, caller, direction, { calls, ns, functions = [] }) => {
    const around = framesOf.get(caller);
    const parent = around ? (around[direction] ?? Object.values(around)[0]) : top;
    const layer = row.type === "layer" ? row : caller;
    const frame = addTo(parent, { row, layer, label: row.label, direction, calls, ns });
    for (const [label, cpu_ns, ns] of functions) {
      addTo(frame, { row, layer, label, direction, cpu_ns, ns, isNative: true });
    }
    return frame;
  };
  for (const row of tree.layers) {
    const passes = row.passes.length ? row.passes : [{ title: view.directions[0], total_ns: 0 }];
    const frameOf = ({ title, calls, total_ns, functions }) => [
      title,
      add(row, row.parent, title, { calls, ns: total_ns, functions }),
    ];
    framesOf.set(row, Object.fromEntries(passes.map(frameOf)));
  }
  const addCall = (row, caller, call) => add(row, caller, directionOf(call), { ...call, ns: call.self_ns });
  for (const layer of tree.layers) layer.callees.forEach((call) => addCall(call.row, layer, call));
  for (const row of view.operations) row.callers.forEach((call) => call.layer || addCall(row, null, call));
  // Callees on several threads can take longer than their caller.
  for (const frame of frames.toReversed()) {
    frame.children = frame.children.filter((child) => child.span > 0);
    frame.span = Math.max(
      frame.ns,
      sum(frame.children, (child) => child.span),
    );
  }
  top.start = 0;
  for (const frame of frames) {
    frame.children.reduce((start, child) => (child.start = start) + child.span, frame.start);
  }
  return frames.filter((frame) => frame === top || frame.span > 0);
}

// The frames within a stretch of the axis. Narrow neighbours become one frame, which zooms in on them.
function framesInSight(top, { start, span }, width) {
  const [pixel, found] = [span / width, [top]];
  const overlap = (frame) => Math.min(frame.start + frame.span, start + span) - Math.max(frame.start, start);
  for (const parent of found) {
    let crowd = null;
    for (const child of parent.children.filter((child) => overlap(child) > span * 1e-9)) {
      if (overlap(child) >= NARROWEST_FRAME * pixel) {
        found.push(child);
        crowd = null;
      } else if (crowd && crowd.span < span / 8) {
        const colour = crowd.row ? colourOf(crowd.row) : crowd.colour;
        const [count, span] = [crowd.members.push(child), crowd.span + child.span];
        Object.assign(crowd, {
          span,
          label: `${exact(count)} narrow frames`,
          ns: span,
          row: null,
          calls: null,
          isNative: false,
        });
        crowd.colour = colour === colourOf(child.row) ? colour : NEUTRAL;
      } else {
        crowd = { ...child, members: [child], children: [] };
        found.push(crowd);
      }
    }
  }
  return found.filter((frame) => overlap(frame) >= pixel / 2);
}

// A zoom as the address holds it. It names no position, so it outlasts a change of phase or pass.
const zoomChoices = ({ row, layer, label, direction, isNative }) => ({
  zoom: layer?.name ?? null,
  zoomCall: row && row !== layer ? row.name : null,
  zoomFunction: isNative ? label : null,
  zoomPass: direction === "backward" ? direction : null,
});

// The frame that the address names, in the other direction if need be, or else the nearest around it.
function zoomedFrame(view, tree, frames) {
  const among = (candidates, isWanted) => {
    const found = candidates.filter(isWanted);
    return found.find(({ direction }) => direction === (state.zoomPass ?? "forward")) ?? found[0];
  };
  let layer = layerNamed(view, tree, state.zoom) ?? wholeView.apart.byName.get(state.zoom);
  // No one twin stands for a fold.
  if (layer?.name !== state.zoom) while (isTwin(layer)) layer = layer.parent;
  let frame;
  for (; layer && !frame; layer = layer.parent) {
    const row = layerNamed(view, tree, layer.name);
    frame = among(frames, (one) => row && one.row === row && !one.isNative);
  }
  frame ??= frames[0];
  const inside = (label, isNative) =>
    among(frame.children, (one) => one.label === label && (isNative ? one.isNative : one.row !== one.layer));
  frame = inside(state.zoomCall, false) ?? frame;
  return inside(state.zoomFunction, true) ?? frame;
}
