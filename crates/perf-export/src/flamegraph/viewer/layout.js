// Where the boxes go, by the rules of `layout.rs`.

import { sumBoxes } from "./boxes.js";
import { settings } from "./data.js";

/** @typedef {import("./boxes.js").Box} Box */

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
 * The first of the `count` rows in which most stacks end. Of about equal ones, it is the nearest to
 * the root.
 * @param {Tile[][]} rows @param {number} count
 */
export function hottestRows(rows, count) {
  const reaching = rows.map((row) => row.reduce((sum, tile) => sum + tile.weight, 0));
  // The ends of stacks mean little without their callers.
  const context = Math.floor(count / 4);
  const ending = reaching.map((_, first) => {
    const start = first === 0 ? 0 : first + context;
    return (reaching[start] ?? 0) - (reaching[first + count] ?? 0);
  });
  const most = ending.reduce((most, weight) => Math.max(most, weight), 0);
  return ending.findIndex((weight) => weight >= 0.95 * most);
}
