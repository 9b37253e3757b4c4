// Adds up the samples of some threads and times.

import { labels, once, unpack } from "./data.js";
import { selfLabels, storedTree, subtreeEnds } from "./tree.js";

/**
 * The chosen tracks, if any are, and the slices from `first` to `last`.
 * @typedef {{tracks: Set<number>, first: number, last: number}} Filter
 */

/** @typedef {{weight: Float64Array, samples: Float64Array}} Sums */

/**
 * By label, the weight of the stacks that end in it, and of those that have it.
 * @typedef {{self: Float64Array, total: Float64Array}} Figures
 */

/** Each cell is a track and a slice, and has the rows from `start` up to `end`. */
export const rowsOf = once((/** @type {import("./data.js").Packed} */ packed) => {
  const numbers = unpack(packed.numbers);
  const target = new Uint32Array(packed.count);
  const samples = new Float64Array(packed.count);
  const weight = new Float64Array(packed.count);
  const cells = [];
  for (let at = 0, row = 0; at < numbers.length;) {
    const cell = {
      track: numbers[at],
      slice: numbers[at + 1],
      start: row,
      end: row + numbers[at + 2],
    };
    cells.push(cell);
    for (at += 3; row < cell.end; row++, at += 3) {
      target[row] = numbers[at] + (row > cell.start ? target[row - 1] : 0);
      samples[row] = numbers[at + 1];
      weight[row] = numbers[at + 2] > 0 ? numbers[at + 2] - 1 : samples[row] * packed.period;
    }
  }
  return { cells, target, samples, weight };
});

/**
 * By target, of which there are `size`.
 * @param {import("./data.js").Packed} packed @param {number} size @param {Filter | null} filter
 * @returns {Sums}
 */
export function sumRows(packed, size, filter) {
  const rows = rowsOf(packed);
  const [weight, samples] = [new Float64Array(size), new Float64Array(size)];
  for (const { track, slice, start, end } of rows.cells) {
    if (filter && (slice < filter.first || slice > filter.last)) continue;
    if (filter && filter.tracks.size > 0 && !filter.tracks.has(track)) continue;
    for (let row = start; row < end; row++) {
      weight[rows.target[row]] += rows.weight[row];
      samples[rows.target[row]] += rows.samples[row];
    }
  }
  return { weight, samples };
}

/** Those of all its samples, which are exact even where frames were folded. */
export const storedFigures = once((/** @type {import("./data.js").EventData} */ event) => {
  const numbers = unpack(event.figures);
  const column = (/** @type {number} */ at) =>
    Float64Array.from(labels, (_, it) => numbers[2 * it + at]);
  return { self: column(0), total: column(1) };
});

/**
 * @param {Float64Array} own By node of the stored tree.
 * @returns {Figures}
 */
export function figuresOf(own) {
  const [self, total] = [new Float64Array(labels.length), new Float64Array(labels.length)];
  const [owners, ends] = [selfLabels(storedTree), subtreeEnds(storedTree)];
  const totals = storedTree.totals(own);
  // A function that is in a stack twice counts once.
  const countedUntil = new Uint32Array(labels.length);
  for (let node = 1; node < storedTree.size; node++) {
    const label = storedTree.label[node];
    self[owners[node]] += own[node];
    if (node < countedUntil[label]) continue;
    total[label] += totals[node];
    countedUntil[label] = ends[node];
  }
  return { self, total };
}

/** @param {Float64Array} values */
export function sumOf(values) {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += values[at];
  return sum;
}
