// A sortable table or tree that keeps only the rows in sight in the document.

const ROW_HEIGHT = 28;
const ROWS_IN_SIGHT = 16;
const SPARE_ROWS = 6;
const leastWidth = (pixels) => `min(${pixels}px, 50vw)`;
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

// `columns` each have a `title`, a `width`, a `value` to sort by and a `cell` to show. `list` gives the
// rows in the order of a comparison. `choices` holds the sort and the selection, and outlives the grid.
// `tree` has `level`, `isOpen` (null for a leaf) and `setOpen`.
class Grid {
  constructor({ id, label, columns, list, choices, tree, onselect }) {
    Object.assign(this, { id, columns, list, choices, tree, onselect });
    this.headers = columns.map((column) => this.header(column));
    this.body = el("div.rows", {
      role: "rowgroup",
      onclick: (event) => this.click(event),
      ondblclick: (event) => event.target.closest(".twisty") || this.toggle(),
    });
    this.node = el(
      "div.grid",
      {
        id,
        role: tree ? "treegrid" : "grid",
        "aria-label": label,
        tabindex: 0,
        style: {
          "--columns": columns
            .map(({ width, grows }) => `minmax(${leastWidth(width)}, ${grows ?? 0}fr)`)
            .join(" "),
          "--least-width": columns.map(({ width }) => leastWidth(width)).join(" + "),
          "--row": `${ROW_HEIGHT}px`,
          "--rows": ROWS_IN_SIGHT,
        },
        onscroll: () => this.draw(),
        onkeydown: (event) => event.target === this.node && this.press(event),
      },
      el("div.row.head", { role: "row" }, this.headers),
      this.body,
    );
    this.refresh();
  }

  header({ title, help, text, hasBar }) {
    const onclick = () => {
      const [first, second] = text ? ["ascending", "descending"] : ["descending", "ascending"];
      const before = this.choices.sort?.title === title ? this.choices.sort.order : null;
      this.choices.sort = before === second ? null : { title, order: before ? second : first };
      this.node.scrollTop = 0;
      this.refresh();
    };
    const sorter = el("button", { onclick, title: help }, title);
    return el(text || hasBar ? "div.text" : "div", { role: "columnheader" }, sorter);
  }

  // Rows without the figure go last in either order.
  comparison() {
    const { title, order } = this.choices.sort ?? {};
    const column = this.columns.find((column) => column.title === title);
    if (!column) return () => 0;
    const sign = order === "ascending" ? 1 : -1;
    return (left, right) => {
      const [a, b] = [column.value(left), column.value(right)];
      if (a == null || b == null) return (a == null) - (b == null);
      return sign * (typeof a === "string" ? alphabetical(a, b) : a - b);
    };
  }

  refresh() {
    const { sort, selected } = this.choices;
    this.rows = this.list(this.comparison());
    this.position = this.rows.findIndex((row) => row.type === selected?.type && row.name === selected?.name);
    this.columns.forEach(({ title }, index) => {
      this.headers[index].setAttribute("aria-sort", sort?.title === title ? sort.order : "none");
    });
    this.node.setAttribute("aria-rowcount", this.rows.length + 1);
    this.body.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.first = null;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.node.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    if (first !== this.first) {
      const inSight = this.rows.slice(first, first + ROWS_IN_SIGHT + 2 * SPARE_ROWS);
      fill(
        this.body,
        inSight.map((row, offset) => this.line(row, first + offset)),
      );
      this.first = first;
    }
    this.node.removeAttribute("aria-activedescendant");
    [...this.body.children].forEach((line, offset) => {
      line.setAttribute("aria-selected", first + offset === this.position);
      if (first + offset === this.position) this.node.setAttribute("aria-activedescendant", line.id);
    });
  }

  line(row, position) {
    const attributes = {
      id: `${this.id}-${position}`,
      role: "row",
      "aria-rowindex": position + 2,
      "aria-level": this.tree?.level(row),
      "aria-expanded": this.tree?.isOpen(row),
      style: { top: `${position * ROW_HEIGHT}px` },
    };
    const cell = (column) => el(column.text ? "div.text" : "div", { role: "gridcell" }, column.cell(row));
    return el("div.row", attributes, this.columns.map(cell));
  }

  select(position) {
    if (!this.rows.length) return;
    this.position = clamp(position, 0, this.rows.length - 1);
    const top = this.position * ROW_HEIGHT;
    this.node.scrollTop = clamp(this.node.scrollTop, top + 2 * ROW_HEIGHT - this.node.clientHeight, top);
    this.choices.selected = this.rows[this.position];
    this.draw();
    this.onselect?.(this.choices.selected);
  }

  // Selects a row, and brings it and the keyboard here.
  goTo(row) {
    this.select(this.rows.indexOf(row));
    this.node.closest("section").scrollIntoView();
    this.node.focus({ preventScroll: true });
  }

  // Whether the selected row has children that show. Null where it has none at all.
  isOpen() {
    return this.tree && this.position >= 0 ? this.tree.isOpen(this.rows[this.position]) : null;
  }

  toggle() {
    if (this.isOpen() == null) return;
    this.tree.setOpen(this.rows[this.position], !this.isOpen());
    this.refresh();
  }

  click({ target }) {
    const line = target.closest(".row");
    if (!line) return;
    this.select(line.getAttribute("aria-rowindex") - 2);
    if (target.closest(".twisty")) this.toggle();
  }

  press(event) {
    const move = (rows) => () => this.select(this.position + rows);
    const toParent = () => {
      const parent = this.rows.indexOf(this.rows[this.position]?.parent);
      if (parent >= 0) this.select(parent);
    };
    const folding = this.tree && {
      ArrowRight: () => (this.isOpen() ? move(1)() : this.toggle()),
      ArrowLeft: () => (this.isOpen() ? this.toggle() : toParent()),
      Enter: () => this.toggle(),
      " ": () => this.toggle(),
    };
    keys({
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(ROWS_IN_SIGHT),
      PageUp: move(-ROWS_IN_SIGHT),
      Home: move(-Infinity),
      End: move(Infinity),
      ...folding,
    })(event);
  }
}

// A box that narrows a grid to the rows whose name and kind hold every word. `grid` gives that grid.
function searchBox(label, choices, grid) {
  const oninput = ({ target }) => {
    choices.search = target.value;
    grid().node.scrollTop = 0;
    grid().refresh();
  };
  const enter = () => (grid().node.focus(), grid().select(grid().rows.findIndex(matcher(choices))));
  const onkeydown = keys({ Enter: enter, ArrowDown: enter });
  const attributes = { type: "search", placeholder: label, "aria-label": label, spellcheck: false };
  return el("input", { ...attributes, value: choices.search, oninput, onkeydown });
}

function matcher({ search }) {
  const words = search.toLowerCase().split(" ");
  return (row) => {
    row.searched ??= printable(`${row.name} ${row.kind}`).toLowerCase();
    return words.every((word) => row.searched.includes(word));
  };
}
