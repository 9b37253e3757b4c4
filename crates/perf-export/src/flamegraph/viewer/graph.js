// The flame graph: what is in its window, how its boxes look, and what pointers and keys do.

import { sumBoxes } from "./boxes.js";
import { Canvas } from "./canvas.js";
import { data, labels, settings } from "./data.js";
import { Details } from "./details.js";
import { html } from "./dom.js";
import { hottestRows, layOut } from "./layout.js";
import { choiceChanges } from "./model.js";
import { zoomChanges } from "./zoom.js";

/** @typedef {import("./layout.js").Tile} Tile */

/** How many of a zoom's callers stay in the window. */
const CALLERS_SHOWN = 2;

export class Graph {
  /** @param {import("./model.js").Model} model */
  constructor(model) {
    this.model = model;
    this.canvas = new Canvas(
      (tile) => this.look(tile),
      () => this.noteScroll(),
    );
    this.details = new Details(model);
    const area = this.canvas.element;
    this.element = html("div", { id: "flames" }, area, this.details.element);
    /** @type {Tile | null} The keyboard's. */
    this.cursor = null;
    /** What was sought or chosen, and in which zoom, when it was last shown. */
    this.shown = { sought: "", zoom: "" };
    this.fullChange = 1;

    area.setAttribute("aria-label", "Flame graph. Arrows move, Enter zooms, Backspace zooms out");
    area.addEventListener("click", ({ target }) => this.zoomTo(this.canvas.drawn.get(target)));
    area.addEventListener("mouseover", ({ target }) => this.point(this.canvas.drawn.get(target)));
    area.addEventListener("mouseleave", () => this.point(undefined));
    area.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.show()).observe(area);
  }

  get rows() {
    const { boxes, subject } = this.model;
    const width = this.canvas.width;
    return this.model.cached("rows", [subject, width], () => {
      const rows = layOut(boxes, subject.boxes, width);
      this.cursor = null;
      const changes = this.model.earlier
        ? rows.flat().map((tile) => Math.abs(this.changeOf(tile)))
        : [];
      this.fullChange = changes.reduce((most, it) => Math.max(most, it), settings.leastFullChange);
      return rows;
    });
  }

  /** The outermost tiles with what was sought, or else with the chosen function, the widest first. */
  get found() {
    const { rows, model } = this;
    const { matches, chosen } = model;
    return model.cached("found", [rows, matches, chosen], () => {
      if (!matches && !chosen) return new Set();
      const isMarked = (/** @type {number} */ label) =>
        matches ? matches.marks[label] : label === chosen;
      /** @type {Tile[]} */
      const found = [];
      const covered = new Set();
      for (const tile of rows.flat()) {
        const isMatch = tile.boxes.some((box) => isMarked(box.label));
        const holdsMatch = () => tile.role === "shared" && sumBoxes(tile.boxes, model.matched) > 0;
        if (covered.has(tile.parent)) covered.add(tile);
        else if (isMatch || holdsMatch()) {
          covered.add(tile);
          found.push(tile);
        }
      }
      const rank = (/** @type {Tile} */ tile) =>
        tile.role === "shared" ? -1 / tile.width : tile.width;
      return new Set(found.sort((one, other) => rank(other) - rank(one)));
    });
  }

  show() {
    const { model, canvas } = this;
    if (canvas.width === 0) return;
    const { rows } = this;
    const [depth, scroll] = [model.subject.boxes[0].depth, parseInt(model.address.get("scroll"))];
    const usual =
      model.isZoomed || model.isBottomUp ? -CALLERS_SHOWN : hottestRows(rows, canvas.capacity);
    const first = depth + (isNaN(scroll) ? usual : scroll);

    canvas.element.classList.toggle("searching", model.matches !== null);
    canvas.show(rows, first);
    const [widest] = this.found;
    if (this.mustReveal() && widest) this.reveal(widest);
    this.details.show(this.cursor?.boxes ?? null);
  }

  /** Whether to scroll to what was found. A link's zoom and scroll, and a new zoom, come first. */
  mustReveal() {
    const { address, chosen, isZoomed } = this.model;
    const earlier = this.shown;
    this.shown = { sought: `${chosen} ${address.get("search")}`, zoom: address.get("path") };
    if (address.isRestored) return !isZoomed && !address.get("scroll");
    return this.shown.sought !== earlier.sought && this.shown.zoom === earlier.zoom;
  }

  /**
   * Moves to the next match, and gives its position among them.
   * @param {1 | -1} step
   */
  nextMatch(step) {
    const found = [...this.found];
    const current = this.cursor ? found.indexOf(this.cursor) : -1;
    const next =
      current < 0
        ? step > 0
          ? 0
          : found.length - 1
        : (current + step + found.length) % found.length;
    this.moveTo(found[next]);
    return found.length > 0 ? `${next + 1} of ${found.length}` : "";
  }

  /** @param {Tile} tile */
  reveal(tile) {
    if (this.canvas.isInWindow(tile)) return;
    const { first, capacity } = this.canvas;
    const isAdjacent = tile.depth === first - 1 || tile.depth === first + capacity;
    const nearest = tile.depth < first ? tile.depth : first + 1;
    this.canvas.show(this.rows, isAdjacent && this.cursor ? nearest : tile.depth - (capacity >> 1));
    this.noteScroll();
  }

  noteScroll() {
    this.model.address.note({
      scroll: String(this.canvas.first - this.model.subject.boxes[0].depth),
    });
  }

  /** @param {Tile | undefined} tile */
  point(tile) {
    this.canvas.outline(tile);
    this.details.show((tile ?? this.cursor)?.boxes ?? null);
  }

  /** @param {Tile | null | undefined} tile */
  moveTo(tile) {
    if (!tile) return;
    this.cursor = tile;
    this.reveal(tile);
    this.canvas.draw();
    this.details.show(tile.boxes);
  }

  /** @param {Tile | null | undefined} tile */
  zoomTo(tile) {
    if (!tile) return;
    const choice = choiceChanges(tile.role === "shared" ? 0 : tile.boxes[0].label);
    this.model.address.go({ ...zoomChanges(tile.boxes), ...choice });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { rows, cursor } = this;
    const subject = () => this.rows[this.model.subject.boxes[0].depth]?.[0];
    const [inward, outward] = data.inverted ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
    const widest = (/** @type {Tile[]} */ tiles) =>
      [...tiles].sort((one, other) => other.width - one.width)[0];
    if (event.key === "Enter" || event.key === "Backspace") {
      this.zoomTo(event.key === "Enter" ? cursor : subject()?.parent);
      this.moveTo(cursor && subject());
    } else if (!event.key.startsWith("Arrow")) {
      return;
    } else if (!cursor) {
      this.moveTo(this.model.isZoomed ? subject() : widest(rows[this.canvas.first] ?? []));
    } else if (event.key === inward) {
      this.moveTo(widest((rows[cursor.depth + 1] ?? []).filter((tile) => tile.parent === cursor)));
    } else if (event.key === outward) {
      this.moveTo(cursor.parent);
    } else {
      const row = rows[cursor.depth];
      this.moveTo(row[row.indexOf(cursor) + (event.key === "ArrowRight" ? 1 : -1)]);
    }
    event.preventDefault();
  }

  /** @param {Tile} tile */
  look(tile) {
    const { matches, chosen, earlier } = this.model;
    const [label, isShared] = [tile.boxes[0].label, tile.role === "shared"];
    /** @type {string[]} */
    const classes = [tile.role];
    if (tile === this.cursor) classes.push("cursor");
    if (isShared) {
      if (matches && this.found.has(tile)) classes.push("holds-match");
      return { fill: settings.sharedFill, class: classes.join(" ") };
    }
    if (matches?.marks[label]) classes.push("match");
    if (chosen > 0 && label === chosen) classes.push("chosen");
    return {
      fill: earlier ? this.fillOfChange(tile) : labels[label].fill,
      class: classes.join(" "),
    };
  }

  /** @param {Tile} tile */
  changeOf(tile) {
    return this.model.change(
      sumBoxes(tile.boxes, (box) => box.before),
      tile.weight,
    );
  }

  /** @param {Tile} tile */
  fillOfChange(tile) {
    const [change, middle] = [this.changeOf(tile), settings.changeFills.length >> 1];
    const strength = Math.sqrt(Math.min(Math.abs(change) / this.fullChange, 1));
    return settings.changeFills[middle + Math.sign(change) * Math.round(strength * middle)];
  }
}
