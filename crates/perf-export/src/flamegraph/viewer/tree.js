// The stacks as a tree. Nodes are numbers, and each is greater than its parent. The root is 0, which
// as a child or a sibling stands for none.

import { data, labels, once, unpack } from "./data.js";

export class Tree {
  /** @param {Uint32Array} parent @param {Uint32Array} label */
  constructor(parent, label) {
    this.size = parent.length;
    this.parent = parent;
    this.label = label;
    this.firstChild = new Uint32Array(this.size);
    this.nextSibling = new Uint32Array(this.size);
    for (let node = this.size - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[parent[node]];
      this.firstChild[parent[node]] = node;
    }
    /** By node, its own value and its descendants'. */
    this.totals = once((/** @type {Float64Array} */ own) => {
      const totals = own.slice();
      for (let node = totals.length - 1; node > 0; node--) totals[parent[node]] += totals[node];
      return totals;
    });
  }

  /**
   * By node, whether it or an ancestor has a marked label.
   * @param {Uint8Array} marks
   */
  under(marks) {
    const isUnder = new Uint8Array(this.size);
    for (let node = 1; node < this.size; node++) {
      isUnder[node] = marks[this.label[node]] | isUnder[this.parent[node]];
    }
    return isUnder;
  }
}

function readTree() {
  const numbers = unpack(data.nodes);
  const parent = new Uint32Array(numbers.length / 2);
  const label = new Uint32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    parent[node] = node - 1;
    for (let ended = numbers[2 * node]; ended > 0; ended--) parent[node] = parent[parent[node]];
    label[node] = numbers[2 * node + 1];
  }
  return new Tree(parent, label);
}

/** In this one, each node is followed by its descendants. */
export const storedTree = readTree();

/**
 * By node, the label whose self weight its stacks are. As in `report`, that is the function around
 * an inlined one, and the wait beneath a waker's frames.
 */
export const selfLabels = once((/** @type {Tree} */ tree) => {
  const found = new Uint32Array(tree.size);
  for (let node = 1; node < tree.size; node++) {
    const outer = found[tree.parent[node]];
    found[node] =
      labels[tree.label[node]].isInlined || labels[outer].isWait ? outer : tree.label[node];
  }
  return found;
});

/** By node of the stored tree, the one after its last descendant. */
export const subtreeEnds = once((/** @type {Tree} */ tree) => {
  const ends = new Uint32Array(tree.size);
  for (let node = tree.size - 1; node >= 0; node--) {
    ends[node] = Math.max(ends[node], node + 1);
    ends[tree.parent[node]] = Math.max(ends[tree.parent[node]], ends[node]);
  }
  return ends;
});
