// Builds elements. Text only ever becomes a text node or an attribute, never markup.

const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const UNPRINTABLE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

// Spells out what would be invisible or reorder the line.
const printable = (text) =>
  text.replace(UNPRINTABLE, (found) => ESCAPES[found] ?? `\\u{${found.codePointAt(0).toString(16)}}`);

// Replaces a node's children. Arrays are flattened; null and false are left out.
function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child instanceof Node ? child : printable(`${child}`));
  }
  return node;
}

// Takes `tag.class`, then attributes if there are any, then children.
const builder =
  (namespace) =>
  (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const node = document.createElementNS(namespace, tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    if (classes.length) node.classList.add(...classes);
    for (const [name, value] of Object.entries(attributes)) {
      if (value == null) continue;
      if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
      else if (name === "style") Object.entries(value).forEach((entry) => node.style.setProperty(...entry));
      else node.setAttribute(name, printable(`${value}`));
    }
    return fill(node, children);
  };

const el = builder("http://www.w3.org/1999/xhtml");
const svg = builder("http://www.w3.org/2000/svg");

// A sentence in which code stands between backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));

const button = (label, onclick) => el("button.plain", { onclick }, label);
const swatch = (colour) => el("i.swatch", { style: { background: colour } });
const hint = (text) => el("p.hint", prose(text));
// It shows while a phase or a pass is chosen.
const wholeRunTag = () => el("span.tag.whole", "whole run");
const andMore = (count, what = "more") => count > 0 && el("p.faint", `and ${exact(count)} ${what}`);

// A name that gives up its start where room is short, since its end tells it from others.
const nameText = (text, title = text) => el("span.name", { title }, el("bdi", { dir: "ltr" }, text));

const percentOf = (share) => `${100 * clamp(share ?? 0, 0, 1)}%`;

// Takes a share and a colour for each stretch.
const bar = (...stretches) =>
  el(
    "span.bar",
    stretches.map(([share, background]) => el("i", { style: { width: percentOf(share), background } })),
  );

// Takes a name, a colour and perhaps a figure for each entry.
const legend = (entries) =>
  el(
    "ul.legend",
    entries.map(([name, colour, figure]) =>
      el("li", swatch(colour), el("span", name), figure && el("b", figure)),
    ),
  );

const card = (title, caption, ...content) =>
  el("div.card", el("header", el("h3", title), caption && el("p", caption)), content);

// Leaves out each row that has no figure.
function smallTable(titles, rows) {
  const cells = (tag, texts) =>
    el(
      "tr",
      texts.map((text) => el(tag, text ?? "–")),
    );
  const known = rows.filter(([, ...figures]) => figures.some((figure) => figure != null));
  if (!known.length) return null;
  return el(
    "table.small",
    titles && cells("th", titles),
    known.map((row) => cells("td", row)),
  );
}

// A listener that runs the action of the pressed key, in place of what the browser would do.
const keys = (actions) => (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || !actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
};

// Draws a node's content once it has a width, and again when that changes.
function drawToWidth(node, draw) {
  let drawn = 0;
  const observer = new ResizeObserver(() =>
    requestAnimationFrame(() => {
      if (!node.isConnected) observer.disconnect();
      else if (node.clientWidth !== drawn) draw((drawn = node.clientWidth));
    }),
  );
  observer.observe(node);
  return node;
}

const tooltip = {
  node: el("div", { id: "tooltip", role: "status", hidden: "" }),
  show(x, y, title, rows, owner) {
    [this.owner, this.ownerTop] = [owner, owner.getBoundingClientRect().top];
    fill(this.node, el("b", title), smallTable(null, rows)).hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.node;
    const fits = x + width + 24 < innerWidth;
    this.node.style.left = `${Math.max(4, fits ? x + 14 : x - width - 14)}px`;
    this.node.style.top = `${clamp(y + 14, 4, innerHeight - height - 4)}px`;
  },
  hide: () => void (tooltip.node.hidden = true),
  // A finger never leaves what it touched, so the tooltip goes when that moves or something else is touched.
  hideIfLeft({ type, target }) {
    const { owner, ownerTop } = tooltip;
    if (tooltip.node.hidden) return;
    const hasMoved = Math.abs(owner.getBoundingClientRect().top - ownerTop) > 1;
    if (hasMoved || (type === "pointerdown" && !owner.contains(target))) tooltip.hide();
  },
};
