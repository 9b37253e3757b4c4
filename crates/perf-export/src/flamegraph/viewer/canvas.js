// Draws rows of tiles in an area that scrolls. Only the rows near the window are elements.

import { data, labels, settings } from "./data.js";
import { html, shape } from "./dom.js";
import { fitted } from "./format.js";

/** @typedef {import("./layout.js").Tile} Tile */

/** How many rows are drawn beyond each edge. */
const SPARE_ROWS = 6;
const TOUCH_ROW = 26;

export class Canvas {
  /**
   * @param {(tile: Tile) => {fill: string, class: string}} look
   * @param {() => void} scrolled Is called when the user has scrolled.
   */
  constructor(look, scrolled) {
    this.look = look;
    this.rowHeight = matchMedia("(pointer: coarse)").matches ? TOUCH_ROW : settings.row;
    this.frames = shape("g", { id: "frames" });
    this.surface = shape("svg", { "aria-hidden": "true" }, stripes(), this.frames);
    this.element = html("div", { id: "graph", tabindex: "0", role: "application" }, this.surface);
    /** @type {Tile[][]} */
    this.rows = [];
    /** @type {Map<EventTarget | null, Tile>} */
    this.drawn = new Map();
    this.height = 0;
    /** The row at the window's edge that is nearer to the root, now and when it was last drawn. */
    this.first = 0;
    this.drawnFirst = 0;
    this.scrollTop = 0;
    this.element.addEventListener("scroll", () => {
      if (this.width === 0 || Math.abs(this.element.scrollTop - this.scrollTop) < 1) return;
      this.scrollTop = this.element.scrollTop;
      this.first = Math.round(this.fromRoot(this.scrollTop) / this.rowHeight);
      if (Math.abs(this.first - this.drawnFirst) > SPARE_ROWS / 2) this.draw();
      scrolled();
    });
  }

  get width() {
    return this.element.clientWidth;
  }

  /** How many rows the window has room for. */
  get capacity() {
    return Math.max(Math.floor(this.element.clientHeight / this.rowHeight), 1);
  }

  /** @param {Tile} tile */
  isInWindow(tile) {
    return tile.depth >= this.first && tile.depth < this.first + this.capacity;
  }

  /** @param {Tile[][]} rows @param {number} first */
  show(rows, first) {
    this.rows = rows;
    const spare = this.element.clientHeight - this.capacity * this.rowHeight;
    this.height = Math.max(rows.length * this.rowHeight + spare, this.element.clientHeight);
    this.surface.setAttribute("height", String(this.height));
    this.first = Math.max(Math.min(first, rows.length - this.capacity), 0);
    this.element.scrollTop = this.fromRoot(this.first * this.rowHeight);
    this.scrollTop = this.element.scrollTop;
    this.draw();
  }

  draw() {
    const { rowHeight, first } = this;
    const elements = document.createDocumentFragment();
    this.drawn.clear();
    this.drawnFirst = first;
    const rows = this.rows.slice(
      Math.max(first - SPARE_ROWS, 0),
      first + this.capacity + SPARE_ROWS,
    );
    for (const tile of rows.flat()) {
      const { x, width, depth } = tile;
      const y = data.inverted ? depth * rowHeight : this.height - (depth + 1) * rowHeight;
      const box = shape("rect", { x, y, width, height: rowHeight - 1, ...this.look(tile) });
      this.drawn.set(elements.appendChild(box), tile);
      const text = tile.role === "shared" ? "" : fitted(tile.boxes[0].label, width);
      if (text)
        elements.append(
          shape("text", { x: x + settings.padding, y: y + rowHeight / 2 + 3.5 }, text),
        );
    }
    this.frames.replaceChildren(elements);
  }

  /**
   * Outlines the other boxes of a tile's function.
   * @param {Tile | undefined} pointed
   */
  outline(pointed) {
    const label = pointed?.role === "frame" ? pointed.boxes[0].label : 0;
    for (const [box, tile] of this.drawn) {
      const isSame =
        labels[label].isFunction && tile.role === "frame" && tile.boxes[0].label === label;
      /** @type {Element} */ (box).classList.toggle("same", isSame);
    }
  }

  /**
   * Turns a distance scrolled from the top into one from the root's end, and the other way.
   * @param {number} distance
   */
  fromRoot(distance) {
    return data.inverted ? distance : this.height - this.element.clientHeight - distance;
  }
}

/** The fill of a cut stack's first box. */
function stripes() {
  const attributes = { id: "cut", width: 8, height: 8, patternUnits: "userSpaceOnUse" };
  const stripe = (/** @type {number} */ width, /** @type {string} */ fill) =>
    shape("rect", { width, height: 8, fill });
  const pattern = { ...attributes, patternTransform: "rotate(45)" };
  return shape("pattern", pattern, stripe(8, "#fbd5d5"), stripe(3, "#f09a9a"));
}
