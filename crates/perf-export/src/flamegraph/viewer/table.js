// The table of functions, which can be sorted by any column.

import { labels } from "./data.js";
import { button, html, refill } from "./dom.js";
import { nameWithin, percent, points } from "./format.js";
import { storedFigures } from "./weights.js";

/** @typedef {import("./model.js").Model} Model */

/**
 * @typedef {object} Column
 * @property {string} key For the address.
 * @property {string} heading
 * @property {(label: number) => number} share
 * @property {boolean} [isChange]
 */

const ROWS_AT_ONCE = 100;
/** A thinner bar would look like a stray line. */
const LEAST_BAR = 0.04;

export class FunctionTable {
  /** @param {Model} model @param {(label: number) => void} choose */
  constructor(model, choose) {
    this.model = model;
    this.choose = choose;
    this.element = html("aside", { id: "functions", "aria-label": "Functions" });
    this.shown = ROWS_AT_ONCE;
  }

  show() {
    const { model } = this;
    const inputs = [
      model.amounts,
      model.matches,
      model.chosen,
      model.address.get("sort"),
      this.shown,
    ];
    model.cached("table", inputs, () => this.fill());
  }

  fill() {
    const { address, matches, figures, earlier } = this.model;
    const columns = columnsOf(this.model);
    const sort = address.get("sort") || columns[0].key;
    const [key, isFlipped] = [sort.replace(/^-/, ""), sort.startsWith("-")];
    const isSampled = (/** @type {number} */ label) =>
      figures.total[label] > 0 || (earlier && storedFigures(earlier).total[label] > 0);
    // They are in the order of their names to begin with.
    const listed = [...labels.keys()].filter(
      (it) => labels[it].isFunction && isSampled(it) && (!matches || matches.marks[it]),
    );
    const share = columns.find((column) => column.key === key)?.share;
    if (share)
      listed.sort(
        (one, other) => share(other) - share(one) || figures.total[other] - figures.total[one],
      );
    if (isFlipped) listed.reverse();

    const heading = (/** @type {{key: string, heading: string}} */ column) => {
      const isSorted = column.key === key;
      const order = isFlipped === (key === "name") ? "descending" : "ascending";
      const press = () => address.amend({ sort: isSorted && !isFlipped ? `-${key}` : column.key });
      const control = button(column.heading, press, { "data-key": column.key });
      return html("th", isSorted ? { "aria-sort": order } : {}, control);
    };
    const head = html("tr", {}, ...[...columns, { key: "name", heading: "Function" }].map(heading));
    const rows = listed.slice(0, this.shown).map((label) => this.row(columns, label));
    const more = button(
      `Show more of the ${listed.length.toLocaleString("en")}`,
      () => this.showMore(),
      { "data-key": "more" },
    );
    more.hidden = listed.length <= this.shown;
    refill(
      this.element,
      html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows)),
      more,
    );
  }

  showMore() {
    this.shown *= 4;
    this.show();
  }

  /** @param {Column[]} columns @param {number} label */
  row(columns, label) {
    const cells = columns.map(({ share, isChange }) =>
      (isChange ? changeCell : shareCell)(share(label)),
    );
    const name = functionCell(label, this.choose);
    return html("tr", label === this.model.chosen ? { class: "chosen" } : {}, ...cells, name);
  }
}

/** @param {Model} model @returns {Column[]} */
function columnsOf(model) {
  const { figures, all, earlier } = model;
  const of =
    (/** @type {Float64Array} */ weights, whole = all.weight) =>
    (/** @type {number} */ label) =>
      weights[label] / Math.max(whole, 1);
  if (!earlier) {
    return [
      { key: "self", heading: "Self", share: of(figures.self) },
      { key: "total", heading: "Total", share: of(figures.total) },
    ];
  }
  const before = storedFigures(earlier);
  const change = (/** @type {"self" | "total"} */ figure) => (/** @type {number} */ label) =>
    model.change(before[figure][label], figures[figure][label]);
  return [
    { key: "change", heading: "Δ self", share: change("self"), isChange: true },
    { key: "before", heading: "Before", share: of(before.self, all.before) },
    { key: "self", heading: "After", share: of(figures.self) },
    { key: "total", heading: "Δ total", share: change("total"), isChange: true },
  ];
}

/** @param {number} share */
export function shareCell(share) {
  const attributes = { class: "share", style: `--share: ${share < LEAST_BAR ? 0 : 100 * share}%` };
  return html("td", attributes, share > 0 ? percent(share, 1) : "");
}

/** @param {number} change */
function changeCell(change) {
  return html(
    "td",
    { class: change < 0 ? "share less" : "share more" },
    change ? points(change) : "",
  );
}

/** @param {number} label @param {(label: number) => void} choose */
export function functionCell(label, choose) {
  const { name, kind, fill, library, isFunction, isInlined } = labels[label];
  const title = [name, kind, library].filter(Boolean).join("\n");
  const control = button(nameWithin(label, 48), () => choose(label), {
    title,
    "data-key": `label ${label}`,
  });
  control.disabled = !isFunction;
  control.prepend(html("i", { style: `background: ${fill}` }));
  control.append(html("small", {}, isInlined ? "inlined" : library));
  return html("td", { class: "name" }, control);
}
