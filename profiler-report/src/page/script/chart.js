// Axes, and a cursor that the pointer and the arrow keys move over a chart's points.

const MARGIN = { top: 18, right: 14, bottom: 24, left: 58 };

// A scale has ticks, and maps a value to a share of its axis.
function linearScale(from, to, { whole = false, roundUp = false } = {}) {
  const rough = Math.max((to - from || 1) / 5, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.999);
  const end = to > from ? (roundUp ? Math.ceil(to / step) * step : to) : from + step;
  const first = Math.ceil(from / step);
  const ticks = Array.from(
    { length: Math.floor(end / step + 1e-9) - first + 1 },
    (_, n) => (first + n) * step,
  );
  return { ticks, at: (value) => (value - from) / (end - from) };
}

const fromZero = (values) => linearScale(0, Math.max(0, highest(values)), { roundUp: true });

function logScale(from, to) {
  const [low, high] = [Math.log10(from), Math.min(308, Math.log10(to))];
  const at = (value) => (Math.log10(value) - low) / (high - low);
  if (high - low < 0.7) return { at, ticks: linearScale(from, to).ticks };
  const [stride, multiples] = [Math.ceil((high - low) / 6), high - low < 2.2 ? [1, 2, 5] : [1]];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power += stride) {
    ticks.push(...multiples.map((multiple) => Number(`${multiple}e${power}`)));
  }
  return { at, ticks: ticks.filter((tick) => tick >= from && tick <= to) };
}

// Ticks are round numbers, which need no trailing zeros.
const tickText = (format, value) =>
  value ? format(value).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1") : "0";

function axes({ x, y }, plot) {
  const across = (y.format ? y.ticks : []).map((tick) => [
    svg("line.rule", { x1: plot.left, x2: plot.right, y1: plot.y(tick), y2: plot.y(tick) }),
    svg("text.end", { x: plot.left - 8, y: plot.y(tick) + 4 }, tickText(y.format, tick)),
  ]);
  let free = -Infinity;
  const along = x.ticks.map((tick) => {
    const [text, at] = [tickText(x.format, tick), plot.x(tick)];
    const half = 3.5 * text.length;
    if (at - half < free) return null;
    free = at + half + 8;
    return [
      svg("line.axis", { x1: at, x2: at, y1: plot.bottom, y2: plot.bottom + 4 }),
      svg("text.middle", { x: clamp(at, half, plot.width - half), y: plot.bottom + 17 }, text),
    ];
  });
  return [
    across,
    along,
    svg("line.axis", { x1: plot.left, x2: plot.right, y1: plot.bottom, y2: plot.bottom }),
  ];
}

// `x` and `y` are scales with a `format`. `marks` draws on the plot. Each of `points` has an `x`, a `y`
// unless it stands for a whole column, a `title`, `rows` that gives its figures, and perhaps `open`.
function chart({ label, height = 190, x, y, marks, points }) {
  const cursor = svg("path.cursor");
  let [plot, current] = [null, -1];
  const point = (index) => {
    if (!plot || !points.length) return;
    const { title, rows, ...at } = points[(current = clamp(index, 0, points.length - 1))];
    const [left, top] = [plot.x(at.x), at.y == null ? plot.top : plot.y(at.y)];
    const ring = "m-9,0a9,9 0 1 0 18,0a9,9 0 1 0 -18,0";
    cursor.setAttribute("d", `M${left},${top}${at.y == null ? `V${plot.bottom}` : ring}`);
    const box = node.getBoundingClientRect();
    tooltip.show(box.left + left, box.top + top, title, rows(), node);
  };
  const nearest = ({ clientX, clientY }) => {
    const box = node.getBoundingClientRect();
    const distance = ({ x, y }) =>
      Math.hypot(box.left + plot.x(x) - clientX, y == null ? 0 : box.top + plot.y(y) - clientY);
    const distances = plot ? points.map(distance) : [];
    point(distances.indexOf(lowest(distances)));
  };
  // Scrolling to another chart by keyboard also takes the pointer off this one.
  const leave = () => (cursor.removeAttribute("d"), tooltip.owner === node && tooltip.hide());
  const open = () => points[current]?.open?.();
  const move = (by) => () => point(current + by);
  const node = el("div.chart", {
    role: "application",
    "aria-roledescription": "chart",
    "aria-label": label,
    tabindex: 0,
    style: { height: `${height}px` },
    onpointermove: nearest,
    onpointerleave: leave,
    onblur: leave,
    onclick: (event) => (nearest(event), open()),
    onkeydown: keys({
      ArrowRight: move(1),
      ArrowLeft: move(-1),
      Home: move(-Infinity),
      End: move(Infinity),
      Enter: open,
      Escape: leave,
    }),
  });
  return drawToWidth(node, (width) => {
    const [left, right] = [y.format ? MARGIN.left : MARGIN.right, width - MARGIN.right];
    const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
    const between = (from, to, share) => +(from + (to - from) * clamp(share || 0, 0, 1)).toFixed(1);
    plot = { left, right, top, bottom, width };
    plot.x = (value) => between(left, right, x.at(value));
    plot.y = (value) => between(bottom, top, y.at(value));
    fill(node, svg("svg", { width, height }, axes({ x, y }, plot), marks(plot), cursor));
  });
}

// A line through `[x, y]` pairs, with a gap wherever `y` is null. A lone point shows as a dot.
function line(plot, pairs, colour, { area = false, dashed = false } = {}) {
  const stretches = [[]];
  for (const [x, y] of pairs) {
    if (y == null) stretches.push([]);
    else stretches.at(-1).push([plot.x(x), plot.y(y)]);
  }
  return stretches
    .filter((stretch) => stretch.length)
    .map((stretch) => {
      const [d, [start, top]] = [`M${stretch.join("L")}`, stretch[0]];
      if (stretch.length === 1) return svg("circle", { cx: start, cy: top, r: 3, style: { fill: colour } });
      return [
        area && svg("path.area", { d: `${d}V${plot.bottom}H${start}Z`, style: { fill: colour } }),
        svg(dashed ? "path.line.dashed" : "path.line", { d, style: { stroke: colour } }),
      ];
    });
}

// The outline of one bar, in pixels. Bars leave a gap where they are wide enough.
function barOutline(left, right, bottom, top) {
  const gap = right - left > 4 ? Math.min(3, (right - left) / 10) : 0;
  return `M${left + gap},${bottom}V${top}H${Math.max(right - gap, left + 1)}V${bottom}Z`;
}
