// The heading: what was measured, what is wrong with it, and what the colours mean.

import { data, hasFoldedFrames, labels, settings } from "./data.js";
import { html } from "./dom.js";
import { amount, counted, percent } from "./format.js";

/** @typedef {import("./model.js").Model} Model */

export class Header {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.summary = html("div", { id: "summary" });
    this.legend = html("div", { id: "legend" });
    const title = html("h1", { title: data.title }, data.title);
    this.element = html("header", {}, title, this.summary, ...notesOf(data.notes));
  }

  show() {
    const model = this.model;
    this.summary.textContent = summarize(model);
    const middle = settings.changeFills.length >> 1;
    /** @type {Map<string, string>} */
    const fills = new Map();
    if (model.earlier) {
      ["less", "unchanged", "more"].forEach((word, at) =>
        fills.set(word, settings.changeFills[at * middle]),
      );
    } else {
      const total = model.figures.total;
      labels.forEach(
        ({ kind, fill }, at) => total[at] > 0 && !fills.has(kind) && fills.set(kind, fill),
      );
    }
    const entry = (/** @type {[string, string]} */ [word, fill]) =>
      html(
        "span",
        {},
        html("i", { style: `background: ${fill.startsWith("#") ? fill : "#f09a9a"}` }),
        word,
      );
    this.legend.replaceChildren(...[...fills].map(entry));
  }
}

/** @param {Model} model */
function summarize(model) {
  const { all, event, earlier, figures } = model;
  const measured = `${amount(all.weight, event)} ${event.measure}`.trim();
  let summary = `${counted(all.samples, "sample")} · ${measured}`;
  const waited = (/** @type {string} */ kind) =>
    labels.reduce((sum, label, at) => sum + (label.kind === kind ? figures.self[at] : 0), 0);
  const [blocked, runnable] = [waited("blocked"), waited("waiting for a CPU")];
  if (blocked + runnable > 0) {
    const [running, ...waits] = [all.weight - blocked - runnable, blocked, runnable].map((it) =>
      percent(it, all.weight),
    );
    summary += `: ${running} on a CPU, ${waits[0]} blocked, ${waits[1]} waiting for a CPU`;
  }
  if (model.filter) summary += " · in the selection";
  if (model.filter && hasFoldedFrames) summary += ", where a total lacks its folded frames";
  if (earlier) summary += `, and ${amount(all.before, earlier)} before · ${aboutChange(model)}`;
  return summary + (model.isBottomUp ? " · each function carries its callers" : "");
}

/** @param {Model} model */
function aboutChange(model) {
  const { tree, amounts } = model.stacks;
  const gone = model.cached("gone", [amounts], () => {
    const totals = tree.totals(amounts.weight);
    return amounts.before?.reduce((sum, before, node) => sum + (totals[node] > 0 ? 0 : before), 0);
  });
  const rest = gone
    ? ` · ${percent(gone, model.all.before)} of the earlier profile is in frames that are gone`
    : "";
  return `widths are those after the change${rest}`;
}

/**
 * They take one line until they are opened.
 * @param {string[]} notes
 */
function notesOf(notes) {
  if (notes.length === 0) return [];
  const count = notes.length > 1 ? `(1 of ${notes.length}) ` : "";
  const rest = notes.slice(1).map((note) => html("div", {}, note));
  return [html("details", { id: "notes" }, html("summary", {}, count + notes[0]), ...rest)];
}
