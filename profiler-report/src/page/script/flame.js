// The flame graph, with the outermost calls on top. Only frames wide enough to see are drawn.

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 3;
const NARROWEST_LABEL = 26;

// A layer has a frame for each direction. One with a single pass holds the callees of both, as a
// training step holds its children's backward passes. Operations and scopes show their self time, since
// what they enclose has frames of its own. Native functions divide the self time of their row.
function flameFrames(view) {
  const top = { label: view.phase ?? "all", ns: 0, depth: 0, children: [] };
  const [frames, framesOf] = [[top], new Map()];
  const add = (row, caller, direction, { calls, ns, functions = [] }) => {
    const around = framesOf.get(caller);
    const parent = around ? (around[direction] ?? Object.values(around)[0]) : top;
    const frame = {
      row,
      label: row.label,
      direction,
      calls,
      ns,
      parent,
      depth: parent.depth + 1,
      children: [],
    };
    frames.push(frame);
    parent.children.push(frame);
    for (const [label, cpu_ns, ns] of functions) {
      const native = { ...frame, label, cpu_ns, ns, calls: null, parent: frame, depth: frame.depth + 1 };
      frames.push(Object.assign(native, { isNative: true, children: [] }));
      frame.children.push(native);
    }
    return frame;
  };
  for (const row of view.layers) {
    const passes = row.passes.length ? row.passes : [{ title: view.directions[0], total_ns: 0 }];
    const frameOf = ({ title, calls, total_ns, functions }) => [
      title,
      add(row, row.parent, title, { calls, ns: total_ns, functions }),
    ];
    framesOf.set(row, Object.fromEntries(passes.map(frameOf)));
  }
  for (const row of view.operations) {
    row.callers.forEach((call) => add(row, call.layer, directionOf(call), { ...call, ns: call.self_ns }));
  }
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
  return top;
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
        const [count, span] = [crowd.count + 1, crowd.span + child.span];
        Object.assign(crowd, {
          count,
          span,
          label: `${exact(count)} narrow frames`,
          ns: span,
          row: null,
          calls: null,
          isNative: false,
        });
        crowd.colour = colour === colourOf(child.row) ? colour : NEUTRAL;
      } else {
        crowd = { ...child, count: 1, children: [] };
        found.push(crowd);
      }
    }
  }
  return found.filter((frame) => overlap(frame) >= pixel / 2);
}

function frameNode(frame, zoom, width) {
  const edge = (at) => clamp((at - zoom.start) / zoom.span, 0, 1);
  const [left, right] = [edge(frame.start), edge(frame.start + frame.span)];
  const { row, direction } = frame;
  // A frame that mostly encloses others is pale, in the colour of its direction.
  const enclosed = sum(frame.children, (child) => (child.isNative ? 0 : child.span));
  const isWork = frame.parent && enclosed < frame.span / 2;
  const style = {
    left: percentOf(left),
    width: percentOf(right - left),
    top: `${frame.depth * FRAME_HEIGHT}px`,
    "--colour": frame.colour ?? (isWork ? colourOf(row) : row ? `var(--${direction})` : NEUTRAL),
  };
  const isFirstBackward = direction === "backward" && row && frame.parent.direction !== direction;
  const label = frame.label + (isFirstBackward ? " (backward)" : "");
  const selector = joined(
    ["button", frame.isNative ? "native" : isWork && "work", (right - left) * width < NARROWEST_LABEL && "narrow"],
    ".",
  );
  return el(selector, { tabindex: -1, style }, el("span", label), el("small", time(frame.ns || frame.span)));
}

function flameSection(view) {
  const top = flameFrames(view);
  if (!top.span)
    return nothingIn(view, "No call has finished. Put `#[profile_layer]` on a model's `forward`.");
  let [zoom, nodes, frames] = [top, [], []];
  const frameAt = (target) => frames[nodes.indexOf(target.closest("button"))];
  const focus = (frame) => nodes[frames.indexOf(frame)]?.focus();
  const reset = button("Reset zoom", () => zoomTo(top));
  const draw = () => {
    const [width, focused] = [graph.clientWidth || innerWidth, frameAt(document.activeElement)];
    frames = framesInSight(top, zoom, width);
    nodes = frames.map((frame) => frameNode(frame, zoom, width));
    nodes[0].tabIndex = 0;
    fill(graph, nodes).style.height = `${(highest(frames.map((frame) => frame.depth)) + 1) * FRAME_HEIGHT}px`;
    reset.disabled = zoom === top;
    focus(focused);
  };
  const zoomTo = (frame) => {
    zoom = frame;
    draw();
    focus(frame.count ? frame.parent : frame);
  };
  const describe = (frame, x, y) => {
    if (!frame) return tooltip.hide();
    const { row, direction, calls } = frame;
    const ns = frame.ns || frame.span;
    if (frame.isNative)
      return tooltip.show(x, y, frame.label, [
        ["In", row.name],
        ["CPU time", time(frame.cpu_ns)],
        ["Part of self time", time(ns)],
        ["Share", percent(view.share(ns))],
      ]);
    tooltip.show(x, y, row?.name ?? frame.label, [
      ["Kind", row?.kind],
      ["Pass", row ? direction : null],
      [row?.callers ? "Self time" : "Time", time(ns)],
      ["Share", percent(view.share(ns))],
      ["Calls", exact(calls)],
    ]);
  };
  const onkeydown = (event) => {
    const frame = frameAt(event.target);
    const level = frames.filter(({ depth }) => depth === frame.depth);
    keys({
      ArrowUp: () => focus(frame.parent),
      ArrowDown: () =>
        focus(
          largestFirst(
            frames.filter(({ parent }) => parent === frame),
            ({ span }) => span,
          )[0],
        ),
      ArrowLeft: () => focus(level[level.indexOf(frame) - 1]),
      ArrowRight: () => focus(level[level.indexOf(frame) + 1]),
      Escape: () => zoomTo(top),
    })(event);
  };
  const graph = el("div.flame", {
    role: "group",
    "aria-label": "Flame graph",
    style: { "--frame": `${FRAME_HEIGHT}px` },
    onkeydown,
    onclick: ({ target }) => frameAt(target) && zoomTo(frameAt(target)),
    onpointermove: ({ target, clientX, clientY }) => describe(frameAt(target), clientX, clientY),
    onpointerleave: tooltip.hide,
    onfocusout: tooltip.hide,
    onfocusin: ({ target }) => {
      const { left, bottom } = target.getBoundingClientRect();
      if (target.matches(":focus-visible")) describe(frameAt(target), left, bottom - 8);
    },
  });
  // Drawn at once too, so that the sections below do not move later.
  draw();
  const help = el("p", "Width is time. Click a frame to zoom, or use the arrow keys, Enter and Escape.");
  return el("div.card", el("div.toolbar", help, reset), el("div.flame-window", drawToWidth(graph, draw)));
}
