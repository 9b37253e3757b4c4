// Folds recursion: where a run of frames is repeated at once, it is kept once. So `a b a b c` becomes
// `a b c`, and no stack loses a function or changes its last.

import { labels, once } from "./data.js";
import { Tree } from "./tree.js";

/** No longer run is looked for. */
const LONGEST_RUN = 48;

/** Gives the new tree and, by old node, the new one. */
export const foldRecursion = once((/** @type {Tree} */ old) => {
  const [parent, label] = [new Uint32Array(old.size), new Uint32Array(old.size)];
  const nodes = new Uint32Array(old.size);
  /** @type {Map<number, number>} By a node and a label, where a call of that leads. */
  const steps = new Map();
  let size = 1;
  for (let node = 1; node < old.size; node++) {
    const caller = nodes[old.parent[node]];
    const key = caller * labels.length + old.label[node];
    let next = steps.get(key);
    if (next === undefined) {
      parent[size] = caller;
      label[size] = old.label[node];
      next = endOfEarlierRun(parent, label, size) || size++;
      steps.set(key, next);
    }
    nodes[node] = next;
  }
  return { tree: new Tree(parent.slice(0, size), label.slice(0, size)), nodes };
});

/**
 * If the frames that end at `node` repeat those before them, the last of those; or else 0.
 * @param {Uint32Array} parent @param {Uint32Array} label @param {number} node
 */
function endOfEarlierRun(parent, label, node) {
  for (
    let end = parent[node], length = 1;
    end > 0 && length <= LONGEST_RUN;
    end = parent[end], length++
  ) {
    let later = node;
    for (
      let earlier = end;
      later !== end && label[later] === label[earlier];
      earlier = parent[earlier]
    ) {
      later = parent[later];
    }
    if (later === end) return end;
  }
  return 0;
}

/** @param {Tree} old @param {import("./boxes.js").Amounts} amounts By its nodes. */
export function withoutRecursion(old, { weight, samples, before }) {
  const { tree, nodes } = foldRecursion(old);
  const moved = (/** @type {Float64Array} */ values) => {
    const sums = new Float64Array(tree.size);
    for (let node = 0; node < old.size; node++) sums[nodes[node]] += values[node];
    return sums;
  };
  return {
    tree,
    amounts: { weight: moved(weight), samples: moved(samples), before: before && moved(before) },
  };
}
