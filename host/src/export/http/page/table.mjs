// A table that sorts, filters and turns pages. Only one page of rows is in the document.

import { onPress, render, selectionEnds, view } from "./dom.mjs";
import { count } from "./units.mjs";

/** @import { Child, View } from "./dom.mjs" */
/** @typedef {"ascending" | "descending"} Direction */

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} name Also the class of its cells.
 * @property {string} title
 * @property {string} help
 * @property {boolean} [isText] Text starts in ascending order, and numbers with the largest.
 * @property {(item: Item) => string | number | null} sortKey Null always comes last.
 * @property {(item: Item) => Child[]} cell
 */

/**
 * @template Item
 * @typedef {object} Layout
 * @property {string} label
 * @property {Column<Item>[]} columns The first one names the row.
 * @property {string} sortedBy The name of a column.
 * @property {number} pageSize
 * @property {(item: Item) => string} key
 * @property {(item: Item) => string} text What the filter looks in.
 * @property {(item: Item, row: View) => View} [body] Puts a row into a `tbody`, with any below it.
 */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {string} classes
 * @param {string} title
 * @param {string} value
 * @param {Direction | null} direction Null unless the table is sorted by this column.
 * @param {string} [help]
 */
export function sortHeading(classes, title, value, direction, help) {
  const button = view("button.sort", [title], {
    name: "sort",
    value,
    ...(help && { title: help }),
  });
  const sorted = direction && { "aria-sort": direction };
  return view(`th.${classes}`, [button], { scope: "col", ...sorted });
}

/** @template Item */
export class ListTable {
  #element;
  #filter;
  #layout;
  #column;
  #reversed = false;
  #page = 0;
  /** @type {Item[]} In the order shown. */
  #items = [];
  /** @type {Child} */
  #whenEmpty = null;

  /**
   * @param {HTMLElement} element
   * @param {HTMLInputElement} filter
   * @param {Layout<Item>} layout
   */
  constructor(element, filter, layout) {
    this.#element = element;
    this.#filter = filter;
    this.#layout = layout;
    this.#column = this.#columnNamed(layout.sortedBy);
    filter.addEventListener("input", () => this.rewind());
    onPress(element, "sort", (name) => {
      this.#reversed = name === this.#column.name && !this.#reversed;
      this.#column = this.#columnNamed(name);
      this.rewind();
    });
    onPress(element, "page", (page) => {
      this.#page = Number(page);
      this.#draw();
      if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
    });
  }

  /**
   * No row moves from under its reader: the order holds while a row is open, has the keyboard's
   * focus or holds selected text.
   * @param {Item[]} items
   * @param {Child} whenEmpty
   */
  show(items, whenEmpty) {
    this.#items = this.#isBeingRead() ? this.#inPresentOrder(items) : this.#sorted(items);
    this.#whenEmpty = whenEmpty;
    this.#draw();
  }

  /** Sorts afresh, and goes to the first page. */
  rewind() {
    this.#items = this.#sorted(this.#items);
    this.#page = 0;
    this.#draw();
  }

  /** @param {string} name */
  #columnNamed(name) {
    const { columns } = this.#layout;
    return columns.find((column) => column.name === name) ?? columns[0];
  }

  /** @returns {Direction} */
  #direction() {
    return Boolean(this.#column.isText) === this.#reversed ? "descending" : "ascending";
  }

  #isBeingRead() {
    return (
      this.#element.querySelector('tbody :is(:focus-visible, [aria-expanded="true"])') !== null ||
      selectionEnds().some((end) => this.#element.contains(end))
    );
  }

  /** @param {Item[]} items */
  #inPresentOrder(items) {
    const { key } = this.#layout;
    const places = new Map(this.#items.map((item, place) => [key(item), place]));
    /** @param {Item} item */
    const place = (item) => places.get(key(item)) ?? places.size;
    return items.toSorted((a, b) => place(a) - place(b));
  }

  /** @param {Item[]} items */
  #sorted(items) {
    const sign = this.#direction() === "ascending" ? 1 : -1;
    const nameOf = this.#layout.columns[0].sortKey;
    const keyed = items.map((item) => ({ item, key: this.#column.sortKey(item) }));
    keyed.sort(
      (a, b) => compareKeys(a.key, b.key, sign) || compareKeys(nameOf(a.item), nameOf(b.item), 1),
    );
    return keyed.map(({ item }) => item);
  }

  #filtered() {
    const words = this.#filter.value.toLowerCase().match(/\S+/g);
    if (words === null) return this.#items;
    return this.#items.filter((item) => {
      const text = this.#layout.text(item).toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  #draw() {
    const { label, columns, pageSize } = this.#layout;
    const items = this.#filtered();
    if (items.length === 0) {
      const why = this.#items.length > 0 ? "Nothing matches the filter." : this.#whenEmpty;
      render(this.#element, [view("p.empty", [why])]);
      return;
    }
    const lastPage = Math.ceil(items.length / pageSize) - 1;
    this.#page = Math.min(Math.max(this.#page, 0), lastPage);
    const start = this.#page * pageSize;
    const shown = items.slice(start, start + pageSize);
    const titles = columns.map((column) => {
      const direction = column === this.#column ? this.#direction() : null;
      return sortHeading(classesOf(column), column.title, column.name, direction, column.help);
    });
    const rows = [view("thead", [view("tr", titles)]), ...shown.map((item) => this.#rows(item))];
    const range = `${count(start + 1)}–${count(start + shown.length)} of ${count(items.length)}`;
    render(this.#element, [
      view("table", rows, { "aria-label": label }),
      lastPage > 0 ? pager(range, this.#page, lastPage) : null,
    ]);
  }

  /** @param {Item} item */
  #rows(item) {
    const { columns, key, body } = this.#layout;
    const cells = columns.map((column, place) =>
      place === 0
        ? view(`th.${classesOf(column)}`, column.cell(item), { scope: "row" })
        : view(`td.${classesOf(column)}`, column.cell(item)),
    );
    const row = view("tr", cells);
    const group = body?.(item, row) ?? view("tbody", [row]);
    return { ...group, attributes: { ...group.attributes, key: key(item) } };
  }
}

/** @param {{name: string, isText?: boolean}} column */
function classesOf({ name, isText }) {
  return isText ? name : `number.${name}`;
}

/**
 * @param {string | number | null} a
 * @param {string | number | null} b
 * @param {number} sign
 */
function compareKeys(a, b, sign) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (typeof a === "number" && typeof b === "number") return sign * (a - b);
  return sign * collator.compare(String(a), String(b));
}

/**
 * @param {string} range
 * @param {number} page
 * @param {number} lastPage
 */
function pager(range, page, lastPage) {
  // A button with the attribute `disabled` would lose the keyboard's focus.
  /** @type {(title: string, to: number) => View} */
  const turn = (title, to) =>
    view("button", [title], {
      name: "page",
      value: String(to),
      "aria-disabled": String(to < 0 || to > lastPage),
    });
  const place = view("span.quiet", [range]);
  return view("div.pager", [place, turn("Previous", page - 1), turn("Next", page + 1)]);
}
