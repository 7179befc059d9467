// The flame graph, with the outermost calls on top. It shares the tables' selection and searches.

const FRAME_HEIGHT = 22;
const NARROWEST_LABEL = 26;
const LABEL_PADDING = 7;
const WIDEST_CHARACTER = 7.5;

// Blocks differ by their number, so a label gives up what stands before that first.
function frameLabel(label, width) {
  const [, start, end] = label.match(/^(.+?)(\d+(?:\.\.\d+)?)$/s) ?? [];
  if (!end) return el(width < NARROWEST_LABEL ? "span.label.unseen" : "span.label", el("span", label));
  const room = (width - LABEL_PADDING) / WIDEST_CHARACTER - end.length;
  return el(
    room < 0 ? "span.label.unseen" : "span.label",
    el(room < 2.5 ? "span.unseen" : "span", start),
    el("span.number", end),
  );
}

const frameTime = ({ ns, span, row, isNative }) => markedTime(ns || span, isNative ? null : row);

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
  const label = frameLabel(frame.label + (isFirstBackward ? " (backward)" : ""), (right - left) * width);
  const selector = joined(["button", frame.isNative ? "native" : isWork && "work"], ".");
  return el(selector, { tabindex: -1, style }, label, el("small", frameTime(frame)));
}

function describeFrame(view, frame, x, y, owner) {
  if (!frame) return tooltip.hide();
  const { row, direction, calls, isNative } = frame;
  const share = ["Share", percent(view.share(frame.ns || frame.span))];
  const rows = isNative
    ? [["In", row.name], ["CPU time", time(frame.cpu_ns)], ["Part of self time", frameTime(frame)], share]
    : [
        ["Kind", row?.kind],
        ["Layers", isFold(row) ? exact(row.twins.length) : null],
        ["Pass", row ? direction : null],
        [row?.callers ? "Self time" : "Time", frameTime(frame)],
        share,
        ["Calls", exact(calls)],
      ];
  tooltip.show(x, y, (!isNative && row?.name) || frame.label, rows, owner);
}

// Marks the frames that a search finds, and those that hold one. Returns the time of what it found.
function markMatches(view, frames) {
  const layers = isSearch(state.search) ? searchOf(view).matches : new Set();
  const isCall = isSearch(state.callSearch) ? matcher(state.callSearch) : () => false;
  let ns = 0;
  for (const frame of frames) {
    const { row, parent } = frame;
    frame.holdsMatch = frame.isMatch = Boolean(row) && (row.type === "layer" ? layers.has(row) : isCall(row));
    frame.isInMatch = Boolean(parent?.isMatch || parent?.isInMatch);
    if (frame.isMatch && !frame.isInMatch) ns += frame.ns || frame.span;
  }
  for (const frame of frames.toReversed())
    if (frame.holdsMatch && frame.parent) frame.parent.holdsMatch = true;
  return ns;
}

class Flame {
  constructor(view) {
    Object.assign(this, { view, frames: [], nodes: [] });
    this.reset = button("Reset zoom", () => this.zoomTo(this.all[0]));
    this.status = el("p");
    this.link = el("p.zoomed");
    this.graph = el("div.flame", {
      role: "group",
      "aria-label": "Flame graph",
      style: { "--frame": `${FRAME_HEIGHT}px` },
      onkeydown: (event) => this.press(event),
      onclick: ({ target }) => this.frameAt(target) && this.zoomTo(this.frameAt(target)),
      onpointermove: ({ target, clientX, clientY }) => this.describe(target, clientX, clientY),
      onpointerleave: tooltip.hide,
      onfocusout: tooltip.hide,
      onfocusin: ({ target }) => {
        if (!target.matches(":focus-visible")) return;
        const { left, bottom } = target.getBoundingClientRect();
        this.describe(target, left, bottom - 8);
      },
    });
    const picture = drawToWidth(this.graph, () => this.draw());
    const toolbar = el("div.toolbar", this.status, this.reset);
    this.node = follow(el("div.card", toolbar, el("div.flame-window", picture), this.link), () =>
      this.follow(),
    );
  }

  frameAt(target) {
    return this.frames[this.nodes.indexOf(target?.closest("button"))];
  }

  focus(frame) {
    this.nodes[this.frames.indexOf(frame)]?.focus();
  }

  describe(target, x, y) {
    describeFrame(this.view, this.frameAt(target), x, y, this.graph);
  }

  follow() {
    const tree = shownTree(this.view);
    if (tree !== this.tree) [this.tree, this.all] = [tree, flameFrames(this.view, tree)];
    // The address names the frame around a crowd.
    const named = zoomedFrame(this.view, tree, this.all);
    const zoom = this.crowd?.parent === named ? this.crowd : named;
    const matched = markMatches(this.view, this.all);
    const isSearching = isSearch(state.search) || isSearch(state.callSearch);
    const help =
      "Width is time. Click a frame to zoom in and select its row, or use the arrow keys and Enter.";
    const found = `What the search finds is marked: ${time(matched)} (${percent(this.view.share(matched))}).`;
    fill(this.status, isSearching ? found : help);
    this.graph.classList.toggle("searched", isSearching);
    if (zoom === this.zoom) return this.mark();
    this.zoom = zoom;
    fill(this.link, zoom.row && ["Its row: ", rowLink(zoom.row)]);
    this.draw();
  }

  draw() {
    const [width, focused] = [this.graph.clientWidth || innerWidth, this.frameAt(document.activeElement)];
    this.frames = framesInSight(this.all[0], this.zoom, width);
    this.nodes = this.frames.map((frame) => frameNode(frame, this.zoom, width));
    this.nodes[0].tabIndex = 0;
    const levels = highest(this.frames.map((frame) => frame.depth)) + 1;
    fill(this.graph, this.nodes).style.height = `${levels * FRAME_HEIGHT}px`;
    this.reset.disabled = this.zoom === this.all[0];
    this.mark();
    this.focus(focused);
  }

  mark() {
    const [layer, call] = [selectedLayer(this.view), selectedCall(this.view)];
    this.frames.forEach(({ members, isMatch, row, isNative }, index) => {
      const node = this.nodes[index];
      node.classList.toggle("match", members?.some((member) => member.holdsMatch) ?? isMatch);
      node.classList.toggle("selected", Boolean(row) && !isNative && (row === layer || row === call));
    });
  }

  zoomTo(frame) {
    const isCrowd = frame.members?.length > 1;
    const target = isCrowd ? frame.parent : (frame.members?.[0] ?? frame);
    this.crowd = isCrowd ? frame : null;
    const rows = isCrowd ? [] : [frame.layer, frame.row].filter(Boolean);
    change(Object.assign(zoomChoices(target), ...rows.map((row) => selecting(this.view, row))));
    this.focus(isCrowd ? target : this.zoom);
  }

  press(event) {
    const frame = this.frameAt(event.target);
    const level = this.frames.filter(({ depth }) => depth === frame.depth);
    const children = this.frames.filter(({ parent }) => parent === frame);
    keys({
      ArrowUp: () => this.focus(frame.parent),
      ArrowDown: () => this.focus(largestFirst(children, ({ span }) => span)[0]),
      ArrowLeft: () => this.focus(level[level.indexOf(frame) - 1]),
      ArrowRight: () => this.focus(level[level.indexOf(frame) + 1]),
      Escape: () => this.zoomTo(this.all[0]),
    })(event);
  }
}

function flameSection(view) {
  if (flameFrames(view, view.folded)[0].span) return new Flame(view).node;
  return nothingIn(view, "No call has finished. Put `#[profile_layer]` on a model's `forward`.");
}
