// Numbers and names as text.

import { labels, settings } from "./data.js";

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return `${share > 0 && share < 0.005 ? share.toPrecision(1) : share.toFixed(2)}%`;
}

/** @param {number} change A share of the whole. */
export function points(change) {
  return `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(2)}`;
}

/** @param {number} weight @param {import("./data.js").EventData} event */
export function amount(weight, { unit }) {
  if (unit !== "ns") return `${weight.toLocaleString("en")} ${unit}`;
  return weight >= 1e9 ? `${(weight / 1e9).toFixed(2)} s` : `${(weight / 1e6).toFixed(2)} ms`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The longest form of a label's name that fits in a box.
 * @param {number} label @param {number} width
 */
export function fitted(label, width) {
  const columns = Math.floor((width - 2 * settings.padding) / settings.column);
  return columns < 3 ? "" : nameWithin(label, columns);
}

/** @param {number} label @param {number} columns */
export function nameWithin(label, columns) {
  const forms = labels[label].forms;
  // This errs on the wide side: the first wide characters, Korean's, start here.
  const widthOf = (/** @type {string} */ character) => (character < "\u1100" ? 1 : 2);
  const fits = (/** @type {string} */ form) =>
    form.length <= columns && [...form].reduce((sum, it) => sum + widthOf(it), 0) <= columns;
  let used = 0;
  const start = () => [...forms[forms.length - 1]].filter((it) => (used += widthOf(it)) < columns);
  return forms.find(fits) ?? `${start().join("")}…`;
}
