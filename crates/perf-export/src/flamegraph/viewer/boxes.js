// A tree's stacks, merged from either end. A box finds its children when it is first wide enough to
// show them, so the cost follows what is drawn.

import { labels } from "./data.js";

/** @typedef {import("./tree.js").Tree} Tree */

/**
 * By node, the stacks that end there. `before` is their weight in an earlier profile.
 * @typedef {{weight: Float64Array, samples: Float64Array, before: Float64Array | null}} Amounts
 */

/** @typedef {TopDown | BottomUp} Boxes */

export class Box {
  /**
   * @param {Box | null} parent @param {number} label
   * @param {number} start Its node, or where its stacks start among all.
   */
  constructor(parent, label, start) {
    this.parent = parent;
    this.label = label;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = start;
    this.end = start;
    this.weight = 0;
    this.samples = 0;
    this.before = 0;
    /** @type {Box[] | null} */
    this.children = null;
  }
}

export class TopDown {
  /** @param {Tree} tree @param {Amounts} own */
  constructor(tree, own) {
    this.tree = tree;
    this.own = own.weight;
    this.weights = tree.totals(own.weight);
    this.samples = tree.totals(own.samples);
    this.befores = own.before && tree.totals(own.before);
    this.root = this.boxOf(null, 0);
  }

  /** @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { firstChild, nextSibling } = this.tree;
    const children = [];
    for (let node = firstChild[box.start]; node > 0; node = nextSibling[node]) {
      if (this.weights[node] > 0) children.push(this.boxOf(box, node));
    }
    return (box.children = children.sort((one, other) => one.label - other.label));
  }

  /**
   * Gives the weight of a box's stacks that have a marked label anywhere.
   * @param {Uint8Array} marks
   */
  matcher(marks) {
    const isUnder = this.tree.under(marks);
    const own = this.own.slice();
    for (let node = 0; node < own.length; node++) own[node] *= isUnder[node];
    const matched = this.tree.totals(own);
    return (/** @type {Box} */ box) => matched[box.start];
  }

  /** @param {Box | null} parent @param {number} node */
  boxOf(parent, node) {
    const box = new Box(parent, this.tree.label[node], node);
    box.weight = this.weights[node];
    box.samples = this.samples[node];
    box.before = this.befores ? this.befores[node] : 0;
    return box;
  }
}

export class BottomUp {
  /** @param {Tree} tree @param {Amounts} own */
  constructor(tree, own) {
    this.tree = tree;
    this.own = own;
    const leaves = [];
    for (let node = 1; node < tree.size; node++) {
      if (own.weight[node] > 0 || (own.before && own.before[node] > 0)) leaves.push(node);
    }
    /** By stack, the node at which it ends. Those of a box are together. */
    this.leaves = Uint32Array.from(leaves);
    /** By stack, the first of its nodes that has no box yet. */
    this.next = this.leaves.slice();
    /** By label, how many stacks have it next, and then where the next of them goes. */
    this.places = new Uint32Array(labels.length);
    this.root = this.boxOf(null, 0, 0, leaves.length);
  }

  /** @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { next, tree } = this;
    const children = [];
    let start = box.start;
    for (const [label, count] of this.sortByNextLabel(box)) {
      // The root's label is that of the stacks that have ended.
      if (label > 0) children.push(this.boxOf(box, label, start, start + count));
      start += count;
    }
    for (let stack = box.start; stack < box.end; stack++) next[stack] = tree.parent[next[stack]];
    return (box.children = children.filter((child) => child.weight > 0));
  }

  /** @param {Uint8Array} marks */
  matcher(marks) {
    const isUnder = this.tree.under(marks);
    return (/** @type {Box} */ box) => {
      const leaves = this.leaves.subarray(box.start, box.end);
      return leaves.reduce((sum, leaf) => sum + this.own.weight[leaf] * isUnder[leaf], 0);
    };
  }

  /**
   * Gives those labels in order, each with its number of stacks.
   * @param {Box} box
   */
  sortByNextLabel({ start, end }) {
    const { leaves, next, places } = this;
    const labelOf = this.tree.label;
    const found = [];
    for (let stack = start; stack < end; stack++) {
      if (places[labelOf[next[stack]]]++ === 0) found.push(labelOf[next[stack]]);
    }
    const counts = found.sort((one, other) => one - other).map((label) => [label, places[label]]);
    if (counts.length > 1) {
      let place = start;
      for (const [label, count] of counts) [places[label], place] = [place, place + count];
      const [oldLeaves, oldNext] = [leaves.slice(start, end), next.slice(start, end)];
      for (let old = 0; old < oldNext.length; old++) {
        const stack = places[labelOf[oldNext[old]]]++;
        leaves[stack] = oldLeaves[old];
        next[stack] = oldNext[old];
      }
    }
    for (const label of found) places[label] = 0;
    return counts;
  }

  /** @param {Box | null} parent @param {number} label @param {number} start @param {number} end */
  boxOf(parent, label, start, end) {
    const box = new Box(parent, label, start);
    const { weight, samples, before } = this.own;
    box.end = end;
    if (parent && parent.start === start && parent.end === end) {
      return Object.assign(box, {
        weight: parent.weight,
        samples: parent.samples,
        before: parent.before,
      });
    }
    for (let stack = start; stack < end; stack++) {
      box.weight += weight[this.leaves[stack]];
      box.samples += samples[this.leaves[stack]];
      if (before) box.before += before[this.leaves[stack]];
    }
    return box;
  }
}

/** @param {Box[]} boxes @param {(box: Box) => number} value */
export function sumBoxes(boxes, value) {
  return boxes.reduce((sum, box) => sum + value(box), 0);
}
