// Where the boxes go, by the rules of `layout.rs`.

import { sumBoxes } from "./boxes.js";
import { settings } from "./data.js";

/** @typedef {import("./boxes.js").Box} Box */

const READABLE_WIDTH = 16;
const MARGIN_ROWS = 2;

/**
 * What is drawn: one box, or some narrow siblings.
 * @typedef {object} Tile
 * @property {Box[]} boxes
 * @property {"frame" | "shared" | "ancestor"} role
 * @property {Tile | null} parent
 * @property {number} depth
 * @property {number} weight
 * @property {number} x
 * @property {number} width
 */

/**
 * By depth, the tiles that show `subject` in `width` pixels, from left to right.
 * @param {import("./boxes.js").Boxes} source
 * @param {Box[]} subject One box, or some siblings.
 * @param {number} width
 */
export function layOut(source, subject, width) {
  const scale =
    width /
    Math.max(
      sumBoxes(subject, (box) => box.weight),
      1,
    );
  const ancestors = [];
  for (let box = subject[0].parent; box; box = box.parent) ancestors.push(box);
  /** @type {Tile[][]} */
  const rows = [];
  /** @type {Tile | null} */
  let parent = null;
  for (const box of ancestors.reverse()) {
    parent = {
      boxes: [box],
      role: "ancestor",
      parent,
      depth: box.depth,
      weight: box.weight,
      x: 0,
      width,
    };
    rows.push([parent]);
  }
  for (let row = tilesOf(subject, parent, scale); row.length > 0;) {
    rows.push(row);
    const frames = row.filter((tile) => tile.role === "frame");
    row = frames.flatMap((tile) => tilesOf(source.childrenOf(tile.boxes[0]), tile, scale));
  }
  return rows;
}

/** @param {Box[]} siblings @param {Tile | null} parent @param {number} scale */
function tilesOf(siblings, parent, scale) {
  /** @type {Tile[]} */
  const tiles = [];
  let x = parent ? parent.x : 0;
  for (const box of siblings) {
    const [width, last] = [box.weight * scale, tiles[tiles.length - 1]];
    const isNarrow = width < settings.narrowest;
    if (isNarrow && last?.role === "shared" && last.width < settings.widestShared) {
      last.boxes.push(box);
      last.weight += box.weight;
      last.width += width;
    } else {
      const role = isNarrow ? "shared" : "frame";
      tiles.push({ boxes: [box], role, parent, depth: box.depth, weight: box.weight, x, width });
    }
    x += width;
  }
  return tiles.filter((tile) => tile.width >= settings.faintest);
}

/**
 * The first of the `count` rows in which most happens: where stacks end or part, in boxes that are wide
 * enough to read. Of about equal ones, it is the nearest to the root.
 * @param {Tile[][]} rows @param {number} count
 */
export function hottestRows(rows, count) {
  /** By row, a running sum for the weight that leaves the widest way on. */
  const parted = [0];
  rows.forEach((row, depth) => {
    /** @type {Map<Tile | null, number>} */
    const widestChildren = new Map();
    for (const { parent, weight } of rows[depth + 1] ?? []) {
      widestChildren.set(parent, Math.max(widestChildren.get(parent) ?? 0, weight));
    }
    const readable = row.filter((tile) => tile.width >= READABLE_WIDTH);
    const leaving = readable.map((tile) => tile.weight - (widestChildren.get(tile) ?? 0));
    // Many busy rows are worth more than one.
    parted.push(parted[depth] + Math.sqrt(leaving.reduce((sum, weight) => sum + weight, 0)));
  });
  const before = (/** @type {number} */ row) => parted[Math.min(row, rows.length)];
  // Those rows mean little without their callers, and a parting without what follows it.
  const margin = Math.min(MARGIN_ROWS, count >> 2);
  const scores = rows.map(
    (_, first) => before(first + count - margin) - before(first && first + margin),
  );
  const most = scores.reduce((most, score) => Math.max(most, score), 0);
  return scores.findIndex((score) => score >= 0.95 * most);
}
