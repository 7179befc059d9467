// A sortable table or tree that keeps only the rows in sight in the document.

const ROW_HEIGHT = 28;
const ROWS_IN_SIGHT = 16;
const SPARE_ROWS = 6;
const NARROWEST_SCROLLING_COLUMN = 96;
const ROW_PADDING = 16;
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

// `columns` each have a `title`, a `width`, a `value` to sort by and a `cell` to show. `list` gives the
// rows in the order of a comparison. `sortKey` and `searchKey` are the grid's keys in the state. A sort is
// a column's title, after a minus if it falls. `selection` is as `selectionByName` makes it.
// A tree's grid has a `LayerTree`.
class Grid {
  constructor({ id, label, columns, list, sortKey, firstSort, searchKey, selection, tree }) {
    Object.assign(this, { id, columns, list, sortKey, firstSort, searchKey, selection, tree, rows: [] });
    this.headers = columns.map((column) => this.header(column));
    this.body = el("div.rows", {
      role: "rowgroup",
      onclick: (event) => this.click(event),
      ondblclick: (event) => event.target.closest(".twisty") || this.toggle(),
    });
    this.scroller = el(
      "div.grid",
      {
        id,
        role: tree ? "treegrid" : "grid",
        "aria-label": label,
        tabindex: 0,
        style: { "--row": `${ROW_HEIGHT}px`, "--rows": ROWS_IN_SIGHT },
        onscroll: () => this.draw(),
        onkeydown: (event) => event.target === this.scroller && this.press(event),
      },
      el("div.row.head", { role: "row" }, this.headers),
      this.body,
    );
    drawToWidth(this.scroller, () => this.fit());
    this.sideways = el("p.sideways", { hidden: "" });
    this.node = follow(el("div", this.scroller, this.sideways), () => this.follow());
  }

  // Columns that do not all fit get one width, and scroll past the names by whole columns. No figure is
  // then cut into another.
  fit() {
    const { columns, scroller } = this;
    const room = scroller.clientWidth - ROW_PADDING;
    let tracks = columns.map(({ width, grows }) => `minmax(${width}px, ${grows ?? 0}fr)`);
    let [names, width, beyond] = [0, room, 0];
    if (sum(columns, (column) => column.width) > room) {
      const forFigures = room - Math.min(columns[0].width, 0.42 * room);
      const count = clamp(Math.floor(forFigures / NARROWEST_SCROLLING_COLUMN), 1, columns.length - 1);
      const each = Math.floor(forFigures / count);
      names = room - count * each;
      beyond = columns.length - 1 - count;
      width += beyond * each;
      tracks = columns.map((_, index) => `${index ? each : names + ROW_PADDING}px`);
    }
    scroller.classList.toggle("tight", names > 0);
    scroller.style.setProperty("--columns", tracks.join(" "));
    scroller.style.setProperty("--names", `${names + ROW_PADDING}px`);
    scroller.style.setProperty("--width", `${width + ROW_PADDING}px`);
    fill(this.sideways, `Scroll sideways for ${counted(beyond, "more column")}.`).hidden = !beyond;
  }

  sort() {
    const text = state[this.sortKey] ?? this.firstSort ?? "";
    return { text, title: text.replace(/^-/, ""), order: text.startsWith("-") ? "descending" : "ascending" };
  }

  // The selected row stays in sight, unless a new sort or search has something to show at the top.
  follow() {
    const before = this.followed;
    const now = {
      sort: this.sort().text,
      search: state[this.searchKey] ?? "",
      list: this.tree?.update(),
      row: this.selection.current(),
      choice: this.selection.choice(),
    };
    this.followed = now;
    const changed = (...keys) => keys.some((key) => !before || before[key] !== now[key]);
    if (!before) this.fit();
    if (!changed("sort", "search", "list", "row")) return;
    const toTop = !changed("choice") && (changed("sort") || (changed("search") && isSearch(now.search)));
    if (!toTop) this.tree?.unfoldTo(now.row);
    if (changed("sort", "search", "list") || !this.rows.includes(now.row)) this.refresh();
    if (toTop) this.scroller.scrollTop = 0;
    else this.reveal();
    this.draw();
    if (changed("row", "choice")) this.selection.show?.(now.row);
  }

  get position() {
    return this.rows.indexOf(this.followed.row);
  }

  // A row next to those in sight is scrolled to, and one further off comes to the middle.
  reveal() {
    const { scrollTop, clientHeight } = this.scroller;
    if (this.position < 0) return;
    const top = this.position * ROW_HEIGHT;
    const nearest = clamp(scrollTop, top + 2 * ROW_HEIGHT - clientHeight, top);
    const isNear = Math.abs(nearest - scrollTop) <= 2 * ROW_HEIGHT;
    this.scroller.scrollTop = isNear ? nearest : top - ROW_HEIGHT * Math.floor(ROWS_IN_SIGHT / 2);
  }

  header({ title, help, text, hasBar }) {
    const onclick = () => {
      const [first, second] = text ? [title, `-${title}`] : [`-${title}`, title];
      const before = this.sort().text;
      const after = before === first ? second : before === second ? "" : first;
      change({ [this.sortKey]: after === (this.firstSort ?? "") ? null : after });
    };
    const sorter = el("button", { onclick, title: help }, title);
    return el(text || hasBar ? "div.text" : "div", { role: "columnheader" }, sorter);
  }

  // Rows without the figure go last in either order.
  comparison() {
    const { title, order } = this.sort();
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
    const sort = this.sort();
    this.rows = this.list(this.comparison());
    this.columns.forEach(({ title }, index) => {
      this.headers[index].setAttribute("aria-sort", sort.title === title ? sort.order : "none");
    });
    this.scroller.setAttribute("aria-rowcount", this.rows.length + 1);
    this.body.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.first = null;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    if (first !== this.first) {
      const inSight = this.rows.slice(first, first + ROWS_IN_SIGHT + 2 * SPARE_ROWS);
      fill(
        this.body,
        inSight.map((row, offset) => this.line(row, first + offset)),
      );
      this.first = first;
    }
    this.scroller.removeAttribute("aria-activedescendant");
    const { position } = this;
    [...this.body.children].forEach((line, offset) => {
      line.setAttribute("aria-selected", first + offset === position);
      if (first + offset === position) this.scroller.setAttribute("aria-activedescendant", line.id);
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
    change(this.selection.choose(this.rows[clamp(position, 0, this.rows.length - 1)]));
    this.reveal();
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

// The selection of a grid whose rows the state's `key` names.
const selectionByName = (key, rows, show) => ({
  choice: () => state[key] ?? null,
  current: () => rows.find((row) => row.name === state[key]),
  choose: (row) => ({ [key]: row.name }),
  show,
});

// A box that narrows a grid. Enter goes to the first row that `isMatch`.
function searchBox(label, grid, isMatch) {
  const oninput = ({ target }) => change({ [grid.searchKey]: target.value || null });
  const enter = () => (grid.scroller.focus(), grid.select(grid.rows.findIndex(isMatch)));
  const onkeydown = keys({ Enter: enter, ArrowDown: enter });
  const attributes = { type: "search", placeholder: label, "aria-label": label, spellcheck: false };
  const title = "Words of a path or kind; * stands for any text";
  const box = el("input", {
    ...attributes,
    title,
    autocapitalize: "off",
    autocomplete: "off",
    oninput,
    onkeydown,
  });
  return follow(box, () => {
    if (box.value !== (state[grid.searchKey] ?? "")) box.value = state[grid.searchKey] ?? "";
  });
}
