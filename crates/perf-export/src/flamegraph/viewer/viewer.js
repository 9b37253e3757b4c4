// What an SVG and a page both have: the heading, the search and the graph.

import { sumBoxes } from "./boxes.js";
import { hasFoldedFrames, labels } from "./data.js";
import { button, html } from "./dom.js";
import { nameWithin, percent } from "./format.js";
import { Graph } from "./graph.js";
import { Header } from "./header.js";
import { choiceChanges } from "./model.js";
import { NO_ZOOM } from "./zoom.js";

/** @typedef {import("./model.js").Model} Model */

export class Viewer {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.header = new Header(model);
    this.graph = new Graph(model);
    this.field = html("input", {
      id: "search",
      type: "search",
      placeholder: "Search names, or a regex ( / )",
      "aria-label": "Search",
      spellcheck: "false",
      autocapitalize: "off",
    });
    this.status = html("span", { id: "status", role: "status" });
    this.next = button("Next", () => this.nextMatch(1), { id: "next" });
    this.reset = button("", () => this.resetZoom(), { id: "reset" });
    this.searchBar = html("div", { id: "search-bar" }, this.field, this.next);
    const statusBar = html(
      "div",
      { id: "status-bar" },
      this.reset,
      this.status,
      this.header.legend,
    );
    this.graph.element.prepend(statusBar);

    this.field.addEventListener("input", () => model.address.amend({ search: this.field.value }));
    addEventListener("keydown", (event) => this.press(event));
  }

  show() {
    const { model, field } = this;
    if (field.value !== model.address.get("search")) field.value = model.address.get("search");
    this.header.show();
    this.next.disabled = !model.matches?.marks.includes(1);
    const { boxes, problem } = model.subject;
    this.reset.hidden = !model.isZoomed;
    this.reset.textContent = `✕ ${boxes.length > 1 ? "narrow frames" : nameWithin(boxes[0].label, 32)}`;
    this.reset.title = "Reset the zoom (Esc)";
    const missing = problem && `${model.address.get("zoom").slice(0, 60)} ${problem}`;
    const empty = model.all.weight > 0 ? "" : "No samples are selected";
    const status = [empty || missing, aboutMatches(model)].filter(Boolean).join(". ");
    this.status.textContent = this.status.title = status;
    this.header.legend.hidden = status !== "";
    this.graph.show();
  }

  resetZoom() {
    this.model.address.go({ ...NO_ZOOM, ...choiceChanges(0) });
  }

  /** @param {1 | -1} step */
  nextMatch(step) {
    const position = this.graph.nextMatch(step);
    this.status.textContent = [position, aboutMatches(this.model)].filter(Boolean).join(" · ");
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && !isTyping)) {
      this.field.focus();
      this.field.select();
    } else if (event.key === "Escape" && this.model.matches) {
      this.model.address.amend({ search: "" });
    } else if (event.key === "Escape") {
      this.resetZoom();
    } else if (event.key === "Enter" && event.target === this.field) {
      this.nextMatch(event.shiftKey ? -1 : 1);
    } else if (event.key === "ArrowDown" && event.target === this.field) {
      this.graph.canvas.element.focus();
    } else if (
      event.key.startsWith("Arrow") &&
      !(event.target instanceof HTMLElement && event.target.tabIndex >= 0)
    ) {
      this.graph.canvas.element.focus();
      this.graph.press(event);
    } else {
      return;
    }
    event.preventDefault();
  }
}

/** @param {Model} model */
function aboutMatches(model) {
  const { matches, matched, figures, all } = model;
  if (!matches || matches.problem) return matches?.problem ?? "";
  const found = labels.flatMap((_, label) =>
    matches.marks[label] && figures.total[label] > 0 ? [label] : [],
  );
  if (found.length === 0) return "No name matches";
  const isExact = !hasFoldedFrames || (found.length === 1 && !model.filter);
  const weight = found.length === 1 ? figures.total[found[0]] : matched(model.boxes.root);
  const self = found.reduce((sum, label) => sum + figures.self[label], 0);
  const parts = [`Matched ${isExact ? "" : "at least "}${percent(weight, all.weight)} of all`];
  if (self > 0) parts.push(`${percent(self, all.weight)} self`);
  if (model.isZoomed) {
    const subject = model.subject.boxes;
    parts.push(
      `${percent(
        sumBoxes(subject, matched),
        sumBoxes(subject, (box) => box.weight),
      )} of this view`,
    );
  }
  return parts.join(", ");
}
